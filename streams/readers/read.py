"""Any supported file to a recording."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np

from ...decoder.clean import find_lost
from ...decoder.errors import InputError
from ...decoder.eyes import Eye, EyeMerger
from ..channels import to_screen
from ..content import blocks
from ..recording import Recording
from ..spelling import printable
from ..study import Study
from .asc import is_asc, read_asc
from .bids import is_bids, read_bids
from .labels import EXCLUDED
from .raw import Raw
from .table import read_table
from .timing import rate_problem
from .trials import make_trials

READERS = {b"SR_RESEARCH": "edf:read_edf", b"XDF:": "xdf:read_xdf", b"PAR1": "table:read_parquet"}
"""Binary formats by their first bytes. Text is ASC or a table, whatever the file's suffix says."""
REFUSED = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"0       ": "European Data Format (EEG), not an EyeLink recording. Give the eye tracker's file",
    b"\x89HDF": "an HDF5 file. Export its samples as CSV or Parquet",
}
MERGE_SAMPLES = 1 << 16


def read_recording(path: str | Path, study: Study | None = None) -> Recording:
    """Read one file, of any supported kind, by the rules of `study`. It needs no labels without one."""
    path, study = Path(path), study or Study().unlabelled()
    recording = assemble(path, read_raw(path, study), study)
    if counts := [
        f"{reason}: {count:,}" for reason, count in recording.skipped.items() if reason != EXCLUDED
    ]:
        _warn_once(f"warning: {printable(path.name)} was not read whole ({', '.join(counts)}).")
    return recording


@cache
def _warn_once(text: str) -> None:
    """An evaluation reads each file many times."""
    logging.getLogger("gazetask").warning(text)


def read_raw(path: Path, study: Study) -> Raw:
    return _reader(path)(path, study)


def _reader(path: Path) -> Callable[[Path, Study], Raw]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a recording, or write a study file with `gazetask init`.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    start = next(blocks(path, Counter()), b"")[: 1 << 14]
    if not start:
        raise InputError(f"{path.name} is empty, so it has no samples. Export or download it again.")
    for sign, reader in READERS.items():
        if start.startswith(sign):
            module, function = reader.split(":")
            return getattr(import_module(f".{module}", __package__), function)  # type: ignore[no-any-return]
    for sign, what in REFUSED.items():
        if start.startswith(sign):
            raise InputError(f"{path.name} is {what}.")
    if is_bids(path):
        return read_bids
    return read_asc if is_asc(start, path) else read_table


def assemble(path: Path, raw: Raw, study: Study) -> Recording:
    """Apply the study's eye, screen, trials and labels to what a reader found."""
    screen, eye = study.screen or raw.screen, _one_eye(path.name, raw, study.eye)
    x, y, pupil = to_screen(eye, raw.unit, screen, y_up=raw.y_up or study.columns.y_up)
    unit = "px" if raw.unit == "fraction" and screen else raw.unit
    problem = rate_problem(raw.time_us, raw.time_unit) or _unit_problem(unit, raw.format)
    trials = make_trials(path, raw, x, study)
    return Recording(
        path.name, raw.time_us, x, y, pupil, unit, screen, trials, dict(+raw.skipped),
        refusal=problem and f"{path.name} {problem}",
    )  # fmt: skip


def _unit_problem(unit: str, file_format: str) -> str:
    if unit in ("px", "deg"):
        return ""
    if unit == "fraction":
        return (
            "has gaze in fractions of the screen but no screen size.\n"
            "Add [screen] to your study file, or pass --screen."
        )
    return f"has gaze in {unit}, which can't be turned into degrees.\n" + (
        "Convert it again with gaze coordinates (edf2asc -sg)."
        if file_format == "EyeLink ASC"
        else "Under [columns] or with --columns, name x and y columns that hold degrees or screen pixels, "
        'or say what these are: unit = "px", "deg" or "fraction" (of the screen).'
    )


def _one_eye(file: str, raw: Raw, wanted: str) -> Eye:
    """The gaze to decode, with NaN where it is lost."""
    if wanted == "both" and len(raw.eyes) == 2:
        merger, merged = EyeMerger(), np.empty((3, len(raw.time_us)))
        for start in range(0, len(raw.time_us), MERGE_SAMPLES):
            part = slice(start, start + MERGE_SAMPLES)
            left, right = (Eye(*(values[part] for values in raw.eyes[side])) for side in ("left", "right"))
            merged[:, part] = merger.merge(raw.time_us[part] / 1e6, left, right)
        return Eye(*merged)
    side = wanted if wanted in raw.eyes else next(iter(raw.eyes))
    if wanted not in (side, "both") and side != "gaze":
        raise InputError(
            f'{file} has only the {side} eye, not the {wanted}. Set eye = "both" to take what there is.'
        )
    eye = Eye(*(np.require(values, np.float64, ["C", "W"]) for values in raw.eyes[side]))
    lost = np.flatnonzero(find_lost(*eye))
    eye.x[lost] = eye.y[lost] = eye.pupil[lost] = np.nan
    return eye
