"""EyeLink EDF, with the values that edf2asc would write."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.jit import Records
from ..content import blocks, to_text
from ..study import Study
from . import eyelink
from .raw import Raw

SIDES = {"left": 0x8000, "right": 0x4000}
HAS_GAZE, HALF_MS_LATER = 0x0400, 0x0002
MISSING = -32768


def read_edf(path: Path, study: Study) -> Raw:
    if find_spec("eyelinkio") is None:
        raise InputError(
            f"{path.name} is an EDF file. Install gazetask with its `edf` extra, "
            "or convert the file with edf2asc."
        )
    skipped = Counter[str]()
    samples, (notes, starts, stops) = _unpack(path, skipped)
    flags = samples["flags"]
    if not (flags & HAS_GAZE).any():
        raise InputError(
            f"{path.name} has no gaze samples. Record with GAZE in the tracker's file_sample_data setting."
        )
    eyes = {}
    for index, (side, bit) in enumerate(SIDES.items()):
        if (recorded := flags & bit > 0).any():
            values = (samples[name][:, index].astype(np.float64).round(1) for name in ("gx", "gy", "pa"))
            eyes[side] = Eye(*(np.where(recorded & (v != MISSING), v, np.nan) for v in values))

    lines = "\n".join(" ".join(text.partition("\0")[0].splitlines()[:1]) for _, text, _ in notes)
    texts = to_text(lines.encode("latin-1")).split("\n")
    messages = [
        eyelink.message(1000 * ms, text, row) for (ms, _, row), text in zip(notes, texts, strict=False)
    ]
    time_us = samples["time"].astype(np.int64) * 1000 + np.where(flags & HALF_MS_LATER, 500, 0)
    pixels_per_degree = {
        stop: (_mean(samples[start:stop], "rx"), _mean(samples[start:stop], "ry"))
        for start, stop in zip(starts, [*starts[1:], len(samples)], strict=False)
        if stop > start
    }
    if len(stops) < len(starts):
        skipped["unfinished ends of a recording"] += 1
    raw = Raw("EyeLink EDF", time_us, eyes, "px", messages=messages, blocks=starts, skipped=skipped)
    return eyelink.with_screen(raw, pixels_per_degree)


def _mean(samples: Records, field: str) -> float:
    known = samples[field][(samples[field] > 0) & (samples[field] < 1e4)]
    return round(float(known.mean(dtype=np.float64)), 2) if len(known) else 0.0


def _unpack(path: Path, skipped: Counter[str]) -> tuple[Records, list[list]]:  # type: ignore[type-arg]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "in.edf").open("wb") as copy:  # the library takes neither gzip nor every path
            copy.writelines(blocks(path, skipped))
            limit_s = 30 + copy.tell() / 2e5
        command = [sys.executable, "-P", str(Path(__file__).with_name("edf_process.py"))]
        try:
            subprocess.run(command, cwd=folder, capture_output=True, timeout=limit_s, check=True)
        except subprocess.SubprocessError:
            raise InputError(
                f"SR Research's library could not read {path.name}: the file is cut short or damaged, or the "
                "library does not run here.\nCopy it again from the tracker, or try edf2asc -failsafe."
            ) from None
        return np.load(folder / "samples.npy"), json.loads((folder / "notes.json").read_text())
