"""Trials from messages: Experiment Builder's, OpenSesame's, and a lab's own by pattern."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import msgspec
from msgspec.structs import replace

from ..patterns import match_pattern
from ..spelling import fold, tidy
from ..study import Study, Trials
from .raw import Message, Raw
from .spans import Span
from .timing import locate

_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+([^\s=]+)[\s=]*(.*)")
_STOP = re.compile(r"(?:!V\s+)?TRIAL_RESULT\b|stop_trial\b")
_TRIALID = re.compile(r"(?<!\S)TRIALID\b[\s:=]*(\S{0,99}\d\S*|.*)")
_START_TRIAL = re.compile(r"start_trial\b(.*)")


class _Event(msgspec.Struct, frozen=True, gc=False):
    kind: Literal["start", "start_trial", "stop", "variable"]
    message: Message
    values: dict[str, str]


def from_messages(raw: Raw, study: Study) -> list[Span]:
    """The trials that the messages mark, or else one span with no id and all that the messages say.

    Variables go with trials by their order in the file, so a trial without samples takes its own along.
    Most are written during or after their trial. One that is first written before any trial is taken to be
    written ahead, wherever no trial is open; and if it is written seldom, to hold until it changes.
    """
    events, samples = _with_starts(raw, study, list(_events(raw, study.trials))), len(raw.time_us)
    starts = [at for at, event in enumerate(events) if event.kind == "start"]
    before = {
        name: value for event in events[: min(starts, default=None)] for name, value in event.values.items()
    }
    if not starts:
        return [Span(0, samples, "", before)]
    marks = [at for at, event in enumerate(events) if event.kind != "variable"]
    places = dict(zip(marks, locate(raw.time_us, [events[at].message for at in marks]), strict=True))
    counts = Counter(name for event in events for name in event.values if name in before)
    in_last = {name for event in events[starts[-1] :] for name in event.values}
    standing = {name: value for name, value in before.items() if counts[name] <= max(1, len(starts) / 2)}
    spans, ahead = [], before
    for number, (first, last) in enumerate(pairwise([*starts, len(events)]), 1):
        stop = next((at for at in range(first, last) if events[at].kind == "stop"), last)
        own = events[first].values
        variables, ahead = standing | ahead | own, {}
        for at in range(first + 1, last):
            for name, value in events[at].values.items():
                leads = name in before and (name not in in_last if stop == last else at > stop)
                (ahead if leads else variables)[name] = value
        standing |= {name: value for name, value in ahead.items() if name in standing}
        spans.append(
            Span(places[first], places.get(stop, samples), own.get("trial") or str(number), variables)
        )
    return spans


def _events(raw: Raw, settings: Trials) -> Iterator[_Event]:
    patterns = list(filter(None, (*settings.variables, settings.onset, settings.stop)))
    for message in raw.messages:
        text = message.text
        if settings.start and (values := match_pattern(settings.start, text)) is not None:
            yield _Event("start", message, values)
        elif found := _VARIABLE.match(text):
            yield _Event("variable", message, {found[1]: found[2]})
        elif _STOP.match(text):
            yield _Event("stop", message, {})
        elif not settings.start and "TRIALID" in text and (found := _TRIALID.search(text)):
            yield _Event("start", message, {"trial": tidy(found[1])})
        elif not settings.start and (found := _START_TRIAL.match(text)):
            yield _Event("start_trial", message, {"trial": tidy(found[1])})
        for pattern in patterns:
            if values := match_pattern(pattern, text):
                yield _Event("variable", message, values)


def _with_starts(raw: Raw, study: Study, events: list[_Event]) -> list[_Event]:
    """Failing TRIALID or the study's pattern, trials start at start_trial, each START, or each new label."""
    kinds = {event.kind for event in events}
    if "start" in kinds or study.trials.start:
        return [event for event in events if event.kind != "start_trial"]
    if "start_trial" in kinds:
        return [replace(event, kind="start") if event.kind == "start_trial" else event for event in events]
    if len(raw.blocks) > 1:
        blocks = [Message(int(raw.time_us[row]), "", row) for row in raw.blocks if row < len(raw.time_us)]
        return sorted(
            events + [_Event("start", at, {}) for at in blocks], key=lambda event: event.message.row
        )
    label = fold(study.label or "")
    changes = [
        replace(event, kind="start") if label in map(fold, event.values) else event for event in events
    ]
    return changes if sum(event.kind == "start" for event in changes) > 1 else events
