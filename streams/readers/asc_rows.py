"""The kernel that takes the sample rows out of EyeLink ASC text."""

import math

import numpy as np
from numpy.typing import NDArray

from ...decoder.jit import Floats, Ints, inline, kernel

Bytes = NDArray[np.uint8]

LINE_END, SPACE, PLUS, COMMA, MINUS, DOT, ZERO, NINE, A, E, M, N, P, S, Z = b"\n +,-.09AEMNPSZ"
LOWER = 0x20
POWERS = 10.0 ** np.arange(23)
VALUES = 6
"""x, y and pupil of up to two eyes."""
DAMAGED = -1


@kernel
def scan(text: Bytes, time_us: Ints, values: Floats, shapes: Ints, notes: Ints) -> tuple[int, int]:
    """Parse whole lines. Return the number of sample rows, and of lines that may be messages or headers.

    A row's shape holds, a byte each from the lowest: how many values follow its time, the length of the
    flags after those, and how many fields it has. `notes` gets each line's start, end and rows before it.
    """
    at = rows = noted = 0
    while at < len(text):
        start, first = at, text[at]
        if ZERO <= first <= NINE:
            at, shapes[rows] = _row(text, at, time_us, values, rows)
            rows += 1
        while text[at] != LINE_END:
            at += 1
        if first in (M, S, P) or (first == E and text[start + 1] == N):
            notes[noted, 0], notes[noted, 1], notes[noted, 2] = start, at, rows
            noted += 1
        at += 1
    return rows, noted


@inline
def _row(text: Bytes, at: int, time_us: Ints, values: Floats, row: int) -> tuple[int, int]:
    fields = count = flags = 0
    while text[at] != LINE_END:
        end, value = _number(text, at)
        if text[end] > SPACE or value == math.inf:
            end = at
            while text[end] == DOT or A <= text[end] <= Z:
                end += 1
            if text[end] > SPACE or end - at < 3:
                return end, DAMAGED
            flags = flags or end - at
        elif fields == 0:
            if value > 1e15:
                return end, DAMAGED
            time_us[row] = int(value * 1000 + 0.5)
        elif not flags:
            if count < VALUES:
                values[count, row] = value
            count += 1
        fields, at = fields + 1, end
        while text[at] <= SPACE and text[at] != LINE_END:
            at += 1
    if count < 3 or fields > 255 or flags > 255:
        return at, DAMAGED
    return at, count | flags << 8 | fields << 16


@inline
def _number(text: Bytes, at: int) -> tuple[int, float]:
    """Where the number ends, and its value: NaN for a lone dot or "nan", infinity if there is none."""
    start, digits, decimals = at, 0.0, 0
    at += text[at] == MINUS
    while ZERO <= text[at] <= NINE:
        digits = digits * 10 + (text[at] - ZERO)
        at += 1
    if text[at] in (DOT, COMMA):
        at += 1
        while ZERO <= text[at] <= NINE:
            digits = digits * 10 + (text[at] - ZERO)
            at, decimals = at + 1, decimals + 1
    if at == start:
        is_nan = text[at] | LOWER == N | LOWER and text[at + 1] | LOWER == A | LOWER
        return (at + 3, math.nan) if is_nan and text[at + 2] | LOWER == N | LOWER else (at, math.inf)
    if not (ZERO <= text[at - 1] <= NINE):
        return at, math.nan if at == start + 1 and text[start] == DOT else math.inf
    value = digits / POWERS[decimals] if decimals < len(POWERS) else math.inf
    if text[at] | LOWER == E | LOWER and text[at + 1] in (PLUS, MINUS):
        sign, exponent = -1.0 if text[at + 1] == MINUS else 1.0, 0.0
        at += 2
        while ZERO <= text[at] <= NINE:
            exponent = exponent * 10 + (text[at] - ZERO)
            at += 1
        value *= 10.0 ** (sign * exponent)
    return at, -value if text[start] == MINUS and value != math.inf else value
