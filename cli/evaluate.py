from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..training.plan import Plan, Workers
from .progress import show_progress

Flag = Annotated[bool, Parameter(negative="")]
Names = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]


def evaluate(
    study: Path,
    /,
    *,
    model: Names = (),
    split: str = Plan.split,
    folds: int | None = None,
    repeats: int | None = None,
    window: float = Plan.window_s,
    whole_trials: Flag = False,
    epochs: int | None = None,
    seed: int = Plan.seed,
    permutations: int = Plan.permutations,
    json: Flag = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Path | None = None,
) -> None:
    """Score models on data that they never saw."""
    plan = Plan(
        kinds=_names(model), split=split, folds=folds, repeats=repeats, window_s=window,
        whole_trials=whole_trials, epochs=epochs, seed=seed, permutations=permutations,
    )  # fmt: skip
    workers = Workers(jobs=jobs, scheduler=scheduler, cache=cache)
    from ..training import evaluation

    with show_progress() as progress:
        result = evaluation.evaluate(study, plan, workers=workers, progress=progress)
    if json:
        print(result.to_json())
    else:
        for name, scores in result.models.items():
            print(f"{name}: {scores.balanced_accuracy:.1%}, by trial {scores.trial_balanced_accuracy:.1%}")


def _names(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(","))
