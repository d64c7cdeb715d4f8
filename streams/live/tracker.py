"""The thread that takes in one tracker's gaze and markers. Other threads reach it only through `call`."""

import math
import queue
from bisect import insort
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...decoder.errors import InputError
from ...decoder.eyes import EyeMerger
from ...decoder.jit import Floats
from ..channels import GazeChannels
from ..markers import Marker, parse_marker
from ..notes import SourceNote
from ..study import Study
from .inlet import MAX_PULL, Inlet
from .lsl import pylsl
from .messages import Status
from .recorder import Recorder
from .session import Session

STALL_S = 0.5
"""With no sample for this long, the state is no_signal."""
MAX_WAIT_S = 0.1
WAKE_EARLY_S = 0.002
"""How long before a hop's sample is due the thread wakes, to take in the samples before it."""
REHEARSE_S = 0.0007
"""Caches cool within milliseconds, so the hop is rehearsed just before the wait for its last samples."""
MARKER_WAIT_S = 1.0
"""How long a marker that is ahead of the gaze waits for its sample, while samples are coming."""
PAUSE_S = 0.1
"""How long it waits if none are."""
OFFSET_INTERVAL_S = 5.0

T = TypeVar("T")


class Pending(NamedTuple):
    lsl_time: float
    arrived: float
    marker: Marker


