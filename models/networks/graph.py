"""From layers to an ONNX graph.

Torch's own exporter takes longer than a small fit, and writes the paths of source files into the model.
"""

from typing import Any

import onnx
import onnx.compose
import onnx.parser
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from .layers import EPSILON, Norm, Standardize

OPSET, IR_VERSION = 17, 8

Step = tuple[str, list[Any], dict[str, Any]]
"""An operator, the tensors that follow the running value as its inputs, and its attributes."""


def to_onnx(layers: nn.Sequential, shape: tuple[int, ...]) -> onnx.ModelProto:
    """A chain from `inputs` (windows, *shape) to `probabilities`."""
    steps, example = [], torch.zeros(1, *shape)
    for layer in layers.modules():
        if isinstance(layer, nn.Sequential):
            continue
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


def join(text: str, at: int, **parts: onnx.ModelProto) -> onnx.ModelProto:
    """The graph in `text`, with the `parts` put in before its node `at`. Their names start with their key."""
    model = onnx.parser.parse_model(text)
    for key, part in parts.items():
        graph = onnx.compose.add_prefix_graph(part.graph, f"{key}_")
        model.graph.initializer.extend(graph.initializer)
        for node in reversed(graph.node):
            model.graph.node.insert(at, node)
    return model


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
        case nn.Conv1d() | nn.Conv2d():
            attributes = {"strides": layer.stride, "dilations": layer.dilation, "pads": 2 * layer.padding}
            return [("Conv", [layer.weight, layer.bias], attributes)]
        case nn.BatchNorm1d():
            tensors = [layer.weight, layer.bias, layer.running_mean, layer.running_var]
            return [("BatchNormalization", tensors, {"epsilon": layer.eps})]
        case nn.AdaptiveAvgPool1d(output_size=1):
            return [("GlobalAveragePool", [], {})]
        case nn.ReLU():
            return [("Relu", [], {})]
        case nn.AvgPool1d() | nn.AvgPool2d():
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
