"""Apply a study's rules to a file: its trials, their participant and their labels."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.jit import Floats
from ..patterns import match_pattern
from ..recording import Trial
from ..spelling import fold, listing, spellings, suggest, tidy
from ..study import Study
from . import trial_table
from .delimited import MISSING
from .layouts import find_column
from .raw import Raw
from .spans import MAX_MESSAGE, Span, add_constants, cut, from_messages, from_periods, runs, tile
from .timing import locate

USUAL_LABELS = ("task", "label")
"""What labels a file that is read without a study's `label`, for `replay` to pass on."""


def make_trials(path: Path, raw: Raw, x: Floats, study: Study) -> tuple[Trial, ...]:
    """Trials that cover all samples. Those that can't be used are counted in `raw.skipped`."""
    general = {"participant": stem(path), **raw.variables, **_name_variables(path, study)}
    table = _own_rows(path, raw, general, study)
    spans = _find_spans(path.name, raw, x, table, study)
    for span in spans:
        span.variables = general | {name: tidy(value) for name, value in span.variables.items()}
        if study.columns.participant and (person := _get(span.variables, study.columns.participant)):
            span.variables["participant"] = person
    if table is not None:
        _join(path, raw, spans, table)
    spans, labels = _label(path.name, raw, x, spans, study)
    trials = [
        Trial(
            span.start,
            span.stop,
            span.id,
            label,
            _get(span.variables, "participant") or stem(path),
            span.variables,
        )
        for span, label in zip(spans, _choose(path.name, raw, spans, labels, study), strict=True)
    ]
    return tuple(_trim(path.name, raw, trials, study))


def stem(path: Path) -> str:
    return re.sub(r"(?i)(\.[a-z]+)?(\.gz)?$", "", path.name, count=1) or path.name


def _get(variables: Mapping[str, str], name: str) -> str | None:
    """A variable's value, whatever the case of its name. Of two such names, the later was set last."""
    key = fold(name)
    found = (
        value
        for other, value in reversed(list(variables.items()))
        if len(other) >= len(key) and fold(other) == key
    )
    return next((value for value in found if value and value not in MISSING), None)


def _name_variables(path: Path, study: Study) -> dict[str, str]:
    if not study.file_name:
        return {}
    folders = path.absolute().parts[-1 - study.file_name.count("/") : -1]
    for name in (stem(path), path.name):
        if (found := match_pattern(study.file_name, "/".join([*folders, name]))) is not None:
            return found
    if study.needs_label:
        raise InputError(
            f"{path.name} does not fit file_name = {study.file_name!r}. Correct that, or `files`."
        )
    return {}


