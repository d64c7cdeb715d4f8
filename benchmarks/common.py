"""What the benchmarks share: the result row, a timer, processes, and real gaze."""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from gazetask.decoder import Screen

SCREEN = Screen((1024, 768), (23.8, 18.0))
"""That of scene-tasks."""
GAZETASK = ("-m", "gazetask.cli")


class Row(NamedTuple):
    """One line of the table. `against` names a peer or floor and gives its figure from the same run."""

    what: str
    ours: str
    against: str = ""
    ratio: str = ""


def shared() -> Path:
    if "GAZETASK_SHARED" not in os.environ:
        sys.exit("Set GAZETASK_SHARED to the folder that holds data/ and formats/.")
    return Path(os.environ["GAZETASK_SHARED"]).resolve()


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments: object) -> None:
    """Run gazetask in a new process."""
    subprocess.run([sys.executable, *GAZETASK, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def started(*arguments: object) -> Iterator[tuple[int, str]]:
    """Run Python until the block ends. Yields its process id, once it has printed a line, and that line."""
    call = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line, f"Failed: {arguments}"
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield process.pid, line
        finally:
            process.kill()


def address_in(line: str) -> str:
    return next(word for word in line.split() if word.startswith("tcp://")).rstrip(";")


@cache
def unbroken(minutes: int) -> pl.DataFrame:
    """Trials of scene-tasks joined into one segment at 1000 Hz, so that every hop has a full window."""
    types, parts = {"x_px": pl.Float64, "y_px": pl.Float64, "pupil": pl.Float64}, []
    for file in sorted((shared() / "data/scene-tasks").glob("*.csv.gz")):
        if sum(map(len, parts)) < minutes * 60_000:
            parts.append(pl.read_csv(file, columns=list(types), schema_overrides=types))
    gaze = pl.concat(parts)
    return gaze[np.arange(minutes * 60_000) % len(gaze)].with_row_index("time_ms")


def columns(minutes: int) -> list[np.ndarray]:
    """The same as time_s, x, y and pupil."""
    time_ms, *gaze = (column.to_numpy(writable=True) for column in unbroken(minutes))
    return [time_ms / 1e3, *gaze]


def show(rows: list[Row]) -> None:
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
