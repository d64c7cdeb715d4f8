"""Features of the 30 Hz trace. They need no saccades, so they also suit slow and noisy trackers.

None depends on where on the screen the gaze is, so a drifting calibration changes nothing.
"""

import math

import numpy as np

from ..jit import Records, Singles, clear, step, summing

RADII_DEG = (0.7, 2.0, 5.0)
LAGS = (1, 2, 4, 8, 16, 32)
SCALES_DEG = (0.1, 0.35, 1.2, 4.5)
ECHO_LAGS = (1, 2, 3, 5, 8, 12)
ECHO_SCALES_DEG = (0.15, 1.5)
STEPS_DEG = (0.5, 1.5, 4.5, 13.0)
REVISITS_END = 10 + 3 * len(RADII_DEG)
LAYOUT_COUNT = REVISITS_END + 3 * len(ECHO_LAGS) * len(ECHO_SCALES_DEG)
MOTION_COUNT = len(LAGS) * (5 * len(SCALES_DEG) + 3) + 8 * len(STEPS_DEG)
ROOM_ROWS = 7 + len(STEPS_DEG)
RETURN_FRAMES = 21
LANES, FAR_DEG = 64, 1e6
"""A short loop runs quickest in whole vectors, so points are padded with ones too far off to count."""

F = np.float32  # constants stay single, or each loop would widen to double and run half as fast


@step
def trace_features(frames: Records, start_us: int, room: Singles, layout: Singles, motion: Singles) -> float:
    """Write `LAYOUT_COUNT` features of the gaze's layout and rhythm, and `MOTION_COUNT` of its steps.

    `room` is scratch space, `ROOM_ROWS` rows `LANES` longer than `frames`. Returns the share of frames seen.
    """
    first = 0
    while first < len(frames) and frames[first].time_us < start_us:
        first += 1
    count = len(frames) - first
    x, y, seen, dx, dy, spare = room[0][:count], room[1][:count], room[2][:count], room[3], room[4], room[5:]
    total = mean_x = mean_y = 0.0
    for frame in frames[first:]:
        if not math.isnan(frame.x_deg):
            total, mean_x, mean_y = total + 1, mean_x + frame.x_deg, mean_y + frame.y_deg
    for i, frame in enumerate(frames[first:]):
        x[i] = y[i] = seen[i] = 0
        if not math.isnan(frame.x_deg):
            x[i], y[i], seen[i] = frame.x_deg - mean_x / total, frame.y_deg - mean_y / total, 1

    layout[0] = math.sqrt(1 - total / max(count, 1))
    _spread(x, y, max(total, 1.0), layout[1:10])
    _revisits(x, y, seen, spare, layout[10:REVISITS_END])
    at = 0
    for lag in LAGS:
        steps, pairs = _steps(x, y, seen, lag, dx, dy)
        at += _displacement(dx[:steps], dy[:steps], pairs, motion[at:])
        if lag == 1:
            _echoes(dx[:steps], dy[:steps], spare, layout[REVISITS_END:])
        elif lag == 2:
            at += _compass(dx[:steps], dy[:steps], pairs, spare, motion[at:])
    return total / max(count, 1)


@summing
def _spread(x: Singles, y: Singles, total: float, out: Singles) -> None:
    """Along each axis: SD, mean distance from the centre, range and skew. Then how slanted the cloud is."""
    slant = 0.0
    for i in range(len(x)):
        slant += x[i] * y[i]
    for axis, values in enumerate((x, y)):
        squares = distances = cubes = low = high = 0.0
        for value in values:
            squares, distances, cubes = squares + value**2, distances + abs(value), cubes + value**3
            low, high = min(low, value), max(high, value)
        sd = math.sqrt(squares / total) + 0.1
        slant /= sd
        out[axis] = math.log(sd)
        out[2 + axis] = math.log(distances / total + 0.1)
        out[4 + axis] = math.log(high - low + 0.3)
        out[6 + axis] = math.asinh(cubes / total / sd**3)
    out[8] = abs(slant) / total


