"""A picture of a recording: where it is lost, and its trace with the events that the decoder finds."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..decoder.buffers import KINDS
from ..decoder.errors import InputError
from ..decoder.events import detect_events
from .colors import EVENT_COLORS
from .output import atomic, check_output
from .recording import Recording

SHOWN_S, STRIPS = 10.0, 600
SIGNATURE = "gazetask inspect"


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"The plot can't be {path.name}. Give a name that ends in .png or .svg.")
    check_output(path, SIGNATURE.encode())


def plot_trace(recording: Recording, path: Path, *, start_s: float | None = None) -> None:
    """Draw ten seconds from `start_s` on the file's clock, by default from the first trial's start."""
    check_plot_path(path)
    all_s, first = recording.time_s, next((trial.start for trial in recording.trials if trial.id), 0)
    if start_s is not None:
        if not all_s.min() <= start_s <= all_s.max():
            raise InputError(
                f"--start must be from {all_s.min():.3f} to {all_s.max():.3f}, on the file's clock."
            )
        first = int(np.argmax(all_s >= start_s))
    inside = (all_s[first:] >= all_s[first] - 1) & (all_s[first:] < all_s[first] + SHOWN_S)
    last = first + int(np.argmin(np.append(inside, False)))

    figure = Figure(figsize=(12, 6.5), layout="constrained")
    whole, across, down = figure.subplots(3, height_ratios=(1, 2, 2))
    lost = [100 * part.mean() for part in np.array_split(np.isnan(recording.x), min(STRIPS, len(all_s)))]
    whole.stairs(lost, np.linspace(0, len(all_s), len(lost) + 1), fill=True, color=EVENT_COLORS["lost"])
    whole.axvspan(first, last, color=EVENT_COLORS["fixation"], alpha=0.25)
    whole.set(
        xlim=(0, len(all_s)), ylim=(0, 100), xlabel="sample (the shaded part is below)", ylabel="lost (%)"
    )
    whole.set_title(recording.name, loc="left", parse_math=False)

    time_s, x, y, _ = recording.samples(first, last)
    unit = recording.unit if recording.unit in ("px", "deg") else "file's units"
    pauses = np.flatnonzero(np.abs(np.diff(time_s)) > 0.1) + 1
    for axes, name, values in ((across, "x", x), (down, "y", y)):
        axes.plot(np.insert(time_s, pauses, np.nan), np.insert(values, pauses, np.nan), color="black", lw=0.8)
        axes.set_ylabel(f"{name} ({unit})")
        axes.ticklabel_format(useOffset=False, style="plain")
    down.sharex(across)
    down.invert_yaxis()
    down.set_xlabel("time on the file's clock (s)")
    try:
        screen = recording.geometry()
    except InputError:
        across.set_title("No events: this file can't be decoded as it stands", loc="left")
    else:
        parts = [
            (max(t.start, first), min(t.stop, last))
            for t in recording.trials
            if t.start < last and t.stop > first
        ]
        events = np.concatenate([detect_events(*recording.samples(*part), screen=screen) for part in parts])
        for axes in (across, down):
            bars = np.column_stack([events["onset_us"], events["offset_us"] - events["onset_us"]]) / 1e6
            colors = [EVENT_COLORS[KINDS[kind]] for kind in events["kind"]]
            axes.broken_barh(bars, (0, 1), facecolors=colors, alpha=0.3, transform=axes.get_xaxis_transform())
        patches = [Patch(color=color, alpha=0.3, label=kind) for kind, color in EVENT_COLORS.items()]
        figure.legend(handles=patches, loc="outside lower center", ncols=len(patches), frameon=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=110, metadata={"Title": SIGNATURE})
