"""The rolling window: samples go in, in chunks of any size, and a window comes out at each hop."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from . import buffers
from .advance import GAP_SAMPLES, HOP, JUMP, TOLERANCE, advance, flush, locate, samples_until_hop
from .detector import Detector
from .errors import InputError
from .geometry import Screen
from .jit import Floats, Records
from .settings import HOP_S, MAX_HOP_S, MAX_WINDOW_S, MIN_HOP_S, MIN_WINDOW_S, WINDOW_S, check_seconds

CHUNK = 8192
"""Samples copied at a time: few enough to stay in the processor's cache."""
SETTINGS = np.dtype(
    [("window_us", "i8"), ("hop_us", "i8")]
    + [(name, "f8") for name in ("width_px", "height_px", "distance_x_px", "distance_y_px")]
    + [(name, "f8") for name in Detector.__struct_fields__]
)


class Window(NamedTuple):
    """The newest stretch of one segment. The arrays are views, good until the next sample is taken.

    `samples`, `events` and `frames` have the fields in `buffers`, with times from the segment's start.
    `events` are those that ended in the window; the first may have begun before it.
    """

    samples: Records
    events: Records
    frames: Records
    screen: Screen | None
    segment: int
    origin_us: int  # the segment's start, on the source's clock
    time_s: float  # the newest sample, on the source's clock
    end_us: int  # the newest sample plus one period, from the segment's start
    span_s: float  # less than the window's length while it fills
    rate_hz: float
    lost_fraction: float  # blink margins not counted
    unseen_s: float  # since the last sample that was not lost
    on_hop: bool  # False for the extra window at a segment's last sample

    @property
    def start_us(self) -> int:
        return self.end_us - round(self.span_s * 1e6)

    def covers(self, seconds: float) -> bool:
        """Whether the window holds this much time, allowing for rounded stamps."""
        return self.rate_hz > 0 and self.span_s + TOLERANCE / self.rate_hz >= seconds


class RollingWindow:
    """Cleans and classifies each sample once. Gaze is in pixels if there is a `screen`, else degrees.

    `close_events` is for listing events, not for decoding: it ends the last one with its segment.
    """

    def __init__(
        self,
        *,
        screen: Screen | None = None,
        window_s: float = WINDOW_S,
        hop_s: float = HOP_S,
        detector: Detector | None = None,
        close_events: bool = False,
    ) -> None:
        check_seconds("window", window_s, MIN_WINDOW_S, MAX_WINDOW_S)
        check_seconds("hop", hop_s, MIN_HOP_S, MAX_HOP_S)
        self.screen, self.window_s, self.segment = screen, window_s, 0
        geometry = (*screen.size_px, *screen.distance_px) if screen else (0, 0, 0, 0)
        timing = round(window_s * 1e6), round(hop_s * 1e6)
        settings = (*timing, *geometry, *msgspec.structs.astuple(detector or Detector()))
        capacity = math.ceil(1.25 * (window_s + 1) * 1e6 / buffers.MIN_INTERVAL_US) + GAP_SAMPLES
        self._state = np.zeros(1, buffers.STATE)
        # Memory that is never written costs nothing, so events and frames get room for the worst case.
        samples, events, frames = (
            np.empty(capacity, t) for t in (buffers.SAMPLE, buffers.EVENT, buffers.FRAME)
        )
        self._arrays = self._state, np.array([settings], SETTINGS), samples, events, frames
        self._hop_us, self._close_events = timing[1], close_events
        self._state["next_hop_us"] = self._hop_us
        self._reported = -1  # the end of the last hop's window

    @property
    def dropped(self) -> int:
        """Samples left out so far: repeats, short steps back in time, and stamps that are no number."""
        return int(self._state["dropped"][0])

    def current(self) -> Window | None:
        """The window that ends at the newest sample, or None if the segment has none yet."""
        return self._window(on_hop=False) if self._state["received"][0] else None

    def samples_until_hop(self) -> int:
        """How many more samples the next hop needs, at the measured rate and if none is skipped."""
        return samples_until_hop(self._state, self._arrays[2])

    def push(
        self, time_s: ArrayLike, x: ArrayLike, y: ArrayLike, pupil: ArrayLike | None = None
    ) -> Iterator[Window]:
        """Take samples and yield the windows that they complete. Iterate to the end."""
        for chunk in as_chunks(time_s, x, y, pupil):
            taken = 0
            while taken < chunk.shape[1]:
                taken, reason = advance(*self._arrays, chunk, taken)
                if reason == HOP:
                    yield self._window(on_hop=True)
                elif reason == JUMP:
                    yield from self.finish()

    def finish(self) -> Iterator[Window]:
        """End the segment. Yields the window at its last sample, unless a hop fell there."""
        if not self._state["received"][0]:
            return
        if self._close_events:
            flush(*self._arrays)
        window = self._window(on_hop=False)
        if window.end_us != self._reported or self._close_events:
            yield window
        dropped = self.dropped
        self._state.fill(0)
        self._state["dropped"], self._state["next_hop_us"] = dropped, self._hop_us
        self._reported = -1
        self.segment += 1

    def _window(self, *, on_hop: bool) -> Window:
        _, _, samples, events, frames = self._arrays
        s0, s1, e0, e1, f0, f1, origin_us, newest_us, period_us, lost, unseen_s = locate(*self._arrays)
        end_us = newest_us + round(period_us)
        if on_hop:
            self._reported = end_us
        return Window(
            samples[s0:s1], events[e0:e1], frames[f0:f1], self.screen, self.segment, origin_us,
            (origin_us + newest_us) / 1e6, end_us, min(end_us / 1e6, self.window_s),
            1e6 / period_us if period_us else 0.0, lost, unseen_s, on_hop,
        )  # fmt: skip


def as_chunks(time_s: ArrayLike, x: ArrayLike, y: ArrayLike, pupil: ArrayLike | None) -> Iterator[Floats]:
    """Copies of one type, so that the kernel is compiled once whatever the caller holds."""
    try:
        rows = [
            np.asarray(row, np.float64)
            for row in ((time_s, x, y) if pupil is None else (time_s, x, y, pupil))
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"time_s, x, y and pupil must be numbers: {error}") from None
    shapes = [row.shape for row in rows]
    if rows[0].ndim > 1 or shapes.count(shapes[0]) < len(rows):
        raise InputError(f"time_s, x, y and pupil must be equally long and flat, got shapes {shapes}.")
    count = rows[0].size
    for start in range(0, count, CHUNK):
        chunk = np.empty((4, min(CHUNK, count - start)))
        chunk[3] = np.nan
        for i, row in enumerate(rows):
            chunk[i] = row[start : start + CHUNK] if count > CHUNK else row
        yield chunk
