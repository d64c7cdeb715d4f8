"""Each trial's label: found, spelled one way, merged, and dropped where the study says so."""

from dataclasses import replace
from itertools import chain, count

import msgspec

from ...decoder.errors import InputError
from ...decoder.jit import Floats
from ..spelling import fold, listing, spellings, suggest
from ..study import Study
from .layouts import find_column
from .raw import Raw
from .spans import Span, cut, fill_down, is_sparse, runs

EXCLUDED = "trials that the study leaves out"
USUAL_LABELS = ("task", "label")
"""What labels a file that is read without a study's `label`, for `replay` to pass on."""


def add_labels(file: str, raw: Raw, x: Floats, spans: list[Span], study: Study) -> list[Span]:
    if not study.label and raw.format == "XDF" and "label" in raw.columns:  # the marker word needs no setting
        study = msgspec.structs.replace(study, label="label")
    has_trials = any(span.id for span in spans)
    column = study.label and find_column(study.label, list(raw.columns))
    found = runs(file, raw.columns[column], x) if column else []
    if any(run.id for run in found):
        spans = _from_column(spans, found, has_trials, study)
    else:
        names = [study.label] if study.label else [] if study.needs_label else USUAL_LABELS
        for span in spans:
            if span.id or not has_trials:
                span.label = next(filter(None, map(span.get, names)), None)
    if study.needs_label:
        for name in filter(None, chain([study.label], *study.trials.exclude)):
            _check_known(file, raw, spans, name, study)
    _choose(raw, spans, study)
    return spans


def _from_column(spans: list[Span], found: list[Span], has_trials: bool, study: Study) -> list[Span]:
    """For training, each run of one label is cut out. Decoding is never told where the task changes."""
    if study.needs_label and not has_trials:
        numbers, pieces = count(1), chain(*cut(spans, fill_down(found)))
        return [replace(span, id=value and str(next(numbers)), label=value or None) for span, value in pieces]
    if study.needs_label and not is_sparse(found):
        return [replace(span, label=value or None) for span, value in chain(*cut(spans, found))]
    for span, parts in zip(spans, cut(spans, found), strict=True):
        if labels := [(part.start, value) for part, value in parts if value]:
            span.label, span.later_labels = labels[0][1], tuple(labels[1:])
    return spans


def _check_known(file: str, raw: Raw, spans: list[Span], name: str, study: Study) -> None:
    if name == study.label:
        key, is_known = "label", any(span.label for span in spans)
    else:
        key, is_known = (
            "exclude",
            any(span.get(name) for span in spans) or bool(find_column(name, list(raw.columns))),
        )
    if not is_known:
        names = [
            known
            for known in dict.fromkeys(chain(raw.columns, *(s.variables for s in spans)))
            if known != name
        ]
        raise InputError(
            f"{file} has no values for {name!r}, which `{key}` names.{suggest(name, names)}\n"
            f"Its columns and trial variables are: {listing(names)}.\n"
            "Correct the study file, or leave this file out. `gazetask inspect` lists the candidates."
        )


def _choose(raw: Raw, spans: list[Span], study: Study) -> None:
    same = spellings(span.label for span in spans if span.label)
    renamed = {fold(name): name for name in (*study.labels.keep, *study.labels.merge)}
    renamed |= {fold(old): new for new, olds in study.labels.merge.items() for old in olds}
    keep = set(map(fold, study.labels.keep))
    rules = [
        {key: set(map(fold, values)) for key, values in rule.items()} for rule in study.trials.exclude if rule
    ]
    for span in spans:
        if span.label:
            known = replace(span, variables=span.variables | {study.label or "label": span.label})
            excluded = any(all(fold(known.get(key)) in rule[key] for key in rule) for rule in rules)
            span.label = renamed.get(fold(span.label), same[span.label])
            if excluded or (keep and fold(span.label) not in keep):
                raw.skipped[EXCLUDED] += 1
                span.label = None
