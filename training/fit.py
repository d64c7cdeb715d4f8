"""From a study to a model."""

import msgspec
import numpy as np

from ..decoder.errors import InputError
from ..decoder.settings import WINDOW_S
from ..models.card import Card, TrainingData
from ..models.export import export
from ..models.fitting import FitOptions, Progress, silent
from ..models.kinds import DEFAULT_KIND, find_kind
from ..models.model import Model
from .examples import Examples, collect
from .source import Source, recordings_of

MIN_TRIALS = 2


def train(
    study: Source,
    *,
    kind: str = DEFAULT_KIND,
    window_s: float = WINDOW_S,
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Fit a model of this `kind` to every labelled trial of a study."""
    chosen = find_kind(kind)
    examples = collect(recordings_of(study, progress), chosen.spec(window_s), stride_s=chosen.stride_s)
    windows = examples.windows
    check_trainable(examples)
    fitted = chosen.fit(windows, FitOptions(seed=seed, epochs=epochs, progress=progress))
    spec = msgspec.structs.replace(windows.spec, recipe=fitted.recipe)
    card = Card(kind=kind, tasks=windows.tasks, spec=spec, data=describe(examples))
    return export(fitted, card, windows.inputs[:: max(1, len(windows) // 200)])


def check_trainable(examples: Examples) -> None:
    """Refuse a study with one task, or with a task that has too few usable trials."""
    counts = describe(examples).trials
    if len(counts) < 2:
        raise InputError(
            f"Every trial has the task {next(iter(counts))!r}, and a model needs at least two. "
            "Check `label` in the study file."
        )
    for task, count in counts.items():
        if count < MIN_TRIALS:
            raise InputError(
                f"The task {task!r} has too few usable trials: {count}, where {MIN_TRIALS} are needed."
                "\nRecord more, choose a shorter --window, or leave the task out in the study file."
            )


def describe(examples: Examples) -> TrainingData:
    windows = examples.windows
    return TrainingData(
        participants=len(np.unique(windows.person)),
        trials={
            task: len(np.unique(windows.trial[windows.label == i])) for i, task in enumerate(windows.tasks)
        },
        windows=len(windows),
        rate_hz=round(float(np.median([examples.trials[i].rate_hz for i in np.unique(windows.trial)])), 1),
        sha256=examples.sha256,
    )
