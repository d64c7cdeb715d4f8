"""The plots that go with each table, drawn from the tables' own rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from ...decoder.buffers import FIXATION
from ...decoder.events import detect_events
from ...decoder.inputs.kardan import FEATURES
from ...streams.recording import Recording
from ..evaluation import Evaluation
from ..table import Row, show
from .plots import FAINT, Plot, Strip, color, lines, matrix, scanpath, strips

Rows = dict[str, list[Row]]
"""Of every table, by its name."""
NAMES = [f"Fixation {name}" for name in ("mean", "SD", "skew", "count")]
NAMES += [f"Amplitude {name}" for name in ("mean", "SD", "skew")]
LABELS = dict(zip(FEATURES, NAMES, strict=True))
CHANCE = "The dashed line is chance."
UNITS = {"ms": "ms", "deg": "degrees", "count": "fixations", "skewness": "skewness"}


def grouped(rows: list[Row], column: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def series(rows: list[Row], by: str, x: str, y: str) -> dict[str, list[tuple[float, float]]]:
    return {show(name): [(row[x], row[y]) for row in own] for name, own in grouped(rows, by).items()}


def strip(dots: list[Row], column: str, mean: float, error: float, hue: str = FAINT) -> Strip:
    return Strip([dot[column] for dot in dots], mean, mean - error, mean + error, hue)


def accuracy(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    people = grouped(rows["people"], "model")
    for by, column in (("window", "balanced_accuracy"), ("trial", "trial_balanced_accuracy")):
        models = {
            row["model"]: Strip(
                [p[column] for p in people[row["model"]] if p[column] is not None],
                row["balanced_accuracy"], row["low"], row["high"], color(i, of_task=False),
            )
            for i, row in enumerate(grouped(rows["accuracy"], "by")[by])
        }  # fmt: skip
        caption = f"By {by}. Dots are people; the bar is the 95% interval, and the dashed line chance."
        yield Plot(caption, strips(models, "Balanced accuracy", line=result.chance))


def confusion(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    for model, own in grouped(rows["confusion"], "model").items():
        shares = np.reshape([row["share"] for row in own], (-1, len(result.tasks)))
        axes = matrix(shares, [*map(show, grouped(own, "task"))], [*map(show, result.tasks)])
        axes.set(xlabel="Predicted", ylabel="True")
        yield Plot(model, axes)


def probabilities(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    common = [row for row in rows["reliability"] if row["share"] >= 0.01]
    axes = lines(
        series(common, "model", "confidence", "accuracy"), "Confidence", "Accuracy", line=result.chance
    )
    axes.plot([result.chance, 1], [result.chance, 1], color=FAINT, linewidth=1, zorder=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    yield Plot("Below the diagonal a model is too sure. Levels with under 1% of windows are not drawn.", axes)


def evidence(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    points = series(rows["evidence"], "model", "seconds", "balanced_accuracy")
    yield Plot(CHANCE, lines(points, "Seconds into the trial", "Balanced accuracy", line=result.chance))


def calibration(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    for model, own in grouped(rows["calibration"], "model").items():
        points = {when: [(row["seconds"], row[when]) for row in own] for when in ("before", "after")}
        yield Plot(model, lines(points, "Seconds of calibration", "Balanced accuracy", line=result.chance))


def features(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    for feature, own in grouped(rows["features"], "feature").items():
        people = grouped(grouped(rows["feature-people"], "feature")[feature], "task")
        tasks = {
            show(row["task"]): strip(
                people[row["task"]], "mean", row["mean"], row["standard_error"], color(i)
            )
            for i, row in enumerate(own)
        }
        yield Plot(LABELS[feature], strips(tasks, UNITS[feature.split("_")[-1]], shares=False))


def distributions(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    labels = {"fixation_ms": "Fixation duration", "amplitude_deg": "Saccade amplitude"}
    for measure, own in grouped(rows["distributions"], "measure").items():
        yield Plot(
            labels[measure],
            lines(series(own, "task", "centre", "share"), UNITS[measure.split("_")[1]], "Share of events"),
        )


def correlations(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    for task, own in grouped(rows["correlations"], "task").items():
        values = np.full((len(FEATURES), len(FEATURES)), np.nan)
        values[np.triu_indices_from(values, 1)] = [row["r"] for row in own]
        yield Plot(task or "All tasks", matrix(values.T[1:, :-1], NAMES[1:], NAMES[:-1], signed=True))


def feature_drops(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    people = grouped(rows["feature-drop-people"], "without")
    drops = {
        LABELS[row["without"]]: strip(people[row["without"]], "drop", row["drop"], row["accuracy_se"])
        for row in rows["feature-drops"]
    }
    yield Plot("Dots are people; the bar is the standard error.", strips(drops, "Drop in accuracy", line=0))


def shortened(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    points = series(rows["shortened"], "model", "window_s", "balanced_accuracy")
    yield Plot(CHANCE, lines(points, "Window (s)", "Balanced accuracy", line=result.chance))


def subsets(rows: Rows, result: Evaluation) -> Iterator[Plot]:
    for model, of_model in grouped(rows["subsets"], "model").items():
        dots = grouped(grouped(rows.get("subset-units", []), "model")[model], "analysis")
        for analysis, own in grouped(of_model, "analysis").items():
            units = grouped(dots[analysis], "subset")
            drawn = {
                show(r["subset"]): strip(
                    units[r["subset"]], "balanced_accuracy", r["balanced_accuracy"], r["accuracy_se"]
                )
                for r in own
            }
            if len(drawn) > 1:
                yield Plot(f"{model}: {analysis}", strips(drawn, "Balanced accuracy", line=own[0]["chance"]))


FIGURES: dict[str, Callable[[Rows, Evaluation], Iterator[Plot]]] = {
    draw.__name__.replace("_", "-"): draw
    for draw in (
        accuracy, confusion, probabilities, evidence, calibration,
        features, distributions, correlations, feature_drops, shortened, subsets,
    )
}  # fmt: skip


def scanpaths(recordings: Iterable[Recording], result: Evaluation) -> list[Plot]:
    """The start of the first trial of each task that has a few fixations, all on one scale."""
    found, seconds = {}, result.plan.window_s
    for recording in recordings:
        for trial in (t for t in recording.trials if t.label is not None and t.label not in found):
            events = detect_events(*recording.samples(trial.start, trial.stop), screen=recording.geometry())
            events = events[events["kind"] == FIXATION]
            events = events[events["onset_us"] < recording.time_us[trial.start] + seconds * 1e6]
            if len(events) > seconds:
                duration_s = (events["offset_us"] - events["onset_us"]) / 1e6
                found[trial.label] = trial, np.column_stack([events["x_deg"], events["y_deg"], duration_s])
        if len(found) == len(result.tasks):
            break
    reach = np.abs(np.vstack([[1, 1], *(path[:, :2] for _, path in found.values())])).max(axis=0) * 1.15
    reach = np.array([1, 0.75]) * max(reach[0], reach[1] / 0.75)
    return [
        Plot(f"{task}: {trial.participant}, trial {trial.id or '-'}", scanpath(path, color(i), reach))
        for i, task in enumerate(result.tasks)
        if task in found
        for trial, path in [found[task]]
    ]
