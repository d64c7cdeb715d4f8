"""The kinds of model. A new one is a file with a `fit(windows, options)` function, and a line here."""

import pkgutil
from dataclasses import dataclass

from ..decoder.errors import InputError
from ..decoder.inputs import EventLists, Recipe
from ..decoder.spec import Spec
from .export import Fitted
from .fitting import FitOptions, Windows


@dataclass(frozen=True)
class Kind:
    fitter: str  # "module:function", imported on use since networks need torch
    recipe: Recipe
    min_span_s: float | None = None
    stride_s: float = 0.5  # between the windows that are trained on and scored

    def spec(self, window_s: float) -> Spec:
        return Spec(self.recipe, window_s, self.min_span_s)

    def fit(self, windows: Windows, options: FitOptions) -> Fitted:
        try:
            fit = pkgutil.resolve_name(f"{__package__}.{self.fitter}")
        except ModuleNotFoundError as error:
            raise InputError(
                f"Training this kind needs {error.name}. Install gazetask with its `cnn` extra."
            ) from None
        fitted: Fitted = fit(windows, options)
        return fitted


KINDS = {
    "lda": Kind("discriminants:fit_lda", EventLists()),
}
DEFAULT_KIND = "lda"


def find_kind(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no model kind {name!r}. Choose from {', '.join(KINDS)}.")
    return KINDS[name]
