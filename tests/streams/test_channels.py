import json

import numpy as np
import pytest
from gazetask.decoder import InputError, Screen
from gazetask.decoder.eyes import EyeMerger
from gazetask.streams.channels import APP_EYELINK, TOBII, GazeChannels, find_layout
from gazetask.streams.description import describe
from gazetask.streams.selector import Selector, parse_selector
from gazetask.streams.study import Columns, Study

SCREEN = Screen((1000, 800), size_deg=(30, 24))
NEUROBOOTH = [
    "R_GazeX", "R_GazeY", "R_PupilSize", "L_GazeX", "L_GazeY", "L_PupilSize", "Target_PositionX",
    "Target_PositionY", "Target_Distance", "ResolutionX", "ResolutionY", "Time_EDF", "Time_NUC",
]  # fmt: skip


def stream(*channels, name="Tracker", desc="", count=None):
    """Each channel is a label, or the fields of the XDF convention."""
    fields = [{"label": channel} if isinstance(channel, str) else channel for channel in channels]
    xml = "".join(
        "<channel>" + "".join(f"<{k}>{v}</{k}>" for k, v in c.items()) + "</channel>" for c in fields
    )
    return describe(
        f"<info><name>{name}</name><channel_count>{count or len(channels)}</channel_count>"
        f"<desc><channels>{xml}</channels>{desc}</desc></info>"
    )


def typed(eye, unit):
    return [{"eye": eye, "type": kind, "unit": unit} for kind in ("ScreenX", "ScreenY", "Diameter")]


APP = {"left": (0, 1, 4), "right": (2, 3, 5)}
PAIR = {"left": (0, 1, 2), "right": (3, 4, 5)}


@pytest.mark.parametrize(
    ("description", "eyes", "unit", "time"),
    [
        (stream("Y_deg", "x_deg", "time_ms"), {"gaze": (1, 0, None)}, "deg", 2),
        (stream(*APP_EYELINK), APP, "px", 8),
        (stream(name="EyeLink", count=10), APP, "px", 8),
        (
            stream(desc=f"<column_names>{json.dumps(NEUROBOOTH)}</column_names>", count=13),
            {"left": (3, 4, 5), "right": (0, 1, 2)},
            "px",
            11,
        ),
        (stream(*TOBII), PAIR, "fraction", None),
        (stream(*typed("left", "pixels"), *typed("right", "pixels")), PAIR, "px", None),
        (stream(*typed("both", "normalized")), {"gaze": (0, 1, 2)}, "fraction", None),
    ],
)
def test_known_streams_need_no_mapping(description, eyes, unit, time):
    layout = find_layout(description, Columns())
    assert (layout.eyes, layout.unit, layout.time) == (eyes, unit, time)


def test_a_mapping_by_label_or_number_and_fractions_with_y_up():
    columns = Columns(time="clock", time_unit="us", x="2", y="GY", unit="fraction", y_up=True)
    channels = GazeChannels(stream("clock", "gx", "gy"), Study(screen=SCREEN, columns=columns), EyeMerger())
    time_s, x, y, _ = channels.convert(np.array([[5e6, 0.1, 0.25], [6e6, -32768, -32768]]), np.zeros(2))
    np.testing.assert_array_equal([time_s, x, y], [[5, 6], [100, np.nan], [600, np.nan]])


def test_a_float32_clock_is_used_only_while_it_resolves_milliseconds():
    values = np.array([[2**24 - 1, 0, 0], [2**24 + 2, 0, 0]], np.float32)
    layout = find_layout(stream("time_ms", "x_deg", "y_deg"), Columns())
    assert layout.time_s(values, np.array([7.0, 8.0])).tolist() == [16777.215, 8.0]


def test_the_users_screen_wins_over_the_streams():
    own = stream("x_px", "y_px", desc="<screen><size_px>[8,6]</size_px><size_deg>[4,3]</size_deg></screen>")
    assert GazeChannels(own, Study(), EyeMerger()).screen == Screen((8, 6), size_deg=(4, 3))
    assert GazeChannels(own, Study(screen=SCREEN), EyeMerger()).screen == SCREEN


@pytest.mark.parametrize(
    ("description", "columns", "message"),
    [
        (stream("a", "b"), Columns(), "Its channels are a, b"),
        (stream("x", "y"), Columns(), "units that the stream does not state"),
        (stream(*typed("both", "mm")), Columns(), "gaze in mm"),
        (stream("norm_pos_x", "norm_pos_y"), Columns(), "scene camera"),
        (stream("x_px", "y_px"), Columns(pupil="size"), "no channel 'size'"),
        (stream("x_px", "y_px", "t"), Columns(time="t"), "set time_unit"),
    ],
)
def test_nothing_is_guessed(description, columns, message):
    with pytest.raises(InputError, match=message):
        GazeChannels(description, Study(screen=SCREEN, columns=columns), EyeMerger())


def test_selectors():
    assert parse_selector("Tobii #1, x=y") == Selector("Tobii #1, x=y")
    assert parse_selector("name=a, b, host=pc ,alias=left") == Selector("a, b", "pc", None, "left")
    with pytest.raises(InputError, match="lacks a value"):
        parse_selector("name=,host=pc")
