"""Eight hours of real gaze at 1000 Hz through `serve --record`, as fast as it takes them. Writes 1.3 GB."""

import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
import psutil
from gazetask.streams import Subscriber, read_recording
from gazetask.streams.live.lsl import confine_to_loopback, open_outlet

from .common import GAZETASK, SCREEN, Row, address_in, show, started, unbroken

MINUTES, LAPS, BURST = 4, 120, 10_000


def run() -> list[Row]:
    confine_to_loopback()
    name, gaze, memory_mb, hops = uuid.uuid4().hex, unbroken(MINUTES), [], 0
    rows = gaze.to_numpy(order="c").astype(np.float64)
    outlet = open_outlet(name, gaze.columns, rate_hz=1000, source_id=name, screen=SCREEN)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "soak.xdf")
        flags = "--stream", name, "--publish", "127.0.0.1:*", "--record", path
        with (
            started(*GAZETASK, "serve", "starter", *flags) as (pid, ready),
            Subscriber(address_in(ready), topics=["prediction"]) as subscriber,
        ):
            assert outlet.wait_for_consumers(30)
            time.sleep(1)  # for the subscription to take hold
            start = time.perf_counter()
            for _ in range(LAPS):
                for burst in np.split(rows, len(rows) // BURST):
                    outlet.push_chunk(burst)
                    for _ in range(BURST // 100):
                        hops += subscriber.receive(30).topic == "prediction"
                rows[:, 0] += len(rows)
                memory_mb.append(psutil.Process(pid).memory_info().rss / 1e6)
            took_s = time.perf_counter() - start
            time.sleep(1)
        recorded = read_recording(path).time_us
    missing = LAPS * len(rows) - len(np.unique(recorded))
    first, last = (max(hour) for hour in np.reshape(memory_mb, (8, -1))[[0, -1]])
    return [
        Row(
            f"Eight hours at 1000 Hz, recorded, in {took_s:.0f} s",
            f"{hops:,} predictions; {missing} samples missing",
            f"memory at most {first:.0f} MB in the first hour, {last:.0f} MB in the last",
        )
    ]


if __name__ == "__main__":
    show(run())
