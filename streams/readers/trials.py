"""Apply a study's rules to a file: its trials, their participant and their labels."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from ...decoder.errors import InputError
from ...decoder.jit import Floats
from ..patterns import match_pattern
from ..recording import Trial
from ..study import Study
from . import trial_table
from .dialects import from_messages
from .labels import add_labels
from .raw import Raw
from .spans import Span, add_constants, cut, fill_down, from_periods, runs, tile
from .timing import locate


def make_trials(path: Path, raw: Raw, x: Floats, study: Study) -> tuple[Trial, ...]:
    """Trials that cover all samples. Those that can't be used are counted in `raw.skipped`."""
    marked = from_messages(raw, study)
    general = {"participant": stem(path), **raw.variables, **_name_variables(path, study)}
    people = {_participant(span, study) for span in marked} - {""}
    if len(people) == 1:  # so that samples between trials are that person's too
        general["participant"] = people.pop()
    table = trial_table.own_rows(path.name, raw, general | {"file": stem(path)}, study)
    spans = _find_spans(path.name, raw, x, marked, table, study)
    for span in spans:
        span.variables = general | span.variables
    if table is not None:
        trial_table.join(path.name, raw, spans, table)
    if (name := study.columns.participant) and study.needs_label and not any(s.get(name) for s in spans):
        raise InputError(
            f"{path.name} has no column or variable {name!r}. Correct `participant` under [columns]."
        )
    trials = [
        Trial(s.start, s.stop, s.id, s.label, _participant(s, study), s.variables, s.later_labels)
        for s in add_labels(path.name, raw, x, spans, study)
    ]
    return tuple(_trim(path.name, raw, trials, study))


def stem(path: Path) -> str:
    return re.sub(r"(?i)(\.[a-z]+)?(\.gz)?$", "", path.name, count=1) or path.name


def _participant(span: Span, study: Study) -> str:
    return span.get(study.columns.participant or "participant") or span.get("participant")


def _name_variables(path: Path, study: Study) -> dict[str, str]:
    if not study.file_name:
        return {}
    folders = path.absolute().parts[-1 - study.file_name.count("/") : -1]
    for name in (stem(path), path.name):
        if (found := match_pattern(study.file_name, "/".join([*folders, name]))) is not None:
            return found
    if study.needs_label:
        raise InputError(f"{path.name} does not fit file_name = {study.file_name!r}. Correct it, or `files`.")
    return {}


def _find_spans(
    file: str, raw: Raw, x: Floats, marked: list[Span], table: pl.DataFrame | None, study: Study
) -> list[Span]:
    """Spans that cover all samples, from the first source of trials that the file has."""
    ids = fill_down(runs(file, raw.columns["trial"], x)) if "trial" in raw.columns else []
    own = ids if any(span.id for span in ids) else from_periods(raw.periods, raw.time_us) or marked
    if study.trials.start:
        if not marked[0].id and study.needs_label:
            raise _no_message(file, "start", study.trials.start)
        own = marked if marked[0].id else own
    if table is not None and not ("trial" in table.columns and any(span.id for span in own)):
        own = from_periods(trial_table.periods("The trial table", table), raw.time_us) or own
    spans = tile(own, len(x))
    if own is not marked:  # what messages say of a stretch holds for the trial in its middle
        starts = [span.start for span in marked]
        for span in spans:
            at = bisect_right(starts, (span.start + span.stop) // 2) - 1
            if at >= 0 and marked[at].stop > span.start:
                span.variables = marked[at].variables | span.variables

    columns = {name: column for name, column in raw.columns.items() if name != "trial"}
    if raw.segments is not None:
        spans = [span for span, _ in chain(*cut(spans, runs(file, raw.segments, x)))]
    if "participant" in columns:
        pieces = chain(*cut(spans, fill_down(runs(file, columns.pop("participant"), x))))
        spans = [replace(s, variables=s.variables | {"participant": who}) if who else s for s, who in pieces]
    add_constants(spans, columns)
    return spans


def _trim(file: str, raw: Raw, trials: list[Trial], study: Study) -> Iterator[Trial]:
    """Put what comes before a trial's `onset` message, and after its `stop` message, outside it."""
    onsets, stops = (_places(file, raw, key, study) for key in ("onset", "stop"))
    for trial in trials:
        start, stop = trial.start, trial.stop
        if trial.id or trial.label:
            if len(onsets) > 1 and (start := onsets[bisect_left(onsets, start)]) >= stop:
                raw.skipped["trials without the onset message"] += 1
                yield replace(trial, label=None)
                continue
            stop = min(stop, stops[bisect_right(stops, start)])
        if start > trial.start:
            yield Trial(trial.start, start, participant=trial.participant)
        yield replace(trial, start=start, stop=stop)
        if stop < trial.stop:
            yield Trial(stop, trial.stop, participant=trial.participant)


def _places(file: str, raw: Raw, key: str, study: Study) -> list[int]:
    """The samples at which messages fit the pattern `key` of [trials], and the end of the file."""
    found = []
    if pattern := getattr(study.trials, key):
        found = [message for message in raw.messages if match_pattern(pattern, message.text) is not None]
        if not found and study.needs_label:
            raise _no_message(file, key, pattern)
    return sorted([*(locate(raw.time_us, found) if found else ()), len(raw.time_us)])


def _no_message(file: str, key: str, pattern: str) -> InputError:
    return InputError(
        f"No message in {file} fits {key} = {pattern!r} under [trials].\nA pattern must fit the whole "
        "message: end it with * to skip the rest. `gazetask inspect` lists a file's messages."
    )
