from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..decoder.errors import InputError
from ..streams.spelling import listing, printable
from ..streams.study import load_study
from .options import SourceOptions
from .progress import show_progress

if TYPE_CHECKING:
    from ..streams.inspection import Inspection, StudyInspection

MAX_ERRORS = 5


def inspect(
    file: Path,
    /,
    *,
    json: bool = False,
    plot: Path | None = None,
    start: float | None = None,
    source: SourceOptions = SourceOptions(),
) -> None:
    """Check a recording or a whole study: rate, loss, trials and labels.

    Args:
        file: A recording, or a study file (.toml).
        json: Print one JSON object instead.
        plot: A .png or .svg file to draw ten seconds of a recording's trace and events in.
        start: Where the plot starts, in seconds on the file's clock. The default is the first trial.
    """
    from ..streams.inspection import describe, inspect_study
    from ..streams.readers.read import assemble, read_raw

    if file.suffix.lower() == ".toml":
        if plot:
            raise InputError(f"--plot draws one recording. Give its file, and --study {file}.")
        with show_progress() as progress:
            summary = inspect_study(source.load(load_study(file)), progress)
        print(_as_json(summary) if json else _study_text(summary))
        if summary.errors:
            more = len(summary.errors) - MAX_ERRORS
            raise InputError("\n".join(summary.errors[:MAX_ERRORS] + [f"And {more} more."] * (more > 0)))
        return
    study = source.load().unlabelled()
    recording = assemble(file, raw := read_raw(file, study), study)
    if plot:
        from ..streams.trace_plot import plot_trace

        plot_trace(recording, plot, start_s=start)
    found = describe(raw, recording)
    print(_as_json(found) if json else _file_text(found))


def _as_json(found: "Inspection | StudyInspection") -> str:
    import json

    return json.dumps(msgspec.to_builtins(found), indent=2)


def _file_text(found: "Inspection") -> str:
    screen = found.screen
    eyes = ", ".join(f"{side} eye {lost:.1%}" for side, lost in found.eyes.items() if side != "gaze")
    return _rows(
        {
            "file": f"{found.file} ({found.format})",
            "samples": f"{found.samples:,} in {found.duration_s:.1f} s",
            "rate": _rate(found),
            "lost": f"{found.missing_fraction:.1%}" + f" ({eyes})" * bool(eyes),
            "clock": f"{found.gaps} gaps ({found.gap_s:.3g} s), {found.pauses} pauses, "
            f"{found.steps_back} steps back, {found.repeats} repeats",
            "precision": f"{_precision(found)} (RMS from sample to sample)",
            "gaze in": {"px": "pixels", "deg": "degrees"}.get(found.unit, found.unit),
            "screen": screen
            and "{:g} x {:g} px, {:.1f} x {:.1f} deg".format(*screen.size_px, *screen.extent_deg),
            "participant": listing(found.participants),
            "trials": f"{found.trials}, of {found.trial_s:.1f} s (median)" if found.trials else "none marked",
            **_label_rows(found),
            "messages": "\n".join(f"{text} ({count})" for text, count in found.messages.items()),
            "skipped": _counts(found.skipped),
            "decodes": f"no: {found.problem}" if found.problem else "yes",
        }
    )


def _study_text(study: "StudyInspection") -> str:
    width = max((len(file.file) for file in study.files), default=4)
    lines = [f"{'file':<{width}}  rate Hz  minutes    lost   precision  gaps  steps back  trials  skipped"]
    lines += [
        f"{printable(file.file):<{width}}  {file.rate_hz or 0:7.1f}  {file.duration_s / 60:7.1f}  "
        f"{file.missing_fraction:6.1%}  {_precision(file):>10}  {file.gaps:4}  {file.steps_back:10}  "
        f"{file.trials:6}  {_counts(file.skipped)}".rstrip()
        for file in study.files
    ]
    problems = [file.problem for file in study.files if file.problem]
    totals = {
        "study": f"{len(study.files)} files, {len(study.participants)} participants, {study.trials} trials",
        **_label_rows(study),
        "decodes": f"not {len(problems)} of the files. {problems[0]}" if problems else "",
    }
    return "\n".join([*lines, "", _rows(totals)])


def _rate(found: "Inspection") -> str:
    if not (found.rate_hz and found.mean_rate_hz):
        return "unknown"
    parts = [f"{found.rate_hz:.4g} Hz"]
    if len(found.block_rates_hz) > 1:
        parts.append(f"blocks at {' and '.join(map(str, found.block_rates_hz))} Hz")
    if abs(found.mean_rate_hz / found.rate_hz - 1) > 0.02:
        parts.append(f"{found.mean_rate_hz:.4g} Hz on average")
    return ", ".join(parts + [f"time read in {found.time_unit}"] * bool(found.time_unit))


def _precision(found: "Inspection") -> str:
    unit = found.precision_unit if found.precision_unit in ("deg", "px") else "units"
    return "unknown" if found.precision is None else f"{found.precision:.2g} {unit}"


def _label_rows(found: "Inspection | StudyInspection") -> dict[str, str]:
    candidates = [f"{name}: {listing(found.variables[name], 8)}" for name in found.label_candidates[:12]]
    return {"labels": _counts(found.labels), "candidates": "\n".join(candidates)}


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {printable(name)}" for name, count in counts.items())


def _rows(rows: Mapping[str, object]) -> str:
    """A name and its text to a row. Empty ones are left out."""
    return "\n".join(
        f"{'' if at else name:<13}{printable(line)}"
        for name, text in rows.items()
        if text
        for at, line in enumerate(str(text).splitlines())
    )
