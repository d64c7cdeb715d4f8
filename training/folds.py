"""One fold: fit on its training trials, and predict its test trials."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ..decoder.errors import InputError
from ..decoder.jit import Ints
from ..models.fitting import FitOptions, Fitted, Progress, Windows, certainty_of, silent
from .calibration import CalibrationTrial, calibration_trials
from .splits import Fold


@dataclass(frozen=True)
class Method:
    """What is done in each fold."""

    fit: Callable[[Windows, FitOptions], Fitted]
    epochs: int | None = None
    calibrate: bool = False  # also try calibrating to each test person


class Outcome(msgspec.Struct, frozen=True):
    probabilities: bytes = b""  # float32, (test windows, tasks)
    refusal: str = ""  # why the model could not be fitted
    certainty: float | None = None  # the belief that its decisions need
    calibration: tuple[tuple[int, float, list[list[int]]], ...] = ()  # as plain values, to be saved

    def calibration_trials(self) -> list[CalibrationTrial]:
        return [CalibrationTrial(amount, s, np.array(counts)) for amount, s, counts in self.calibration]


def run_fold(windows: Windows, method: Method, fold: Fold, progress: Progress = silent) -> Outcome:
    """A task that the training trials lack gets a probability of 0."""
    if fold.labels is not None:
        windows = replace(windows, label=fold.labels[windows.trial])
    train, test = (rows_of(windows, trials) for trials in (fold.train, fold.test))
    if not len(test):
        return Outcome()
    known = np.unique(windows.label[train])
    if len(known) < 2:
        return Outcome(
            refusal="Its training trials hold under two tasks.\nRecord more, or choose another --split."
        )
    validation = None
    if fold.validation is not None:
        validation = only_tasks(windows, known, rows_of(windows, fold.validation)) or None
    try:
        fitted = method.fit(
            only_tasks(windows, known, train), FitOptions(fold.seed, method.epochs, validation, progress)
        )
    except InputError as error:
        return Outcome(refusal=str(error))
    probabilities = np.zeros((len(test), len(windows.tasks)), np.float32)
    probabilities[:, known] = fitted.predict(windows.inputs[test])
    if not np.isfinite(probabilities).all():
        return Outcome(refusal="The fit diverged. Try another --seed or --model.")
    knows_all = len(known) == len(windows.tasks)
    tried = calibration_trials(fitted, windows.take(test)) if method.calibrate and knows_all else []
    calibration = tuple((amount, seconds, counts.tolist()) for amount, seconds, counts in tried)
    return Outcome(probabilities.tobytes(), certainty=certainty_of(fitted), calibration=calibration)


def rows_of(windows: Windows, trials: Ints) -> Ints:
    return np.flatnonzero(np.isin(windows.trial, trials, kind="table"))


def only_tasks(windows: Windows, tasks: Ints, rows: Ints) -> Windows:
    """Those of `rows` that have one of these tasks, as if there were no other. `tasks` is in order."""
    part = windows.take(rows[np.isin(windows.label[rows], tasks, kind="table")])
    return replace(part, tasks=tuple(part.tasks[i] for i in tasks), label=np.searchsorted(tasks, part.label))
