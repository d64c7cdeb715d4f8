"""The default model once fitted: a linear discriminant for each of a few spans, in NumPy and as a graph."""

import base64
import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..decoder.inputs import General
from ..decoder.jit import Floats, Singles

if TYPE_CHECKING:
    import onnx

CLIP = 3.0
"""No feature counts for more than this many standard deviations."""
METADATA_KEY = "gazetask.heads"
MIN_TRUST = 0.02
STRANGE = 1.5
"""Trust in a window falls from 1 at the novelty limit to `MIN_TRUST` at this multiple of it."""

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
general (float[windows, {inputs}] inputs) => (float[windows, {tasks}] probabilities) {{
    features, log_span = Split <axis = 1> (inputs, parts)
    unclipped_steps = Gemm (log_span, step_slope, step_offset)
    steps = Clip (unclipped_steps, zero, one)
    shares = MatMul (steps, steps_to_shares)
    centre = MatMul (shares, centres)
    scale = MatMul (shares, scales)
    centred = Sub (features, centre)
    scores = Mul (centred, scale)
    clipped = Clip (scores, low, high)
    novelty = ReduceSumSquare <axes = [1]> (clipped)
    unclipped_trust = Gemm (novelty, trust_slope, trust_offset)
    trust = Clip (unclipped_trust, min_trust, one)
    all_logits = Gemm (clipped, weights, biases)
    logits_by_span = Reshape (all_logits, by_span)
    trusted_shares = Mul (shares, trust)
    rows = Reshape (trusted_shares, as_row)
    logit_rows = MatMul (rows, logits_by_span)
    logits = Flatten (logit_rows)
    probabilities = Softmax (logits)
}}
"""


class Head(NamedTuple):
    """The discriminant for windows of one span, and what adapting it to a person needs.

    Apart from `centre` and `scale`, everything is in standardised features.
    """

    span_s: Floats  # a scalar, as are `novelty_limit`, `temperature` and `accuracy`
    centre: Floats
    scale: Floats
    weights: Floats  # (features, tasks), temperature included
    biases: Floats
    novelty_limit: Floats
    temperature: Floats
    accuracy: Floats  # balanced, on folds left out of the training data
    means: Floats  # (tasks, features), for the average person
    factors: Floats  # the covariance within a person is factors @ factors.T + diag(variances)
    variances: Floats

    def standardize(self, inputs: Singles) -> Floats:
        return np.asarray(np.clip((inputs[:, :-1] - self.centre) * self.scale, -CLIP, CLIP), np.float64)


@dataclass(frozen=True)
class Linear:
    """`heads` are the population's, by rising span. `own` holds one person's weights and biases instead."""

    recipe: General
    heads: tuple[Head, ...]
    own: tuple[tuple[Floats, Floats], ...] | None = None

    @property
    def certainty(self) -> float:
        """A decision should be clearly better than the model's average window, yet within its reach."""
        return round(float(np.clip(self.heads[-1].accuracy + 0.15, 0.6, 0.93)), 2)

    def prepare(self, inputs: Singles) -> Singles:
        return np.ascontiguousarray(inputs[:, 0])

    def predict(self, inputs: Singles) -> Singles:
        arrays, live = self._arrays(), self.prepare(inputs).astype(np.float64)
        steps = np.clip(live[:, -1:] * arrays["step_slope"] + arrays["step_offset"], 0, 1)
        shares = steps @ arrays["steps_to_shares"]
        scores = (live[:, :-1] - shares @ arrays["centres"]) * (shares @ arrays["scales"])
        scores = np.clip(scores, -CLIP, CLIP)
        novelty = (scores**2).sum(axis=1, keepdims=True)
        trust = np.clip(novelty * arrays["trust_slope"] + arrays["trust_offset"], MIN_TRUST, 1)
        logits = scores @ arrays["weights"] + arrays["biases"]
        by_span = logits.reshape(len(live), len(self.heads), -1)
        return softmax(np.einsum("ws,wst->wt", shares * trust, by_span)).astype(np.float32)

    def export(self) -> "onnx.ModelProto":
        import onnx.parser

        features, tasks = self.heads[0].weights.shape
        model = onnx.parser.parse_model(GRAPH.format(inputs=features + 1, tasks=tasks))
        numbers = self._arrays() | {"zero": 0, "one": 1, "min_trust": MIN_TRUST, "low": -CLIP, "high": CLIP}
        shapes = {"parts": [features, 1], "by_span": [0, -1, tasks], "as_row": [0, 1, -1]}
        for values, dtype in ((numbers, np.float32), (shapes, np.int64)):
            for name, value in values.items():
                model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value, dtype), name))
        stored = io.BytesIO()
        columns: dict[str, Any] = {
            name: np.array([getattr(head, name) for head in self.heads], np.float32) for name in Head._fields
        }
        np.savez(stored, **columns)
        model.metadata_props.add(key=METADATA_KEY, value=base64.b64encode(stored.getvalue()).decode())
        return model

    @classmethod
    def restore(cls, recipe: General, stored: str) -> Self:
        """The population's model, from what `export` put in the metadata."""
        with np.load(io.BytesIO(base64.b64decode(stored)), allow_pickle=False) as arrays:
            columns = [arrays[name].astype(np.float64) for name in Head._fields]
        return cls(recipe, tuple(Head(*fields) for fields in zip(*columns, strict=True)))

    def _arrays(self) -> dict[str, Any]:
        """The graph's numbers. A window shares itself between the two heads nearest its span."""
        heads = self.heads
        knots = np.log([head.span_s for head in heads])
        slope = 1 / np.diff(knots)
        weights, biases = zip(*(self.own or [(head.weights, head.biases) for head in heads]), strict=True)
        limit = max(float(head.novelty_limit) for head in heads)
        return {
            "step_slope": np.append(0, slope)[None],
            "step_offset": np.append(1, -slope * knots[:-1]),
            "steps_to_shares": np.eye(len(heads)) - np.eye(len(heads), k=-1),
            "centres": np.array([head.centre for head in heads]),
            "scales": np.array([head.scale for head in heads]),
            "trust_slope": np.array([[-1 / ((STRANGE - 1) * limit)]]),
            "trust_offset": np.array([STRANGE / (STRANGE - 1)]),
            "weights": np.hstack(weights),
            "biases": np.hstack(biases),
        }


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def discriminant(means: Floats, solved: NDArray[np.floating]) -> tuple[Floats, Floats]:
    """Weights and biases for equal priors, from task means and `solved` = covariance⁻¹ @ means.T."""
    weights = solved - solved.mean(axis=1, keepdims=True)
    return weights, -np.einsum("tf,ft->t", means + means.mean(axis=0), weights) / 2


def rows_near(inputs: Singles, span_s: float) -> tuple[Singles, np.ndarray[Any, Any]]:
    """Of `GeneralCuts` inputs, the rows of about this span, and the window that each is from."""
    window, cut = np.nonzero(np.abs(inputs[:, :, -1] - np.log(span_s)) < 0.1)
    return inputs[window, cut], window
