"""`evaluate` and `train` on scene-tasks and on ten times it, beside reading the files with polars."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from .common import Row, seconds, shared, show

TIMES = 10
READ = "import glob, sys, polars; [polars.read_csv(path) for path in glob.glob(sys.argv[1])]"
START_UP = """
from gazetask.models.discriminants import fit_lda
from gazetask.streams.simulate import simulate_study
from gazetask.training.evaluation import evaluate
from gazetask.training.plan import Plan
evaluate(simulate_study(people=2, trials_per_task=1, rate_hz=100), Plan(kinds=("lda",)))
"""
"""Imports and loading the compiled kernels, with next to no data."""


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds that Python takes with these arguments, and its peak memory in GB, workers included."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):  # it may end at any moment
            peak = max(
                peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
            )
        time.sleep(0.03)
    if process.returncode:
        raise RuntimeError(f"Failed: {arguments}")
    return time.perf_counter() - start, peak / 1e9


def gazetask(*arguments: object) -> tuple[float, float]:
    return measure("-m", "gazetask.cli", *arguments)


def run() -> list[Row]:
    source = shared() / "data" / "scene-tasks"
    study = source / "study.toml"
    read_s = seconds(lambda: measure("-c", READ, source / "*.csv.gz"), 3)
    start_s = seconds(lambda: measure("-c", START_UP), 3)
    lda_s = seconds(lambda: gazetask("evaluate", study, "--model", "lda"), 3)
    floor = f"polars reading {read_s:.1f} s, start-up {start_s:.1f} s"
    rows = [
        Row(
            "`evaluate --model lda`, scene-tasks",
            f"{lda_s:.1f} s",
            floor,
            f"{lda_s / (read_s + start_s):.2f} times their sum",
        )
    ]
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(shutil.copy(study, scratch))
        for path in source.glob("*.csv.gz"):
            for copy in range(TIMES):
                shutil.copyfile(path, Path(scratch, f"{copy}{path.name}"))
        # Holding out one person at a time would grow with the square of the study, so the folds stay 17.
        for name, *options in (("train", "--out", Path(scratch, "m.onnx")), ("evaluate", "--folds", 17)):
            (small_s, small_gb), (large_s, large_gb) = (gazetask(name, s, *options) for s in (study, large))
            rows.append(
                Row(
                    f"`{name}`, default model, {TIMES} times scene-tasks",
                    f"{large_s:.1f} s, {large_gb:.2f} GB",
                    f"scene-tasks: {small_s:.1f} s, {small_gb:.2f} GB",
                    f"{large_s / small_s:.1f} times as long",
                )
            )
        report_s, _ = gazetask("evaluate", study, "--model", "lda", "--report", Path(scratch, "r.html"))
    return [
        *rows,
        Row("`evaluate --model lda --report`", f"{report_s:.1f} s", f"without the report: {lda_s:.1f} s"),
    ]


if __name__ == "__main__":
    show(run())
