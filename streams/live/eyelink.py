"""An EyeLink's samples over LSL, through SR Research's pylink. Tested on a fake: hardware is untried."""

import contextlib
import io
import math
import re
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from ...decoder.errors import InputError
from ...decoder.geometry import Screen
from .lsl import new_source_id, open_outlet, pylsl

CHANNELS = ("time_ms", "left_x_px", "left_y_px", "left_pupil", "right_x_px", "right_y_px", "right_pupil")
HOLD = 20_000
"""Samples kept for the stream's first consumer, which takes a moment to find it."""
REPLY_S = 1.0

# From pylink's constants and SR Research's eye_data.h. Here, so that a bridge needs only its tracker.
SAMPLE_TYPE, LOST_DATA_EVENT, MISSING_DATA = 200, 0x3F, -32768
SAMPLE_ADD_OFFSET = 0x0002  # at 2000 Hz, the flag of the second sample in a millisecond


class EyeLinkBridge:
    """Sends every sample of a `pylink.EyeLink` that you own and set to record with link samples on.

    Call `pump` often, once a frame say, from the thread that uses the tracker. It empties the link's
    queue, so your own `getNextData` finds nothing there. Without a `screen`, the geometry is the tracker's,
    and the stream appears with the first sample that is on the screen.
    """

    def __init__(self, tracker: Any, *, name: str = "EyeLink", screen: Screen | None = None) -> None:
        self.tracker, self.name, self.screen = tracker, name, screen
        self.samples = 0
        self.overflows = 0
        """How often the link's queue lost samples because `pump` came too late."""
        self._outlet: pylsl.StreamOutlet | None = None
        self._coords: list[float] | None = None
        self._consumed = False
        self._held: deque[tuple[list[float], float]] = deque(maxlen=HOLD)

    def pump(self) -> int:
        """Send all that the link holds, and return how many samples that was."""
        samples = []
        while kind := self.tracker.getNextData():
            if kind == SAMPLE_TYPE:
                samples.append(self.tracker.getFloatData())
            self.overflows += kind == LOST_DATA_EVENT
        if samples:
            offset_s = pylsl.local_clock() - self.tracker.trackerTimeUsec() / 1e6
            rows = [_row(sample) for sample in samples]
            self._held.extend((row, row[0] / 1e3 + offset_s) for row in rows)
            self.samples += len(samples)
            self._outlet = self._outlet or self._open(samples[-1])
        self._consumed = self._consumed or bool(self._outlet and self._outlet.have_consumers())
        if self._outlet and self._consumed and self._held:
            self._outlet.push_chunk(*zip(*self._held, strict=True))
            self._held.clear()
        return len(samples)

    def close(self) -> None:
        """End the stream. The tracker is left as it is."""
        self._outlet, self._consumed = None, False

    def _open(self, sample: Any) -> pylsl.StreamOutlet | None:
        self.screen = self.screen or self._measure_screen(sample)
        if self.screen is None:
            return None
        rate_hz = max(0, self.tracker.getSampleRate())
        return open_outlet(
            self.name, CHANNELS, rate_hz=rate_hz, source_id=new_source_id(), screen=self.screen
        )

    def _measure_screen(self, sample: Any) -> Screen | None:
        """The screen, from its pixels and from the pixels per degree where this sample's gaze is."""
        self._coords = self._coords or _read_pixel_coords(self.tracker)
        row = _row(sample)
        gaze = row[4:6] if math.isnan(row[1]) else row[1:3]
        size_px, size_deg = [], []
        for last_px, gaze_px, per_degree in zip(self._coords[2:], gaze, sample.getPPD(), strict=True):
            if not 0 <= gaze_px <= last_px:
                return None
            if per_degree <= 0:
                raise InputError(
                    "The tracker sends no resolution. Add GAZERES to link_sample_data, or give the screen."
                )
            # At u pixels from the centre of a flat screen d pixels away, a radian spans d + u²/d pixels.
            per_radian, off_px = math.degrees(per_degree), gaze_px - last_px / 2
            distance_px = (per_radian + math.sqrt(max(0, per_radian**2 - 4 * off_px**2))) / 2
            size_px.append(last_px + 1)
            size_deg.append(round(2 * math.degrees(math.atan(size_px[-1] / 2 / distance_px)), 2))
        return Screen((size_px[0], size_px[1]), (size_deg[0], size_deg[1]))


def _row(sample: Any) -> list[float]:
    time_ms = sample.getTime()
    row = [math.floor(time_ms) + 0.5 if sample.getFlags() & SAMPLE_ADD_OFFSET else time_ms]
    for eye in (sample.getLeftEye(), sample.getRightEye()):
        lost = eye is None or not all(abs(value) < -MISSING_DATA for value in eye.getGaze())
        row += [math.nan] * 3 if lost else [*eye.getGaze(), eye.getPupilSize()]
    return row


def _read_pixel_coords(tracker: Any) -> list[float]:
    """Left, top, right and bottom."""
    tracker.readRequest("screen_pixel_coords")
    deadline = time.monotonic() + REPLY_S
    while not (reply := tracker.readReply()) and time.monotonic() < deadline:
        time.sleep(0.001)
    coords = [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", reply or "")]
    if len(coords) != 4 or coords[:2] != [0, 0] or min(coords[2:]) <= 0:
        raise InputError(
            f"The tracker's screen_pixel_coords are {reply!r}, where 0, 0, right, bottom are needed.\n"
            "Set them so in your experiment. If they are, give the screen yourself (--screen)."
        )
    return coords


@contextlib.contextmanager
def open_tracker(address: str, *, record: bool = False) -> Iterator[Any]:
    """Listen in on the experiment that controls the tracker or, with `record`, start a free tracker.

    Neither throws an experiment off the tracker, as `pylink.EyeLink(address)` would.
    """
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its version
            import pylink
    except ImportError as error:
        raise InputError(
            f"The bridge needs SR Research's pylink ({error}).\nInstall gazetask with its `eyelink` extra."
        ) from None
    tracker = pylink.EyeLinkListener()
    if tracker.setAddress(address):
        raise InputError(f"The tracker's address must be four numbers, such as 100.1.1.1, got {address!r}.")
    try:
        failure = tracker.open(address, 1) if record else tracker.broadcastOpen()
    except RuntimeError as error:
        failure = error
    if failure:
        cure = (
            "that no experiment is connected (if one is, leave out --record)"
            if record
            else "that your experiment has connected to it (if none will, add --record)"
        )
        raise InputError(f"Can't reach the tracker at {address} ({failure}).\nCheck its cable, and {cure}.")
    with contextlib.ExitStack() as stack:
        stack.callback(tracker.close)
        if record:
            tracker.sendCommand("link_sample_data = LEFT,RIGHT,GAZE,GAZERES,AREA,STATUS")
            if failure := tracker.startRecording(0, 0, 1, 0):
                raise InputError(f"The tracker would not record (code {failure}). Set it up on its own PC.")
            stack.callback(tracker.stopRecording)
        else:
            tracker.resetData()
            tracker.dataSwitch(pylink.RECORD_LINK_SAMPLES | pylink.RECORD_LINK_EVENTS)
        yield tracker
