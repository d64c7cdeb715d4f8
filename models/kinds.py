"""The kinds of model. A new one is a file with a `fit(windows, options)` function, and a line here."""

import pkgutil
from dataclasses import dataclass

from ..decoder.errors import InputError
from ..decoder.inputs import EventLists, General, GeneralCuts, Image, Recipe, Timeline, Trace
from ..decoder.inputs.general import MIN_SPAN_S
from ..decoder.spec import Spec
from .fitting import FitOptions, Fitted, Windows


@dataclass(frozen=True)
class Kind:
    fitter: str  # "module:function", imported on use since networks need torch
    recipe: Recipe
    min_span_s: float | None = None
    stride_s: float = 0.5  # between the windows that are trained on and scored

    @property
    def is_network(self) -> bool:
        return self.fitter.startswith("networks.")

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
    "general": Kind("general:fit_general", GeneralCuts(), min_span_s=MIN_SPAN_S),
    "general-pupil": Kind("general:fit_general", GeneralCuts(General(pupil=True)), min_span_s=MIN_SPAN_S),
    "lda": Kind("discriminants:fit_lda", EventLists()),
    "qda": Kind("discriminants:fit_qda", EventLists()),
    "gnb-linear": Kind("discriminants:fit_gnb_linear", EventLists()),
    "gnb-quadratic": Kind("discriminants:fit_gnb_quadratic", EventLists()),
    "hybrid": Kind("discriminants:fit_hybrid", EventLists()),
    "timeline-cnn": Kind("networks.cole:fit_timeline", Timeline(), stride_s=3.0),
    "image-cnn": Kind("networks.cole:fit_image", Image(), stride_s=3.0),
    "live-cnn": Kind("networks.live:fit_live", Trace(), min_span_s=2.0),
}
DEFAULT_KIND = "general"


def find_kind(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no model kind {name!r}. Choose from {', '.join(KINDS)}.")
    return KINDS[name]
