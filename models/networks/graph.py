"""From layers to an ONNX graph.

Torch's own exporter takes longer than a small fit, and writes the paths of source files into the model.
"""

from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from .layers import EPSILON, Norm, Standardize

OPSET, IR_VERSION = 18, 9

Step = tuple[str, list[Any], dict[str, Any]]
"""An operator, the tensors that follow the running value as its inputs, and its attributes."""


def to_onnx(layers: nn.Sequential, shape: tuple[int, ...]) -> onnx.ModelProto:
    """A chain from `inputs` (windows, *shape) to `probabilities`."""
    steps, example = [], torch.zeros(1, *shape)
    for layer in layers:
        example = layer(example)
        steps += _steps(layer, example.shape[1:])
    steps.append(("Softmax", [], {}))
    tasks = example.shape[1]
    names = ["inputs", *(f"step{i}" for i in range(1, len(steps))), "probabilities"]
    nodes, constants = [], []
    for source, target, (operator, tensors, attributes) in zip(names, names[1:], steps, strict=False):
        own = [numpy_helper.from_array(t.detach().numpy(), f"{target}.{i}") for i, t in enumerate(tensors)]
        nodes.append(helper.make_node(operator, [source, *(c.name for c in own)], [target], **attributes))
        constants += own
    inputs = helper.make_tensor_value_info("inputs", onnx.TensorProto.FLOAT, ["windows", *shape])
    outputs = helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["windows", tasks])
    graph = helper.make_graph(nodes, "network", [inputs], [outputs], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _steps(layer: nn.Module, output_shape: torch.Size) -> list[Step]:
    match layer:
        case Standardize():
            return _affine(layer.scale, -layer.mean * layer.scale)
        case Norm():
            scale = layer.weight / (layer.variance + EPSILON).sqrt()
            return _affine(scale, layer.bias - layer.mean * scale)
        case nn.ZeroPad2d(padding=(left, right, top, bottom)):
            return [("Pad", [torch.tensor([0, 0, top, left, 0, 0, bottom, right])], {})]
        case nn.Conv2d(out_channels=5, stride=(2, 2)):
            return _three_rows_at_once(layer, *output_shape)
        case nn.Conv2d():
            return [("Conv", [layer.weight, layer.bias], {"strides": layer.stride})]
        case nn.AvgPool2d():
            return [("AveragePool", [], {"kernel_shape": layer.kernel_size, "strides": layer.stride})]
        case nn.Linear():
            return [("Gemm", [layer.weight, layer.bias], {"transB": 1})]
        case nn.LeakyReLU():
            return [("LeakyRelu", [], {"alpha": layer.negative_slope})]
        case nn.Flatten():
            return [("Flatten", [], {})]
        case nn.Dropout():
            return []
    raise TypeError(f"There is no ONNX form of {layer}.")


def _affine(scale: Tensor, shift: Tensor) -> list[Step]:
    return [("Mul", [scale], {}), ("Add", [shift], {})]


def _three_rows_at_once(conv: Any, filters: int, rows: int, columns: int) -> list[Step]:
    """The image network's first layer. ONNX Runtime runs fifteen filters about as fast as five."""
    shifted = [nn.functional.pad(conv.weight, (0, 0, top, 4 - top)) for top in (0, 2, 4)]
    return [
        (
            "Conv",
            [torch.stack(shifted, 1).flatten(0, 1), conv.bias.repeat_interleave(3)],
            {"strides": (6, 2)},
        ),
        ("Reshape", [torch.tensor([-1, filters, 3, rows // 3, columns])], {}),
        ("Transpose", [], {"perm": (0, 1, 3, 2, 4)}),
        ("Reshape", [torch.tensor([-1, filters, rows, columns])], {}),
    ]
