"""EyeLink ASC. The rows are believed before the headers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from ...decoder.buffers import MAX_GAP_US
from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.jit import Bools, Floats, Ints
from ..content import BLOCK_BYTES, blocks, is_cut, is_wide, to_lines, to_text
from ..study import Study
from . import eyelink
from .asc_rows import DAMAGED, VALUES, scan
from .raw import Raw
from .timing import split_doubled

_LINE = re.compile(
    r"(?m)^(\*\* (CONVERTED|DATE)|SAMPLES\s+GAZE|(MSG|START|[SE](FIX|SACC) [LR])[ \t]+\d"
    r"|\d[-+e\d., \t]{9,200}\t\.{3,5}$)"
)
_MESSAGE = re.compile(r"MSG\s+(\d{1,15})(?:[.,](\d{1,3})\d*)?\s(.*)", re.DOTALL)
_RESOLUTION = re.compile(r"RES\s+(\d+\.?\d*)\s+(\d+\.?\d*)")
LOST = np.float64("nan").tobytes()
UNITS = {"HREF": "head-referenced (HREF) units", "PUPIL": "raw camera units"}


def is_asc(start: bytes, path: Path) -> bool:
    """Whether a file begins like ASC. Bare rows need its flags or suffix: any table can lack a header."""
    text = start.replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xef\xbb\xbf\xff\xfe\n").decode("latin-1")
    return bool(_LINE.search(text) or (text[:1].isdigit() and ".asc" in path.name.lower()))


@dataclass(frozen=True)
class _Header:
    """What the lines above a row claim."""

    sides: tuple[str, ...] = ()
    has_extras: bool = False  # velocity, resolution or head target, which could pass for a second eye
    prescaler: int = 1

    def eyes(self, shape: int) -> tuple[str, ...]:
        values, flags = shape & 255, shape >> 8 & 255
        if values >= VALUES and (
            flags in (5, 17)
            or (len(self.sides) == 2 and not self.has_extras)
            or (flags not in (3, 13) and not (len(self.sides) == 1 and self.has_extras))
        ):
            return "left", "right"
        return self.sides if len(self.sides) == 1 else ("gaze",)


@dataclass
class _Reader:
    """Takes a file block by block. Columns grow as byte arrays, which are not copied as they do."""

    skipped: Counter[str]
    header: _Header = field(default_factory=_Header)
    unit: str = "px"
    rows: int = 0
    time_us: bytearray = field(default_factory=bytearray)
    eyes: dict[str, list[bytearray]] = field(default_factory=dict)
    shapes: set[int] = field(default_factory=set)
    messages: list[bytes] = field(default_factory=list)
    message_rows: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    pixels_per_degree: dict[int, eyelink.Pair] = field(default_factory=dict)

    def take(self, text: bytes) -> None:
        """`text` is whole lines."""
        data = np.frombuffer(text, np.uint8)
        most = int(np.count_nonzero(data == ord("\n")))
        time_us, shapes = np.zeros((2, most), np.int64)
        values, notes = np.empty((VALUES, most)), np.empty((most, 3), np.int64)
        rows, noted = scan(data, time_us, values, shapes, notes)
        time_us, values, shapes, notes = time_us[:rows], values[:, :rows], shapes[:rows], notes[:noted]
        if not (sound := self._sound(time_us, shapes)).all():
            self.skipped["damaged rows"] += rows - int(sound.sum())
            time_us, values, shapes = time_us[sound], values[:, sound], shapes[sound]
            notes[:, 2] = np.concatenate([[0], np.cumsum(sound)])[notes[:, 2]]
        is_message, done = data[notes[:, 0]] == ord("M"), 0
        starts, ends, before = notes[is_message].T
        self.messages += map(text.__getitem__, map(slice, starts.tolist(), ends.tolist()))
        self.message_rows += (before + self.rows).tolist()
        for start, end, row in notes[~is_message].tolist():
            if text.startswith((b"START", b"SAMPLES", b"PRESCALER", b"END"), start):
                if row > done:
                    self._append(time_us[done:row], values[:, done:row], shapes[done:row])
                self._read_header(text[start:end].decode("latin-1"))
                done = row
        if len(shapes) > done:
            self._append(time_us[done:], values[:, done:], shapes[done:])

    def _sound(self, time_us: Ints, shapes: Ints) -> Bools:
        """A row is damaged if no two rows running have its shape, or if it alone is far out of time."""
        starts = np.flatnonzero(np.append(True, shapes[1:] != shapes[:-1])[: len(shapes)])
        runs = np.diff(starts, append=len(shapes))
        self.shapes |= set(shapes[starts[runs >= min(2, len(shapes) + self.rows)]].tolist()) - {DAMAGED}
        sound = np.repeat(np.isin(shapes[starts], list(self.shapes)), runs)
        jumps = np.abs(np.diff(time_us)) > MAX_GAP_US
        for row in np.flatnonzero(jumps[:-1] & jumps[1:]) + 1:
            sound[row] &= abs(time_us[row + 1] - time_us[row - 1]) > MAX_GAP_US
        return sound

    def _read_header(self, line: str) -> None:
        word, *words = line.split()
        sides = tuple(side for side in ("left", "right") if side.upper() in words)
        if word == "START":
            self.header = _Header(sides)
            self.starts.append(self.rows)
        elif word == "SAMPLES":
            extras = not {"VEL", "RES", "HTARGET"}.isdisjoint(words)
            self.header = replace(self.header, sides=sides or self.header.sides, has_extras=extras)
            self.unit = UNITS.get("".join(words[:1]), self.unit)
        elif word == "PRESCALER" and words in (["10"], ["100"]):
            self.header = replace(self.header, prescaler=int(words[0]))
        elif word == "END" and (found := _RESOLUTION.search(line.replace(",", "."))):
            x, y = (float(number) / self.header.prescaler for number in found.groups())
            self.pixels_per_degree.setdefault(self.rows, (x, y))

    def _append(self, time_us: Ints, values: Floats, shapes: Ints) -> None:
        if self.header.prescaler != 1:
            values[[0, 1, 3, 4]] /= self.header.prescaler
        edges = [0, *(np.flatnonzero(shapes[1:] != shapes[:-1]) + 1).tolist(), len(shapes)]
        for start, stop in pairwise(edges):
            for at, side in enumerate(self.header.eyes(int(shapes[start]))):
                for axis, column in enumerate(self._columns(side, self.rows + start)):
                    column += np.ascontiguousarray(values[3 * at + axis, start:stop]).data
        self.time_us += time_us.data
        self.rows += len(time_us)

    def _columns(self, side: str, rows: int) -> list[bytearray]:
        """An eye's x, y and pupil, lost up to `rows` where the eye was not recorded."""
        columns = self.eyes.setdefault(side, [bytearray(), bytearray(), bytearray()])
        for column in columns:
            column += LOST * (rows - len(column) // 8)
        return columns

    def finish(self) -> Raw:
        eyes = {side: Eye(*map(np.frombuffer, self._columns(side, self.rows))) for side in self.eyes}
        if len(eyes) > 1 and (unnamed := eyes.pop("gaze", None)):
            seen = ~np.isnan(unnamed.x)
            for named, values in zip(next(iter(eyes.values())), unnamed, strict=True):
                named[seen] = values[seen]
        messages = []
        lines = to_text(b"\n".join(self.messages).replace(b"\0", b" ")).split("\n")
        for line, row in zip(lines, self.message_rows, strict=False):
            if found := _MESSAGE.match(line):
                whole, fraction, said = found.groups("")
                messages.append(eyelink.message(int(whole + fraction.ljust(3, "0")), said, row))
        raw = Raw(
            "EyeLink ASC", split_doubled(np.frombuffer(self.time_us, np.int64)), eyes, self.unit,
            messages=messages, blocks=self.starts, skipped=self.skipped,
        )  # fmt: skip
        return eyelink.with_screen(raw, self.pixels_per_degree)


def read_asc(path: Path, study: Study) -> Raw:
    reader, text, rest = _Reader(Counter()), b"", b""
    for block in _narrow(blocks(path, reader.skipped)):
        if b"\n" not in block:
            block = block.replace(b"\r", b"\n")
        if (end := block.rfind(b"\n") + 1) or len(rest) > BLOCK_BYTES:
            if not end:
                raise InputError(f"{path.name} has a line of over 1 MB, so it is not a sound ASC file.")
            text, rest = rest + block[:end], b""
            reader.take(text)
        rest += block[end:]
    if rest.strip(b"\0\r \t"):
        if _ends_short(text, rest, reader):
            reader.skipped["damaged rows"] += 1
        else:
            reader.take(rest + b"\n")
    if not reader.rows and reader.skipped["damaged rows"] > 1:
        raise InputError(
            f"{path.name} has no samples with time, x, y and pupil. Convert it again with edf2asc."
        )
    if not reader.rows:
        raise InputError(
            f"{path.name} is EyeLink ASC with no samples: events only, it seems.\n"
            "Convert the EDF again with samples (edf2asc without -e or -ns), or give the EDF itself."
        )
    return reader.finish()


def _narrow(pieces: Iterator[bytes]) -> Iterable[bytes]:
    """The kernel reads any encoding that keeps ASCII as it is. Others are converted first."""
    first = next(pieces, b"")
    if not is_wide(first):
        return chain([first.removeprefix(b"\xef\xbb\xbf")], pieces)
    data = to_lines(b"".join([first, *pieces]))
    return (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))


def _ends_short(above: bytes, last: bytes, reader: _Reader) -> bool:
    """Whether a last line with no line end was cut: in a number, or in a message such as a label."""
    if not last.startswith(b"MSG"):
        return last[:1].isdigit() and is_cut((above + last).replace(b"\r", b""), b"\t")
    start = last.split(None, 2)[-1].strip()
    earlier = {line.split(None, 2)[-1].strip() for line in reader.messages}
    return start not in earlier and any(text.startswith(start) for text in earlier)
