"""Kardan et al.'s Gaussian discriminants on their seven features, as MATLAB's `classify` fits them.

All five are one model with equal class priors. They differ in which covariances they keep, and in
whether the tasks share them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from ..decoder.errors import InputError
from ..decoder.inputs.kardan import FEATURES, Kardan
from ..decoder.jit import Floats, Singles
from .fitting import FitOptions, Windows

if TYPE_CHECKING:
    import onnx

OUTLIER_SD = 3.5
RIDGE = 1e-9 * np.eye(len(FEATURES))  # of a feature's variance, so that a constant one is harmless

GRAPH = """
<ir_version: 9, opset_import: ["": 17]>
discriminant (float[windows, {features}] inputs) => (float[windows, {tasks}] probabilities) {{
    features = Cast <to = 11> (inputs)
    flat = Gemm (features, whitening, centres)
    whitened = Reshape (flat, by_task)
    distances = ReduceSumSquare <axes = [2], keepdims = 0> (whitened)
    scores = Sub (log_heights, distances)
    posterior = Softmax (scores)
    probabilities = Cast <to = 1> (posterior)
}}"""


@dataclass(frozen=True)
class Discriminant:
    recipe: Kardan
    gain: Floats  # scales each feature to unit variance; 0 for one that is constant or left out
    estimator: Any

    def prepare(self, inputs: Singles) -> Singles:
        return self.recipe.features(inputs)

    def predict(self, inputs: Singles) -> Singles:
        return np.asarray(self.estimator.predict_proba(self.prepare(inputs) * self.gain), np.float32)

    def export(self) -> "onnx.ModelProto":
        from onnx import numpy_helper, parser

        means = self.estimator.means_
        tasks, features = means.shape
        roots = np.linalg.cholesky(np.broadcast_to(self.estimator.covariance_, (tasks, features, features)))
        whitening = np.linalg.inv(roots) / np.sqrt(2)
        weights = {
            "whitening": (whitening * self.gain).reshape(-1, features).T,
            "centres": -np.einsum("tij,tj->ti", whitening, means).ravel(),
            "by_task": np.array([0, tasks, features], np.int64),
            "log_heights": -np.linalg.slogdet(roots)[1],
        }
        model = parser.parse_model(GRAPH.format(features=features, tasks=tasks))
        model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
        return model


@dataclass(frozen=True)
class Gaussian:
    """Fits a discriminant. Features covary only where they have the same letter in `blocks`.

    `pooled` gives all tasks one covariance, which makes the borders between them linear.
    """

    blocks: str
    pooled: bool
    without: str | None = None  # a feature to leave out

    def __call__(self, windows: Windows, options: FitOptions) -> Discriminant:
        tasks = len(windows.tasks)
        self._check(windows)
        recipe = limit_outliers(windows.inputs)
        features = recipe.features(windows.inputs).astype(np.float64)
        spread = features.std(axis=0)
        used = (spread > 1e-6) & [name != self.without for name in FEATURES]
        gain = used / np.where(used, spread, 1)
        features *= gain
        kept = np.array([[a == b for a in self.blocks] for b in self.blocks])
        priors = np.full(tasks, 1 / tasks)
        if self.pooled:
            # MATLAB pools over n - tasks, where scikit-learn would weigh each task by its prior.
            means = np.array([features[windows.label == task].mean(axis=0) for task in range(tasks)])
            pooled = np.cov(features - means[windows.label], rowvar=False, ddof=tasks)
            shared = _Covariance(lambda rows: pooled * kept + RIDGE)
            estimator = LinearDiscriminantAnalysis("lsqr", priors=priors, covariance_estimator=shared)
        else:
            own = _Covariance(lambda rows: np.cov(rows, rowvar=False) * kept + RIDGE)
            estimator = QuadraticDiscriminantAnalysis(
                solver="eigen", priors=priors, covariance_estimator=own, store_covariance=True, tol=0
            )
        estimator.fit(features, windows.label).covariance_estimator = None  # a lambda can't be pickled
        return Discriminant(recipe, gain, estimator)

    def _check(self, windows: Windows) -> None:
        counts = np.bincount(windows.label, minlength=len(windows.tasks))
        rank = max(map(self.blocks.count, self.blocks))
        task, fewest, needed = windows.tasks[counts.argmin()], counts.min(), 1 if self.pooled else rank + 1
        if fewest < needed:
            raise InputError(
                f"The task {task!r} has too few trials to estimate its covariance: {fewest} usable windows, "
                f"where this model needs {needed}.\nRecord more, choose a shorter --window, or use lda."
            )
        if len(windows) < rank + len(counts):
            raise InputError(
                f"There are too few trials to estimate a covariance: {len(windows)} usable windows, where "
                f"this model needs {rank + len(counts)}.\nRecord more, or choose a shorter --window."
            )


@dataclass
class _Covariance:
    """A function from rows to their covariance, in the form that scikit-learn takes."""

    estimate: Callable[[Floats], Floats]

    def fit(self, rows: Floats) -> Self:
        self.covariance_ = self.estimate(rows)
        return self


def limit_outliers(event_lists: Singles) -> Kardan:
    """The recipe that leaves out fixations over 3.5 SD from the mean of all those in `event_lists`."""
    durations_ms = event_lists[:, 0]
    durations_ms = durations_ms[~np.isnan(durations_ms)].astype(np.float64)
    if len(durations_ms) < 2:
        raise InputError(
            "The windows hold no whole fixations, so Kardan's features can't be made.\n"
            "Check the units and the screen size with `gazetask events`, or choose a longer --window."
        )
    mean, reach = float(durations_ms.mean()), OUTLIER_SD * float(durations_ms.std(ddof=1))
    return Kardan(mean - reach, mean + reach)


fit_lda = Gaussian("aaaaaaa", pooled=True)
fit_qda = Gaussian("aaaaaaa", pooled=False)
fit_gnb_linear = Gaussian("abcdefg", pooled=True)
fit_gnb_quadratic = Gaussian("abcdefg", pooled=False)
fit_hybrid = Gaussian("ffffsss", pooled=True)  # fixation features apart from saccade features
