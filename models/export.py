"""From a fitted model to a model file, checked before anyone can save it."""

from importlib.metadata import version

import msgspec
import numpy as np
import onnx

from ..decoder.jit import Singles
from .card import METADATA_KEY, Card
from .fitting import Fitted
from .model import BLANK_CHECKSUM, Model, checksum, open_session
from .probe import probe_inputs

LIBRARIES = ("gazetask", "numpy", "numba", "scikit-learn", "onnx", "onnxruntime")


def export(fitted: Fitted, card: Card, inputs: Singles) -> Model:
    """Make the model file, and check on `inputs` that it answers as the fitted model does."""
    model = seal(fitted.export(), card)
    error = np.abs(model.predict(fitted.prepare(inputs)) - fitted.predict(inputs)).max()
    if not error < 1e-3:
        raise RuntimeError(f"The exported {card.kind} differs from the fitted one by {error:.2g}.")
    return model


def seal(graph: onnx.ModelProto, card: Card) -> Model:
    """Put the card into the graph, with the probe's answers, library versions and a checksum."""
    graph.producer_name, graph.producer_version = "gazetask", version("gazetask")
    onnx.checker.check_model(graph, full_check=True)
    session = open_session(graph.SerializeToString())
    answers = session.run(["probabilities"], {"inputs": probe_inputs(card.spec)})[0]
    card = msgspec.structs.replace(
        card,
        probe=answers.tolist(),
        libraries={name: version(name) for name in LIBRARIES},
        checksum=BLANK_CHECKSUM,
    )
    graph.metadata_props.add(key=METADATA_KEY, value=msgspec.json.encode(card).decode())
    content = graph.SerializeToString()
    return Model(content.replace(BLANK_CHECKSUM.encode(), checksum(content, BLANK_CHECKSUM).encode()))
