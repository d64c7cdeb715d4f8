"""Stretches of samples, and how columns and tables of times mark them out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.jit import Floats, Ints
from ..spelling import fold, spellings, tidy
from .delimited import MISSING
from .raw import Message, Period
from .timing import locate

MAX_RUNS = 100_000
NEVER_US = 1 << 62


@dataclass
class Span:
    """Samples `start` up to `stop`, on their way to becoming a `Trial`."""

    start: int
    stop: int
    id: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    label: str | None = None
    later_labels: tuple[tuple[int, str], ...] = ()

    def get(self, name: str) -> str:
        """The id for "trial", else a variable whatever the case of its name. Empty if there is none."""
        if (key := fold(name)) == "trial":
            return self.id
        found = (value for other, value in reversed(self.variables.items()) if fold(other) == key)
        return next(filter(None, map(cell_text, found)), "")


def cell_text(cell: str | None) -> str:
    return "" if cell is None or (text := tidy(cell)) in MISSING else text


def runs(file: str, column: pl.Series, x: Floats) -> list[Span]:
    """The runs of one value in a column, with the value as id: in one spelling, and empty for none."""
    starts = column.ne_missing(column.shift()).scatter(0, True).arg_true()
    if len(starts) > MAX_RUNS:
        raise InputError(
            f"{file}: column {column.name!r} changes {len(starts):,} times, and the limit for trials and "
            f"labels is {MAX_RUNS:,}. Name another column in the study file."
        )
    values = [cell_text(cell) for cell in column.gather(starts).cast(pl.String)]
    edges, rows = list(pairwise([*starts, len(column)])), Counter[str]()
    for (start, stop), value in zip(edges, values, strict=True):
        rows[value] += stop - start
    same, found = spellings(rows), list[Span]()
    for (start, stop), value in zip(edges, values, strict=True):
        resumes = len(found) > 1 and found[-2].id == same[value] and not found[-1].id
        if resumes and np.isnan(x[found[-1].start : start]).all():
            found.pop()  # some leave a blink's rows empty
        if found and found[-1].id == same[value]:
            found[-1].stop = stop
        else:
            found.append(Span(start, stop, same[value]))
    return found


def is_sparse(found: Sequence[Span]) -> bool:
    """Whether a column has its values only on the row where they start to hold."""
    return all(run.stop - run.start == 1 for run in found if run.id)


def fill_down(found: list[Span]) -> list[Span]:
    if not is_sparse(found):
        return found
    return tile([Span(run.start, found[-1].stop, run.id) for run in found if run.id], found[-1].stop)


def cut(spans: Sequence[Span], found: Sequence[Span]) -> Iterator[list[tuple[Span, str]]]:
    """For each span, its pieces within each run of a column, with the column's value."""
    starts = [run.start for run in found]
    firsts = np.searchsorted(starts, [span.start for span in spans], "right") - 1
    lasts = np.searchsorted(starts, [span.stop for span in spans])
    for span, first, last in zip(spans, firsts, lasts, strict=True):
        yield [
            (
                Span(max(span.start, run.start), min(span.stop, run.stop), span.id, dict(span.variables)),
                run.id,
            )
            for run in found[first:last]
        ]


def tile(spans: Sequence[Span], samples: int) -> list[Span]:
    """Cover all samples. A trial ends where the next begins, and one with no samples is left out."""
    ordered = sorted((span for span in spans if span.stop > span.start), key=lambda span: span.start)
    tiled, done = [], 0
    for span, following in pairwise([*ordered, Span(samples, samples)]):
        if span.start < (stop := min(span.stop, following.start)):
            if done < span.start:
                tiled.append(Span(done, span.start))
            tiled.append(Span(span.start, stop, span.id, span.variables))
            done = stop
    return [*tiled, Span(done, samples)] if done < samples else tiled


def from_periods(periods: Sequence[Period], time_us: Ints) -> list[Span]:
    starts = locate(time_us, [Message(period.start_us, "") for period in periods])
    stops = locate(time_us, [Message(NEVER_US if p.stop_us is None else p.stop_us, "") for p in periods])
    return [
        Span(start, stop, period.id, dict(period.variables))
        for period, start, stop in zip(periods, starts, stops, strict=True)
    ]


def add_constants(spans: Sequence[Span], columns: Mapping[str, pl.Series]) -> None:
    """Make a variable of each column that keeps one value through most spans. Empty cells don't count."""
    bounds = np.array([(span.start, span.stop) for span in spans]).T
    for name, column in columns.items():
        first, last = bounds
        if column.has_nulls():
            first, last = np.searchsorted(column.is_not_null().arg_true().to_numpy(), bounds)
            column = column.drop_nulls()
        changes = column.ne_missing(column.shift()).arg_true().to_numpy()
        steady = np.searchsorted(changes, first, "right") >= np.searchsorted(changes, last)
        if steady.mean() >= 0.5:
            chosen = np.flatnonzero(steady & (last > first))
            for at, cell in zip(chosen.tolist(), column.gather(first[chosen]).cast(pl.String), strict=True):
                if value := cell_text(cell):
                    spans[at].variables.setdefault(name, value)
