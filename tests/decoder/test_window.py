import numpy as np
import pytest
from gazetask.decoder import InputError
from gazetask.decoder.window import RollingWindow
from hypothesis import given
from hypothesis import strategies as st


def windows(time_s, x=None, y=None, pupil=None, **options):
    rolling, still = RollingWindow(**options), np.ones(len(time_s))
    found = list(rolling.push(time_s, still if x is None else x, still if y is None else y, pupil))
    return found + list(rolling.finish()), rolling


def test_a_hop_fires_on_the_sample_that_completes_it():
    found, _ = windows(1234.5 + np.arange(6000) / 1000)
    assert [round(w.time_s - 1234.5, 6) for w in found] == [round(k / 10 - 0.001, 6) for k in range(1, 61)]
    assert [w.covers(6) for w in found] == [False] * 59 + [True]
    assert len(found[-1].samples) == 6000


def test_a_segment_that_ends_between_hops_gets_one_more_window():
    found, _ = windows(np.arange(250) / 1000)
    assert [(w.time_s, w.on_hop) for w in found] == [(0.099, True), (0.199, True), (0.249, False)]


@pytest.mark.parametrize("rate_hz", [25, 30, 60, 120, 250, 500, 1000, 2000])
def test_windows_and_hops_are_spans_of_time(rate_hz):
    time_s = np.arange(20 * rate_hz) / rate_hz
    found, _ = windows(time_s.round(3) if rate_hz < 1000 else time_s)
    assert len(found) == 200
    assert found[-1].rate_hz == pytest.approx(rate_hz, rel=0.01)
    assert len(found[-1].samples) == pytest.approx(6 * rate_hz, abs=1)
    assert len(found[-1].frames) == pytest.approx(5.9 * min(rate_hz, 30), abs=2)
    assert found[-1].lost_fraction == 0


def test_uneven_stamps_are_not_taken_for_loss():
    time_s = (np.arange(4000) + np.random.default_rng(0).uniform(-0.25, 0.25, 4000)) / 500
    found, _ = windows(time_s)
    assert found[-1].lost_fraction == 0
    assert found[-1].rate_hz == pytest.approx(500, rel=0.03)


@pytest.mark.parametrize("jump_s", [0.501, -0.502, 1e6])
def test_a_jump_in_time_starts_a_segment(jump_s):
    time_s = np.arange(2000) / 1000
    time_s[1000:] += jump_s
    found, _ = windows(time_s)
    assert [w.segment for w in found] == [0] * 10 + [1] * 10
    assert found[-1].span_s == 1


def test_a_short_gap_counts_as_lost_samples(staircase):
    time_s, x, y = staircase(seconds=6)
    kept = (time_s < 2) | (time_s >= 2.3)
    gap, lost = (
        windows(time_s[kept], x[kept], y[kept])[0][-1],
        windows(time_s, np.where(kept, x, np.nan), y)[0][-1],
    )
    assert gap.segment == 0
    assert gap.lost_fraction == lost.lost_fraction == 0.05
    assert gap.events["onset_us"].tolist() == lost.events["onset_us"].tolist()


def test_repeats_and_short_steps_back_are_dropped_and_counted():
    time_s = np.r_[np.arange(500), 499, np.arange(400, 1000), np.nan] / 1000
    found, rolling = windows(time_s)
    assert rolling.dropped == 102
    assert (found[-1].segment, len(found[-1].samples)) == (0, 1000)


@pytest.mark.parametrize(
    ("x", "y", "pupil", "lost"),
    [(np.nan, 1, 9, 1), (-32768, -32768, 0, 1), (1e8, 1e8, 0, 1), (0, 0, 0, 1), (np.inf, 1, 9, 1),
     (0, 0, 900, 0), (5, 5, 0, 0), (-900, 4000, 900, 0)],
)  # fmt: skip
def test_each_trackers_mark_for_lost_gaze(x, y, pupil, lost):
    found, _ = windows(np.arange(100) / 1000, *np.full((100, 3), (x, y, pupil)).T)
    assert found[-1].lost_fraction == lost


def test_sliding_the_buffers_changes_nothing(staircase):
    """Sixty seconds overflow the buffers of a 1 s window several times, and not those of a 600 s one."""
    gaze = staircase(seconds=60)
    short, long = (windows(*gaze, window_s=window_s)[0][-1] for window_s in (1, 600))
    for name in ("samples", "events", "frames"):
        kept = getattr(short, name)
        assert len(kept) and repr(kept.tolist()) == repr(getattr(long, name)[-len(kept) :].tolist())


@given(st.lists(st.tuples(st.floats(-0.6, 0.6), st.floats(), st.integers(1, 60)), min_size=1, max_size=150))
def test_any_stamps_and_values_give_orderly_windows(runs):
    steps_s, values, counts = map(np.array, zip(*runs, strict=True))
    time_s, x = np.cumsum(np.repeat(steps_s**5, counts)), np.repeat(values, counts)
    for window in RollingWindow(window_s=0.5).push(time_s, x, x[::-1]):
        assert (np.diff(window.samples["time_us"]) > 0).all()
        assert (window.events["onset_us"][1:] == window.events["offset_us"][:-1]).all()
        assert 0 <= window.lost_fraction <= 1
        assert window.span_s <= 0.5


@pytest.mark.parametrize(
    ("gaze", "message"), [(([0, 1], [0], [0, 1]), "equally long"), ((["a"], [0], [0]), "must be numbers")]
)
def test_malformed_samples_are_refused(gaze, message):
    with pytest.raises(InputError, match=message):
        list(RollingWindow().push(*gaze))
