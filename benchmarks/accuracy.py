"""The accuracy figures that `gazetask evaluate` does not give. Every model scores only people it never saw.

python -m benchmarks.accuracy
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl
from gazetask.decoder import KINDS, Decoder, Settings, detect_events
from gazetask.models import load_model
from gazetask.models.adapt import personalize
from gazetask.models.fitting import FitOptions, Windows
from gazetask.models.kinds import KINDS as MODEL_KINDS
from gazetask.models.linear import Linear
from gazetask.streams import Recording, load_study, predict, read_recording
from gazetask.training import train
from gazetask.training.examples import collect
from gazetask.training.source import recordings_of
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from .common import Row, shared, show

GENERAL = MODEL_KINDS["general"]


def recordings(name: str) -> list[Recording]:
    return list(recordings_of(shared() / "data" / name / "study.toml"))


def windows_of(study: list[Recording]) -> Windows:
    return collect(study, GENERAL.spec(6.0), stride_s=GENERAL.stride_s).windows


def agreement() -> Iterator[Row]:
    """Cohen's kappa on samples, one kind against the rest, with the files pooled."""
    study, ours, coded = load_study(shared() / "data/lund2013/study.toml"), [], []
    for path in study.paths():
        recording = read_recording(path, study)
        events = detect_events(*recording.samples(), screen=recording.geometry())
        ours.append(events["kind"][np.searchsorted(events["onset_us"], recording.time_us, "right") - 1])
        coded.append(pl.read_csv(path, columns=["coder_mn", "coder_ra"]))
    for kind in ("saccade", "fixation", "pso"):
        found = np.concatenate(ours) == KINDS.index(kind)
        mn, ra = (cohen_kappa_score(found, coder == kind) for coder in pl.concat(coded).fill_null(""))
        yield Row(f"lund2013/test, kappa for {kind}", f"{(mn + ra) / 2:.3f}", f"MN {mn:.3f}, RA {ra:.3f}")


def robustness(study: list[Recording], fits: dict[int, Linear]) -> Iterator[Row]:
    random, px_per_deg = np.random.default_rng(0), 1024 / 23.8

    def halved(r: Recording) -> Recording:
        trials = tuple(replace(t, start=(t.start + 1) // 2, stop=(t.stop + 1) // 2) for t in r.trials)
        return replace(r, time_us=r.time_us[::2], x=r.x[::2], y=r.y[::2], pupil=r.pupil[::2], trials=trials)

    def noisy(r: Recording) -> Recording:
        noise = random.normal(0, 0.05 * px_per_deg, (2, len(r.x)))
        return replace(r, x=r.x + noise[0], y=r.y + noise[1])

    changes = {
        "as recorded": lambda r: r,
        "at half the rate": halved,
        "with 0.05° of noise": noisy,
        "shifted 1° right and 1° down": lambda r: replace(r, x=r.x + px_per_deg, y=r.y + px_per_deg),
    }
    for name, change in changes.items():
        test = windows_of([change(recording) for recording in study])
        test = test.take(test.full)
        calls = [fits[person].predict(test.inputs[test.person == person]).argmax(axis=1) for person in fits]
        yield Row(f"scene-tasks {name}", f"{balanced_accuracy_score(test.label, np.concatenate(calls)):.1%}")


def calibration(windows: Windows, fits: dict[int, Linear], draws: int = 40) -> Iterator[Row]:
    """People with five or more trials of each task. Three of each calibrate; the rest are scored."""
    random, pairs, people = np.random.default_rng(0), defaultdict(list), 0
    for person, population in fits.items():
        own = windows.take(windows.person == person)
        trials = [np.unique(own.trial[own.full & (own.label == task)]) for task in range(len(own.tasks))]
        if min(map(len, trials)) < 5:
            continue
        people += 1
        for _ in range(draws):
            used = np.isin(own.trial, [random.choice(of_task, 3, replace=False) for of_task in trials])
            given, test = own.take(used), own.take(~used & own.full)
            models = {
                "no calibration": population,
                "three unlabelled trials a task": personalize(
                    population, replace(given, label=given.label * 0 - 1)
                ),
                "three trials of one task only": personalize(
                    population, given.take(given.label == random.integers(len(trials)))
                ),
                "three trials a task": personalize(population, given),
            }
            for name, model in models.items():
                evidence = np.log(model.predict(test.inputs))
                pairs[f"one window, {name}"] += zip(test.label, evidence.argmax(axis=1), strict=True)
                for task in range(len(trials)):
                    shuffled = random.permutation(evidence[test.label == task])
                    fives = shuffled[: len(shuffled) // 5 * 5].reshape(-1, 5, len(trials)).sum(axis=1)
                    pairs[f"five trials together, {name}"] += [(task, call) for call in fives.argmax(axis=1)]
    for name in sorted(pairs, key=lambda name: name.startswith("five")):
        yield Row(
            f"scene-tasks, {people} people: {name}",
            f"{balanced_accuracy_score(*zip(*pairs[name], strict=True)):.1%}",
        )


def joined(study: list[Recording], certainties: tuple[float | None, ...] = (None, 0.7)) -> Iterator[Row]:
    """Each person's recordings end to end in every order, with no marker or gap at the joins."""
    models = [train([other for other in study if other is not recording]) for recording in study]
    for certainty in certainties:
        decided, right, delays_s, false_switches = [], [], [], 0
        for recording, model in zip(study, models, strict=True):
            for order in permutations(recording.trials):
                decoder = Decoder(model, screen=recording.geometry(), settings=Settings(certainty=certainty))
                start_s, last = 0.0, None
                for trial in order:
                    time_s, *gaze = recording.samples(trial.start, trial.stop)
                    time_s += start_s - time_s[0]
                    decisions = decoder.push(time_s, *gaze)
                    decided += [d.task is not None for d in decisions]
                    right += [d.task == trial.label for d in decisions]
                    for task in filter(None, (d.task for d in decisions)):
                        false_switches, last = false_switches + (task not in (last, trial.label)), task
                    if start_s:
                        delays_s.append(
                            next((d.time_s - start_s for d in decisions if d.task == trial.label), np.inf)
                        )
                    start_s = time_s[-1] + 1 / 30
        yield Row(
            f"headset-tasks joined, certainty {certainty or 'as the models set it'}",
            f"right {sum(right) / sum(decided):.1%} of decided time, decided {np.mean(decided):.1%}",
            f"a change followed in {np.median(delays_s):.1f} s (median)",
            f"{false_switches / (len(decided) / 600):.2f} false switches a minute",
        )


def reading() -> Iterator[Row]:
    model = load_model("starter")
    files = sorted((shared() / "data/reading").glob("*.csv.gz"))
    states = pl.concat([predict(model, read_recording(path)) for path in files])["state"]
    yield Row(
        "starter on reading: unsure, of hops where it ran",
        f"{(states == 'unsure').sum() / states.is_in(['ok', 'unsure']).sum():.1%}",
    )


def run() -> list[Row]:
    scenes = recordings("scene-tasks")
    windows = windows_of(scenes)
    fits = {
        p: GENERAL.fit(windows.take(windows.person != p), FitOptions()) for p in np.unique(windows.person)
    }
    return [
        *agreement(),
        *robustness(scenes, fits),
        *calibration(windows, fits),
        *joined(recordings("headset-tasks")),
        *reading(),
    ]


if __name__ == "__main__":
    show(run())
