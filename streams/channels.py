"""Which channel of a gaze stream is which. The same rules serve live streams and XDF files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..decoder.clean import find_lost
from ..decoder.errors import InputError
from ..decoder.eyes import Eye, EyeMerger
from ..decoder.geometry import Screen
from ..decoder.jit import Floats
from .description import Channel, Description
from .spelling import listing
from .study import MICROSECONDS, Columns, Study, TimeUnit

SIDES = ("gaze", "left", "right")
UNKNOWN_UNIT = "units that the stream does not state"


class Naming(NamedTuple):
    """The labels of one eye's channels. `{side}` is left, right or nothing, and `{s}` is its first letter."""

    x: str
    y: str
    pupil: str
    unit: str | None


NAMINGS = (
    Naming("{side}_x_px", "{side}_y_px", "{side}_pupil", "px"),
    Naming("{side}_x_deg", "{side}_y_deg", "{side}_pupil", "deg"),
    Naming("{side}EyeX", "{side}EyeY", "{side}PupilArea", "px"),  # App-EyeLink
    Naming("{s}_GazeX", "{s}_GazeY", "{s}_PupilSize", "px"),  # Neurobooth
    Naming("{side}_norm_pos_x", "{side}_norm_pos_y", "", "fractions of a scene camera's view"),  # Pupil Labs
    Naming("{side}_x", "{side}_y", "{side}_pupil", None),
)
CLOCKS = ("time_ms", "eyelink_timestamp", "Time_EDF")
UNITS = {"px": "px", "pixel": "px", "deg": "deg", "degree": "deg", "normalized": "fraction"}
PUPIL_TYPES = ("diameter", "area", "pupildiameter", "pupilarea", "pupilsize")
TOBII = ("left_x", "left_y", "left_pupil", "right_x", "right_y", "right_pupil")
APP_EYELINK = (
    "leftEyeX", "leftEyeY", "rightEyeX", "rightEyeY", "leftPupilArea", "rightPupilArea",
    "pixelsPerDegreeX", "pixelsPerDegreeY", "eyelink_timestamp", "LSL_timestamp",
)  # fmt: skip

EyeChannels = tuple[int, int, int | None]


@dataclass(frozen=True)
class Layout:
    """Channel numbers, from 0. `eyes` and `unit` are as in `readers.raw.Raw`."""

    eyes: Mapping[str, EyeChannels]
    unit: str
    time: int | None
    time_unit: TimeUnit
    trial: int | None
    participant: int | None

    def time_s(self, values: NDArray[Any], stamps: Floats) -> Floats:
        """Sample time: the tracker's clock channel, else the source's own stamps."""
        if self.time is None:
            return stamps
        clock: Floats = values[:, self.time].astype(np.float64) * MICROSECONDS[self.time_unit] / 1e6
        if values.dtype == np.float32:  # which can't tell one millisecond from the next after 4.6 hours
            return np.where(
                abs(np.spacing(values[:, self.time])) * MICROSECONDS[self.time_unit] > 1e3, stamps, clock
            )
        return clock

    def eye(self, values: NDArray[Any], side: str) -> Eye:
        x, y, pupil = self.eyes[side]
        size = np.full(len(values), np.nan) if pupil is None else values[:, pupil].astype(np.float64)
        return Eye(values[:, x].astype(np.float64), values[:, y].astype(np.float64), size)


def find_layout(stream: Description, columns: Columns) -> Layout:
    """Find the channels by a known bridge's labels or by the XDF convention, unless `columns` names them."""
    channels = stream.channels
    if stream.name == "EyeLink" and channels == (Channel(),) * len(APP_EYELINK):
        channels = tuple(map(Channel, APP_EYELINK))
    numbers = {str(number + 1): number for number in range(len(channels))}
    numbers |= {_plain(channel.label): number for number, channel in enumerate(channels) if channel.label}
    known = listing(channel.label or str(number + 1) for number, channel in enumerate(channels))

    def named(key: str, *defaults: str) -> int | None:
        label = getattr(columns, key)
        if label is not None and _plain(label) not in numbers:
            raise InputError(
                f"The stream {stream.name!r} has no channel {label!r}. Its channels are {known}.\n"
                f"Correct `{key}` in [columns], or in --columns."
            )
        found = (numbers.get(_plain(name)) for name in ([label] if label else defaults))
        return next((number for number in found if number is not None), None)

    eyes, unit = _by_label(numbers) or (_by_type(channels), None)
    given: dict[str, EyeChannels] = {}
    for side, prefix in zip(SIDES, ("", "left_", "right_"), strict=True):
        x, y, pupil = (named(prefix + key) for key in ("x", "y", "pupil"))
        if x is not None and y is not None:
            given[side] = x, y, named(prefix + "pupil", prefix + "pupil")
        elif side in eyes and pupil is not None:
            eyes[side] = *eyes[side][:2], pupil
    if given:
        label = channels[next(iter(given.values()))[0]].label
        eyes, unit = given, unit if given.items() <= eyes.items() else UNITS.get(label.rpartition("_")[2])
    if not eyes:
        raise InputError(
            f"No channel of the stream {stream.name!r} is known as gaze on a screen. "
            f"Its channels are {known}.\n"
            "Name them in [columns] of your study file, or pass --columns x=1,y=2,unit=px."
        )
    if "gaze" in eyes:
        eyes = {side: eyes[side] for side in (SIDES[1:] if len(eyes) == len(SIDES) else SIDES[:1])}
    if stated := channels[next(iter(eyes.values()))[0]].unit:
        unit = unit or UNITS.get(stated.casefold().removesuffix("s"), stated)
    elif tuple(channel.label for channel in channels) == TOBII:
        unit = "fraction"
    time = named("time", *CLOCKS)
    if time is not None and not columns.time_unit and _plain(channels[time].label) not in map(_plain, CLOCKS):
        raise InputError(f"Say what the channel {columns.time!r} counts: set time_unit to s, ms, us or ns.")
    return Layout(
        eyes, columns.unit or unit or UNKNOWN_UNIT, time, columns.time_unit or "ms",
        named("trial", "trial"), named("participant", "participant"),
    )  # fmt: skip


