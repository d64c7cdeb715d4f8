"""The marker vocabulary: the text that an experiment sends over LSL to start segments and label data.

trial_start [ID]    trial_end    label [TASK]    participant ID    reset    KEY=VALUE
"""

from typing import Literal, NamedTuple, get_args

Word = Literal["trial_start", "trial_end", "label", "participant", "reset"]
MAX_LENGTH = 1000
"""A longer marker is recorded, but means nothing."""


class Marker(NamedTuple):
    """`key` is a word of the vocabulary or, from `KEY=VALUE`, the name of a variable."""

    key: str
    value: str = ""

    def __str__(self) -> str:
        return (
            f"{self.key} {self.value}".strip() if self.key in get_args(Word) else f"{self.key}={self.value}"
        )


def parse_marker(text: str, label_key: str | None = None) -> Marker | None:
    """None for text outside the vocabulary. The variable `label_key` is another way to say `label`."""
    if len(text) > MAX_LENGTH:
        return None
    word, _, value = text.strip().partition(" ")
    if word.casefold() in get_args(Word):
        return Marker(word.casefold(), value.strip().removeprefix("=").strip())
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (equals and key) or " " in key:
        return None
    if label_key and key.casefold() == label_key.casefold():
        return Marker("label", value)
    return Marker(key.casefold() if key.casefold() in get_args(Word) else key, value)
