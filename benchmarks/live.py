"""The service between real LSL and ZeroMQ, beside a bare relay and the peer stack, all on one source."""

import json
import os
import statistics
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil
import zmq
from gazetask.streams import Client, Recording, Replay, Subscriber, Trial
from gazetask.streams.live.lsl import confine_to_loopback, pylsl

from .common import GAZETASK, SCREEN, Row, address_in, columns, seconds, show, started

ROUNDS, ROUND_S = 3, 20
"""The servers take turns, so that a drift in the machine's speed falls on all."""
FILL_S = 7
STREAMS = (8, 16, 24, 32, 48, 64, 96, 128, 192)
SERVE = (*GAZETASK, "serve", "starter", "--publish", "127.0.0.1:*")


class Run(NamedTuple):
    latencies_ms: list[float]
    fewest_hz: float  # predictions a second, of the stream that gave the fewest
    processor: float  # in cores
    memory_mb: float


def measure(server: str, *flags: object, streams=1, chunk=1, span_s=ROUND_S, pinned=False) -> Run:
    """`pinned` gives the server one core, and leaves another to the source and the subscriber."""
    names = [uuid.uuid4().hex for _ in range(streams)]
    call = (*SERVE, *(f"--stream={name}" for name in names)) if server == "serve" else ("-m", server, *names)
    own = psutil.Process()
    cores = own.cpu_affinity()
    with ExitStack() as stack:
        stack.callback(own.cpu_affinity, cores)
        own.cpu_affinity(cores[-1:] if pinned else cores)  # children inherit it
        pid, ready = stack.enter_context(started(*call, *flags))
        own.cpu_affinity(cores[:1] if pinned else cores)
        stack.enter_context(started("-m", "benchmarks.source", chunk, *names))
        socket = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.SUB))
        socket.rcvtimeo = 120_000
        socket.connect(address_in(ready))
        socket.subscribe("prediction.")
        socket.recv_multipart()
        _listen(socket, FILL_S)
        process = psutil.Process(pid)
        before_s = _processor_s(process)
        latencies_ms, counts = _listen(socket, span_s)
        fewest = min(counts[f"prediction.{name}".encode()] for name in names)
        processor = (_processor_s(process) - before_s) / span_s
        return Run(latencies_ms, fewest / span_s, processor, process.memory_info().rss / 1e6)


def _listen(socket: zmq.Socket, span_s: float) -> tuple[list[float], Counter[bytes]]:
    latencies_ms, counts, end = [], Counter(), time.monotonic() + span_s
    while time.monotonic() < end:
        topic, body = socket.recv_multipart()
        now = pylsl.local_clock()
        latencies_ms.append(1e3 * (now - json.loads(body)["lsl_time"]))
        counts[topic] += 1
    return latencies_ms, counts


def _processor_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def one_stream(folder: Path) -> list[Row]:
    runs = {"relay": [], "ours": [], "recording": [], "peer": []}
    for turn in range(ROUNDS):
        runs["relay"].append(measure("benchmarks.relay"))
        runs["ours"].append(measure("serve"))
        runs["recording"].append(measure("serve", "--record", folder / f"{turn}.xdf"))
        runs["peer"].append(measure("benchmarks.peer"))
    pooled = {name: np.concatenate([run.latencies_ms for run in own]) for name, own in runs.items()}
    median, tail = ({name: np.percentile(ms, p) for name, ms in pooled.items()} for p in (50, 99))
    use = {name: statistics.mean(run.processor for run in own) for name, own in runs.items()}
    memory = {name: max(run.memory_mb for run in own) for name, own in runs.items()}
    return [
        Row(
            "Sample to subscriber, median",
            f"{median['ours']:.2f} ms",
            f"relay {median['relay']:.2f} ms; peer stack {median['peer']:.2f} ms",
            f"{median['ours'] / median['relay']:.2f} times the relay's; "
            f"{median['peer'] / median['ours']:.1f} times faster",
        ),
        Row(
            "The same, 99th percentile, while recording",
            f"{tail['recording']:.2f} ms",
            f"relay {tail['relay']:.2f} ms; peer stack {tail['peer']:.2f} ms",
            f"{tail['recording'] / tail['relay']:.2f} times the relay's",
        ),
        Row(
            "Processor use, one stream",
            f"{use['ours']:.1%} of a core",
            f"relay {use['relay']:.1%}; peer stack {use['peer']:.1%}",
            f"{use['ours'] / use['relay']:.2f} times the relay's",
        ),
        Row("Memory while serving", f"{memory['recording']:.0f} MB", f"peer stack {memory['peer']:.0f} MB"),
    ]


