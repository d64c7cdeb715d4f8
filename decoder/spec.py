"""What the decoder needs from a model."""

from typing import Protocol

import msgspec

from .buffers import MAX_RATE_HZ, MIN_RATE_HZ
from .detector import Detector
from .geometry import Screen
from .inputs import Recipe
from .jit import Singles
from .settings import CERTAINTY, MAX_LOST_FRACTION, WINDOW_S
from .window import RollingWindow, Window

MAX_UNSEEN_S = 0.8
"""Longer than a blink. After this the window is old gaze, however little of it is lost."""


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model's inputs are made, and its answers used.

    `min_span_s` lets it answer before the window is full. `certainty` is the default of that setting.
    """

    recipe: Recipe
    window_s: float = WINDOW_S
    min_span_s: float | None = None
    certainty: float = CERTAINTY
    detector: Detector = msgspec.field(default_factory=Detector)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recipe.shape(self.window_s)

    def rolling(self, screen: Screen | None, hop_s: float) -> RollingWindow:
        return RollingWindow(screen=screen, window_s=self.window_s, hop_s=hop_s, detector=self.detector)

    def is_long_enough(self, window: Window) -> bool:
        return window.covers(min(self.min_span_s or self.window_s, self.window_s))


class Classifier(Protocol):
    """Any object that turns inputs into probabilities."""

    @property
    def tasks(self) -> tuple[str, ...]: ...

    @property
    def spec(self) -> Spec: ...

    def predict(self, inputs: Singles) -> Singles:
        """(windows, *spec.shape) to (windows, tasks)."""


def is_poor(window: Window, max_lost_fraction: float = MAX_LOST_FRACTION) -> bool:
    """Whether the eyes are gone, too much of the window is lost, or its rate can't be decoded."""
    return (
        window.unseen_s >= MAX_UNSEEN_S
        or window.lost_fraction > max_lost_fraction
        or not MIN_RATE_HZ <= window.rate_hz <= MAX_RATE_HZ
    )
