"""Reading: a 100 MB ASC beside MNE and pymovements, and each other reader beside its floor."""

import gzip
import logging
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path

import polars as pl
from gazetask.streams.inspection import inspect_recording
from gazetask.streams.readers.read import read_recording
from gazetask.streams.study import load_study

from .common import Row, seconds, shared, show


def write_asc(path: Path, megabytes: float) -> None:
    """A real recording, repeated on a clock that runs on. Of the public ones it has the most messages."""
    text = (shared() / "formats" / "asc" / "eyelinkparser_data1.asc").read_text()
    start = text.rindex("\n", 0, text.index("RECCFG")) + 1
    parts = pl.Series(text[start:].splitlines()).str.extract_groups(
        r"^(\D*)(\d{6,7})?(?:(\t)(\d{6,7}))?(.*)$"
    )
    word, time, tab, end, rest = parts.struct.unnest()
    with path.open("w", newline="\n") as file:
        file.write(text[:start])
        for copy in range(round(megabytes * 1e6 / len(text))):
            first, last = (stamps.cast(pl.Int64) + 250_000 * copy for stamps in (time, end))
            lines = pl.select(pl.concat_str(word, first, tab, last, rest, ignore_nulls=True)).to_series()
            file.write(lines.str.join("\n").item() + "\n")


def asc_rows(folder: Path) -> list[Row]:
    import mne
    import pymovements

    small, large = folder / "small.asc", folder / "large.asc"
    write_asc(small, 10.5)
    write_asc(large, 105)
    read_recording(small)
    short, ours = seconds(lambda: read_recording(small)), seconds(lambda: read_recording(large))
    with warnings.catch_warnings(action="ignore"):
        peers = {
            "MNE": seconds(
                lambda: mne.io.read_raw_eyelink(large, create_annotations=False, verbose="error"), 1
            ),
            "pymovements": seconds(lambda: pymovements.gaze.from_asc(large), 1),
        }
    tracemalloc.start()
    arrays = 4 * read_recording(large).x.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size, times = large.stat().st_size, ", ".join(f"{name} {time:.1f} s" for name, time in peers.items())
    return [
        Row(
            f"Reading a {size / 1e6:.0f} MB ASC",
            f"{ours:.2f} s",
            times,
            f"{min(peers.values()) / ours:.0f} times faster",
        ),
        Row(
            "Its peak memory",
            f"{peak / 1e6:.0f} MB",
            f"the arrays, {arrays / 1e6:.0f} MB",
            f"{peak / arrays:.1f} times",
        ),
        compare("A tenth of it", short, "the whole", ours),
        compare("Inspecting it", seconds(lambda: inspect_recording(large), 3), "reading it", ours),
    ]


def compare(what: str, ours: float, name: str, theirs: float) -> Row:
    return Row(
        what, f"{ours * 1e3:.0f} ms", f"{name}, {theirs * 1e3:.0f} ms", f"{ours / theirs:.2f} times as long"
    )


def beside(what: str, path: Path, name: str, floor: Callable[[Path], object]) -> Row:
    return compare(what, seconds(lambda: read_recording(path), 3), name, seconds(lambda: floor(path), 3))


def run() -> list[Row]:
    import eyelinkio
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    formats, study = shared() / "formats", load_study(shared() / "data" / "scene-tasks" / "study.toml")
    paths = study.paths()
    with tempfile.TemporaryDirectory() as name:
        rows = asc_rows(Path(name))
        ours = seconds(lambda: [read_recording(path, study) for path in paths], 3)
        floor = seconds(lambda: [pl.read_csv(path) for path in paths], 3)
        rows.append(compare("Reading scene-tasks, with trials and labels", ours, "polars.read_csv", floor))
        parquet, report = Path(name, "a.parquet"), Path(name, "a.xls")
        pl.read_csv(paths[0]).write_parquet(parquet)
        text = gzip.decompress(paths[0].read_bytes()).decode()
        report.write_text(text.replace(",", "\t").replace(".", ","), encoding="utf-16")
        rows += [
            beside("One person as Parquet", parquet, "polars.read_parquet", pl.read_parquet),
            beside(
                "The same as UTF-16 with decimal commas",
                report,
                "as CSV.gz",
                lambda _: read_recording(paths[0]),
            ),
        ]
    bids = next((formats / "bids" / "eye2bids_satf").glob("*.tsv.gz"))
    return [
        *rows,
        beside(
            "BIDS, 3.7 MB", bids, "polars.read_csv",
            lambda path: pl.read_csv(path, separator="\t", has_header=False, null_values="n/a"),
        ),
        beside("EDF, 2 MB", formats / "edf" / "syelink_left_eye.edf", "eyelinkio", eyelinkio.read_edf),
        beside("XDF, 3.4 MB", formats / "xdf" / "pico_test_pico_eeg.xdf", "pyxdf", pyxdf.load_xdf),
    ]  # fmt: skip


if __name__ == "__main__":
    show(run())
