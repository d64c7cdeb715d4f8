"""The seven features of Kardan et al. (2015), with MATLAB's conventions.

An event counts if it lies wholly in the window. A segment's first fixation never does, since its
start was not seen: that is the paper's rule for trials, and here it serves for any window.
"""

import math

import msgspec
import numpy as np

from ..buffers import FIXATION, SACCADE
from ..jit import Records, Singles, kernel
from ..window import Window

FEATURES = (
    "fixation_mean_ms",
    "fixation_sd_ms",
    "fixation_skewness",
    "fixation_count",
    "amplitude_mean_deg",
    "amplitude_sd_deg",
    "amplitude_skewness",
)
MAX_EVENTS_PER_S = 20


class EventLists(msgspec.Struct, frozen=True, tag="event-lists"):
    """Fixation durations (ms) and saccade amplitudes (deg) as two rows, padded with NaN.

    Training keeps these, so that each fold can fit its own outlier limits.
    """

    def shape(self, window_s: float) -> tuple[int, ...]:
        return 2, math.ceil(window_s * MAX_EVENTS_PER_S)

    def fill(self, window: Window, out: Singles) -> None:
        _list_events(window.events, window.start_us, out)


class Kardan(msgspec.Struct, frozen=True, tag="kardan"):
    """The seven `FEATURES`, without fixations outside the limits."""

    shortest_ms: float = 0.0
    longest_ms: float = 1e9

    def shape(self, window_s: float) -> tuple[int, ...]:
        return (len(FEATURES),)

    def fill(self, window: Window, out: Singles) -> None:
        _from_events(window.events, window.start_us, self.shortest_ms, self.longest_ms, out)

    def features(self, event_lists: Singles) -> Singles:
        """The same from what `EventLists` made: (windows, 2, events) to (windows, 7)."""
        return _from_many(event_lists, self.shortest_ms, self.longest_ms)


@kernel
def _list_events(events: Records, start_us: int, lists: Singles) -> None:
    lists[:] = np.nan
    fixations = saccades = 0
    for event in events:
        if event.onset_us <= start_us:
            continue
        if event.kind == FIXATION and fixations < lists.shape[1]:
            lists[0, fixations] = (event.offset_us - event.onset_us) / 1e3
            fixations += 1
        elif event.kind == SACCADE and saccades < lists.shape[1]:
            lists[1, saccades] = math.sqrt(event.dx_deg**2 + event.dy_deg**2)
            saccades += 1


@kernel
def _moments(values: Singles, low: float, high: float) -> tuple[float, float, float, int]:
    """Mean, SD over n - 1, biased skewness and count. What too few values leave undefined is 0."""
    count, total, squares, cubes = 0, 0.0, 0.0, 0.0
    for value in values:
        if low <= value <= high:
            count += 1
            total += value
    mean = total / max(count, 1)
    for value in values:
        if low <= value <= high:
            squares += (value - mean) ** 2
            cubes += (value - mean) ** 3
    if squares < 1e-12:
        return mean, 0.0, 0.0, count
    return mean, math.sqrt(squares / (count - 1)), cubes / count / (squares / count) ** 1.5, count


@kernel
def _from_lists(lists: Singles, shortest_ms: float, longest_ms: float, out: Singles) -> None:
    out[0], out[1], out[2], out[3] = _moments(lists[0], shortest_ms, longest_ms)
    out[4], out[5], out[6], _ = _moments(lists[1], 0.0, np.inf)


@kernel
def _from_events(events: Records, start_us: int, shortest_ms: float, longest_ms: float, out: Singles) -> None:
    lists = np.empty((2, len(events)), np.float32)
    _list_events(events, start_us, lists)
    _from_lists(lists, shortest_ms, longest_ms, out)


@kernel
def _from_many(lists: Singles, shortest_ms: float, longest_ms: float) -> Singles:
    out = np.empty((len(lists), len(FEATURES)), np.float32)
    for i in range(len(lists)):
        _from_lists(lists[i], shortest_ms, longest_ms, out[i])
    return out
