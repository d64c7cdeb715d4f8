"""BIDS eye tracking: a headerless table for each eye, with sidecars and events."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.geometry import Screen
from ...decoder.jit import Ints
from ..content import to_text
from ..study import MICROSECONDS, Study, other_eye
from . import eyelink
from .delimited import MISSING, Text, load, read_cells, to_numbers
from .layouts import check_layout
from .raw import MAX_TIME_US, Message, Period, Raw
from .table import UNKNOWN_UNIT, from_table, numeric_columns
from .timing import split_doubled
from .trial_table import periods, read_rows

ENTITIES = {"ses": "session", "task": "task", "run": "run", "acq": "acquisition"}


class Sidecar(msgspec.Struct, rename="pascal"):
    columns: list[str] = []
    sampling_frequency: float = 0.0
    start_time: float = 0.0
    recorded_eye: str = ""
    sample_coordinate_system: str = "gaze-on-screen"
    onset_source: str = "n/a"
    stimulus_presentation: dict[str, Any] = {}


def is_bids(path: Path) -> bool:
    return bool(re.search(r"_physio\.tsv(\.gz)?$", path.name))


def read_bids(path: Path, study: Study) -> Raw:
    raw, sidecar = _read_eye(path, study)
    if other_eye(path).is_file():
        raw = _join(raw, _read_eye(other_eye(path), study)[0])
    entities = _entities(path)
    variables = {name: entities[key] for key, name in ENTITIES.items() if key in entities}
    if "sub" in entities:
        variables["participant"] = f"sub-{entities['sub']}"
    events = _sidecar(path, "events")[0]
    raw = replace(raw, variables=variables, messages=_messages(path, raw, sidecar))
    if files := _inherited(path, "events.tsv"):
        found = periods(files[-1].name, read_rows(files[-1], Study()))
        raw = replace(
            raw, periods=_on_clock([p for p in found if p.stop_us is not None] or found, raw, sidecar, events)
        )
    return _with_screen(raw, events.stimulus_presentation)


def _read_eye(path: Path, study: Study) -> tuple[Raw, Sidecar]:
    skipped = Counter[str]()
    data = load(path, skipped)
    sidecar, described = _sidecar(path, "physio")
    names = sidecar.columns
    if not {"x_coordinate", "y_coordinate"} <= set(names) and not study.columns.x:
        raise InputError(
            f"{path.name} has no sidecar (_physio.json) that lists x_coordinate and y_coordinate under "
            "Columns.\nKeep it in its BIDS folder, and check that it holds eye tracking."
        )
    if "timestamp" in names[1:] and _counts_up(data, 0) and not _counts_up(data, names.index("timestamp")):
        names = ["timestamp", *(name for name in names if name != "timestamp")]  # as early converters wrote
    # With its unit in its name, each column is one that any table could have.
    units = {name: info.get("Units") for name, info in described.items() if isinstance(info, dict)}
    if not study.columns.x and not study.columns.time:
        names = [
            f"{name} [{units[name]}]"
            if re.search("^timestamp$|_coordinate$", name) and units.get(name)
            else name
            for name in names
        ]
    stamped = "timestamp" in sidecar.columns or study.columns.time
    layout = check_layout(path.name, names if stamped else [*names, "time_s"], study)._replace(name="BIDS")
    table = read_cells(Text(path.name, data, "\t", names), numeric_columns(layout, names), skipped)
    if not stamped:
        if not sidecar.sampling_frequency > 0 or skipped["damaged rows"]:
            raise InputError(
                f"{path.name} has no timestamp column, so it needs a SamplingFrequency and every row."
            )
        table = table.with_columns(
            time_s=sidecar.start_time + pl.int_range(pl.len()) / sidecar.sampling_frequency
        )
    raw = from_table(path.name, table, layout, study, skipped)
    if raw.unit == "px" and sidecar.sample_coordinate_system != "gaze-on-screen" and not study.columns.unit:
        raw = replace(raw, unit=f"{sidecar.sample_coordinate_system} coordinates")
    side = sidecar.recorded_eye.lower()
    eyes = {side if side in ("left", "right") else "gaze": next(iter(raw.eyes.values()))}
    return replace(raw, time_us=split_doubled(raw.time_us), eyes=eyes), sidecar


def _counts_up(data: bytes, column: int) -> bool:
    rows = [line.split(b"\t") for line in data[: 1 << 16].split(b"\n")[:-1]]
    cells = pl.Series(
        [row[column].decode(errors="ignore") for row in rows if len(row) > column], dtype=pl.String
    )
    steps = cells.cast(pl.Float64, strict=False).diff()
    return bool((steps > 0).sum() > 0.4 * len(steps) and (steps < 0).sum() < 0.01 * len(steps))


def _join(one: Raw, other: Raw) -> Raw:
    """Both eyes on one clock. An eye is lost where only the other has a sample."""
    if {*one.eyes, *other.eyes} != {"left", "right"}:
        return one
    one = replace(one, skipped=one.skipped + other.skipped)
    if np.array_equal(one.time_us, other.time_us):
        return replace(one, eyes={**one.eyes, **other.eyes})
    time_us, eyes = np.union1d(one.time_us, other.time_us), {}
    for raw in (one, other):
        for side, eye in raw.eyes.items():
            values = np.full((3, len(time_us)), np.nan)
            values[:, np.searchsorted(time_us, raw.time_us)] = eye
            eyes[side] = Eye(*values)
    rows = np.searchsorted(np.maximum.accumulate(one.time_us), time_us).clip(max=len(one.time_us) - 1)
    columns = {name: column.gather(rows) for name, column in one.columns.items()}
    return replace(one, time_us=time_us, eyes=eyes, columns=columns)


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", path.name))


def _inherited(path: Path, suffix: str) -> list[Path]:
    """The files with this suffix that apply to `path`, the most general first."""
    entities, found = _entities(path).items(), list[Path]()
    stem = path.name.rpartition("_physio")[0]
    for folder in list(path.absolute().parents)[:4]:  # the data type, session, subject and root
        fitting = [
            file
            for file in folder.glob(f"*{suffix}")
            if file.name in (suffix, f"{stem}_{suffix}")
            or (
                re.fullmatch(rf"([a-z]+-[^_.]+_)+{suffix}", file.name) and _entities(file).items() <= entities
            )
        ]
        found[:0] = sorted(fitting, key=lambda file: len(file.name))
        if not folder.name.startswith(("sub-", "ses-")) and not folder.parent.name.startswith(
            ("sub-", "ses-")
        ):
            break
    return found


def _sidecar(path: Path, suffix: str) -> tuple[Sidecar, dict[str, Any]]:
    merged: dict[str, Any] = {}
    sidecar = Sidecar()
    for file in _inherited(path, f"{suffix}.json"):
        try:
            merged |= json.loads(to_text(file.read_bytes()))
            sidecar = msgspec.convert({k: v for k, v in merged.items() if v != "n/a"}, Sidecar, strict=False)
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"The sidecar {file} is not valid: {error}. Repair it.") from None
    return sidecar, merged


def _clock(onsets_us: Ints, raw: Raw, physio: Sidecar, events: Sidecar) -> tuple[float, float]:
    """The scale and shift from onsets, read as seconds, to the samples' clock.

    Onsets count from the start of the run or, given an OnsetSource, on the tracker's clock, in seconds or
    in its own unit. Data sets mix these up, so of the readings the first that fits the recording best wins.
    """
    first, last = raw.time_us.min(), raw.time_us.max()
    readings = [
        (1.0, first - physio.start_time * 1e6),
        (MICROSECONDS[raw.time_unit or "s"] / 1e6, 0.0),
        (1.0, 0.0),
    ]
    if events.onset_source != "n/a":
        readings.append(readings.pop(0))

    def fit(reading: tuple[float, float]) -> tuple[int, float]:
        times = onsets_us * reading[0] + reading[1]
        inside = times[(times >= first - 1e6) & (times <= last)]
        return len(inside), len(inside) and reading[0]  # seconds taken for ms would all fall at the start

    return max(readings, key=fit)


def _on_clock(found: list[Period], raw: Raw, physio: Sidecar, events: Sidecar) -> list[Period]:
    scale, shift = _clock(np.array([period.start_us for period in found]), raw, physio, events)
    moved = [(round(period.start_us * scale + shift), period) for period in found]
    return [
        period._replace(start_us=start, stop_us=period.stop_us and start + period.stop_us - period.start_us)
        for start, period in moved
        if abs(start) < MAX_TIME_US
    ]


def _messages(path: Path, raw: Raw, physio: Sidecar) -> list[Message]:
    file, events = (
        path.with_name(path.name.replace("_physio.", "_physioevents.")),
        _sidecar(path, "physioevents")[0],
    )
    if not (file.is_file() and {"onset", "message"} <= set(events.columns) and file.stat().st_size > 64):
        return []
    table = read_cells(Text(file.name, load(file, raw.skipped), "\t", events.columns), ["onset"], raw.skipped)
    table = table.with_columns(to_numbers(file.name, table[["onset"]])[0])
    table = table.filter(~pl.col("message").is_in(MISSING), pl.col("onset").abs() < 1e12)
    onsets_us = (table["onset"] * 1e6).to_numpy()
    scale, shift = _clock(onsets_us, raw, physio, events)
    times = (onsets_us * scale + shift).round().tolist()
    return [
        eyelink.message(int(time), text, -1)
        for time, text in zip(times, table["message"], strict=True)
        if abs(time) < MAX_TIME_US
    ]


def _with_screen(raw: Raw, given: dict[str, Any]) -> Raw:
    """Lengths are in metres. The distance may be the eye's place, as x, y and z."""
    try:
        width, height = map(eyelink.even, map(float, given["ScreenResolution"]))
        raw = replace(raw, size_px=(width, height))
        raw = _from_top_left(raw, str(given.get("ScreenOrigin")).lower(), width, height)
        across, down = (100 * float(metres) for metres in given["ScreenSize"])
        distance = 100 * float(np.linalg.norm(np.asarray(given["ScreenDistance"], float)))
        return replace(raw, screen=Screen((width, height), size_cm=(across, down), distance_cm=distance))
    except (KeyError, TypeError, ValueError, OverflowError):  # absent or "n/a": the study must give it
        return raw


def _from_top_left(raw: Raw, origin: str, width: float, height: float) -> Raw:
    if "center" in origin and raw.unit != "deg":
        centred = raw.unit in ("px", UNKNOWN_UNIT)
        eyes = {side: Eye(eye.x + width / 2, eye.y + height / 2, eye.pupil) for side, eye in raw.eyes.items()}
        return replace(raw, eyes=eyes, unit="px") if centred else raw
    return replace(raw, y_up=True) if "bottom" in origin else raw
