import numpy as np
import pytest
from gazetask.decoder import KINDS
from gazetask.decoder.inputs import EventLists, General, GeneralCuts, Kardan
from gazetask.decoder.window import RollingWindow
from gazetask.streams.simulate import simulate_recording
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skew


def last_window(*gaze, **options):
    rolling = RollingWindow(**options)
    list(rolling.push(*gaze))
    return rolling.current()


def made_by(recipe, window):
    out = np.full(recipe.shape(6.0), np.inf, np.float32)
    recipe.fill(window, out)
    return out


@pytest.mark.parametrize("trial_s", [6, 9])
def test_kardans_features_are_matlabs_moments_of_the_whole_events(trial_s):
    recording = simulate_recording(["search"], trial_s=trial_s)
    window = last_window(*recording.samples(), screen=recording.screen)
    whole = window.events[1:]  # the first began with the trial, or before the window
    fixations, saccades = (whole[whole["kind"] == KINDS.index(kind)] for kind in ("fixation", "saccade"))
    durations = (fixations["offset_us"] - fixations["onset_us"]) / 1e3
    recipe = Kardan(shortest_ms=np.sort(durations)[1], longest_ms=durations.max() - 1)
    durations = np.sort(durations)[1:-1]
    sizes = np.hypot(saccades["dx_deg"], saccades["dy_deg"])
    expected = [durations.mean(), durations.std(ddof=1), skew(durations), len(durations)]
    expected += [sizes.mean(), sizes.std(ddof=1), skew(sizes)]
    assert made_by(recipe, window) == pytest.approx(expected, rel=1e-4)
    assert recipe.features(made_by(EventLists(), window)[None])[0] == pytest.approx(expected, rel=1e-4)


def test_general_features_ignore_where_the_gaze_is_and_the_pupil(staircase):
    time_s, x, y = staircase()
    here = made_by(General(), last_window(time_s, x, y))
    there = made_by(General(), last_window(time_s, x + 3, y - 2, 900 + 50 * time_s))
    assert there == pytest.approx(here, abs=2e-3)


def test_pupil_features_have_no_unit(staircase):
    time_s, x, y = staircase()
    area, millimetres = (
        made_by(General(pupil=True), last_window(time_s, x, y, scale * np.exp(time_s / 20)))[-5:-1]
        for scale in (900, 3)
    )
    assert area == pytest.approx(millimetres, abs=1e-4)
    assert area[1] == pytest.approx(1, abs=0.02)  # a steady rise


def test_a_cut_is_what_a_shorter_window_would_give(staircase):
    gaze = staircase()
    cut = made_by(GeneralCuts(), last_window(*gaze))[1]
    assert cut == pytest.approx(made_by(General(), last_window(*gaze, window_s=2)), abs=1e-6)


@given(
    seed=st.integers(0, 999),
    rate_hz=st.sampled_from([25, 60, 1000]),
    seconds=st.floats(0.5, 7),
    size_deg=st.sampled_from([0, 0.01, 1, 1000]),
    lost=st.sampled_from([0, 0.4, 1]),
)
def test_every_feature_of_any_gaze_is_a_number(seed, rate_hz, seconds, size_deg, lost):
    random, count = np.random.default_rng(seed), int(seconds * rate_hz)
    x, y, pupil = 1 + random.normal(0, size_deg, (3, count))
    x[random.random(count) < lost] = np.nan
    window = last_window(np.arange(count) / rate_hz, x, y, pupil)
    for recipe in (General(pupil=True), Kardan()):
        assert np.isfinite(made_by(recipe, window)).all()
