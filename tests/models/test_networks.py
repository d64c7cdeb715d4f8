import copy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from gazetask.models.fitting import FitOptions
from gazetask.models.kinds import KINDS
from gazetask.models.model import open_session
from gazetask.streams.simulate import simulate_study
from gazetask.training.examples import collect
from gazetask.training.fit import train

torch = pytest.importorskip("torch")
from gazetask.models.networks import cole, live  # noqa: E402
from gazetask.models.networks.layers import Norm, Standardize  # noqa: E402

NETWORKS = ["timeline-cnn", "image-cnn", "live-cnn"]
DESIGNS = [(cole.TIMELINE, (1, 3, 6000)), (cole.IMAGE, (1, 180, 240))]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Threads that wait for each other crawl on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def study():
    return simulate_study(people=3, trials_per_task=2, trial_s=6.0, rate_hz=250.0)


def windows_of(study, kind, window_s=6.0):
    return collect(study, KINDS[kind].spec(window_s), stride_s=KINDS[kind].stride_s).windows


def build(design):
    return design.build(Standardize(torch.tensor(0.25), torch.tensor(2.0)), 3)


@pytest.mark.parametrize(
    ("design", "trainable", "total"), [(cole.TIMELINE, 16_946, 29_998), (cole.IMAGE, 18_525, 18_827)]
)
def test_parameter_counts_are_the_published_ones(design, trainable, total):
    layers = build(design)[1:]  # the authors standardised outside the network
    assert sum(values.numel() for values in layers.parameters()) == trainable
    assert sum(values.numel() for values in layers.state_dict().values()) == total


@pytest.mark.parametrize(("design", "shape"), DESIGNS)
def test_fast_layers_give_the_outputs_gradients_and_statistics_of_plain_ones(design, shape):
    torch.manual_seed(0)
    plain = build(design).double()
    for values in plain.parameters():
        values.data += 0.05 * torch.randn_like(values)
    fast, inputs = copy.deepcopy(plain), torch.randn(12, *shape).double()
    results = []
    for network, forward in ((plain, plain), (fast, lambda batch: design.fast(fast, batch))):
        torch.manual_seed(1)
        forward(2 * inputs[:3])
        logits = forward(inputs)
        torch.nn.functional.cross_entropy(logits, torch.arange(12) % 3).backward()
        network.eval()
        gradients = [values.grad for values in network.parameters()]
        results.append([logits, forward(inputs[:2]), *gradients, *network.buffers()])
    torch.testing.assert_close(*results, rtol=1e-7, atol=1e-10)


def test_adam_follows_the_formula_of_keras():
    weight = torch.nn.Parameter(torch.tensor(1.0).double())
    optimizer, expected, first, second = cole.KerasAdam([weight]), 1.0, 0.0, 0.0
    for step in range(1, 30):
        optimizer.descend(weight**2)
        first, second = 0.9 * first + 0.1 * 2 * expected, 0.999 * second + 0.001 * (2 * expected) ** 2
        expected -= 0.005 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * first / (second**0.5 + 0.1)
    assert weight.item() == pytest.approx(expected, abs=1e-12)


def test_norm_runs_over_the_last_axis_with_a_debiased_moving_average():
    norm, inputs = Norm(5), 0.05 * torch.randn(4, 2, 3, 5) + torch.arange(5)
    mean, variance = inputs.mean((0, 1, 2)), inputs.var((0, 1, 2), correction=0)
    torch.testing.assert_close(norm(inputs), (inputs - mean) / (variance + 1e-3).sqrt(), rtol=0, atol=1e-4)
    norm(inputs + 1)
    torch.testing.assert_close(norm.mean, (0.99 * mean + mean + 1) / 1.99)


def test_the_penalty_covers_every_kernel_but_the_last():
    network = build(cole.IMAGE)
    for values in network.parameters():
        values.data.fill_(2)
    assert cole.penalty(network).item() == pytest.approx(0.01 * 4 * (2000 + 1500 + 2448 * 6))


def test_stopping_holds_out_whole_trials_of_every_task(study):
    windows = windows_of(study, "timeline-cnn", window_s=2.0)
    rows, held = cole.hold_out_trials(windows, np.random.default_rng(0))
    assert len(windows) == len(rows) + len(held) > len(set(windows.trial))
    assert not set(windows.trial[rows]) & set(windows.trial[held])
    assert set(windows.label[rows]) == set(windows.label[held]) == {0, 1, 2}


