"""The two networks of Cole et al. (2021), trained as published: until validation accuracy stops rising."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ...decoder.inputs import Recipe
from ...decoder.inputs.timeline import STEPS
from ...decoder.jit import Ints, Singles
from ..fitting import FitOptions, Windows
from .fast import fast_image, fast_timeline
from .graph import to_onnx
from .layers import Norm, Standardize
from .running import answers, in_batches, seeded_device, task_weights

SLOPE, DROPOUT, L2 = 0.1, 0.3, 0.01
LEARNING_RATE, BETA_2, EPSILON = 0.005, 0.999, 0.1
VALIDATION_SHARE = 15 / 85


def timeline_network(standardize: Standardize, tasks: int) -> nn.Sequential:
    layers: list[nn.Module] = [standardize]
    for inputs, filters, width, steps in ((1, 8, 16, STEPS), (8, 8, 8, 375), (8, 3, 4, 23)):
        layers += [
            nn.ZeroPad2d((width // 2 - 1, width // 2, 1, 1)),  # Keras's "same" pads more at the end
            nn.Conv2d(inputs, filters, (3, width)),
            nn.LeakyReLU(SLOPE, inplace=True),
            Norm(steps),
            nn.AvgPool2d((1, 16)),
        ]
    return _with_head(layers, 3 * 3, 128, tasks)


def image_network(standardize: Standardize, tasks: int) -> nn.Sequential:
    layers: list[nn.Module] = [standardize]
    for inputs, filters, size, stride, columns in ((1, 5, 20, 2, 111), (5, 3, 10, 3, 34)):
        layers += [nn.Conv2d(inputs, filters, size, stride), nn.LeakyReLU(SLOPE, inplace=True), Norm(columns)]
    return _with_head(layers, 3 * 24 * 34, 6, tasks)


def _with_head(layers: list[nn.Module], inputs: int, units: int, tasks: int) -> nn.Sequential:
    dense = nn.Linear(inputs, units), nn.LeakyReLU(SLOPE), nn.Dropout(DROPOUT), Norm(units)
    network = nn.Sequential(*layers, nn.Flatten(), *dense, nn.Linear(units, tasks))
    for layer in _weighted(network):
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return network


def _weighted(network: nn.Sequential) -> list[Any]:
    return [layer for layer in network if isinstance(layer, nn.Conv2d | nn.Linear)]


@dataclass(frozen=True)
class Design:
    build: Callable[[Standardize, int], nn.Sequential]
    fast: Callable[[nn.Sequential, Tensor], Tensor]
    pooled_axes: tuple[int, ...]  # of one input, which share a mean and an SD
    batch: int
    patience: int  # epochs


TIMELINE = Design(timeline_network, fast_timeline, pooled_axes=(2,), batch=100, patience=100)
IMAGE = Design(image_network, fast_image, pooled_axes=(1, 2), batch=500, patience=250)


@dataclass(frozen=True)
class Network:
    """`layers` are on the CPU, in evaluation mode, and go from inputs of this `shape` to logits."""

    recipe: Recipe
    shape: tuple[int, ...]
    layers: nn.Sequential

    def prepare(self, inputs: Singles) -> Singles:
        return inputs

    def predict(self, inputs: Singles) -> Singles:
        return answers(self.layers, in_batches(inputs))

    def export(self) -> onnx.ModelProto:
        return to_onnx(self.layers, self.shape)


def fit_timeline(windows: Windows, options: FitOptions) -> Network:
    return fit(TIMELINE, windows, options)


def fit_image(windows: Windows, options: FitOptions) -> Network:
    return fit(IMAGE, windows, options)


def fit(design: Design, windows: Windows, options: FitOptions) -> Network:
    """Keeps the weights of the best epoch. Inputs can fill gigabytes, so only a batch is ever copied."""
    random = np.random.default_rng(options.seed)
    validation = options.validation or windows
    if options.validation:
        rows, checked = np.arange(len(windows)), np.arange(len(validation))
    else:
        rows, checked = hold_out_trials(windows, random)
    truth, tasks = validation.label[checked], len(windows.tasks)
    with seeded_device(options.seed) as device:
        network = design.build(_standardize(windows.inputs, rows, design.pooled_axes), tasks).to(device)
        forward = partial(design.fast, network) if device == "cpu" else network
        optimizer = KerasAdam(network.parameters())
        weights = torch.tensor(task_weights(windows.label[rows], tasks), device=device)
        best_score, best_epoch, best_state = -1.0, 0, network.state_dict()
        for epoch in itertools.count():
            last = min(best_epoch + design.patience + 1, options.epochs or 1 << 62)
            options.progress("Training", epoch, last)
            if epoch == last:
                break
            network.train()
            # A last batch of one window has no variance to normalise by, so it joins the one before.
            for batch in np.split(random.permutation(rows), range(design.batch, len(rows) - 1, design.batch)):
                logits = forward(torch.from_numpy(windows.inputs[batch]).to(device))
                labels = torch.from_numpy(windows.label[batch]).to(device)
                optimizer.descend(nn.functional.cross_entropy(logits, labels, weights) + penalty(network))
            network.eval()
            batches = (validation.inputs[batch] for batch in in_batches(checked))
            right = answers(forward, batches, device).argmax(1) == truth
            score = float(right @ task_weights(truth, tasks)[truth])
            if score > best_score:
                best_score, best_epoch, best_state = score, epoch, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    return Network(windows.spec.recipe, windows.spec.shape, network.cpu())


def hold_out_trials(windows: Windows, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Rows to train on and to stop on. Trials stay whole, and every task keeps one to train on."""
    held = np.zeros(len(windows), bool)
    for task in np.unique(windows.label):
        trials = random.permutation(np.unique(windows.trial[windows.label == task]))
        count = min(max(1, round(VALIDATION_SHARE * len(trials))), len(trials) - 1)
        held |= np.isin(windows.trial, trials[:count])
    return np.flatnonzero(~held), np.flatnonzero(held if held.any() else ~held)


def _standardize(inputs: Singles, rows: Ints, axes: tuple[int, ...]) -> Standardize:
    mean = np.mean([inputs[row].mean(axes, np.float64, keepdims=True) for row in rows], 0)
    variance = np.mean([np.square(inputs[row] - mean).mean(axes, keepdims=True) for row in rows], 0)
    return Standardize(torch.tensor(mean), torch.tensor(variance).sqrt())


def penalty(network: nn.Sequential) -> Tensor:
    """Keras's L2, which is not halved, on every kernel but the output's."""
    return L2 * torch.stack([layer.weight.square().sum() for layer in _weighted(network)[:-1]]).sum()


class KerasAdam:
    """Keras adds epsilon before it corrects the second moment's bias, and torch after.

    With an epsilon as large as the paper's, torch's first steps would be up to 30 times too long.
    """

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self.adam, self.steps = torch.optim.Adam(parameters, LEARNING_RATE, (0.9, BETA_2)), 0

    def descend(self, loss: Tensor) -> None:
        self.steps += 1
        self.adam.param_groups[0]["eps"] = EPSILON / math.sqrt(1 - BETA_2**self.steps)
        self.adam.zero_grad()
        torch.autograd.backward(loss)
        self.adam.step()
