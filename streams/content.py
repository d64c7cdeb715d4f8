"""A file's content: unzipped, within limits, and as UTF-8."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from isal import isal_zlib

from ..decoder.errors import InputError

MAX_BYTES = 4 << 30
MAX_EXPANSION = 250
"""Gaze shrinks 4 to 50 times in gzip. A file that unzips to more, and to over 64 MB, is no recording."""
BLOCK_BYTES = 1 << 20
GZIP = 16 + isal_zlib.MAX_WBITS
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""Given all code pages and one accent among thousands of numbers, detection often picks another alphabet."""


def blocks(path: Path, skipped: Counter[str]) -> Iterator[bytes]:
    """Yield the file in pieces, unzipped if it is gzip. Of a cut gzip file, yield what is there."""
    size, total = path.stat().st_size, 0
    limit = min(MAX_BYTES, max(64 << 20, MAX_EXPANSION * size))
    with path.open("rb") as file:
        pieces: Iterator[bytes] = iter(lambda: file.read(BLOCK_BYTES), b"")
        if file.peek(2).startswith(b"\x1f\x8b"):
            pieces = _unzip(pieces, skipped)
        try:
            for block in filter(None, pieces):
                total += len(block)
                if max(size, total) > limit:
                    raise InputError(
                        f"{path.name} is too large. The limit is {MAX_BYTES >> 30} GB, unzipped too, and "
                        f"{MAX_EXPANSION} times the zipped size. Split it, or unzip it first."
                    )
                yield block
        except isal_zlib.error as error:  # type: ignore[misc]
            raise InputError(f"{path.name} is a damaged gzip file ({error}). Copy it again.") from None


def read_all(path: Path, skipped: Counter[str]) -> bytes:
    whole = io.BytesIO()  # which grows in place, where a join would hold everything twice
    whole.writelines(blocks(path, skipped))
    return whole.getvalue()


def _unzip(pieces: Iterator[bytes], skipped: Counter[str]) -> Iterator[bytes]:
    """Unlike `gzip.open`, this hands over the last piece of a file that ends too soon."""
    member = isal_zlib.decompressobj(GZIP)
    for data in pieces:
        while data := data.lstrip(b"\0") if member.eof else data:
            if member.eof:
                member = isal_zlib.decompressobj(GZIP)
            yield member.decompress(data, BLOCK_BYTES)
            data = member.unused_data if member.eof else member.unconsumed_tail
    while not member.eof and (rest := member.decompress(b"", BLOCK_BYTES)):
        yield rest
    skipped["unfinished ends of a gzip file"] += not member.eof


def is_wide(start: bytes) -> bool:
    """Whether text has two or more bytes to a letter, as UTF-16 does."""
    return b"\0" in start[:16] or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def to_text(data: bytes) -> str:
    """Text in any of `ENCODINGS`, without a byte-order mark."""
    if not is_wide(data):
        with suppress(UnicodeDecodeError):  # detection can take a short text in UTF-8 for Windows-1252
            return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    found = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    return data.decode("utf-8-sig", "backslashreplace") if found is None else str(found)


def to_lines(data: bytes) -> bytes:
    """As UTF-8, with lines that end in a line feed."""
    if is_wide(data) or not data.isascii():
        data = to_text(data).encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def is_cut(end: bytes, separator: bytes) -> bool:
    """Whether the last row, if no line end follows it, stops short of what the rows above it hold."""
    *above, last = (line.split(separator) for line in end[-20_000:].split(b"\n"))
    like = [len(cells[-1]) for cells in above[1:] if len(cells) == len(last) and cells[-1]]
    return bool(last[-1]) and len(like) >= 8 and len(last[-1]) < min(like)
