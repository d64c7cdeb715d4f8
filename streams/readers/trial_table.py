"""Tables with a row for each trial: a lab's own log, or BIDS events."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from ...decoder.errors import InputError
from ..spelling import fold, listing
from ..study import MICROSECONDS, Study
from .delimited import find_header, load, read_cells, to_numbers
from .layouts import match_layout, named_time_unit, parse_name
from .raw import MAX_TIME_US, Period, Raw
from .spans import Span, cell_text

KEYS = ("participant", "file", "session", "run", "block", "trial")
"""The columns by which a row is matched to a trial."""
TIMES = ("onset", "duration", "offset")


def read_rows(path: Path, study: Study) -> pl.DataFrame:
    """The table as text, with its key columns also under the names in `KEYS`."""

    def keys(names: list[str]) -> dict[str, str]:
        found = {key: name for name in names if (key := parse_name(name)[0]) in (*KEYS, "onset")}
        for columns in (match_layout(names, Study()).columns, match_layout(names, study).columns):
            found |= {key: name for key in ("trial", "participant") if (name := getattr(columns, key))}
        return found

    skipped = Counter[str]()
    text = find_header(
        path.name, load(path, skipped) + b"\n", lambda names: all(names[:2]) and bool(keys(names)), "\t;,|"
    )
    if not (found := keys(text.names)):
        raise InputError(
            f"The trial table {path.name} needs a column named trial, participant, file or onset.\n"
            f"Its columns are: {listing(text.names)}."
        )
    table = read_cells(text, (), skipped).filter(pl.any_horizontal(pl.all().is_not_null()))
    return table.with_columns(table[name].alias(key) for key, name in found.items() if key in KEYS)


def own_rows(file: str, raw: Raw, general: Mapping[str, str], study: Study) -> pl.DataFrame | None:
    """The rows of the study's trial table that can be this file's. One that needs no labels may have none."""
    if not study.trials.table:
        return None
    name = re.sub(r"\{(\w+)\}", lambda field: general.get(field[1], field[0]), study.trials.table)
    if not (path := Path(study.folder, name.replace("\\", "/"))).is_file():
        if not study.needs_label:
            return None
        raise InputError(f"There is no trial table {path}. Correct `table` under [trials] in the study file.")
    table = read_rows(path, study)
    for key in KEYS:
        if key in table.columns and key in general and key not in raw.columns:
            listed, own = (
                table[key].drop_nulls().unique(maintain_order=True),
                (fold(general[key]), fold(file)),
            )
            table = table.filter(pl.col(key).is_in([value for value in listed if fold(value) in own]))
            if table.is_empty() and study.needs_label:
                raise InputError(
                    f"{path.name} has no row with the {key} of {file}, {general[key]!r}. It has: "
                    f"{listing(listed)}.\nCorrect the table, or set file_name in the study file."
                )
    return table


def join(file: str, raw: Raw, spans: list[Span], table: pl.DataFrame) -> None:
    """Give each trial its row, found by its id and never by its position."""
    spans = [span for span in spans if span.id] or spans
    keys = [key for key in KEYS if key in table.columns and key != "file" and any(s.get(key) for s in spans)]
    if "trial" not in keys and periods("The trial table", table):
        return  # the rows are the trials
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for row in _as_rows(table):
        if rows.setdefault(values := tuple(fold(row.get(key, "")) for key in keys), row) != row:
            raise InputError(
                f"The trial table has several rows for {file} with {listing(keys)} = {listing(values)}.\n"
                f"Tell them apart with columns that the file has too, of: {listing(KEYS)}."
            )
    if "trial" in keys:
        _check_numbering(file, [span.id for span in spans], [values[-1] for values in rows if values[-1]])
    for span in spans:
        row = rows.get(tuple(fold(span.get(key)) for key in keys), {})
        raw.skipped["trials that are not in the trial table"] += not row
        span.variables |= {name: value for name, value in row.items() if name not in keys}


def periods(file: str, table: pl.DataFrame) -> list[Period]:
    """Trials from the columns onset, and duration or offset: in seconds, unless the names say otherwise."""
    names = {key: name for name in table.columns if (key := parse_name(name)[0]) in TIMES}
    if "onset" not in names:
        return []
    numbers, times = to_numbers(file, table[list(names.values())])[0], {}
    for key, name in names.items():
        time_us = (numbers[name] * MICROSECONDS[named_time_unit(name) or "s"]).round()
        times[key] = time_us.clip(-MAX_TIME_US, MAX_TIME_US).cast(pl.Int64, strict=False)
    found = []
    for number, (row, time) in enumerate(
        zip(_as_rows(table), pl.DataFrame(times).to_dicts(), strict=True), 1
    ):
        if (start := time["onset"]) is not None:
            stop = start + time["duration"] if time.get("duration") else time.get("offset")
            found.append(Period(start, stop, row.get("trial", str(number)), row))
    return found


def _as_rows(table: pl.DataFrame) -> list[dict[str, str]]:
    return [
        {name: text for name, cell in row.items() if (text := cell_text(cell))} for row in table.to_dicts()
    ]


def _check_numbering(file: str, ids: Sequence[str], listed: Sequence[str]) -> None:
    """One side counting from 0 and the other from 1 would put every label on the wrong trial."""
    if listed and all(number.isdecimal() and len(number) < 10 for number in (*ids, *listed)):
        ours, theirs = sorted(map(int, ids)), sorted(map(int, listed))
        if {ours[0], theirs[0]} == {0, 1} and ours[-1] - theirs[-1] == ours[0] - theirs[0]:
            raise InputError(
                f"{file} has trials {ours[0]} to {ours[-1]}, but the trial table has {theirs[0]} to "
                f"{theirs[-1]}.\nRenumber the table, so that no label lands on the wrong trial."
            )
