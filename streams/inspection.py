"""The check to run before the participant leaves: rate, loss, precision, trials and labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from ..decoder.buffers import GAP_PERIODS, MAX_GAP_US, MIN_INTERVAL_US
from ..decoder.clean import find_lost
from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from ..models.fitting import Progress, silent
from .readers.raw import Raw
from .readers.read import assemble, read_raw
from .readers.timing import typical_step
from .recording import Recording
from .spelling import fold, spellings
from .study import Study

MAX_VALUES = 12
"""A variable with more values is not offered as a label."""
LABEL_NAMES = ("task", "label", "condition", "trial_type", "cond", "instruction")
PRECISION_S = 0.2

_HOUSEKEEPING = re.compile(
    r"$|!|ELCL|RECCFG|\w+_COORDS|THRESHOLDS|VALIDATE|DRIFTCORR|RETRACE_|TRACKER_TIME|PUPIL_DATA|CAMERA_|var "
)

Tally = dict[str, dict[str, int]]
"""For each variable, how many trials have each value."""


class Inspection(msgspec.Struct, frozen=True, kw_only=True):
    """What one recording holds. docs/recordings.md defines the figures."""

    file: str
    format: str
    samples: int
    duration_s: float
    rate_hz: float | None
    mean_rate_hz: float | None
    block_rates_hz: list[int]
    time_unit: str | None
    missing_fraction: float
    eyes: dict[str, float]  # each eye's own missing fraction
    gaps: int
    gap_s: float
    pauses: int
    steps_back: int
    repeats: int
    precision: float | None
    precision_unit: str
    unit: str
    screen: Screen | None
    size_px: tuple[float, float] | None
    problem: str | None  # why it can't be decoded as it stands
    participants: list[str]
    trials: int
    trial_s: float | None
    labels: dict[str, int]
    variables: Tally
    label_candidates: list[str]
    messages: dict[str, int]
    skipped: dict[str, int]


class StudyInspection(msgspec.Struct, frozen=True, kw_only=True):
    samples: int
    participants: list[str]
    trials: int
    labels: dict[str, int]
    variables: Tally
    label_candidates: list[str]
    errors: list[str]  # of files that can't be read or labelled
    files: list[Inspection]


def inspect_recording(path: str | Path, study: Study | None = None) -> Inspection:
    """Describe one file. It needs neither geometry nor labels."""
    path, study = Path(path), (study or Study()).unlabelled()
    raw = read_raw(path, study)
    return describe(raw, assemble(path, raw, study))


def inspect_study(study: Study, progress: Progress = silent) -> StudyInspection:
    """Describe every file as training would read it, and go on past those that it could not."""
    files, errors, paths = [], [], study.paths()
    for done, path in enumerate(paths):
        progress("Reading", done, len(paths))
        try:
            raw = read_raw(path, study)
            try:
                recording = assemble(path, raw, study)
            except InputError as error:  # the candidates are most wanted where the label is wrong
                errors.append(str(error))
                recording = assemble(path, raw, study.unlabelled())
            files.append(describe(raw, recording))
        except InputError as error:
            errors.append(str(error))
    labels, variables = _count(file.labels for file in files), merge_tallies(file.variables for file in files)
    unused = [name for name in study.labels.keep or study.labels.merge if fold(name) not in map(fold, labels)]
    return StudyInspection(
        samples=sum(file.samples for file in files),
        participants=list(_count(Counter(file.participants) for file in files)),
        trials=sum(file.trials for file in files),
        labels=labels,
        variables=variables,
        label_candidates=label_candidates(variables),
        errors=list(
            dict.fromkeys(errors or [f"No trial has {name!r}, which [labels] names." for name in unused])
        ),
        files=files,
    )


def describe(raw: Raw, recording: Recording) -> Inspection:
    time_us, steps_us = recording.time_us, np.diff(recording.time_us)
    period_us = typical_step(time_us) or 0.0
    edges = sorted({0, *raw.blocks, len(time_us)})  # the rate may change with each recording block
    periods_us = [(b - a > 50 and typical_step(time_us[a:b])) or period_us for a, b in pairwise(edges)]
    due_us = np.repeat(periods_us, np.diff(edges))[1:]
    is_pause = np.abs(steps_us) > MAX_GAP_US
    gaps_us = (steps_us - due_us)[~is_pause & (steps_us > 0) & (steps_us >= GAP_PERIODS * due_us)]
    elapsed_s = np.concatenate([[0], np.cumsum(np.where(is_pause, due_us, steps_us))]) / 1e6
    duration_s = float(elapsed_s[-1] + period_us / 1e6)
    trials = [trial for trial in recording.trials if trial.id or trial.label]
    lengths_s = [elapsed_s[trial.stop - 1] - elapsed_s[trial.start] + period_us / 1e6 for trial in trials]
    variables, problem = merge_tallies([_tally(recording, raw)]), None
    try:
        recording.geometry()
    except InputError as error:
        problem = str(error)
    texts = (message.text[:60] for message in raw.messages if not _HOUSEKEEPING.match(message.text))
    return Inspection(
        file=recording.name,
        format=raw.format,
        samples=len(time_us),
        duration_s=round(duration_s, 6),
        rate_hz=round(1e6 / period_us, 3) if period_us else None,
        mean_rate_hz=round(len(time_us) / duration_s, 3) if duration_s > 0 else None,
        block_rates_hz=sorted({round(1e6 / period) for period in periods_us if period}),
        time_unit=raw.time_unit,
        missing_fraction=float(np.isnan(recording.x).mean()),
        eyes={side: float(find_lost(*eye).mean()) for side, eye in raw.eyes.items()},
        gaps=len(gaps_us),
        gap_s=round(float(gaps_us.sum()) / 1e6, 6),
        pauses=int((steps_us > MAX_GAP_US).sum()),
        steps_back=int((steps_us < 0).sum()),
        repeats=int(((steps_us >= 0) & (steps_us < MIN_INTERVAL_US)).sum()),
        precision=_precision(recording, period_us),
        precision_unit="deg" if recording.unit == "px" and recording.screen else recording.unit,
        unit=recording.unit,
        screen=recording.screen,
        size_px=recording.screen.size_px if recording.screen else raw.size_px,
        problem=problem,
        participants=list(dict.fromkeys(trial.participant for trial in recording.trials)),
        trials=len(trials),
        trial_s=round(float(np.median(lengths_s)), 3) if trials else None,
        labels=_count([Counter(trial.label for trial in trials if trial.label)]),
        variables=variables,
        label_candidates=label_candidates(variables),
        messages=dict(Counter(re.sub(r"-?\d+(\.\d+)?", "#", text) for text in texts).most_common(15)),
        skipped=dict(recording.skipped),
    )


def _precision(recording: Recording, period_us: float) -> float | None:
    """The RMS distance from sample to sample in each 200 ms, and the median of those: a fixation's."""
    screen = recording.screen if recording.unit == "px" else None
    x_scale, y_scale = np.degrees(1 / np.array(screen.distance_px)) if screen else (1.0, 1.0)
    squares = (np.diff(recording.x) * x_scale) ** 2 + (np.diff(recording.y) * y_scale) ** 2
    length = max(2, round(PRECISION_S * 1e6 / (period_us or 1)))
    means = squares[: len(squares) // length * length].reshape(-1, length).mean(axis=1)
    return round(float(np.sqrt(np.nanmedian(means))), 5) if np.isfinite(means).any() else None


def _tally(recording: Recording, raw: Raw) -> Tally:
    """Trial variables, and the columns that change within trials but less than once a second."""
    tally = defaultdict[str, Counter[str]](Counter)
    for trial in [trial for trial in recording.trials if trial.id] or recording.trials:
        for name, value in trial.variables.items():
            tally[name][value] += 1
    for name, column in raw.columns.items():
        if name not in tally and column.rle_id().max() < np.ptp(raw.time_us) / 1e6:  # type: ignore[operator]
            tally[name].update(column.rle().struct["value"].drop_nulls().cast(str))
    return {name: values for name, values in tally.items() if fold(name) not in ("participant", "trial")}


def _count(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """Counts added up, with those that differ only by case or spaces as one."""
    values = [value for part in counts for value in Counter(part).elements()]
    return dict(sorted(Counter(map(spellings(values).__getitem__, values)).items()))


def merge_tallies(tallies: Iterable[Tally]) -> Tally:
    """Add tallies up, and keep the variables that have few values."""
    parts = defaultdict[str, list[dict[str, int]]](list)
    for tally in tallies:
        for name, values in tally.items():
            parts[name].append(values)
    return {name: values for name in parts if 0 < len(values := _count(parts[name])) <= MAX_VALUES}


def label_candidates(variables: Tally) -> list[str]:
    """The variables that could name a task, the likeliest first: by name, then words, then few values."""

    def rank(name: str) -> tuple[int, bool, int]:
        usual = [fold(name) == word for word in LABEL_NAMES] + [word in fold(name) for word in LABEL_NAMES]
        return [*usual, True].index(True), not "".join(variables[name]).isalpha(), len(variables[name])

    return sorted(
        (name for name in variables if len(variables[name]) > 1 or fold(name) in LABEL_NAMES), key=rank
    )
