"""The scatter image of Cole et al. (2021): a dot a step, as large as the pupil, darker with time."""

import math

import msgspec
import numpy as np

from ..geometry import Screen
from ..jit import Singles, kernel
from ..window import Window
from .timeline import STEPS, USUAL_PUPIL, Timeline, check_channels

HEIGHT, WIDTH = 180, 240
NO_SCREEN = Screen((WIDTH, HEIGHT), size_deg=(48, 36))
"""The field that is drawn for gaze that comes in degrees."""
PIXELS_PER_POINT = 4.6 / 11
"""A pupil of 1,200 has a dot of 121 square points, which the authors' images show 4.6 pixels wide."""
MAX_RADIUS_PX = 10.0
RESOLUTION_PX = WIDTH / 1024
"""The paper drew at 1024 x 768 and shrank the result, so a smaller move or growth did not show."""


class Image(msgspec.Struct, frozen=True, tag="image"):
    """The `Timeline` drawn over the whole screen: 0 is white, 1 is black, and y grows upwards.

    Without "x" or "y" in `channels` the dots lie on a centre line. Without "p" they have one size.
    """

    channels: str = "xyp"

    def __post_init__(self) -> None:
        check_channels(self.channels)

    def shape(self, window_s: float) -> tuple[int, ...]:
        return 1, HEIGHT, WIDTH

    def fill(self, window: Window, out: Singles) -> None:
        timeline = np.empty((1, 3, STEPS), np.float32)
        Timeline(self.channels).fill(window, timeline)
        x, y, pupil = timeline[0]
        if "p" not in self.channels:
            pupil.fill(USUAL_PUPIL)
        extent_deg = (window.screen or NO_SCREEN).extent_deg
        for position, size_px, size_deg in zip((x, y), (WIDTH, -HEIGHT), extent_deg, strict=True):
            np.tan(np.radians(position.clip(-89, 89)), out=position)
            position *= size_px / 2 / math.tan(math.radians(size_deg / 2))
            position += (abs(size_px) - 1) / 2
        radius_px = np.minimum(PIXELS_PER_POINT / 2 * np.sqrt(pupil / 10 + 1), MAX_RADIUS_PX)
        _draw(x, y, radius_px, out[0])


@kernel
def _draw(x_px: Singles, y_px: Singles, radius_px: Singles, ink: Singles) -> None:
    """Newest dot first, each inking only the share of a pixel that newer dots have left uncovered."""
    ink.fill(0)
    covered = np.zeros((HEIGHT, WIDTH), np.float32)
    x = y = radius = np.inf
    for step in range(STEPS - 1, -1, -1):
        if max(abs(x_px[step] - x), abs(y_px[step] - y), abs(radius_px[step] - radius)) < RESOLUTION_PX:
            continue
        x, y, radius = x_px[step], y_px[step], radius_px[step]
        shade, reach, most = step / (STEPS - 1), radius + 0.5, min(1.0, math.pi * radius**2)
        for row in range(max(0, math.ceil(y - reach)), min(HEIGHT, math.ceil(y + reach))):
            for column in range(max(0, math.ceil(x - reach)), min(WIDTH, math.ceil(x + reach))):
                before = covered[row, column]
                cover = max(before, min(most, reach - math.sqrt((column - x) ** 2 + (row - y) ** 2)))
                ink[row, column] += shade * (cover - before)
                covered[row, column] = cover
