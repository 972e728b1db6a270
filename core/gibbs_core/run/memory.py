"""Room for the draws."""

from __future__ import annotations

import math
import mmap
import sys
from contextlib import suppress

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError

_ALWAYS_FITS = 1 << 20  # numbers
_FEW_VARIABLES = 32


def _free_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().available)


def fits_in_memory(variables: int, chains: int, rows: int) -> bool:
    return (size := variables * chains * rows) <= _ALWAYS_FITS or 8 * size < 0.7 * _free_memory()


def allocate(variables: int, chains: int, rows: int) -> Array:
    """With room to grow by an eighth. Pages cost nothing until they are written."""
    shape = variables, chains, (rows + rows // 8 + 8) | 1
    if fits_in_memory(variables, chains, rows):
        with suppress(MemoryError, OSError):
            if sys.platform == "linux" and variables <= _FEW_VARIABLES and math.prod(shape) > _ALWAYS_FITS:
                # NumPy asks for huge pages, which a virtual machine can take longer to supply than these take to draw.
                return np.frombuffer(mmap.mmap(-1, 8 * math.prod(shape), mmap.MAP_PRIVATE)).reshape(shape)
            return np.empty(shape)
    needed, free = 8e-9 * variables * chains * rows, 1e-9 * _free_memory()
    raise InputError(
        f"This run would store {needed:,.1f} GB of draws, which is too much for the {free:,.1f} GB of free memory. "
        "Lower the draws or the chains. To run as long in less memory, raise the thinning as well."
    )
