"""Receiving from a service, and sending it commands. Neither needs liblsl or numba."""

import math
import os
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
import zmq

from ...decoder.errors import InputError
from .commands import SECRET_VARIABLE, Reply
from .messages import ADDRESS, TOPICS, Change, Message, Prediction, State, Status
from .sockets import full_address

DEAD_AFTER_S = 1.0
OLD_AFTER_S = 0.5
"""A prediction has expired when the next one is this much overdue."""


class Subscriber:
    """Every message of the given topics, in order: of one stream, or of all."""

    def __init__(
        self, address: str = ADDRESS, *, topics: Sequence[str] = tuple(TOPICS), stream: str | None = None
    ):
        self._stream = stream
        self._socket = _connect(zmq.SUB, address)
        for topic in topics:
            self._socket.subscribe(f"{topic}.{stream or ''}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def receive(self, timeout_s: float) -> Message | None:
        """The next message, or None if none comes in time. What is not a message is passed over."""
        deadline = time.monotonic() + timeout_s
        while self._socket.poll(math.ceil(1e3 * max(0, deadline - time.monotonic()))):
            try:
                topic, payload = self._socket.recv_multipart()
                message = msgspec.json.decode(payload, type=TOPICS[topic.partition(b".")[0].decode()])
            except (ValueError, KeyError, msgspec.MsgspecError):
                continue
            if self._stream in (None, message.stream):
                return message
        return None

    def close(self) -> None:
        self._socket.close()


class Latest(NamedTuple):
    """What holds now. A dead service is not `alive`; a quiet one is, with the state no_signal."""

    alive: bool
    state: State
    task: str | None
    prediction: Prediction | None  # None if there is none that is fresh
    status: Status | None


class Client:
    """For an experiment's frame loop. A thread receives, so `latest` never waits.

    `stream` is needed only if the service has several. `secret` defaults to the variable GAZETASK_SECRET.
    """

    def __init__(
        self, address: str = ADDRESS, *, stream: str | None = None, secret: str | None = None
    ) -> None:
        self._address, self._stream = full_address(address), stream
        self._secret = os.environ.get(SECRET_VARIABLE, "") if secret is None else secret
        self._status: tuple[float, Status] | None = None
        self._prediction: tuple[float, Prediction] | None = None
        self._heard, self._stop = threading.Event(), threading.Event()
        subscriber = Subscriber(address, topics=("prediction", "change", "status"), stream=stream)
        self._thread = threading.Thread(target=self._receive, args=(subscriber,), name="client", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def latest(self) -> Latest:
        now, heard, predicted = time.monotonic(), self._status, self._prediction
        if heard is None or now - heard[0] > DEAD_AFTER_S:
            return Latest(False, "no_signal", None, None, None)
        status = heard[1]
        if self._stream is None and len(status.streams) > 1:
            raise InputError(
                f"The service has several streams. Give `stream` one of: {', '.join(status.streams)}."
            )
        if predicted and now - predicted[0] < (status.hop_s or 0) + OLD_AFTER_S:
            return Latest(True, predicted[1].state, predicted[1].task, predicted[1], status)
        return Latest(True, "no_signal" if status.task else status.state, None, None, status)

    def send(self, command: str, *, timeout_s: float = 30, **arguments: str | bool) -> Reply:
        """Send a command and wait for its reply. Raises InputError if it is refused."""
        self._heard.clear()
        is_known = self._status is not None and time.monotonic() - self._status[0] < DEAD_AFTER_S
        if not (is_known or self._heard.wait(min(timeout_s, 3))) or not (
            self._status and self._status[1].commands
        ):
            which = f" for the stream {self._stream!r}" if self._stream else ""
            raise InputError(
                f"No service answers on {self._address}{which}. Start `gazetask serve`, or check the address."
            )
        address = self._status[1].commands or ""
        if address.startswith("tcp://"):  # only the port is taken on trust, since the secret goes there
            host = (
                self._address.rpartition(":")[0] if self._address.startswith("tcp://") else "tcp://127.0.0.1"
            )
            address = f"{host}:{address.rpartition(':')[2]}"
        request = {"command": command, "stream": self._stream, "secret": self._secret, **arguments}
        with _connect(zmq.REQ, address) as socket:
            socket.send(msgspec.json.encode(request))
            if not socket.poll(round(1e3 * timeout_s)):
                raise InputError(
                    f"No reply from {address} in {timeout_s:g} s.\n"
                    "To take commands from another machine, the service needs --commands and a secret."
                )
            reply: Reply = msgspec.json.decode(socket.recv())
        if not reply["ok"]:
            raise InputError(reply["error"])
        if command not in ("status", "start_calibration"):
            self._prediction = None
        return reply

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _receive(self, subscriber: Subscriber) -> None:
        with subscriber:
            while not self._stop.is_set():
                message = subscriber.receive(0.1)
                if isinstance(message, Status):
                    self._status = time.monotonic(), message
                    self._heard.set()
                elif isinstance(message, Prediction):
                    self._prediction = None if message.stale else (time.monotonic(), message)
                elif isinstance(message, Change) and message.state in ("warming_up", "no_signal"):
                    self._prediction = None  # a reset or a stall withdraws the decision between hops


def _connect(kind: int, address: str) -> zmq.Socket[bytes]:
    address = full_address(address)
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = 0
    try:
        socket.connect(address)
    except zmq.ZMQError:
        socket.close()
        raise InputError(f"Can't connect to {address}. Give an address such as {ADDRESS}.") from None
    return socket
