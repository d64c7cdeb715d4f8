"""Whole commands, each in a new process, on a small file and on an hour of gaze."""

import tempfile
from pathlib import Path

import polars as pl
from gazetask.models import load_model
from gazetask.streams import load_study, predict, read_recording
from gazetask.training import calibrate

from .common import Row, command, seconds, shared, show, unbroken


def run() -> list[Row]:
    study = shared() / "data/scene-tasks/study.toml"
    model, settings = load_model("starter"), load_study(study).unlabelled()
    rows = [
        Row("`gazetask --help`", f"{seconds(lambda: command('--help'), 9):.2f} s"),
        Row("`gazetask serve --help`", f"{seconds(lambda: command('serve', '--help'), 9):.2f} s"),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, minutes, file in (
            ("a minute", 1, folder / "minute.csv.gz"),
            ("an hour", 60, folder / "hour.csv.gz"),
            ("an hour, not compressed", 60, folder / "hour.csv"),
            ("three hours", 180, folder / "long.csv.gz"),
        ):
            unbroken(minutes).write_csv(file, compression="gzip" if file.suffix == ".gz" else "uncompressed")
            rows.append(_predicting(label, model, file, settings, study))
            if minutes <= 60 and file.suffix == ".gz":
                rows += _other_commands(label, file, study)

        person = [read_recording(study.with_name("P03.csv.gz"), load_study(study))]
        in_python = seconds(lambda: calibrate(model, person), 3)
        own = folder / "own.onnx"
        whole = seconds(
            lambda: command("calibrate", "starter", study, "--participant", "P03", "--out", own), 3
        )
        rows.append(
            Row("`calibrate` on 94 trials", f"{in_python:.2f} s once read; {whole:.1f} s as a command")
        )
    return rows


def _predicting(label: str, model, file: Path, settings, study: Path) -> Row:
    polars = seconds(lambda: pl.read_csv(file), 3)
    ours = seconds(lambda: predict(model, read_recording(file, settings)), 3)
    whole = seconds(
        lambda: command("predict", "starter", file, "--study", study, "--out", file.with_name("p.csv")), 1
    )
    return Row(
        f"Read and `predict` {label}",
        f"{ours:.2f} s in Python; {whole:.1f} s as a command",
        f"polars reads it in {polars:.3f} s",
        f"{ours / polars:.1f} times",
    )


def _other_commands(label: str, file: Path, study: Path) -> list[Row]:
    inspecting = seconds(lambda: command("inspect", file, "--study", study), 3)
    listing = seconds(lambda: command("events", file, "--study", study, "--out", file.with_name("e.csv")), 3)
    return [Row(f"`inspect`; `events` on {label}", f"{inspecting:.1f} s; {listing:.1f} s")]


if __name__ == "__main__":
    show(run())
