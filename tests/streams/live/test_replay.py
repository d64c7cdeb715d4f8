import dataclasses
import uuid

import numpy as np
import pytest
from gazetask.decoder.errors import InputError
from gazetask.models import load_model
from gazetask.streams import Study, predict, read_recording
from gazetask.streams.description import describe
from gazetask.streams.live import replay
from gazetask.streams.live.lsl import pylsl
from gazetask.streams.live.replay import Replay
from gazetask.streams.recording import Trial
from gazetask.streams.simulate import simulate_recording


def subscribe(name):
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", name, timeout=30)[0], as_numpy=False)
    inlet.info(30)
    inlet.open_stream(30)
    return inlet


def pull(inlet, count):
    """At least `count` rows and their stamps, and any more that are there."""
    rows, stamps = inlet.pull_chunk(30, max_samples=count + 100, min_samples=count)
    return np.array(rows), np.array(stamps)


def play(recording, count=None, **options):
    player = Replay(recording, name=uuid.uuid4().hex, **options)
    with player.in_background():
        markers, gaze = subscribe(f"{player.name}-markers"), subscribe(player.name)
        rows, stamps = pull(gaze, count or len(recording.x))
        return describe(gaze.info().as_xml()), rows, stamps, markers


@pytest.mark.parametrize(("speed", "chunk"), [(8, 1), (1000, 1), (50, 77)])
def test_every_sample_arrives_once_with_its_timing_and_markers(speed, chunk):
    recording = simulate_recording(["search", "rate"], trial_s=2, rate_hz=2000)
    player = Replay(recording, name=uuid.uuid4().hex, speed=speed, chunk=chunk)
    with player.in_background() as playing:
        markers, gaze = subscribe(f"{player.name}-markers"), subscribe(player.name)
        playing.result(60)  # so all that follows was sent before the streams closed
    description = describe(gaze.info().as_xml())
    (rows, stamps), (texts, marked) = pull(gaze, 8000), pull(markers, 7)

    assert [channel.label for channel in description.channels] == [
        "time_ms",
        "x_px",
        "y_px",
        "pupil",
        "trial",
    ]
    assert (description.screen, description.declared_rate_hz) == (recording.screen, 2000)
    expected = [recording.time_us / 1e3, recording.x, recording.y, recording.pupil, np.repeat([1, 2], 4000)]
    np.testing.assert_array_equal(rows.T, expected)
    steps, true_steps = np.diff(stamps) * speed, np.diff(recording.time_s)
    assert (steps > true_steps - 1e-5).all()  # a busy machine may add a delay, but nothing is rushed
    assert np.mean(abs(steps - true_steps) < 1e-5) > 0.99
    assert texts.ravel().tolist() == [
        *("participant S01", "trial_start 1", "label search", "trial_end"),
        *("trial_start 2", "label rate", "trial_end"),
    ]
    assert stamps.searchsorted(marked).tolist() == [0, 0, 0, 4000, 4000, 4000, 8000]


def test_no_sample_arrives_before_it_is_due():
    player = Replay(simulate_recording(["rate"], trial_s=1, rate_hz=50), name=uuid.uuid4().hex, trials=False)
    with player.in_background():
        gaze = subscribe(player.name)
        for _ in range(20):
            assert gaze.pull_sample(30)[1] <= pylsl.local_clock()


def test_a_loop_carries_the_clock_on():
    recording = simulate_recording(["rate"], trial_s=1, rate_hz=100)
    _, rows, _, _ = play(recording, 300, speed=100, loop=True)
    np.testing.assert_array_equal(rows[:300, 1], np.tile(recording.x, 3))
    assert (np.diff(rows[:, 0]) > 0).all()
    assert rows[100, 0] - rows[99, 0] == 1000


def test_named_trials_are_counted_and_pieces_kept_apart():
    trials = (Trial(0, 10), Trial(10, 20, "a", "x"), Trial(20, 30, "a", "y"), Trial(30, 100, "b"))
    recording = dataclasses.replace(simulate_recording(["rate"], trial_s=1, rate_hz=100), trials=trials)
    _, rows, _, _ = play(recording, speed=100)
    outside, first, piece, second = rows[[0, 10, 20, 30], 4]
    assert np.isnan(outside)
    assert (first, round(piece, 3), second) == (1, 1, 2)
    assert piece != first


def test_pixels_need_no_screen_and_trials_can_be_left_out():
    recording = dataclasses.replace(simulate_recording(["rate"], trial_s=1, rate_hz=100), screen=None)
    description, rows, _, markers = play(recording, speed=100, trials=False)
    assert description.screen is None
    assert rows.shape == (100, 4)
    assert markers.pull_sample(0.2) == (None, None)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"speed": 0}, "speed must be from"),
        ({}, {"speed": float("nan")}, "speed must be from"),
        ({}, {"chunk": 0}, "chunk must have"),
        ({}, {"name": ""}, "needs a name"),
        ({"unit": "HREF units"}, {}, "can't be turned into degrees"),
        ({"time_us": np.zeros(1, np.int64)}, {}, "too few samples"),
    ],
)
def test_what_cannot_be_played_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        Replay(dataclasses.replace(simulate_recording(["rate"], trial_s=1), **changes), **options)


def test_a_label_column_is_passed_on_but_never_tells_the_decoder_where_the_task_changes(tmp_path):
    rows = [f"{ms},1,2,{'read' if ms < 3000 else 'search'}" for ms in range(0, 6000, 10)]
    (tmp_path / "P1.csv").write_text("\n".join(["time_ms,x_deg,y_deg,task", *rows, ""]))
    study = Study(label="task")
    assert [trial.label for trial in read_recording(tmp_path / "P1.csv", study).trials] == ["read", "search"]

    recording = read_recording(tmp_path / "P1.csv", study.unlabelled())
    table = predict(load_model("starter"), recording)
    assert table["span_s"].is_sorted() and table["trial"].is_null().all()
    assert [(round(at), str(marker)) for at, marker in replay._markers(recording.trials)] == [
        (0, "participant P1"),
        (0, "label read"),
        (300, "label search"),
    ]
