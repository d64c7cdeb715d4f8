import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from gazetask.decoder import InputError
from gazetask.decoder.inputs import Kardan
from gazetask.models.kinds import KINDS, Kind
from gazetask.streams.simulate import simulate_study
from gazetask.training.evaluation import evaluate
from gazetask.training.examples import collect
from gazetask.training.plan import Plan
from scipy.spatial import KDTree

LDA = ("lda",)


@dataclass(frozen=True)
class Memory:
    """Answers as the nearest training window was labelled, so any leak between the sides shows in full."""

    tree: KDTree
    spread: np.ndarray
    answers: np.ndarray

    def predict(self, inputs):
        return self.answers[self.tree.query(inputs / self.spread)[1]]


class Memorizing(Kind):
    def fit(self, windows, options):
        spread = windows.inputs.std(axis=0)
        return Memory(KDTree(windows.inputs / spread), spread, np.eye(len(windows.tasks))[windows.label])


MEMORIZING = Memorizing("", Kardan())


@pytest.fixture(scope="module")
def shuffled(edited):
    """Long trials whose labels say nothing."""
    study, rng = (
        simulate_study(people=6, trials_per_task=10, trial_s=20, rate_hz=60),
        np.random.default_rng(0),
    )
    labels = iter(
        rng.permutation([trial.label for recording in study for trial in recording.trials]).tolist()
    )
    return edited(study, lambda t: {"label": next(labels), "variables": {"block": str(int(t.id) % 3)}})


@pytest.mark.parametrize("split", ["participant", "trial", "within", "cole", "block"])
def test_shuffled_labels_score_at_chance(shuffled, split, monkeypatch):
    monkeypatch.setitem(KINDS, "memory", MEMORIZING)
    result = evaluate(
        shuffled, Plan(kinds=("lda", "memory"), split=split, repeats=20 if split == "within" else None)
    )
    for scores in result.models.values():
        assert scores.balanced_accuracy == pytest.approx(1 / 3, abs=0.06)
        assert scores.permutation.p > 0.01
    assert result.split.same_people_on_both_sides == (split != "participant")
    assert any("same people" in warning for warning in result.warnings) == (split != "participant")


def test_a_split_by_window_would_not(shuffled):
    windows = collect(shuffled, MEMORIZING.spec(6), stride_s=0.5).windows
    test = np.arange(len(windows)) % 10 == 5
    said = MEMORIZING.fit(windows.take(~test), None).predict(windows.inputs[test])
    assert np.mean(said.argmax(axis=1) == windows.label[test]) > 0.5


def test_several_models_share_their_folds_and_the_first_leads(viewers):
    both, alone = (
        evaluate(viewers, Plan(kinds=kinds, split="trial", folds=2)) for kinds in (("qda", "lda"), LDA)
    )
    assert both.models["lda"] == alone.models["lda"]
    printed = json.loads(both.to_json(), parse_constant=pytest.fail)
    assert printed["balanced_accuracy"] == both.models["qda"].balanced_accuracy > 0.9
    assert printed["trial_balanced_accuracy"] == both.models["qda"].trial_balanced_accuracy
    assert [(row["first"], row["people"]) for row in both.analyses[0].rows] == [("qda", 5)]


def test_the_refitted_test_finds_chance_under_shuffles_and_a_real_effect_above_it(viewers):
    test = evaluate(viewers, Plan(kinds=LDA, folds=2, permutations=55)).models["lda"].permutation
    assert (test.refitted, test.shuffles, test.p) == (True, 55, 1 / 56)
    assert test.null_mean == pytest.approx(1 / 3, abs=0.04)


def test_two_people_with_one_long_trial_a_task_at_30_hz():
    result = evaluate(simulate_study(people=2, trials_per_task=1, trial_s=60, rate_hz=30))
    assert result.balanced_accuracy > 0.7
    assert result.models[result.model].trials == 6
    assert any("only 2 people" in warning for warning in result.warnings)


def test_a_task_that_only_one_person_did_is_never_got_right(viewers, edited):
    study = edited(viewers, lambda t: {"label": None} if t.label == "rate" and t.participant != "S01" else {})
    result = evaluate(study, Plan(kinds=LDA))
    scores = result.models["lda"]
    assert scores.confusion[1][1] == 0 < sum(scores.confusion[1])
    assert result.balanced_accuracy == pytest.approx(2 / 3, abs=0.05)
    assert [person.tasks for person in scores.people] == [3, 2, 2, 2, 2]
    assert [(e.reason, e.trials) for e in scores.excluded] == [("no label", 16)]
    assert any("tests 'rate' with none of it in training" in warning for warning in result.warnings)


def test_trials_shorter_than_the_window(viewers, edited, monkeypatch):
    study = edited(viewers, lambda t: {"stop": t.start + 1000})
    with pytest.raises(InputError, match="shorter --window"):
        evaluate(study, Plan(kinds=LDA))
    whole = evaluate(study, Plan(kinds=LDA, whole_trials=True))
    assert (whole.plan.window_s, whole.models["lda"].windows) == (4, 60)
    monkeypatch.setitem(KINDS, "early", replace(KINDS["lda"], min_span_s=2))
    early = evaluate(study, Plan(kinds=("early",)))
    assert early.balanced_accuracy == early.trial_balanced_accuracy > 0.8
    assert any("No trial fills a window" in warning for warning in early.warnings)


def test_whoever_is_too_small_for_one_model_is_skipped_for_all(viewers):
    rare = [trial for trial in viewers[0].trials if trial.label == "rate"][2:]
    study = [replace(viewers[0], trials=tuple(t for t in viewers[0].trials if t not in rare)), *viewers[1:]]
    result = evaluate(study, Plan(kinds=("lda", "qda"), split="within", repeats=2))
    assert list(result.split.skipped) == ["S01"]
    assert "qda can't be fitted. The task 'rate' has too few trials" in result.split.skipped["S01"]
    assert [len(scores.people) for scores in result.models.values()] == [4, 4]


def test_loss_that_follows_the_task_is_counted_and_warned_of(viewers):
    assert not evaluate(viewers, Plan(kinds=LDA)).warnings
    study = [replace(recording, x=recording.x.copy()) for recording in viewers]
    for recording in study:
        for trial in [trial for trial in recording.trials if trial.label == "search"][:3]:
            recording.x[trial.start + 300 : trial.stop - 300] = np.nan
    result = evaluate(study, Plan(kinds=LDA))
    assert [(e.reason, e.task, e.trials, e.windows) for e in result.models["lda"].excluded] == [
        ("poor signal", "search", 15, 75)
    ]
    assert result.poor_window_fraction == 0.25
    assert sum("alone predicts the task" in warning for warning in result.warnings) == 2


def test_lda_on_real_scene_viewing(shared):
    result = evaluate(shared / "data/scene-tasks/study.toml", Plan(kinds=LDA))
    assert result.balanced_accuracy == pytest.approx(0.42, abs=0.03)
    assert len(result.models["lda"].people) == 17
