"""Kardan et al.'s comparison of classifiers."""

from itertools import combinations

from ..predictions import Predictions
from ..table import Table
from .statistics import bonferroni, differences, mean_and_error, wilcoxon


def compare_models(scored: dict[str, Predictions]) -> Table:
    rows = []
    for first, second in combinations(scored, 2):
        gaps = differences(scored[first].by_person(), scored[second].by_person())
        names = {"first": first, "second": second, "people": len(gaps)}
        rows.append(names | {"accuracy_difference": mean_and_error(gaps)[0]} | wilcoxon([*gaps.values()]))
    note = "Wilcoxon's signed-rank test of each person's balanced accuracy, with Bonferroni's correction."
    return Table("comparisons", "Differences between models", note, bonferroni(rows, len(rows)))
