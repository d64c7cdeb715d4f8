"""What `evaluate` makes of real gaze whose labels mean nothing, and of a signal planted in one channel."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from gazetask.streams.recording import Recording, Trial
from gazetask.training.evaluation import evaluate
from gazetask.training.plan import Plan, Workers
from gazetask.training.source import recordings_of

from .common import Row, shared, show

SHUFFLES = 40
SPLITS = {"participant": None, "trial": None, "within": 5, "cole": None, "block": None}
"""With the number of repeats, where the default would take too long."""


def shuffled(recording: Recording, samples: int, tasks: str, rng: np.random.Generator) -> Recording:
    """Cut into trials of this many samples, with the tasks dealt at random."""
    edges = range(0, len(recording.x) + 1, samples)
    labels = rng.permutation(np.resize(list(tasks), len(edges) - 1)).tolist()
    trials = [
        Trial(start, stop, str(i), labels[i], recording.trials[0].participant, {"block": str(i % 3)})
        for i, (start, stop) in enumerate(pairwise(edges))
    ]
    return replace(recording, trials=tuple(trials))


def shuffled_labels() -> list[Row]:
    """The headset study in trials of 20 s, each with about 28 overlapping windows."""
    recordings, rng = (
        list(recordings_of(shared() / "data/headset-tasks/study.toml")),
        np.random.default_rng(0),
    )
    studies, rows = [[shuffled(r, 600, "abc", rng) for r in recordings] for _ in range(SHUFFLES)], []
    for split, repeats in SPLITS.items():
        plan = Plan(kinds=("lda",), split=split, repeats=repeats)
        scores = [evaluate(study, plan, workers=Workers(jobs=1)).models["lda"] for study in studies]
        accuracies = [s.balanced_accuracy for s in scores]
        mean, error = np.mean(accuracies), np.std(accuracies, ddof=1) / SHUFFLES**0.5
        alarms = f"p <= 0.05 in {sum(s.permutation.p <= 0.05 for s in scores)} of {SHUFFLES}"
        rows.append(
            Row(f"Shuffled labels, split by {split}", f"{mean:.1%} ± {error:.1%}", "chance 33.3%", alarms)
        )
    return rows


def planted_signal() -> list[Row]:
    """Scene viewing with shuffled labels, and then one task's gaze moved down by 400 pixels."""
    rng, study = np.random.default_rng(0), []
    for recording in list(recordings_of(shared() / "data/scene-tasks/study.toml"))[:6]:
        recording = shuffled(replace(recording, y=recording.y.copy()), 6000, "ab", rng)
        for trial in recording.trials:
            recording.y[trial.start : trial.stop] += 400 * (trial.label == "b")
        study.append(replace(recording, trials=recording.trials[:24]))
    plan = Plan(kinds=("timeline-cnn",), folds=2, epochs=15, analyses=("cole",))
    return [
        Row(
            f"Signal planted in y, subset {row['subset']}",
            f"{row['balanced_accuracy']:.1%} ± {row['accuracy_se']:.1%}",
            "chance 50%",
            f"p = {row['p']:.2g}",
        )
        for row in evaluate(study, plan, workers=Workers(jobs=1)).analyses[0].rows
    ]


def run() -> list[Row]:
    return shuffled_labels() + planted_signal()


if __name__ == "__main__":
    show(run())
