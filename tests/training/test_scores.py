import numpy as np
import pytest
from gazetask.training.chance import quick_test, shuffle
from gazetask.training.predictions import Predictions
from gazetask.training.scores import interval, reliability
from sklearn import metrics


def predictions(probabilities, label, *, trial=None, person=None, fold=None, full=None, span_s=None):
    rows = np.arange(len(label))
    given = {"fold": fold, "person": person, "trial": trial, "full": full, "span_s": span_s}
    usual = {"fold": 0 * rows, "person": 0 * rows, "trial": rows, "full": rows >= 0, "span_s": 0 * rows + 6}
    fields = {name: usual[name] if value is None else np.array(value) for name, value in given.items()}
    return Predictions(row=rows, label=np.array(label), probabilities=np.array(probabilities), **fields)


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    said, label = rng.dirichlet([1, 1, 1], 500), rng.choice(3, 500, p=[0.6, 0.3, 0.1])
    scored, weight = predictions(said, label), 1 / np.bincount(label)[label]
    assert scored.balanced_accuracy() == pytest.approx(metrics.balanced_accuracy_score(label, said.argmax(1)))
    assert (scored.confusions(scored.person)[1][0] == metrics.confusion_matrix(label, said.argmax(1))).all()
    assert reliability(scored).log_loss == pytest.approx(metrics.log_loss(label, said, sample_weight=weight))
    assert reliability(scored).brier == pytest.approx(
        metrics.brier_score_loss(label, said, sample_weight=weight)
    )


def test_a_model_that_is_too_sure_has_that_much_expected_error():
    assert reliability(predictions([[0.9, 0.1]] * 4, [0, 0, 0, 1])).expected_error == pytest.approx(0.4)


def test_a_call_is_the_mean_log_probability_of_full_windows_or_else_the_longest_window():
    said = [[0.001, 0.999], [0.8, 0.2], [0.8, 0.2], [0.01, 0.99], [0.1, 0.9], [0.7, 0.3], [0.9, 0.1]]
    calls = predictions(
        said, [0] * 7, trial=[0, 0, 0, 0, 1, 1, 0], fold=[0, 0, 0, 0, 0, 0, 1],
        full=[False, True, True, True, False, False, True], span_s=[3, 6, 6, 6, 2, 4, 6],
    ).calls()  # fmt: skip
    odds = (4 * 4 / 99) ** (1 / 3)  # a vote or a plain mean would go the other way
    np.testing.assert_allclose(calls.probabilities[:, 0], [odds / (1 + odds), 0.7, 0.9])


def test_the_interval_covers_the_truth_and_resamples_people_not_windows():
    rng = np.random.default_rng(0)
    hits = rng.binomial(1000, rng.beta(6, 4, (200, 10, 1)), (200, 10, 2))
    counts = np.where(np.eye(2, dtype=bool), hits[..., None], 1000 - hits[..., None])
    covered = [low <= 0.6 <= high for low, high in map(interval, counts)]
    assert 0.9 <= np.mean(covered) <= 0.99
    assert interval(counts[0, :1]) is None


def test_shuffles_keep_each_persons_tasks():
    label, person = np.array([0, 0, 1, 2, 2, 1]), np.array([0, 0, 0, 1, 1, 1])
    orders = shuffle(label, person, 50, np.random.default_rng(0))
    assert (np.sort(orders.reshape(50, 2, 3)) == [[0, 0, 1], [1, 2, 2]]).all()
    assert len(np.unique(orders, axis=0)) == 9


def test_the_quick_test_counts_trials_and_gives_no_credit_for_knowing_the_person():
    trial = np.repeat(np.arange(4), 100)
    assert quick_test(predictions(np.eye(2)[trial % 2], trial % 2, trial=trial), 0).p > 0.1
    person = np.repeat([0, 1], 100)
    label = np.where(np.arange(200) % 10, person, 1 - person)
    guessed = predictions(np.eye(2)[person], label, person=person)
    assert guessed.balanced_accuracy() == pytest.approx(0.9)
    assert quick_test(guessed, 0).p == 1
    assert quick_test(predictions(np.eye(2)[label], label, person=person), 0).p == 0.001
    assert quick_test(predictions(np.eye(2)[person], person, person=person), 0) is None
