import numpy as np
import polars as pl
import pytest
from gazetask.decoder import KINDS, detect_events
from gazetask.decoder.window import RollingWindow
from gazetask.streams import list_events, load_study, read_recording
from gazetask.streams.simulate import simulate_recording
from sklearn.metrics import cohen_kappa_score


def of_kind(events, kind):
    return events[events["kind"] == KINDS.index(kind)]


@pytest.mark.parametrize("rate_hz", [25, 30, 60, 120, 250, 500, 1000, 2000])
def test_every_saccade_is_found_at_every_rate(staircase, rate_hz):
    saccades = of_kind(detect_events(*staircase(rate_hz)), "saccade")
    assert len(saccades) == 23
    assert np.abs(saccades["dx_deg"]) == pytest.approx(5, abs=1 if rate_hz < 100 else 0.2)
    assert saccades["onset_us"] / 1e6 == pytest.approx(0.3 + 0.34 * np.arange(23), abs=0.004 + 1.5 / rate_hz)


@pytest.mark.parametrize("noise_deg", [0, 0.05, 0.15, 0.3])
def test_thresholds_follow_the_noise(staircase, noise_deg):
    assert len(of_kind(detect_events(*staircase(noise_deg=noise_deg)), "saccade")) == pytest.approx(23, abs=1)


def test_events_tile_the_trace_on_its_own_clock(staircase):
    time_s, x, y = staircase(seconds=20)
    x[5000:9000] = np.nan
    events = detect_events(time_s + 100, x, y)
    assert (events["onset_us"][0], events["offset_us"][-1]) == (100e6, 120e6)
    assert (events["onset_us"][1:] == events["offset_us"][:-1]).all()
    assert len(of_kind(events, "lost")) == 1


def test_wobble_is_told_from_its_saccade():
    time_s = np.arange(1000) / 1000
    after_s = np.clip(time_s - 0.54, 0, None)
    x = 4 * (1 - np.cos(np.pi * np.clip((time_s - 0.5) / 0.04, 0, 1)))
    x += 0.4 * (np.exp(-after_s / 0.012) * np.cos(2 * np.pi * after_s / 0.024) - 1)
    events = detect_events(time_s, x, 0 * x + 1)
    assert [KINDS[kind] for kind in events["kind"]] == ["fixation", "saccade", "pso", "fixation"]
    assert events["offset_us"][1] == pytest.approx(540_000, abs=3000)


@pytest.mark.parametrize("drag_s", [0.03, 0.12])
def test_the_saccades_that_eyelids_fake_are_withdrawn(drag_s):
    time_s = np.arange(1500) / 1000
    y = np.interp(time_s, [0.6 - drag_s, 0.6, 0.7, 0.77], [1, 9, 9, 1])
    y[600:700] = np.nan
    events = detect_events(time_s, 0 * time_s, y)
    assert [KINDS[kind] for kind in events["kind"]] == ["fixation", "blink", "fixation"]
    assert events["onset_us"][1] <= (0.603 - drag_s) * 1e6 and events["offset_us"][1] >= 770_000


def test_a_dropout_does_not_split_a_fixation():
    x = np.ones(1000)
    x[400:410] = np.nan
    assert detect_events(np.arange(1000) / 1000, x, x)["kind"].tolist() == [KINDS.index("fixation")]


@pytest.mark.parametrize("rate_hz", [30, 1000])
def test_an_event_is_final_within_100_ms_of_its_end(rate_hz):
    recording = simulate_recording(["search"], trial_s=12, rate_hz=rate_hz)
    first_seen = {}
    for window in RollingWindow(screen=recording.screen, hop_s=0.001).push(*recording.samples()):
        for event in window.events[-3:][["kind", "onset_us", "offset_us"]].tolist():
            first_seen.setdefault(event, window.samples["time_us"][-1])
    final = detect_events(*recording.samples(), screen=recording.screen)[["kind", "onset_us", "offset_us"]]
    assert list(first_seen) == final.tolist()[: len(first_seen)]
    assert len(first_seen) >= len(final) - 4
    assert max(seen_us - offset_us for (_, _, offset_us), seen_us in first_seen.items()) <= 100_001


def test_agreement_with_both_of_the_lund_coders(shared):
    study, found, coded = load_study(shared / "data/lund2013/study.toml"), [], []
    for path in study.paths():
        recording = read_recording(path, study)
        events = list_events(recording)
        found.append(events["kind"].gather(events["onset_s"].search_sorted(recording.time_s, "right") - 1))
        coded.append(pl.read_csv(path, columns=["coder_mn", "coder_ra"]))
    for kind, least in (("saccade", 0.87), ("fixation", 0.80)):
        kappas = [cohen_kappa_score(pl.concat(found) == kind, coder == kind) for coder in pl.concat(coded)]
        assert np.mean(kappas) >= least
