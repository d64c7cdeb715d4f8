"""Made-up viewers, for the demo and for tests. They are far easier to decode than real people."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from ..decoder.jit import Floats
from .output import write_table
from .recording import Recording, Trial

SCREEN = Screen(size_px=(1024, 768), size_deg=(28.0, 21.0))
EYELID_S = 0.04
"""How long the lid drags the gaze before and after a blink's loss."""


class Style(NamedTuple):
    """The mean and standard deviation of log-normal fixation durations and saccade amplitudes."""

    fixation_s: tuple[float, float]
    amplitude_deg: tuple[float, float]


STYLES = {
    "search": Style(fixation_s=(0.40, 0.24), amplitude_deg=(2.8, 2.6)),
    "memorize": Style(fixation_s=(0.28, 0.09), amplitude_deg=(4.8, 1.8)),
    "rate": Style(fixation_s=(0.18, 0.04), amplitude_deg=(8.0, 2.0)),
}
"""The tasks differ in the directions of Table 1 of Kardan et al. (2015), but much more strongly."""
TASKS = tuple(STYLES)


class Viewer(NamedTuple):
    """What sets one person apart. `tempo` scales fixation durations, and `reach` saccade amplitudes."""

    tempo: float
    reach: float
    blinks_per_s: float
    noise_deg: float
    pupil: float


def simulate_recording(
    tasks: Sequence[str],
    *,
    seed: int = 0,
    trial_s: float = 8.0,
    pause_s: float = 1.0,
    rate_hz: float = 1000.0,
    participant: str = "S01",
) -> Recording:
    """One viewer doing a trial of each entry of `tasks`, in pixels. Each seed and name is another viewer."""
    if not tasks or set(tasks) - set(TASKS):
        raise InputError(f"The simulator needs tasks from {', '.join(TASKS)}, got {list(tasks)}.")
    rng = np.random.default_rng([seed, *participant.encode()])
    viewer = Viewer(
        tempo=rng.uniform(0.92, 1.08),
        reach=rng.uniform(0.9, 1.1),
        blinks_per_s=rng.uniform(0.08, 0.25),
        noise_deg=rng.uniform(0.005, 0.015),
        pupil=rng.uniform(900, 2200),
    )
    count = round(trial_s * rate_hz)
    time_s = np.arange(count) / rate_hz
    x_deg, y_deg, pupil = np.hstack([_trial(time_s, STYLES[task], viewer, rng) for task in tasks])
    x_px, y_px = (
        (size / 2 + distance * np.tan(np.radians(deg))).round(1)
        for deg, size, distance in zip((x_deg, y_deg), SCREEN.size_px, SCREEN.distance_px, strict=True)
    )
    starts_s = np.arange(len(tasks)) * (trial_s + pause_s)
    return Recording(
        name=participant,
        time_us=np.rint(np.add.outer(starts_s, time_s).ravel() * 1e6).astype(np.int64),
        x=x_px,
        y=y_px,
        pupil=pupil.round(),
        unit="px",
        screen=SCREEN,
        trials=tuple(
            Trial(i * count, (i + 1) * count, str(i + 1), task, participant) for i, task in enumerate(tasks)
        ),
    )


def simulate_study(
    *, people: int = 6, trials_per_task: int = 4, trial_s: float = 8.0, rate_hz: float = 1000.0, seed: int = 0
) -> list[Recording]:
    """A recording for each person, with the trials in an order of their own."""
    rng = np.random.default_rng(seed)
    return [
        simulate_recording(
            rng.permutation(TASKS * trials_per_task).tolist(),
            seed=seed,
            trial_s=trial_s,
            rate_hz=rate_hz,
            participant=f"S{person + 1:02}",
        )
        for person in range(people)
    ]


