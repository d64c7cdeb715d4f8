"""A study: which files, how to read them, and where their trials and labels come from."""

import glob
from pathlib import Path
from typing import Literal

import msgspec

from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from .patterns import compile_pattern

TimeUnit = Literal["s", "ms", "us", "ns"]
GazeUnit = Literal["px", "deg", "fraction"]
MICROSECONDS: dict[TimeUnit, float] = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the study file."""


class Columns(Section, frozen=True):
    """Which column of a table, or channel of a stream, is which. What is left out is found by name."""

    time: str | None = None
    x: str | None = None
    y: str | None = None
    pupil: str | None = None
    left_x: str | None = None
    left_y: str | None = None
    left_pupil: str | None = None
    right_x: str | None = None
    right_y: str | None = None
    right_pupil: str | None = None
    trial: str | None = None
    participant: str | None = None
    time_unit: TimeUnit | None = None
    unit: GazeUnit | None = None  # "fraction" is of the screen, 0 to 1
    y_up: bool = False  # y counts upwards, from the bottom of the screen or from its centre


class Trials(Section, frozen=True):
    """How trials are marked. `start`, `stop`, `onset` and `variables` are patterns for messages."""

    start: str | None = None
    stop: str | None = None
    onset: str | None = None  # decoding begins here, and not at the trial's start
    variables: tuple[str, ...] = ()
    table: str | None = None  # a table with a row for each trial
    exclude: tuple[dict[str, tuple[str, ...]], ...] = ()  # a trial that matches all keys of one entry

    def __post_init__(self) -> None:
        for pattern in filter(None, (self.start, self.stop, self.onset, *self.variables)):
            compile_pattern(pattern)


class Labels(Section, frozen=True):
    merge: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (msgspec copies it)
    keep: tuple[str, ...] = ()  # after merging; empty keeps all


class Streams(Section, frozen=True):
    """The names of LSL streams, live or in an XDF file, where more than one would fit."""

    gaze: str | None = None
    markers: str | None = None


class Study(Section, frozen=True):
    """What a study file says. `load_study` reads one."""

    files: tuple[str, ...] = ()
    label: str | None = None
    file_name: str | None = None  # a pattern, such as "{participant}_{task}"
    eye: Literal["both", "left", "right"] = "both"
    screen: Screen | None = None
    columns: Columns = Columns()
    trials: Trials = Trials()
    labels: Labels = Labels()
    streams: Streams = Streams()
    folder: str = "."  # that `files` and `trials.table` are relative to
    needs_label: bool = True

    def __post_init__(self) -> None:
        if self.file_name:
            compile_pattern(self.file_name)

    def unlabelled(self) -> "Study":
        """The same settings, for a file that need not have labels. Those that it has still come through."""
        return msgspec.structs.replace(self, needs_label=False)

    def paths(self) -> list[Path]:
        """The study's recordings, sorted."""
        if not self.files:
            raise InputError('The study names no recordings. Add a line such as: files = ["*.asc"]')
        found: set[Path] = set()
        for pattern in self.files:
            names = glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
            if not names:
                raise InputError(f"No file matches {pattern!r} in {self.folder}.")
            found.update(Path(self.folder, name) for name in names)
        return sorted(found)


def load_study(path: str | Path) -> Study:
    study = msgspec.toml.decode(Path(path).read_bytes(), type=Study)
    return msgspec.structs.replace(study, folder=str(Path(path).parent))
