"""Any table with a row for each sample: delimited text or Parquet."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.jit import Floats, Ints
from ..content import MAX_BYTES, blocks
from ..spelling import tidy
from ..study import MICROSECONDS, Study, TimeUnit
from . import eyelink
from .delimited import MISSING, find_header, load, read_cells, to_numbers
from .layouts import (
    DATA_VIEWER,
    GAZE,
    Layout,
    check_layout,
    find_column,
    gaze_columns,
    has_samples,
    parse_name,
)
from .raw import Message, Raw
from .timing import likely_unit, split_doubled, typical_step

PUPILS = ("pupil", "left_pupil", "right_pupil")
MAX_TIME_US = 1e18


def read_table(path: Path, study: Study) -> Raw:
    skipped = Counter[str]()
    text = find_header(path.name, load(path, skipped), lambda names: has_samples(names, study))
    layout = check_layout(path.name, text.names, study)
    return from_table(
        path.name, read_cells(text, numeric_columns(layout, text.names), skipped), layout, study, skipped
    )


def read_parquet(path: Path, study: Study) -> Raw:
    skipped = Counter[str]()
    try:
        scan = pl.scan_parquet(b"".join(blocks(path, skipped)))
        flat = [
            name
            for name, kind in scan.collect_schema().items()
            if not (kind.is_nested() or kind == pl.Binary)
        ]
        layout = check_layout(path.name, flat, study)
        if scan.select(pl.len()).collect().item() * len(flat) * 8 > MAX_BYTES:
            raise InputError(
                f"{path.name} unpacks to over {MAX_BYTES >> 30} GB, which is the limit. Split it."
            )
        table = scan.select(pl.selectors.by_name(flat)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path.name} is a damaged Parquet file ({error}). Write it again.") from None
    return from_table(
        path.name, table.cast({pl.Categorical: pl.String, pl.Enum: pl.String}), layout, study, skipped
    )


def numeric_columns(layout: Layout, names: list[str]) -> list[str]:
    found = [getattr(layout.columns, role) for role in ("time", *GAZE, *PUPILS)]
    found.append(layout.valid and find_column(layout.valid[0], names))
    return list(dict.fromkeys(filter(None, found)))


def from_table(file: str, table: pl.DataFrame, layout: Layout, study: Study, skipped: Counter[str]) -> Raw:
    columns, numeric = layout.columns, numeric_columns(layout, table.columns)
    numbers, unreadable = to_numbers(file, table[numeric])
    skipped["cells that are not numbers"] += unreadable
    time = _floats(numbers, columns.time)
    timed = np.isfinite(time)
    time_unit = columns.time_unit or _time_unit(str(columns.time), time if timed.all() else time[timed])
    if timed.any() and not (timed := np.abs(time) < MAX_TIME_US / MICROSECONDS[time_unit]).any():
        raise InputError(f"{file}'s times are too large to be in {time_unit}. Set time_unit under [columns].")
    skipped["rows without a time"] += len(timed) - int(np.count_nonzero(timed))
    time_us = np.rint(np.where(timed, time, 0) * MICROSECONDS[time_unit]).astype(np.int64)

    is_sample = timed
    if layout.sensor and (sensor := find_column(layout.sensor[0], table.columns)):
        is_sample = (
            timed
            & (table[sensor].cast(pl.String).str.strip_chars() == layout.sensor[1])
            .fill_null(False)
            .to_numpy()
        )
    messages = _messages(table, layout, time_us, timed, is_sample)
    if not is_sample.all():
        table, numbers, time_us = table.filter(is_sample), numbers.filter(is_sample), time_us[is_sample]
    if not len(time_us):
        raise InputError(f"{file} has a header but no samples. Export it again, with a row for each sample.")

    eyes = _eyes(numbers, layout, study)
    unit = (
        layout.other_unit
        or columns.unit
        or _gaze_unit(next(iter(gaze_columns(columns, study.eye).values())), eyes)
    )
    roles = {role: table[name] for role in ("trial", "participant") if (name := getattr(columns, role))}
    size = [
        table[name].cast(pl.Float64, strict=False).median()
        for name in layout.size_px
        if name in table.columns
    ]
    return Raw(
        layout.name, split_doubled(time_us) if layout.name == DATA_VIEWER.name else time_us, eyes, unit,
        messages=messages, columns=table.drop(pl.selectors.by_name(numeric)).to_dict() | roles, skipped=skipped,
        size_px=tuple(size) if len(size) == 2 and all(size) else None,  # type: ignore[arg-type]
        time_unit=time_unit, y_up=columns.y_up,
    )  # fmt: skip


def _floats(numbers: pl.DataFrame, name: str | None) -> Floats:
    return numbers[name].to_numpy(writable=True) if name else np.full(numbers.height, np.nan)


def _time_unit(name: str, time: Floats) -> TimeUnit:
    """The unit in the column's name, or else the one that gives a tracker's rate."""
    named = parse_name(name)[1]
    return next((unit for unit in MICROSECONDS if unit == named), None) or likely_unit(
        typical_step(time) or 1
    )


def _eyes(numbers: pl.DataFrame, layout: Layout, study: Study) -> dict[str, Eye]:
    columns, eyes = layout.columns, {}
    for side, (x, y) in gaze_columns(columns, study.eye).items():
        pupil = getattr(columns, f"{side}_pupil", None) or columns.pupil
        pupil = pupil or (columns.left_pupil or columns.right_pupil if side == "gaze" else None)
        eyes[side] = Eye(_floats(numbers, x), _floats(numbers, y), _floats(numbers, pupil))
        if layout.valid and (name := find_column(layout.valid[0], numbers.columns)):
            eyes[side].x[(~numbers[name].is_between(*layout.valid[1:])).fill_null(False).to_numpy()] = np.nan
    return {side: eye for side, eye in eyes.items() if len(eyes) == 1 or not np.isnan(eye.x).all()} or eyes


def _gaze_unit(names: tuple[str, str], eyes: dict[str, Eye]) -> str:
    """The unit in the names, if the values can be in it. Unnamed values pass only for what must be pixels."""
    named, named_y = (parse_name(name)[1] for name in names)
    eye = next(iter(eyes.values()))
    gaze = np.stack([values[:: len(values) // 5000 + 1] for values in (eye.x, eye.y)])
    gaze = gaze[:, (np.abs(gaze) < 32768).all(axis=0) & (gaze != 0).any(axis=0)]
    if not gaze.size:
        return named or "px"
    reach = np.quantile(np.abs(gaze).max(axis=0), 0.9)
    if named != named_y:
        return "one unit for x and another for y"
    if (named == "px" and reach <= 1.5 and np.ptp(gaze[0])) or (named == "deg" and reach > 360):
        return f"values of about {reach:.3g}, which can't be the {named} that the column's name says"
    if not named and (reach < 60 or (gaze < 0).mean(axis=1).max() > 0.25):
        return "a unit that the file does not give (it does not look like pixels from the top left)"
    return named or "px"


def _messages(
    table: pl.DataFrame, layout: Layout, time_us: Ints, timed: np.ndarray, is_sample: np.ndarray
) -> list[Message]:
    names = [name for wanted in layout.message if (name := find_column(wanted, table.columns))]
    if not names:
        return []
    texts = table.select(
        pl.concat_str(pl.selectors.by_name(names), separator=" ", ignore_nulls=True)
    ).to_series()
    rows = np.flatnonzero(timed & (~texts.is_in(["", *MISSING]) & texts.ne_missing(texts.shift())).to_numpy())
    before = np.cumsum(is_sample) - is_sample
    return [
        eyelink.message(int(time_us[row]), tidy(text), int(before[row]))
        for row, cell in zip(rows, texts.gather(rows), strict=True)
        for text in cell.split(";")
    ]
