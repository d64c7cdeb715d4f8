"""The analyses of Cole et al. (2021): subsets of channels, and subsets of tasks."""

from dataclasses import dataclass, field, replace
from itertools import combinations

import msgspec
import numpy as np

from ...decoder.inputs import Image, Timeline
from ..experiment import Experiment
from ..folds import only_tasks
from ..predictions import Predictions, balanced_accuracy
from ..table import Row, Table
from .statistics import Sample, against_chance, compare_groups, mean_and_error

SUBSETS = {"XYP": "xyp", "ØYP": "yp", "XØP": "xp", "XYØ": "xy", "XØØ": "x", "ØYØ": "y", "ØØP": "p"}
FAMILIES = {"one channel removed": ("XYP", "ØYP", "XØP", "XYØ"), "one channel alone": ("XØØ", "ØYØ", "ØØP")}


@dataclass
class Findings:
    """The rows of the tables. A unit is a repeat under Cole's split, as in the paper, and else a person."""

    experiment: Experiment
    means: list[Row] = field(default_factory=list)
    units: list[Row] = field(default_factory=list)
    anovas: list[Row] = field(default_factory=list)
    pairs: list[Row] = field(default_factory=list)

    @property
    def by_repeat(self) -> bool:
        return self.experiment.split.name == "cole"

    def add(self, model: str, analysis: str, subset: str, scored: Predictions, tasks: list[int]) -> Sample:
        """Count only the answers among `tasks`, and only the units that gave such answers for each."""
        units, counts = scored.confusions(scored.fold if self.by_repeat else scored.person)
        counts = counts[:, tasks][:, :, tasks]
        complete = counts.sum(axis=2).min(axis=1) > 0
        sample = dict(
            zip(units[complete].tolist(), balanced_accuracy(counts[complete]).tolist(), strict=True)
        )
        names, chance = {"model": model, "analysis": analysis, "subset": subset}, 1 / len(tasks)
        mean, error = mean_and_error(sample)
        figures = {"n": len(sample), "balanced_accuracy": mean, "accuracy_se": error, "chance": chance}
        self.means.append(names | figures | against_chance(sample, chance))
        for unit, value in sample.items():
            name = str(unit + 1) if self.by_repeat else self.experiment.design.participants[unit]
            self.units.append(names | {"unit": name, "balanced_accuracy": value})
        return sample

    def compare(self, model: str | None, family: str, samples: dict[str, Sample]) -> None:
        overall, pairs = compare_groups(samples)
        self.anovas.append({"model": model, "family": family} | overall)
        self.pairs += [{"model": model, "family": family} | pair for pair in pairs]


def analyse(experiment: Experiment, scored: dict[str, Predictions]) -> list[Table]:
    found, tasks = Findings(experiment), list(range(len(experiment.design.tasks)))
    whole = {name: _channels(found, name, predictions, tasks) for name, predictions in scored.items()}
    if len(whole) > 1:
        found.compare(None, "models", whole)
    for name, predictions in scored.items() if len(tasks) > 2 else ():
        _two_tasks(found, name, predictions, tasks)
    unit = "people who have every task of the subset"
    if found.by_repeat:
        unit = "repeats. They share trials, so these tests, like the paper's, overstate the evidence"
    note = (
        f"Mean and standard error over {unit}. The test against chance is Student's t, or Wilcoxon's where "
        "Shapiro-Wilk rejects normality. Channel subsets need timeline-cnn or image-cnn."
    )
    anova = "Between groups, as in the paper, with Welch's correction where Levene rejects equal variance."
    return [
        Table("subsets", "Subsets of channels and tasks", note, found.means),
        Table("subset-units", "Each accuracy behind those means", "", found.units, detail=True),
        Table("subset-anovas", "Do the subsets differ?", anova, found.anovas),
        Table("subset-pairs", "Which subsets differ?", "Each p is corrected within its family.", found.pairs),
    ]


def _channels(found: Findings, name: str, scored: Predictions, tasks: list[int]) -> Sample:
    """Returns the sample with every channel."""
    experiment, kind = found.experiment, found.experiment.kinds[name]
    if not isinstance(kind.recipe, Timeline | Image):
        return found.add(name, "all tasks", "all", scored, tasks)
    samples = {}
    for subset, channels in SUBSETS.items():
        if channels != kind.recipe.channels:
            reduced = replace(kind, recipe=msgspec.structs.replace(kind.recipe, channels=channels))
            windows = experiment.collect(reduced).windows
            scored = experiment.predict(windows, experiment.method(reduced), f"{name} on {subset}")
        samples[subset] = found.add(name, "channels", subset, scored, tasks)
    for family, subsets in FAMILIES.items():
        found.compare(name, family, {subset: samples[subset] for subset in subsets})
    return samples["XYP"]


def _two_tasks(found: Findings, name: str, scored: Predictions, tasks: list[int]) -> None:
    experiment, kind = found.experiment, found.experiment.kinds[name]
    windows, refitted = experiment.examples(kind).windows, {}
    pairs = {" / ".join(windows.tasks[t] for t in pair): list(pair) for pair in combinations(tasks, 2)}
    for subset, pair in pairs.items():
        two = only_tasks(windows, np.array(pair), np.arange(len(windows)))
        predictions = experiment.predict(two, experiment.method(kind), f"{name} on {subset}")
        refitted[subset] = found.add(name, "two tasks, refitted", subset, predictions, [0, 1])
    found.compare(name, "two tasks, refitted", refitted)
    for subset, pair in pairs.items():
        found.add(name, "two tasks, recalculated", subset, scored, pair)
