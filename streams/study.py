"""A study: which files, how to read them, and where their trials and labels come from."""

import glob
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.inspect import (
    DictType,
    LiteralType,
    StrType,
    StructType,
    Type,
    UnionType,
    VarTupleType,
    type_info,
)

from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from .content import to_lines
from .patterns import compile_pattern
from .spelling import fold, listing, suggest

MAX_STUDY_BYTES = 1 << 20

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
    merge: dict[str, tuple[str, ...]] = {}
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
        tables = self.find(re.sub(r"\{\w+\}", "*", self.trials.table)) if self.trials.table else set()
        found: set[Path] = set()
        for pattern in self.files:
            if not (paths := self.find(pattern) - tables):
                raise InputError(
                    f"No file matches {pattern!r} in {Path(self.folder).resolve()}.\n"
                    "Correct `files` in the study file: its patterns start from the folder that it is in."
                )
            found |= paths
        return sorted(path for path in found if other_eye(path) not in found or path < other_eye(path))

    def find(self, pattern: str) -> set[Path]:
        """The data files that a name or a glob pattern stands for."""
        pattern = os.path.expanduser(pattern.replace("\\", "/"))  # noqa: PTH111
        names = glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207 (it skips ._ files)
        paths = {Path(os.path.normpath(Path(self.folder, name))) for name in (pattern, *names)}
        return {path for path in paths if os.path.isfile(path) and path.suffix not in (".toml", ".json")}  # noqa: PTH113


def other_eye(path: Path) -> Path:
    """BIDS keeps each eye in a file of its own. For any other file, this is a path that can't exist."""
    for one, other in (("eye1", "eye2"), ("eye2", "eye1")):
        if f"_recording-{one}_physio." in path.name:
            return path.with_name(path.name.replace(f"_recording-{one}_", f"_recording-{other}_"))
    return path / "none"


def load_study(path: str | Path) -> Study:
    """Read a study file. A mistake in it raises `InputError`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no study file {path}. `gazetask init FOLDER` writes one.")
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(f"{path} is over 1 MB, so it is no study file. `gazetask init FOLDER` writes one.")
    try:
        settings = _as_meant(tomllib.loads(to_lines(path.read_bytes()).decode()), type_info(Study), "")
        study = msgspec.convert(settings, Study, strict=False)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a valid study file: {error}.\nIt must be TOML: text in straight quotes, "
            "decimal points, and / in paths. `gazetask init FOLDER` writes one."
        ) from None
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {str(error).replace('$.', '')}") from None
    return msgspec.structs.replace(study, folder=str(path.parent))


def _as_meant(value: Any, kind: Type, where: str) -> Any:
    """Forgive case and spaces in keys, one item for a list, and a number for text. Explain unknown keys."""
    if isinstance(kind, UnionType):
        kind = kind.types[0]
    if isinstance(kind, VarTupleType):
        items = value if isinstance(value, list) else [value]
        return [_as_meant(item, kind.item_type, where) for item in items]
    if isinstance(kind, DictType) and isinstance(value, dict):
        return {key: _as_meant(item, kind.value_type, where) for key, item in value.items()}
    if isinstance(kind, StrType) and isinstance(value, str | int | float):
        return str(value).strip()
    if isinstance(kind, LiteralType):
        if fold(str(value)) not in kind.values:
            raise InputError(f"`{where}` can't be {value!r}. It is one of: {listing(map(str, kind.values))}.")
        return fold(value)
    if not (isinstance(kind, StructType) and isinstance(value, dict)):
        return value
    fields = {field.name: field.type for field in kind.fields if field.name not in ("folder", "needs_label")}
    settings = {}
    for key, item in value.items():
        if (name := fold(key)) not in fields or name in settings:
            above = (
                " It belongs above the first [table]." if name in Study.__struct_fields__ and where else ""
            )
            raise InputError(
                f"{'repeated' if name in settings else 'unknown'} key {key!r}{where and f' in [{where}]'}."
                f"{above or suggest(key, fields)}\nThe keys are: {listing(fields)}."
            )
        settings[name] = _as_meant(item, fields[name], name)
    return settings
