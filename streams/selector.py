"""Which gaze stream is meant."""

import re
from dataclasses import dataclass

from ..decoder.errors import InputError
from .description import Description

KEY = re.compile(r"(?:^|,)\s*(name|host|source_id|alias)\s*=")


@dataclass(frozen=True)
class Selector:
    """With no name and no source id, any stream of type Gaze fits. `alias` replaces the name in messages."""

    name: str | None = None
    host: str | None = None
    source_id: str | None = None
    alias: str | None = None

    def __str__(self) -> str:
        what = f"named {self.name!r}" if self.name else "" if self.source_id else "of type Gaze"
        parts = [
            what,
            self.host and f"on {self.host!r}",
            self.source_id and f"with source id {self.source_id!r}",
        ]
        return " ".join(filter(None, parts))

    def matches(self, stream: Description) -> bool:
        return (
            (stream.format != "string" if self.name or self.source_id else stream.is_gaze)
            and self.name in (None, stream.name)
            and self.source_id in (None, stream.source_id)
            and (self.host or stream.host).casefold() == stream.host.casefold()
        )


def parse_selector(text: str | None) -> Selector:
    """A stream's name, or pairs such as `name=EyeLink,host=booth1,alias=left`."""
    if not text or not KEY.match(text):
        return Selector(text or None)
    _, *parts = (part.strip() for part in KEY.split(text))
    if not all(parts):
        raise InputError(
            f"The stream {text!r} lacks a value. Write it as name=EyeLink,host=booth1,alias=left."
        )
    return Selector(**dict(zip(parts[::2], parts[1::2], strict=True)))


def ambiguity(streams: list[Description], where: str) -> InputError:
    """`where` says where the user can make the choice."""
    first, listing = streams[0], "".join(f"\n  {stream}" for stream in streams[:10])
    options = {
        "name": "{0.name}",
        "host": "name={0.name},host={0.host}",
        "source_id": "source_id={0.source_id}",
    }
    unique = (key for key in options if sum(getattr(s, key) == getattr(first, key) for s in streams) == 1)
    key = next(unique, None)
    cure = (
        f'Choose one, as in {where} "{options[key].format(first)}".' if key else "Rename or stop all but one."
    )
    return InputError(f"{len(streams)} streams match, so which to decode is ambiguous:{listing}\n{cure}")
