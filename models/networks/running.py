"""What training and running any of the networks needs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...decoder.jit import Ints, Singles

BATCH = 100


def in_batches(values: NDArray[Any]) -> list[NDArray[Any]]:
    return np.split(values, range(BATCH, len(values), BATCH))


def answers(forward: Callable[[Tensor], Tensor], batches: Iterable[Singles], device: str = "cpu") -> Singles:
    """The probabilities for all the batches' windows."""
    with torch.no_grad():
        logits = [forward(torch.tensor(batch, device=device)) for batch in batches]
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
    return np.asarray(1 / np.bincount(labels, minlength=tasks).clip(1), np.float32)
