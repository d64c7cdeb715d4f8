"""Finished fits on disk, from which an interrupted run resumes. They hold predictions, and no gaze."""

import hashlib
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib
import msgspec

from .. import decoder, models, training
from ..models.fitting import Windows
from ..streams.output import atomic
from .folds import Method, Outcome
from .splits import Fold

LONG_RUN_S = 10.0
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "torch")


class SavedFits:
    """One file for each fit, named by a hash of its data, trials, settings and code.

    A `folder` keeps every fit. Without one, a long run keeps them in the user's cache until it ends.
    """

    def __init__(self, folder: Path | None) -> None:
        self._temporary = folder is None
        self._folder = folder or Path.home() / ".cache" / "gazetask" / "fits"
        self._worth_saving_at = time.monotonic() + (LONG_RUN_S if self._temporary else 0)
        self._used: list[Path] = []
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def paths(self, windows: Windows, method: Method, folds: list[Fold]) -> list[Path]:
        common = joblib.hash((windows, method, _code()), "sha1").encode()
        return [self._folder / f"{hashlib.sha256(common + encode(fold)).hexdigest()}.fit" for fold in folds]

    def load(self, path: Path) -> Outcome | None:
        try:
            outcome = msgspec.msgpack.decode(path.read_bytes(), type=Outcome)
        except (OSError, msgspec.DecodeError):  # absent or damaged: fit it again
            return None
        self._used.append(path)
        return outcome

    def save(self, path: Path, outcome: Outcome) -> None:
        if outcome.refusal or time.monotonic() < self._worth_saving_at:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic(path) as scratch:
                scratch.write_bytes(msgspec.msgpack.encode(outcome))
            self._used.append(path)
        except OSError:
            if not self._temporary:  # a home folder that can't be written to is no reason to stop
                raise

    def finish(self) -> None:
        """Call this when the run has succeeded."""
        for path in self._used if self._temporary else ():
            path.unlink(missing_ok=True)


encode = msgspec.msgpack.Encoder(enc_hook=lambda array: array.tobytes()).encode


@cache
def _code() -> str:
    """A hash of the source that a fit depends on, and of its libraries' versions."""
    digest = hashlib.sha256()
    for package in (decoder, models, training):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            if path.suffix in (".py", ".onnx"):
                digest.update(path.read_bytes())
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            digest.update(version(name).encode())
    return digest.hexdigest()
