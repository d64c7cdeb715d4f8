import numpy as np
import pytest
from gazetask.decoder import InputError
from gazetask.models import discriminants
from gazetask.models.fitting import FitOptions
from gazetask.models.kinds import KINDS
from gazetask.models.model import open_session
from gazetask.streams.simulate import simulate_study
from gazetask.training.examples import collect
from scipy import special, stats

BLOCKS = np.array([0, 0, 0, 0, 1, 1, 1])
KEPT = {
    "lda": (np.ones((7, 7)), True),
    "qda": (np.ones((7, 7)), False),
    "gnb-linear": (np.eye(7), True),
    "gnb-quadratic": (np.eye(7), False),
    "hybrid": (BLOCKS[:, None] == BLOCKS, True),
}


@pytest.fixture(scope="module")
def windows():
    """With tasks that overlap and differ in size, so that priors and pooling both show."""
    study = simulate_study(people=3, trials_per_task=3, rate_hz=250)
    found = collect(study, KINDS["lda"].spec(4), stride_s=1).windows
    found.label[:] = np.random.default_rng(0).choice(3, len(found), p=[0.55, 0.3, 0.15])
    return found


def matlab_posterior(features, label, kept, pooled):
    groups = [features[label == task].astype(float) for task in range(3)]
    covariances = [np.cov(group.T, ddof=1) for group in groups]
    if pooled:
        scatter = sum((len(group) - 1) * own for group, own in zip(groups, covariances, strict=True))
        covariances = [scatter / (len(features) - 3)] * 3
    densities = [
        stats.multivariate_normal(group.mean(0), own * kept).logpdf(features)
        for group, own in zip(groups, covariances, strict=True)
    ]
    return special.softmax(densities, axis=0).T


@pytest.mark.parametrize("kind", KEPT)
def test_fit_and_graph_follow_the_formulas_of_classify(windows, kind):
    fitted = KINDS[kind].fit(windows, FitOptions())
    features = fitted.prepare(windows.inputs)
    expected = matlab_posterior(features, windows.label, *KEPT[kind])
    exported = open_session(fitted.export().SerializeToString()).run(None, {"inputs": features})[0]
    np.testing.assert_allclose(fitted.predict(windows.inputs), expected, atol=1e-5)
    np.testing.assert_allclose(exported, expected, atol=1e-5)


def test_outlier_limits_come_from_the_training_windows(windows):
    train = windows.take(windows.person > 0)
    durations = train.inputs[:, 0][~np.isnan(train.inputs[:, 0])]
    recipe = discriminants.fit_lda(train, FitOptions()).recipe
    assert recipe.longest_ms == pytest.approx(durations.mean() + 3.5 * durations.std(ddof=1))
    assert recipe != discriminants.fit_lda(windows, FitOptions()).recipe


def test_a_feature_left_out_has_no_say(windows):
    fitted = discriminants.Gaussian("aaaaaaa", False, without="fixation_count")(windows, FitOptions())
    others = np.delete(fitted.prepare(windows.inputs), 3, axis=1)
    expected = matlab_posterior(others, windows.label, 1, pooled=False)
    np.testing.assert_allclose(fitted.predict(windows.inputs), expected, atol=1e-5)


@pytest.mark.parametrize("kind", KEPT)
def test_training_gaze_without_saccades_ignores_them_later(windows, kind):
    still = windows.take(np.arange(len(windows)))
    still.inputs[:, 1] = np.nan
    fitted = KINDS[kind].fit(still, FitOptions())
    np.testing.assert_allclose(fitted.predict(windows.inputs), fitted.predict(still.inputs), atol=1e-6)


def test_too_few_trials_for_a_covariance(windows):
    few = windows.take(np.r_[np.flatnonzero(windows.label != 1), np.flatnonzero(windows.label == 1)[:7]])
    with pytest.raises(InputError, match=r"'rate' has too few trials.*: 7 usable windows.*needs 8"):
        discriminants.fit_qda(few, FitOptions())
    assert discriminants.fit_lda(few, FitOptions()).predict(few.inputs).shape == (len(few), 3)
    six = windows.take(np.concatenate([np.flatnonzero(windows.label == task)[:2] for task in range(3)]))
    with pytest.raises(InputError, match=r"too few trials.*: 6 usable windows.*needs 10"):
        discriminants.fit_lda(six, FitOptions())
