"""From a source's own coordinates to the two that are decoded: pixels from the top left, and degrees."""

from ..decoder.geometry import Screen
from .recording import Floats


def to_screen(x: Floats, y: Floats, unit: str, screen: Screen | None, *, y_up: bool) -> tuple[Floats, Floats]:
    """Turn fractions of the screen into pixels, and make y count down. Lost gaze must be NaN already."""
    if unit == "deg":
        return x, -y if y_up else y
    if screen is None or unit not in ("px", "fraction"):
        return x, y
    width, height = screen.size_px
    if unit == "fraction":
        x, y = x * width, y * height
    return x, height - y if y_up else y
