"""The bytes of an XDF 1.0 file, read and written.

pyxdf reads the same files, but a sample at a time, and it completes a cut sample from the one before.
"""

import struct
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..decoder.errors import InputError
from ..decoder.jit import Floats
from .content import read_all
from .description import Description, describe

MAGIC = b"XDF:"
FILE_HEADER, STREAM_HEADER, SAMPLES, CLOCK_OFFSET, BOUNDARY, STREAM_FOOTER = range(1, 7)
BOUNDARY_MARK = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
DTYPES = {"float32": "<f4", "double64": "<f8", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}
DAMAGED = "cut or damaged chunks"


def chunk(tag: int, content: bytes, stream: int | None = None) -> bytes:
    head = struct.pack("<H", tag) if stream is None else struct.pack("<HI", tag, stream)
    return _length(len(head) + len(content)) + head + content


def encode_numbers(stamps: Floats, values: NDArray[Any]) -> bytes:
    rows = np.empty(len(stamps), _row(values.dtype.newbyteorder("<").str, values.shape[1]))
    rows["stamp_bytes"], rows["stamp"], rows["values"] = 8, stamps, values
    return _length(len(rows)) + rows.tobytes()


def encode_texts(stamp: float, texts: Sequence[bytes]) -> bytes:
    return _length(1) + struct.pack("<Bd", 8, stamp) + b"".join(_length(len(text)) + text for text in texts)


def _length(count: int) -> bytes:
    return struct.pack("<BB", 1, count) if count < 256 else struct.pack("<BI", 4, count)


def _row(dtype: str, channels: int) -> np.dtype[Any]:
    return np.dtype([("stamp_bytes", "u1"), ("stamp", "<f8"), ("values", dtype, (channels,))])


@dataclass
class Stream:
    """One stream of a file. Its samples are decoded only when they are asked for."""

    description: Description
    chunks: list[memoryview] = field(default_factory=list)
    offsets: list[tuple[int, float, float]] = field(default_factory=list)  # chunks before it, time, offset

    def read(self, skipped: Counter[str]) -> tuple[Floats, Floats, NDArray[Any]]:
        """The source's stamps, the same on the recorder's clock, and (samples, channels) values or bytes."""
        empty = np.empty((0, len(self.description.channels)), DTYPES.get(self.description.format, object))
        stamps, values, ends, last = [np.empty(0)], [empty], [0], 0.0
        for content in self.chunks:
            try:
                new_stamps, new_values = _decode(content, self.description, last)
            except (ValueError, IndexError, KeyError, struct.error):
                skipped[DAMAGED] += 1
                new_stamps, new_values = stamps[0], empty
            stamps.append(new_stamps)
            values.append(new_values)
            ends.append(ends[-1] + len(new_stamps))
            last = new_stamps[-1] if len(new_stamps) else last
        own = np.concatenate(stamps)
        with np.errstate(all="ignore"):  # damage can leave any number in a stamp
            return own, own + self._offsets_at(own, ends), np.concatenate(values)

    def _offsets_at(self, stamps: Floats, ends: list[int]) -> Floats:
        if not self.offsets:
            return np.zeros(len(stamps))
        chunks, times, offsets = (np.array(column) for column in zip(*self.offsets, strict=True))
        if (np.diff(times) >= 0).all() and (abs(np.diff(offsets)) < 1).all():
            return np.asarray(np.interp(stamps, times, offsets))
        # The source's clock was reset. Of the measurements either side in the file, take the nearer in time.
        after = np.searchsorted(np.array(ends)[chunks], np.arange(len(stamps)), side="right")
        before, after = np.maximum(after - 1, 0), np.minimum(after, len(times) - 1)
        return np.asarray(
            offsets[np.where(abs(times[before] - stamps) <= abs(times[after] - stamps), before, after)]
        )


def find_streams(path: Path, skipped: Counter[str]) -> dict[int, Stream]:
    """The streams by their number. After damage, reading resumes at the next boundary chunk."""
    streams: dict[int, Stream] = {}
    content = read_all(path, skipped)
    view, at = memoryview(content), len(MAGIC if content.startswith(MAGIC) else content)
    while at < len(content):
        try:
            length, start = _read_length(view, at)
            (tag,), body = struct.unpack_from("<H", view, start), view[start + 6 : start + length]
            if not 2 <= length <= len(content) - start:
                raise ValueError
            if tag in (STREAM_HEADER, SAMPLES, CLOCK_OFFSET):
                (number,) = struct.unpack_from("<I", view, start + 2)
                if tag == SAMPLES:
                    streams[number].chunks.append(body)
                elif tag == CLOCK_OFFSET:
                    time, offset = struct.unpack("<dd", body)
                    streams[number].offsets.append((len(streams[number].chunks), time, offset))
                else:
                    with suppress(InputError):  # its chunks will count as damaged
                        streams.setdefault(number, Stream(describe(str(body, "utf-8", "replace"))))
            at = start + length
        except KeyError:
            skipped[DAMAGED] += 1
            at = start + length
        except (ValueError, IndexError, struct.error):
            skipped[DAMAGED] += 1
            found = content.find(BOUNDARY_MARK, at)
            at = len(content) if found < 0 else found + len(BOUNDARY_MARK)
    return streams


def _read_length(view: memoryview, at: int) -> tuple[int, int]:
    """A number of variable length, and where the next field starts."""
    end = at + 1 + view[at]
    if view[at] not in (1, 4, 8) or end > len(view):
        raise ValueError
    return int.from_bytes(view[at + 1 : end], "little"), end


def _decode(view: memoryview, stream: Description, last: float) -> tuple[Floats, NDArray[Any]]:
    count, at = _read_length(view, 0)
    channels, is_text = len(stream.channels), stream.format == "string"
    if not is_text:
        row = _row(DTYPES[stream.format], channels)
        if count * row.itemsize == len(view) - at:
            rows = np.frombuffer(view, row, count, at)
            if (rows["stamp_bytes"] == 8).all():
                return rows["stamp"], rows["values"]
    stamps, fields = [], []
    period = 1 / stream.declared_rate_hz if stream.declared_rate_hz > 0 else 0.0
    for _ in range(count):
        if view[at] not in (0, 8):
            raise ValueError
        # A stamp may be left out where it is one declared period after the last.
        last = struct.unpack_from("<d", view, at + 1)[0] if view[at] else last + period
        stamps.append(last)
        at += 1 + view[at]
        for _ in range(channels if is_text else 1):
            size, at = _read_length(view, at) if is_text else (row["values"].itemsize, at)
            fields.append(bytes(view[at : at + size]))
            at += size
    if at != len(view):
        raise ValueError
    values = np.array(fields, object) if is_text else np.frombuffer(b"".join(fields), DTYPES[stream.format])
    return np.array(stamps), values.reshape(count, channels)
