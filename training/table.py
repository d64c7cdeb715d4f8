"""A table of results, as the terminal, the JSON, the report and the CSV files all take it."""

import math
import re
from typing import Any

import msgspec

from ..streams.spelling import printable

Row = dict[str, Any]
SHARE = re.compile(
    r"accuracy|share|fraction|chance|confidence|certainty|expected_error|^(low|high|drop|before|after|null_.*)$"
)


class Table(msgspec.Struct, frozen=True):
    """`detail` marks the data behind a plot, which the terminal leaves out and the report folds away."""

    name: str
    title: str
    note: str
    rows: list[Row]
    detail: bool = False

    def header(self) -> list[str]:
        return [show(column).replace("_", " ") for column in self.rows[0]] if self.rows else []

    def cells(self) -> list[list[str]]:
        return [[show(value, column) for column, value in row.items()] for row in self.rows]

    def numeric(self) -> list[bool]:
        return [
            not any(isinstance(value, str) for value in column)
            for column in zip(*(row.values() for row in self.rows), strict=True)
        ]


def show(value: Any, column: str = "") -> str:
    """A value for people to read. The column's name tells whether it is a share or a p."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return printable(str(value))
    if "p" in column.split("_"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if SHARE.search(column):
        return f"{value:.1%}"
    return f"{value:.{1 if abs(value) >= 100 else 3 if abs(value) < 0.1 else 2}f}"
