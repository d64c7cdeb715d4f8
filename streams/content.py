"""A file's content: unzipped, within limits, and as UTF-8."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from isal import igzip, isal_zlib

from ..decoder.errors import InputError

MAX_BYTES = 4 << 30
MAX_EXPANSION = 250
"""Gaze shrinks 4 to 50 times in gzip. A file that unzips to more, and to over 64 MB, is no recording."""
BLOCK_BYTES = 1 << 20


def blocks(path: Path, skipped: Counter[str]) -> Iterator[bytes]:
    """Yield the file in pieces, unzipped if it is gzip. Of a cut gzip file, yield what is there."""
    size, total = path.stat().st_size, 0
    limit = min(MAX_BYTES, max(64 << 20, MAX_EXPANSION * size))
    with path.open("rb") as file:
        source = igzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            while block := source.read1(BLOCK_BYTES):
                total += len(block)
                if max(size, total) > limit:
                    raise InputError(
                        f"{path.name} is too large. The limit is {MAX_BYTES >> 30} GB, unzipped too, and "
                        f"{MAX_EXPANSION} times the zipped size. Split it, or unzip it first."
                    )
                yield block
        except EOFError:
            skipped["unfinished ends of a gzip file"] += 1
        except (igzip.BadGzipFile, isal_zlib.error) as error:
            raise InputError(f"{path.name} is a damaged gzip file ({error}). Copy it again.") from None


def is_wide(start: bytes) -> bool:
    """Whether text has two or more bytes to a letter, as UTF-16 does."""
    return b"\0" in start[:16] or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def to_text(data: bytes) -> str:
    """Text in any encoding, without a byte-order mark."""
    if data.isascii() and not is_wide(data):
        return data.decode()
    from charset_normalizer import from_bytes

    # Left to choose among all code pages, it takes a lone Western accent for another alphabet.
    found = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    return data.decode("utf-8-sig", "replace") if found is None else str(found)


ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def to_lines(data: bytes) -> bytes:
    """As UTF-8, with lines that end in a line feed."""
    if is_wide(data) or not data.isascii():
        data = to_text(data).encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def is_cut(end: bytes, separator: bytes) -> bool:
    """Whether the last row, if no line end follows it, stops short of what the rows above it hold."""
    *above, last = (line.split(separator) for line in end[-20_000:].split(b"\n"))
    like = [len(cells[-1]) for cells in above[1:] if len(cells) == len(last) and cells[-1]]
    return bool(last[-1]) and len(like) > 1 and len(last[-1]) < min(like)
