from itertools import pairwise

import numpy as np
import pytest
from gazetask.decoder.buffers import SACCADE
from gazetask.decoder.events import detect_events
from gazetask.decoder.eyes import Eye, EyeMerger
from hypothesis import given
from hypothesis import strategies as st


def two_eyes(seed=0, count=4000):
    """A still gaze at 1000 Hz, with eyes that drift from 1 to 3 degrees apart."""
    noise = np.random.default_rng(seed).normal(0, 0.005, (4, count))
    half = np.linspace(0.5, 1.5, count)
    left = np.array([noise[0] - half, noise[1] + 2, np.full(count, 900.0)])
    right = np.array([noise[2] + half, noise[3] + 3, np.full(count, 1100.0)])
    return np.arange(count) / 1000, left, right


def merge(time_s, left, right, merger=None):
    return np.array((merger or EyeMerger()).merge(time_s, Eye(*left), Eye(*right)))


def saccades(time_s, x, y):
    return (detect_events(time_s, x, y)["kind"] == SACCADE).sum()


def test_gaze_is_the_mean_while_both_eyes_are_seen():
    time_s, left, right = two_eyes()
    np.testing.assert_array_equal(merge(time_s, left, right), (left + right) / 2)


@pytest.mark.parametrize("mark", [np.nan, 0, -32768])
def test_an_eye_that_is_never_seen_leaves_the_other_as_it_is(mark):
    time_s, left, right = two_eyes()
    np.testing.assert_array_equal(merge(time_s, np.full_like(left, mark), right), right)


def test_one_eye_dropping_out_makes_no_saccade():
    time_s, left, right = two_eyes()
    left[:, :300] = left[:, 1000:1400] = right[:, 2000:2003] = right[:, 2500:3600] = np.nan
    assert saccades(time_s, *np.nanmean([left, right], axis=0)[:2]) >= 4
    merged = merge(time_s, left, right)
    assert saccades(time_s, *merged[:2]) == 0
    assert not np.isnan(merged).any()


def test_a_saccade_that_one_eye_sees_keeps_its_size():
    time_s, left, right = two_eyes()
    left[:, 1000:] = np.nan
    right[0] += np.interp(time_s, [2, 2.04], [0, 5])
    x = merge(time_s, left, right)[0]
    assert x[2050] - x[1990] == pytest.approx(5, abs=0.1)


def test_gaze_is_lost_only_where_both_eyes_are():
    time_s, left, right = two_eyes()
    left[:, 1000:1200], right[:, 1010:1210] = 0, np.nan
    assert np.flatnonzero(np.isnan(merge(time_s, left, right)[0])).tolist() == list(range(1010, 1200))


@given(
    losses=st.lists(st.tuples(st.booleans(), st.integers(0, 600), st.integers(1, 150)), max_size=8),
    cuts=st.lists(st.integers(0, 600), max_size=10),
)
def test_chunks_and_repeats_change_nothing(losses, cuts):
    time_s, left, right = two_eyes(count=600)
    for is_left, start, length in losses:
        (left if is_left else right)[:, start : start + length] = np.nan
    whole, merger = merge(time_s, left, right), EyeMerger()
    edges = pairwise([0, *sorted(cuts), 600])
    parts = [merge(time_s[a:b], left[:, a:b], right[:, a:b], merger) for a, b in edges]
    np.testing.assert_array_equal(np.hstack(parts), whole)
    twice = np.arange(1200) // 2
    np.testing.assert_array_equal(merge(time_s[twice], left[:, twice], right[:, twice])[:, ::2], whole)
