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
from ..models.fitting import Windows
from ..streams.recording import Recording, Trial

MAX_TASKS = 50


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
    sha256: tuple[str, ...] = field(repr=False)


def collect(recordings: Iterable[Recording], spec: Spec, *, stride_s: float | None) -> Examples:
    """Cut every labelled trial into windows, one each `stride_s`. Only one recording is held at a time.

    With no stride, each segment gives one window, at its end, which counts as full however short it is:
    with `spec.window_s` at least as long as the trials, whole trials stand in for windows.
    """
    trials: list[TrialSummary] = []
    inputs, rows, hashes, segments = [], [], [], 0
    for recording in recordings:
        rolling = RollingWindow(
            screen=recording.geometry(),
            window_s=spec.window_s,
            hop_s=stride_s or MAX_HOP_S,
            detector=spec.detector,
        )
        numbers: dict[tuple[str, str, str | None], int] = {}
        for trial in recording.trials:
            if not trial.id and trial.label is None:
                continue
            number = numbers.setdefault((trial.participant, trial.id, trial.label), len(trials))
            if number == len(trials):
                trials.append(
                    TrialSummary(recording.name, trial.id, trial.participant, trial.label, trial.variables)
                )
            for window, full in _usable_windows(recording, trial, trials[number], rolling, spec, stride_s):
                inputs.append(np.empty(spec.shape, np.float32))
                spec.recipe.fill(window, inputs[-1])
                rows.append((number, segments + window.segment, window.end_us, full))
        segments += rolling.segment
        hashes.append(hashlib.sha256(np.ascontiguousarray(recording.x)).hexdigest())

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
    return Examples(windows, trials, participants, tuple(hashes))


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
