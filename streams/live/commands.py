"""The commands that a service takes, and the socket on which it answers them."""

import hmac
import os
import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import zmq

from ...decoder.errors import InputError
from .sockets import bind, full_address

SECRET_VARIABLE = "GAZETASK_SECRET"
MIN_SECRET_LENGTH = 16
MAX_BYTES = 16 << 10
"""A longer command is refused. At 64 times this, its sender is disconnected before it is read."""

Name = Literal[
    "status", "reset", "participant", "pause", "resume",
    "start_calibration", "finish_calibration", "swap_model",
]  # fmt: skip
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
Reply = dict[str, Any]


class Command(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    command: Name
    stream: Text | None = None
    id: Text | None = None  # of the new participant
    path: Text | None = None  # of the model to swap in
    save: Text | None = None  # where to write the calibrated model
    unlabelled: bool = False  # calibrate without labels
    secret: str = ""


class CommandSocket:
    """Answers each request, whatever it holds, with `{"ok": true, ...}` or `{"ok": false, "error": ...}`."""

    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], address: str, secret: str | None) -> None:
        self._secret = os.environ.get(SECRET_VARIABLE, "") if secret is None else secret
        is_local = re.fullmatch(r"tcp://127(\.\d+){3}:[\d*]+|ipc://.*", full_address(address))
        if not is_local and len(self._secret) < MIN_SECRET_LENGTH:
            raise InputError(
                f"Other machines could send commands to {address}, so it needs a secret.\n"
                f"Set {SECRET_VARIABLE} to {MIN_SECRET_LENGTH} or more characters, here and for each sender."
            )
        # A REP socket loses its next reply after a request with no envelope from a sender that has gone.
        self._socket = context.socket(zmq.ROUTER)
        self._socket.maxmsgsize, self._socket.rcvhwm, self._socket.linger = 64 * MAX_BYTES, 16, 0
        self.address = bind(self._socket, address, "--commands")

    def serve(self, handle: Callable[[Command], Reply], stop: threading.Event) -> None:
        while not stop.is_set():
            if not self._socket.poll(100):
                continue
            frames = self._socket.recv_multipart()
            body = frames.index(b"") + 1 if b"" in frames else 1
            try:
                reply = {"ok": True, **handle(self._parse(frames[body:]))}
            except (InputError, OSError) as error:
                reply = {"ok": False, "error": str(error)}
            self._socket.send_multipart([*frames[:body], msgspec.json.encode(reply)])

    def close(self) -> None:
        self._socket.close()

    def _parse(self, frames: list[bytes]) -> Command:
        if len(frames) != 1 or len(frames[0]) > MAX_BYTES:
            raise InputError(f"A command is one frame of JSON, of at most {MAX_BYTES} bytes.")
        try:
            command = msgspec.json.decode(frames[0], type=Command)
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise InputError(f'Not a command: {error}. Send JSON such as {{"command": "status"}}.') from None
        if self._secret and not hmac.compare_digest(command.secret.encode(), self._secret.encode()):
            raise InputError(f"The secret is missing or wrong. Send {SECRET_VARIABLE} as `secret`.")
        return command


def inside(folders: Sequence[Path], name: str) -> Path:
    """The file that a command names, if it lies in one of `folders`. Relative names start in the first."""
    if not folders:
        raise InputError("Commands can't use files, since the service was started without --folder.")
    refusal = InputError(f"{name!r} is outside the service's folders (--folder).")
    # Checked by name first: on Windows, merely resolving a network path contacts its host.
    path = Path(os.path.normpath(folders[0].absolute() / name))
    roots = [
        root for folder in folders for root in (Path(os.path.normpath(folder.absolute())), folder.resolve())
    ]
    if "\0" in name or not any(path.is_relative_to(root) for root in roots):
        raise refusal
    if not any(Path(os.path.realpath(path)).is_relative_to(root) for root in roots):
        raise refusal
    return path
