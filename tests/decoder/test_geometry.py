import math

import numpy as np
import pytest
from gazetask.decoder import InputError, Screen
from gazetask.decoder.window import RollingWindow


def degrees(screen, x, y):
    rolling = RollingWindow(screen=screen)
    list(rolling.push(0.0, x, y))
    sample = rolling.current().samples[0]
    return sample["x_deg"], sample["y_deg"]


def test_degrees_run_right_and_down_from_the_centre():
    screen = Screen((1024, 768), size_deg=(24, 18))
    assert degrees(screen, 512, 384) == (0, 0)
    assert degrees(screen, 1024, 0) == pytest.approx((12, -9))


def test_centimetres_and_degrees_describe_the_same_flat_screen():
    physical = Screen((1000, 500), size_cm=(60, 30), distance_cm=60)
    expected = math.degrees(math.atan(15 / 60)), math.degrees(math.atan(-7.5 / 60))
    assert degrees(physical, 750, 125) == pytest.approx(expected)
    assert degrees(Screen((1000, 500), size_deg=physical.extent_deg), 750, 125) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({}, "either size_deg"),
        ({"size_cm": (30, 20)}, "both size_cm and distance_cm"),
        ({"size_deg": (20, 0)}, "size_deg must be positive"),
        ({"size_deg": (200, 20)}, "under 180"),
        ({"size_cm": (30, 20), "distance_cm": np.nan}, "distance_cm must be positive"),
    ],
)
def test_an_impossible_screen_is_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        Screen((1024, 768), **sizes)
