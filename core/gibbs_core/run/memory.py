"""Room for the draws."""

from __future__ import annotations

import ctypes
import math
import mmap
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError

_ALWAYS_FITS = 1 << 20  # numbers
_FEW_VARIABLES = 32
_PIECE = 1 << 15  # rows
_POPULATE_WRITE = 23  # Linux's advice to supply pages now. It changes nothing in them, and an old kernel declines it


def _free_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().available)


def fits_in_memory(variables: int, chains: int, rows: int) -> bool:
    return (size := variables * chains * rows) <= _ALWAYS_FITS or 8 * size < 0.7 * _free_memory()


def _on_small_pages(variables: int) -> bool:
    """NumPy asks for huge pages, which a virtual machine can supply more slowly than a few variables fill them."""
    return sys.platform == "linux" and variables <= _FEW_VARIABLES


def allocate(variables: int, chains: int, rows: int) -> Array:
    """With room to grow by an eighth. Pages cost nothing until they are written."""
    shape = variables, chains, (rows + rows // 8 + 8) | 1
    if fits_in_memory(variables, chains, rows):
        with suppress(MemoryError, OSError):
            if _on_small_pages(variables) and math.prod(shape) > _ALWAYS_FITS:
                return np.frombuffer(mmap.mmap(-1, 8 * math.prod(shape), mmap.MAP_PRIVATE)).reshape(shape)
            return np.empty(shape)
    needed, free = 8e-9 * variables * chains * rows, 1e-9 * _free_memory()
    raise InputError(
        f"This run would store {needed:,.1f} GB of draws, which is too much for the {free:,.1f} GB of free memory. "
        "Lower the draws or the chains. To run as long in less memory, raise the thinning as well."
    )


@contextmanager
def paging_in(rows: Array, spare_core: bool) -> Iterator[None]:
    """A thread gets the pages of these rows as they are filled. A small model would wait a third of its time."""
    if not (spare_core and rows.shape[2] > _PIECE and _on_small_pages(len(rows))):
        yield
        return
    (thread := threading.Thread(target=_page_in, args=(rows,), name="pages")).start()
    try:
        yield
    finally:
        thread.join()


def _page_in(rows: Array) -> None:
    advise = ctypes.CDLL(None).madvise  # unlike mmap's own, it releases the interpreter lock
    advise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    for first in range(0, rows.shape[2], _PIECE):
        for piece in (chain[first : first + _PIECE] for variable in rows for chain in variable):
            offset = piece.ctypes.data % mmap.PAGESIZE
            advise(piece.ctypes.data - offset, offset + piece.nbytes, _POPULATE_WRITE)
