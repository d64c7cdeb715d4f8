"""The live CNN's input: the default model's features, then channels of the gaze's movement at 30 Hz.

No channel holds the pupil, a position on the screen, or the time since the window's start.
"""

import math

import msgspec
import numpy as np

from ..buffers import BLINK, FRAME_RATE_HZ, SACCADE
from ..jit import Records, Singles, kernel, step, summing
from ..window import Window
from .general import General, GeneralCuts

POOL = 3
"""The network averages frames in threes, so a trace has a whole number of those."""
LAGS = (1, 2, 4, 8, 16, 32, 64)
CHANNELS = 4 + 5 * len(LAGS) + 4
RETURN_LAGS = 21, 180
"""Gaze has returned to a place if it was there this many frames ago."""
F = np.float32


class Trace(msgspec.Struct, frozen=True, tag="trace"):
    """Features and frames, end to end in one row; `split` parts them.

    Training keeps the `raw` form, which is small and can be distorted: `GeneralCuts`, then rows of
    x, y and the share of saccade. A model takes `General`, then the `CHANNELS` that `expand` makes.
    """

    raw: bool = True

    @property
    def features(self) -> General | GeneralCuts:
        return GeneralCuts() if self.raw else General()

    def shapes(self, window_s: float) -> tuple[tuple[int, ...], tuple[int, int]]:
        frames = POOL * math.ceil(window_s * FRAME_RATE_HZ / POOL - 1e-6)
        return self.features.shape(window_s), (3 if self.raw else CHANNELS, frames)

    def shape(self, window_s: float) -> tuple[int, ...]:
        return (sum(map(math.prod, self.shapes(window_s))),)

    def split(self, inputs: Singles) -> tuple[Singles, Singles]:
        """Views of the features and of the frames, for many inputs."""
        shape = self.features.shape(0)
        features, frames = inputs[:, : math.prod(shape)], inputs[:, math.prod(shape) :]
        return features.reshape(-1, *shape), frames.reshape(len(inputs), 3 if self.raw else CHANNELS, -1)

    def fill(self, window: Window, out: Singles) -> None:
        features, frames = self.split(out[None])
        self.features.fill(window, features[0])
        trace = np.full((1, 3, frames.shape[2]), np.nan, F)
        _to_frames(window.samples, window.rate_hz / FRAME_RATE_HZ, trace[0])
        frames[:] = trace if self.raw else expand(trace)


def expand(traces: Singles) -> Singles:
    """(windows, 3, frames) to (windows, CHANNELS, frames). A short trace repeats to fill the frames."""
    channels = np.empty((len(traces), CHANNELS, traces.shape[2]), F)
    _expand(np.array(traces, order="C"), channels)
    return channels


@kernel
def _to_frames(samples: Records, per_frame: float, trace: Singles) -> None:
    """Unlike `Window.frames`, these reach the newest sample, and number 30 a second at 25 Hz too."""
    for age in range(trace.shape[1]):
        first = len(samples) - max(1, round((age + 1) * per_frame))
        part = samples[max(first, 0) : max(first + 1, len(samples) - round(age * per_frame), 0)]
        x = y = seen = moving = 0.0
        for sample in part:
            moving += sample.kind == SACCADE
            if sample.kind != BLINK and not math.isnan(sample.x_deg):
                x, y, seen = x + sample.x_deg, y + sample.y_deg, seen + 1
        # 0 / 0 leaves NaN: in x and y for a blink, and in all three before the window's start.
        trace[0, -1 - age], trace[1, -1 - age], trace[2, -1 - age] = x / seen, y / seen, moving / len(part)


@kernel
def _expand(traces: Singles, channels: Singles) -> None:
    """Overwrites the blinks in `traces`."""
    for i in range(len(traces)):
        trace, out, start = traces[i], channels[i], 0
        while start < trace.shape[1] - 1 and math.isnan(trace[2, start]):
            start += 1
        x, y = trace[0][start:], trace[1][start:]
        _states(x, y, trace[2][start:], out)
        for k, lag in enumerate(LAGS):
            _steps(x, y, lag, out[4 + 5 * k :])
        _places(x, y, out[3], out[CHANNELS - 4 :])
        for row in out:
            for t in range(len(x), len(row)):
                row[t] = row[t - len(x)]


@step
def _states(x: Singles, y: Singles, saccade: Singles, out: Singles) -> None:
    """Blink, saccade, and the time since the last saccade. Gaze is held where it was through a blink."""
    held_x = held_y = still = 0.0
    for t in range(len(x) - 1, -1, -1):
        if not math.isnan(x[t]):
            held_x, held_y = x[t], y[t]
    for t in range(len(x)):
        lost = math.isnan(x[t])
        if not lost:
            held_x, held_y = x[t], y[t]
        x[t], y[t], still = held_x, held_y, 0.0 if saccade[t] > 0 else min(still + 1, 60.0)
        out[0, t], out[1, t], out[2, t] = lost, saccade[t], math.sqrt(still)


@summing
def _steps(x: Singles, y: Singles, lag: int, out: Singles) -> None:
    """The step over `lag` frames, under a root: x, y, size, how level it is, and how it follows the last."""
    for t in range(len(x)):
        before = max(t - lag, 0)
        dx, dy, root = _shrink(x[t] - x[before], y[t] - y[before])
        out[0, t], out[1, t], out[2, t], out[3, t] = dx, dy, np.sqrt(root), abs(dx) - abs(dy)
        out[4, t] = (dx * out[0, before] + dy * out[1, before]) / (root * out[2, before] ** 2)


@summing
def _places(x: Singles, y: Singles, returns: Singles, out: Singles) -> None:
    """How near gaze is to where it has been, and how far from its mean: x and y, with and without sign."""
    mean_x = mean_y = F(0)
    for t in range(len(x)):
        mean_x, mean_y = mean_x + x[t] / F(len(x)), mean_y + y[t] / F(len(x))
    for t in range(len(x)):
        nearest = F(400)
        for before in range(t - RETURN_LAGS[0], max(t - RETURN_LAGS[1], -1), -POOL):
            nearest = min(nearest, (x[t] - x[before]) ** 2 + (y[t] - y[before]) ** 2)
        returns[t] = np.sqrt(np.sqrt(nearest))
        dx, dy, _ = _shrink(x[t] - mean_x, y[t] - mean_y)
        out[0, t], out[1, t], out[2, t], out[3, t] = dx, dy, abs(dx), abs(dy)


@step
def _shrink(dx: np.float32, dy: np.float32) -> tuple[np.float32, np.float32, np.float32]:
    """The same direction at the root of the length, so that drift and saccades both show. Then that root."""
    root = np.sqrt(np.sqrt(dx * dx + dy * dy + F(0.05**2)))
    return dx / root, dy / root, root
