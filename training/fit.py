"""From a study to a model."""

import msgspec

from ..decoder.settings import WINDOW_S
from ..models.card import Card, HeldOutScores
from ..models.export import export
from ..models.fitting import FitOptions, Progress, certainty_of, silent
from ..models.kinds import DEFAULT_KIND, Kind, find_kind
from ..models.model import Model
from .examples import Examples, check_trainable, collect, describe
from .folds import Method, run_fold
from .plan import Plan
from .predictions import Predictions
from .source import Source, recordings_of
from .splits import Design, make_split

SCORING_FOLDS = 5


def train(
    study: Source,
    *,
    kind: str = DEFAULT_KIND,
    window_s: float = WINDOW_S,
    epochs: int | None = None,
    seed: int = 0,
    notes: str = "",
    progress: Progress = silent,
) -> Model:
    """Fit a model of this `kind` to every labelled trial of a study. `notes` go into its card."""
    chosen, plan = find_kind(kind), Plan(window_s=window_s, epochs=epochs, seed=seed)
    examples = collect(recordings_of(study, progress), chosen.spec(plan.window_s), stride_s=chosen.stride_s)
    windows = examples.windows
    check_trainable(examples)
    fitted = chosen.fit(windows, FitOptions(seed=seed, epochs=epochs, progress=progress))
    card = Card(
        kind=kind,
        tasks=windows.tasks,
        spec=msgspec.structs.replace(windows.spec, recipe=fitted.recipe, certainty=certainty_of(fitted)),
        data=describe(examples),
        scores=None if chosen.is_network else _score(chosen, examples, progress),
        notes=notes,
    )
    return export(fitted, card, windows.inputs[:: max(1, len(windows) // 200)])


def _score(kind: Kind, examples: Examples, progress: Progress) -> HeldOutScores | None:
    """What `evaluate --folds 5` gives, or None if the study has too few people or trials for that."""
    people = describe(examples).participants
    if people < 2:
        return None
    folds = make_split(Design.of([examples]), Plan(folds=min(SCORING_FOLDS, people))).folds
    outcomes = []
    for done, fold in enumerate(folds):
        progress("Scoring", done, len(folds))
        outcomes.append(run_fold(examples.windows, Method(kind.fit), fold))
    if any(outcome.refusal for outcome in outcomes):
        return None
    predictions = Predictions.of(examples.windows, folds, outcomes)
    by_window, by_trial = predictions.scored().balanced_accuracy(), predictions.calls().balanced_accuracy()
    return HeldOutScores(round(by_window, 4), round(by_trial, 4), len(folds))
