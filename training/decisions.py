"""Scoring held-out predictions as live use would: through the belief, and by the decisions it makes."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
import numpy as np

from ..decoder.belief import Belief
from ..decoder.jit import Floats, Ints, Singles
from ..decoder.settings import CERTAINTY
from .examples import Examples

EVIDENCE_S = (1, 2, 3, 4, 5, 6, 8, 12, 18, 24, 36, 60)


class EvidencePoint(msgspec.Struct, frozen=True):
    """How often the most believed task is right, this long into a trial."""

    seconds: float
    balanced_accuracy: float
    trials: int


class DecisionScores(msgspec.Struct, frozen=True):
    """Times are known to the stride between scored windows. Warming up counts as time undecided."""

    certainty: float
    time_to_decide_s: float | None  # the median, over the trials that were ever decided
    trials_decided_fraction: float
    decided_fraction: float  # of the time
    accuracy_when_decided: float | None  # the share of decided time with the right task
    balanced_accuracy_when_decided: float | None  # the same if every task took equally long
    false_switches_per_min: float  # decisions for a wrong task that was not the last one decided
    by_evidence: list[EvidencePoint]


def score_decisions(
    examples: Examples, rows: Ints, probabilities: Singles, *, certainty: float = CERTAINTY
) -> DecisionScores:
    """`rows` are held-out rows of `examples.windows`, each once; `probabilities` has a row for each."""
    windows, order = examples.windows, np.argsort(rows)
    rows, probabilities = rows[order], probabilities[order]
    starts = np.flatnonzero(np.diff(windows.segment[rows])) + 1
    belief = Belief(len(windows.tasks), window_s=windows.spec.window_s, certainty=certainty)
    stride_s = examples.stride_s or 0.0
    first_s, false_switches = [], 0
    decided_s, right_s, total_s = np.zeros((3, len(windows.tasks)))  # for each true task
    calls = defaultdict(list)
    for part, answers in zip(np.split(rows, starts), np.split(probabilities, starts), strict=True):
        label, times_s, last = windows.label[part[0]], windows.end_s[part], None
        held_s = np.minimum(np.diff(times_s, append=times_s[-1]), stride_s)
        for time_s, lasts_s in zip(_follow(belief, times_s, answers, stride_s), held_s, strict=True):
            if round(time_s) in EVIDENCE_S and abs(time_s - round(time_s)) < 0.05:
                calls[round(time_s)].append((label, np.argmax(belief.values) == label))
            if belief.decision is not None:
                if last is None:
                    first_s.append(time_s)
                false_switches += belief.decision not in (last, label)
                last = belief.decision
                decided_s[label] += lasts_s
                right_s[label] += lasts_s * (last == label)

    for trial, label in dict(zip(windows.trial[rows], windows.label[rows], strict=True)).items():
        total_s[label] += examples.trials[trial].duration_s
    weight = 1 / total_s.clip(1e-9)
    points = []
    for seconds, pairs in sorted(calls.items()):
        labels, right = np.array(pairs).T
        if len(set(labels)) == len(windows.tasks):
            accuracy = np.mean(np.bincount(labels, right) / np.bincount(labels))
            points.append(EvidencePoint(float(seconds), float(accuracy), len(pairs)))
    return DecisionScores(
        certainty=certainty,
        time_to_decide_s=float(np.median(first_s)) if first_s else None,
        trials_decided_fraction=len(first_s) / (len(starts) + 1),
        decided_fraction=float(decided_s.sum() / total_s.sum()),
        accuracy_when_decided=float(right_s.sum() / decided_s.sum()) if decided_s.any() else None,
        balanced_accuracy_when_decided=float(right_s @ weight / (decided_s @ weight))
        if decided_s.any()
        else None,
        false_switches_per_min=float(false_switches / total_s.sum() * 60),
        by_evidence=points,
    )


def _follow(belief: Belief, times_s: Floats, answers: Singles, stride_s: float) -> Iterator[float]:
    """Bring the belief up to each window of one segment in turn. Missing windows had poor signal."""
    belief.reset()
    hop_s = times_s[0]
    for time_s, answer in zip(times_s.tolist(), answers.tolist(), strict=True):
        while stride_s and (hop_s := hop_s + stride_s) < time_s - stride_s / 2:
            belief.update(round(hop_s * 1e6), None)
        belief.update(round(time_s * 1e6), answer)
        hop_s = time_s
        yield time_s
