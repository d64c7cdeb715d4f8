"""The decoding of one tracker's gaze: its segments, participant and model. One thread calls all of it."""

import math
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...decoder.decoder import Decision, Decoder
from ...decoder.errors import InputError
from ...decoder.jit import Floats
from ...decoder.settings import Settings
from ...decoder.spec import is_poor
from ...decoder.window import RollingWindow
from ...models.model import Model
from ..channels import GazeChannels, channel_text, find_changes
from ..markers import Marker
from ..notes import ModelNote, SegmentNote
from ..timeline import Context
from .calibration import Calibration
from .freshness import Freshness
from .lsl import pylsl
from .messages import Prediction
from .outputs import Outputs
from .recorder import Recorder

GAZE_INTERVAL_S = 0.08
MAX_REHEARSED_INPUTS = 1000
"""A network's rehearsal could last until after the hop is due."""


class Session:
    """With no model, or while paused, gaze still passes through a window, for `gaze` and `status`."""

    def __init__(
        self, model: Model | None, settings: Settings, outputs: Outputs, recorder: Recorder | None
    ) -> None:
        self.settings, self.outputs, self._recorder = settings, outputs, recorder
        self.model = self._start_model = model  # a new participant goes back to the second
        self.channels: GazeChannels | None = None
        self.context, self.freshness = Context(), Freshness()
        self.calibration: Calibration | None = None
        self.paused = False
        self.samples = self.dropped = 0
        self.rate_hz: float | None = None
        self.lost_fraction: float | None = None
        self._id_channels: list[int] = []
        self._ids = np.empty((0, 0))  # their newest values
        self._channel_trial: str | None = None
        self._began: tuple[int, float] | None = None  # the segment's first sample: its number and LSL time
        self._last: Prediction | None = None
        self._label: str | None = None  # of the newest sample: markers may already speak of the next trial
        self._gaze_at = -math.inf
        self._segments = self._dropped = 0  # before the present window
        self.window = RollingWindow()
        self._decoder: Decoder | None = None
        self._renew()

    @property
    def has_trial_channel(self) -> bool:
        return self.channels is not None and self.channels.layout.trial is not None

    @property
    def trial(self) -> str | None:
        return self._channel_trial if self.has_trial_channel else self.context.trial

    def connect(self, channels: GazeChannels | None) -> None:
        """Start on a new source. None stands for one that can't be decoded."""
        self._cut(ends_trial=self.has_trial_channel)
        self.channels, self.freshness, self._channel_trial = channels, Freshness(), None
        numbers = (channels.layout.trial, channels.layout.participant) if channels else ()
        self._id_channels = [number for number in numbers if number is not None]
        self._ids = np.empty((0, len(self._id_channels)))
        if self.calibration and channels:
            if self.calibration.count and self.calibration.screen != channels.screen:
                self.calibration = None
            else:
                self.calibration.screen = channels.screen
        self._renew()

    def push(self, values: NDArray[Any], stamps: Floats, offset_s: float) -> None:
        """Decode samples, and publish. `offset_s` takes the source's stamps to this machine's clock."""
        if self.channels is None:
            self.samples += len(stamps)
            return
        starts: list[int] = []
        if self._id_channels:
            ids = values[:, self._id_channels]
            if ids.tobytes() != self._ids.tobytes() * len(ids):
                changes = find_changes(np.vstack([self._ids, ids])) if len(self._ids) else find_changes(ids)
                starts = [row - 1 for row in changes] if len(self._ids) else [0, *changes]
                self._ids = ids[-1:]
        for part, (start, stop) in enumerate(pairwise([0, *starts, len(stamps)])):
            if part:
                self._take_ids(values[start], stamps[start] + offset_s)
            if stop > start:
                samples = self.channels.convert(values[start:stop], stamps[start:stop])
                self._decode(samples, stamps[start:stop] + offset_s)

    def rehearse(self) -> None:
        """Go through a hop in vain, so that the real one finds the processor's caches warm."""
        if self._decoder and math.prod(self._decoder.model.spec.shape) <= MAX_REHEARSED_INPUTS:
            for decision in self._decoder.peek():
                msgspec.json.encode(self._prediction(decision, 0.0, stale=False))

    def mark(self, marker: Marker, lsl_time: float, *, is_last: bool = False) -> None:
        """Act on a marker that was stamped at `lsl_time`. `is_last`: it directly follows the last sample."""
        if self.calibration:
            self.calibration.markers.append((lsl_time, marker))
        before, after = self.context, self.context.after(marker)
        if before.is_cut_by(marker):
            # A late marker has nothing to do if the segment has started since.
            cuts = self._began is not None and self._began[1] < lsl_time
            is_trial = marker.key in ("trial_start", "trial_end")
            if is_trial and self.has_trial_channel:  # which marks the same trials, to the sample
                cuts &= is_last and marker.key == "trial_end"
            is_new_person = marker.key == "participant" and before.participant is not None
            if is_new_person:
                self.calibration = None
            carries = self.settings.carry_belief and self.window.segment > 0
            if is_trial:
                if cuts:
                    self._cut(ends_trial=True)
            elif cuts or carries or (is_new_person and self.model is not self._start_model):
                self._cut(ends_trial=is_new_person)
                self.model = self._start_model if is_new_person else self.model
                self._renew()
        self.context = after
        if (before.trial, before.participant) != (after.trial, after.participant):
            self._note_segment()

    def reset(self) -> None:
        self._cut(ends_trial=False)
        self._renew()

    def new_participant(self, participant: str) -> None:
        """Forget the window, the belief, the label and any calibration."""
        self._cut(ends_trial=True)
        self.context = Context(participant=participant, trials=self.context.trials)
        self.model, self.calibration = self._start_model, None
        self._renew()

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            self.reset()

    def swap_model(self, model: Model) -> None:
        """A model that is adapted to a person leaves with the participant. Any other stays."""
        self._cut(ends_trial=False)
        self.model, self.calibration = model, None
        if model.card.person is None:
            self._start_model = model
        self._renew()

    def start_calibration(self) -> None:
        if self._start_model is None:
            raise InputError("There is no model to calibrate. Start the service with one, or swap one in.")
        screen = self.channels.screen if self.channels else None
        self.calibration = Calibration(self._start_model, self.context, screen)

    def finish(self) -> None:
        self._cut(ends_trial=True)
        self.outputs.decide("no_signal")

    def _take_ids(self, row: NDArray[Any], lsl_time: float) -> None:
        assert self.channels
        layout = self.channels.layout
        self._cut(ends_trial=True)
        if layout.trial is not None:
            self._channel_trial = channel_text(row[layout.trial])
        if layout.participant is not None:
            self.mark(Marker("participant", channel_text(row[layout.participant]) or ""), lsl_time)

    def _decode(self, samples: tuple[Floats, Floats, Floats, Floats], lsl_times: Floats) -> None:
        self._label = self.context.label
        if self._began is None:
            self._began = self.samples, lsl_times[0]
            self._note_segment()
        if self._decoder:
            decisions = self._decoder.push(*samples)
            hopped = bool(decisions)
            if hopped:
                self._publish(decisions, samples[0], lsl_times)
        else:
            hopped = bool(sum(1 for _ in self.window.push(*samples)))
        self.samples += len(lsl_times)
        self.dropped = self._dropped + self.window.dropped
        self.outputs.lsl_time = float(lsl_times[-1])
        if self.calibration and not self.paused:
            self.calibration.add(lsl_times, samples)
        # Gaze follows a prediction, so that it never delays one, unless hops are far apart.
        now = pylsl.local_clock()
        if now - self._gaze_at > (GAZE_INTERVAL_S if hopped else 3 * GAZE_INTERVAL_S):
            self._gaze_at = now
            self._show()

    def _publish(self, decisions: list[Decision], time_s: Floats, lsl_times: Floats) -> None:
        times_s, row = time_s.tolist(), 0
        for decision in decisions:
            if decision.on_hop:
                while not abs(times_s[row] - decision.time_s) < 1e-5:
                    row += 1
                lsl_time = float(lsl_times[row])
                stale = self.freshness.is_stale(pylsl.local_clock() - lsl_time)
                self._last = self._prediction(decision, lsl_time, stale=stale)
                self.outputs.prediction(self._last)

    def _prediction(self, decision: Decision, lsl_time: float | None, *, stale: bool) -> Prediction:
        return Prediction(
            stream=self.outputs.name, model=self.outputs.model, lsl_time=lsl_time, stale=stale,
            state="no_signal" if stale else decision.state, task=None if stale else decision.task,
            probabilities=decision.probabilities, belief=decision.belief, time_s=decision.time_s,
            segment=self._segments + decision.segment, trial=self.trial, label=self._label,
            span_s=decision.span_s, lost_fraction=decision.lost_fraction,
        )  # fmt: skip

    def _show(self) -> None:
        if (window := self.window.current()) is None:
            return
        self.rate_hz, self.lost_fraction = round(window.rate_hz, 1) or None, round(window.lost_fraction, 4)
        if not (self._decoder or self.paused):
            poor = window.rate_hz > 0 and is_poor(window, self.settings.max_lost_fraction)
            self.outputs.decide("poor_signal" if poor else "unsure")
        self.outputs.gaze(window, self._segments + window.segment)

    def _cut(self, *, ends_trial: bool) -> None:
        """End the segment, if it has any samples."""
        if self._began is None:
            return
        if self._decoder:
            for decision in self._decoder.finish():
                self._last = self._prediction(
                    decision, self.outputs.lsl_time, stale=bool(self._last and self._last.stale)
                )
        else:
            list(self.window.finish())
        if self._last and ends_trial and self.trial is not None:
            self.outputs.trial(self._last)
        if self.calibration and self.outputs.lsl_time:
            self.calibration.markers.append(
                (math.nextafter(self.outputs.lsl_time, math.inf), Marker("reset"))
            )
        self._began = self._last = None
        is_silent = self.paused or self.outputs.decision[0] == "no_signal"
        self.outputs.decide("no_signal" if is_silent else "warming_up")

    def _renew(self) -> None:
        """Make a decoder that remembers nothing."""
        self._segments += self.window.segment
        self._dropped += self.window.dropped
        screen = self.channels.screen if self.channels else None
        model = None if self.paused else self.model
        self._decoder = Decoder(model, screen=screen, settings=self.settings) if model else None
        self.window = self._decoder.window if self._decoder else RollingWindow(screen=screen)
        if self.model:
            is_new = self.model.id != self.outputs.model
            self.outputs.use(self.model)
            if is_new and self._recorder:
                self._recorder.note(ModelNote(self.model.id, self.settings.hop_s, self.outputs.card or {}))

    def _note_segment(self) -> None:
        if self._recorder and self._began:
            self._recorder.note(SegmentNote(self._began[0], self.trial, self.context.participant))
