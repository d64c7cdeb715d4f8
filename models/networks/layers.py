"""The layers that torch lacks, or that Keras defines in another way."""

import torch
from torch import Tensor, nn

MOMENTUM, EPSILON = 0.99, 1e-3


class Standardize(nn.Module):
    """Subtracts a fixed mean and multiplies by a fixed scale."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Tensor, sd: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean.float())
        # What never varied in training, such as an absent pupil, is ignored live too.
        self.register_buffer("scale", torch.where(sd > 1e-6, 1 / sd, 0).float())

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) * self.scale


class Norm(nn.Module):
    """Keras's batch norm with its defaults, which normalises each position of the last axis."""

    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(size)), nn.Parameter(torch.zeros(size))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.batches = 0

    def forward(self, inputs: Tensor) -> Tensor:
        self.batches += self.training
        return self.normalize(inputs.reshape(-1, inputs.shape[-1])).view(inputs.shape)

    def normalize(self, inputs: Tensor, part: slice = slice(None)) -> Tensor:
        """For inputs whose axis 1 holds `part` of the positions. The caller counts the batch."""
        # The moving averages are debiased, or a short run would end with much of their 0 and 1 left.
        share = (1 - MOMENTUM) / (1 - MOMENTUM ** max(self.batches, 1))
        state = self.mean[part], self.variance[part], self.weight[part], self.bias[part]
        return nn.functional.batch_norm(inputs, *state, self.training, share, EPSILON)
