"""A model file, opened and checked, and run with ONNX Runtime."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import onnxruntime

from ..decoder.errors import InputError
from ..decoder.jit import Singles
from .card import FORMAT, METADATA_KEY, Card
from .probe import probe_inputs

MAX_BYTES = 256 << 20
STARTER = Path(__file__).with_name("starter.onnx")
BLANK_CHECKSUM = "-" * 64


class Model:
    """A graph from `inputs` (windows, *spec.shape) to `probabilities` (windows, tasks), with its card."""

    def __init__(self, content: bytes, *, name: str = "The model") -> None:
        self.content = content
        self.id = hashlib.sha256(content).hexdigest()[:12]
        cure = "Copy the file again, or make one with `gazetask train`."
        try:
            self._session = open_session(content)
        except Exception:  # ONNX Runtime's errors have no common base
            raise InputError(f"{name} is damaged, or is not an ONNX model.\n{cure}") from None
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        text = self.metadata.get(METADATA_KEY)
        if text is None:
            raise InputError(f"{name} has no gazetask card, so its inputs are unknown.\n{cure}")
        try:
            if msgspec.json.decode(text)["format"] > FORMAT:
                raise InputError(f"{name} was made by a newer gazetask. Upgrade to use it.")
            self.card = msgspec.json.decode(text, type=Card)
        except (msgspec.MsgspecError, KeyError, TypeError) as error:
            raise InputError(f"{name} has a damaged card ({error}).\n{cure}") from None
        if checksum(content, self.card.checksum) != self.card.checksum:
            raise InputError(f"{name} is damaged: it has changed since it was saved.\n{cure}")
        self.tasks, self.spec = self.card.tasks, self.card.spec
        if not np.allclose(self.predict(probe_inputs(self.spec)), self.card.probe, rtol=0, atol=1e-3):
            raise InputError(
                f"{name} does not give the answers that it gave when it was made, with gazetask "
                f"{self.card.libraries.get('gazetask')}.\nUse that version, or train the model again."
            )

    def predict(self, inputs: Singles) -> Singles:
        probabilities: Singles = self._session.run(["probabilities"], {"inputs": inputs})[0]
        return probabilities


def load_model(path: str | Path) -> Model:
    """Open a model file and check it. The name "starter" stands for the model that comes with gazetask."""
    file = STARTER if str(path) == "starter" else Path(path)
    if not file.is_file():
        raise InputError(f"There is no model at {file}. Make one with `gazetask train`, or use `starter`.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is over {MAX_BYTES >> 20} MB, which no gazetask model is. Check the path.")
    return Model(file.read_bytes(), name=str(file))


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def checksum(content: bytes, stated: str) -> str:
    """SHA-256 of the file with its own checksum blanked."""
    return hashlib.sha256(content.replace(stated.encode(), BLANK_CHECKSUM.encode())).hexdigest()
