"""Score models on data that they never saw."""

import msgspec
import numpy as np

from ..models.fitting import Progress, silent
from .examples import describe
from .exclusions import WARN_BELOW_P, Confound, find_confounds
from .experiment import Experiment
from .folds import Method
from .plan import Plan, Workers
from .predictions import Predictions
from .runner import Runner
from .scores import Scores, score
from .source import Source
from .table import Table

FEW_PEOPLE = 5
NOTABLE_BIAS = 0.02


class SplitSummary(msgspec.Struct, frozen=True):
    name: str
    description: str
    folds: int
    same_people_on_both_sides: bool
    skipped: dict[str, str]  # participant to reason


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """The first four fields are those of the first model."""

    model: str
    balanced_accuracy: float
    trial_balanced_accuracy: float
    poor_window_fraction: float
    chance: float
    tasks: tuple[str, ...]
    rate_hz: float
    split: SplitSummary
    warnings: list[str]
    models: dict[str, Scores]
    confounds: list[Confound]
    analyses: list[Table]
    plan: Plan
    fits: int
    resumed_fits: int

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


def evaluate(
    study: Source, plan: Plan | None = None, *, workers: Workers | None = None, progress: Progress = silent
) -> Evaluation:
    """By default, score the default model with one person held out at a time."""
    with Runner(workers or Workers(), progress) as runner:
        experiment = Experiment(study, plan or Plan(), runner, progress)
        plan, design = experiment.plan, experiment.design
        outcomes, models, scored = {}, {}, {}
        for name, kind in experiment.kinds.items():
            method = Method(kind.fit, plan.epochs, calibrate=plan.split == "participant")
            outcomes[name] = experiment.run(experiment.examples(kind).windows, method, name)
        for name, own in experiment.skip_refused(outcomes).items():
            windows = experiment.examples(experiment.kinds[name]).windows
            predictions = Predictions.of(windows, experiment.split.folds, own)
            models[name], scored[name] = score(experiment, name, predictions, own), predictions.scored()
        analyses = _analyse(experiment, scored)
    first, split = models[plan.kinds[0]], experiment.split
    examples = experiment.examples(experiment.kinds[first.kind])
    confounds = find_confounds(examples, design, whole_trials=plan.whole_trials)
    return Evaluation(
        model=first.kind,
        balanced_accuracy=first.balanced_accuracy,
        trial_balanced_accuracy=first.trial_balanced_accuracy,
        poor_window_fraction=first.poor_window_fraction,
        chance=1 / len(design.tasks),
        tasks=design.tasks,
        rate_hz=describe(examples).rate_hz,
        split=SplitSummary(
            split.name, split.description, len(split.folds), split.shares_people, split.skipped
        ),
        warnings=_warnings(experiment, models, confounds),
        models=models,
        confounds=confounds,
        analyses=analyses,
        plan=plan,
        fits=runner.fitted + runner.resumed,
        resumed_fits=runner.resumed,
    )


def _analyse(experiment: Experiment, scored: dict[str, Predictions]) -> list[Table]:
    plan, tables = experiment.plan, []
    if len(scored) == 1 and not plan.analyses and not plan.response_time:
        return []
    from .analyses import cole, comparison, kardan, response_times  # SciPy's tests are slow to import

    if len(scored) > 1:
        tables.append(comparison.compare_models(scored))
    if "kardan" in plan.analyses:
        tables += kardan.analyse(experiment)
    if plan.response_time:
        tables += response_times.control(experiment, *plan.response_time)
    if "cole" in plan.analyses:
        tables += cole.analyse(experiment, scored)
    return tables


def _warnings(experiment: Experiment, models: dict[str, Scores], confounds: list[Confound]) -> list[str]:
    design, split, warnings = experiment.design, experiment.split, []
    if split.shares_people:
        warnings.append(
            "The same people are on both sides of this split, so its figures say nothing about new people."
        )
    warnings += [f"Skipped {name}: {reason}." for name, reason in split.skipped.items()]
    unseen = {t for f in split.folds for t in set(design.label[f.test]) - set(design.label[f.train])}
    warnings += [
        f"A fold tests {design.tasks[task]!r} with none of it in training, and so gets it all wrong."
        for task in sorted(unseen)
    ]
    for confound in confounds:
        if confound.p < WARN_BELOW_P:
            means = ", ".join(f"{task} {mean:.3g}" for task, mean in confound.means.items())
            warnings.append(
                f"The {confound.measure} alone predicts the task ({means}; p = {confound.p:.3f}). "
                "The scores may owe something to that, and not to gaze."
            )
    for name, scores in models.items():
        if scores.permutation and scores.permutation.null_mean > 1 / len(design.tasks) + NOTABLE_BIAS:
            warnings.append(
                f"People differ in their mix of tasks, so {name} scores {scores.permutation.null_mean:.1%} "
                "even with tasks shuffled within people. Compare it with that, and not with chance."
            )
        if not experiment.examples(experiment.kinds[name]).windows.full.any():
            warnings.append(
                f"No trial fills a window of {experiment.plan.window_s:g} s, so the window figures of {name} "
                "are those of each trial's longest window. Choose a shorter --window."
            )
        warnings += [
            f"No full window of {task!r} was tested, so the balanced accuracy of {name} leaves that task out."
            for task, count in zip(design.tasks, np.sum(scores.confusion, axis=1), strict=True)
            if not count
        ]
    people = min(len(scores.people) for scores in models.values())
    if 1 < people < FEW_PEOPLE:
        warnings.append(f"With only {people} people to resample, the intervals are too narrow.")
    return warnings
