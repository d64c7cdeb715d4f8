"""The figures of one model, from its held-out predictions."""

import msgspec
import numpy as np
from scipy.special import ndtr, stdtrit

from ..decoder.jit import Ints
from .calibration import CalibrationPoint, pool_calibration
from .chance import PermutationTest, quick_test
from .decisions import DecisionScores, score_decisions
from .examples import Examples
from .exclusions import Exclusion, list_exclusions, poor_fraction
from .experiment import Experiment
from .folds import Outcome
from .predictions import LEAST_PROBABILITY, Predictions, accuracy, balanced_accuracy

RESAMPLES = 2000
BINS = 10


class PersonScores(msgspec.Struct, frozen=True):
    participant: str
    balanced_accuracy: float | None  # over the tasks that they did; None without a full window
    accuracy: float | None
    trial_balanced_accuracy: float
    trial_accuracy: float
    tasks: int
    trials: int
    windows: int


class ConfidenceBin(msgspec.Struct, frozen=True):
    confidence: float
    accuracy: float
    share: float


class Reliability(msgspec.Struct, frozen=True):
    """Whether the probabilities mean what they say. Each task weighs the same."""

    expected_error: float
    brier: float
    log_loss: float
    bins: list[ConfidenceBin]


class Scores(msgspec.Struct, frozen=True, kw_only=True):
    """Accuracies are fractions, pooled over all held-out data. Intervals are None for one person."""

    kind: str
    balanced_accuracy: float
    interval: tuple[float, float] | None
    accuracy: float
    trial_balanced_accuracy: float
    trial_interval: tuple[float, float] | None
    trial_accuracy: float
    windows: int  # each counted once, however often it was tested
    trials: int
    poor_window_fraction: float
    confusion: list[list[int]]  # rows are the true tasks
    trial_confusion: list[list[int]]
    people: list[PersonScores]
    folds: list[float]  # each one's balanced accuracy
    reliability: Reliability
    permutation: PermutationTest | None
    excluded: list[Exclusion]
    decisions: DecisionScores | None  # None for whole trials
    calibration: list[CalibrationPoint]  # to a person


def score(experiment: Experiment, kind: str, predictions: Predictions, outcomes: list[Outcome]) -> Scores:
    design, plan, examples = experiment.design, experiment.plan, experiment.examples(experiment.kinds[kind])
    windows, calls = predictions.scored(), predictions.calls()
    permutation = (
        experiment.refitted_test(kind, windows) if plan.permutations else quick_test(windows, plan.seed)
    )
    first_repeat = outcomes[: len(outcomes) // experiment.split.repeats]
    (with_windows, by_window), (people, by_trial) = (p.confusions(p.person) for p in (windows, calls))
    own = dict(zip(with_windows, by_window, strict=True))
    return Scores(
        kind=kind,
        balanced_accuracy=windows.balanced_accuracy(),
        interval=interval(by_window),
        accuracy=accuracy(by_window.sum(axis=0)),
        trial_balanced_accuracy=calls.balanced_accuracy(),
        trial_interval=interval(by_trial),
        trial_accuracy=accuracy(by_trial.sum(axis=0)),
        windows=len(np.unique(windows.row)),
        trials=len(np.unique(calls.trial)),
        poor_window_fraction=poor_fraction(examples),
        confusion=by_window.sum(axis=0).tolist(),
        trial_confusion=by_trial.sum(axis=0).tolist(),
        people=[
            PersonScores(
                design.participants[person],
                float(balanced_accuracy(own[person])) if person in own else None,
                accuracy(own[person]) if person in own else None,
                float(balanced_accuracy(counts)),
                accuracy(counts),
                tasks=int(counts.any(axis=1).sum()),
                trials=len(np.unique(calls.trial[calls.person == person])),
                windows=len(np.unique(windows.row[windows.person == person])),
            )
            for person, counts in zip(people, by_trial, strict=True)
        ],
        folds=list(windows.balanced_accuracies(windows.fold).values()),
        reliability=reliability(windows),
        permutation=permutation,
        excluded=list_exclusions(examples, predictions.trial),
        decisions=None if plan.whole_trials else _decisions(examples, predictions, outcomes),
        calibration=pool_calibration(tried for one in first_repeat for tried in one.calibration_trials()),
    )


def _decisions(examples: Examples, predictions: Predictions, outcomes: list[Outcome]) -> DecisionScores:
    """From the first time that each window was tested."""
    rows, first = np.unique(predictions.row, return_index=True)
    certainty = float(np.median([one.certainty for one in outcomes if one.certainty is not None]))
    return score_decisions(examples, rows, predictions.probabilities[first], certainty=certainty)


def interval(counts: Ints) -> tuple[float, float] | None:
    """95% for the pooled balanced accuracy, by resampling the people in (people, true, predicted)."""
    people = len(counts)
    if people < 2:
        return None
    drawn = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    # Plain percentiles are too narrow with few people, so they move out as Student's t does.
    tail = ndtr(np.sqrt(people / (people - 1)) * stdtrit(people - 1, 0.025))
    low, high = np.quantile(balanced_accuracy(np.tensordot(drawn, counts, 1)), [tail, 1 - tail])
    return float(low), float(high)


def reliability(windows: Predictions) -> Reliability:
    probabilities, label = windows.probabilities.astype(np.float64), windows.label
    weight = 1 / np.bincount(label)[label]
    weight /= weight.sum()
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == label
    which = np.minimum(confidence * BINS, BINS - 1).astype(int)
    shares, claimed, reached = (np.bincount(which, weight * v).tolist() for v in (1, confidence, right))
    truth = probabilities[np.arange(len(label)), label]
    return Reliability(
        expected_error=float(np.abs(np.subtract(claimed, reached)).sum()),
        brier=float(weight @ ((probabilities**2).sum(axis=1) - 2 * truth + 1)),
        log_loss=float(weight @ -np.log(np.maximum(truth, LEAST_PROBABILITY))),
        bins=[ConfidenceBin(c / s, r / s, s) for s, c, r in zip(shares, claimed, reached, strict=True) if s],
    )
