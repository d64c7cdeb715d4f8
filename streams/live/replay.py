"""A recording played over LSL, in place of a tracker."""

import itertools
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from ...decoder.errors import InputError
from ...decoder.jit import Floats
from ...models.fitting import Progress, silent
from ..markers import Marker
from ..recording import Recording, Trial
from .lsl import new_source_id, open_marker_outlet, open_outlet, pylsl

MIN_SPEED, MAX_SPEED = 0.01, 1000.0
MAX_PUSH = 10_000
MAX_LATE_S = 0.5
"""If replay is held up for longer, it goes on from where it was, with no rush to catch up."""
MARKER_WAIT_S = 1.0
"""How long the consumer of the gaze has to subscribe to the markers too."""
LINGER_S = 1.0
"""An outlet that closes takes its unsent samples with it, and LSL can't tell when all are sent."""
LOOP_PAUSE_US = 1_000_000
BESIDE = 0.4
"""Periods from a marker to its sample, so that a small error in clock offset can't swap the two."""
PIECE = 2.0**-11
"""Added to a trial's number to part it from a piece with the same id. The service rounds it away."""


class Replay:
    """Sends each sample once, when it is due, with the recording's own clock as the channel `time_ms`.

    Trials go out as the channel `trial`, and with their labels as markers on a second stream. Without
    `trials` neither does, so that an experiment can mark its own. `chunk` samples are sent at a time.
    """

    def __init__(
        self,
        recording: Recording,
        *,
        name: str = "replay",
        speed: float = 1.0,
        loop: bool = False,
        chunk: int = 1,
        trials: bool = True,
    ) -> None:
        if not MIN_SPEED <= speed <= MAX_SPEED:
            raise InputError(f"The speed must be from {MIN_SPEED:g} to {MAX_SPEED:g}, got {speed:g}.")
        if not 1 <= chunk <= MAX_PUSH:
            raise InputError(f"A chunk must have from 1 to {MAX_PUSH} samples, got {chunk}.")
        if not name.strip():
            raise InputError("The stream needs a name.")
        if recording.unit != "px":  # pixels may get their screen from whoever receives them
            recording.geometry()
        steps_s = np.diff(recording.time_us) / 1e6
        if not (steps_s > 0).any():
            raise InputError(f"{recording.name} has too few samples to replay.")
        period_s = float(np.median(steps_s[steps_s > 0]))
        self.recording, self.name, self.rate_hz = recording, name, 1 / period_s
        self._loop, self._chunk, self._speed = loop, chunk, speed
        self._due_s = np.concatenate([[0], np.where(steps_s > 0, steps_s, period_s).cumsum()]) / speed
        self._markers = list(_markers(recording.trials)) if trials else []
        self._channels = {
            f"x_{recording.unit}": recording.x,
            f"y_{recording.unit}": recording.y,
            "pupil": recording.pupil,
        }
        if trials and (len(recording.trials) > 1 or recording.trials[0].id):
            self._channels["trial"] = _trial_channel(recording.trials)
        self._stop = threading.Event()

    @property
    def duration_s(self) -> float:
        """Of one pass, at this speed."""
        return float(self._due_s[-1])

    def run(self, progress: Progress = silent) -> None:
        """Open the streams, wait for a consumer of the gaze, play to the end, and close them."""
        source_id = new_source_id()
        markers = open_marker_outlet(f"{self.name}-markers", gaze_source_id=source_id)
        gaze = open_outlet(
            self.name,
            ["time_ms", *self._channels],
            rate_hz=self.rate_hz,
            source_id=source_id,
            screen=self.recording.screen if self.recording.unit == "px" else None,
        )
        while not gaze.wait_for_consumers(0.1):
            if self._stop.is_set():
                return
        markers.wait_for_consumers(MARKER_WAIT_S if self._markers else 0)
        lap_us = int(np.ptp(self.recording.time_us)) + LOOP_PAUSE_US
        for lap in itertools.count():
            self._play(gaze, markers, lap * lap_us, progress)
            if not self._loop or self._stop.wait(LOOP_PAUSE_US / 1e6 / self._speed):
                break
        self._stop.wait(LINGER_S)

    @contextmanager
    def in_background(self) -> Iterator[Future[None]]:
        """Run in a thread until the block ends. The future is done once the whole recording is out."""
        with ThreadPoolExecutor(1, "replay") as pool:
            playing = pool.submit(self.run)
            try:
                yield playing
            finally:
                self._stop.set()
        self._stop.clear()
        playing.result()

    def _play(
        self,
        gaze: pylsl.StreamOutlet,
        markers: pylsl.StreamOutlet,
        shift_us: int,
        progress: Progress,
    ) -> None:
        due_s, waiting = self._due_s, deque(self._markers)
        origin, sent = pylsl.local_clock(), 0
        while sent < len(due_s):
            stop = min(sent + self._chunk, len(due_s))
            if self._stop.wait(max(0, origin + due_s[stop - 1] - pylsl.local_clock())):
                return
            now = pylsl.local_clock()
            if now - origin - due_s[stop - 1] > MAX_LATE_S:
                origin = now - due_s[stop - 1]
            due = min(int(due_s.searchsorted(now - origin, "right")), sent + MAX_PUSH)
            stop = max(stop, due - due % self._chunk)

            while waiting and waiting[0][0] < stop - 1:  # markers go ahead of the samples that follow them
                self._mark(markers, *waiting.popleft(), origin)
            time_ms = (self.recording.time_us[sent:stop] + shift_us) / 1e3
            rows = np.column_stack([time_ms, *(values[sent:stop] for values in self._channels.values())])
            gaze.push_chunk(rows, (origin + due_s[sent:stop]).tolist())
            while waiting and waiting[0][0] < stop - 0.5:
                self._mark(markers, *waiting.popleft(), origin)
            if sent // 100 != stop // 100:
                progress("Samples", stop, len(due_s))
            sent = stop

    def _mark(self, outlet: pylsl.StreamOutlet, position: float, marker: Marker, origin: float) -> None:
        beside_s = (position - round(position)) / self.rate_hz / self._speed
        outlet.push_sample([str(marker)], origin + self._due_s[round(position)] + beside_s)


def _markers(trials: tuple[Trial, ...]) -> Iterator[tuple[float, Marker]]:
    """Each marker in order, with its place among the samples' indices."""
    has_labels = any(trial.label for trial in trials)
    for before, trial in zip((None, *trials), trials, strict=False):
        start = trial.start - BESIDE
        if trial.participant != (before.participant if before else ""):
            yield start, Marker("participant", trial.participant)
        if trial.id:
            yield start, Marker("trial_start", trial.id)
        elif before and not before.id:
            yield start, Marker("reset")
        if has_labels:
            yield start, Marker("label", trial.label or "")
        for row, label in trial.later_labels:
            if row < trial.stop:
                yield max(row - BESIDE, start), Marker("label", label)
        if trial.id:
            yield trial.stop - 1 + BESIDE, Marker("trial_end")


def _trial_channel(trials: tuple[Trial, ...]) -> Floats:
    """The trials' own numbers, or else a count of their ids, and NaN outside them."""
    ids = list(dict.fromkeys(trial.id for trial in trials if trial.id))
    own = all(id.isdecimal() and len(id) < 12 for id in ids)
    numbers = {id: float(id) if own else count for count, id in enumerate(ids, 1)}
    values: list[float] = []
    for trial in trials:
        value = numbers.get(trial.id, np.nan)
        values.append(value + PIECE if values and values[-1] == value else value)
    return np.repeat(np.array(values, float), [trial.stop - trial.start for trial in trials])
