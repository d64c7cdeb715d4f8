"""Four kinds of small plot. Each is one SVG, so that the page can lay them out for any width."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...decoder.jit import Floats
from ...streams.colors import TASK_COLORS

INK, FAINT = "#1c2733", "#8794a1"
STYLE: Any = {
    "font.size": 9.5, "text.parse_math": False, "svg.hashsalt": "gazetask", "legend.frameon": False,
    "axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": FAINT, "axes.labelcolor": INK,
    "text.color": INK, "xtick.color": FAINT, "ytick.color": FAINT, "xtick.labelcolor": INK,
    "ytick.labelcolor": INK, "svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}  # fmt: skip
MODEL_COLORS = [TASK_COLORS[i] for i in (7, 5, 4, 3, 0, 1, 2, 6)]  # starting with those that few tasks use
MAX_LABEL = 24


class Plot(NamedTuple):
    caption: str
    axes: Axes

    def uri(self) -> str:
        svg = io.BytesIO()
        self.axes.get_figure(root=True).savefig(  # type: ignore[union-attr]
            svg, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


class Strip(NamedTuple):
    """A dot for each value, and a mark at `centre` with a bar from `low` to `high`."""

    values: Sequence[float]
    centre: float
    low: float | None
    high: float | None
    color: str = FAINT


@contextmanager
def style() -> Iterator[None]:
    """Draw inside this. The browser sets the text, so a glyph that matplotlib lacks is no matter."""
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


def color(index: int, *, of_task: bool = True) -> str:
    return (TASK_COLORS if of_task else MODEL_COLORS)[index % len(TASK_COLORS)]


def strips(rows: Mapping[str, Strip], label: str, *, line: float | None = None, shares: bool = True) -> Axes:
    axes = _axes(0.75 + 0.36 * len(rows))
    for y, strip in enumerate(rows.values()):
        jitter = np.arange(len(strip.values)) * 0.618 % 1 * 0.5 - 0.25
        axes.plot(strip.values, y + jitter, "o", color=strip.color, alpha=0.55, markersize=4.5, mew=0)
        axes.plot(np.array([strip.low, strip.high], float), [y, y], color=INK, linewidth=1.8)
        axes.plot(strip.centre, y, "D", color=INK, markersize=6.5, mec="white")
    if line is not None:
        axes.axvline(line, color=FAINT, linestyle="--", linewidth=1, zorder=0)
    axes.set_yticks(range(len(rows)), _short(rows))
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.spines.left.set_visible(False)
    axes.locator_params(axis="x", nbins=5)
    if shares:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def lines(
    series: Mapping[str, Sequence[Sequence[float]]], x: str, y: str, *, line: float | None = None
) -> Axes:
    """Each series is points of (x, share). They are models where there is a `line` for chance, else tasks."""
    axes, drawn = _axes(2.9), []
    for i, points in enumerate(series.values()):
        marker = "o" if len(points) < 16 else ""
        drawn += axes.plot(
            *np.array(points, float).T, marker=marker, markersize=4, color=color(i, of_task=line is None)
        )
    if line is not None:
        axes.axhline(line, color=FAINT, linestyle="--", linewidth=1, zorder=0)
    axes.set(xlabel=x, ylabel=y)
    low, high = axes.get_ylim()
    low = low if line is None else min(low, line - 0.02)
    axes.set_ylim(low, max(high, low + 0.06))  # tall enough for ticks in whole percents
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(drawn, _short(series), fontsize="small", handlelength=1.2)
    return axes


def matrix(values: Floats, rows: Sequence[str], columns: Sequence[str], *, signed: bool = False) -> Axes:
    """Shares, or correlations if `signed`. NaN stays blank."""
    axes, colors = _axes(3.1), "RdBu" if signed else "Blues"
    axes.pcolormesh(values, cmap=colors, vmin=-1 if signed else 0, vmax=1, edgecolors="white")
    for row, column in np.argwhere(np.isfinite(values)) if len(rows) <= 8 else ():
        value = values[row, column]
        axes.text(
            column + 0.5, row + 0.5, f"{value:.2f}".replace("0.", ".") if signed else f"{value:.0%}",
            ha="center", va="center", color="white" if abs(value) > 0.6 else INK,
            fontsize="small" if len(rows) > 4 else "large",
        )  # fmt: skip
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(
        np.arange(len(columns)) + 0.5, _short(columns), **slant if len("".join(columns)) > 24 else {}
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, _short(rows))
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def scanpath(fixations: Floats, hue: str, reach_deg: Floats) -> Axes:
    """`fixations` has rows of x, y and duration in seconds, and `reach_deg` the half width and height."""
    axes, (x, y, duration_s), (right, down) = _axes(2.9), fixations.T, reach_deg
    axes.plot(x, y, color=hue, linewidth=1, alpha=0.7)
    axes.scatter(x, y, np.minimum(duration_s, 2) * 250, hue, alpha=0.55, linewidths=0)
    axes.plot(x[:1], y[:1], "+", color=INK)
    axes.set(xlim=(-right, right), ylim=(down, -down), aspect="equal", xlabel="degrees")
    axes.spines[:].set_visible(True)
    return axes


def _axes(height_in: float) -> Axes:
    return Figure(figsize=(3.9, height_in), layout="constrained").add_subplot()


def _short(labels: Sequence[str] | Mapping[str, Any]) -> list[str]:
    return [text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…" for text in labels]
