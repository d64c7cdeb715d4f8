"""No test here makes a real pylink connection. The fake is held to pylink's own classes instead."""

import inspect
import math
import uuid
from collections import deque

import numpy as np
import pytest
from gazetask.cli.bridge import bridge
from gazetask.decoder.errors import InputError
from gazetask.decoder.geometry import Screen
from gazetask.streams.description import describe
from gazetask.streams.live import eyelink
from gazetask.streams.live.lsl import pylsl

pylink = pytest.importorskip("pylink", reason="needs the extra `eyelink`")

REAL = pylink.EyeLinkListener
SCREEN = Screen((1920, 1080), size_cm=(53.3, 30), distance_cm=70)
MISSING = (pylink.MISSING_DATA, pylink.MISSING_DATA)


def sample(time_ms, left=None, right=None, flags=0, resolution=True):
    """pylink's own Sample. Its resolution is the slope of the screen's true geometry at the gaze."""
    flags |= pylink.SAMPLE_LEFT * (left is not None) | pylink.SAMPLE_RIGHT * (right is not None)
    gx, gy = zip(left or MISSING, right or MISSING, strict=True)
    rx, ry = (
        resolution / (math.degrees(math.atan((px + 1 - size / 2) / d) - math.atan((px - size / 2) / d)))
        for px, size, d in zip(right or left, SCREEN.size_px, SCREEN.distance_px, strict=True)
    )
    fields = dict.fromkeys(inspect.signature(pylink.tracker.newSample).parameters, (0, 0))
    fields.update(time=time_ms, flags=flags, gx=gx, gy=gy, pa=(900, 1100), rx=rx, ry=ry)
    return pylink.SAMPLE_TYPE, pylink.tracker.newSample(**fields)


class FakeTracker:
    def __init__(self, items=(), **answers):
        self.queue, self.calls = deque(items), []
        self.answers = {"readReply": "0.0,0.0,1919.0,1079.0", "getSampleRate": 2000, "trackerTimeUsec": 9e6}
        self.answers |= answers

    def getNextData(self):
        kind, self.item = self.queue.popleft() if self.queue else (0, None)
        return kind

    def getFloatData(self):
        return self.item

    def isConnected(self):
        return bool(self.queue)

    def __getattr__(self, name):
        getattr(REAL, name)

        def call(*arguments):
            self.calls.append((name, *arguments))
            if isinstance(answer := self.answers.get(name, 0), BaseException):
                raise answer
            return answer

        return call


@pytest.fixture(autouse=True)
def listener(monkeypatch):
    """What the bridge gets when it asks pylink for a connection."""
    fake = FakeTracker([sample(1, right=(960, 540))])
    monkeypatch.setattr(pylink, "EyeLinkListener", lambda: fake)
    monkeypatch.delattr(pylink, "EyeLink")
    return fake


def test_the_fake_and_the_constants_match_pylink():
    assert all(hasattr(REAL, name) for name in vars(FakeTracker) if not name.startswith("_"))
    ours = eyelink.SAMPLE_TYPE, eyelink.LOST_DATA_EVENT, eyelink.MISSING_DATA
    assert ours == (pylink.SAMPLE_TYPE, pylink.LOSTDATAEVENT, pylink.MISSING_DATA)


def test_every_sample_goes_out_with_the_trackers_clock_and_geometry():
    tracker = FakeTracker([sample(8000, right=MISSING), (pylink.STARTFIX, None)])
    link = eyelink.EyeLinkBridge(tracker, name=uuid.uuid4().hex)
    assert (link.pump(), link.screen) == (1, None)
    tracker.queue += [sample(8000, (1802, 101), (1800, 100), flags=2), (pylink.LOSTDATAEVENT, None)]
    before = pylsl.local_clock()
    link.pump()
    after = pylsl.local_clock()

    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", link.name, timeout=30)[0])
    description = describe(inlet.info(30).as_xml())
    inlet.open_stream(30)
    tracker.queue += [sample(8001 + i // 2, left=(i, 5), flags=2 * (i % 2)) for i in range(1000)]
    link.pump()
    while not inlet.samples_available():  # the outlet may hear of its consumer a moment later
        link.pump()
    rows, stamps = inlet.pull_chunk(30, max_samples=1002)

    assert description.screen.size_px == SCREEN.size_px
    assert description.screen.extent_deg == pytest.approx(SCREEN.extent_deg, rel=0.002)
    assert [channel.label for channel in description.channels] == list(eyelink.CHANNELS)
    nan = [np.nan] * 3
    expected = [[8000, *nan, *nan], [8000.5, 1802, 101, 900, 1800, 100, 1100]]
    np.testing.assert_array_equal(rows, expected + [[8001 + i / 2, i, 5, 900, *nan] for i in range(1000)])
    assert before <= stamps[1] + 0.9995 <= after  # the tracker's clock read 9000 ms
    assert (link.samples, link.overflows) == (1002, 1)
    link.close()


@pytest.mark.parametrize(
    ("reply", "resolution", "message"),
    [
        ("Unknown variable", True, "screen_pixel_coords"),
        ("-9,-9,9,9", True, "0, 0"),
        ("0 0 99 99", False, "GAZERES"),
    ],
)
def test_unknown_geometry_is_refused_unless_given(reply, resolution, message):
    items = [sample(1, right=(5, 5), resolution=resolution)]
    with pytest.raises(InputError, match=message):
        eyelink.EyeLinkBridge(FakeTracker(items, readReply=reply)).pump()
    link = eyelink.EyeLinkBridge(FakeTracker(items, readReply=reply), name=uuid.uuid4().hex, screen=SCREEN)
    assert link.pump() == 1


def test_the_command_only_listens_in(listener):
    with pytest.raises(InputError, match="closed after 1 samples"):
        bridge("127.0.0.1", name=uuid.uuid4().hex)
    names = [name for name, *_ in listener.calls]
    assert "broadcastOpen" in names and names[-1] == "close"
    assert not {"open", "sendCommand", "startRecording", "stopRecording"} & set(names)


def test_record_takes_only_a_free_tracker_and_stops_it_on_ctrl_c(listener):
    listener.answers["trackerTimeUsec"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        bridge("127.0.0.1", record=True)
    assert ("open", "127.0.0.1", 1) in listener.calls
    assert ("startRecording", 0, 0, 1, 0) in listener.calls
    assert listener.calls[-2:] == [("stopRecording",), ("close",)]


@pytest.mark.parametrize(
    ("answers", "record", "message"),
    [
        ({"setAddress": 1}, False, "four numbers"),
        ({"broadcastOpen": -201}, False, "add --record"),
        ({"open": RuntimeError("busy")}, True, "leave out --record"),
        ({"startRecording": -1}, True, "would not record"),
    ],
)
def test_a_failed_connection_names_the_cure(listener, answers, record, message):
    listener.answers |= answers
    with pytest.raises(InputError, match=message):
        bridge("127.0.0.1", record=record)
