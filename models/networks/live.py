"""The CNN for live use: it pools over its whole window, and is blended with the default model.

Alone it is a little worse than the default model's features, but it makes other mistakes.
"""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ...decoder.buffers import FRAME_RATE_HZ
from ...decoder.inputs.general import MIN_SPAN_S
from ...decoder.inputs.trace import CHANNELS, POOL, Trace, expand
from ...decoder.jit import Floats, Ints, Singles
from ..fitting import FitOptions, Windows
from ..general import fit_general
from ..linear import Linear
from .graph import join, to_onnx
from .layers import Standardize
from .running import answers, in_batches, seeded_device, task_weights

FILTERS, BATCH, EPOCHS, MIN_STEPS, LEARNING_RATE = 48, 48, 2, 250, 0.005
FEATURES_POWER, NETWORK_POWER = 0.8, 0.4
RAW = Trace()

BLEND = """
<ir_version: 8, opset_import: ["" : 17]>
blend (float[windows, {inputs}] inputs) => (float[windows, {tasks}] probabilities)
<int64[2] parts = {{{features}, {values}}}, int64[3] shape = {{0, {channels}, -1}},
 float features_power = {{{features_power}}}, float network_power = {{{network_power}}}> {{
    features_inputs, flat = Split <axis = 1> (inputs, parts)
    network_inputs = Reshape (flat, shape)
    of_features = Pow (features_probabilities, features_power)
    of_network = Pow (network_probabilities, network_power)
    product = Mul (of_features, of_network)
    probabilities = LpNormalization <p = 1> (product)
}}
"""


@dataclass(frozen=True)
class Blend:
    """The product of two models' probabilities, each raised to a power."""

    features: Linear
    network: nn.Sequential
    window_s: float
    recipe = Trace(raw=False)

    @property
    def certainty(self) -> float:
        return self.features.certainty

    def prepare(self, inputs: Singles) -> Singles:
        cuts, traces = RAW.split(inputs)
        return np.hstack([self.features.prepare(cuts), expand(traces).reshape(len(inputs), -1)])

    def predict(self, inputs: Singles) -> Singles:
        cuts, traces = RAW.split(inputs)
        of_network = answers(self.network, (expand(part) for part in in_batches(traces)))
        product = self.features.predict(cuts) ** FEATURES_POWER * of_network**NETWORK_POWER
        return np.asarray(product / product.sum(axis=1, keepdims=True), np.float32)

    def export(self) -> onnx.ModelProto:
        (features,), shape = self.recipe.shapes(self.window_s)
        text = BLEND.format(
            inputs=features + math.prod(shape), features=features, values=math.prod(shape), channels=CHANNELS,
            tasks=len(self.features.heads[0].biases),
            features_power=FEATURES_POWER, network_power=NETWORK_POWER,
        )  # fmt: skip
        return join(text, 2, features=self.features.export(), network=to_onnx(self.network, shape))


def fit_live(windows: Windows, options: FitOptions) -> Blend:
    cuts, traces = RAW.split(windows.inputs)
    spec = msgspec.structs.replace(windows.spec, recipe=RAW.features)
    features = fit_general(replace(windows, spec=spec, inputs=cuts), options)
    return Blend(features, _fit_network(traces, windows, options), spec.window_s)


def live_network(standardize: Standardize, tasks: int) -> nn.Sequential:
    body = nn.Sequential(
        standardize, nn.Conv1d(CHANNELS, FILTERS, 1), nn.ReLU(), nn.AvgPool1d(POOL),
        nn.Conv1d(FILTERS, FILTERS, 3, dilation=2, padding=2), nn.BatchNorm1d(FILTERS), nn.ReLU(),
        nn.AdaptiveAvgPool1d(1), nn.Flatten(),
    )  # fmt: skip
    return nn.Sequential(
        body, nn.Sequential(nn.BatchNorm1d(FILTERS), nn.Dropout(0.1), nn.Linear(FILTERS, tasks))
    )


def _fit_network(traces: Singles, windows: Windows, options: FitOptions) -> nn.Sequential:
    """A fixed schedule: the few people that could be spared to stop on would stop it at random."""
    random, tasks = np.random.default_rng(options.seed), len(windows.tasks)
    # Windows that are still filling all begin at a trial's onset. Random crops teach short spans instead.
    rows = np.flatnonzero(windows.full | np.append(np.diff(windows.segment) != 0, True))
    chances = task_weights(windows.label[rows], tasks)[windows.label[rows]].astype(float)
    per_epoch = math.ceil(len(rows) / BATCH)
    steps = max(MIN_STEPS, EPOCHS * per_epoch)
    steps = min(steps, options.epochs * per_epoch) if options.epochs else steps
    batches = random.choice(rows, (steps, BATCH), p=chances / chances.sum())
    targets = torch.tensor(_targets(windows.label, windows.person, rows, chances, tasks)).float()
    sample = torch.from_numpy(expand(traces[batches[:10].ravel()]))
    standardize = Standardize(sample.mean((0, 2))[:, None], sample.std((0, 2))[:, None].clamp(min=0.2))
    with seeded_device(options.seed) as device:
        network = live_network(standardize, tasks).to(device)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=1.0, fused=True)
        for done, batch in enumerate(batches):
            options.progress("Training", done, steps)
            rise, fall = (done + 1) / (0.15 * steps), (1 + math.cos(math.pi * done / steps)) / 2
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(rise, fall)
            pooled = network[0](torch.from_numpy(expand(distort(traces[batch], random))).to(device))
            pooled, truth, habit = _mix(pooled, *targets[:, batch].to(device))
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(network[1](pooled) + habit, truth))
            optimizer.step()
    return network.cpu().eval()


def _targets(label: Ints, person: Ints, rows: Ints, chances: Floats, tasks: int) -> Floats:
    """Each window's task, one-hot, and the log of how often its person does each task.

    With that added to the logits in training, recognising the person earns the network nothing.
    """
    habits = np.full((person.max() + 1, tasks), 1e-12)
    np.add.at(habits, (person[rows], label[rows]), chances)
    habits /= habits.sum(axis=1, keepdims=True)
    return np.array([np.eye(tasks)[label], np.log(habits + 0.02)[person]])


def _mix(*batches: Tensor) -> list[Tensor]:
    """Mixup: move each window, and its targets alike, up to halfway towards its neighbour in the batch."""
    share = torch.rand(BATCH, 1, device=batches[0].device) / 2
    return [batch.lerp(batch.roll(1, 0), share) for batch in batches]


def distort(traces: Singles, random: np.random.Generator) -> Singles:
    """Crop, tilt, stretch and sometimes mirror each trace, as another person or calibration might."""
    count, _, frames = traces.shape
    length = (~np.isnan(traces[:, 2])).sum(axis=1)
    spare = (length - MIN_SPAN_S * FRAME_RATE_HZ).clip(0)
    cut = (spare * random.random(count) ** 3).astype(int)
    late = random.integers(cut + 1)
    cropped = np.full_like(traces, np.nan)
    for target, trace, kept, end in zip(cropped, traces, length - cut, frames - late, strict=True):
        target[:, frames - kept :] = trace[:, end - kept : end]
    gain = np.exp(random.normal(0, 0.1, (count, 1, 1)) + random.normal(0, 0.05, (count, 2, 1)))
    gain *= random.choice([1, 1, 1, -1], (count, 2, 1))
    tilt = np.eye(2) + random.normal(0, 0.05, (count, 1, 1)) * [[0, -1], [1, 0]]
    cropped[:, :2] = (gain * tilt) @ cropped[:, :2]
    return cropped
