"""What stands beside a BIDS recording: inherited JSON sidecars, events, and the tracker's messages."""

import json
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ..content import read_all, to_lines, to_text
from ..spelling import fold
from ..study import MICROSECONDS, Study
from . import eyelink
from .delimited import MISSING, Text, read_cells, to_numbers
from .raw import MAX_TIME_US, Message, Period, Raw
from .trial_table import periods, read_rows

MIN_TRIAL_US = 2e6
"""Events that are mostly shorter are stimuli or responses. Cutting at them would leave nothing to decode."""


class Sidecar(msgspec.Struct, rename="pascal"):
    columns: list[str] = []
    sampling_frequency: float = 0.0
    start_time: float = 0.0
    recorded_eye: str = ""
    sample_coordinate_system: str = "gaze-on-screen"
    onset_source: str = "n/a"
    stimulus_presentation: dict[str, Any] = {}


def entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", path.name))


def _inherited(path: Path, suffix: str) -> list[Path]:
    """The files with this suffix that apply to `path`, the most general first."""
    named, found = entities(path).items(), list[Path]()
    stem = path.name.rpartition("_physio")[0]
    for folder in list(path.absolute().parents)[:4]:  # the data type, session, subject and root
        fitting = [
            file
            for file in folder.glob(f"*{suffix}")
            if file.name in (suffix, f"{stem}_{suffix}")
            or (re.fullmatch(rf"([a-z]+-[^_.]+_)+{suffix}", file.name) and entities(file).items() <= named)
        ]
        found[:0] = sorted(fitting, key=lambda file: len(file.name))
        if not folder.name.startswith(("sub-", "ses-")) and not folder.parent.name.startswith(
            ("sub-", "ses-")
        ):
            break
    return found


def read_sidecar(path: Path, suffix: str) -> tuple[Sidecar, dict[str, Any]]:
    merged: dict[str, Any] = {}
    sidecar = Sidecar()
    for file in _inherited(path, f"{suffix}.json"):
        try:
            merged |= json.loads(to_text(file.read_bytes()))
            sidecar = msgspec.convert({k: v for k, v in merged.items() if v != "n/a"}, Sidecar, strict=False)
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"The sidecar {file} is not valid: {error}. Repair it.") from None
    return sidecar, merged


def read_trials(path: Path, raw: Raw, physio: Sidecar, label: str | None) -> list[Period]:
    """The events that have the label, or else the long ones, less those that lie within another."""
    files = [file for file in _inherited(path, "events.tsv") if file.stat().st_size]
    events = periods(files[-1].name, read_rows(files[-1], Study())) if files else []
    labelled = [event for event in events if label and fold(label) in map(fold, event.variables)]
    lasting = [event for event in labelled or events if event.stop_us is not None]
    lengths_us = [(event.stop_us or 0) - event.start_us for event in lasting]
    if not labelled and (not lasting or statistics.median_high(lengths_us) < MIN_TRIAL_US):
        return []
    chosen = sorted(lasting or labelled, key=lambda event: (event.start_us, -(event.stop_us or 0)))
    starts = _on_clock([event.start_us for event in chosen], raw, physio, read_sidecar(path, "events")[0])
    trials = list[Period]()
    for event, start in zip(chosen, starts, strict=True):
        stop = None if event.stop_us is None else start + event.stop_us - event.start_us
        if stop is None or not trials or stop > (trials[-1].stop_us or 0):
            trials.append(event._replace(start_us=start, stop_us=stop))
    return trials


def read_messages(path: Path, raw: Raw, physio: Sidecar) -> list[Message]:
    file = path.with_name(path.name.replace("_physio.", "_physioevents."))
    events = read_sidecar(path, "physioevents")[0]
    if not (file.is_file() and {"onset", "message"} <= set(events.columns)):
        return []
    text = Text(file.name, to_lines(read_all(file, raw.skipped)), "\t", events.columns)
    table = read_cells(text, ["onset"], raw.skipped)
    table = table.with_columns(to_numbers(file.name, table[["onset"]])[0])
    table = table.filter(~pl.col("message").is_in(MISSING), pl.col("onset").is_finite())
    times = _on_clock((table["onset"] * 1e6).to_list(), raw, physio, events)
    return [eyelink.message(time, said, -1) for time, said in zip(times, table["message"], strict=True)]


def _on_clock(onsets_us: Sequence[float], raw: Raw, physio: Sidecar, events: Sidecar) -> list[int]:
    """Onsets, which were read as seconds, on the samples' clock.

    They count from the start of the run or, given an OnsetSource, on the tracker's clock, in its own unit or
    in seconds. Data sets mix these up, so the first reading wins that is not far worse than another
    at spreading the onsets over the recording.
    """
    first, last, onsets = raw.time_us.min(), raw.time_us.max(), np.array(onsets_us, np.float64)
    of_run = [onsets + first - physio.start_time * 1e6]
    of_tracker = [onsets * MICROSECONDS[raw.time_unit or "s"] / 1e6, onsets]
    readings = of_run + of_tracker if events.onset_source == "n/a" else of_tracker + of_run
    inside = [times[(times >= first - 1e6) & (times <= last)] for times in readings]
    fits = np.array([len(times) and len(times) * (np.ptp(times) + 1) for times in inside])
    times = readings[int(np.argmax(fits >= fits.max() / 4))]
    return list(np.rint(np.nan_to_num(times).clip(-MAX_TIME_US, MAX_TIME_US)).astype(np.int64).tolist())
