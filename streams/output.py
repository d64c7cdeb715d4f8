"""Writing results: whole or not at all, and never over a recording."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ..decoder.errors import InputError

if TYPE_CHECKING:
    from ..models.model import Model


def check_output(path: Path, signature: bytes) -> None:
    """Refuse, before any long work, a path that can't take a result.

    An existing file may be replaced only if it is an earlier result of the same kind, which is
    to say that it holds `signature` near its start. Anything else might be a recording.
    """
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another path.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(4096)
        if start and signature not in start:
            raise InputError(
                f"{path} exists and is not an earlier result of this command, so it is left alone.\n"
                "Choose another name."
            )


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or device, which must not be replaced
        yield path
        return
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV. No text in it can run as a spreadsheet formula."""
    text = pl.col(pl.String)
    formula = text.str.contains(r"^[=+\-@\t\r]") & text.cast(pl.Float64, strict=False).is_null()
    table = table.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
    table = table.with_columns(pl.col(pl.Float32).cast(pl.Float64).round(8))
    table = table.rename(lambda name: f"'{name}" if name[:1] in "=+-@\t\r" else name)
    with atomic(path) as scratch:
        table.write_csv(scratch, float_scientific=False)


def save_model(model: "Model", path: str | Path) -> None:
    """Write a model file. It replaces an earlier model of that name, but nothing else."""
    check_model_output(Path(path))
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(model.content)


def check_model_output(path: Path, *, keep: Path | None = None) -> None:
    if keep and path.resolve() == keep.resolve():
        raise InputError(f"{path} is the model that is being read. Choose another name for the new one.")
    check_output(path, b"\x12\x08gazetask")  # ONNX's producer_name field