def _by_label(numbers: Mapping[str, int]) -> tuple[dict[str, EyeChannels], str | None] | None:
    for naming in NAMINGS:
        eyes = {}
        for side, word in zip(SIDES, ("", "left", "right"), strict=True):
            x, y, pupil = (numbers.get(_plain(label.format(side=word, s=word[:1]))) for label in naming[:3])
            if x is not None and y is not None:
                eyes[side] = x, y, pupil
        if eyes:
            return eyes, naming.unit
    return None


def _by_type(channels: Sequence[Channel]) -> dict[str, EyeChannels]:
    eyes = {}
    for side, words in zip(SIDES, (("", "both"), ("left",), ("right",)), strict=True):
        types = {_plain(c.type): number for number, c in enumerate(channels) if _plain(c.eye) in words}
        if "screenx" in types and "screeny" in types:
            pupil = next((types[name] for name in PUPIL_TYPES if name in types), None)
            eyes[side] = types["screenx"], types["screeny"], pupil
    return eyes


def _plain(label: str) -> str:
    return re.sub(r"[\W_]", "", label.casefold())


def channel_text(value: float) -> str | None:
    """A trial or participant channel's value as an id. NaN is none."""
    return None if np.isnan(value) else f"{value:.2f}".rstrip("0").removesuffix(".")


def find_changes(values: NDArray[Any]) -> list[int]:
    """The rows that differ from the row before. NaN equals NaN."""
    before, after = values[:-1], values[1:]
    differs = (before != after) & ((before == before) | (after == after))
    return [int(row) + 1 for row in np.flatnonzero(differs.any(axis=1))]


class GazeChannels:
    """Turns one stream's chunks into what `Decoder.push` takes. Refuses gaze that can't be decoded."""

    def __init__(self, stream: Description, study: Study, merger: EyeMerger) -> None:
        self.layout = layout = find_layout(stream, study.columns)
        self.screen: Screen | None = None if layout.unit == "deg" else study.screen or stream.screen
        if layout.unit not in ("px", "deg", "fraction"):
            raise InputError(
                f"The stream {stream.name!r} has gaze in {layout.unit}, which can't be turned into degrees.\n"
                "If it is px, deg or fraction (of the screen), set `unit` in [columns], or in --columns."
            )
        if layout.unit != "deg" and self.screen is None:
            raise InputError(
                f"The stream {stream.name!r} has gaze in {'pixels' if layout.unit == 'px' else 'fractions'} "
                "but no screen size.\nPass --study with a [screen] table, or pass --screen."
            )
        self._sides = [side for side in layout.eyes if study.eye == "both" or side in (study.eye, "gaze")]
        if not self._sides:
            raise InputError(f"The stream {stream.name!r} has no {study.eye} eye. Leave `eye` unset.")
        self._merger, self._y_up = merger, study.columns.y_up

    def convert(self, values: NDArray[Any], stamps: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """(samples, channels) and the source's stamps to time_s, x, y and pupil."""
        time_s = self.layout.time_s(values, stamps)
        eyes = [self.layout.eye(values, side) for side in self._sides]
        eye = self._merger.merge(time_s, *eyes) if len(eyes) == 2 else eyes[0]
        return time_s, *to_screen(eye, self.layout.unit, self.screen, y_up=self._y_up)


def to_screen(eye: Eye, unit: str, screen: Screen | None, *, y_up: bool) -> Eye:
    """Fractions become pixels, and y points down."""
    if unit != "fraction" and not y_up:
        return eye
    lost = find_lost(*eye)
    x, y = np.where(lost, np.nan, eye.x), np.where(lost, np.nan, eye.y)
    if unit == "fraction" and screen:
        x, y = x * screen.size_px[0], y * screen.size_px[1]
    return Eye(x, (screen.size_px[1] if screen and unit != "deg" else 0) - y if y_up else y, eye.pupil)
