"""From each window's probabilities to a belief and a decision."""

from collections import deque
from collections.abc import Sequence

from .settings import CERTAINTY

SWITCH = 0.15
"""The chance that the task is drawn anew within one window's length."""
DISCOUNT = 0.5
"""What older evidence is worth: one person's windows err in the same way, so they are not independent."""


class Belief:
    """Joins the newest window with the belief held one window ago, when none of its samples had come.

    No sample counts twice, so the confidence does not depend on the hop.
    """

    def __init__(self, tasks: int, *, window_s: float, certainty: float = CERTAINTY) -> None:
        self._window_us, self._certainty = round(window_s * 1e6), certainty
        self._flat = [1 / tasks] * tasks
        self.reset()

    def reset(self, *, carry: bool = False) -> None:
        """Start a segment, from nothing or from the belief that the last one ended with."""
        self.values: list[float] = self.values if carry else self._flat
        self.decision: int | None = None
        self._prior = self._fade(self.values)
        self._history: deque[tuple[int, list[float]]] = deque()

    def update(self, end_us: int, probabilities: Sequence[float] | None) -> None:
        """Take the window that ends at `end_us`. None stands for one that says nothing."""
        while self._history and self._history[0][0] <= end_us - self._window_us + 1000:
            self._prior = self._fade(self._history.popleft()[1])
        joint = [
            prior * (p + 1e-6) for prior, p in zip(self._prior, probabilities or self._flat, strict=True)
        ]
        total = sum(joint)
        self.values = [value / total for value in joint]
        self._history.append((end_us, self.values))

        best = max(self.values)
        if probabilities is None:
            self.decision = None
        elif best >= self._certainty:
            self.decision = self.values.index(best)
        elif self.decision is not None:
            held = self.values[self.decision]
            if held < best or held < (self._certainty + self._flat[0]) / 2:
                self.decision = None

    def _fade(self, values: list[float]) -> list[float]:
        return [((1 - SWITCH) * value + SWITCH / len(values)) ** DISCOUNT for value in values]