def _find_spans(file: str, raw: Raw, x: Floats, table: pl.DataFrame | None, study: Study) -> list[Span]:
    """Spans that cover all samples, from the first source of trials that the file has."""
    marked, stated = from_messages(raw, study)
    if study.trials.start and not marked and study.needs_label:
        raise _no_message(file, raw, "start", study.trials.start)
    ids = runs(file, raw.columns["trial"], x) if "trial" in raw.columns else []
    periods = [] if table is None else trial_table.periods("The trial table", table)
    is_numbered = table is not None and "trial" in table.columns and (marked or ids)
    if study.trials.start and marked:
        spans = marked
    elif periods and not is_numbered:
        spans = from_periods(periods, raw.time_us)
    elif any(value for _, value in ids):
        spans = [replace(span, id=value) for span, value in cut([Span(0, len(x))], ids)]
    else:
        spans = from_periods(raw.periods, raw.time_us) or marked
    spans = tile(spans, len(x))
    if marked and (others := [span for span in spans if span.id]):  # variables from messages, by overlap
        starts = np.array([span.start for span in marked])
        for span, at in zip(
            others,
            np.searchsorted(starts, [(s.start + s.stop) // 2 for s in others], "right") - 1,
            strict=True,
        ):
            if at >= 0 and marked[at].stop > span.start and marked[at].variables is not span.variables:
                span.variables = marked[at].variables | span.variables
    for name in ("participant", "segment"):
        if name in raw.columns and (name == "participant" or raw.format == "XDF"):
            pieces = list(cut(spans, runs(file, raw.columns[name], x)))
            spans = [
                replace(
                    span,
                    variables=span.variables | ({name: value} if value and name == "participant" else {}),
                )
                for span, value in pieces
            ]
    for span in spans:
        span.variables = stated | span.variables
    add_constants(
        spans, {name: column for name, column in raw.columns.items() if name not in ("trial", "participant")}
    )
    return spans


def _own_rows(path: Path, raw: Raw, general: dict[str, str], study: Study) -> pl.DataFrame | None:
    """The rows of the trial table that can be this file's. A file that needs no labels may have none."""
    if not study.trials.table:
        return None
    try:
        table = trial_table.read_rows(trial_table.table_path(study, general | {"file": stem(path)}), study)
    except InputError:
        if study.needs_label:
            raise
        return None
    own = {key: {fold(general[key])} for key in trial_table.KEYS if key in general and key not in raw.columns}
    own["file"] = {fold(stem(path)), fold(path.name)}
    if study.columns.participant or any("participant" in message.text for message in raw.messages):
        own.pop("participant", None)  # the file's name is not the last word
    for key in own.keys() & table.columns:
        listed = table[key].drop_nulls().unique(maintain_order=True)
        table = table.filter(pl.col(key).is_in([value for value in listed if fold(value) in own[key]]))
        if table.is_empty() and study.needs_label:
            raise InputError(
                f"The trial table has no row with the {key} of {path.name}, {min(own[key], key=len)!r}. "
                f"It has: {listing(listed)}.\nCorrect the table, or set file_name in the study file."
            )
    return table


def _join(path: Path, raw: Raw, spans: list[Span], table: pl.DataFrame) -> None:
    """Give each trial its row, found by its id and never by its position."""
    spans = [span for span in spans if span.id] or spans
    facts = [span.variables | ({"trial": span.id} if span.id else {}) for span in spans]
    keys = [
        key
        for key in trial_table.KEYS
        if key in table.columns and key != "file" and any(_get(known, key) for known in facts)
    ]
    if "trial" not in keys and trial_table.periods("The trial table", table):
        return  # the rows are the trials
    rows: dict[tuple[str, ...], trial_table.Row] = {}
    for row in trial_table.as_rows(table):
        if rows.setdefault(key := tuple(fold(row.get(key, "")) for key in keys), row) != row:
            raise InputError(
                f"The trial table has several rows for {path.name} with {listing(keys)} = {listing(key)}.\n"
                f"Tell them apart with columns that the file has too, of: {listing(trial_table.KEYS)}."
            )
    if "trial" in keys:
        trial_table.check_numbering(
            path.name, [span.id for span in spans], [key[-1] for key in rows if key[-1]]
        )
    for span, known in zip(spans, facts, strict=True):
        found = rows.get(tuple(fold(_get(known, key) or "") for key in keys), {})
        raw.skipped["trials that are not in the trial table"] += not found
        span.variables |= {name: value for name, value in found.items() if name not in keys}


def _label(
    file: str, raw: Raw, x: Floats, spans: list[Span], study: Study
) -> tuple[list[Span], list[str | None]]:
    """Each span's label as the file has it. A label column cuts the spans where it changes."""
    has_trials = any(span.id for span in spans)
    if study.label and (name := find_column(study.label, list(raw.columns))):
        changes = runs(file, raw.columns[name], x)
        if any(value for _, value in changes):
            pieces = list(cut(spans, changes))
            if not has_trials:
                numbers = np.cumsum([bool(value) for _, value in pieces])
                spans = [
                    replace(span, id=str(n) if value else "")
                    for (span, value), n in zip(pieces, numbers, strict=True)
                ]
                return spans, [value or None for _, value in pieces]
            if study.needs_label:
                return [span for span, _ in pieces], [value or None for _, value in pieces]
            labelled = {span.start: value for span, value in pieces if value}
            starts = np.array([*labelled, len(x)])
            firsts = starts[np.searchsorted(starts, [span.start for span in spans])]
            return spans, [
                labelled[at] if at < span.stop else None for span, at in zip(spans, firsts, strict=True)
            ]
    names = [study.label] if study.label else [] if study.needs_label else USUAL_LABELS
    labels = [
        next(filter(None, (_get(span.variables, name) for name in names)), None)
        if span.id or not has_trials
        else None
        for span in spans
    ]
    if study.label and study.needs_label and not any(labels):
        known = list(dict.fromkeys([*(name for span in spans for name in span.variables), *raw.columns]))
        raise InputError(
            f"{file} has no values for the label {study.label!r}.{suggest(study.label, set(known) - {study.label})}\n"
            f"Its columns and trial variables are: {listing(known)}.\nCorrect `label` in the study file, "
            "or leave this file out. `gazetask inspect` lists the candidates."
        )
    return spans, labels


def _choose(
    file: str, raw: Raw, spans: list[Span], labels: list[str | None], study: Study
) -> Iterable[str | None]:
    """The labels in one spelling, merged, and None for the trials that the study leaves out."""
    same = spellings(filter(None, labels))
    same_as = {fold(name): name for name in (*study.labels.keep, *study.labels.merge)}
    same_as |= {fold(old): new for new, olds in study.labels.merge.items() for old in olds}
    keep = set(map(fold, study.labels.keep))
    rules = [
        {key: set(map(fold, values)) for key, values in rule.items()} for rule in study.trials.exclude if rule
    ]
    facts = [
        span.variables | {"trial": span.id} | ({study.label: label} if study.label and label else {})
        for span, label in zip(spans, labels, strict=True)
    ]
    for key in {key for rule in rules for key in rule} - {"trial"}:
        if (
            study.needs_label
            and not any(_get(known, key) for known in facts)
            and not find_column(key, list(raw.columns))
        ):
            names = list(dict.fromkeys(name for known in facts for name in known))
            raise InputError(
                f"{file} has no variable {key!r}, which `exclude` names.{suggest(key, names)}\nIt has: {listing(names)}."
            )
    for known, label in zip(facts, labels, strict=True):
        label = label and same_as.get(fold(label), same[label])
        if label and (
            (keep and fold(label) not in keep)
            or any(
                all(fold(_get(known, key) or "") in values for key, values in rule.items()) for rule in rules
            )
        ):
            raw.skipped["trials that the study leaves out"] += 1
            label = None
        yield label


def _trim(file: str, raw: Raw, trials: list[Trial], study: Study) -> Iterable[Trial]:
    """Put what comes before a trial's `onset` message, and after its `stop` message, outside it."""
    onsets, stops = (_places(file, raw, key, study) for key in ("onset", "stop"))
    for trial in trials:
        start, stop = trial.start, trial.stop
        if trial.id or trial.label:
            if len(onsets) > 1 and (start := int(onsets[np.searchsorted(onsets, start)])) >= stop:
                raw.skipped["trials without the onset message"] += 1
                yield replace(trial, label=None)
                continue
            stop = min(stop, int(stops[np.searchsorted(stops, start, "right")]))
        if start > trial.start:
            yield Trial(trial.start, start, participant=trial.participant)
        yield replace(trial, start=start, stop=stop)
        if stop < trial.stop:
            yield Trial(stop, trial.stop, participant=trial.participant)


def _places(file: str, raw: Raw, key: str, study: Study) -> np.ndarray:
    """The samples at which messages fit the pattern `key` of [trials], and the end of the file."""
    pattern = getattr(study.trials, key)
    found = (
        [m for m in raw.messages if match_pattern(pattern, m.text[:MAX_MESSAGE]) is not None]
        if pattern
        else []
    )
    if pattern and not found and study.needs_label:
        raise _no_message(file, raw, key, pattern)
    return np.sort([*locate(raw.time_us, found), len(raw.time_us)])


def _no_message(file: str, raw: Raw, key: str, pattern: str) -> InputError:
    return InputError(
        f"No message in {file} fits {key} = {pattern!r} under [trials]. A pattern must fit the whole message: "
        f"end it with * to skip the rest.\n`gazetask inspect {file}` lists the messages."
    )
