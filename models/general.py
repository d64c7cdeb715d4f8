"""Fitting the default model: a shrunken linear discriminant that tells tasks from differences between people.

Task means are estimated within people, so that a task that a few people did most does not take on
their traits. Each feature is shrunk by how little it separates the tasks. The strength of that
shrinkage, and the temperature that calibrates the probabilities, come from cross-validation inside
the training data.
"""

from typing import NamedTuple

import numpy as np

from ..decoder.inputs import GeneralCuts
from ..decoder.inputs.general import CUTS_S, LAYOUT_END, MOTION_END
from ..decoder.jit import Floats, Ints, Singles
from .fitting import FitOptions, Windows
from .linear import CLIP, Head, Linear, discriminant, rows_near, softmax

PENALTIES = np.array([(0.05, 1.0), (0.1, 5.0), (0.2, 40.0), (0.8, 8.0)])
"""Candidates: the ridge on every feature, and how much more falls on the many features of steps."""
TIE = 0.02
"""Candidates whose log loss is within about this of the best are blended: picking one is mostly luck."""
UNTESTED = np.array([0.2, 10.0]), 0.3, 0.55
"""The penalty, temperature and accuracy to assume where the data are too few to test any."""
TEMPERATURES = np.geomspace(0.02, 1.5, 32)
INNER_FOLDS = 5
MORE_DATA = 1.15
"""The folds are fitted to four fifths of the data, so the temperature they find is too cautious."""
PULL = 0.2
"""Draws people's offsets towards zero, which also settles studies where each person did one task."""
FACTORS = 40
MIN_SD = 0.005
NOVELTY_QUANTILE = 0.9
MIN_NOVELTY_LIMIT = 1.5
"""For each feature: a few alike people must not make every newcomer look strange."""


class Sums(NamedTuple):
    """All that a discriminant needs to know of a set of rows."""

    counts: Floats  # (people, tasks)
    totals: Floats  # (people, tasks, features)
    products: Floats  # (features, features)


def fit_general(windows: Windows, options: FitOptions) -> Linear:
    recipe = windows.spec.recipe
    assert isinstance(recipe, GeneralCuts)
    longest_s = _longest_common_span(windows)
    spans_s = [span_s for span_s in CUTS_S if span_s < longest_s / 1.25] + [longest_s]
    heads = []
    for span_s in spans_s:
        rows, window = rows_near(windows.inputs, span_s)
        heads.append(
            _fit_head(span_s, rows, windows.label[window], windows.person[window], windows.trial[window])
        )
    return Linear(recipe.whole, tuple(heads))


def _longest_common_span(windows: Windows) -> float:
    """The longest span that most trials of every task reach, so that a trial's length is no clue."""
    longest = np.full(windows.trial.max() + 1, -np.inf)
    np.maximum.at(longest, windows.trial, windows.inputs[:, 0, -1])
    trials = (np.unique(windows.trial[windows.label == task]) for task in range(len(windows.tasks)))
    return float(np.exp(min(np.quantile(longest[of_task], 0.5, method="lower") for of_task in trials)))


def _fit_head(span_s: float, rows: Singles, label: Ints, person: Ints, trial: Ints) -> Head:
    balance = 1 / np.bincount(label)[label] / (label.max() + 1)
    centre = balance @ rows[:, :-1]
    scores = rows[:, :-1] - centre
    scale = 1 / np.maximum(np.sqrt(balance @ scores**2), MIN_SD)
    scores = np.clip(scores * scale, -CLIP, CLIP)
    novelty = np.einsum("wf,wf->w", scores, scores)
    limits = [np.quantile(novelty[label == task], NOVELTY_QUANTILE) for task in range(label.max() + 1)]
    limit = max(*limits, MIN_NOVELTY_LIMIT * len(centre))

    person = np.unique(person, return_inverse=True)[1]
    fold = _inner_folds(label, person, trial)
    parts = [_sum(scores, label, person, fold == k) for k in range(fold.max() + 1)]
    whole = Sums(*(np.sum(values, axis=0) for values in zip(*parts, strict=True)))
    penalty, temperature, accuracy = (
        _tune(whole, parts, scores, label, fold, balance) if len(parts) > 1 else UNTESTED
    )

    means, across, within = _moments(whole)
    ridge = _ridge(means, *penalty)
    weights, biases = discriminant(means, np.linalg.solve(across + np.diag(ridge), means.T))
    return Head(
        np.array(span_s), centre, scale, temperature * weights, temperature * biases, np.array(limit),
        np.array(temperature), np.array(accuracy), means, *_factorize(within, ridge),
    )  # fmt: skip


