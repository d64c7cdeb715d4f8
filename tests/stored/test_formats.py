"""Files as a release saved them, from simulated gaze. Every later release must open them as they are."""

import json
from pathlib import Path

import polars as pl
import pytest
import pyxdf
from gazetask.models import load_model
from gazetask.streams import load_study, predict, read_recording
from gazetask.training import calibrate

FIRST = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("kind", ["lda", "general"])
def test_a_model_opens_which_checks_its_answers_to_the_probe(kind):
    model = load_model(FIRST / f"{kind}.onnx")
    assert (model.card.kind, model.tasks, model.spec.window_s) == (kind, ("memorize", "rate", "search"), 2.4)


def test_a_session_gives_what_went_out_live_and_can_calibrate():
    model, recording = load_model(FIRST / "general.onnx"), read_recording(FIRST / "session.xdf")
    streams = {stream["info"]["name"][0]: stream for stream in pyxdf.load_xdf(FIRST / "session.xdf")[0]}
    live = [
        json.loads(body)
        for topic, body in streams["gazetask-messages"]["time_series"]
        if topic == "prediction"
    ]
    expected = {one["time_s"]: one["probabilities"]["rate"] for one in live if one["probabilities"]}
    table = predict(model, recording).filter(pl.col("time_s").is_in(list(expected)))
    assert len(expected) == 6
    assert dict(table["time_s", "p_rate"].rows()) == pytest.approx(expected, abs=1e-4)
    assert calibrate(model, [recording]).model.card.person.labelled_s == {
        "memorize": 0,
        "rate": 3,
        "search": 3,
    }


def test_a_study_file_gives_its_trials():
    study = load_study(FIRST / "study.toml")
    (path,) = study.paths()
    labelled = [trial for trial in read_recording(path, study).trials if trial.label]
    assert [(trial.id, trial.label, trial.stop - trial.start) for trial in labelled] == [("2", "view", 300)]
