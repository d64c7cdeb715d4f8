"""The papers' tests, from SciPy, each as the cells of a row. What the data leave undefined is NaN."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import combinations
from typing import ParamSpec, TypeVar

import numpy as np
from scipy import stats

from ..table import Row

ALPHA = 0.05
Sample = Mapping[int, float]
"""A value for each person, or for each repeat."""

P = ParamSpec("P")
R = TypeVar("R")


def quiet(test: Callable[P, R]) -> Callable[P, R]:
    """SciPy and NumPy warn where a sample is tiny or constant. The NaN that they return says as much."""

    @wraps(test)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        with warnings.catch_warnings(action="ignore"):
            return test(*args, **kwargs)

    return run


@quiet
def mean_and_error(sample: Sample) -> tuple[float, float]:
    values = list(sample.values())
    return float(np.mean(values)), float(stats.sem(values))


def differences(first: Sample, second: Sample) -> dict[int, float]:
    return {key: first[key] - second[key] for key in first if key in second}


@quiet
def paired_t(first: Sample, second: Sample) -> Row:
    values = list(differences(first, second).values())
    t, p = stats.ttest_1samp(values, 0) if len(set(values)) > 1 else (np.nan, np.nan)
    return {"people": len(values), "difference": float(np.mean(values)), "t": float(t), "p": float(p)}


@quiet
def wilcoxon(values: Sequence[float]) -> Row:
    """Whether the values centre on 0."""
    rounded = np.round(values, 12)  # or ties between accuracies hang on their last bit
    statistic, p = stats.wilcoxon(rounded) if rounded.any() else (np.nan, 1.0 if len(values) else np.nan)
    return {"statistic": float(statistic), "p": float(p)}


def bonferroni(rows: list[Row], tests: int) -> list[Row]:
    return [row | {"p_corrected": float(np.minimum(row["p"] * tests, 1))} for row in rows]


@quiet
def against_chance(sample: Sample, chance: float) -> Row:
    """Student's t, or Wilcoxon's test where Shapiro-Wilk rejects normality or can't be run."""
    values = np.array(list(sample.values()))
    normal_p = float(stats.shapiro(values).pvalue) if len(values) > 2 and np.ptp(values) else np.nan
    if normal_p >= ALPHA:
        t, p = stats.ttest_1samp(values, chance)
        return {"shapiro_p": normal_p, "test": "t", "statistic": float(t), "p": float(p)}
    return {"shapiro_p": normal_p, "test": "Wilcoxon"} | wilcoxon((values - chance).tolist())


@quiet
def compare_groups(samples: Mapping[str, Sample]) -> tuple[Row, list[Row]]:
    """One-way ANOVA with Tukey's HSD, or Welch's with Games-Howell where Levene rejects equal variance."""
    groups = [np.array(list(sample.values())) for sample in samples.values()]
    levene_p = f = p = eta_squared = np.nan
    pair_p, equal = np.full((len(groups), len(groups)), np.nan), True
    if min(map(len, groups)) > 1 and any(np.ptp(group) for group in groups):
        levene_p = stats.levene(*groups, center="mean").pvalue
        equal = not levene_p < ALPHA or not all(np.ptp(group) for group in groups)  # Welch divides by each
        f, p = stats.f_oneway(*groups, equal_var=equal)
        pair_p = stats.tukey_hsd(*groups, equal_var=equal).pvalue
        pooled = np.concatenate(groups)
        eta_squared = 1 - sum(len(group) * group.var() for group in groups) / (len(pooled) * pooled.var())
    figures = {"levene_p": levene_p, "F": f, "eta_squared": eta_squared, "p": p}
    overall = {"test": "ANOVA" if equal else "Welch"} | {name: float(v) for name, v in figures.items()}
    pairs = [
        {"first": a, "second": b, "accuracy_difference": float(groups[i].mean() - groups[j].mean())}
        | {"test": "Tukey" if equal else "Games-Howell", "p": float(pair_p[i, j])}
        for (i, a), (j, b) in combinations(enumerate(samples), 2)
    ]
    return overall, pairs
