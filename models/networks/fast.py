"""Cole's networks with the same outputs and gradients as their plain layers, rearranged for a CPU.

Convolution libraries are tuned for many channels, and these layers have from one to eight.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

SLICE_STEPS, SLICE_IMAGES = 96, 10
"""Few enough for their activations to stay in the processor's cache. The steps are whole pools."""


def fast_timeline(network: nn.Sequential, inputs: Tensor) -> Tensor:
    """The three rows become channels. Each time step has its own norm, so time can be cut into slices."""
    standardize, pad, conv, activation, norm, pool, second_pad, second, *rest = list[Any](network)
    batch, _, rows, steps = inputs.shape
    width, pooled = conv.kernel_size[1], pool.kernel_size[1]
    # With time first and the batch last, a step's inputs are one matrix that needs no copy.
    padded = functional.pad(standardize(inputs).flatten(1, 2), pad.padding[:2]).permute(2, 1, 0).contiguous()
    patches = padded.as_strided((steps, width * rows, batch), (rows * batch, batch, 1))
    weight, bias = _rows_as_channels(conv)
    weight = weight.transpose(1, 2).flatten(1)
    norm.batches += norm.training
    slices = []
    for start in range(0, steps, SLICE_STEPS):
        part = slice(start, start + SLICE_STEPS)
        hidden = torch.baddbmm(bias[:, None], weight.expand(len(patches[part]), -1, -1), patches[part])
        hidden = norm.normalize(activation(hidden).flatten(1)[None], part)
        slices.append(hidden.view(-1, pooled, len(weight), batch).sum(1))
    hidden = functional.pad((torch.cat(slices) / pooled).permute(2, 1, 0), second_pad.padding[:2])
    hidden = functional.conv1d(hidden, *_rows_as_channels(second))
    logits: Tensor = nn.Sequential(*rest)(torch.unflatten(hidden, 1, (-1, rows)))
    return logits


def _rows_as_channels(conv: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias of the same convolution in one dimension: each row sees those within one of it."""
    banded = functional.pad(conv.weight, (0, 0, 1, 1)).unfold(2, 3, 1).flip(2)
    return banded.permute(0, 2, 1, 4, 3).flatten(2, 3).flatten(0, 1), conv.bias.repeat_interleave(3)


def fast_image(network: nn.Sequential, inputs: Tensor) -> Tensor:
    """The first, wide convolution becomes a product of spectra, one for each phase of its stride."""
    standardize, conv, activation, norm, second, *rest = list[Any](network)
    size = inputs.shape[2] // 2, inputs.shape[3] // 2
    rows, columns = (length - conv.kernel_size[0] // 2 + 1 for length in size)
    kernels = [spectrum.conj().resolve_conj() for spectrum in _phase_spectra(conv.weight[:, 0], size)]
    slices = []
    for images in torch.split(inputs, SLICE_IMAGES):
        spectra = _phase_spectra(standardize(images), size)
        hidden = torch.fft.irfft2(sum(a * b for a, b in zip(spectra, kernels, strict=True)), size)
        hidden = activation(hidden[..., :rows, :columns] + conv.bias[:, None, None])
        slices.append(hidden.permute(0, 3, 2, 1).contiguous())
    # Columns first and channels last suit both the norm and the next convolution, which runs transposed.
    norm.batches += norm.training
    hidden = norm.normalize(torch.cat(slices)).permute(0, 3, 1, 2)
    hidden = functional.conv2d(hidden, second.weight.transpose(2, 3), second.bias, second.stride)
    logits: Tensor = nn.Sequential(*rest)(hidden.transpose(2, 3))
    return logits


def _phase_spectra(images: Tensor, size: tuple[int, int]) -> list[Tensor]:
    return [torch.fft.rfft2(images[..., row::2, column::2], size) for row in (0, 1) for column in (0, 1)]
