"""The card inside every model file: what the model is, what it needs and how well it did."""

import msgspec

from ..decoder.spec import Spec

FORMAT = 1
METADATA_KEY = "gazetask.card"


class TrainingData(msgspec.Struct, frozen=True):
    """Counts and hashes only: a model can be shared without its participants' names or paths."""

    participants: int
    trials: dict[str, int]  # for each task
    windows: int
    rate_hz: float
    sha256: tuple[str, ...]  # of each recording's samples


class HeldOutScores(msgspec.Struct, frozen=True):
    """Of models fitted in the same way, each scored on a group of people that it never saw."""

    balanced_accuracy: float
    trial_balanced_accuracy: float
    folds: int


class Person(msgspec.Struct, frozen=True):
    """How much of one person's gaze a model was adapted to."""

    labelled_s: dict[str, float]  # for each task
    unlabelled_s: float


class Card(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str
    tasks: tuple[str, ...]
    spec: Spec
    data: TrainingData
    person: Person | None = None
    scores: HeldOutScores | None = None
    notes: str = ""
    libraries: dict[str, str] = {}
    probe: tuple[tuple[float, ...], ...] = ()  # the answers to `probe.trace`
    checksum: str = ""
