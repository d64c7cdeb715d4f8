from dataclasses import replace

import numpy as np
import pytest
from gazetask.decoder import InputError
from gazetask.models.kinds import KINDS
from gazetask.streams import predict
from gazetask.streams.simulate import simulate_recording, simulate_study
from gazetask.training import Plan, evaluate, train
from gazetask.training.decisions import score_decisions
from gazetask.training.examples import collect


@pytest.fixture(scope="module")
def people():
    return simulate_study(people=5, trials_per_task=2, rate_hz=250)


def test_the_card_has_held_out_scores_and_no_names(people):
    named = [
        replace(r, name="Secret.csv", trials=tuple(replace(t, participant=f"Secret{i}") for t in r.trials))
        for i, r in enumerate(people)
    ]
    model = train(named)
    assert b"Secret" not in model.content
    assert (model.card.data.participants, model.card.data.rate_hz) == (5, 250)
    expected = evaluate(named, Plan(folds=5)).balanced_accuracy
    assert model.card.scores.balanced_accuracy == pytest.approx(expected, abs=1e-4)


def test_the_default_answers_from_two_seconds_on(people):
    table = predict(train(people), simulate_recording(["search"], seed=99))
    assert table["p_search"].is_null().to_list() == [True] * 19 + [False] * 61


def test_trials_shorter_than_the_window_still_train():
    model = train(simulate_study(people=3, trials_per_task=4, trial_s=3, rate_hz=250))
    assert model.card.scores.trial_balanced_accuracy > 0.5


def test_labels_that_differ_by_case_between_files_are_one_task(people):
    shouted = replace(
        people[0], trials=tuple(replace(t, label=t.label and t.label.upper()) for t in people[0].trials)
    )
    assert train([shouted, *people[1:]], kind="lda").tasks == ("memorize", "rate", "search")


@pytest.mark.parametrize(
    ("tasks", "options", "message"),
    [
        (["search", "search", "rate"], {}, "'rate' has too few usable trials: 1"),
        (["search", "search"], {}, "at least two"),
        (["search", "rate"] * 2, {"kind": "lda", "window_s": 20}, "shorter --window"),
        (["search", "rate"] * 2, {"kind": "svm"}, "Choose from general"),
        (["search", "rate"] * 2, {"window_s": -1}, "window must be from"),
    ],
)
def test_a_study_that_cannot_train_says_why(tasks, options, message):
    with pytest.raises(InputError, match=message):
        train([simulate_recording(tasks, rate_hz=100)], **options)


def test_live_scores_count_time_as_the_decoder_would():
    """Two trials of 10 s: one is decided rightly from 4 s on, and the other wrongly from 8 s on."""
    recording = simulate_recording(["rate", "search"], trial_s=10, rate_hz=100)
    examples = collect([recording], KINDS["general"].spec(6), stride_s=0.5)
    windows = examples.windows
    sure = windows.end_s >= np.where(windows.label == 0, 4, 8)
    answers = np.where(sure[:, None], [0.9, 0.1], 0.5).astype(np.float32)
    scores = score_decisions(examples, np.arange(len(windows)), answers, certainty=0.8)
    assert scores.time_to_decide_s == 6
    assert scores.decided_fraction == pytest.approx(8 / 20)
    assert scores.accuracy_when_decided == pytest.approx(6 / 8)
    assert scores.false_switches_per_min == pytest.approx(3)


def test_balanced_accuracy_when_decided_weighs_each_task_the_same():
    recording = simulate_recording(["rate", "search", "search", "search"], trial_s=10, rate_hz=100)
    examples = collect([recording], KINDS["general"].spec(6), stride_s=0.5)
    always_rate = np.tile(np.float32([0.9, 0.1]), (len(examples.windows), 1))
    scores = score_decisions(examples, np.arange(len(always_rate)), always_rate, certainty=0.8)
    assert (scores.accuracy_when_decided, scores.balanced_accuracy_when_decided) == pytest.approx((0.25, 0.5))
