"""What every kind of model must do: fit, export, reload, predict and serve, with the same answers."""

import pickle
import uuid

import numpy as np
import onnx
import pytest
from gazetask.decoder import Settings
from gazetask.models.fitting import FitOptions
from gazetask.models.kinds import KINDS
from gazetask.models.model import load_model
from gazetask.streams.live.client import Subscriber
from gazetask.streams.live.replay import Replay
from gazetask.streams.live.service import Service
from gazetask.streams.offline import predict
from gazetask.streams.output import save_model
from gazetask.streams.simulate import simulate_recording, simulate_study
from gazetask.training.examples import collect
from gazetask.training.fit import train

LEAST_ACCURACY = {
    "general": 0.8, "general-pupil": 0.8,
    "lda": 0.8, "qda": 0.8, "gnb-linear": 0.8, "gnb-quadratic": 0.8, "hybrid": 0.8,
    "timeline-cnn": None, "image-cnn": None, "live-cnn": None,  # one epoch teaches a network nothing
}  # fmt: skip
"""On a simulated viewer. A new kind fails the tests until it has its place here."""


@pytest.fixture(scope="module")
def study():
    return simulate_study(people=2, trials_per_task=2, trial_s=8, rate_hz=250)


def served(model, recording, count, settings):
    name = f"contract-{uuid.uuid4().hex}"
    with (
        Service(model, streams=[name], settings=settings, publish="tcp://127.0.0.1:*") as service,
        Subscriber(service.address, topics=("prediction", "status")) as subscriber,
    ):
        assert subscriber.receive(30), "the subscription never took hold"
        predictions = []
        with Replay(recording, name=name, speed=200, chunk=50).in_background():
            for _ in range(count + 120):  # statuses come four times a second
                message = subscriber.receive(30)
                service.wait(0)
                predictions += [message] * (message.topic == "prediction")
                if len(predictions) == count:
                    break
        return predictions


@pytest.mark.parametrize("kind", KINDS)
def test_contract(kind, study, tmp_path):
    least_accuracy = LEAST_ACCURACY[kind]
    viewer = simulate_recording(["search", "rate", "memorize"], seed=9, trial_s=8, rate_hz=250)
    spec, settings = KINDS[kind].spec(6), Settings(hop_s=1)
    fitted = KINDS[kind].fit(
        collect(study, spec, stride_s=KINDS[kind].stride_s).windows, FitOptions(epochs=1)
    )
    unseen = collect([viewer], spec, stride_s=1).windows
    expected = pickle.loads(pickle.dumps(fitted)).predict(unseen.inputs)
    np.testing.assert_allclose(expected.sum(axis=1), 1, atol=1e-5)
    assert np.ptp(expected, axis=0).max() > 1e-4, "the answers do not depend on the gaze"
    if least_accuracy:
        assert np.mean(expected.argmax(axis=1) == unseen.label) >= least_accuracy

    save_model(train(study, kind=kind, epochs=1), tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    model = load_model(tmp_path / "model.onnx")
    assert (model.card.kind, model.tasks) == (kind, unseen.tasks)
    assert model.spec.recipe == fitted.recipe

    table = predict(model, viewer, settings=settings)
    offline = table.select(f"p_{task}" for task in model.tasks).to_numpy()
    np.testing.assert_allclose(offline[~np.isnan(offline[:, 0])], expected, atol=1e-4)

    live = served(model, viewer, len(table), settings)
    assert [message.time_s for message in live] == pytest.approx(table["time_s"].to_list())
    answers = [[(m.probabilities or {}).get(task, np.nan) for task in model.tasks] for m in live]
    np.testing.assert_allclose(answers, offline, atol=1e-5)
