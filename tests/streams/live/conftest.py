"""A small lab on loopback: outlets such as an outside script makes, and services to watch."""

import subprocess
import sys
import time
import uuid
from contextlib import ExitStack

import numpy as np
import pytest
from gazetask.decoder import Decoder, Settings
from gazetask.models.model import load_model
from gazetask.streams.live import finder
from gazetask.streams.live.client import Client, Subscriber
from gazetask.streams.live.lsl import pylsl
from gazetask.streams.live.messages import ANY_LOOPBACK_PORT
from gazetask.streams.live.service import Service
from gazetask.streams.simulate import simulate_recording
from gazetask.streams.study import Streams, Study

PATIENCE_S = 60
EAGER = Settings(certainty=0.34)


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class Watch:
    """What a subscriber hears of one service, and a client to command it."""

    def __init__(self, stack, address, stream=None):
        self.address, self.heard = address, []
        self._subscriber = stack.enter_context(Subscriber(address, stream=stream))
        self.client = stack.enter_context(Client(address, stream=stream))
        self.status()

    def all(self, topic):
        while message := self._subscriber.receive(0):
            self.heard.append(message)
        return [message for message in self.heard if message.topic == topic]

    def status(self, condition=lambda status: True):
        """The first status from now on that meets the condition."""
        known = len(self.all("status"))
        return until(lambda: next(filter(condition, self.all("status")[known:]), None))

    def after(self, samples):
        """All predictions, once the service has taken this many samples."""
        assert self.status(lambda status: status.samples >= samples).samples == samples
        return self.all("prediction")


class Lab:
    until = staticmethod(until)

    def __init__(self, stack, model, viewer):
        self.stack, self.model, self.screen = stack, model, viewer.screen
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.screen_flag = "{:g}x{:g},{!r}x{!r}deg".format(*self.screen.size_px, *self.screen.extent_deg)
        self._rows = np.column_stack([viewer.time_us / 1e3, viewer.x, viewer.y, viewer.pupil])

    def rows(self, start_s, stop_s):
        """Simulated time_ms, x_px, y_px and pupil, at 1000 Hz."""
        return self._rows[round(start_s * 1000) : round(stop_s * 1000)].copy()

    def outlet(
        self, labels=("time_ms", "x_px", "y_px", "pupil"), *, format="double64", rate=1000, id="", name=None
    ):
        info = pylsl.StreamInfo(name or self.name, "Gaze", len(labels), rate, format, id)
        info.set_channel_labels(list(labels))
        return pylsl.StreamOutlet(info)

    def markers(self):
        return pylsl.StreamOutlet(pylsl.StreamInfo(f"{self.name}-cues", "Markers", 1, 0, "string", ""))

    def send(self, outlet, rows, *, stamps=None, chunk=500):
        """Push as soon as there is a consumer. By default the stamps are those of a very fast replay."""
        assert outlet.wait_for_consumers(PATIENCE_S)
        stamps = pylsl.local_clock() + np.arange(len(rows)) * 1e-7 if stamps is None else stamps
        for start in range(0, len(rows), chunk):
            outlet.push_chunk(rows[start : start + chunk], stamps[start : start + chunk].tolist())
        return stamps

    def serve(self, *, model=..., settings=EAGER, **options):
        study = Study(screen=self.screen, streams=Streams(markers=f"{self.name}-cues"))
        options = {"streams": [self.name], "study": study, "publish": ANY_LOOPBACK_PORT} | options
        model = self.model if model is ... else model
        return self.stack.enter_context(Service(model, settings=settings, **options))

    def watch(self, address, stream=None):
        return Watch(self.stack, address, stream)

    def start(self, *arguments, **options):
        """Run `gazetask serve` in a process. Returns it and its address, once it is ready."""
        command = [sys.executable, "-m", "gazetask.cli", "serve", *map(str, arguments)]
        command += ["--stream", self.name, "--markers", f"{self.name}-cues", "--publish", ANY_LOOPBACK_PORT]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = self.stack.enter_context(subprocess.Popen(command, **pipes, **options))
        self.stack.callback(process.kill)
        ready = process.stdout.readline()
        assert ready.startswith("Ready"), process.stderr.read()
        return process, ready.split()[3].rstrip(";")

    def expected(self, *segments, settings=EAGER, model=None):
        """The hops that a decoder gives for these rows, starting afresh with each."""
        decoder, decisions = Decoder(model or self.model, screen=self.screen, settings=settings), []
        for rows in segments:
            decisions += decoder.push(rows[:, 0] / 1e3, *rows[:, 1:4].T) + decoder.finish()
        return [decision for decision in decisions if decision.on_hop]

    @staticmethod
    def same(got, expected):
        """Assert that two runs of decisions agree, and that the model ran in some."""
        assert [one.time_s for one in got] == pytest.approx([one.time_s for one in expected], abs=2e-6, rel=0)
        assert any(one.probabilities for one in expected)
        for one, other in zip(got, expected, strict=True):
            assert (one.probabilities or {}) == pytest.approx(other.probabilities or {}, abs=1e-5)
            assert one.belief == pytest.approx(other.belief, abs=1e-5)


@pytest.fixture(scope="session")
def starter():
    return load_model("starter")


@pytest.fixture(scope="session")
def viewer():
    return simulate_recording(["search", "memorize", "rate"], trial_s=10, pause_s=0)


@pytest.fixture
def lab(starter, viewer, monkeypatch):
    monkeypatch.setattr(finder, "SEARCH_S", 0.2)
    with ExitStack() as stack:
        yield Lab(stack, starter, viewer)
