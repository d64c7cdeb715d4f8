"""Samples in, decisions out."""

import math
from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from .belief import Belief
from .geometry import Screen
from .settings import Settings
from .spec import MAX_UNSEEN_S, Classifier, is_poor
from .window import Window

State = Literal["warming_up", "ok", "unsure", "poor_signal", "no_signal"]

BATCH_VALUES = 1 << 18
"""The model runs on many windows at once when a chunk holds many, up to this many input values."""


class Decision(msgspec.Struct, frozen=True, gc=False):
    """What the decoder says at one hop."""

    time_s: float  # the window's newest sample, on the source's clock
    segment: int
    state: State
    task: str | None  # None unless the state is "ok"
    probabilities: dict[str, float] | None  # of this window alone; None where the model was not run
    belief: dict[str, float]
    span_s: float
    rate_hz: float
    lost_fraction: float
    on_hop: bool  # False for the extra decision at a segment's last sample


class Decoder:
    """Decodes one stream of gaze. Gaze is in pixels if there is a `screen`, else in degrees.

    How the samples are cut into chunks never changes a result.
    """

    def __init__(
        self, model: Classifier, *, screen: Screen | None = None, settings: Settings | None = None
    ) -> None:
        self.model, self.settings = model, settings or Settings()
        self._spec = spec = model.spec
        self.window = spec.rolling(screen, self.settings.hop_s)
        certainty = spec.certainty if self.settings.certainty is None else self.settings.certainty
        self._belief = Belief(len(model.tasks), window_s=spec.window_s, certainty=certainty)
        self._scratch = Belief(len(model.tasks), window_s=spec.window_s, certainty=certainty)
        self._inputs = np.empty((max(1, BATCH_VALUES // math.prod(spec.shape)), *spec.shape), np.float32)

    def push(
        self, time_s: ArrayLike, x: ArrayLike, y: ArrayLike, pupil: ArrayLike | None = None
    ) -> list[Decision]:
        """Take one sample or many, and return a decision for each hop that they complete.

        Lost gaze is NaN or the tracker's own mark. A jump in time of over 0.5 s ends the segment.
        """
        return self._decide(self.window.push(time_s, x, y, pupil), self._belief)

    def finish(self) -> list[Decision]:
        """End the segment, as between trials. Returns a decision at its last sample if no hop fell there."""
        return self._decide(self.window.finish(), self._belief)

    def peek(self) -> list[Decision]:
        """The decision from the present window alone, if it has samples. It changes no later decision."""
        self._scratch.reset()
        return self._decide(filter(None, [self.window.current()]), self._scratch)

    def _decide(self, windows: Iterable[Window], belief: Belief) -> list[Decision]:
        decisions: list[Decision] = []
        waiting: list[tuple[Window, State | None]] = []
        filled = 0
        for window in windows:
            state = self._reason_not_to_run(window)
            waiting.append((window, state))
            if state is None:
                self._spec.recipe.fill(window, self._inputs[filled])
                filled += 1
                if filled == len(self._inputs):
                    decisions += self._run(waiting, filled, belief)
                    waiting, filled = [], 0
        return decisions + self._run(waiting, filled, belief) if waiting else decisions

    def _reason_not_to_run(self, window: Window) -> State | None:
        if not self._spec.is_long_enough(window) and window.unseen_s < MAX_UNSEEN_S:
            return "warming_up"
        return "poor_signal" if is_poor(window, self.settings.max_lost_fraction) else None

    def _run(self, waiting: list[tuple[Window, State | None]], filled: int, belief: Belief) -> list[Decision]:
        answers = iter(self.model.predict(self._inputs[:filled]).tolist() if filled else ())
        tasks, decisions = self.model.tasks, []
        for window, state in waiting:
            if window.segment != belief.segment:
                belief.segment = window.segment
                belief.reset(carry=self.settings.carry_belief)
            answer = None if state else next(answers)
            belief.update(window.end_us, answer)
            task = None if belief.decision is None else tasks[belief.decision]
            decisions.append(
                Decision(
                    window.time_s, window.segment, state or ("unsure" if task is None else "ok"), task,
                    answer and dict(zip(tasks, answer, strict=True)),
                    dict(zip(tasks, belief.values, strict=True)),
                    window.span_s, window.rate_hz, window.lost_fraction, window.on_hop,
                )
            )  # fmt: skip
        return decisions
