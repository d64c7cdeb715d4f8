"""An LSL inlet that hands over every sample that reached this machine."""

import ctypes
import math
import socket
import uuid
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ...decoder.jit import Floats
from ..description import describe
from .lsl import pylsl

BUFFERED_SAMPLES = 360_000
MAX_PULL = 4096
OPEN_TIMEOUT_S = 2.0
LSL_ERRORS = (pylsl.util.TimeoutError, pylsl.util.LostError)


class Inlet:
    """Subscribes at once, or raises one of `LSL_ERRORS`. Stamps stay as the source gave them.

    liblsl's own recovery is never used: it silently joins the next outlet of the same source id, which may
    have another screen or other channels.
    """

    def __init__(self, info: pylsl.StreamInfo) -> None:
        self.offset_s, self.is_lost = 0.0, False
        if info.hostname() == socket.gethostname():
            with suppress(*LSL_ERRORS):  # another machine may have this one's name
                self._open(_lasting(info), recover=True)
                return
        self._open(info, recover=False)
        self.measure_offset(OPEN_TIMEOUT_S)

    def measure_offset(self, timeout_s: float = 0) -> None:
        """Update what must be added to a stamp to get this machine's clock."""
        try:
            self.offset_s = self._inlet.time_correction(timeout_s)
        except LSL_ERRORS as error:
            self.is_lost |= isinstance(error, pylsl.util.LostError)

    def waiting(self) -> int:
        return 0 if self.is_lost else int(self._inlet.samples_available())

    def pull(self, count: int = 0, timeout_s: float = 0) -> tuple[NDArray[Any], Floats]:
        """Values (samples, channels) and stamps: what has come, after waiting for `count` samples."""
        # For text, pylsl keeps a buffer of each size that it is asked for.
        count = 1 if self.description.format == "string" else min(max(count, self.waiting(), 1), MAX_PULL)
        try:
            values, stamps = self._inlet.pull_chunk(timeout_s, count)
        except pylsl.util.LostError:
            self.is_lost = True
            return np.empty((0, 0)), np.empty(0)
        return values, stamps

    def _open(self, info: pylsl.StreamInfo, *, recover: bool) -> None:
        self.description = describe(pylsl.StreamInlet(info, 1, 0, recover).info(OPEN_TIMEOUT_S).as_xml())
        is_text = self.description.format == "string"
        is_made_for_us = any(c.label.endswith(("x_px", "x_deg")) for c in self.description.channels)
        self._inlet = pylsl.StreamInlet(
            info,
            # In seconds at the declared rate, or in hundreds of samples without one.
            max_buflen=100 if is_text else math.ceil(BUFFERED_SAMPLES / max(info.nominal_srate() or 100, 1)),
            # Some bridges hold back seconds of samples unless they are asked for each one, which is
            # too slow for a replay that is sped up.
            max_chunklen=0 if is_made_for_us else 1,
            recover=recover,
            as_numpy=True,
        )
        # Else the first pull asks the source for this, and waits for ever if the source has gone.
        self._inlet.info(OPEN_TIMEOUT_S)
        self._inlet.open_stream(OPEN_TIMEOUT_S)


def _lasting(info: pylsl.StreamInfo) -> pylsl.StreamInfo:
    """A stream of this machine, under a source id that no outlet has.

    Without recovery, liblsl discards the samples that are still queued when their source closes. With a
    made-up id, recovery can be on and yet never succeed. This can't be done for other machines, since
    liblsl does not tell their address.
    """
    root = ElementTree.fromstring(info.as_xml())
    for element in root.iter("source_id"):
        element.text = f"{element.text or ''}-{uuid.uuid4().hex}"
    for element in root.iter("v4address"):
        element.text = "127.0.0.1"
    from_xml = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("lsl_streaminfo_from_xml", pylsl.lib.lib))
    return pylsl.StreamInfo(handle=from_xml(ElementTree.tostring(root, encoding="unicode").encode()))
