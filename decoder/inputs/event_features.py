"""Features of a window's fixations, saccades and blinks.

Counts go into soft bins and averages are pulled towards zero, so that no feature jumps when an
event crosses a limit, and each has a value however few events there are.
"""

import math
from typing import Any

from ..buffers import BLINK, FIXATION, PSO, SACCADE
from ..jit import Records, Singles, clear, inline, step

DURATIONS_MS = (60.0, 120.0, 180.0, 260.0, 400.0, 700.0)
AMPLITUDES_DEG = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
RETURN_RADII_DEG = (0.7, 1.5, 3.0)
EVENT_COUNT = 45


@step
def event_features(events: Records, start_us: int, seen_s: float, out: Singles) -> None:
    """Write `EVENT_COUNT` features of the events that began after `start_us`."""
    clear(out)
    first = 0
    while first < len(events) and events[first].onset_us <= start_us:
        first += 1
    whole = events[first:]
    _rates(whole, seen_s, out[:13])
    _saccades(whole, out[13:23])
    _sequences(whole, out[23:37])
    _returns(whole, out[37:])


@inline
def _amplitude_deg(event: Any) -> float:
    return math.sqrt(event.dx_deg * event.dx_deg + event.dy_deg * event.dy_deg) + 1e-3


@inline
def _duration_ms(event: Any) -> float:
    return float(event.offset_us - event.onset_us) / 1e3


@inline
def _near(value: float, centre: float, sharpness: int) -> float:
    """A soft bin on a log scale: 1 at the centre, and the same at half and at twice the centre."""
    return (2 * value * centre / (value * value + centre * centre)) ** sharpness


@step
def _rates(events: Records, seen_s: float, out: Singles) -> None:
    """How often fixations of each length, saccades of each size and blinks occur."""
    for event in events:
        if event.kind == FIXATION:
            for i, centre in enumerate(DURATIONS_MS):
                out[i] += _near(_duration_ms(event), centre, 8)
        elif event.kind == SACCADE:
            for i, centre in enumerate(AMPLITUDES_DEG):
                out[6 + i] += _near(_amplitude_deg(event), centre, 6)
        elif event.kind == BLINK:
            out[12] += 1
    for i in range(len(out)):
        out[i] = math.sqrt(out[i] / seen_s)


@step
def _saccades(events: Records, out: Singles) -> None:
    """Directions of small and of large saccades, and how fast and long saccades are for their size."""
    count = 2
    for event in events:
        if event.kind == SACCADE:
            count += 1
            size = _amplitude_deg(event)
            cos, sin = event.dx_deg / size, event.dy_deg / size
            cos2 = cos * cos - sin * sin
            for i, direction in enumerate((cos, sin, cos2, 2 * cos2 * cos2 - 1)):
                out[i] += direction * 2 / (size + 2)
                out[4 + i] += direction * size / (size + 2)
            log_size = math.log(size + 0.3)
            out[8] += math.log(event.peak_speed_deg_s + 1) - 0.6 * log_size - 4.5
            out[9] += math.log(_duration_ms(event)) - 0.4 * log_size - 3
    for i in range(len(out)):
        out[i] /= count


@step
def _sequences(events: Records, out: Singles) -> None:
    """How each saccade turns from the last, and how both go with the fixation between them."""
    count = 3
    last_x = last_y = last_size = last_log = pause = last_pause = last_turn = 0.0
    for event in events:
        if event.kind == FIXATION:
            pause = math.log((_duration_ms(event) + 20) / 250)
        elif event.kind == SACCADE:
            size = _amplitude_deg(event)
            log_size = math.log(size / 3 + 0.1)
            if last_size > 0:
                count += 1
                turn = (event.dx_deg * last_x + event.dy_deg * last_y) / (size * last_size)
                growth = log_size - last_log
                net = ((event.dx_deg + last_x) ** 2 + (event.dy_deg + last_y) ** 2) / (size + last_size) ** 2
                terms = (
                    turn, 2 * turn * turn - 1, ((1 + turn) / 2) ** 8, ((1 - turn) / 2) ** 8, turn * last_turn,
                    abs(growth), growth * turn, 1 / (1 + 8 * net) ** 3, log_size * last_log,
                    pause * last_log, pause * log_size, pause * turn, pause * last_pause, pause * pause,
                )  # fmt: skip
                for i, term in enumerate(terms):
                    out[i] += term
                last_turn, last_pause = turn, pause
            last_x, last_y, last_size, last_log = event.dx_deg, event.dy_deg, size, log_size
        elif event.kind != PSO:
            last_size = last_turn = last_pause = 0.0
    for i in range(len(out)):
        out[i] /= count


@step
def _returns(events: Records, out: Singles) -> None:
    """How often a fixation lands near an earlier one other than the last, and how close it comes."""
    count = 0
    for index, event in enumerate(events):
        if event.kind != FIXATION:
            continue
        if count >= 2:
            nearest, jump = 1e4, -1.0  # squared distances
            for earlier in range(index - 1, max(index - 120, -1), -1):
                if events[earlier].kind == FIXATION:
                    square = (event.x_deg - events[earlier].x_deg) ** 2 + (
                        event.y_deg - events[earlier].y_deg
                    ) ** 2
                    if jump < 0:
                        jump = square
                    else:
                        nearest = min(nearest, square)
            for i, radius in enumerate(RETURN_RADII_DEG):
                close = 1 / (1 + (nearest / radius**2) ** 2)
                out[i] += close
                out[3 + i] += close * jump / (jump + 4)
            out[6] += math.log(min(nearest, jump) / 4 + 0.02)
            out[7] += math.log(nearest / 4 + 0.02)
        count += 1
    for i in range(len(out)):
        out[i] /= max(count, 2)
