"""The default model's input: features of events and of the trace, for any tasks, rate and window."""

import math

import msgspec
import numpy as np

from ..buffers import BLINK
from ..jit import Records, Singles, kernel
from ..window import Window
from .event_features import EVENT_COUNT, event_features
from .trace_features import LANES, LAYOUT_COUNT, MOTION_COUNT, ROOM_ROWS, trace_features

MIN_SPAN_S = 2.0
CUTS_S = (MIN_SPAN_S, 3.5)
EVENTS_END = EVENT_COUNT
LAYOUT_END = EVENTS_END + LAYOUT_COUNT
MOTION_END = LAYOUT_END + MOTION_COUNT
PUPIL_COUNT = 4


class General(msgspec.Struct, frozen=True, tag="general"):
    """The features, then the log of the window's span: they mean something else in a short window."""

    pupil: bool = False

    def shape(self, window_s: float) -> tuple[int, ...]:
        return (MOTION_END + PUPIL_COUNT * self.pupil + 1,)

    def fill(self, window: Window, out: Singles) -> None:
        _describe(window.events, window.frames, window.start_us, window.span_s, out)
        if self.pupil:
            _describe_pupil(window.samples, window.start_us, out[MOTION_END:-1])


class GeneralCuts(msgspec.Struct, frozen=True, tag="general-cuts"):
    """For training: `General` of the whole window, then of its newest parts (NaN if it is too short).

    The model so learns short windows from all through a trial, not only from its start.
    """

    whole: General = General()

    def shape(self, window_s: float) -> tuple[int, ...]:
        return 1 + len(CUTS_S), *self.whole.shape(window_s)

    def fill(self, window: Window, out: Singles) -> None:
        self.whole.fill(window, out[0])
        for row, span_s in zip(out[1:], CUTS_S, strict=True):
            if span_s < window.span_s - 0.1:
                self.whole.fill(window._replace(span_s=span_s), row)
            else:
                row[:] = np.nan


@kernel
def _describe(events: Records, frames: Records, start_us: int, span_s: float, out: Singles) -> None:
    room = np.empty((ROOM_ROWS, len(frames) + LANES), np.float32)
    seen_fraction = trace_features(
        frames, start_us, room, out[EVENTS_END:LAYOUT_END], out[LAYOUT_END:MOTION_END]
    )
    event_features(events, start_us, span_s * max(seen_fraction, 0.1), out[:EVENTS_END])
    out[-1] = math.log(span_s)


@kernel
def _describe_pupil(samples: Records, start_us: int, out: Singles) -> None:
    """Spread, trend, unrest and curve of the pupil's log size, which has no unit. Zero without a pupil."""
    sizes, times = np.empty(len(samples)), np.empty(len(samples))
    count, due_us = 0, start_us
    for sample in samples:
        if sample.time_us >= due_us and sample.kind != BLINK and sample.pupil > 0:
            sizes[count], times[count] = math.log(sample.pupil), sample.time_us / 1e6
            count, due_us = count + 1, sample.time_us + 90_000
    out[:] = 0
    if count > 3:
        sizes, times = sizes[:count] - sizes[:count].mean(), times[:count] - times[:count].mean()
        sd, times = sizes.std() + 1e-3, times / times.std()
        out[0], out[1] = math.log(sd), (sizes * times).mean() / sd
        out[2] = math.log(np.abs(sizes[1:] - sizes[:-1]).mean() + 1e-4)
        out[3] = (sizes * times * times).mean() / sd
