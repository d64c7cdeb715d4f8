"""What models said about held-out windows, and the two ways to count it: by window and by trial."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..decoder.jit import Bools, Floats, Ints, Singles
from ..models.fitting import Windows
from .folds import Outcome, rows_of
from .splits import Fold

LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Predictions:
    """One entry each time that a window was tested, in order of fold, then of time."""

    row: Ints  # of the windows
    fold: Ints
    person: Ints
    trial: Ints
    label: Ints
    full: Bools
    span_s: Floats
    probabilities: Singles

    @classmethod
    def of(cls, windows: Windows, folds: list[Fold], outcomes: list[Outcome]) -> Self:
        """Folds whose model could not be fitted give nothing."""
        parts = [
            rows_of(windows, fold.test[: 0 if outcome.refusal else None])
            for fold, outcome in zip(folds, outcomes, strict=True)
        ]
        row = np.concatenate(parts)
        probabilities = np.frombuffer(b"".join(outcome.probabilities for outcome in outcomes), np.float32)
        return cls(
            row, np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            windows.person[row], windows.trial[row], windows.label[row], windows.full[row],
            np.minimum(windows.end_s[row], windows.spec.window_s),
            probabilities.reshape(-1, len(windows.tasks)),
        )  # fmt: skip

    def take(self, rows: Bools | Ints) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def scored(self) -> Self:
        """The full windows. In a study that has none, each trial's longest window."""
        return self.take(self.full) if self.full.any() else self.calls()

    def calls(self) -> Self:
        """One entry for each trial in each fold.

        It has the mean log probability of the trial's full windows, or its longest window if none is full.
        """
        _, call = np.unique(self.fold * (self.trial.max() + 1) + self.trial, return_inverse=True)
        longest = np.lexsort((self.span_s, self.full, call))[np.cumsum(np.bincount(call)) - 1]
        counted = self.full.copy()
        counted[longest] = True
        logs = np.log(np.maximum(self.probabilities, LEAST_PROBABILITY), dtype=np.float64)
        sums = np.column_stack([np.bincount(call, column * counted) for column in logs.T])
        odds = np.exp(sums / np.bincount(call, counted)[:, None])
        return replace(self.take(longest), probabilities=odds / odds.sum(axis=1, keepdims=True))

    def confusions(self, group: Ints) -> tuple[Ints, Ints]:
        """The groups that occur, and the counts of each: (groups, true task, predicted task)."""
        groups, index = np.unique(group, return_inverse=True)
        tasks = self.probabilities.shape[1]
        cell = (index * tasks + self.label) * tasks + self.probabilities.argmax(axis=1)
        return groups, np.bincount(cell, minlength=len(groups) * tasks**2).reshape(-1, tasks, tasks)

    def balanced_accuracy(self) -> float:
        return float(balanced_accuracy(self.confusions(self.person)[1].sum(axis=0)))

    def by_person(self) -> dict[int, float]:
        return self.balanced_accuracies(self.person)

    def balanced_accuracies(self, group: Ints) -> dict[int, float]:
        groups, counts = self.confusions(group)
        return dict(zip(groups.tolist(), balanced_accuracy(counts).tolist(), strict=True))


def balanced_accuracy(counts: Ints) -> Floats:
    """The mean recall of the tasks that occur, from counts of (..., true task, predicted task)."""
    return mean_recall(np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-1))


def mean_recall(hits: Ints, totals: Ints) -> Floats:
    mean: Floats = (hits / np.maximum(totals, 1)).sum(axis=-1) / (totals > 0).sum(axis=-1)
    return mean


def accuracy(counts: Ints) -> float:
    return float(np.trace(counts) / counts.sum())
