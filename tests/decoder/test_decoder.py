import numpy as np
import pytest
from gazetask.decoder import Decoder, InputError, Settings, Spec
from gazetask.decoder.inputs import Kardan
from gazetask.models import load_model
from gazetask.streams.simulate import simulate_recording
from hypothesis import given
from hypothesis import strategies as st


class BySaccadeSize:
    """Any object with these three names will do as a model."""

    tasks = ("small", "large")
    spec = Spec(Kardan())

    def predict(self, inputs):
        large = np.clip(inputs[:, 4] / 5.5, 0, 1)
        return np.column_stack([1 - large, large])


@pytest.fixture(scope="module")
def starter():
    return load_model("starter")


def test_states_from_warming_up_to_a_decision(staircase):
    decisions = Decoder(BySaccadeSize()).push(*staircase())
    assert [d.state for d in decisions] == ["warming_up"] * 59 + ["ok"] * 21
    assert (decisions[58].probabilities, decisions[58].task) == (None, None)
    assert decisions[59].task == "large"
    assert decisions[59].probabilities["large"] == pytest.approx(5 / 5.5, abs=0.01)


def test_certainty_sets_the_bar(staircase):
    last = Decoder(BySaccadeSize(), settings=Settings(certainty=0.99)).push(*staircase())[-1]
    assert (last.state, last.task) == ("unsure", None)


@pytest.mark.parametrize(("lost_ms", "state"), [(2400, "ok"), (2401, "poor_signal")])
def test_over_two_fifths_lost_is_poor_signal_and_margins_do_not_count(staircase, lost_ms, state):
    time_s, x, y = staircase(seconds=6)
    x[1000 : 1000 + lost_ms] = np.nan
    last = Decoder(BySaccadeSize()).push(time_s, x, y)[-1]
    assert last.state == state
    assert (last.probabilities is None) == (state == "poor_signal")


def test_looking_away_is_poor_signal_within_a_second(staircase):
    time_s, x, y = staircase(seconds=20)
    x[8000:12000] = np.nan
    states = {round(d.time_s, 1): d.state for d in Decoder(BySaccadeSize()).push(time_s, x, y)}
    assert [states[second] for second in (8, 9, 12, 16)] == ["ok", "poor_signal", "poor_signal", "ok"]


def test_a_rate_too_low_to_decode_is_poor_signal(staircase):
    assert Decoder(BySaccadeSize()).push(*staircase(rate_hz=10))[-1].state == "poor_signal"


@given(
    seed=st.integers(0, 99), rate_hz=st.sampled_from([30, 250, 1000]), longest=st.sampled_from([3, 70, 2500])
)
def test_how_samples_are_cut_into_chunks_changes_nothing(starter, seed, rate_hz, longest):
    recording, random = (
        simulate_recording(["rate", "search"], seed=seed, trial_s=4, rate_hz=rate_hz),
        np.random.default_rng(seed),
    )
    gaze = np.array(recording.samples())[:, random.random(len(recording.x)) > 0.01]
    whole, cut = (Decoder(starter, screen=recording.screen) for _ in range(2))
    expected = whole.push(*gaze) + whole.finish()
    chunks = np.split(gaze, np.cumsum(random.integers(0, longest, 4 * gaze.shape[1] // longest + 1)), axis=1)
    found = [decision for chunk in chunks for decision in cut.push(*chunk)] + cut.finish()
    assert [(d.time_s, d.segment, d.state) for d in found] == [
        (d.time_s, d.segment, d.state) for d in expected
    ]
    for one, other in zip(found, expected, strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-6)
        assert one.belief == pytest.approx(other.belief, abs=1e-6)


def test_nothing_of_one_segment_reaches_the_next(starter):
    first, second = (simulate_recording([task]) for task in ("search", "rate"))
    used, fresh = (Decoder(starter, screen=first.screen) for _ in range(2))
    used.push(*first.samples())
    used.finish()
    assert [d.belief for d in used.push(*second.samples())] == [
        d.belief for d in fresh.push(*second.samples())
    ]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"hop_s": 0}, "hop must be from"),
        ({"hop_s": np.nan}, "hop must be from"),
        ({"certainty": 90}, "under 1"),
    ],
)
def test_impossible_settings_are_refused(setting, message):
    with pytest.raises(InputError, match=message):
        Settings(**setting)


def test_peeking_gives_the_present_window_and_changes_no_decision(starter, staircase):
    samples, decoder, got = np.array(staircase(seconds=14)), Decoder(starter), []
    assert decoder.peek() == []
    for chunk in np.split(samples, 28, axis=1):
        got += decoder.push(*chunk)
        (now,) = decoder.peek()
        assert (now.time_s, now.probabilities) == (got[-1].time_s, pytest.approx(got[-1].probabilities))
    assert [d.belief for d in got] == [pytest.approx(d.belief) for d in Decoder(starter).push(*samples)]
