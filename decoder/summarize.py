"""Samples whose kind is final, gathered into events and frames."""

import math
from typing import Any

from .buffers import BLINK, FINAL_AFTER_US, FRAME_RATE_HZ, LOST, SACCADE
from .jit import Records, inline, step

MAX_BLINK_US = 1_000_000
"""A longer loss is a look away or lost tracking."""
FRAME_US = 1e6 / FRAME_RATE_HZ


@inline
def summarize(state: Any, samples: Records, events: Records, frames: Records, now_us: int) -> None:
    """Take in the samples that have become too old to revise."""
    while state.final < state.classified and now_us - samples[state.final].time_us >= FINAL_AFTER_US:
        _extend_event(state, samples, events, state.final)
        _extend_frame(state, samples[state.final], frames)
        state.final += 1


@inline
def _extend_event(state: Any, samples: Records, events: Records, i: int) -> None:
    sample = samples[i]
    if state.event_samples == 0 or sample.kind != events[state.events].kind:
        _next_event(state, samples, events, i)
    event = events[state.events]
    event.x_deg += sample.x_deg
    event.y_deg += sample.y_deg
    event.peak_speed_deg_s = max(event.peak_speed_deg_s, sample.speed_deg_s)
    state.event_samples += 1


@step
def _next_event(state: Any, samples: Records, events: Records, i: int) -> None:
    sample = samples[i]
    if state.event_samples:
        if sample.kind == BLINK and events[state.events].kind == SACCADE:
            events[state.events].kind = BLINK  # a slow eyelid, whose start was already final
            return
        close_event(state, samples[i - 1], events, sample.time_us)
    # Movement is measured from the sample before, so that a saccade of one sample has a size.
    start = samples[i - 1] if i and not math.isnan(samples[i - 1].x_deg) else sample
    event = events[state.events]
    event.kind, event.onset_us = sample.kind, sample.time_us
    event.dx_deg, event.dy_deg = -start.x_deg, -start.y_deg
    event.x_deg = event.y_deg = event.peak_speed_deg_s = 0.0


@step
def close_event(state: Any, last: Any, events: Records, offset_us: int) -> None:
    """Finish the open event, whose last sample is `last`."""
    event = events[state.events]
    event.offset_us = offset_us
    event.x_deg /= state.event_samples
    event.y_deg /= state.event_samples
    event.dx_deg += last.x_deg
    event.dy_deg += last.y_deg
    if event.kind == BLINK:
        event.x_deg = event.y_deg = event.dx_deg = event.dy_deg = event.peak_speed_deg_s = math.nan
        if offset_us - event.onset_us > MAX_BLINK_US:
            event.kind = LOST
    state.events += 1
    state.event_samples = 0


@inline
def _extend_frame(state: Any, sample: Any, frames: Records) -> None:
    frame = frames[state.frames]
    if state.frame_samples == 0:
        frame.time_us, frame.x_deg, frame.y_deg = sample.time_us, 0.0, 0.0
    frame.x_deg += math.nan if sample.kind == BLINK else sample.x_deg
    frame.y_deg += math.nan if sample.kind == BLINK else sample.y_deg
    state.frame_samples += 1
    # Near 30 Hz each sample is a frame of its own, however its stamp wanders.
    is_slow = state.period_us > 0.85 * FRAME_US
    if is_slow or sample.time_us + 1.5 * state.period_us >= state.next_frame_us + FRAME_US:
        frame.x_deg /= state.frame_samples
        frame.y_deg /= state.frame_samples
        state.frames += 1
        state.frame_samples = 0
        state.next_frame_us = sample.time_us + state.period_us if is_slow else state.next_frame_us + FRAME_US
