"""Causal detection of saccades, their wobble (pso) and blinks, with thresholds that follow the noise.

Each sample starts as fixation. The detector walks through four phases and may revise the samples
that are not yet final, which is how it finds onsets and withdraws the saccades that eyelids fake.
"""

import math
from typing import Any

import msgspec
import numpy as np

from .buffers import BLINK, FIXATION, PSO, SACCADE
from .jit import Records, inline, step


class Detector(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Settings of the detector. Each speed threshold is a floor plus a multiple of the noise."""

    smoothing_us: float = 3_600.0
    trigger_deg_s: float = 25.0
    trigger_noise: float = 1.8
    min_trigger_noise: float = 3.5  # which noise alone exceeds once in 5,000 samples
    onset_deg_s: float = 13.0
    onset_noise: float = 1.7
    offset_deg_s: float = 5.5
    offset_peak: float = 0.02
    resume_us: float = 11_000.0
    resume_peak: float = 0.2
    wobble_deg_s: float = 3.0
    wobble_noise: float = 2.0
    wobble_pause_us: float = 6_500.0
    max_wobble_us: float = 60_000.0
    min_saccade_us: float = 6_500.0
    min_saccade_deg: float = 0.25
    before_blink_us: float = 25_000.0
    after_blink_us: float = 65_000.0
    blink_pause_us: float = 45_000.0


MAX_BLINK_MARGIN_US = 200_000
NOISE_MEMORY_US = 1_000_000
SLOW_PERIOD_US = 9_000
"""A slower tracker resolves no wobble, and its velocity is not smoothed."""


@inline
def classify(state: Any, settings: Any, samples: Records) -> None:
    """Give a kind to every cleaned sample whose velocity can be known by now."""
    if state.tuned_period_us != state.period_us:
        state.tuned_period_us = state.period_us
        state.reach = round(settings.smoothing_us / state.period_us) * (state.period_us < SLOW_PERIOD_US)
    reach = state.reach
    while state.classified + reach < state.cleaned:
        i = state.classified
        state.classified += 1
        sample = samples[i]
        if math.isnan(sample.x_deg):
            _lose(state, settings, samples, i)
            continue
        vx, vy = _velocity(samples, i, reach)
        speed = math.sqrt(vx * vx + vy * vy)
        if not math.isnan(speed):
            sample.speed_deg_s = speed
        if state.phase == FIXATION:
            if speed > _trigger(state, settings):
                _launch(state, settings, samples, i, vx, vy)
        elif state.phase == SACCADE:
            _fly(state, settings, samples, i, vx, vy)
        elif state.phase == PSO:
            _settle(state, settings, samples, i, vx, vy)
        else:
            _recover(state, settings, samples, i)
        if not math.isnan(speed):
            _follow_noise(state, speed)


@inline
def _velocity(samples: Records, i: int, reach: int) -> tuple[float, float]:
    """The least-squares slope round sample `i`; for slow trackers, the step that led to it."""
    if i < max(reach, 1):
        return math.nan, math.nan
    dx, dy, dt_us = np.float32(0), np.float32(0), 0
    for k in range(min(reach, 1), reach + 1):
        weight = max(k, 1)
        # Unsigned indices are quicker: they need no check for counting from the end.
        before, after = samples[np.uint64(i - weight)], samples[np.uint64(i + k)]
        dx += np.float32(weight) * (after.x_deg - before.x_deg)
        dy += np.float32(weight) * (after.y_deg - before.y_deg)
        dt_us += weight * (after.time_us - before.time_us)
    per_second = 1e6 / dt_us
    return float(dx * per_second), float(dy * per_second)


@inline
def _follow_noise(state: Any, speed: float) -> None:
    """Track the median speed, which saccades are too brief to move: quickly at first, then slowly."""
    state.noise_samples += 1
    pace = state.period_us * (1 / NOISE_MEMORY_US)
    if pace * (state.noise_samples + 8) < 2:
        pace = 2 / (state.noise_samples + 8)
    noise = max(state.noise_deg_s, 0.5) if state.noise_samples > 1 else 10.0
    state.noise_deg_s = noise * (1 + math.copysign(pace, speed - noise))


@step
def _launch(state: Any, settings: Any, samples: Records, i: int, vx: float, vy: float) -> None:
    """Start a saccade at sample `i`, and reach back to where the eye left its rest."""
    resting = settings.onset_deg_s + settings.onset_noise * state.noise_deg_s
    onset = i
    while onset > state.final and samples[onset - 1].kind == FIXATION:
        if not resting < samples[onset - 1].speed_deg_s < samples[onset].speed_deg_s:
            break
        onset -= 1
    for k in range(onset, i + 1):
        samples[k].kind = SACCADE
    start = samples[max(onset - 1, 0)]
    state.phase, state.onset_us = SACCADE, samples[onset].time_us
    state.onset_x_deg, state.onset_y_deg = start.x_deg, start.y_deg
    state.peak_vx, state.peak_vy, state.peak_deg_s = vx, vy, samples[i].speed_deg_s


@step
def _fly(state: Any, settings: Any, samples: Records, i: int, vx: float, vy: float) -> None:
    """A saccade lasts while the eye keeps going its way. One too brief or small was noise."""
    sample = samples[i]
    if sample.speed_deg_s > state.peak_deg_s and vx * state.peak_vx + vy * state.peak_vy > 0:
        state.peak_vx, state.peak_vy, state.peak_deg_s = vx, vy, sample.speed_deg_s
    if not _onward(state, vx, vy) < settings.offset_deg_s + settings.offset_peak * state.peak_deg_s:
        sample.kind = SACCADE
        return
    last = samples[i - 1]
    size_deg = math.hypot(last.x_deg - state.onset_x_deg, last.y_deg - state.onset_y_deg)
    if sample.time_us - state.onset_us < settings.min_saccade_us or size_deg < settings.min_saccade_deg:
        _revise(state, samples, i, state.onset_us, FIXATION)
        state.phase = FIXATION
    else:
        state.phase, state.phase_us, state.moving_us = PSO, sample.time_us, sample.time_us
        _settle(state, settings, samples, i, vx, vy)


@step
def _settle(state: Any, settings: Any, samples: Records, i: int, vx: float, vy: float) -> None:
    """The wobble after a saccade runs to its last fast swing, unless the saccade had only faltered."""
    sample = samples[i]
    speed, since_us = sample.speed_deg_s, sample.time_us - state.phase_us
    fast = speed > _trigger(state, settings)
    if since_us > settings.max_wobble_us or state.period_us >= SLOW_PERIOD_US:
        state.phase = FIXATION
        if fast:
            _launch(state, settings, samples, i, vx, vy)
    elif (
        fast
        and since_us <= settings.resume_us
        and _onward(state, vx, vy) > settings.resume_peak * state.peak_deg_s
    ):
        _revise(state, samples, i, state.phase_us, SACCADE)
        state.phase = SACCADE
    elif fast and speed > state.peak_deg_s:
        _launch(state, settings, samples, i, vx, vy)
    elif (
        speed > settings.wobble_deg_s + settings.wobble_noise * state.noise_deg_s
        and sample.time_us - state.moving_us <= settings.wobble_pause_us
    ):
        state.moving_us = sample.time_us
        _revise(state, samples, i, state.phase_us, PSO)


@inline
def _trigger(state: Any, settings: Any) -> float:
    usual = settings.trigger_deg_s + settings.trigger_noise * state.noise_deg_s
    return float(max(usual, settings.min_trigger_noise * state.noise_deg_s))


@inline
def _onward(state: Any, vx: float, vy: float) -> float:
    """The speed in the direction of the saccade's fastest moment."""
    return float((vx * state.peak_vx + vy * state.peak_vy) / state.peak_deg_s)


@step
def _lose(state: Any, settings: Any, samples: Records, i: int) -> None:
    """Mark a lost sample. At a blink's start, take back the margin and any saccade that touches it."""
    samples[i].kind = BLINK
    if i and not math.isnan(samples[i - 1].x_deg):
        # Eyelids drag the pupil's centre before tracking is lost, so the margin reaches back in time.
        since_us = samples[i].time_us - settings.before_blink_us
        k = i - 1
        while k >= state.final and (samples[k].time_us >= since_us or samples[k].kind != FIXATION):
            samples[k].kind = BLINK
            k -= 1
    state.phase, state.phase_us, state.moving_us = BLINK, samples[i].time_us, samples[i].time_us


@step
def _recover(state: Any, settings: Any, samples: Records, i: int) -> None:
    """After a loss the blink goes on for a margin, and for as long as the opening lid moves the trace."""
    sample = samples[i]
    since_us = sample.time_us - state.phase_us
    fast = sample.speed_deg_s > _trigger(state, settings)
    if fast or since_us <= settings.after_blink_us:
        _revise(state, samples, i, state.moving_us, BLINK)
        state.moving_us = sample.time_us
    if sample.time_us - state.moving_us > settings.blink_pause_us or since_us > MAX_BLINK_MARGIN_US:
        state.phase = FIXATION


@inline
def _revise(state: Any, samples: Records, last: int, since_us: int, kind: int) -> None:
    while last >= state.final and samples[last].time_us >= since_us:
        samples[last].kind = kind
        last -= 1
