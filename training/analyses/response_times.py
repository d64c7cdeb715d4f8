"""Kardan et al.'s control: cut every task's trials to one task's response times, and classify again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.inputs.kardan import FEATURES
from ...decoder.jit import Floats
from ...models.fitting import Windows
from ...streams.readers.delimited import to_numbers
from ...streams.recording import Recording, Trial
from ...streams.spelling import fold
from ..examples import TrialSummary, collect
from ..experiment import Experiment, longest_trial_s
from ..folds import Method
from ..table import Table
from .features import TrialFeatures
from .kardan import LDA, discriminants


def control(experiment: Experiment, task: str, column: str) -> list[Table]:
    design, plan, recordings = experiment.design, experiment.plan, list(experiment.recordings())
    spec = LDA.spec(longest_trial_s(recordings))
    uncut = collect(recordings, spec, stride_s=None)
    timed = design.label == design.tasks.index(task)
    own_s = np.full(len(timed), np.inf)
    own_s[timed], unit = read_times(np.array(design.column(column))[timed].tolist(), column, spec.window_s)

    def part(times_s: Floats, *, after: bool = False) -> Windows:
        return collect(cut(recordings, uncut.trials, times_s, after=after), spec, stride_s=None).windows

    methods = {name: Method(fit) for name, fit in discriminants(experiment).items()}
    name, fit = next(iter(discriminants(experiment).items()))
    methods[f"{name} without fixation_count"] = Method(replace(fit, without="fixation_count"))

    def accuracies(windows: Windows, stage: str) -> list[float]:
        return [
            experiment.predict(windows, m, f"{n}, {stage}").balanced_accuracy() for n, m in methods.items()
        ]

    rng, simulated = np.random.default_rng(plan.seed), []
    for number in range(plan.simulations):
        times_s = own_s.copy()
        for person in np.unique(design.person):
            own = design.person == person
            pool = own_s[timed & own] if (timed & own).any() else own_s[timed]
            for other in (own & (design.label == label) for label in np.unique(design.label[~timed])):
                times_s[other] = np.resize(rng.permutation(pool), other.sum())
        simulated.append(accuracies(part(times_s), f"simulation {number + 1} of {plan.simulations}"))
    whole = accuracies(uncut.windows, "whole trials")
    low, median, high = np.quantile(simulated, [0.025, 0.5, 0.975], axis=0).tolist()
    rows = [
        {"model": name, "whole_accuracy": whole[i], "cut_accuracy": median[i], "low": low[i], "high": high[i]}
        for i, name in enumerate(methods)
    ]
    note = (
        f"Each {task} trial ends at its {column}, read as {unit}, and each other trial at one of that "
        f"person's, drawn at random. The median and middle 95% of {plan.simulations} balanced accuracies."
    )
    halves = {"before": TrialFeatures.of(part(own_s)), "after": TrialFeatures.of(part(own_s, after=True))}
    features = [
        {"feature": feature, "part": name} | half.summary(design.tasks.index(task), f)
        for f, feature in enumerate(FEATURES)
        for name, half in halves.items()
    ]
    return [
        Table("response-times", "Trials cut to response times", note, rows),
        Table(
            "response-features",
            f"Features of {task} before and after the response",
            "Means over people.",
            features,
        ),
    ]


def read_times(texts: list[str], column: str, longest_s: float) -> tuple[Floats, str]:
    """Seconds, and the texts' unit. A trial without a response (no number above 0) gets infinity."""
    cells = pl.DataFrame({column: [text if re.search(r"\d", text) else "" for text in texts]})
    numbers, unreadable = to_numbers(
        "The study", cells, cure="Give --response-time a column of plain numbers."
    )
    if unreadable:
        raise InputError(f"{column} must hold plain numbers such as 1250.5, and {unreadable} are not.")
    values = numbers[column].fill_null(0).to_numpy()
    if not (values > 0).any():
        raise InputError(f"No trial of that task has a response time in {column}. Check --response-time.")
    in_ms = column.endswith("_ms") or (
        not column.endswith("_s") and np.median(values[values > 0]) > longest_s
    )
    return np.where(
        values > 0, values / (1000 if in_ms else 1), np.inf
    ), "milliseconds" if in_ms else "seconds"


def cut(
    recordings: Sequence[Recording], trials: list[TrialSummary], times_s: Floats, *, after: bool
) -> Iterator[Recording]:
    """The recordings with only what came before, or after, each trial's time. Every trial keeps its place."""
    limits_s = {_key(t.file, t, t.task): s for t, s in zip(trials, times_s, strict=True)}
    for recording in recordings:
        pieces = []
        ends_us: dict[object, float] = {}
        for trial in recording.trials:
            key = _key(recording.name, trial, trial.label)
            time_us = np.maximum.accumulate(recording.time_us[trial.start : trial.stop])
            if key in limits_s and len(time_us):
                end_us = ends_us.setdefault(key, time_us[0] + limits_s[key] * 1e6)
                border = trial.start + int(np.searchsorted(time_us, end_us))
                trial = replace(trial, start=border) if after else replace(trial, stop=border)
            pieces.append(trial)
        yield replace(recording, trials=tuple(pieces))


def _key(file: str, trial: Trial | TrialSummary, task: str | None) -> object:
    return file, fold(trial.participant), trial.id, task and fold(task), *trial.variables.items()
