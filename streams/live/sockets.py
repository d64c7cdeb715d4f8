"""ZeroMQ addresses, and the socket on which messages are published."""

import re
import threading
from collections import Counter

import msgspec
import zmq

from ...decoder.errors import InputError
from .messages import Message

QUEUED_MESSAGES = 20_000
"""A subscriber that falls further behind loses messages. It never holds up the service."""


def full_address(address: str) -> str:
    """`5556` and `localhost:5556` stand for `tcp://127.0.0.1:5556`."""
    if "://" not in address:
        address = f"tcp://{address}" if ":" in address else f"tcp://127.0.0.1:{address}"
    port = re.fullmatch(r"tcp://.+:(\*|\d{1,5})", address)
    if address.startswith("tcp://") and not (port and (port[1] == "*" or int(port[1]) < 1 << 16)):
        raise InputError(f"{address!r} is not an address. Give one such as tcp://127.0.0.1:5556.")
    return address.replace("//localhost:", "//127.0.0.1:")


def bind(socket: zmq.Socket[bytes], address: str, flag: str) -> str:
    """Return the address with its real port. The socket is closed if it can't be bound."""
    try:
        socket.bind(full_address(address))
    except InputError:
        socket.close()
        raise
    except zmq.ZMQError as error:
        socket.close()
        if error.errno == zmq.EADDRINUSE:
            raise InputError(
                f"The address {address} is already in use, perhaps by another `gazetask serve`.\n"
                f"Stop that program, or choose another port with {flag}."
            ) from None
        raise InputError(
            f"Can't listen on {address}: {zmq.strerror(error.errno or 0)}.\n"
            f"Give {flag} an address of this machine, such as tcp://127.0.0.1:5556."
        ) from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


class Publisher:
    """A PUB socket that any thread may send on."""

    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], address: str) -> None:
        self._socket = context.socket(zmq.PUB)
        self._socket.sndhwm, self._socket.maxmsgsize, self._socket.linger = QUEUED_MESSAGES, 4096, 500
        self.address = bind(self._socket, address, "--publish")
        self._lock, self._encoder = threading.Lock(), msgspec.json.Encoder()
        self._counts: Counter[str] = Counter()

    def send(self, message: Message) -> bytes:
        """Number the message and publish it. Returns its JSON."""
        topic = f"{message.topic}.{message.stream}"
        with self._lock:
            message.seq = self._counts[topic] = self._counts[topic] + 1
            payload = self._encoder.encode(message)
            self._socket.send(topic.encode(), zmq.SNDMORE)
            self._socket.send(payload)
        return payload

    def close(self) -> None:
        self._socket.close()