def short_hop() -> Row:
    run = measure("serve", "--hop", 0.001, pinned=True, span_s=10)
    return Row(
        "A hop of 1 ms, on one core",
        f"{run.fewest_hz:.0f} predictions a second; median {np.median(run.latencies_ms):.2f} ms; "
        f"{run.processor:.0%} of the core",
    )


def capacity(server: str, chunk: int) -> int:
    """The most streams that all get every hop, 99% of them before the next is due."""
    held = 0
    for streams in STREAMS:
        run = measure(server, streams=streams, chunk=chunk, pinned=True, span_s=6)
        if run.fewest_hz < 9.6 or np.percentile(run.latencies_ms, 99) > 100:
            break
        held = streams
    return held


def many_streams() -> list[Row]:
    rows = []
    for what, chunk in (("each sample sent alone", 1), ("ten samples sent at a time", 10)):
        ours, peer = (capacity(server, chunk) for server in ("serve", "benchmarks.peer"))
        ratio = f"{ours / peer:.1f} times as many" if peer else ""
        rows.append(Row(f"Streams on one core, {what}", str(ours), f"peer stack {peer}", ratio))
    return rows


def replay_and_client() -> list[Row]:
    """Ten minutes of gaze, replayed as fast as it will go."""
    name = uuid.uuid4().hex
    time_s, *gaze = columns(10)
    recording = Recording("", np.arange(len(time_s)) * 1000, *gaze, "px", SCREEN, (Trial(0, len(time_s)),))
    with started(*SERVE, "--stream", name) as (_, ready), Client(address_in(ready)) as client:
        reply_s, hops = seconds(lambda: client.send("status"), 50), []
        with (
            Subscriber(address_in(ready), topics=["prediction"]) as subscriber,
            Replay(recording, name=name, speed=1000).in_background(),
        ):
            while len(hops) < len(time_s) // 100:
                assert subscriber.receive(30)
                hops.append(time.perf_counter())
            latest_s = seconds(client.latest, 1000)
    return [
        Row("`replay` into `serve`, at full speed", f"{600 / (hops[-1] - hops[0]):.0f} times real time"),
        Row("The client's `latest()`; a command's reply", f"{latest_s * 1e6:.1f} µs; {reply_s * 1e3:.2f} ms"),
    ]


def start_up(folder: Path) -> Row:
    def start() -> None:
        with started(*SERVE):
            pass

    start()
    warm_s = seconds(start)
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "empty")):
        return Row("`serve` until ready; with compiling", f"{warm_s:.2f} s; {seconds(start, 1):.1f} s")


def run() -> list[Row]:
    confine_to_loopback()
    with tempfile.TemporaryDirectory() as folder:
        # On loopback, only streams in LSL's range of ports can be found, and that has room for 32.
        config = Path(folder, "lsl.cfg")
        loopback = Path(os.environ["LSLAPICFG"]).read_text()
        config.write_text(loopback.replace("[ports]", f"[ports]\nPortRange = {max(STREAMS) + 8}"))
        os.environ["LSLAPICFG"] = str(config)
        return [
            start_up(Path(folder)),
            *one_stream(Path(folder)),
            short_hop(),
            *replay_and_client(),
            *many_streams(),
        ]


if __name__ == "__main__":
    show(run())
