"""Tables with a row for each trial: a lab's own log, or BIDS events."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...decoder.errors import InputError
from ..spelling import listing, tidy
from ..study import MICROSECONDS, Study
from .delimited import MISSING, find_header, load, read_cells, to_numbers
from .layouts import match_layout, parse_name
from .raw import Period

Row = dict[str, str]
KEYS = ("participant", "file", "session", "run", "block", "trial")
"""The columns by which a row is matched to a trial."""


def read_rows(path: Path, study: Study) -> pl.DataFrame:
    """The table as text, with its trial and participant columns under those names."""

    def keys(names: list[str]) -> dict[str, str]:
        found = {name: parse_name(name)[0] for name in names if parse_name(name)[0] in (*KEYS[1:-1], "onset")}
        for columns in (match_layout(names, Study()).columns, match_layout(names, study).columns):
            found |= {name: role for role in ("trial", "participant") if (name := getattr(columns, role))}
        return {name: role for role, name in {role: name for name, role in found.items()}.items()}

    skipped = Counter[str]()
    text = find_header(path.name, load(path, skipped), lambda names: _is_header(names, len(keys(names))))
    if not keys(text.names):
        raise InputError(
            f"The trial table {path.name} needs a column named trial, participant, file or onset.\n"
            f"Its columns are: {listing(text.names)}."
        )
    table = read_cells(text, (), skipped).filter(pl.any_horizontal(pl.all().is_not_null()))
    if skipped["damaged rows"]:
        raise InputError(f"The trial table {path.name} has a row with too few or too many cells. Repair it.")
    names = {name: role for name, role in keys(text.names).items() if role != "onset" and name != role}
    return table.with_columns(table[name].alias(role) for name, role in names.items())


def _is_header(names: list[str], keys: int) -> bool:
    """A title such as "Trial list" has a key in it too, but words are not taken for columns."""
    return keys > 0 and sum(map(bool, names)) > 1


def as_rows(table: pl.DataFrame) -> list[Row]:
    return [
        {name: tidy(cell) for name, cell in row.items() if cell and tidy(cell) not in ("", *MISSING)}
        for row in table.iter_rows(named=True)
    ]


def periods(file: str, table: pl.DataFrame) -> list[Period]:
    """Trials from the columns onset, and duration or offset: in seconds, unless the names say otherwise."""
    names = {
        key: name for name in table.columns if (key := parse_name(name)[0]) in ("onset", "duration", "offset")
    }
    if "onset" not in names:
        return []
    numbers, _ = to_numbers(file, table[list(names.values())])
    units = {
        key: next((f for u, f in MICROSECONDS.items() if u == parse_name(name)[1]), 1e6)
        for key, name in names.items()
    }
    times = pl.DataFrame(
        {
            key: (numbers[name] * units[key]).round().cast(pl.Int64, strict=False)
            for key, name in names.items()
        }
    )
    found = []
    for number, (row, time) in enumerate(zip(as_rows(table), times.iter_rows(named=True), strict=True), 1):
        if (start := time["onset"]) is not None and abs(start) < 1e18:
            stop = start + time["duration"] if time.get("duration") else time.get("offset")
            found.append(Period(start, stop and min(stop, 1 << 62), row.get("trial", str(number)), row))
    return found


def table_path(study: Study, variables: Row) -> Path:
    """The study's trial table, with any {participant} or other variable in its name filled in."""
    name = re.sub(r"\{(\w+)\}", lambda field: variables.get(field[1], field[0]), str(study.trials.table))
    if not (path := Path(study.folder, name.replace("\\", "/"))).is_file():
        raise InputError(f"There is no trial table {path}. Correct `table` under [trials] in the study file.")
    return path


def check_numbering(file: str, ids: Sequence[str], listed: Sequence[str]) -> None:
    """One side counting from 0 and the other from 1 would put every label on the wrong trial."""
    if ids and listed and all(number.isdecimal() and len(number) < 10 for number in (*ids, *listed)):
        ours, theirs = sorted(set(map(int, ids))), sorted(set(map(int, listed)))
        if {ours[0], theirs[0]} == {0, 1} and ours[-1] - theirs[-1] == ours[0] - theirs[0]:
            raise InputError(
                f"{file} has trials {ours[0]} to {ours[-1]}, but the trial table has {theirs[0]} to "
                f"{theirs[-1]}.\nRenumber the table, so that no label lands on the wrong trial."
            )
