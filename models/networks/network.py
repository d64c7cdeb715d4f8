"""A fitted network, and what fitting any network needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ...decoder.inputs import Recipe
from ...decoder.jit import Ints, Singles
from .graph import to_onnx

BATCH = 100


@dataclass(frozen=True)
class Network:
    """`layers` are on the CPU, in evaluation mode, and go from inputs of this `shape` to logits."""

    recipe: Recipe
    shape: tuple[int, ...]
    layers: nn.Sequential

    def prepare(self, inputs: Singles) -> Singles:
        return inputs

    def predict(self, inputs: Singles) -> Singles:
        return answers(self.layers, inputs, np.arange(len(inputs)), "cpu")

    def export(self) -> onnx.ModelProto:
        return to_onnx(self.layers, self.shape)


def answers(forward: Callable[[Tensor], Tensor], inputs: Singles, rows: Ints, device: str) -> Singles:
    """The probabilities for these rows, a batch at a time."""
    with torch.no_grad():
        batches = np.split(rows, range(BATCH, len(rows), BATCH))
        logits = [forward(torch.from_numpy(inputs[batch]).to(device)) for batch in batches]
    return torch.cat(logits).softmax(1).cpu().numpy()


@contextmanager
def seeded_device(seed: int) -> Iterator[str]:
    """Yield the device to train on, with torch seeded. The caller's random state comes back after."""
    gpu = torch.cuda.is_available()
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if gpu else []):
        torch.manual_seed(seed)
        yield "cuda" if gpu else "cpu"


def task_weights(labels: Ints, tasks: int) -> Singles:
    """A weight for each task's windows, so that every task counts the same."""
    return (1 / np.bincount(labels, minlength=tasks).clip(1)).astype(np.float32)