def write_study(folder: str | Path, recordings: Sequence[Recording]) -> Path:
    """Write simulated recordings into a new or empty folder, and return the path of their study file."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    study = folder / "study.toml"
    paths = [folder / f"{recording.name}.csv" for recording in recordings]
    for path in (study, *paths):
        if path.exists():
            raise InputError(f"{path} exists and is left alone. Choose another folder.")
    for path, recording in zip(paths, recordings, strict=True):
        trials = recording.trials
        row = np.repeat(np.arange(len(trials)), [trial.stop - trial.start for trial in trials])
        columns = {
            "time_ms": recording.time_us / 1e3,
            "x_px": recording.x,
            "y_px": recording.y,
            "pupil": recording.pupil,
            "trial": pl.Series([trial.id for trial in trials]).gather(row),
            "task": pl.Series([trial.label for trial in trials], dtype=pl.String).gather(row),
        }
        write_table(pl.DataFrame(columns).fill_nan(None), path)
    screen = msgspec.to_builtins(SCREEN)
    study.write_text(
        '# Simulated gaze.\nfiles = ["*.csv"]\nlabel = "task"\n\n[screen]\n'
        + "".join(f"{key} = {list(value)}\n" for key, value in screen.items())
    )
    return study


def _trial(time_s: Floats, style: Style, viewer: Viewer, rng: np.random.Generator) -> Floats:
    """Rows of x and y in degrees, and pupil."""
    count, duration_s = len(time_s), time_s[-1]
    gaze = _scanpath(time_s, style, viewer, rng)
    knots_s = np.arange(0, duration_s + 1, 0.1)
    drift_x, drift_y, swell = (np.interp(time_s, knots_s, rng.normal(size=len(knots_s))) for _ in range(3))
    trace = np.stack(
        [
            gaze.real + 0.04 * drift_x + rng.normal(0, viewer.noise_deg, count),
            gaze.imag + 0.04 * drift_y + rng.normal(0, viewer.noise_deg, count),
            viewer.pupil * (1 + 0.03 * np.sin(time_s + rng.uniform(0, math.tau)) + 0.003 * swell),
        ]
    )
    for onset_s in rng.uniform(0, duration_s, rng.poisson(viewer.blinks_per_s * duration_s)):
        corners_s = onset_s + np.cumsum([0, EYELID_S, rng.uniform(0.08, 0.2), EYELID_S])
        first, shut, opening, last = np.searchsorted(time_s, corners_s)
        closed = np.interp(time_s[first:last], corners_s, [0, 1, 1, 0]) ** 2
        trace[1, first:last] += 4 * closed
        trace[2, first:last] *= 1 - 0.6 * closed
        trace[:, shut:opening] = np.nan
    return trace


def _scanpath(
    time_s: Floats, style: Style, viewer: Viewer, rng: np.random.Generator
) -> np.typing.NDArray[np.complex128]:
    """Fixations joined by saccades, as x + iy in degrees."""
    width_deg, height_deg = SCREEN.extent_deg
    gaze = np.empty(len(time_s), np.complex128)
    here, now_s, done = 0j, 0.0, 0
    while done < len(time_s):
        now_s += max(0.08, viewer.tempo * _lognormal(*style.fixation_s, rng))
        amplitude_deg = min(max(viewer.reach * _lognormal(*style.amplitude_deg, rng), 0.7), 0.65 * height_deg)
        while True:  # mostly sideways, and never off the screen
            there = here + amplitude_deg * np.exp(1j * (rng.vonmises(0, 1) / 2 + math.pi * rng.integers(2)))
            if abs(there.real) < 0.48 * width_deg and abs(there.imag) < 0.45 * height_deg:
                break
            amplitude_deg *= 0.99
        saccade_s = 0.021 + 0.0022 * amplitude_deg  # the main sequence
        start, stop = np.searchsorted(time_s, [now_s, now_s + saccade_s])
        phase = (time_s[start:stop] - now_s) / saccade_s
        gaze[done:start] = here
        gaze[start:stop] = here + (there - here) * phase**3 * (10 - 15 * phase + 6 * phase**2)  # minimum jerk
        here, now_s, done = there, now_s + saccade_s, int(stop)
    return gaze


def _lognormal(mean: float, deviation: float, rng: np.random.Generator) -> float:
    variance = math.log1p((deviation / mean) ** 2)
    return rng.lognormal(math.log(mean) - variance / 2, math.sqrt(variance))
