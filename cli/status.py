"""A running service's status: a line for each stream in a terminal, and plain lines in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..streams.live.messages import Status
from ..streams.spelling import printable

PIPE_INTERVAL_S = 10.0
COLORS = {"ok": "green", "unsure": "yellow", "warming_up": "cyan", "poor_signal": "red", "no_signal": "red"}


@contextmanager
def show_status() -> Iterator[Callable[[list[Status]], None]]:
    """Yield a function to call a few times a second. Sources and problems are printed once, as they come."""
    told: dict[int, list[str]] = {}

    def news(statuses: list[Status]) -> Iterator[str]:
        for number, status in enumerate(statuses):
            facts = [f"Listening to the markers of {name!r}." for name in status.markers]
            facts += [f"Connected to {status.source}."] if status.source else []
            facts += status.problems
            for fact in facts:
                if fact not in told.get(number, ()):
                    yield "\n".join(map(printable, f"{status.stream}: {fact}".split("\n")))
            told[number] = facts

    if not sys.stdout.isatty():
        shown: dict[int, tuple[float, tuple[str, str | None]]] = {}

        def log(statuses: list[Status]) -> None:
            lines, now = list(news(statuses)), time.monotonic()
            for number, status in enumerate(statuses):
                at, decision = shown.get(number, (0.0, None))
                is_due = status.state != "no_signal" and now - at > PIPE_INTERVAL_S
                if is_due or decision != (status.state, status.task):
                    shown[number] = now, (status.state, status.task)
                    lines.append(summary(status))
            for line in lines:
                print(time.strftime("%H:%M:%S"), line, flush=True)

        yield log
        return

    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:

        def draw(statuses: list[Status]) -> None:
            for line in news(statuses):
                live.console.print(Text(f"{time.strftime('%H:%M:%S')} {line}"))
            lines = [Text(summary(status), COLORS[status.state]) for status in statuses]
            live.update(Text("\n").join(lines), refresh=True)

        yield draw


def summary(status: Status) -> str:
    state = status.state.replace("_", " ")
    if status.paused or (status.model is None and status.state == "unsure"):
        state = "paused" if status.paused else "no model"
    parts = [
        f"{status.stream}: {status.task or f'({state})':<14}",
        status.rate_hz and f"{status.rate_hz:.0f} Hz",
        status.lost_fraction is not None and f"lost {status.lost_fraction:.0%}",
        status.latency_ms is not None and f"latency {status.latency_ms:.1f} ms",
        status.participant,
        status.trial and f"trial {status.trial}",
        status.label and f"label {status.label}",
        status.calibrating and "calibrating",
        status.recording and f"{status.samples:,} samples to {status.recording}",
    ]
    return printable("  ".join(part for part in parts if isinstance(part, str)).rstrip())