class Tracker:
    """Sleeps until a hop is nearly due, and then waits in liblsl for its last samples."""

    def __init__(self, session: Session, study: Study, recorder: Recorder | None) -> None:
        self.session, self.recorder, self._study = session, recorder, study
        self.gaze: Inlet | None = None
        self.markers: tuple[Inlet, ...] = ()
        self.search_problem: str | None = None
        self.received_at = -math.inf
        self._source_problem: str | None = None
        self._numbers: dict[Inlet, int] = {}  # of the open streams in the recording
        self._pending: list[Pending] = []
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._merger = EyeMerger()
        self._period_s = self._offsets_at = 0.0
        self._newest = -math.inf
        self._running = True

    @property
    def is_quiet(self) -> bool:
        return bool(pylsl.local_clock() - self.received_at > STALL_S)

    def call(self, function: Callable[[], T]) -> "Future[T]":
        """Run `function` on the tracker's thread, after the samples that have arrived by now."""
        future: Future[T] = Future()
        self._calls.put((function, future))
        return future

    def run(self) -> None:
        has_slept = False
        while self._running:
            wanted = self.session.window.samples_until_hop()
            sleep_s = self._sleep_s(wanted)
            if self.gaze and sleep_s <= 0 and self._calls.empty():
                if has_slept and (wanted - 1) * self._period_s < REHEARSE_S:
                    has_slept = False
                    self.session.rehearse()
                # Only half, so that samples that the source skips can't make the hop wait for later ones.
                self._take(wanted // 2, MAX_WAIT_S)
                continue
            try:
                function, future = self._calls.get(timeout=max(sleep_s, 0))
            except queue.Empty:
                self._take()
                has_slept = True
                continue
            try:
                backlog = self.session.samples + (self.gaze.waiting() if self.gaze else 0)
                while self._take() and self.session.samples < backlog:
                    pass
            except Exception:
                self._calls.put((function, future))
                raise
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    def refuse_calls(self) -> None:
        """After `run` has failed: leave no caller waiting, until the call of `stop`."""
        function = None
        while function != self.stop:
            function, future = self._calls.get()
            future.set_exception(InputError("The service has failed, and is stopping."))

    def stop(self) -> None:
        self._running = False
        self.session.finish()

    def connect(self, inlet: Inlet) -> None:
        """Switch to a new source. One that can't be decoded is still recorded."""
        self._open(inlet)
        self.gaze, self._source_problem, self._newest, self._period_s = inlet, None, -math.inf, 0.0
        self._forget_closed()
        if self.recorder:
            study = Study(screen=self._study.screen, columns=self._study.columns, eye=self._study.eye)
            self.recorder.note(SourceNote(self._numbers[inlet], study))
        try:
            self.session.connect(GazeChannels(inlet.description, self._study, self._merger))
        except InputError as error:
            self._source_problem = str(error)
            self.session.connect(None)
            raise

    def listen(self, markers: tuple[Inlet, ...]) -> None:
        for inlet in set(markers) - set(self.markers):
            self._open(inlet)
        self.markers = markers
        self._forget_closed()

    def status(self) -> Status:
        """Any thread may ask."""
        session, gaze, recorder, is_quiet = self.session, self.gaze, self.recorder, self.is_quiet
        state, task = ("no_signal", None) if is_quiet else session.outputs.decision
        screen = session.channels.screen if session.channels else None
        problems = [recorder and recorder.problem, self._source_problem, self.search_problem]
        if gaze and is_quiet and not self.search_problem:
            problems.append("The source sends no samples.")
        status = Status(
            **session.outputs.header(), task=task, problems=[text for text in problems if text],
            source=str(gaze.description) if gaze else None, screen_deg=screen.extent_deg if screen else None,
            markers=[inlet.description.name for inlet in self.markers],
            samples=session.samples, dropped=session.dropped,
            participant=session.context.participant, trial=session.trial, label=session.context.label,
            paused=session.paused, calibrating=session.calibration is not None,
            recording=recorder.path.name if recorder else None, hop_s=session.settings.hop_s,
            card=session.outputs.card,
        )  # fmt: skip
        if not is_quiet:
            status.rate_hz, status.lost_fraction = session.rate_hz, session.lost_fraction
            status.latency_ms = session.freshness.latency_ms
        return msgspec.structs.replace(status, state=state)

    def _sleep_s(self, wanted: int) -> float:
        if self.gaze is None or self.gaze.is_lost:
            return MAX_WAIT_S
        if self.session.channels is None:  # only recorded, so there are no hops
            return 0 if self.gaze.waiting() >= MAX_PULL else MAX_WAIT_S
        if self.gaze.waiting() >= wanted:
            return 0
        due_s = min(self._newest, self.received_at) + wanted * self._period_s - pylsl.local_clock()
        return float(min(due_s - WAKE_EARLY_S, MAX_WAIT_S)) if due_s > 1.5 * WAKE_EARLY_S else 0

    def _take(self, count: int = 0, timeout_s: float = 0) -> bool:
        """Take in what has arrived, after waiting for `count` samples. Returns whether there was gaze."""
        gaze = self.gaze
        values, stamps = gaze.pull(count, timeout_s) if gaze else (np.empty(0), np.empty(0))
        now = pylsl.local_clock()
        for inlet in self.markers:
            self._read_markers(inlet, now)
        if now - self.received_at > STALL_S:
            self.session.outputs.decide("no_signal")
        if gaze and len(stamps):
            if self.recorder:
                self.recorder.samples(self._numbers[gaze], stamps, values)
            self._push(values, stamps, gaze.offset_s)
            newest = float(stamps[-1]) + gaze.offset_s
            # The pace of the stamps, which is not the tracker's rate in a replay that is sped up.
            period_s = (newest - self._newest) / len(stamps)
            self._period_s = (
                min(period_s, 1.1 * self._period_s or period_s) if 0 < period_s < MAX_WAIT_S else 0
            )
            self._newest, self.received_at = newest, now
            if not gaze.waiting():
                self.session.freshness.drained(now, now - newest)
        if self._pending and not (gaze and gaze.waiting()):
            self._apply_overdue(now)
        if now - self._offsets_at > OFFSET_INTERVAL_S:
            self._offsets_at = now
            for inlet in filter(None, (gaze, *self.markers)):
                self._measure_offset(inlet)
        return len(stamps) > 0

    def _push(self, values: NDArray[Any], stamps: Floats, offset_s: float) -> None:
        """Decode, stopping for each marker before the first sample that is not older than it."""
        while self._pending and stamps[-1] + offset_s >= self._pending[0].lsl_time:
            lsl_time, _, marker = self._pending.pop(0)
            row = int(np.argmax(stamps + offset_s >= lsl_time))
            if row:
                self.session.push(values[:row], stamps[:row], offset_s)
                values, stamps = values[row:], stamps[row:]
            self.session.mark(marker, lsl_time)
        self.session.push(values, stamps, offset_s)

    def _apply_overdue(self, now: float) -> None:
        """Apply the markers that came after their samples, and those whose samples are not coming."""
        wait_s = MARKER_WAIT_S if now - self.received_at < PAUSE_S else PAUSE_S
        while self._pending:
            lsl_time, arrived, marker = self._pending[0]
            if lsl_time > self._newest and now - arrived < wait_s:
                return
            del self._pending[0]
            self.session.mark(marker, lsl_time, is_last=0 < lsl_time - self._newest < self._period_s)

    def _read_markers(self, inlet: Inlet, now: float) -> None:
        for _ in range(inlet.waiting()):
            for texts, stamp in zip(*inlet.pull(), strict=True):
                if self.recorder:
                    self.recorder.texts(self._numbers[inlet], stamp, texts)
                marker = parse_marker(texts[0].decode(errors="replace"), self._study.label)
                if marker and math.isfinite(stamp):
                    pending = Pending(stamp + inlet.offset_s, now, marker)
                    insort(self._pending, pending, key=lambda item: item.lsl_time)

    def _open(self, inlet: Inlet) -> None:
        if self.recorder:
            self._numbers[inlet] = self.recorder.add_stream(inlet.description.xml)
        self._measure_offset(inlet)

    def _measure_offset(self, inlet: Inlet) -> None:
        inlet.measure_offset()
        if self.recorder:
            self.recorder.offset(self._numbers[inlet], pylsl.local_clock(), inlet.offset_s)

    def _forget_closed(self) -> None:
        self._numbers = {
            inlet: n for inlet, n in self._numbers.items() if inlet in (self.gaze, *self.markers)
        }
