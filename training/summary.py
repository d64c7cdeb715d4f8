"""An evaluation as tables."""

from msgspec import Struct
from msgspec.structs import asdict

from .evaluation import Evaluation
from .scores import Scores
from .table import Row, Table


def tables(result: Evaluation) -> list[Table]:
    """Those that have rows, in the order in which to read them."""
    models, several = result.models.values(), len(result.models) > 1
    # A model that answers only at a trial's end has no decisions to show.
    live = {m.kind: m.decisions for m in models if m.decisions and len(m.decisions.by_evidence) > 1}
    refitted = "Every fold was refitted for each shuffle."
    if not result.plan.permutations:
        refitted = "Nothing was refitted, so p is approximate; --permutations refits."
    found = [
        Table(
            "accuracy",
            "Accuracy",
            f"Pooled over the held-out data; chance is {result.chance:.1%}. Low and high bound a 95% "
            "interval for the balanced accuracy, from resampling people.",
            [row for scores in models for row in _accuracy(scores)],
        ),
        Table(
            "permutation",
            "Balanced accuracy against shuffled tasks",
            f"The trials' tasks were shuffled within each person. {refitted}",
            [{"model": m.kind} | asdict(m.permutation) for m in models if m.permutation],
        ),
        Table(
            "confusion",
            "Confusion",
            "The share of each task's windows that was taken for each task.",
            [
                {"model": m.kind, "task": task, "predicted": said, "windows": n, "share": n / sum(counts)}
                for m in models
                for task, counts in zip(result.tasks, m.confusion, strict=True)
                for said, n in zip(result.tasks, counts, strict=True)
                if any(counts)
            ],
            detail=True,
        ),
        Table(
            "people",
            "Each person",
            "A person's balanced accuracy covers the tasks that they have.",
            [{"model": m.kind} | asdict(person) for m in models for person in m.people],
            detail=several,
        ),
        Table(
            "probabilities",
            "Do the probabilities mean what they say?",
            "The expected error is the mean gap between confidence and accuracy. Each task weighs the same.",
            [{"model": m.kind} | _plain(m.reliability) for m in models],
        ),
        Table(
            "reliability",
            "Accuracy at each level of confidence",
            "",
            [{"model": m.kind} | asdict(level) for m in models for level in m.reliability.bins],
            detail=True,
        ),
        Table(
            "decisions",
            "Decisions, as they would be made live",
            "Belief starts afresh in each trial. The time to decide is the median of the decided trials.",
            [{"model": kind} | _plain(decisions) for kind, decisions in live.items()],
        ),
        Table(
            "evidence",
            "Accuracy as evidence builds up",
            "How often the most believed task is right, this long into a trial.",
            [{"model": kind} | asdict(point) for kind, own in live.items() for point in own.by_evidence],
            detail=True,
        ),
        Table(
            "calibration",
            "Calibration to a person",
            "Balanced accuracy on a held-out person's other trials. Only people with trials to spare count.",
            [{"model": m.kind} | asdict(point) for m in models for point in m.calibration],
        ),
        Table(
            "excluded",
            "What was left out",
            f"{result.poor_window_fraction:.1%} of the full windows of {result.model} had poor signal.",
            [{"model": m.kind} | asdict(exclusion) for m in models for exclusion in m.excluded],
            detail=several,
        ),
        Table(
            "confounds",
            "Does lost data give the task away?",
            "The mean over trials. p is from shuffling tasks within people, and is for all tasks together.",
            [
                {"measure": confound.measure, "task": task, "mean": mean, "p": confound.p}
                for confound in result.confounds
                for task, mean in confound.means.items()
                if any(confound.means.values())
            ],
            detail=True,
        ),
    ]
    return [table for table in found + result.analyses if table.rows]


def _plain(record: Struct) -> Row:
    return {name: value for name, value in asdict(record).items() if not isinstance(value, list)}


def _accuracy(scores: Scores) -> list[Row]:
    ways = [
        ("window", scores.windows, scores.balanced_accuracy, scores.interval, scores.accuracy),
        (
            "trial",
            scores.trials,
            scores.trial_balanced_accuracy,
            scores.trial_interval,
            scores.trial_accuracy,
        ),
    ]
    columns = ("model", "by", "n", "balanced_accuracy", "low", "high", "accuracy")
    return [
        dict(zip(columns, (scores.kind, by, n, balanced, *(interval or (None, None)), plain), strict=True))
        for by, n, balanced, interval, plain in ways
    ]
