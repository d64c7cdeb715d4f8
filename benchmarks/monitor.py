"""What an open monitor page costs the service's latency, with browser and service on one machine."""

import shutil
import statistics
import tempfile
import uuid
from contextlib import ExitStack

from gazetask.monitor.process import monitor_process
from gazetask.streams.live.client import Subscriber
from gazetask.streams.live.lsl import confine_to_loopback, pylsl
from gazetask.streams.simulate import simulate_recording, write_study
from playwright.sync_api import sync_playwright

from .common import GAZETASK, Row, address_in, show, started

ROUNDS, HOPS = 6, 50
"""The conditions take turns, so that a drift in the machine's speed falls on both."""


def latencies_ms(address: str, hops: int) -> list[float]:
    """From when a hop's sample was due to when a subscriber has its prediction."""
    found: list[float] = []
    with Subscriber(address, topics=("prediction",)) as subscriber:
        while len(found) < hops:
            message = subscriber.receive(30)
            assert message and message.lsl_time, "The service went quiet."
            found.append(1e3 * (pylsl.local_clock() - message.lsl_time))
    return found


def run() -> list[Row]:
    what = "Median latency with the monitor open in Chromium on the same machine"
    if not (chromium := shutil.which("chromium")):
        return [Row(what, "not measured: `chromium` is not on PATH")]
    confine_to_loopback()
    name, closed, opened = uuid.uuid4().hex, [], []
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        study = write_study(folder, [simulate_recording(["memorize"], trial_s=180)])
        serve = started(*GAZETASK, "serve", "starter", "--stream", name, "--publish", "127.0.0.1:*")
        address = address_in(stack.enter_context(serve)[1])
        file = study.with_name("S01.csv")
        stack.enter_context(started(*GAZETASK, "replay", file, "--name", name, "--study", study))
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
        latencies_ms(address, 60)  # until the window is full
        for _ in range(ROUNDS):
            closed += latencies_ms(address, HOPS + 5)[5:]
            with monitor_process(address, "127.0.0.1:0") as url, browser.new_page() as page:
                page.goto(url)
                page.get_by_text("1000 Hz", exact=True).wait_for()
                opened += latencies_ms(address, HOPS + 5)[5:]
    with_page, without = statistics.median(opened), statistics.median(closed)
    return [
        Row(what, f"{with_page:.2f} ms", f"no monitor: {without:.2f} ms", f"{with_page / without - 1:+.0%}")
    ]


if __name__ == "__main__":
    show(run())
