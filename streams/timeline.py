"""What markers say about each stretch of samples: its trial, label and participant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..decoder.jit import Floats
from .markers import Marker

TOGETHER_S = 0.05
"""A label that is sent this close to a trial's start was meant to start with it."""
CUTS = ("trial_start", "trial_end", "participant", "reset")


@dataclass(frozen=True)
class Context:
    """What the markers so far have said. A label given inside a trial ends with it; others last."""

    trial: str | None = None
    participant: str | None = None
    trial_label: str | None = None
    block_label: str | None = None
    trials: int = 0
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str | None:
        return (self.block_label if self.trial_label is None else self.trial_label) or None

    def after(self, marker: Marker) -> "Context":
        match marker.key:
            case "trial_start":
                trials = self.trials + 1
                return replace(self, trial=marker.value or str(trials), trial_label=None, trials=trials)
            case "trial_end":
                return replace(self, trial=None, trial_label=None)
            case "label" if self.trial is None:
                return replace(self, block_label=marker.value)
            case "label":
                return replace(self, trial_label=marker.value)
            case "participant" if self.participant is None:
                return replace(self, participant=marker.value or None)
            case "participant" if marker.value != self.participant:
                return Context(participant=marker.value or None, trials=self.trials)
            case "participant" | "reset":
                return self
        return replace(self, variables={**self.variables, marker.key: marker.value})

    def is_cut_by(self, marker: Marker) -> bool:
        """Whether decoding starts afresh at this marker. Saying again what already holds changes nothing."""
        return marker.key == "reset" or (marker.key in CUTS and self.after(marker) != self)


class Span(NamedTuple):
    """Samples `start` up to `stop`. `segment` counts the markers before it that start decoding afresh."""

    start: int
    stop: int
    segment: int
    label: str | None
    context: Context


def find_spans(
    stamps: Floats, markers: Iterable[tuple[float, Marker]], context: Context | None = None
) -> list[Span]:
    """Apply each marker at its own time, whenever it arrived. Stamps and markers are on one clock.

    Where there are trials, samples between them have no label. A variable holds for its whole span.
    """
    timed = _move_labels(sorted(markers, key=lambda item: item[0]))
    rows = np.searchsorted(np.fmax.accumulate(stamps), [time for time, _ in timed]).tolist()
    context = context or Context()
    has_trials = any(marker.key == "trial_start" for _, marker in timed)
    spans, start, segment = [], 0, 0
    for row, (_, marker) in zip([*rows, len(stamps)], [*timed, (0, Marker("reset"))], strict=True):
        after, cut = context.after(marker), context.is_cut_by(marker)
        if (cut or after.label != context.label) and row > start:
            label = None if has_trials and context.trial is None else context.label
            spans.append(Span(start, row, segment, label, context))
            start = row
        context, segment = after, segment + cut
    return spans


def _move_labels(timed: list[tuple[float, Marker]]) -> list[tuple[float, Marker]]:
    """Put labels that were sent together with a trial's start just after it."""
    moved: list[tuple[float, Marker]] = []
    started: float | None = None
    for time, marker in timed:
        held = []
        if marker.key == "trial_start":
            # With no trial_end between them, a label just before this start would go to the last trial.
            if (
                started is not None
                and moved[-1][1].key == "label"
                and started < moved[-1][0] > time - TOGETHER_S
            ):
                held = [(time, moved.pop()[1])]
            started = time
        elif marker.key == "trial_end":
            started = None
        elif started is not None and marker.key not in CUTS and time < started + TOGETHER_S:
            time = started
        moved += [(time, marker), *held]
    return moved
