"""Adapting the default model to one person, from a little of their gaze."""

from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from ..decoder.inputs import General, GeneralCuts
from ..decoder.jit import Floats, Ints, Singles
from ..decoder.spec import Spec, is_poor
from ..decoder.window import Window
from .card import Person
from .fitting import Windows
from .linear import METADATA_KEY, Head, Linear, discriminant, rows_near, softmax
from .model import Model

UNLABELLED = -1
STRIDE_S = 0.5
MAX_WINDOWS = 30_000
HALF_PERSON_S = 6.0
"""With this much gaze, what is learnt of the person counts as much as the population."""
HALF_TASK_S = 120.0
"""The same for how the person does one task, which differs less and so needs more."""
UNLABELLED_TRUST = 0.5
"""Without labels the mix of tasks is the model's own guess, and a wrong one must not erase a task."""


def adapt(model: Model, windows: Windows) -> Model:
    """A copy of the model for the person in `windows`. Any earlier adaptation is forgotten first."""
    from .export import seal

    own = personalize(population_of(model), windows)
    seconds = _seconds(windows)
    person = Person(
        labelled_s={
            task: round(float(seconds[windows.label == i].sum()), 1) for i, task in enumerate(model.tasks)
        },
        unlabelled_s=round(float(seconds[windows.label == UNLABELLED].sum()), 1),
    )
    return seal(own.export(), msgspec.structs.replace(model.card, person=person))


def population_of(model: Model) -> Linear:
    return Linear.restore(_recipe(model), model.metadata[METADATA_KEY])


def calibration_spec(model: Model) -> Spec:
    """How to cut the windows that `adapt` takes."""
    return msgspec.structs.replace(model.spec, recipe=GeneralCuts(_recipe(model)))


def personalize(linear: Linear, windows: Windows) -> Linear:
    """Labelled windows are used if there are any. Unlabelled ones should hold a mix of the tasks."""
    if (windows.label != UNLABELLED).any():
        windows = windows.take(windows.label != UNLABELLED)
    seconds = _seconds(windows)
    return replace(linear, own=tuple(_own_head(head, windows, seconds) for head in linear.heads))


def _recipe(model: Model) -> General:
    if not isinstance(model.spec.recipe, General):
        raise InputError(
            f"A model of kind {model.card.kind} can't be adapted to a person. Train one without --model."
        )
    return model.spec.recipe


def _seconds(windows: Windows) -> Floats:
    """The gaze that each window adds to the one before it."""
    follows = np.diff(windows.segment, prepend=-1) == 0
    span_s = np.exp(windows.inputs[:, 0, -1])
    return np.where(follows, np.minimum(np.diff(windows.end_s, prepend=0), span_s), span_s)


def _own_head(head: Head, windows: Windows, seconds: Floats) -> tuple[Floats, Floats]:
    rows, window = rows_near(windows.inputs, float(head.span_s))
    if not len(rows):
        return head.weights, head.biases
    scores, label = head.standardize(rows), windows.label[window]
    if label[0] == UNLABELLED:
        mix = softmax(scores @ head.weights + head.biases).mean(axis=0)
        means = head.means + scores.mean(axis=0) - mix @ head.means
        known_s, trust = seconds.sum(), UNLABELLED_TRUST
    else:
        # The person is measured against each task's own mean, so one task alone can't be taken for the norm.
        done = np.unique(label)
        task_s = np.bincount(windows.label, seconds)[done]
        residuals = np.array([scores[label == task].mean(axis=0) for task in done]) - head.means[done]
        sure = task_s / (task_s + HALF_TASK_S)
        offset = sure @ residuals / sure.sum()
        means = head.means + offset
        means[done] += sure[:, None] * (residuals - offset)
        known_s, trust = HALF_TASK_S * sure.sum(), 1.0

    weights, biases = discriminant(means, _solve(head, means.T))
    share = trust * known_s / (known_s + HALF_PERSON_S)
    return (
        share * head.temperature * weights + (1 - share) * head.weights,
        share * head.temperature * biases + (1 - share) * head.biases,
    )


def _solve(head: Head, right: Floats) -> Floats:
    """The inverse of the covariance within a person, times `right`, by Woodbury's identity."""
    scaled = head.factors / head.variances[:, None]
    inner = np.eye(scaled.shape[1]) + head.factors.T @ scaled
    return np.asarray(right / head.variances[:, None] - scaled @ np.linalg.solve(inner, scaled.T @ right))


class CalibrationData:
    """Gathers the windows for `adapt` from samples as they come. A change of label starts a new segment."""

    def __init__(self, model: Model, screen: Screen | None) -> None:
        self._tasks, self._spec = model.tasks, calibration_spec(model)
        self._rolling = self._spec.rolling(screen, STRIDE_S)
        self._label = UNLABELLED
        self._inputs: list[Singles] = []
        self._rows: list[tuple[int, int, int, bool]] = []

    def push(
        self, time_s: ArrayLike, x: ArrayLike, y: ArrayLike, pupil: ArrayLike | None, label: str | None
    ) -> None:
        """`label` is one of the model's tasks, or None for gaze whose task is not known."""
        if label is not None and label not in self._tasks:
            raise InputError(f"The model has no task {label!r}. Its tasks are {', '.join(self._tasks)}.")
        index = UNLABELLED if label is None else self._tasks.index(label)
        if index != self._label:
            self.finish()
            self._label = index
        for window in self._rolling.push(time_s, x, y, pupil):
            self._keep(window)

    def finish(self) -> None:
        """End the segment, as between trials."""
        for window in self._rolling.finish():
            self._keep(window)

    def start(self, screen: Screen | None) -> None:
        """End the segment, and take the next from this screen."""
        self.finish()
        if screen != self._rolling.screen:
            segment, self._rolling = self._rolling.segment, self._spec.rolling(screen, STRIDE_S)
            self._rolling.segment = segment

    def windows(self) -> Windows:
        if not self._rows:
            raise InputError(
                f"Calibration needs at least {self._spec.min_span_s:g} s of unbroken gaze. It has none."
            )
        label, segment, end_us, full = np.array(self._rows).T
        person: Ints = np.zeros_like(label)
        inputs = np.array(self._inputs)
        return Windows(
            self._tasks, self._spec, inputs, label, person, segment, segment, end_us / 1e6, full == 1
        )

    def _keep(self, window: Window) -> None:
        if self._spec.is_long_enough(window) and not is_poor(window) and len(self._rows) < MAX_WINDOWS:
            self._inputs.append(np.empty(self._spec.shape, np.float32))
            self._spec.recipe.fill(window, self._inputs[-1])
            self._rows.append(
                (self._label, window.segment, window.end_us, window.covers(self._spec.window_s))
            )
