from dataclasses import replace

import pytest
from gazetask.decoder import InputError
from gazetask.models import Model
from gazetask.streams import predict
from gazetask.streams.simulate import TASKS, simulate_recording, simulate_study
from gazetask.training import calibrate, train


@pytest.fixture(scope="module")
def people():
    return simulate_study(people=4, trials_per_task=3, rate_hz=250)


@pytest.fixture(scope="module")
def model(people):
    return train(people)


def newcomer(seed=77):
    return simulate_recording(TASKS * 2, seed=seed, rate_hz=250, participant="New")


def relabelled(recording, change):
    return replace(
        recording, trials=tuple(replace(t, label=t.label and change(t.label)) for t in recording.trials)
    )


def test_a_calibrated_model_is_a_whole_model_that_answers_differently(model):
    result = calibrate(model, [relabelled(newcomer(), str.upper)])
    own = Model(result.model.content)
    assert result.trials == 6 and result.after > 0.6
    assert own.card.person.labelled_s == pytest.approx(dict.fromkeys(TASKS, 16), abs=0.1)
    assert not predict(own, newcomer()).equals(predict(model, newcomer()))


def test_the_score_after_calibration_never_uses_a_trials_own_label(model):
    """With one trial of each task, and both mislabelled, only a leak could get them right."""
    recording = simulate_recording(["search", "rate"], seed=77, trial_s=120, rate_hz=250)
    result = calibrate(model, [relabelled(recording, {"search": "rate", "rate": "search"}.get)])
    assert result.after < 0.3


def test_nothing_of_the_last_person_carries_over(model):
    twice = calibrate(calibrate(model, [newcomer(5)]).model, [newcomer()]).model
    assert twice.content == calibrate(model, [newcomer()]).model.content


def test_unlabelled_gaze_calibrates_but_claims_no_accuracy(model):
    result = calibrate(model, [relabelled(newcomer(), lambda _: None)])
    assert (result.before, result.after) == (None, None)
    assert result.model.card.person.unlabelled_s == pytest.approx(48, abs=0.2)


def test_one_person_is_picked_from_a_study(model, people):
    name = people[1].trials[0].participant
    assert (
        calibrate(model, people, participant=name).model.content
        == calibrate(model, people[1:2]).model.content
    )
    for participant in (None, "nobody"):
        with pytest.raises(InputError, match="--participant"):
            calibrate(model, people, participant=participant)


def test_what_cannot_be_calibrated_is_refused(model, people):
    with pytest.raises(InputError, match="no task 'reading'"):
        calibrate(model, [relabelled(newcomer(), lambda _: "reading")])
    with pytest.raises(InputError, match="at least 2 s"):
        calibrate(model, [simulate_recording(TASKS, trial_s=1)])
    with pytest.raises(InputError, match="kind lda can't be adapted"):
        calibrate(train(people, kind="lda"), [newcomer()])


def test_unlabelled_gaze_of_one_task_does_not_erase_it(model):
    only_search = simulate_recording(["search"] * 6, seed=77, rate_hz=250)
    own = calibrate(model, [relabelled(only_search, lambda _: None)]).model
    assert own.content != model.content
    assert predict(own, only_search)["p_search"].mean() > 0.9
