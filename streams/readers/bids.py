"""BIDS eye tracking: a headerless table for each eye, with sidecars and events."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.geometry import Screen
from ..study import Study, other_eye
from . import eyelink
from .bids_sidecars import Sidecar, entities, read_messages, read_sidecar, read_trials
from .delimited import Text, load, read_cells
from .layouts import check_layout
from .raw import Raw
from .table import UNKNOWN_UNIT, from_table, numeric_columns
from .timing import split_doubled

ENTITIES = {"ses": "session", "task": "task", "run": "run", "acq": "acquisition"}


def is_bids(path: Path) -> bool:
    return bool(re.search(r"_physio\.tsv(\.gz)?$", path.name))


def read_bids(path: Path, study: Study) -> Raw:
    raw, sidecar = _read_eye(path, study)
    if other_eye(path).is_file():
        raw = _join(raw, _read_eye(other_eye(path), study)[0])
    named = entities(path)
    variables = {name: named[key] for key, name in ENTITIES.items() if key in named}
    if "sub" in named:
        variables["participant"] = f"sub-{named['sub']}"
    messages, periods = read_messages(path, raw, sidecar), read_trials(path, raw, sidecar, study.label)
    raw = replace(raw, variables=variables, messages=messages, periods=periods)
    return _with_screen(raw, read_sidecar(path, "events")[0].stimulus_presentation)


def _read_eye(path: Path, study: Study) -> tuple[Raw, Sidecar]:
    skipped = Counter[str]()
    data = load(path, skipped)
    sidecar, described = read_sidecar(path, "physio")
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
        given = [name for name in ("timestamp", "x_coordinate", "y_coordinate") if units.get(name)]
        names = [f"{name} [{units[name]}]" if name in given else name for name in names]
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
