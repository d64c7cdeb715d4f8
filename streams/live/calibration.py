"""Gaze and markers that are collected live, to adapt the model to the participant."""

from dataclasses import dataclass, field

import numpy as np

from ...decoder.errors import InputError
from ...decoder.geometry import Screen
from ...decoder.jit import Floats
from ...models.adapt import CalibrationData, adapt, calibration_spec
from ...models.model import Model
from ..markers import Marker
from ..spelling import fold
from ..timeline import Context, find_spans

MAX_SAMPLES = 2_000_000


@dataclass
class Calibration:
    """Labels are applied only at the end, so that one that came late still counts from its own time."""

    model: Model
    context: Context  # as it was at the start
    screen: Screen | None = None
    markers: list[tuple[float, Marker]] = field(default_factory=list)
    count: int = 0
    _rows: Floats = field(default_factory=lambda: np.empty((5, MAX_SAMPLES)))  # costs nothing until written

    def add(self, lsl_times: Floats, samples: tuple[Floats, ...]) -> None:
        """Keep time_s, x, y and pupil, as long as there is room."""
        room = min(len(lsl_times), MAX_SAMPLES - self.count)
        self._rows[:, self.count : self.count + room] = [row[:room] for row in (lsl_times, *samples)]
        self.count += room

    def __post_init__(self) -> None:
        calibration_spec(self.model)  # refuses a kind that can't be adapted, before any gaze is spent on it

    def fit(self, *, unlabelled: bool) -> Model:
        """Adapt the model to what has been collected. Another thread may go on adding meanwhile."""
        lsl_times, *samples = self._rows[:, : self.count]
        spans = find_spans(lsl_times, list(self.markers), self.context)
        tasks = {} if unlabelled else {fold(task): task for task in self.model.tasks}
        labels = [tasks.get(fold(span.label or "")) for span in spans]
        if not (unlabelled or any(labels)):
            raise InputError(
                f"No gaze is labelled with a task of the model ({', '.join(self.model.tasks)}) yet. Send a "
                f"marker such as `label {self.model.tasks[0]}` with each task, or finish with `unlabelled`."
            )
        data = CalibrationData(self.model, self.screen)
        for span, label in zip(spans, labels, strict=True):
            time_s, x, y, pupil = (row[span.start : span.stop] for row in samples)
            data.push(time_s, x, y, pupil, label)
            data.finish()
        return adapt(self.model, data.windows())
