"""What the service publishes. Each message is two frames: `<topic>.<stream>` and JSON.

Times named `lsl_time` are on the service machine's LSL clock. Importing this needs no liblsl.
"""

from typing import Any, ClassVar, Literal

import msgspec

VERSION = 1
ADDRESS = "tcp://127.0.0.1:5556"
ANY_LOOPBACK_PORT = "tcp://127.0.0.1:*"
STATUS_INTERVAL_S = 0.25

State = Literal["warming_up", "ok", "unsure", "poor_signal", "no_signal"]


class Message(msgspec.Struct, kw_only=True):
    """The publisher fills in `seq`, which counts each topic of each stream on its own, from 1."""

    topic: ClassVar[str]

    v: int = VERSION
    seq: int = 0
    stream: str
    model: str | None
    lsl_time: float | None  # the newest sample; None before the first
    state: State


class Prediction(Message, kw_only=True):
    """Goes out at each hop."""

    topic: ClassVar[str] = "prediction"

    task: str | None
    probabilities: dict[str, float] | None
    belief: dict[str, float]
    time_s: float  # the newest sample on the source's clock, as in `predict`
    segment: int
    trial: str | None
    label: str | None  # the true task, where markers have given it
    span_s: float
    lost_fraction: float
    stale: bool  # decoded too late to act on: the state is then no_signal


class Change(Message, kw_only=True):
    """Goes out when the decision changes, also to none."""

    topic: ClassVar[str] = "change"

    task: str | None
    previous: str | None


class TrialCall(Prediction, kw_only=True):
    """The decision at a trial's last sample."""

    topic: ClassVar[str] = "trial"

    best: str | None  # the task with the highest belief, however unsure; None if the model was not run


class Event(msgspec.Struct):
    kind: str
    onset: float  # on the LSL clock
    offset: float
    x_deg: float | None
    y_deg: float | None


class Gaze(Message, kw_only=True):
    """Thinned samples, and events that ended, since the last such message. Lost gaze is null."""

    topic: ClassVar[str] = "gaze"

    segment: int
    times: list[float]  # on the LSL clock
    x_deg: list[float | None]
    y_deg: list[float | None]
    events: list[Event]


class Status(Message, kw_only=True):
    """Goes out four times a second, whatever happens."""

    topic: ClassVar[str] = "status"

    task: str | None = None
    problems: list[str] = []  # in plain words: why there is no signal, a full disk
    source: str | None = None
    markers: list[str] = []
    samples: int = 0  # received since the service started
    dropped: int = 0  # repeats and short steps back in time
    rate_hz: float | None = None
    lost_fraction: float | None = None
    latency_ms: float | None = None  # from a hop's sample to its prediction: the recent median
    screen_deg: tuple[float, float] | None = None
    participant: str | None = None
    trial: str | None = None
    label: str | None = None
    paused: bool = False
    calibrating: bool = False
    recording: str | None = None  # the file's name
    sham: bool = False
    streams: list[str] = []  # all that this service publishes
    hop_s: float | None = None
    commands: str | None = None  # the address that takes commands
    card: dict[str, Any] | None = None


TOPICS: dict[str, type[Message]] = {
    kind.topic: kind for kind in (Prediction, Change, TrialCall, Gaze, Status)
}
