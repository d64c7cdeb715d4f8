import json
import random

import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest
from gazetask.decoder import InputError
from gazetask.decoder.inputs import General
from gazetask.models import Model, load_model
from gazetask.models.adapt import population_of
from gazetask.models.card import METADATA_KEY
from gazetask.models.export import export
from gazetask.models.linear import Linear
from gazetask.models.probe import probe_inputs
from gazetask.streams import predict, read_recording


@pytest.fixture(scope="module")
def starter():
    return load_model("starter")


def test_a_model_is_plain_onnx_with_a_json_card(starter):
    graph = onnx.load_from_string(starter.content)
    onnx.checker.check_model(graph, full_check=True)
    card = json.loads({entry.key: entry.value for entry in graph.metadata_props}[METADATA_KEY])
    answers = onnxruntime.InferenceSession(starter.content).run(None, {"inputs": probe_inputs(starter.spec)})
    assert (card["format"], card["tasks"]) == (1, ["memorize", "rate", "search"])
    np.testing.assert_allclose(answers[0], card["probe"], atol=1e-4)


def test_the_starter_credits_its_data_and_states_its_limits(starter):
    assert "Cole" in starter.card.notes and "picture onset" in starter.card.notes
    assert 0.45 < starter.card.scores.balanced_accuracy < 0.6


def test_the_starter_is_unsure_of_reading(starter, shared):
    for path in sorted((shared / "data/reading").glob("*.csv.gz")):
        states = predict(starter, read_recording(path))["state"]
        assert (states == "unsure").sum() > 4 * (states == "ok").sum()


@pytest.mark.parametrize("seed", range(12))
def test_any_damage_is_noticed(starter, seed):
    content, at = bytearray(starter.content), random.Random(seed).randrange(len(starter.content))
    content[at] ^= 4
    with pytest.raises(InputError, match=r"damaged|no gazetask card"):
        Model(bytes(content if seed % 3 else content[:at]))


def test_a_changed_pipeline_is_noticed(starter, monkeypatch):
    fill = General.fill
    monkeypatch.setattr(General, "fill", lambda self, window, out: fill(self, window._replace(span_s=5), out))
    with pytest.raises(InputError, match="does not give the answers that it gave"):
        Model(starter.content)


def test_a_newer_format_asks_for_an_upgrade(starter):
    with pytest.raises(InputError, match="newer gazetask"):
        Model(starter.content.replace(b'{"format":1,', b'{"format":9,'))


def test_a_missing_model_names_the_cure(tmp_path):
    with pytest.raises(InputError, match="gazetask train"):
        load_model(tmp_path / "none.onnx")


def test_an_export_that_differs_from_its_fit_is_refused(starter, monkeypatch):
    fitted, inputs = population_of(starter), probe_inputs(starter.spec)[:, None]
    card = msgspec.structs.replace(starter.card, notes="")
    np.testing.assert_allclose(export(fitted, card, inputs).card.probe, starter.card.probe, atol=1e-5)
    monkeypatch.setattr(Linear, "predict", lambda self, inputs: np.full((3, 3), 1 / 3))
    with pytest.raises(RuntimeError, match="differs from the fitted one"):
        export(fitted, card, inputs)
