"""What EyeLink's ASC and EDF files share: message offsets, and the screen."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...decoder.clean import find_lost
from ...decoder.eyes import Eye
from ...decoder.geometry import Screen
from ..markers import MAX_LENGTH
from .raw import Message, Raw

Pair = tuple[float, float]

_OFFSET = re.compile(r"(-?\d{1,9})\s+(?=\S)")
_COORDS = re.compile(r"(GAZE|DISPLAY)_COORDS[\s=]+" + r",?\s+".join([r"(-?\d{1,5}(?:[.,]\d{1,9})?)"] * 4))


def message(time_us: int, text: str, row: int) -> Message:
    """A leading integer is how many milliseconds late the message was sent."""
    text = text[:MAX_LENGTH].strip()
    if text[:1] in "-0123456789" and (late := _OFFSET.match(text)):
        return Message(time_us - 1000 * int(late[1]), text[late.end() :], row)
    return Message(time_us, text, row)


def with_screen(raw: Raw, pixels_per_degree: Mapping[int, Pair]) -> Raw:
    """Add the screen, and count every block's gaze in the first block's pixels, from the top left.

    `pixels_per_degree` has the mean of each recording block, by the row at which it ends.
    """
    frames = _frames(raw.messages, len(raw.time_us))
    if raw.unit != "px" or not frames:
        return raw
    size = _size(frames[0][2])
    resolutions = []
    for start, stop, coords in frames:
        scale = size[0] / _size(coords)[0], size[1] / _size(coords)[1]
        if coords[:2] != (0, 0) or scale != (1, 1):
            for eye in raw.eyes.values():
                _reframe(Eye(*(values[start:stop] for values in eye)), coords, scale)
        resolutions += [
            (x * scale[0], y * scale[1])
            for end, (x, y) in pixels_per_degree.items()
            if start < end <= stop and 1 < x < 2 * y and y < 2 * x < 1e4
        ]
    if not resolutions:
        return replace(raw, size_px=size)
    width, height = (
        2 * math.degrees(math.atan(pixels / 2 / math.degrees(statistics.median(per_degree))))
        for pixels, per_degree in zip(size, zip(*resolutions, strict=True), strict=True)
    )
    return replace(raw, screen=Screen(size, (width, height)))


def even(pixels: float) -> float:
    """Some give a screen's last pixel, 1023, and some its size, 1024. Real sizes are even."""
    return 2.0 * math.ceil(pixels / 2)


def _frames(messages: Sequence[Message], samples: int) -> list[tuple[int, int, tuple[float, ...]]]:
    """Stretches of samples, each with its screen's left, top, right and bottom."""
    found: dict[str, dict[int, tuple[float, ...]]] = {"GAZE": {}, "DISPLAY": {}}
    for said in messages:
        if "_COORDS" in said.text and said.row < samples and (given := _COORDS.match(said.text)):
            coords = tuple(float(number.replace(",", ".")) for number in given.groups()[1:])
            if min(_size(coords)) > 0:
                found[given[1]][said.row] = coords
    changes: list[tuple[int, tuple[float, ...]]] = []
    for row, coords in (found["GAZE"] or found["DISPLAY"]).items():
        if not changes or coords != changes[-1][1]:
            changes.append((row if changes else 0, coords))
    stops = [row for row, _ in changes[1:]] + [samples]
    return [(row, stop, coords) for (row, coords), stop in zip(changes, stops, strict=False)]


def _size(coords: tuple[float, ...]) -> Pair:
    left, top, right, bottom = coords
    return even(abs(right - left)), even(abs(bottom - top))


def _reframe(eye: Eye, coords: tuple[float, ...], scale: Pair) -> None:
    left, top, right, bottom = coords
    lost = find_lost(*eye)
    eye.x[:] = np.where(lost, np.nan, (eye.x - left) * math.copysign(scale[0], right - left))
    eye.y[:] = np.where(lost, np.nan, (eye.y - top) * math.copysign(scale[1], bottom - top))
