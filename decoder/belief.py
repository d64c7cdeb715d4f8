"""From each window's probabilities to a belief and a decision."""

import math
from collections import deque
from collections.abc import Sequence

SWITCH = 0.15
"""The chance that the task is drawn anew within one window's length."""
DISCOUNT = 0.5
"""What older evidence is worth: one person's windows err in the same way, so they are not independent."""
SLACK = 0.3
"""A decision stands until the belief has fallen this part of the way from the certainty to chance."""
KEEP_LEAD, REGAIN_LEAD = 0.55, 0.7
"""A decision also needs this share of the lead, in log odds, that its task had lately. A task that is
losing its lead has probably ended, and is given up seconds before another overtakes it."""
LEAD_MEMORY_US = 20e6
SLIP_US = 1000
"""How much less than a window apart two hops may be, through rounded stamps, and not overlap."""


class Belief:
    """Joins the newest window with the belief held one window ago, when none of its samples had come.

    No sample counts twice, so the confidence does not depend on the hop.
    """

    def __init__(self, tasks: int, *, window_s: float, certainty: float) -> None:
        self._window_us, self._flat = round(window_s * 1e6) - SLIP_US, [1 / tasks] * tasks
        self._certainty, self._floor = certainty, certainty - SLACK * max(certainty - 1 / tasks, 0)
        self.segment = 0  # that the values are for
        self.reset()

    def reset(self, *, carry: bool = False) -> None:
        """Start a segment, from nothing or from the belief that the last one ended with."""
        self.values: list[float] = self.values if carry else self._flat
        self.decision: int | None = None
        self._prior = self._fade(self.values)
        self._history: deque[tuple[int, list[float]]] = deque()
        self._leader, self._best_lead, self._end_us = -1, 0.0, 0

    def update(self, end_us: int, probabilities: Sequence[float] | None) -> None:
        """Take the window that ends at `end_us`. None stands for one that says nothing."""
        while self._history and self._history[0][0] <= end_us - self._window_us:
            self._prior = self._fade(self._history.popleft()[1])
        joint = [
            prior * (p + 1e-6) for prior, p in zip(self._prior, probabilities or self._flat, strict=True)
        ]
        total = sum(joint)
        self.values = [value / total for value in joint]
        self._history.append((end_us, self.values))
        self.decision = None if probabilities is None else self._decide(end_us)

    def _decide(self, end_us: int) -> int | None:
        second, best = sorted(self.values)[-2:]
        leader, lead = self.values.index(best), math.log(best / second)
        lately = (
            self._best_lead * math.exp((self._end_us - end_us) / LEAD_MEMORY_US) * (leader == self._leader)
        )
        self._leader, self._best_lead, self._end_us = leader, max(lead, lately), end_us
        bar, share = (self._floor, KEEP_LEAD) if leader == self.decision else (self._certainty, REGAIN_LEAD)
        return leader if best >= bar and lead >= share * lately else None

    def _fade(self, values: list[float]) -> list[float]:
        return [((1 - SWITCH) * value + SWITCH / len(values)) ** DISCOUNT for value in values]
