"""How kernels are compiled, and the array types that they share."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Records = NDArray[Any]
"""A structured array. Kernels name its fields as attributes: `samples[i].x_deg`."""

F = TypeVar("F", bound=Callable[..., Any])

# numba's cache notices changes to a kernel's own file, but not to the files whose functions it calls.
_DIGEST = f"{zlib.crc32(b''.join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob('*.py'))))):08x}"


def _compiler(**options: Any) -> Callable[[F], F]:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Callable[[F], F], numba.njit(**options))


def kernel(function: F) -> F:
    """For functions that Python calls: cached on disk, without the GIL, dividing by zero as NumPy does."""
    function.__qualname__ += f"_{_DIGEST}"  # the name of its cache file
    return _compiler(cache=True)(function)


# The rest are for functions that only kernels call. They get no Python entry point and count no
# references, which halves their time to compile and to run. They therefore can't allocate.
_INNER = {"no_cpython_wrapper": True, "_nrt": False}

step = _compiler(**_INNER)

inline = _compiler(forceinline=True, **_INNER)
"""For a step that runs on every sample and should cost no call."""

summing = _compiler(fastmath={"reassoc", "contract", "arcp", "nsz"}, **_INNER)
"""For a step that may reorder its arithmetic, which lets long sums run several terms at a time."""


@inline
def clear(values: Singles) -> None:
    """Set to zero. Assigning to a slice does the same, and takes a second longer to compile."""
    for i in range(len(values)):
        values[i] = 0
