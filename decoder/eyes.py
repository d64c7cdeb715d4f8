"""Two eyes to one trace.

Gaze is the mean of the two eyes. The eyes never quite agree, so when one drops out or comes back the
mean would jump, and look like a saccade. Instead the trace carries on from where it was, following the
eye that is still seen, and glides to where the mean is expected to be.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .buffers import MAX_GAP_US, MIN_INTERVAL_US
from .clean import MIN_BLINK_US, is_lost
from .jit import Floats, Records, inline, kernel

GLIDE_S = 0.3
"""The time constant with which a jump is taken up: one degree moves the trace at 3 deg/s."""
DISPARITY_S = 2.0
"""The time constant of the running mean of the distance between the eyes."""
LID_S = 0.075
"""This long after a blink the lids still drag on gaze, so no jump is smoothed and nothing is learned."""

LEFT, RIGHT, BOTH = 1, 2, 3
AXIS = np.dtype([(name, "f8") for name in ("left", "right", "merged", "half_gap", "jump")])
CLOCK = np.dtype([("seen_s", "f8"), ("lids_until_s", "f8"), ("pairs", "i8"), ("eyes", "i8")])


class Eye(NamedTuple):
    """Gaze in any unit, and pupil size (NaN if absent), with a value for each sample."""

    x: Floats
    y: Floats
    pupil: Floats


class EyeMerger:
    """Merges the eyes of one source, causally. How the samples are cut into chunks changes nothing."""

    def __init__(self) -> None:
        self._clock, self._axes = np.zeros(1, CLOCK), np.zeros(2, AXIS)
        self._clock["seen_s"] = -math.inf

    def merge(self, time_s: Floats, left: Eye, right: Eye) -> Eye:
        """Lost gaze may be NaN or a tracker's own mark. The result is NaN where both eyes are lost."""
        given = [np.require(values, np.float64, ["C", "W"]) for values in (time_s, *left, *right)]
        merged = Eye(*np.empty((3, len(time_s))))
        _merge(self._clock, self._axes, given[0], Eye(*given[1:4]), Eye(*given[4:]), merged)
        return merged


@kernel
def _merge(clocks: Records, axes: Records, time_s: Floats, left: Eye, right: Eye, merged: Eye) -> None:
    clock = clocks[0]
    for i in range(len(time_s)):
        eyes = LEFT * (not is_lost(left.x[i], left.y[i], left.pupil[i]))
        eyes += RIGHT * (not is_lost(right.x[i], right.y[i], right.pupil[i]))
        step_s = time_s[i] - clock.seen_s
        if -MAX_GAP_US <= step_s * 1e6 < MIN_INTERVAL_US:  # a repeat, which must leave no trace
            merged.x[i], merged.y[i] = (axes[0].merged, axes[1].merged) if eyes else (math.nan, math.nan)
            merged.pupil[i] = _pupil(left.pupil[i], right.pupil[i], eyes) if eyes else math.nan
            continue
        if not eyes:
            merged.x[i] = merged.y[i] = merged.pupil[i] = math.nan
            clock.eyes = -abs(clock.eyes)  # negative: as last seen, but lost since
            continue
        if not abs(step_s) * 1e6 <= MAX_GAP_US:
            clock.eyes, clock.lids_until_s, step_s = 0, -math.inf, 0.0
        elif clock.eyes < 0 and step_s * 1e6 >= MIN_BLINK_US:
            clock.lids_until_s = time_s[i] + LID_S
        before, learn = abs(clock.eyes), 0.0
        if time_s[i] < clock.lids_until_s:
            before = 0
        elif eyes == BOTH:
            clock.pairs += 1
            learn = max(1 / clock.pairs, step_s / DISPARITY_S)
        keep = GLIDE_S / (GLIDE_S + step_s)
        merged.x[i] = _follow(axes[0], left.x[i], right.x[i], eyes, before, learn, keep)
        merged.y[i] = _follow(axes[1], left.y[i], right.y[i], eyes, before, learn, keep)
        merged.pupil[i] = _pupil(left.pupil[i], right.pupil[i], eyes)
        clock.seen_s, clock.eyes = time_s[i], eyes


@inline
def _follow(axis: Any, left: float, right: float, eyes: int, before: int, learn: float, keep: float) -> float:
    """One axis of the trace. `before` is the eyes of the sample that it carries on from, or 0."""
    if eyes == BOTH:
        axis.half_gap += learn * ((right - left) / 2 - axis.half_gap)
        expected = (left + right) / 2
    else:
        expected = left + axis.half_gap if eyes == LEFT else right - axis.half_gap
    if eyes == before:
        axis.jump *= keep
    elif eyes & before:
        moved = left - axis.left if eyes & before == LEFT else right - axis.right
        axis.jump = axis.merged + moved - expected
    else:
        axis.jump = 0.0
    axis.left, axis.right, axis.merged = left, right, expected + axis.jump
    return float(axis.merged)


@inline
def _pupil(left: float, right: float, eyes: int) -> float:
    if eyes == BOTH and left > 0 and right > 0:
        return (left + right) / 2
    return left if eyes == LEFT or (eyes == BOTH and not right > 0) else right
