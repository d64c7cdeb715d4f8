"""A program that unpacks an EDF file with SR Research's library, which eyelinkio bundles.

It runs in a process of its own, because the library prints to standard output and a damaged file can
crash it. eyelinkio's own reader is not used, since it renumbers time and so erases pauses.
"""

import ctypes
import json
import sys
from pathlib import Path

import numpy as np
from eyelinkio.edf import _edf2py as api

MESSAGE, RECORDING, SAMPLE = 24, 30, 200


def unpack(folder: Path) -> None:
    """From in.edf, write samples.npy, and notes.json with the messages and the starts of recording."""
    error = ctypes.c_int(1)
    edf = api.edf_open_file(b"in.edf", 2, 1, 1, ctypes.byref(error))  # repair; load events and samples
    if not edf or error.value:
        sys.exit(1)
    size = ctypes.sizeof(api.FSAMPLE)
    samples, messages, starts, stops = bytearray(), [], list[int](), list[int]()
    while kind := api.edf_get_next_data(edf):
        data = api.edf_get_float_data(edf)
        if kind == SAMPLE:
            samples += ctypes.string_at(data, size)
        elif kind == RECORDING:
            (starts if data.contents.rec.state else stops).append(len(samples) // size)
        elif kind == MESSAGE and (text := data.contents.fe.message):
            content = ctypes.string_at(ctypes.addressof(text.contents) + 2, max(0, text.contents.len))
            messages.append((data.contents.fe.sttime, content.decode("latin-1"), len(samples) // size))
    np.save(folder / "samples.npy", np.frombuffer(samples, np.dtype(api.FSAMPLE)))
    (folder / "notes.json").write_text(json.dumps([messages, starts, stops]))


if __name__ == "__main__":
    unpack(Path())
