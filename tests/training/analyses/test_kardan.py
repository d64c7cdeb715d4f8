from dataclasses import replace

import numpy as np
import pytest
from gazetask.decoder import InputError
from gazetask.decoder.inputs.kardan import FEATURES
from gazetask.models.fitting import Windows
from gazetask.models.kinds import KINDS
from gazetask.streams.simulate import STYLES, simulate_recording
from gazetask.training.analyses.features import describe_features
from gazetask.training.analyses.response_times import read_times
from gazetask.training.evaluation import evaluate
from gazetask.training.plan import Plan


def analyses(study, **settings):
    return {table.name: table.rows for table in evaluate(study, Plan(kinds=("lda",), **settings)).analyses}


def test_the_analyses_find_what_the_simulator_put_in(viewers):
    found = analyses(viewers, analyses=("kardan",))
    means = {(row["feature"], row["task"]): row["mean"] for row in found["features"]}
    for task, style in STYLES.items():
        assert means["fixation_mean_ms", task] == pytest.approx(1000 * style.fixation_s[0], rel=0.2)
    assert all(
        row["p_corrected"] < 0.05 for row in found["feature-tests"] if row["feature"] == "fixation_count"
    )
    pair = {"task": None, "feature": "fixation_mean_ms", "other": "fixation_count"}
    assert [row["r"] < -0.8 for row in found["correlations"] if pair.items() <= row.items()] == [True]
    assert [row["without"] for row in found["feature-drops"]] == list(FEATURES)
    by_length = {row["window_s"]: row["balanced_accuracy"] for row in found["shortened"]}
    assert list(by_length) == [1, 2, 3, 4, 6]
    assert by_length[1] < by_length[6]


def test_only_the_feature_that_differs_costs_accuracy(edited):
    """All trials are of one style, and every other one has its gaze stretched."""
    study = [
        simulate_recording(["memorize"] * 12, seed=i, rate_hz=250, participant=f"S{i}") for i in range(4)
    ]
    for recording in study:
        for trial in recording.trials[::2]:
            for gaze, centre in ((recording.x, 512), (recording.y, 384)):
                gaze[trial.start : trial.stop] = centre + (gaze[trial.start : trial.stop] - centre) * 1.5
    study = edited(study, lambda trial: {"label": "wide" if int(trial.id) % 2 else "narrow"})
    drops = {row["without"]: row["drop"] for row in analyses(study, analyses=("kardan",))["feature-drops"]}
    assert max(drops, key=drops.get) == "amplitude_mean_deg"
    assert drops["amplitude_mean_deg"] > 0.05


def test_a_correlation_that_differs_by_task_comes_first():
    rng, trial = np.random.default_rng(0), np.arange(400)
    label, inputs = trial % 2, np.full((400, 2, 30), np.nan, np.float32)
    shift = rng.normal(size=(400, 1))
    inputs[:, 0, :20] = 250 + 20 * shift + rng.normal(0, 30, (400, 20))
    inputs[:, 1, :20] = 6 + np.where(label, 1, -1)[:, None] * shift + rng.normal(0, 0.5, (400, 20))
    windows = Windows(
        ("a", "b"), KINDS["lda"].spec(6), inputs, label, trial // 50, trial, trial, trial, trial >= 0
    )
    first, second, *_ = describe_features(windows, tuple("ABCDEFGH"))[-1].rows
    assert (first["feature"], first["other"], first["people"]) == (
        "fixation_mean_ms",
        "amplitude_mean_deg",
        8,
    )
    assert first["p_corrected"] < 0.001 < second["p_corrected"]


def test_the_control_removes_what_only_came_after_the_response():
    """Search trials look like the others for 4 s, until the response, and differ from then on."""
    study = []
    for person in range(4):
        styles = ["memorize", "rate", "memorize", "memorize"] * 8
        r = simulate_recording(styles, seed=person, trial_s=4, rate_hz=250, participant=f"S{person}")
        trials = tuple(
            replace(t, stop=t.stop + 1000, label="other" if i % 2 else "search", variables={"RT": "3900"})
            for i, t in enumerate(r.trials[::2])
        )
        study.append(replace(r, time_us=np.arange(len(r.x)) * 4000, trials=trials))
    found = analyses(study, response_time=("search", "RT"), simulations=2)
    row = found["response-times"][0]
    assert row["whole_accuracy"] > 0.95
    assert row["cut_accuracy"] == pytest.approx(0.5, abs=0.15)
    before, after = (row["mean"] for row in found["response-features"][:2])
    assert before > after + 50
    with pytest.raises(InputError, match="--response-time names 'serach'"):
        analyses(study, response_time=("serach", "RT"))


def test_response_times_as_labs_write_them():
    assert read_times(["1500", "", "-1", "NA"], "RT", 8)[0].tolist() == [1.5, np.inf, np.inf, np.inf]
    assert read_times(["1.5", "7"], "RT", 8)[0].tolist() == [1.5, 7]
    assert read_times(["250"], "rt_ms", 300)[0].tolist() == [0.25]
    assert read_times(["1 200,5", "900,25"], "rt_ms", 8)[0].tolist() == [1.2005, 0.90025]
    with pytest.raises(InputError, match=r"'1,500'.*decimal mark or a thousands mark"):
        read_times(["1,500"], "RT", 8)
