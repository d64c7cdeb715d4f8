"""Where a file's trials begin and end, and what its messages and columns say about each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.jit import Floats, Ints
from ..patterns import match_pattern
from ..spelling import fold, spellings, tidy
from ..study import Study
from .delimited import MISSING
from .raw import Message, Period, Raw
from .timing import locate

MAX_TRIALS, MAX_MESSAGE = 100_000, 1000

_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+([^\s=]+)[\s=]*(.*)")
_STARTS = (re.compile(r"(?:.*\s)??TRIALID\b[\s:=]*(.*)"), re.compile(r"start_trial\b\s*(.*)"))
_STOP = re.compile(r"(?:!V\s+)?TRIAL_RESULT\b|stop_trial\b")


@dataclass
class Span:
    """Samples `start` up to `stop`, on their way to becoming a `Trial`."""

    start: int
    stop: int
    id: str = ""
    variables: dict[str, str] = field(default_factory=dict)


class _Event(NamedTuple):
    kind: Literal["start", "stop", "variable"]
    message: Message
    values: Mapping[str, str]


def runs(file: str, column: pl.Series, x: Floats) -> list[tuple[int, str]]:
    """Where each run of one value starts, and the value: tidy, in one spelling, and empty for none."""
    starts = column.ne_missing(column.shift()).scatter(0, True).arg_true()
    if len(starts) > 2 * MAX_TRIALS:
        raise InputError(
            f"{file}: column {column.name!r} changes {len(starts):,} times, so it marks no trials or labels. "
            f"The limit is {MAX_TRIALS:,} trials in a file."
        )
    values = [_text(value) for value in column.gather(starts).cast(pl.String)]
    same, edges = spellings(values), [*starts, len(column)]
    values = [same[value] for value in values]
    only_first_rows = all(
        stop - start == 1 for (start, stop), value in zip(pairwise(edges), values, strict=True) if value
    )
    found: list[tuple[int, str]] = []
    for at, value in enumerate(values):
        if not value and 0 < at:  # noqa: SIM102
            # Some write a value only on a trial's first row, and some leave it off the rows of a blink.
            if only_first_rows or (
                values[at + 1 : at + 2] == [values[at - 1]] and np.isnan(x[edges[at] : edges[at + 1]]).all()
            ):
                continue
        if not found or value != found[-1][1]:
            found.append((edges[at], value))
    return found


def _text(cell: str | None) -> str:
    return "" if cell is None or (text := tidy(cell)) in MISSING else text


def cut(spans: Sequence[Span], changes: Sequence[tuple[int, str]]) -> Iterator[tuple[Span, str]]:
    """Cut spans wherever a column's run ends. Yield each piece with the column's value in it."""
    starts = [start for start, _ in changes]
    firsts = np.searchsorted(starts, [span.start for span in spans], "right") - 1
    lasts = np.searchsorted(starts, [span.stop for span in spans])
    for span, first, last in zip(spans, firsts, lasts, strict=True):
        edges = [span.start, *starts[first + 1 : last], span.stop]
        for (start, stop), (_, value) in zip(pairwise(edges), changes[first:last], strict=True):
            yield Span(start, stop, span.id, dict(span.variables)), value


def tile(spans: Sequence[Span], samples: int) -> list[Span]:
    """Cover all samples. A trial ends where the next begins, and one with no samples is left out."""
    ordered = sorted((span for span in spans if span.stop > span.start), key=lambda span: span.start)
    tiled, done = [], 0
    for span, limit in zip(ordered, [*(span.start for span in ordered[1:]), samples], strict=False):
        if span.start < (stop := min(span.stop, limit)):
            tiled += [Span(done, span.start)] * (done < span.start) + [
                Span(span.start, stop, span.id, span.variables)
            ]
            done = stop
    return tiled + [Span(done, samples)] * (done < samples)


def from_periods(periods: Sequence[Period], time_us: Ints) -> list[Span]:
    starts = locate(time_us, [Message(period.start_us, "") for period in periods])
    stops = locate(
        time_us, [Message(1 << 62 if period.stop_us is None else period.stop_us, "") for period in periods]
    )
    return [
        Span(start, stop, period.id, dict(period.variables))
        for period, start, stop in zip(periods, starts, stops, strict=True)
    ]


def from_messages(raw: Raw, study: Study) -> tuple[list[Span], dict[str, str]]:
    """Trials as the messages mark them, or else the recording blocks; and what is said before any.

    Variables go with trials by their order in the file, so a trial that has no samples takes its own along.
    """
    events = _events(raw, study)
    places = locate(raw.time_us, [event.message for event in events])
    owners = [at for at, event in enumerate(events) if event.kind == "start"]
    if not owners:
        return [], {name: value for event in events for name, value in event.values.items()}
    # Most programs write a trial's variables during or after it. One that is first written before any trial
    # is written ahead of its trial, where no trial is open. If it is written seldom, it holds until changed.
    before = {name: value for event in events[: owners[0]] for name, value in event.values.items()}
    counts = Counter(name for event in events for name in event.values)
    in_last = {name for event in events[owners[-1] :] for name in event.values}
    standing = {name: value for name, value in before.items() if counts[name] <= max(1, len(owners) / 2)}
    spans, ahead = [], before
    for number, (first, last) in enumerate(pairwise([*owners, len(events)]), 1):
        values = dict(events[first].values)
        span = Span(
            places[first], len(raw.time_us), values.pop("trial", "") or str(number), standing | ahead | values
        )
        stop = next((at for at in range(first, last) if events[at].kind == "stop"), None)
        ahead = {}
        for at in range(first + 1, last):
            for name, value in events[at].values.items():
                leads = name in before and (name not in in_last if stop is None else at > stop)
                (ahead if leads else span.variables)[name] = value
        standing |= {name: value for name, value in ahead.items() if name in standing}
        ends = [places[at] for at in (stop, last) if at is not None and at < len(events)]
        span.stop = min(ends, default=span.stop)
        spans.append(span)
    return spans, {}


def _events(raw: Raw, study: Study) -> list[_Event]:
    settings, events = study.trials, list[_Event]()
    starts: list[list[int]] = [[] for _ in _STARTS]
    for message in raw.messages:
        text = message.text[:MAX_MESSAGE]
        if settings.start and (values := match_pattern(settings.start, text)) is not None:
            events.append(_Event("start", message, values))
        elif variable := _VARIABLE.match(text):
            events.append(_Event("variable", message, {variable[1]: variable[2]}))
        elif _STOP.match(text):
            events.append(_Event("stop", message, {}))
        elif not settings.start and ("TRIALID" in text or "start_trial" in text):
            for pattern, found in zip(_STARTS, starts, strict=True):
                if start := pattern.match(text):
                    found.append(len(events))
                    word = start[1].split()[:1]
                    events.append(
                        _Event(
                            "start",
                            message,
                            {"trial": word[0] if re.search(r"^\S*\d", start[1]) else start[1]},
                        )
                    )
        events += [
            _Event("variable", message, values)
            for pattern in settings.variables
            if (values := match_pattern(pattern, text))
        ]
    if all(starts):  # a program that writes both means one trial
        doubles = set(starts[1])
        events = [event for at, event in enumerate(events) if at not in doubles]
    if settings.start or any(starts):
        return events
    if len(raw.blocks) > 1:
        blocks = [
            _Event("start", Message(int(raw.time_us[row]), "", row), {})
            for row in raw.blocks
            if row < len(raw.time_us)
        ]
        return sorted([*events, *blocks], key=lambda event: event.message.row)
    label = fold(study.label or "")
    changes = [
        event._replace(kind="start") if label in map(fold, event.values) else event for event in events
    ]
    return changes if sum(event.kind == "start" for event in changes) > 1 else events


def add_constants(spans: Sequence[Span], columns: Mapping[str, pl.Series]) -> None:
    """Make a variable of each column that keeps one value through most spans. Empty cells don't count."""
    bounds = np.array([(span.start, span.stop) for span in spans])
    for name, column in columns.items():
        first, last = bounds.T
        if column.has_nulls():
            first, last = np.searchsorted(column.is_not_null().arg_true().to_numpy(), bounds.T)
            column = column.drop_nulls()
        changes = column.ne_missing(column.shift()).arg_true().to_numpy()
        steady = np.searchsorted(changes, first, "right") >= np.searchsorted(changes, last)
        if steady.mean() >= 0.5:
            chosen = np.flatnonzero(steady & (last > first))
            for at, cell in zip(chosen, column.gather(first[chosen]).cast(pl.String), strict=True):
                if value := _text(cell):
                    spans[at].variables.setdefault(name, value)
