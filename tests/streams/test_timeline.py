import numpy as np
import pytest
from gazetask.streams.markers import Marker, parse_marker
from gazetask.streams.timeline import find_spans
from hypothesis import given
from hypothesis import strategies as st

STAMPS = np.arange(1000) / 100


def spans(*markers):
    found = find_spans(STAMPS, [(time, parse_marker(text, "task")) for time, text in markers])
    return [(span.start, span.stop, span.context.trial, span.label) for span in found]


@pytest.mark.parametrize(
    ("text", "marker"),
    [
        (" Trial_Start  7 ", Marker("trial_start", "7")),
        ("label visual search", Marker("label", "visual search")),
        ("label=rate", Marker("label", "rate")),
        ("Task = rate", Marker("label", "rate")),
        ("image=a b.png", Marker("image", "a b.png")),
        ("stimulus shown", None),
        ("if a = b", None),
        ("label " + "x" * 1000, None),
    ],
)
def test_vocabulary(text, marker):
    assert parse_marker(text, "task") == marker
    assert marker is None or parse_marker(str(marker)) == marker


def test_labels_alone_hold_from_their_own_time_in_whatever_order_they_came():
    assert spans((6, "label b"), (2, "label a"), (8, "label")) == [
        (0, 200, None, None), (200, 600, None, "a"), (600, 800, None, "b"), (800, 1000, None, None),
    ]  # fmt: skip


def test_a_trials_label_ends_with_it_and_a_blocks_label_lasts():
    found = spans(
        (0.5, "label block"), (1, "trial_start"), (1.02, "task=own"), (2, "trial_end"),
        (3, "trial_start"), (4, "trial_end"), (5, "trial_start"),
    )  # fmt: skip
    assert [span for span in found if span[3]] == [
        (100, 200, "1", "own"), (300, 400, "2", "block"), (500, 1000, "3", "block"),
    ]  # fmt: skip


def test_a_label_just_before_a_start_goes_with_that_trial():
    found = spans((0, "label a"), (0, "trial_start 1"), (4.98, "label b"), (5, "trial_start 2"))
    assert found == [(0, 500, "1", "a"), (500, 1000, "2", "b")]


def test_a_new_participant_inherits_no_label():
    assert spans((0, "participant A"), (0, "label a"), (3, "participant A"), (5, "participant B")) == [
        (0, 500, None, "a"), (500, 1000, None, None),
    ]  # fmt: skip


TEXTS = st.sampled_from(["trial_start", "trial_end", "label a", "label", "reset", "participant A", "k=v"])


@given(st.lists(st.tuples(st.floats(-1, 11), TEXTS)))
def test_spans_cover_every_sample_once(markers):
    found = spans(*markers)
    assert [span[0] for span in found] == [0] + [span[1] for span in found[:-1]]
    assert found[-1][1] == len(STAMPS) and all(start < stop for start, stop, *_ in found)
