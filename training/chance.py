"""What chance would give, found by shuffling the trials' tasks within each person."""

import msgspec
import numpy as np

from ..decoder.jit import Floats, Ints
from .predictions import Predictions, mean_recall

SHUFFLES = 999
WIDENING = np.sqrt(2)
"""In cross-validation a chance likeness of two trials counts twice, once with each in training.
Shuffling against fixed predictions counts it once, and so shows about half the true variance."""


class PermutationTest(msgspec.Struct, frozen=True):
    """Of the balanced accuracy. Without refitting, `p` is an approximation."""

    p: float
    shuffles: int
    refitted: bool
    null_mean: float
    null_95th_percentile: float


def shuffle(label: Ints, person: Ints, count: int, rng: np.random.Generator) -> Ints:
    """(count, trials): the labels in other orders, each person keeping their own."""
    shuffled = np.tile(label, (count, 1))
    for own in (np.flatnonzero(person == one) for one in np.unique(person)):
        shuffled[:, own] = rng.permuted(shuffled[:, own], axis=1)
    return shuffled


def can_shuffle(label: Ints, person: Ints) -> bool:
    """Whether anyone did more than one task."""
    return len(set(zip(person.tolist(), label.tolist(), strict=True))) > len(np.unique(person))


def compare(observed: float, null: Floats, *, refitted: bool) -> PermutationTest:
    mean, high = float(null.mean()), float(np.quantile(null, 0.95))
    return PermutationTest(p_value(observed, null), len(null), refitted, mean, high)


def p_value(observed: float, null: Floats) -> float:
    return float((1 + np.sum(null >= observed - 1e-9)) / (1 + len(null)))


def quick_test(windows: Predictions, seed: int) -> PermutationTest | None:
    """Shuffle the tasks against the predictions as they stand. Nothing is refitted."""
    _, counts = windows.confusions(windows.trial)
    _, first = np.unique(windows.trial, return_index=True)
    label, person, said = windows.label[first], windows.person[first], counts.sum(axis=1)
    if not can_shuffle(label, person):
        return None
    shuffled = shuffle(label, person, SHUFFLES, np.random.default_rng(seed))
    sums = [(shuffled == task) @ np.c_[said[:, task], said.sum(axis=1)] for task in range(said.shape[1])]
    null = mean_recall(*np.transpose(sums))
    widened = np.clip(null.mean() + WIDENING * (null - null.mean()), 0, 1)
    return compare(windows.balanced_accuracy(), widened, refitted=False)