def test_training_stops_when_patience_runs_out_and_keeps_the_best_epoch(study):
    windows, epochs = windows_of(study, "timeline-cnn"), []
    # One window under three labels: every epoch scores the same, so the first stays the best.
    validation = replace(windows.take(np.zeros(3, int)), label=np.arange(3))
    options = FitOptions(validation=validation, progress=lambda stage, done, total: epochs.append(done))
    stopped = cole.fit(replace(cole.TIMELINE, patience=3), windows, options)
    assert epochs[-1] == 1 + 3
    first = cole.fit_timeline(windows, replace(options, epochs=1))
    np.testing.assert_array_equal(stopped.predict(windows.inputs), first.predict(windows.inputs))


@pytest.mark.parametrize("design", [cole.TIMELINE, cole.IMAGE])
def test_coles_networks_learn_a_plain_difference(study, design):
    windows = windows_of(study, "timeline-cnn" if design is cole.TIMELINE else "image-cnn")
    windows = windows.take(windows.label < 2)
    windows = replace(windows, tasks=windows.tasks[:2])
    windows.inputs[windows.label == 1, :, : 2 if design is cole.TIMELINE else 90] += 30
    fitted = cole.fit(design, windows, FitOptions(epochs=40, validation=windows))
    assert (fitted.predict(windows.inputs).argmax(1) == windows.label).mean() > 0.9


def test_the_live_network_learns_from_the_trace_alone_in_a_new_person(study):
    windows = windows_of(study, "live-cnn")
    cuts, traces = live.RAW.split(windows.inputs)
    cuts[..., :-1] = 0
    traces[windows.label == 1, 1] /= 10
    traces[windows.label == 2, 0] /= 10
    fitted = live.fit_live(windows.take(windows.person > 0), FitOptions(epochs=80))
    new = windows.take(windows.person == 0)
    assert (fitted.predict(new.inputs).argmax(1) == new.label).mean() > 0.9


def test_distortion_crops_to_one_stretch_of_at_least_two_seconds():
    traces = np.tile(np.arange(180, dtype=np.float32), (200, 3, 1))
    traces[100:, :, :90] = np.nan
    kept = [row[~np.isnan(row)] for row in live.distort(traces, np.random.default_rng(0))[:, 2]]
    assert all((np.diff(row) == 1).all() for row in kept)
    assert 60 <= min(map(len, kept)) < 70 and max(map(len, kept)) == 180
    assert min(row[-1] for row in kept) < 120


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_seed_fixes_the_fit_and_its_graph_takes_any_batch(study, kind):
    windows, state = windows_of(study, kind, window_s=2.5), torch.get_rng_state()
    fitted, same, other = (KINDS[kind].fit(windows, FitOptions(seed=seed, epochs=1)) for seed in (1, 1, 2))
    inputs = windows.inputs[:5]
    assert np.array_equal(fitted.predict(inputs), same.predict(inputs))
    assert not np.array_equal(fitted.predict(inputs), other.predict(inputs))
    assert torch.equal(state, torch.get_rng_state())
    session = open_session(fitted.export().SerializeToString())
    for batch in (inputs[:1], inputs):
        answers = session.run(["probabilities"], {"inputs": fitted.prepare(batch)})[0]
        np.testing.assert_allclose(answers, fitted.predict(batch), atol=1e-5)


def test_a_timeline_trained_without_pupil_ignores_one_that_comes_live(study):
    without = [replace(recording, pupil=np.full_like(recording.pupil, np.nan)) for recording in study]
    blind, seeing = windows_of(without, "timeline-cnn"), windows_of(study, "timeline-cnn")
    fitted = cole.fit_timeline(blind, FitOptions(epochs=1))
    np.testing.assert_array_equal(fitted.predict(blind.inputs), fitted.predict(seeing.inputs))


def test_networks_decode_without_torch(study, tmp_path):
    for kind in NETWORKS:
        (tmp_path / kind).write_bytes(train(study, kind=kind, epochs=1).content)
    script = """
import sys
from gazetask.decoder.decoder import Decoder
from gazetask.models import probe
from gazetask.models.model import load_model
for path in sys.argv[1:]:
    decisions = Decoder(load_model(path), screen=probe.SCREEN).push(*probe.trace(6.5))
    print(round(next(d.span_s for d in decisions if d.probabilities)))
print("torch" in sys.modules)
"""
    result = subprocess.run(
        [sys.executable, "-c", script, *NETWORKS], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.split() == ["6", "6", "2", "False"], result.stderr
