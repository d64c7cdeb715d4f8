"""An append-only XDF file, written by a thread of its own so that no disk can delay decoding."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from struct import pack
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...decoder.errors import InputError
from ...decoder.jit import Floats
from .. import xdf_format as xdf
from ..notes import MESSAGES_STREAM, NOTES_STREAM, AnyNote
from .lsl import pylsl

WRITE_INTERVAL_S = 0.25
MAX_BACKLOG_BYTES = 256 << 20
"""How much is kept in memory while the disk refuses it."""


class Recorder:
    """The file only ever ends at a whole chunk, and needs no closing to be read."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise InputError(
                f"{path} exists, and a recording is never replaced. Choose another name."
            ) from None
        except OSError as error:
            raise InputError(f"Can't record to {path}: {error.strerror}. Choose another path.") from None
        self.path = path
        self.problem: str | None = None
        self._chunks: deque[bytes] = deque()
        self._samples: deque[tuple[int, Floats, NDArray[Any]]] = deque()
        self._backlog = bytearray(
            xdf.MAGIC + xdf.chunk(xdf.FILE_HEADER, b"<info><version>1.0</version></info>")
        )
        self._numbers, self._size, self._is_empty, self._gave_up = count(1), 0, True, False
        self._notes, self._messages = (
            self.add_stream(pylsl.StreamInfo(name, "gazetask", channels, 0, pylsl.cf_string, "").as_xml())
            for name, channels in ((NOTES_STREAM, 1), (MESSAGES_STREAM, 2))
        )
        for number in (self._notes, self._messages):
            self.offset(number, pylsl.local_clock(), 0)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def add_stream(self, xml: str) -> int:
        """Return the number by which to record the stream."""
        number = next(self._numbers)
        self._chunks.append(xdf.chunk(xdf.STREAM_HEADER, xml.encode(), number))
        return number

    def samples(self, stream: int, stamps: Floats, values: NDArray[Any]) -> None:
        self._samples.append((stream, stamps, values))
        self._is_empty = False

    def texts(self, stream: int, stamp: float, texts: Sequence[bytes]) -> None:
        self._chunks.append(xdf.chunk(xdf.SAMPLES, xdf.encode_texts(stamp, texts), stream))
        self._is_empty &= stream == self._notes

    def offset(self, stream: int, now: float, offset_s: float) -> None:
        self._chunks.append(xdf.chunk(xdf.CLOCK_OFFSET, pack("<dd", now - offset_s, offset_s), stream))

    def note(self, note: AnyNote) -> None:
        self.texts(self._notes, pylsl.local_clock(), [msgspec.json.encode(note)])

    def message(self, topic: str, payload: bytes) -> None:
        self.texts(self._messages, pylsl.local_clock(), [topic.encode(), payload])

    def close(self) -> None:
        """Write what is left. A file that got neither gaze nor markers is removed, to free its name."""
        self._stop.set()
        self._thread.join()
        self._file.close()
        if self._is_empty:
            self.path.unlink(missing_ok=True)
        elif self.problem:
            self.problem = f"The end of {self.path} is missing: the disk refused it."

    def _run(self) -> None:
        for turn in count(1):
            is_last = self._stop.wait(WRITE_INTERVAL_S)
            self._collect()
            if self._backlog:
                self._write(sync=is_last or turn % 2 == 0)
            if is_last:
                return

    def _collect(self) -> None:
        # Samples are taken first: whatever was queued before them, their header too, is then in `_chunks`.
        by_stream = defaultdict(list)
        for _ in range(len(self._samples)):
            stream, *part = self._samples.popleft()
            by_stream[stream].append(part)
        chunks = [self._chunks.popleft() for _ in range(len(self._chunks))]
        for stream, parts in by_stream.items():
            stamps, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
            chunks.append(xdf.chunk(xdf.SAMPLES, xdf.encode_numbers(stamps, values), stream))
        if chunks and not self._gave_up:
            self._backlog += b"".join([*chunks, xdf.chunk(xdf.BOUNDARY, xdf.BOUNDARY_MARK)])

    def _write(self, *, sync: bool) -> None:
        try:
            written = 0
            while written < len(self._backlog):
                written += self._file.write(self._backlog[written : written + (1 << 20)])
            if sync:
                os.fsync(self._file.fileno())
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self._size)
                self._file.seek(self._size)
            self._gave_up |= len(self._backlog) > MAX_BACKLOG_BYTES
            self.problem = (
                f"Can't write the recording {self.path.name}: {error.strerror}. If the disk is full, "
                "free some space now: the samples are held in memory until then."
            )
        else:
            self._size += written
            self._backlog.clear()
            self.problem = None
        if self._gave_up:
            self.problem = f"The recording {self.path.name} has stopped: the disk refused it for too long."
