"""What the service notes in its recordings, so that they can be decoded again as they were live."""

from collections import Counter
from typing import Any

import msgspec

from .study import Study
from .xdf_format import DAMAGED, Stream

NOTES_STREAM = "gazetask-notes"
"""Each sample is one of the notes below, as JSON."""
MESSAGES_STREAM = "gazetask-messages"
"""Each sample is a topic and a message as it went out."""


class Note(msgspec.Struct, frozen=True, tag_field="note"):
    pass


class SourceNote(Note, frozen=True, tag="source"):
    """A gaze stream was opened, and read with this screen, these columns and this eye."""

    stream: int  # its number in the file
    study: Study


class SegmentNote(Note, frozen=True, tag="segment"):
    """Live decoding started afresh at this sample, counted over all gaze streams of the file."""

    sample: int
    trial: str | None
    participant: str | None


class ModelNote(Note, frozen=True, tag="model"):
    model: str
    hop_s: float
    card: dict[str, Any]


class CommandNote(Note, frozen=True, tag="command"):
    command: str
    value: str = ""


AnyNote = SourceNote | SegmentNote | ModelNote | CommandNote


def read_notes(streams: dict[int, Stream], skipped: Counter[str]) -> list[tuple[float, AnyNote]]:
    notes: list[tuple[float, AnyNote]] = []
    for stream in streams.values():
        if stream.description.name == NOTES_STREAM:
            for time, row in zip(*stream.read(skipped)[1:], strict=True):
                try:
                    notes.append((time, msgspec.json.decode(row[0], type=AnyNote)))
                except (msgspec.MsgspecError, ValueError):
                    skipped[DAMAGED] += 1
    return notes
