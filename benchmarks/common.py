"""What the benchmarks share: the result row, a timer, and where the real recordings are."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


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
    subprocess.run(
        [sys.executable, "-m", "gazetask.cli", *map(str, arguments)], check=True, capture_output=True
    )


def show(rows: list[Row]) -> None:
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
