"""What was left out of the scores, and whether lost data alone gives the task away."""

from collections import Counter

import msgspec
import numpy as np

from ..decoder.jit import Ints
from .chance import SHUFFLES, can_shuffle, p_value, shuffle
from .examples import Examples
from .splits import Design

WARN_BELOW_P = 0.01


class Exclusion(msgspec.Struct, frozen=True):
    reason: str
    task: str | None
    trials: int  # left out altogether
    windows: int  # full ones, also of trials that kept others


class Confound(msgspec.Struct, frozen=True):
    """Something about the trials that is not gaze. `p` tests whether it is the same in all tasks."""

    measure: str
    means: dict[str, float]
    p: float


def list_exclusions(examples: Examples, tested: Ints) -> list[Exclusion]:
    """`tested` has the trials that the model was scored on."""
    usable, scored = set(examples.windows.trial.tolist()), set(tested.tolist())
    trials: Counter[tuple[str, str | None]] = Counter()
    windows: Counter[tuple[str, str | None]] = Counter()
    for number, trial in enumerate(examples.trials):
        windows["poor signal", trial.task] += trial.poor_windows
        if trial.task is None:
            trials["no label", None] += 1
        elif number not in usable:
            trials["poor signal" if trial.poor_windows else "too short", trial.task] += 1
        elif number not in scored:
            trials["in no test set", trial.task] += 1
            windows["in no test set", trial.task] += trial.full_windows - trial.poor_windows
    return [Exclusion(*key, trials[key], windows[key]) for key in sorted(trials + windows)]


def poor_fraction(examples: Examples) -> float:
    full = sum(trial.full_windows for trial in examples.trials)
    return sum(trial.poor_windows for trial in examples.trials) / max(full, 1)


def find_confounds(examples: Examples, design: Design, *, whole_trials: bool) -> list[Confound]:
    """Rank the trials by each measure, and compare the tasks' ranks with shuffles within people."""
    labelled = np.flatnonzero(design.label >= 0)
    trials = [examples.trials[i] for i in labelled]
    label, person = design.label[labelled], design.person[labelled]
    measures = {
        "share of samples lost": [t.lost_samples / max(t.samples, 1) for t in trials],
        "share of windows excluded": [
            t.poor_windows / t.full_windows if t.full_windows else 1 for t in trials
        ],
    }
    if whole_trials:  # the number of fixations grows with it
        measures["trial length in seconds"] = [round(t.duration_s, 1) for t in trials]
    groups = person if can_shuffle(label, person) else np.zeros_like(person)
    orders = np.vstack([label, shuffle(label, groups, SHUFFLES, np.random.default_rng(0))])
    ranks = np.transpose([np.searchsorted(np.sort(values), values) for values in measures.values()])
    ranks = ranks - ranks.mean(axis=0)
    between = np.sum([((orders == task) @ ranks) ** 2 / n for task, n in enumerate(np.bincount(label))], 0)
    return [
        Confound(
            name,
            dict(zip(design.tasks, (np.bincount(label, values) / np.bincount(label)).tolist(), strict=True)),
            p_value(1, spread[1:] / spread[0]) if spread[0] > 1e-9 else 1.0,
        )
        for (name, values), spread in zip(measures.items(), between.T, strict=True)
    ]
