import numpy as np
import pytest
from gazetask.streams.recording import Recording, Trial
from gazetask.training.evaluation import evaluate
from gazetask.training.plan import Plan


def analyses(study, **settings):
    result = evaluate(study, Plan(analyses=("cole",), **settings))
    return result, {table.name: table.rows for table in result.analyses}


def planted(person):
    """Noise in every channel. Each trial has a twin in the other task, which differs only by a higher y."""
    rng, trials, samples = np.random.default_rng(person), 4, 50
    x, y, pupil = rng.normal(0, 0.02, (3, trials // 2, samples)).cumsum(axis=2).repeat(2, axis=1)
    y[1::2] += 5
    pieces = [Trial(i * samples, (i + 1) * samples, str(i), "ab"[i % 2], f"P{person}") for i in range(trials)]
    time_us = np.arange(trials * samples) * 20_000
    return Recording(
        f"P{person}", time_us, x.ravel(), y.ravel(), 1200 + 50 * pupil.ravel(), "deg", None, (*pieces,)
    )


def test_a_signal_planted_in_one_channel_is_found_there_and_only_there():
    study = [planted(person) for person in range(4)]
    _, found = analyses(study, kinds=("image-cnn",), window_s=1, folds=2, epochs=10)
    accuracy = {row["subset"]: row["balanced_accuracy"] for row in found["subsets"]}
    assert {subset for subset, value in accuracy.items() if value > 0.7} == {"XYP", "ØYP", "XYØ", "ØYØ"}
    assert {subset for subset, value in accuracy.items() if value == 0.5} == {"XØP", "XØØ", "ØØP"}
    assert [row["family"] for row in found["subset-anovas"]] == ["one channel removed", "one channel alone"]


def test_two_task_subsets_tell_which_tasks_are_alike(viewers, edited):
    study = edited(viewers, lambda t: {"label": "odd" if t.label == "rate" else "ab"[int(t.id) % 2]})
    result, found = analyses(study, kinds=("lda",), split="cole")
    accuracy = {(row["analysis"], row["subset"]): row["balanced_accuracy"] for row in found["subsets"]}
    assert accuracy["two tasks, refitted", "a / b"] < 0.7
    assert accuracy["two tasks, refitted", "a / odd"] > 0.9
    counts = np.array(result.models["lda"].confusion)[::2, ::2]
    assert accuracy["two tasks, recalculated", "a / odd"] == pytest.approx(
        np.mean(counts.diagonal() / counts.sum(1)), abs=0.02
    )
    assert {row["n"] for row in found["subsets"] if "refitted" in row["analysis"]} == {10}
    assert found["subset-anovas"][0]["p"] < 0.001
