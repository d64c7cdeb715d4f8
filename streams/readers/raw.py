"""What every reader returns: a file's samples and messages, before any rule of the study is applied."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import polars as pl

from ...decoder.eyes import Eye
from ...decoder.geometry import Screen
from ...decoder.jit import Ints
from ..study import TimeUnit

MAX_TIME_US = 1e18
"""Times are 64-bit integers, and sums of two must fit."""


class Message(msgspec.Struct, frozen=True, gc=False):
    """An EyeLink message or an LSL marker, on the clock of the samples. A file can have millions."""

    time_us: int
    text: str
    row: int = -1  # how many samples precede it in the file; this places it if the clock restarts


class Period(NamedTuple):
    """A trial that a table gives by its times. A `stop_us` of None means until the next."""

    start_us: int
    stop_us: int | None
    id: str
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Raw:
    """Samples in file order, with lost gaze as NaN or as the tracker marks it.

    `eyes` has "left", "right" or both, or only "gaze" if the file doesn't tell eyes apart.
    `unit` is "px", "deg", "fraction" (of the screen), or words for units that can't be decoded.
    `columns` has whatever else the file gives for each sample; "trial" and "participant" mean just that.
    `variables` hold for the whole file. `blocks` lists the samples at which recording started.
    `skipped` counts what was left out, by a plural noun such as "damaged rows".
    """

    format: str
    time_us: Ints
    eyes: Mapping[str, Eye]
    unit: str
    screen: Screen | None = None
    messages: Sequence[Message] = ()
    columns: Mapping[str, pl.Series] = field(default_factory=dict)
    segments: pl.Series | None = None  # changes where markers or the service started decoding afresh
    variables: Mapping[str, str] = field(default_factory=dict)
    blocks: Sequence[int] = ()
    periods: Sequence[Period] = ()
    size_px: tuple[float, float] | None = None  # where the file gives no more of the screen than this
    time_unit: TimeUnit | None = None  # as a table's time was read
    y_up: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
