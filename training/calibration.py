"""Calibration to a person, and what it gains. A trial that was used to calibrate is never scored."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from ..decoder.errors import InputError
from ..decoder.jit import Ints
from ..models.adapt import UNLABELLED, CalibrationData, adapt, personalize, population_of
from ..models.fitting import Fitted, Progress, Windows, silent
from ..models.linear import Linear
from ..models.model import Model
from ..streams.spelling import fold, listing
from .source import Source, recordings_of

FOLDS = 10
TRIALS_PER_TASK = (1, 2, 3, 5, 10)
SPARE_TRIALS = 2
DRAWS = 8


class Calibration(NamedTuple):
    """`before` and `after` are balanced accuracies on the person's labelled trials, each left out in turn.

    They are None with fewer than two labelled trials. With few trials they are rough.
    """

    model: Model
    trials: int
    before: float | None
    after: float | None


def calibrate(
    model: Model, study: Source, *, participant: str | None = None, progress: Progress = silent
) -> Calibration:
    """Adapt a model to the one person in a study, or to `participant`. Trials need no labels."""
    windows = _windows_of(model, study, participant, progress)
    own = adapt(model, windows)
    labelled = windows.take(windows.label != UNLABELLED)
    trials, turn = np.unique(labelled.trial, return_inverse=True)
    if len(trials) < 2:
        return Calibration(own, len(trials), None, None)
    population, counts = population_of(model), np.zeros((3, len(model.tasks)))
    for k in range(min(FOLDS, len(trials))):
        left_out = turn % FOLDS == k
        counts += _count(population, labelled.take(~left_out), labelled.take(left_out))
    return Calibration(own, len(trials), *_balanced(counts))


def _windows_of(model: Model, study: Source, participant: str | None, progress: Progress) -> Windows:
    tasks = {fold(task): task for task in model.tasks}
    people: dict[str, str] = {}
    data = CalibrationData(model, None)
    for recording in recordings_of(study, progress):
        for trial in recording.trials:
            people.setdefault(fold(trial.participant), trial.participant)
            if participant is None or fold(participant) == fold(trial.participant):
                data.start(recording.geometry())
                label = trial.label and tasks.get(fold(trial.label), trial.label)
                data.push(*recording.samples(trial.start, trial.stop), label)
    if fold(participant) not in people if participant else len(people) > 1:
        raise InputError(
            f"Calibration is for one person, and the study has {listing(people.values())}.\n"
            "Name one of them with --participant."
        )
    data.finish()
    return data.windows()


class CalibrationTrial(NamedTuple):
    """One held-out person, calibrated on this many trials of each task, summed over random draws."""

    trials_per_task: int
    seconds: float
    counts: Ints  # for each task: windows scored, right before, right after


class CalibrationPoint(msgspec.Struct, frozen=True):
    """Balanced accuracies, pooled over the people who have enough trials of every task."""

    trials_per_task: int
    seconds: float
    people: int
    before: float
    after: float


def calibration_trials(fitted: Fitted, held_out: Windows) -> list[CalibrationTrial]:
    """Try each amount of calibration on each held-out person who has trials to spare."""
    if not isinstance(fitted, Linear):
        return []
    results = []
    for person in np.unique(held_out.person):
        own, random = held_out.take(held_out.person == person), np.random.default_rng(person)
        by_task = [np.unique(own.trial[own.label == task]) for task in range(len(own.tasks))]
        trial_s = np.mean([own.end_s[own.trial == trial].max() for trial in np.unique(own.trial)])
        for amount in TRIALS_PER_TASK:
            if min(map(len, by_task)) >= amount + SPARE_TRIALS:
                draws = [
                    [random.choice(trials, amount, replace=False) for trials in by_task] for _ in range(DRAWS)
                ]
                chosen = [np.isin(own.trial, draw) for draw in draws]
                counts = np.sum([_count(fitted, own.take(used), own.take(~used)) for used in chosen], axis=0)
                results.append(CalibrationTrial(amount, float(amount * len(by_task) * trial_s), counts))
    return results


def pool_calibration(results: Iterable[CalibrationTrial]) -> list[CalibrationPoint]:
    by_amount = defaultdict(list)
    for result in results:
        by_amount[result.trials_per_task].append(result)
    return [
        CalibrationPoint(
            amount,
            float(np.mean([result.seconds for result in group])),
            len(group),
            *_balanced(np.sum([result.counts for result in group], axis=0)),
        )
        for amount, group in sorted(by_amount.items())
    ]


def _count(population: Linear, calibration: Windows, test: Windows) -> Ints:
    """Score full windows, and the last window of a trial that has none."""
    last = np.diff(test.trial, append=-1) != 0
    test = test.take(test.full | (last & ~np.isin(test.trial, test.trial[test.full])))
    right = [
        linear.predict(test.inputs).argmax(axis=1) == test.label
        for linear in (population, personalize(population, calibration))
    ]
    return np.array([np.bincount(test.label, kept, len(test.tasks)) for kept in (None, *right)], np.int64)


def _balanced(counts: np.ndarray) -> tuple[float, float]:
    scored = counts[0] > 0
    before, after = (counts[1:, scored] / counts[0, scored]).mean(axis=1)
    return float(before), float(after)
