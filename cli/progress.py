"""Progress of long work, on standard error: a bar in a terminal, a plain line now and then in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PIPE_INTERVAL_S = 5.0


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield the `progress(stage, done, total)` callback that long library calls take."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(stage: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > PIPE_INTERVAL_S:
                last = time.monotonic()
                print(f"{stage}: {done} of {total}", file=sys.stderr, flush=True)

        yield log
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=escape(stage), completed=done, total=total
        )
