"""The timeline of Cole et al. (2021): x, y and pupil at 6,000 even steps, which is 1000 Hz for 6 s."""

import msgspec

from ..errors import InputError
from ..jit import Records, Singles, kernel
from ..window import Window

STEPS = 6000
USUAL_PUPIL = 1200.0
"""In EyeLink's units, as the paper had. It stands in where a tracker gives no pupil."""
LARGEST_PUPIL_MM, USUAL_PUPIL_MM = 12.0, 4.0


class Timeline(msgspec.Struct, frozen=True, tag="timeline"):
    """Rows of x and y in degrees, and pupil. Lost gaze is filled linearly, and its pupil is 0.

    A row whose letter is not in `channels` is 0, as in the paper's subsets.
    """

    channels: str = "xyp"

    def __post_init__(self) -> None:
        check_channels(self.channels)

    def shape(self, window_s: float) -> tuple[int, ...]:
        return 1, 3, STEPS

    def fill(self, window: Window, out: Singles) -> None:
        _resample(window.samples, window.start_us, window.end_us, out[0])
        for row, letter in zip(out[0], "xyp", strict=True):
            if letter not in self.channels:
                row.fill(0)


def check_channels(channels: str) -> None:
    if not channels or set(channels) - set("xyp"):
        raise InputError(f"channels must be some of the letters x, y and p, got {channels!r}.")


@kernel
def _resample(samples: Records, start_us: int, end_us: int, rows: Singles) -> None:
    """Join the valid samples by straight lines, and hold the first and last out to the window's edges."""
    scale, step_us = _pupil_scale(samples), (end_us - start_us) / STEPS
    before = after = -1  # the valid samples at or before the step, and after it
    for step in range(STEPS):
        time_us = start_us + step * step_us
        while after < 0 or (after < len(samples) and samples[after].time_us <= time_us):
            before = after
            after += 1
            while after < len(samples) and samples[after].lost:
                after += 1
        if before < 0 and after == len(samples):
            rows[0, step] = rows[1, step] = rows[2, step] = 0
            continue
        a = samples[before if before >= 0 else after]
        b = samples[after if after < len(samples) else before]
        share = (time_us - a.time_us) / max(b.time_us - a.time_us, 1)
        rows[0, step] = a.x_deg + share * (b.x_deg - a.x_deg)
        rows[1, step] = a.y_deg + share * (b.y_deg - a.y_deg)
        pupil = scale * (a.pupil + share * (b.pupil - a.pupil))
        if scale == 0:
            pupil = USUAL_PUPIL
        elif after > before + 1 and (before < 0 or samples[before + 1].time_us <= time_us):
            pupil = 0.0
        rows[2, step] = pupil if 0 < pupil < 1e9 else 0.0


@kernel
def _pupil_scale(samples: Records) -> float:
    """What brings the pupil near EyeLink's units: 1, more for millimetres, and 0 if there is no pupil."""
    total, count = 0.0, 0
    for sample in samples:
        if sample.pupil > 0:
            total += sample.pupil
            count += 1
    if count == 0:
        return 0.0
    return USUAL_PUPIL / USUAL_PUPIL_MM if total / count < LARGEST_PUPIL_MM else 1.0
