"""The control condition for an adaptive interface: an earlier session's predictions, at their own pace."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import zmq

from ...decoder.errors import InputError
from ..notes import MESSAGES_STREAM, ModelNote, read_notes
from ..xdf_format import find_streams
from .client import OLD_AFTER_S
from .commands import Command, CommandSocket, Reply
from .lsl import pylsl
from .messages import (
    ADDRESS,
    ANY_LOOPBACK_PORT,
    STATUS_INTERVAL_S,
    TOPICS,
    Change,
    Message,
    Prediction,
    Status,
    TrialCall,
)
from .sockets import Publisher

LEAD_S = 1.0
"""Time for subscribers to join before the first prediction."""


def play_sham(
    path: Path,
    *,
    publish: str = ADDRESS,
    commands: str = ANY_LOOPBACK_PORT,
    stream: str | None = None,
    wait: bool = False,
    ready: Callable[[str], object] = lambda address: None,
) -> int:
    """Publish the recording's `prediction`, `change` and `trial` messages, and return how many there were.

    Commands are acknowledged and ignored, so that the experiment runs unchanged. With `wait`, the first one
    other than `status` starts the playing. `ready` is given the address once it is bound.
    """
    messages, note = _read(path)
    status = Status(
        stream=stream or messages[0][1].stream, model=note.model, lsl_time=None, state="no_signal",
        sham=True, hop_s=note.hop_s, card=note.card,
    )  # fmt: skip
    started, stop = threading.Event(), threading.Event()

    def handle(command: Command) -> Reply:
        if command.command != "status":
            started.set()
        return {"status": [status]}

    with ExitStack() as stack:
        context: zmq.Context[zmq.Socket[bytes]] = stack.enter_context(zmq.Context())
        socket = stack.enter_context(closing(CommandSocket(context, commands, None)))
        publisher = stack.enter_context(closing(Publisher(context, publish)))
        stack.enter_context(ThreadPoolExecutor(1)).submit(socket.serve, handle, stop)
        stack.callback(stop.set)
        status.commands, status.streams = socket.address, [status.stream]
        ready(publisher.address)
        while wait and not started.wait(STATUS_INTERVAL_S):
            publisher.send(status)

        shift_s = pylsl.local_clock() + (0 if wait else LEAD_S) - messages[0][0]
        status_due = predicted = 0.0
        for sent, message in messages:
            while (now := pylsl.local_clock()) < sent + shift_s or now >= status_due:
                if now >= status_due:
                    if now - predicted > note.hop_s + OLD_AFTER_S:
                        status.state, status.task = "no_signal", None
                    publisher.send(status)
                    status_due = now + STATUS_INTERVAL_S
                stop.wait(max(0, min(status_due, sent + shift_s) - now))
            message.stream, message.lsl_time = status.stream, message.lsl_time and message.lsl_time + shift_s
            publisher.send(message)
            if isinstance(message, Prediction | Change) and not isinstance(message, TrialCall):
                status.state, status.task, status.model = message.state, message.task, message.model
                status.lsl_time, predicted = message.lsl_time, now
    return len(messages)


def _read(path: Path) -> tuple[list[tuple[float, Message]], ModelNote]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    skipped: Counter[str] = Counter()
    streams = find_streams(path, skipped)
    models = [note for _, note in read_notes(streams, skipped) if isinstance(note, ModelNote)]
    try:
        messages = [
            (float(sent), msgspec.json.decode(payload, type=TOPICS[topic.decode()]))
            for stream in streams.values()
            if stream.description.name == MESSAGES_STREAM
            for sent, (topic, payload) in zip(*stream.read(skipped)[1:], strict=True)
        ]
    except (ValueError, KeyError, msgspec.MsgspecError):
        raise InputError(f"The predictions in {path} are damaged. Copy the file again.") from None
    if not (messages and models):
        raise InputError(
            f"{path} holds no predictions. Make a recording with `gazetask serve MODEL --record`."
        )
    return messages, models[0]
