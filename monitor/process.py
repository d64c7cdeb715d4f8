"""The monitor in a process of its own, so that it never holds up decoding."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..decoder.errors import InputError


@contextmanager
def monitor_process(address: str, listen: str) -> Iterator[str]:
    """Show the service that publishes at `address` on HOST:PORT until the block ends. Yields the URL."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", __name__, address, listen]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", start_new_session=True
    ) as child:
        assert child.stdout
        try:
            first = child.stdout.readline()
            if not first.startswith("http://"):
                raise InputError((first + child.stdout.read()).strip() or "The monitor did not start.")
            yield first.strip()
        finally:
            child.terminate()


def _leave_with_parent() -> None:
    os.read(0, 1)  # returns when the pipe closes, however the parent ended
    os._exit(0)


def _run_child(address: str, listen: str) -> None:
    from .server import run_monitor

    threading.Thread(target=_leave_with_parent, daemon=True).start()
    try:
        run_monitor(address, listen, ready=lambda url: print(url, flush=True))
    except (InputError, KeyboardInterrupt) as error:
        print(error)


if __name__ == "__main__":
    _run_child(*sys.argv[1:])
