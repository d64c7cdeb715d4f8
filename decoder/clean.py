"""Raw samples to a clean trace in degrees, with a measured period and no holes in time."""

import math
from typing import Any

import numpy as np

from .buffers import FIXATION, GAP_PERIODS, INTERVALS, MIN_INTERVAL_US
from .jit import Bools, Floats, Records, inline, kernel, step

MIN_BLINK_US, MIN_MOVING_BLINK_US = 40_000, 12_000
"""A shorter loss, or a single lost sample, is a dropout: it is bridged and ends no event.
The second limit holds if the trace was moving, as it is when a lid closes only part of the way."""


@inline
def is_lost(x: float, y: float, pupil: float) -> bool:
    """Whether a raw sample is one of the trackers' ways to say "no eye": NaN, -32768, 1e8 or all zero."""
    return not (abs(x) < 32768 and abs(y) < 32768) or (x == 0 and y == 0 and pupil == 0)


@kernel
def find_lost(x: Floats, y: Floats, pupil: Floats) -> Bools:
    """`is_lost` for whole arrays."""
    lost = np.empty(len(x), np.bool_)
    for i in range(len(x)):
        lost[i] = is_lost(x[i], y[i], pupil[i])
    return lost


@inline
def to_degrees(position_px: float, size_px: float, distance_px: float) -> float:
    """One axis of a flat screen, as the angle from its centre."""
    return math.degrees(math.atan((position_px - size_px / 2) / distance_px))


@inline
def measure_period(state: Any, interval_us: int) -> None:
    """Follow the sampling period: the mean of the recent intervals that are near their median."""
    seen = state.received
    state.intervals_us[(seen - 1) % INTERVALS] = interval_us
    if seen % 512 == 0 or (seen <= 256 and seen & (seen - 1) == 0) or seen == 3:
        state.period_us = _typical(state.intervals_us[: min(seen, INTERVALS)])


@step
def _typical(intervals_us: Floats) -> float:
    median = 0.0
    for median in intervals_us:
        below = up_to = 0
        for other in intervals_us:
            below += other < median
            up_to += other <= median
        if below <= (len(intervals_us) - 1) // 2 < up_to:
            break
    total, count = 0.0, 0
    for interval in intervals_us:
        if interval < GAP_PERIODS * median:
            total += interval
            count += 1
    return total / count


@inline
def missing_before(state: Any, interval_us: int) -> int:
    """How many samples a gap in the stamps stands for."""
    if interval_us < GAP_PERIODS * state.period_us:
        return 0
    return min(round(interval_us / state.period_us), interval_us // MIN_INTERVAL_US) - 1


@inline
def store(state: Any, samples: Records, time_us: int, x_deg: float, y_deg: float, pupil: float) -> None:
    """Append a sample (NaN if lost), and pass on all samples whose fate is known."""
    newest = state.stored
    sample = samples[newest]
    sample.time_us, sample.x_deg, sample.y_deg, sample.pupil = time_us, x_deg, y_deg, pupil
    sample.speed_deg_s, sample.kind, sample.lost = 0.0, FIXATION, math.isnan(x_deg)
    sample.lost_so_far = (samples[newest - 1].lost_so_far if newest else 0) + sample.lost
    state.stored += 1

    held = newest - state.cleaned  # lost samples that may yet prove to be a dropout
    if not sample.lost:
        if held:
            _bridge(samples, state.cleaned - 1, newest)
    elif state.cleaned and not samples[state.cleaned - 1].lost:
        limit_us = MIN_BLINK_US if state.phase == FIXATION else MIN_MOVING_BLINK_US
        if held == 0 or time_us - samples[state.cleaned - 1].time_us < limit_us:
            return
    state.cleaned = state.stored


@step
def _bridge(samples: Records, first: int, last: int) -> None:
    before, after = samples[first], samples[last]
    for i in range(first + 1, last):
        share = (samples[i].time_us - before.time_us) / (after.time_us - before.time_us)
        samples[i].x_deg = before.x_deg + share * (after.x_deg - before.x_deg)
        samples[i].y_deg = before.y_deg + share * (after.y_deg - before.y_deg)
