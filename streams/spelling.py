"""Names and labels as people type them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def tidy(text: str) -> str:
    """Without stray spaces, and with accents in one form."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


@lru_cache(maxsize=1 << 14)
def fold(text: str) -> str:
    """What two spellings share if they differ only by case, by spaces, or as 2 does from 2.0."""
    text = "".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def spellings(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to the commonest of those that `fold` can't tell from it. `texts` may be a Counter."""
    counts, commonest = Counter(texts), dict[str, str]()
    for text, _ in counts.most_common():
        commonest.setdefault(fold(text), text)
    return {text: commonest[fold(text)] for text in counts}


def listing(names: Iterable[str], limit: int = 20) -> str:
    """Names for a message: not too many, not too long, and with nothing that a terminal would act on."""
    names = list(names)
    shown = ", ".join(printable(name[:40]) for name in names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown or "none"


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def suggest(wrong: str, names: Iterable[str]) -> str:
    """A question to append to a message, if one of `names` is close to `wrong`."""
    by_key = {fold(name): name for name in names}
    close = difflib.get_close_matches(fold(wrong)[:100], by_key, n=1)
    return f" Did you mean {by_key[close[0]]!r}?" if close else ""
