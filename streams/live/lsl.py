"""pylsl, or a clear reason why it can't be had, and the outlets that gazetask makes."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from ...decoder.errors import InputError
from ...decoder.geometry import Screen
from ..description import markers_id, screen_fields

try:
    import pylsl as pylsl
except RuntimeError as error:
    raise InputError(
        "Live streams need the library liblsl, which pylsl could not load.\n"
        "Install it (`conda install -c conda-forge liblsl`), or set PYLSL_LIB to its path."
    ) from error


def confine_to_loopback() -> None:
    """Look for streams on this machine only, here and in child processes. Call it before any use of LSL."""
    os.environ["LSLAPICFG"] = str(Path(__file__).with_name("loopback.cfg"))


def new_source_id() -> str:
    return f"gazetask-{uuid.uuid4().hex[:12]}"


def open_outlet(
    name: str,
    channels: Sequence[str],
    *,
    rate_hz: float,
    source_id: str,
    screen: Screen | None = None,
    kind: str = "Gaze",
) -> pylsl.StreamOutlet:
    """A float64 outlet that describes its channels and screen."""
    info = pylsl.StreamInfo(name, kind, len(channels), rate_hz, pylsl.cf_double64, source_id)
    info.set_channel_labels(list(channels))
    info.desc().append_child("synchronization").append_child_value("can_drop_samples", "true")
    if screen:
        node = info.desc().append_child("screen")
        for key, text in screen_fields(screen).items():
            node.append_child_value(key, text)
    return pylsl.StreamOutlet(info)


def open_marker_outlet(name: str, *, gaze_source_id: str) -> pylsl.StreamOutlet:
    """An outlet for text markers that concern one gaze stream, and that other trackers' services ignore."""
    source_id = markers_id(gaze_source_id)
    return pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, pylsl.cf_string, source_id))