def _inner_folds(label: Ints, person: Ints, trial: Ints) -> Ints:
    """Groups of people if every task can spare them, else groups of trials, else one fold."""
    turn = np.zeros_like(trial)
    for task in range(label.max() + 1):
        turn[label == task] = np.unique(trial[label == task], return_inverse=True)[1]
    for fold in (person % INNER_FOLDS, turn % INNER_FOLDS):
        if all(np.ptp(fold[label == task]) for task in range(label.max() + 1)):
            return fold
    return np.zeros_like(trial)


def _sum(scores: Floats, label: Ints, person: Ints, chosen: np.ndarray) -> Sums:
    shape = person.max() + 1, label.max() + 1
    cell, rows = np.ravel_multi_index((person[chosen], label[chosen]), shape), scores[chosen]
    totals = np.zeros((np.prod(shape), rows.shape[1]))
    for index in np.unique(cell):
        totals[index] = rows[cell == index].sum(axis=0)
    counts = np.bincount(cell, minlength=len(totals)).astype(float)
    return Sums(counts.reshape(shape), totals.reshape(*shape, -1), rows.T @ rows)


def _moments(sums: Sums) -> tuple[Floats, Floats, Floats]:
    """Task means, then the covariance round them: across people, and with each one's offset taken out."""
    counts, by_task, by_person = sums.counts, sums.totals.sum(axis=0), sums.totals.sum(axis=1)
    of_task, of_person = counts.sum(axis=0), counts.sum(axis=1)
    pull = 1 / (of_person + PULL * of_person.mean())
    means = np.linalg.solve(
        np.diag(of_task) - (counts.T * pull) @ counts, by_task - (counts.T * pull) @ by_person
    )
    residuals = by_person - counts @ means
    cross = by_task.T @ means
    across = (sums.products - cross - cross.T + (means.T * of_task) @ means) / counts.sum()
    within = across - (residuals.T * (2 * pull - of_person * pull**2)) @ residuals / counts.sum()
    return means, across, within


def _ridge(means: Floats, strength: float, on_motion: float) -> Floats:
    separation = means.var(axis=0) + 1e-9
    ridge = strength / (separation / np.quantile(separation, 0.9) + 0.1)
    ridge[LAYOUT_END:MOTION_END] *= on_motion
    return np.asarray(ridge)


def _tune(
    whole: Sums, parts: list[Sums], scores: Floats, label: Ints, fold: Ints, balance: Floats
) -> tuple[Floats, float, float]:
    """The penalty and temperature with the least balanced log loss on left-out folds, and the accuracy."""
    logits = np.empty((len(PENALTIES), len(label), label.max() + 1))
    for k, part in enumerate(parts):
        means, across, _ = _moments(Sums(*(a - b for a, b in zip(whole, part, strict=True))))
        left_out = scores[fold == k]
        for i, penalty in enumerate(PENALTIES):
            weights, biases = discriminant(
                means, np.linalg.solve(across + np.diag(_ridge(means, *penalty)), means.T)
            )
            logits[i, fold == k] = left_out @ weights + biases
    some = np.arange(len(label))[:: max(1, len(label) // 2000)]
    right = softmax(TEMPERATURES[:, None, None, None] * logits[:, some])[
        :, :, np.arange(len(some)), label[some]
    ]
    losses = -np.log(right + 1e-4) @ (balance[some] / balance[some].sum())
    blend = softmax(-losses.min(axis=0) / TIE)
    accuracy = blend @ (logits.argmax(axis=2) == label) @ balance
    temperature = MORE_DATA * blend @ TEMPERATURES[losses.argmin(axis=0)]
    return np.exp(blend @ np.log(PENALTIES)), float(temperature), float(accuracy)


def _factorize(covariance: Floats, ridge: Floats) -> tuple[Floats, Floats]:
    """The directions that matter beside the ridge, and a diagonal for the rest: a small file."""
    root = np.sqrt(ridge)
    values, vectors = np.linalg.eigh(covariance / np.outer(root, root))
    factors = root[:, None] * vectors[:, -FACTORS:] * np.sqrt(np.maximum(values[-FACTORS:], 0))
    return factors, ridge + np.maximum(np.diag(covariance) - (factors**2).sum(axis=1), 0)
