"""Patterns for messages and file names: `{name}` takes a value, and `*` skips anything."""

import re
from functools import lru_cache

from ..decoder.errors import InputError

_FIELD = re.compile(r"(\{[^{}]*\}|\*)")


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Each field ends at the first place where the text after it fits, so matching never backtracks."""
    first, *rest = _FIELD.split(pattern.strip())
    parts = [_literal(first)]
    for at in range(0, len(rest), 2):
        field, after = rest[at], _literal(rest[at + 1])
        if field != "*" and not field[1:-1].isidentifier():
            raise InputError(f"{field} in the pattern {pattern!r} needs a plain name, such as {{task}}.")
        taken = ".*?" if field == "*" else f"(?P<{field[1:-1]}>.+?)"
        parts.append(f"{taken}{after}" if at + 2 == len(rest) else f"(?>{taken}{after})")
    try:
        return re.compile("".join(parts), re.IGNORECASE | re.DOTALL)
    except re.error:
        raise InputError(f"The pattern {pattern!r} uses a name twice. Write * for one of them.") from None


def match_pattern(pattern: str, text: str) -> dict[str, str] | None:
    """The values that `pattern` takes from the whole of `text`, or None. Case and spacing don't matter."""
    found = compile_pattern(pattern).fullmatch(" ".join(text.split()))
    return None if found is None else {name: value.strip() for name, value in found.groupdict().items()}


def _literal(text: str) -> str:
    return re.escape(re.sub(r"\s+", " ", text))
