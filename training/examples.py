"""From recordings to labelled windows, through the same code that decodes live."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ..decoder.errors import InputError
from ..decoder.settings import MAX_HOP_S
from ..decoder.spec import Spec, is_poor
from ..decoder.window import RollingWindow, Window
from ..models.card import TrainingData
from ..models.fitting import Windows
from ..streams.recording import Recording, Trial
from ..streams.spelling import spellings

MAX_TASKS = 50
MIN_TRIALS = 2


@dataclass
class TrialSummary:
    """One trial of the study, and what became of it."""

    file: str
    id: str
    participant: str
    task: str | None
    variables: Mapping[str, str]
    duration_s: float = 0.0
    samples: int = 0
    lost_samples: int = 0
    full_windows: int = 0  # poor ones too
    poor_windows: int = 0  # of the full ones
    rate_hz: float = 0.0


@dataclass(frozen=True)
class Examples:
    """`windows.trial` indexes `trials`, which has the unusable ones too; `windows.person`, `participants`."""

    windows: Windows
    trials: list[TrialSummary]
    participants: tuple[str, ...]
    stride_s: float | None
    sha256: tuple[str, ...] = field(repr=False)


def collect(recordings: Iterable[Recording], spec: Spec, *, stride_s: float | None) -> Examples:
    """Cut every labelled trial into windows, one each `stride_s`. Only one recording is held at a time.

    With no stride, each segment gives one window, at its end, which counts as full however short it is:
    with `spec.window_s` at least as long as the trials, whole trials stand in for windows.
    """
    trials: list[TrialSummary] = []
    inputs, rows, hashes, segments = [], [], [], 0
    for recording in recordings:
        rolling = spec.rolling(recording.geometry(), stride_s or MAX_HOP_S)
        numbers: dict[tuple[object, ...], int] = {}
        for trial in recording.trials:
            if not trial.id and trial.label is None:
                continue
            # Labs restart their trial numbers in each block, so the id alone does not name a trial.
            key = trial.participant, trial.id, trial.label, *trial.variables.items()
            number = numbers.setdefault(key, len(trials))
            if number == len(trials):
                trials.append(
                    TrialSummary(recording.name, trial.id, trial.participant, trial.label, trial.variables)
                )
            for window, full in _usable_windows(recording, trial, trials[number], rolling, spec, stride_s):
                inputs.append(np.empty(spec.shape, np.float32))
                spec.recipe.fill(window, inputs[-1])
                rows.append((number, segments + window.segment, window.end_us, full))
        segments += rolling.segment
        hashes.append(hashlib.sha256(np.ascontiguousarray(recording.x).data).hexdigest())

    same_task = spellings(trial.task for trial in trials if trial.task)
    same_person = spellings(trial.participant for trial in trials)
    for summary in trials:
        summary.task, summary.participant = (
            summary.task and same_task[summary.task],
            same_person[summary.participant],
        )
    tasks = tuple(sorted({trial.task for trial in trials if trial.task is not None}))
    participants = tuple(dict.fromkeys(trial.participant for trial in trials))
    _check(tasks, len(rows), spec)
    stacked = np.empty((len(inputs), *spec.shape), np.float32)
    for row in reversed(stacked):  # freeing as it goes: a network's inputs can fill gigabytes
        row[...] = inputs.pop()
    number, segment, end_us, full_ = np.array(rows).T
    person = {name: index for index, name in enumerate(participants)}
    windows = Windows(
        tasks, spec, stacked,
        label=np.array([tasks.index(trial.task) if trial.task else -1 for trial in trials])[number],
        person=np.array([person[trial.participant] for trial in trials])[number],
        trial=number, segment=segment, end_s=end_us / 1e6, full=full_.astype(bool),
    )  # fmt: skip
    return Examples(windows, trials, participants, stride_s, tuple(hashes))


def _usable_windows(
    recording: Recording,
    trial: Trial,
    summary: TrialSummary,
    rolling: RollingWindow,
    spec: Spec,
    stride_s: float | None,
) -> Iterator[tuple[Window, bool]]:
    """Yield the windows that a model would be run on, and whether each is full. Counts go to `summary`."""
    summary.samples += trial.stop - trial.start
    summary.lost_samples += int(np.isnan(recording.x[trial.start : trial.stop]).sum())
    if trial.label is None:
        return
    segment = counted_us = -1
    for window in chain(rolling.push(*recording.samples(trial.start, trial.stop)), rolling.finish()):
        summary.duration_s += (window.end_us - (counted_us if window.segment == segment else 0)) / 1e6
        segment, counted_us, summary.rate_hz = window.segment, window.end_us, window.rate_hz
        full, poor = stride_s is None or window.covers(spec.window_s), is_poor(window)
        summary.full_windows += full
        summary.poor_windows += full and poor
        if not poor and (full or spec.is_long_enough(window)):
            yield window, full


def _check(tasks: tuple[str, ...], windows: int, spec: Spec) -> None:
    if not tasks:
        raise InputError(
            "No trial has a label. Set `label` in the study file; `gazetask inspect` lists the candidates."
        )
    if len(tasks) > MAX_TASKS:
        raise InputError(
            f"The label has {len(tasks)} values, and the limit is {MAX_TASKS} tasks. "
            "Check `label` in the study file."
        )
    if not windows:
        raise InputError(
            f"No labelled trial has {spec.min_span_s or spec.window_s:g} s of usable gaze. "
            "Choose a shorter --window, or check rate and loss with `gazetask inspect`."
        )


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
