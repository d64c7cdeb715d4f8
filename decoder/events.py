"""All events of a stretch of gaze, as the live decoder finds them."""

from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from .buffers import EVENT
from .detector import Detector
from .geometry import Screen
from .jit import Records
from .window import RollingWindow


def detect_events(
    time_s: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    pupil: ArrayLike | None = None,
    *,
    screen: Screen | None = None,
    detector: Detector | None = None,
) -> Records:
    """Return records with the fields of `buffers.EVENT`, timed in microseconds on the source's clock.

    Gaze is in pixels if there is a `screen`, else in degrees. `kind` indexes `KINDS`.
    """
    # Windows overlap by more than any gap inside a segment, so no event falls between two.
    rolling = RollingWindow(screen=screen, window_s=4, hop_s=3, detector=detector, close_events=True)
    found = [np.empty(0, EVENT)]
    segment = listed_us = -1
    for window in chain(rolling.push(time_s, x, y, pupil), rolling.finish()):
        if window.segment != segment:
            segment, listed_us = window.segment, 0
        new = window.events[window.events["offset_us"] > listed_us]
        if len(new):
            listed_us = new["offset_us"][-1]
            new["onset_us"] += window.origin_us
            new["offset_us"] += window.origin_us
            found.append(new)
    return np.concatenate(found, dtype=EVENT)
