import numpy as np
import pytest
from gazetask.training.analyses.statistics import against_chance, bonferroni, compare_groups, paired_t
from scipy import stats

NORMAL = stats.norm.ppf(np.linspace(0.05, 0.95, 10))


def sample(values):
    return dict(enumerate(values))


def test_the_test_against_chance_falls_back_where_normality_fails():
    values = 0.4 + 0.05 * NORMAL
    row = against_chance(sample(values), 1 / 3)
    assert (row["test"], row["p"]) == ("t", stats.ttest_1samp(values, 1 / 3).pvalue)
    for odd in ([*values[:9], 0.99], [1.0] * 10):
        row = against_chance(sample(odd), 0.2)
        assert (row["test"], row["p"]) == ("Wilcoxon", pytest.approx(2 / 2**10))


@pytest.mark.parametrize(("spread", "tests"), [(1, ("ANOVA", "Tukey")), (9, ("Welch", "Games-Howell"))])
def test_anova_falls_back_where_variances_differ(spread, tests):
    groups = [NORMAL, NORMAL + 2, spread * NORMAL]
    overall, pairs = compare_groups(dict(zip("abc", map(sample, groups), strict=True)))
    assert (overall["test"], pairs[0]["test"]) == tests
    assert overall["p"] == stats.f_oneway(*groups, equal_var=spread == 1).pvalue
    assert [pair["p"] < 0.01 for pair in pairs[:2]] == [True, False]
    if spread == 1:
        assert overall["eta_squared"] == pytest.approx(2 * overall["F"] / (2 * overall["F"] + 27))


def test_pairs_are_matched_by_person_and_too_little_data_gives_no_p():
    row = paired_t({1: 5.0, 2: 7.0, 3: 9.5, 4: 0.0}, {3: 9.0, 2: 6.0, 1: 3.0})
    assert (row["people"], row["p"]) == (3, pytest.approx(stats.ttest_rel([5, 7, 9.5], [3, 6, 9]).pvalue))
    rows = bonferroni([paired_t({1: 1.0}, {2: 1.0}), {"p": 0.01}, {"p": 0.5}], 3)
    np.testing.assert_allclose([row["p_corrected"] for row in rows], [np.nan, 0.03, 1])
    assert np.isnan(compare_groups({"a": {0: 1.0}, "b": {}})[0]["p"])
