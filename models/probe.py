"""A fixed trace whose answers are kept in the card, so that a changed pipeline can't go unnoticed."""

import numpy as np

from ..decoder.geometry import Screen
from ..decoder.jit import Floats, Singles
from ..decoder.spec import Spec

SCREEN = Screen((1024, 768), size_deg=(24, 18))


def trace(duration_s: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Made-up gaze at 1000 Hz, in pixels, from integer arithmetic: the same on every machine."""
    time_ms = np.arange(round(duration_s * 1000))
    step = np.arange(len(time_ms) // 150 + 2)
    landing_ms = np.cumsum(170 + step * 67 % 251)
    knots_ms = np.column_stack([landing_ms - 24 - step * 7 % 17, landing_ms]).ravel()
    x, y = (
        np.interp(
            time_ms,
            knots_ms,
            np.append(np.repeat(centre + step**2 * stride % span - span // 2, 2)[1:], centre),
        )
        + time_ms * stride % 7 / 10
        for centre, stride, span in ((512, 131, 467), (384, 89, 283))
    )
    x[(time_ms % 4000 >= 2500) & (time_ms % 4000 < 2620)] = np.nan
    return time_ms / 1000, x, y, 1200.0 + time_ms % 900 / 10


def probe_inputs(spec: Spec) -> Singles:
    """The inputs of three full windows of the trace."""
    rolling = spec.rolling(SCREEN, hop_s=spec.window_s)
    inputs = np.empty((3, *spec.shape), np.float32)
    for window, out in zip(rolling.push(*trace(3 * spec.window_s + 0.01)), inputs, strict=True):
        spec.recipe.fill(window, out)
    return inputs
