"""Everything that goes out for one stream: messages, the LSL outlet and their copy in the recording."""

import math
from typing import Any, get_args

import msgspec
import numpy as np

from ...decoder.buffers import KINDS
from ...decoder.window import Window
from ...models.model import Model
from .lsl import new_source_id, open_outlet, pylsl
from .messages import Change, Event, Gaze, Message, Prediction, State, TrialCall
from .recorder import Recorder
from .sockets import Publisher

GAZE_RATE_HZ = 100
STATES = get_args(State)


class Outputs:
    """Remembers what subscribers were last told, for `status` and `change`."""

    def __init__(self, name: str, publisher: Publisher, recorder: Recorder | None, *, outlet: bool) -> None:
        self.name, self._publisher, self._recorder, self._wants_outlet = name, publisher, recorder, outlet
        self.model: str | None = None
        self.card: dict[str, Any] | None = None
        self.lsl_time: float | None = None
        self.decision: tuple[State, str | None] = "no_signal", None
        self._outlet: pylsl.StreamOutlet | None = None
        self._outlet_name, self._tasks = "", tuple[str, ...]()
        self._shown = -1, -1, -1  # the segment, sample time and event offset that `gaze` has reached

    def use(self, model: Model) -> None:
        """Name this model from now on. The outlet stays, unless its name or channels must change."""
        self.model, self.card = model.id, msgspec.to_builtins(model.card)
        del self.card["probe"], self.card["data"]["sha256"]
        if self._wants_outlet and (self._outlet_name, self._tasks) != (self.name, model.tasks):
            self._outlet_name, self._tasks = self.name, model.tasks
            channels = [
                "state",
                "task",
                *(f"{kind}_{task}" for kind in ("p", "belief") for task in model.tasks),
            ]
            self._outlet = open_outlet(
                f"{self.name}-predictions", channels, rate_hz=0, source_id=new_source_id(), kind="Predictions"
            )

    def prediction(self, message: Prediction) -> None:
        self._send(message)
        self.decide(message.state, message.task, message.lsl_time)
        if self._outlet:
            probabilities = message.probabilities or dict.fromkeys(message.belief, math.nan)
            task = self._tasks.index(message.task) if message.task else math.nan
            values = [STATES.index(message.state), task, *probabilities.values(), *message.belief.values()]
            self._outlet.push_sample(values, message.lsl_time)

    def trial(self, last: Prediction) -> None:
        best = max(last.belief, key=last.belief.__getitem__) if last.probabilities else None
        self._send(TrialCall(**msgspec.structs.asdict(last), best=best))

    def decide(self, state: State, task: str | None = None, lsl_time: float | None = None) -> None:
        previous, self.decision = self.decision[1], (state, task)
        if task != previous:
            self._send(Change(**self.header(lsl_time), task=task, previous=previous))

    def gaze(self, window: Window, segment: int) -> None:
        """Publish what is new in the window."""
        assert self.lsl_time is not None
        _, sample_us, event_us = self._shown if self._shown[0] == segment else (segment, -1, -1)
        samples, events = window.samples, window.events
        newest_us = int(samples["time_us"][-1])
        origin = self.lsl_time - newest_us / 1e6
        step = max(1, round(window.rate_hz / GAZE_RATE_HZ))
        samples = samples[np.searchsorted(samples["time_us"], sample_us, "right") :][::-step][::-1]
        new = events[events["offset_us"] > event_us][
            ["kind", "onset_us", "offset_us", "x_deg", "y_deg"]
        ].tolist()
        self._shown = segment, newest_us, new[-1][2] if new else event_us
        x_deg, y_deg = (samples[axis].astype(np.float64).round(2).tolist() for axis in ("x_deg", "y_deg"))
        message = Gaze(
            **self.header(), segment=segment, x_deg=x_deg, y_deg=y_deg,
            times=(origin + samples["time_us"] / 1e6).round(4).tolist(),
            events=[Event(KINDS[e[0]], origin + e[1] / 1e6, origin + e[2] / 1e6, *e[3:]) for e in new],
        )  # fmt: skip
        self._publisher.send(message)

    def header(self, lsl_time: float | None = None) -> dict[str, Any]:
        """The fields that every message has."""
        lsl_time = lsl_time or self.lsl_time
        return {"stream": self.name, "model": self.model, "lsl_time": lsl_time, "state": self.decision[0]}

    def close(self) -> None:
        self._outlet = None

    def _send(self, message: Message) -> None:
        payload = self._publisher.send(message)
        if self._recorder:
            self._recorder.message(message.topic, payload)
