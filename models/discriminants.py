"""Kardan et al.'s Gaussian discriminants on their seven features, with equal class priors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ..decoder.inputs import Kardan
from ..decoder.jit import Singles
from .fitting import FitOptions, Windows


@dataclass(frozen=True)
class Discriminant:
    recipe: Kardan
    estimator: Any

    def prepare(self, inputs: Singles) -> Singles:
        return self.recipe.features(inputs)

    def predict(self, inputs: Singles) -> Singles:
        return np.asarray(self.estimator.predict_proba(self.prepare(inputs)), np.float32)

    def export(self) -> onnx.ModelProto:
        from skl2onnx import to_onnx
        from skl2onnx.common.data_types import FloatTensorType

        return to_onnx(
            self.estimator, initial_types=[("inputs", FloatTensorType([None, 7]))], options={"zipmap": False}
        )


def fit_lda(windows: Windows, options: FitOptions) -> Discriminant:
    durations = windows.inputs[:, 0]
    mean, sd = float(np.nanmean(durations)), float(np.nanstd(durations, ddof=1))
    recipe = Kardan(mean - 3.5 * sd, mean + 3.5 * sd)
    priors = np.full(len(windows.tasks), 1 / len(windows.tasks))
    estimator = LinearDiscriminantAnalysis(priors=priors)
    return Discriminant(recipe, estimator.fit(recipe.features(windows.inputs), windows.label))
