"""The analyses of Kardan et al. (2015), on the discriminants in the plan, or else on lda."""

from dataclasses import replace

from ...decoder.inputs.kardan import FEATURES
from ...decoder.settings import MIN_WINDOW_S
from ...models import discriminants as fitters
from ...models.kinds import KINDS
from ..examples import collect
from ..experiment import Experiment
from ..folds import Method
from ..table import Table
from .features import describe_features
from .statistics import bonferroni, differences, mean_and_error, wilcoxon

LDA = KINDS["lda"]
SHORTENED = (1 / 6, 1 / 3, 1 / 2, 2 / 3, 1)


def analyse(experiment: Experiment) -> list[Table]:
    features = describe_features(experiment.examples(LDA).windows, experiment.design.participants)
    return [*features, *_drops(experiment), _shortened(experiment)]


def discriminants(experiment: Experiment) -> dict[str, fitters.Gaussian]:
    kinds = {name: kind for name, kind in experiment.kinds.items() if kind.recipe == LDA.recipe}
    return {
        name: getattr(fitters, kind.fitter.split(":")[1]) for name, kind in (kinds or {"lda": LDA}).items()
    }


def _drops(experiment: Experiment) -> list[Table]:
    windows, rows, people = experiment.examples(LDA).windows, [], []
    name, fit = next(iter(discriminants(experiment).items()))
    whole = experiment.predict(windows, Method(fit), name).by_person()
    for feature in FEATURES:
        method = Method(replace(fit, without=feature))
        drops = differences(
            whole, experiment.predict(windows, method, f"{name} without {feature}").by_person()
        )
        mean, error = mean_and_error(drops)
        rows.append({"without": feature, "drop": mean, "accuracy_se": error} | wilcoxon([*drops.values()]))
        people += [
            {"without": feature, "participant": experiment.design.participants[person], "drop": drop}
            for person, drop in drops.items()
        ]
    note = f"The mean drop in each person's balanced accuracy when {name} is refitted, with Wilcoxon's test."
    return [
        Table("feature-drops", "Accuracy without each feature", note, bonferroni(rows, len(rows))),
        Table("feature-drop-people", "The drop for each person", "", people, detail=True),
    ]


def _shortened(experiment: Experiment) -> Table:
    rows = []
    for window_s in (round(share * experiment.plan.window_s, 3) for share in SHORTENED):
        if window_s >= MIN_WINDOW_S:
            windows = collect(experiment.recordings(), LDA.spec(window_s), stride_s=LDA.stride_s).windows
            for name, fit in discriminants(experiment).items():
                scored = experiment.predict(windows, Method(fit), f"{name} on {window_s:g} s")
                rows.append(
                    {"model": name, "window_s": window_s, "balanced_accuracy": scored.balanced_accuracy()}
                )
    note = "Refitted on rolling windows of each length, with the same folds."
    return Table("shortened", "Accuracy on shortened windows", note, rows)