@step
def _revisits(x: Singles, y: Singles, seen: Singles, room: Singles, out: Singles) -> None:
    """At each radius: how many places were covered, and how much gaze comes back after 0.7 s or more."""
    stride = max(3, len(x) // 100)
    at_x, at_y, times = room[0], room[1], room[2]
    count = 0
    for i in range(len(x) - 1, -1, -stride):
        if seen[i]:
            at_x[count], at_y[count], times[count] = x[i], y[i], i
            count += 1
    squares = room[3][: math.ceil(count / LANES) * LANES]
    for j in range(count, len(squares)):
        at_x[j] = at_y[j] = FAR_DEG
    clear(out)
    pairs = points = old = 0  # the points run from newest to oldest, so those from `old` on are old enough
    for i in range(count):
        while old < count and times[i] - times[old] < RETURN_FRAMES:
            old += 1
        pairs, points = pairs + count - old, points + (old < count)
        _distances(at_x, at_y, at_x[i], at_y[i], squares)
        nearest = F(1e9)
        for square in squares[old:count]:
            nearest = min(nearest, square)
        for r, radius in enumerate(RADII_DEG):
            company, returns = _closeness(squares, np.int32(old), F(1 / radius**2))
            out[3 * r] += 1 / company
            out[3 * r + 1] += returns
            out[3 * r + 2] += 1 / (1 + (nearest / radius**2) ** 2)
    for r in range(len(RADII_DEG)):
        out[3 * r] = math.log(max(out[3 * r], 1.0))
        out[3 * r + 1] = math.sqrt(out[3 * r + 1] / max(pairs, 1))
        out[3 * r + 2] /= max(points, 1)


@summing
def _distances(x: Singles, y: Singles, from_x: np.float32, from_y: np.float32, squares: Singles) -> None:
    for j in range(len(squares)):
        squares[j] = (x[j] - from_x) ** 2 + (y[j] - from_y) ** 2


@summing
def _closeness(squares: Singles, old: np.int32, per_square: np.float32) -> tuple[float, float]:
    company = returns = F(0)
    for j in range(len(squares)):
        close = F(1) / (F(1) + (squares[j] * per_square) ** 2)
        company += close
        returns += close if np.int32(j) >= old else F(0)
    return float(company), float(returns)


@summing
def _steps(x: Singles, y: Singles, seen: Singles, lag: int, dx: Singles, dy: Singles) -> tuple[int, float]:
    """Displacements over `lag` frames, 0 across a blink. Returns how many, and how many were seen."""
    later_x, later_y, later_seen = x[lag:], y[lag:], seen[lag:]
    pairs = F(0)
    for i in range(len(later_x)):
        both = seen[i] * later_seen[i]
        dx[i], dy[i] = (later_x[i] - x[i]) * both, (later_y[i] - y[i]) * both
        pairs += both
    return len(later_x), max(float(pairs), 1.0)


@summing
def _displacement(dx: Singles, dy: Singles, pairs: float, out: Singles) -> int:
    """The share of steps beyond each scale: along each axis, with its sign, and in any direction."""
    for s, scale in enumerate(SCALES_DEG):
        limit = F(scale * scale)
        across = down = rightward = downward = beyond = F(0)
        for i in range(len(dx)):
            xx, yy = dx[i] * dx[i], dy[i] * dy[i]
            share_x, share_y = xx / (xx + limit), yy / (yy + limit)
            across, down, beyond = across + share_x, down + share_y, beyond + (xx + yy) / (xx + yy + limit)
            rightward += np.copysign(share_x, dx[i])
            downward += np.copysign(share_y, dy[i])
        for k, total in enumerate((across, down, rightward, downward, beyond)):
            out[5 * s + k] = total / pairs

    weights = level = slanted = square = F(0)
    for i in range(len(dx)):
        xx, yy = dx[i] * dx[i], dy[i] * dy[i]
        per_size = F(1) / (xx + yy + F(1))
        weights += (xx + yy) * per_size
        level += (xx - yy) * per_size
        slanted += F(2) * dx[i] * dy[i] * per_size
        square += (xx + yy - F(8) * xx * yy / (xx + yy + F(1e-6))) * per_size
    at = 5 * len(SCALES_DEG)
    for k, total in enumerate((level, slanted, square)):  # cos 2θ, sin 2θ and cos 4θ of the larger steps
        out[at + k] = total / (weights + 1)
    return at + 3


@summing
def _echoes(dx: Singles, dy: Singles, room: Singles, out: Singles) -> None:
    """Autocorrelation of the steps' x, y and size: pursuit, jitter and the rhythm of saccades."""
    count = max(len(dx), 1)
    x, y, size = room[0][: len(dx)], room[1][: len(dx)], room[2][: len(dx)]
    at = 0
    for scale in ECHO_SCALES_DEG:
        total = F(0)
        for i in range(len(dx)):
            per_size = F(1) / np.sqrt(dx[i] * dx[i] + dy[i] * dy[i] + F(scale * scale))
            x[i], y[i] = dx[i] * per_size, dy[i] * per_size
            size[i] = x[i] * x[i] + y[i] * y[i]
            total += size[i]
        for i in range(len(dx)):
            size[i] -= total / F(count)
        energy, variance = total / count + 0.02, _echo(size, 0) + 0.005
        for lag in ECHO_LAGS:
            out[at], out[at + 1] = _echo(x, lag) / energy, _echo(y, lag) / energy
            out[at + 2] = _echo(size, lag) / variance
            at += 3


@summing
def _echo(values: Singles, lag: int) -> float:
    later, total = values[lag:], F(0)
    for i in range(len(later)):
        total += values[i] * later[i]
    return float(total) / max(len(later), 1)


@summing
def _compass(dx: Singles, dy: Singles, pairs: float, room: Singles, out: Singles) -> int:
    """How many steps of each size go in each of eight directions."""
    bearing, per_size, sizes = room[0], room[1], room[2:]
    for s, centre in enumerate(STEPS_DEG):
        for i in range(len(dx)):
            square = dx[i] * dx[i] + dy[i] * dy[i] + F(1e-6)
            sizes[s, i] = (F(4 * centre**2) * square / (square + F(centre**2)) ** 2) ** 2
            per_size[i] = F(1) / np.sqrt(square)
    for k in range(8):
        east, south = F(math.cos(k * math.pi / 4)), F(math.sin(k * math.pi / 4))
        for i in range(len(dx)):
            bearing[i] = (F(0.5) + F(0.5) * (dx[i] * east + dy[i] * south) * per_size[i]) ** 8
        for s in range(len(STEPS_DEG)):
            total = F(0)
            for i in range(len(dx)):
                total += sizes[s, i] * bearing[i]
            out[8 * s + k] = math.sqrt(total / pairs)
    return 8 * len(STEPS_DEG)
