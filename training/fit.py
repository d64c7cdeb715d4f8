"""From a study to a model."""

import msgspec

from ..decoder.settings import WINDOW_S
from ..models.card import Card
from ..models.export import export
from ..models.fitting import FitOptions, Progress, certainty_of, silent
from ..models.kinds import DEFAULT_KIND, find_kind
from ..models.model import Model
from .examples import check_trainable as check_trainable
from .examples import collect, describe
from .source import Source, recordings_of


def train(
    study: Source,
    *,
    kind: str = DEFAULT_KIND,
    window_s: float = WINDOW_S,
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Fit a model of this `kind` to every labelled trial of a study."""
    chosen = find_kind(kind)
    examples = collect(recordings_of(study, progress), chosen.spec(window_s), stride_s=chosen.stride_s)
    windows = examples.windows
    check_trainable(examples)
    fitted = chosen.fit(windows, FitOptions(seed=seed, epochs=epochs, progress=progress))
    spec = msgspec.structs.replace(windows.spec, recipe=fitted.recipe, certainty=certainty_of(fitted))
    card = Card(kind=kind, tasks=windows.tasks, spec=spec, data=describe(examples))
    return export(fitted, card, windows.inputs[:: max(1, len(windows) // 200)])
