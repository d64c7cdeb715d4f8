"""The kernel that carries each sample through cleaning, detection and summary, up to the next hop."""

import math
from typing import Any

from .buffers import BLINK, FINAL_AFTER_US, FIXATION, MAX_GAP_US, MIN_INTERVAL_US, PSO
from .clean import is_lost, measure_period, missing_before, store, to_degrees
from .detector import classify
from .jit import Floats, Records, inline, kernel, step
from .summarize import close_event, summarize

DONE, HOP, JUMP = range(3)
TOLERANCE = 0.1
"""The share of a period by which a sample may fall short of a boundary: stamps are rounded."""
GAP_SAMPLES = MAX_GAP_US // MIN_INTERVAL_US + 1
"""The most that one received sample can add to the buffer."""


@kernel
def advance(
    states: Records, all_settings: Records, samples: Records, events: Records, frames: Records,
    chunk: Floats, start: int,
) -> tuple[int, int]:  # fmt: skip
    """Take `chunk` (rows: time_s, x, y, pupil) from column `start` on. Return where it stopped, and why."""
    state, settings = states[0], all_settings[0]
    for i in range(start, chunk.shape[1]):
        time_s, x, y, pupil = chunk[0, i], chunk[1, i], chunk[2, i], chunk[3, i]
        if not abs(time_s) < 1e12:
            state.dropped += 1
            continue
        if state.received == 0:
            state.origin_us = round(time_s * 1e6)
        time_us = round(time_s * 1e6) - state.origin_us
        interval_us = missing = 0
        if state.received:
            interval_us = time_us - samples[state.stored - 1].time_us
            if abs(interval_us) > MAX_GAP_US:
                return i, JUMP
            if interval_us < MIN_INTERVAL_US:
                state.dropped += 1
                continue
            measure_period(state, interval_us)
            missing = missing_before(state, interval_us)
        state.received += 1

        if is_lost(x, y, pupil):
            x = y = pupil = math.nan
        else:
            state.seen_us = time_us
            if settings.distance_x_px > 0:
                x = to_degrees(x, settings.width_px, settings.distance_x_px)
                y = to_degrees(y, settings.height_px, settings.distance_y_px)
        if state.stored + GAP_SAMPLES > len(samples):
            _compact(state, settings, samples, events, frames)
        for ahead in range(missing, -1, -1):
            now_us = time_us - (ahead * interval_us // (missing + 1) if ahead else 0)
            hole = math.nan if ahead else 0.0
            store(state, samples, now_us, x + hole, y + hole, pupil + hole)
            classify(state, settings, samples)
            summarize(state, samples, events, frames, now_us)

        reached_us = time_us + (1 + TOLERANCE) * state.period_us
        if reached_us >= state.next_hop_us:
            state.next_hop_us = (int(reached_us) // settings.hop_us + 1) * settings.hop_us
            return i + 1, HOP
    return chunk.shape[1], DONE


@kernel
def samples_until_hop(states: Records, samples: Records) -> int:
    state = states[0]
    if state.period_us == 0:
        return 1
    periods = (state.next_hop_us - samples[state.stored - 1].time_us) / state.period_us
    return max(1, math.ceil(periods - 1 - TOLERANCE))


@kernel
def flush(states: Records, all_settings: Records, samples: Records, events: Records, frames: Records) -> None:
    """Make every sample final, and close the last event at the segment's end."""
    state = states[0]
    last = samples[state.stored - 1]
    for i in range(state.classified, state.stored):
        unknown = state.phase if state.phase != PSO else FIXATION
        samples[i].kind = BLINK if math.isnan(samples[i].x_deg) else unknown
    state.classified = state.stored
    summarize(state, samples, events, frames, last.time_us + FINAL_AFTER_US)
    close_event(state, last, events, last.time_us + round(state.period_us))


@kernel
def locate(
    states: Records, all_settings: Records, samples: Records, events: Records, frames: Records
) -> tuple[int, int, int, int, int, int, int, int, float, float, float]:
    """Where the current window lies: its samples, events and frames, times, period and losses."""
    state = states[0]
    _forget(state, all_settings[0], samples, events, frames)
    oldest, newest = samples[state.oldest], samples[state.stored - 1]
    lost = ((newest.lost_so_far - oldest.lost_so_far) & 0xFFFFFFFF) + oldest.lost
    return (
        state.oldest, state.stored, state.oldest_event, state.events, state.oldest_frame, state.frames,
        state.origin_us, newest.time_us, state.period_us, lost / (state.stored - state.oldest),
        (newest.time_us - state.seen_us) / 1e6,
    )  # fmt: skip


@step
def _forget(state: Any, settings: Any, samples: Records, events: Records, frames: Records) -> None:
    """Move the `oldest` cursors up to the window's start."""
    end_us = samples[state.stored - 1].time_us + state.period_us
    start_us = end_us - settings.window_us - TOLERANCE * state.period_us
    while state.oldest < state.stored - 1 and samples[state.oldest].time_us < start_us:
        state.oldest += 1
    while state.oldest_event < state.events and events[state.oldest_event].offset_us <= start_us:
        state.oldest_event += 1
    while state.oldest_frame < state.frames and frames[state.oldest_frame].time_us < start_us:
        state.oldest_frame += 1


@step
def _compact(state: Any, settings: Any, samples: Records, events: Records, frames: Records) -> None:
    """Slide what is still needed to the front of the buffers, so that a window is always one slice."""
    _forget(state, settings, samples, events, frames)
    shift = max(0, min(state.oldest, state.final - FINAL_AFTER_US // MIN_INTERVAL_US))
    _slide(samples, shift, state.stored)
    state.stored -= shift
    state.cleaned -= shift
    state.classified -= shift
    state.final -= shift
    state.oldest -= shift
    _slide(events, state.oldest_event, state.events + 1)
    state.events -= state.oldest_event
    _slide(frames, state.oldest_frame, state.frames + 1)
    state.frames -= state.oldest_frame
    state.oldest_event = state.oldest_frame = 0


@inline
def _slide(records: Records, start: int, stop: int) -> None:
    for i in range(start, stop):
        records[i - start] = records[i]
