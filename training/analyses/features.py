"""How Kardan et al.'s seven features differ between tasks. This describes all the data, and fits nothing."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from ...decoder.inputs.kardan import FEATURES
from ...decoder.jit import Floats, Ints
from ...models.discriminants import limit_outliers
from ...models.fitting import Windows
from ..table import Row, Table
from .statistics import Sample, bonferroni, mean_and_error, paired_t, quiet

PAIRS = list(combinations(range(len(FEATURES)), 2))
MIN_TRIALS_TO_CORRELATE = 4
HISTOGRAM_BINS = 30


@dataclass(frozen=True)
class TrialFeatures:
    """One row for each trial: the mean over its windows."""

    values: Floats
    person: Ints
    label: Ints

    @classmethod
    def of(cls, windows: Windows) -> Self:
        features = limit_outliers(windows.inputs).features(windows.inputs)
        _, first, trial = np.unique(windows.trial, return_index=True, return_inverse=True)
        values = np.column_stack([np.bincount(trial, column) / np.bincount(trial) for column in features.T])
        return cls(values, windows.person[first], windows.label[first])

    def by_person(self, task: int) -> dict[int, Floats]:
        chosen = self.label == task
        return {int(p): self.values[chosen & (self.person == p)] for p in np.unique(self.person[chosen])}

    def means(self, task: int, feature: int) -> Sample:
        return {person: float(own[:, feature].mean()) for person, own in self.by_person(task).items()}

    def summary(self, task: int, feature: int) -> Row:
        sample = self.means(task, feature)
        mean, error = mean_and_error(sample)
        return {"people": len(sample), "mean": mean, "standard_error": error}


def describe_features(windows: Windows, participants: tuple[str, ...]) -> list[Table]:
    trials, tasks, features = (
        TrialFeatures.of(windows),
        list(enumerate(windows.tasks)),
        list(enumerate(FEATURES)),
    )
    summary = [
        {"feature": name, "task": task} | trials.summary(t, f) for f, name in features for t, task in tasks
    ]
    people = [
        {"feature": name, "task": task, "participant": participants[person], "mean": mean}
        for f, name in features
        for t, task in tasks
        for person, mean in trials.means(t, f).items()
    ]
    tests = [
        {"feature": name, "first": a, "second": b} | paired_t(trials.means(i, f), trials.means(j, f))
        for f, name in features
        for (i, a), (j, b) in combinations(tasks, 2)
    ]
    return [
        Table(
            "features", "Features by task", "The mean of each person's mean, as in Kardan's Table 1.", summary
        ),
        Table("feature-people", "Features of each person", "", people, detail=True),
        Table(
            "feature-tests",
            "Differences between tasks",
            f"Paired t tests over people. Bonferroni's correction is for all {len(tests)}.",
            bonferroni(tests, len(tests)),
        ),
        _distributions(windows),
        *_correlations(trials, windows.tasks),
    ]


def _distributions(windows: Windows) -> Table:
    rows = []
    for row, measure in enumerate(("fixation_ms", "amplitude_deg")):
        values = windows.inputs[:, row]
        if np.isnan(values).all():
            continue
        edges = np.linspace(0, float(np.nanquantile(values, 0.99)), HISTOGRAM_BINS + 1)
        for t, task in enumerate(windows.tasks):
            own = values[windows.label == t]
            own = own[~np.isnan(own)]
            shares = np.histogram(own, edges)[0] / max(len(own), 1)
            bins = zip(((edges[1:] + edges[:-1]) / 2).tolist(), shares.tolist(), strict=True)
            rows += [{"measure": measure, "task": task, "centre": c, "share": share} for c, share in bins]
    note = "All events in the windows, up to the 99th percentile."
    return Table("distributions", "Fixation durations and saccade amplitudes", note, rows, detail=True)


@quiet
def _correlations(trials: TrialFeatures, tasks: tuple[str, ...]) -> list[Table]:
    groups = [
        (None, trials.values),
        *((task, trials.values[trials.label == t]) for t, task in enumerate(tasks)),
    ]
    pooled = [
        {"task": task, "feature": FEATURES[i], "other": FEATURES[j], "r": float(r[i, j])}
        for task, values in groups
        for r in [np.asarray(np.corrcoef(values.T))]
        for i, j in PAIRS
    ]
    fisher = [
        {
            person: np.arctanh(np.corrcoef(own.T))
            for person, own in trials.by_person(t).items()
            if len(own) >= MIN_TRIALS_TO_CORRELATE
        }
        for t in range(len(tasks))
    ]
    tests = [
        {"feature": FEATURES[i], "other": FEATURES[j], "first": tasks[a], "second": tasks[b]}
        | paired_t(*({p: z[i, j] for p, z in fisher[t].items() if np.isfinite(z[i, j])} for t in (a, b)))
        for a, b in combinations(range(len(tasks)), 2)
        for i, j in PAIRS
    ]
    tests = sorted((test for test in tests if not np.isnan(test["p"])), key=lambda test: test["p"])
    note = (
        f"Paired t tests of Fisher's z, over people with {MIN_TRIALS_TO_CORRELATE} or more trials of both "
        f"tasks, smallest p first. Bonferroni's correction is for {len(PAIRS)} pairs of features."
    )
    return [
        Table(
            "correlations",
            "Correlations between features",
            "Pearson's r over all trials.",
            pooled,
            detail=True,
        ),
        Table(
            "correlation-tests",
            "Correlations that differ by task",
            note,
            bonferroni(tests, len(PAIRS)),
            detail=True,
        ),
    ]
