"""Text tables as programs and spreadsheets save them: find the header, the separator and the numbers."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ..content import is_cut, read_all, to_lines
from ..spelling import listing, tidy

MAX_TITLE_LINES, MAX_COLUMNS, HEAD_BYTES = 100, 5000, 1 << 18
MISSING = [".", "NA", "n/a", "N/A", "nan", "NaN", "#N/A", "NULL", "null"]
"""Cells that mean "no value" in any column, as an empty one does."""

_NO_NUMBER = r"(?i)^([-.,?\u{2013}\u{2014}]*|#?n[./]?a\.?|-?nan|null|none|missing|<na>)$"
_DECIMAL_COMMA, _THOUSANDS = re.compile(rb"[\t;]-?\d+,(\d\d?|\d{4,})[\t;\n]"), re.compile(rb"\.\d{3}")
_GROUPED = {",": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$", ".": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"}


@dataclass(frozen=True)
class Text:
    """A table's content. Its rows begin at line number `skip`, counting from 0."""

    file: str
    data: bytes
    separator: str
    names: list[str]
    skip: int = 0


def load(path: Path, skipped: Counter[str]) -> bytes:
    data = to_lines(read_all(path, skipped))
    if not data or data.isspace():
        raise InputError(f"{path.name} is empty. Export or copy it again.")
    return data


def find_header(file: str, data: bytes, fits: Callable[[list[str]], bool], separators: str) -> Text:
    """The first line whose cells `fits` accepts; failing that the likeliest, for an error to show."""
    likeliest, most = Text(file, data, ",", []), 0
    for number, separator, names in _candidates(data, separators):
        text = Text(file, data, separator, names, number + 1)
        if fits(names):
            return text
        if (named := sum(bool(re.match(r"\W*[^\W\d]", name)) for name in names) * (separator != " ")) > most:
            likeliest, most = text, named
    return likeliest


def _candidates(data: bytes, separators: str) -> Iterator[tuple[int, str, list[str]]]:
    lines = data[:HEAD_BYTES].decode(errors="ignore").split("\n")[:MAX_TITLE_LINES]
    for number, line in enumerate(lines):
        for separator in separators:
            if 0 < line.count(separator) < MAX_COLUMNS and len(line) < csv.field_size_limit():
                cells = line.strip() if separator == " " else line
                names = next(csv.reader([cells], delimiter=separator, skipinitialspace=True))
                yield number, separator, [tidy(name) for name in names]


def read_cells(text: Text, numeric: Collection[str], skipped: Counter[str]) -> pl.DataFrame:
    """A row for each sound line. Columns are text, but those in `numeric` are numbers if all cells are."""
    counts, schema = Counter(text.names), dict[str, type[pl.DataType]]()
    for at, name in enumerate(text.names):
        if name in numeric and counts[name] > 1:
            raise InputError(f"{text.file} has two columns named {name!r}. Rename or remove one.")
        schema[name if name and name not in schema else f"column {at + 1}"] = (
            pl.Float64 if name in numeric else pl.String
        )
    data, separator = text.data, text.separator
    if is_cut(data, separator.encode()):
        skipped["damaged rows"] += 1
        data = data[: data.rfind(b"\n") + 1]
    commas = (
        separator != "," and bool(_DECIMAL_COMMA.search(data, 0, HEAD_BYTES)) and not _THOUSANDS.search(data)
    )
    for missing in (None, MISSING):  # looking for missing cells costs a third more
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_csv(
                data, has_header=False, skip_lines=text.skip, separator=separator, schema=schema,
                null_values=missing, decimal_comma=commas,
            )  # fmt: skip
            if not table[:, -1].has_nulls() or _is_full(table, data, text):
                return table
            break
    if separator == " ":
        data, separator = re.sub(rb"[ \t]+", b"\t", re.sub(rb"(?m)^[ \t]+", b"", data)), "\t"
    return pl.read_csv(
        _sound_lines(data, separator, text, skipped), has_header=False, separator=separator,
        schema=dict.fromkeys(schema, pl.String), truncate_ragged_lines=True, missing_columns="insert",
        extra_columns="ignore",
    )  # fmt: skip


