"""Many trackers at once, which `replay` can't be on one core. Real gaze, stamped when it is due.

python -m benchmarks.source CHUNK NAME...
"""

import itertools
import sys
import time

import numpy as np
from gazetask.streams.live.lsl import open_outlet, pylsl

from .common import SCREEN, unbroken


def play(chunk: int, names: list[str]) -> None:
    gaze = unbroken(3)
    rows = gaze.to_numpy(order="c").astype(np.float64)
    outlets = [open_outlet(n, gaze.columns, rate_hz=1000, source_id=n, screen=SCREEN) for n in names]
    print("Ready", flush=True)
    assert all(outlet.wait_for_consumers(120) for outlet in outlets)
    # Trackers are not in step, so neither are their hops.
    delays = [i * (100 // chunk) // len(names) * chunk for i in range(len(names))]
    origin = pylsl.local_clock() + 1
    for stop in itertools.count(chunk, chunk):
        due = origin + stop / 1000
        time.sleep(max(0, due - pylsl.local_clock()))
        for outlet, delay in zip(outlets, delays, strict=True):
            if stop > delay:
                outlet.push_chunk(rows[stop - delay - chunk : stop - delay], due)


if __name__ == "__main__":
    play(int(sys.argv[1]), sys.argv[2:])
