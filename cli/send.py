from typing import Any

import msgspec

from ..decoder.errors import InputError
from ..streams.live.client import Client
from ..streams.live.commands import Name
from ..streams.live.messages import ADDRESS, Status
from ..streams.spelling import printable
from .status import summary

ARGUMENTS = {"participant": "id", "swap_model": "path", "finish_calibration": "save"}


def send(
    command: Name,
    value: str | None = None,
    /,
    *,
    address: str = ADDRESS,
    stream: str | None = None,
    unlabelled: bool = False,
    json: bool = False,
) -> None:
    """Send a command to a running service. A secret is taken from GAZETASK_SECRET.

    Args:
        command: What to do.
        value: The id for `participant`, or the model's file for `swap_model` or `finish_calibration`.
        address: Where the service publishes.
        stream: The tracker that is meant, if there are several.
        unlabelled: Let `finish_calibration` go without labels.
        json: Print the whole reply as JSON.
    """
    if value is not None and command not in ARGUMENTS:
        raise InputError(f"The command `{command}` takes no value, got {value!r}.")
    arguments: dict[str, Any] = {} if value is None else {ARGUMENTS[command]: value}
    with Client(address, stream=stream) as client:
        reply = client.send(command, unlabelled=unlabelled, **arguments)
    if json:
        print(msgspec.json.encode(reply).decode())
        return
    for status in msgspec.convert(reply["status"], list[Status]):
        print(summary(status), *map(printable, status.problems), sep="\n  ")