def _is_full(table: pl.DataFrame, data: bytes, text: Text) -> bool:
    """Whether every line has every cell. polars fills up short lines without a word."""
    above = b"".join(data[:HEAD_BYTES].split(b"\n")[: text.skip]).count(text.separator.encode())
    separators = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(text.separator))
    return bool(separators - above == table.height * (table.width - 1))


def _sound_lines(data: bytes, separator: str, text: Text, skipped: Counter[str]) -> bytes:
    """Leave out the lines whose cells can't be told apart, since values would land in the wrong columns."""
    mark, line = re.escape(separator), pl.col("line")
    if b'"' in data:  # join a quoted cell's lines, and drop the spaces round it
        cell = rf'(?<![^{mark}\n]) *("(?:[^"]|""){{0,2000}}+") *(?![^{mark}\n])|"'.encode()
        data = re.sub(cell, lambda found: (found[1] or b"'").replace(b"\n", b" "), data)
    bare = line.str.replace_all('"[^"]*"', "q") if b'"' in data else line
    lines = (
        pl.read_lines(data)
        .slice(text.skip)
        .with_columns(
            cells=bare.str.count_matches(separator, literal=True) + 1,
            filled=bare.str.strip_chars_end(f"{separator} \0").str.count_matches(separator, literal=True) + 1,
        )
        .filter(line.str.strip_chars(f'{separator} \t"\0') != "")
    )
    width, cells = len(text.names), pl.col("cells")
    is_habit = pl.len().over("cells") > max(2, lines.height // 20)  # some programs leave empty ends off
    sound = lines.filter((pl.col("filled") <= width) & ((cells >= width) | is_habit))
    if sound.height < lines.height / 2:
        raise InputError(
            f"{text.file} has {width} columns ({listing(text.names)}), but most rows have "
            f"{lines['cells'].mode().max()!s} cells.\nIf numbers have decimal commas, save it with "
            "semicolons or tabs between the cells."
        )
    skipped["damaged rows"] += lines.height - sound.height
    return str(sound["line"].str.join("\n").item()).encode()


def to_numbers(
    file: str, table: pl.DataFrame, *, cure: str = "Name the right column under [columns] in the study file."
) -> tuple[pl.DataFrame, int]:
    """The columns as numbers, null where there is none, and how many cells held something else.

    Whether 1,234 is about one or about a thousand is settled by the table's other cells.
    """
    texts = table.select(pl.col(pl.String).str.replace("\N{MINUS SIGN}", "-").str.strip_chars())
    decimal = {mark for mark in ".," if any(_shows_decimal(cells, mark) for cells in texts)}
    unreadable = 0
    for cells in texts:
        plain = cells.str.replace_all(r"(\d)[\s'\u{2019}](\d{3})", "$1$2")
        for mark, other in (",.", ".,"):
            grouped = plain.str.contains(_GROUPED[mark]).fill_null(False)
            if mark == "," and not decimal and grouped.any():
                raise InputError(
                    f"{file}: is the comma in {plain.filter(grouped)[0]!r}, column {cells.name!r}, a decimal "
                    "mark or a thousands mark?\nSave the file with decimal points and no thousands marks."
                )
            if decimal == {other}:
                plain = plain.str.replace_all(mark, "", literal=True).zip_with(grouped, plain)
        numbers = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        wrong = cells.filter(numbers.is_null() & ~cells.str.contains(_NO_NUMBER))
        if len(wrong) > numbers.count():
            raise InputError(
                f"{file}: column {cells.name!r} should hold numbers, but holds {listing(wrong[:2])}.\n{cure}"
            )
        table, unreadable = table.with_columns(numbers), unreadable + len(wrong)
    return table.cast(pl.Float64), unreadable


def _shows_decimal(cells: pl.Series, mark: str) -> bool:
    """Whether several cells use `mark` in a way that a thousands mark is never used."""
    proof = cells.str.contains(rf"^[-+\d.,\s]*\d[{mark}]\d+$") & ~cells.str.contains(_GROUPED[mark])
    return bool(proof.sum() > cells.count() // 1000)
