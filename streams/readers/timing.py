"""A file's clock: its unit, its real rate, and where a time falls among the samples."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...decoder.buffers import GAP_PERIODS, MAX_GAP_US, MAX_RATE_HZ, MIN_RATE_HZ
from ...decoder.jit import Floats, Ints
from ..study import MICROSECONDS, TimeUnit
from .raw import Message

MEASURED_STEPS = 20_000
"""A rate is measured on about this many steps, spread over the file."""


def steps(time: Ints | Floats) -> Ints | Floats:
    """Short runs of steps from sample to sample, from all over the file."""
    if len(time) < 2 * MEASURED_STEPS:
        return np.diff(time)
    runs = np.linspace(0, len(time) - 1001, MEASURED_STEPS // 1000).astype(int)
    return np.concatenate([np.diff(time[start : start + 1001]) for start in runs])


def typical_step(time: Ints | Floats) -> float | None:
    """The mean step near the median one, as the decoder measures it. None if time never advances."""
    forward = steps(time)
    if not len(forward := forward[forward > 0]):
        return None
    return float(forward[forward < GAP_PERIODS * np.quantile(forward, 0.5, method="lower")].mean())


def likely_unit(step: float) -> TimeUnit:
    """The unit in which `step` is nearest to a tracker's period. Only one can give a decodable rate."""
    middle_us = 1e6 / math.sqrt(MIN_RATE_HZ * MAX_RATE_HZ)
    return min(MICROSECONDS, key=lambda unit: abs(math.log(step) + math.log(MICROSECONDS[unit] / middle_us)))


def rate_problem(time_us: Ints, unit: TimeUnit | None) -> str:
    """Why samples at these times, which were read in `unit`, can't be decoded. Empty if they can."""
    step_us = typical_step(time_us)
    if len(time_us) > 20 and np.mean(steps(time_us) < 0) > 0.3:
        return "has rows out of order: time often steps back.\nSort them by trial and time."
    if step_us is None:
        stuck = "has a time that never advances.\nCheck `time` and `time_unit` under [columns]."
        return stuck if len(time_us) > 1 else ""
    if MIN_RATE_HZ <= 1e6 / step_us <= MAX_RATE_HZ:
        return ""
    problem = f"has a rate of {1e6 / step_us:,.4g} Hz, but only 25 to 2000 Hz can be decoded.\n"
    if unit and (likely := likely_unit(step_us / MICROSECONDS[unit])) != unit:
        return (
            f'{problem}Its time was read in {unit}. If it is in {likely}, set time_unit = "{likely}" under '
            f"[columns] in the study file, or pass --columns time_unit={likely}."
        )
    return f"{problem}Export every sample, with the tracker's own time."


def split_doubled(time_us: Ints) -> Ints:
    """At 2000 Hz EyeLink writes each whole millisecond twice. Move the second on by half, in place."""
    second = np.flatnonzero(time_us[1:] == time_us[:-1]) + 1
    running = (np.diff(second) == 2) & (np.diff(time_us[second]) == 1000)
    if running.any():
        time_us[second[np.append(running, False) | np.append(False, running)]] += 500
    return time_us


def locate(time_us: Ints, messages: Sequence[Message]) -> list[int]:
    """The first sample at or after each message, even where the clock steps back or restarts."""
    times = np.array([message.time_us for message in messages], np.int64)
    rows = np.array([message.row for message in messages], np.int64)
    back = np.flatnonzero(time_us[1:] < time_us[:-1]) + 1
    edges = np.array([0, *back[time_us[back - 1] - time_us[back] > MAX_GAP_US], len(time_us)])
    by_time = np.searchsorted(np.maximum.accumulate(time_us[edges[1:-1] - 1]), times)
    runs = np.where(rows < 0, by_time, np.searchsorted(edges[1:-1], rows, "right"))
    first = edges[runs]  # a message between two runs of the clock belongs to the one that is nearer in time
    runs -= (runs > 0) & (rows == first) & (abs(times - time_us[first - 1]) < abs(times - time_us[first]))
    order, found = np.argsort(runs, kind="stable"), np.empty(len(times), np.int64)
    groups = np.split(order, np.searchsorted(runs[order], np.arange(1, len(edges) - 1)))
    for (start, stop), group in zip(pairwise(edges), groups, strict=True):
        run = (
            time_us[start:stop] if len(back) == len(edges) - 2 else np.maximum.accumulate(time_us[start:stop])
        )
        found[group] = start + np.searchsorted(run, times[group])
    return list(found.tolist())
