"""What a user may set about decoding, with the defaults and limits. Importing it compiles nothing."""

import msgspec

from .errors import InputError

WINDOW_S, MIN_WINDOW_S, MAX_WINDOW_S = 6.0, 0.5, 600.0
HOP_S, MIN_HOP_S, MAX_HOP_S = 0.1, 0.001, 3600.0
CERTAINTY = 0.7
MAX_LOST_FRACTION = 0.4


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """How decisions are made.

    `certainty` is the belief that a task must reach to be decided: lower is quicker, higher is surer.
    Without it, the model's own is used.
    `carry_belief` keeps the belief from one trial to the next, for blocks of one task.
    """

    hop_s: float = HOP_S
    certainty: float | None = None
    carry_belief: bool = False
    max_lost_fraction: float = MAX_LOST_FRACTION

    def __post_init__(self) -> None:
        check_seconds("hop", self.hop_s, MIN_HOP_S, MAX_HOP_S)
        for name in ("certainty", "max_lost_fraction"):
            if not 0 <= (getattr(self, name) or 0) < 1:
                raise InputError(f"{name} must be at least 0 and under 1, got {getattr(self, name)}.")


def check_seconds(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"The {name} must be from {low:g} to {high:g} seconds, got {value:g}.")
