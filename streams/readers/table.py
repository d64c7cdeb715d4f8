"""Any table with a row for each sample: delimited text or Parquet."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.jit import Bools, Floats, Ints
from ..content import MAX_BYTES, read_all
from ..study import MICROSECONDS, Study
from . import eyelink
from .delimited import MISSING, find_header, load, read_cells, to_numbers
from .layouts import (
    GAZE,
    PUPILS,
    check_layout,
    find_column,
    gaze_columns,
    has_samples,
    named_time_unit,
    parse_name,
)
from .raw import MAX_TIME_US, Message, Raw
from .timing import likely_unit, split_doubled, typical_step
from .vendors import DATA_VIEWER, Layout

UNKNOWN_UNIT = "a unit that the file does not give (it does not look like pixels from the top left)"


def read_table(path: Path, study: Study) -> Raw:
    skipped = Counter[str]()
    text = find_header(path.name, load(path, skipped), lambda names: has_samples(names, study), "\t;,| ")
    layout = check_layout(path.name, text.names, study)
    table = read_cells(text, numeric_columns(layout, text.names), skipped)
    return from_table(path.name, table, layout, study, skipped)


def read_parquet(path: Path, study: Study) -> Raw:
    skipped = Counter[str]()
    try:
        scan = pl.scan_parquet(read_all(path, skipped))
        scan = scan.select(~(pl.selectors.nested() | pl.selectors.binary()))
        layout = check_layout(path.name, names := scan.collect_schema().names(), study)
        if scan.select(pl.len()).collect().item() * len(names) * 8 > MAX_BYTES:
            raise InputError(f"{path.name} unpacks to over the limit of {MAX_BYTES >> 30} GB. Split it.")
        table = scan.collect().cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path.name} is a damaged Parquet file ({error}). Write it again.") from None
    return from_table(path.name, table, layout, study, skipped)


def numeric_columns(layout: Layout, names: list[str]) -> list[str]:
    found = [getattr(layout.columns, role) for role in ("time", *GAZE, *PUPILS)]
    found.append(layout.valid and find_column(layout.valid[0], names))
    return list(dict.fromkeys(filter(None, found)))


def from_table(file: str, table: pl.DataFrame, layout: Layout, study: Study, skipped: Counter[str]) -> Raw:
    columns, numeric = layout.columns, numeric_columns(layout, table.columns)
    numbers, unreadable = to_numbers(file, table[numeric])
    skipped["cells that are not numbers"] += unreadable
    time = _floats(numbers, columns.time)
    time_unit = columns.time_unit or named_time_unit(str(columns.time))
    time_unit = time_unit or likely_unit(typical_step(time[np.isfinite(time)]) or 1)
    limit = MAX_TIME_US / MICROSECONDS[time_unit]
    timed = (-limit < time) & (time < limit)
    if not timed.any() and np.isfinite(time).any():
        raise InputError(f"{file} has times too large to be in {time_unit}. Set time_unit under [columns].")
    skipped["rows without a time"] += len(timed) - int(np.count_nonzero(timed))
    time[~timed] = 0
    time *= MICROSECONDS[time_unit]
    time_us = np.rint(time, out=time).astype(np.int64)

    is_sample = timed
    if layout.sensor and (sensor := find_column(layout.sensor[0], table.columns)):
        is_sample = (
            timed & table[sensor].cast(pl.String).str.strip_chars().eq_missing(layout.sensor[1]).to_numpy()
        )
    messages = _messages(table, layout, time_us, timed, is_sample)
    if not is_sample.all():
        table, numbers, time_us = table.filter(is_sample), numbers.filter(is_sample), time_us[is_sample]
    if not len(time_us):
        raise InputError(f"{file} has a header but no samples. Export it again, with a row for each sample.")

    pairs = gaze_columns(columns, study.eye)
    eyes = {side: _eye(numbers, layout, side, pair) for side, pair in pairs.items()}
    if len(eyes) == 2:  # programs write columns for an eye that was not tracked
        eyes = {side: eye for side, eye in eyes.items() if not np.isnan(eye.x).all()} or eyes
    first = next(iter(eyes))
    others = {name: table[name] for name in table.columns if name not in numeric}
    others |= {role: table[name] for role in ("trial", "participant") if (name := getattr(columns, role))}
    return Raw(
        layout.name, split_doubled(time_us) if layout.name == DATA_VIEWER.name else time_us, eyes,
        layout.other_unit or columns.unit or _gaze_unit(pairs[first], eyes[first]),
        messages=messages, columns=others, skipped=skipped, time_unit=time_unit, y_up=columns.y_up,
    )  # fmt: skip


def _floats(numbers: pl.DataFrame, name: str | None) -> Floats:
    return numbers[name].to_numpy(writable=True) if name else np.full(numbers.height, np.nan)


def _eye(numbers: pl.DataFrame, layout: Layout, side: str, pair: tuple[str, str]) -> Eye:
    roles = PUPILS if side == "gaze" else (f"{side}_pupil", "pupil")
    pupil = next(filter(None, (getattr(layout.columns, role) for role in roles)), None)
    eye = Eye(*(_floats(numbers, name) for name in (*pair, pupil)))
    if layout.valid and (name := find_column(layout.valid[0], numbers.columns)):
        eye.x[numbers[name].is_between(*layout.valid[1:]).eq_missing(False).to_numpy()] = np.nan
    return eye


def _gaze_unit(names: tuple[str, str], eye: Eye) -> str:
    """The unit in the names, if the values can be in it. With none named, only pixels can be told."""
    named, named_y = (parse_name(name)[1] for name in names)
    if named != named_y:
        return "one unit for x and another for y"
    gaze = np.stack([values[:: len(values) // 5000 + 1] for values in (eye.x, eye.y)])
    gaze = gaze[:, (np.abs(gaze) < 32768).all(axis=0) & (gaze != 0).any(axis=0)]
    if gaze.size:
        reach = np.quantile(np.abs(gaze).max(axis=0), 0.9)
        if (named == "px" and reach <= 1.5 and np.ptp(gaze[0])) or (named == "deg" and reach > 360):
            return f"values of about {reach:.3g}, unlike the {named} in the column's name"
        if not named and (reach < 60 or (gaze < 0).mean(axis=1).max() > 0.25):
            return UNKNOWN_UNIT
    return named or "px"


def _messages(
    table: pl.DataFrame, layout: Layout, time_us: Ints, timed: Bools, is_sample: Bools
) -> list[Message]:
    parts = [table[name] for wanted in layout.message if (name := find_column(wanted, table.columns))]
    if not parts:
        return []
    texts = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()
    rows = np.flatnonzero(timed & (~texts.is_in(["", *MISSING]) & texts.ne_missing(texts.shift())).to_numpy())
    before: Ints = np.cumsum(is_sample) - is_sample
    return [
        eyelink.message(int(time_us[row]), text, int(before[row]))
        for row, cell in zip(rows, texts.gather(rows), strict=True)
        for text in cell.split(";")
    ]
