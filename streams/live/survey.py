"""What is on the network: each LSL stream, as measured and not as it declares itself."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...decoder.buffers import GAP_PERIODS, MAX_GAP_US
from ...decoder.clean import find_lost
from ...decoder.errors import InputError
from ...decoder.eyes import EyeMerger
from ...decoder.jit import Floats
from ...decoder.settings import check_seconds
from ..channels import GazeChannels, find_layout
from ..description import Description
from ..readers.timing import typical_step
from ..study import Study
from .finder import Found, search
from .inlet import LSL_ERRORS, OPEN_TIMEOUT_S, Inlet

MAX_SECONDS = 60
MAX_AT_ONCE = 32


@dataclass(frozen=True)
class StreamReport:
    """What could not be measured is None. Adding `offset_s` to a stamp gives this machine's clock."""

    description: Description
    rate_hz: float | None = None
    lost_fraction: float | None = None  # of the samples due: skipped, or with no eye tracked
    offset_s: float | None = None
    problem: str = ""


def survey(*, seconds: float = 2.0, study: Study | None = None) -> list[StreamReport]:
    """Find all streams and listen to each for `seconds`. `study` lends its columns and screen."""
    check_seconds("time to listen", seconds, 0.1, MAX_SECONDS)
    found = sorted((search() | search()).values(), key=lambda stream: str(stream.description))
    with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
        opened = list(pool.map(_open, found))
    inlets = [inlet for inlet in opened if isinstance(inlet, Inlet)]
    chunks = {inlet: [inlet.pull()] for inlet in inlets}
    deadline = time.monotonic() + seconds * bool(inlets)
    while time.monotonic() < deadline:
        time.sleep(0.02)
        for inlet in inlets:
            chunks[inlet].append(inlet.pull())
    return [
        _report(item, chunks[item], study or Study()) if isinstance(item, Inlet) else item for item in opened
    ]


def _open(stream: Found) -> Inlet | StreamReport:
    try:
        inlet = Inlet(stream.info)
    except LSL_ERRORS:
        problem = "It answers a search but can't be opened. Check the firewall on its machine."
        return StreamReport(stream.description, problem=problem)
    except InputError as error:
        return StreamReport(stream.description, problem=str(error))
    inlet.offset_s = np.nan  # unless it can be measured
    inlet.measure_offset(OPEN_TIMEOUT_S)
    return inlet


def _report(inlet: Inlet, chunks: list[tuple[NDArray[Any], Floats]], study: Study) -> StreamReport:
    stream = inlet.description
    report = StreamReport(stream, offset_s=None if np.isnan(inlet.offset_s) else inlet.offset_s)
    if stream.format == "string":
        return report
    values, time_s = (np.concatenate(part) for part in zip(*chunks, strict=True))
    tracked = np.ones(len(time_s), bool)
    if stream.is_gaze:
        try:
            layout = find_layout(stream, study.columns)
            time_s = layout.time_s(values, time_s)
            tracked = ~np.all([find_lost(*layout.eye(values, side)) for side in layout.eyes], axis=0)
            GazeChannels(stream, study, EyeMerger())  # refuses what `serve` would
        except InputError as error:
            report = replace(report, problem=str(error))
    if (period_s := typical_step(time_s)) is None:
        return replace(report, problem=report.problem or "It sent no samples. Is it recording?")
    steps_s = np.diff(time_s)
    new = (steps_s > 0) & (steps_s <= MAX_GAP_US / 1e6)  # neither a repeat nor after a pause
    due = np.where(steps_s < GAP_PERIODS * period_s, 1, np.rint(steps_s / period_s))[new].sum()
    lost_fraction = float(1 - tracked[1:][new].sum() / due) if due else None
    return replace(report, rate_hz=1 / period_s, lost_fraction=lost_fraction)
