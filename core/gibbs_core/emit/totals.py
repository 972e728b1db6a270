"""The running totals of lattices that are too large to record. Checkpoints hold them, as tuned values."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.compile.runtime.native import Reals, Short, Shorts, independent, native
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.shorts import LARGEST, ShortCopies
from gibbs_core.emit.writer import Writer


class Totals:
    """`places` has, for each such array, where in the tuning its count of sweeps is. Each site's total follows that.

    All start at 1, so only their differences mean anything. Small whole numbers are first added up in 16 bits, which
    stay in the processor's cache, and passed on every 128 sweeps and before the kernel returns.
    """

    def __init__(self, kernel: KernelWriter) -> None:
        self._arrays = [
            a for a in kernel.graph.lattices if not np.isin(a.addresses, kernel.recorded, kind="table").all()
        ]
        self._cells = [kernel.tuning(array, 1 + math.prod(array.shape)) for array in self._arrays]
        self._moved = kernel.tuning(self) if self._arrays else 0
        self.places = {array.name: at - kernel.cells - 1 for array, at in zip(self._arrays, self._cells, strict=True)}

    def write_move(self, w: Writer) -> None:
        """A kernel checks its state before its first sweep too, and that state must not count twice.

        So a move turns a 1 to 0, or to -1 if the totals must then be up to date.
        """
        if self._arrays:
            w.line(f"s[{w.integer(self._moved)}] = -1.0 if is_ending(rng) or not sweep & 127 else 0.0")

    def write_addition(self, w: Writer, shorts: ShortCopies) -> None:
        if not self._arrays:
            return
        moved = w.integer(self._moved)
        for array, at in zip(self._arrays, map(w.integer, self._cells), strict=True):
            size = w.integer(math.prod(array.shape))
            with w.block(f"if s[{moved}] < 1.0"):
                w.line(f"s[{at}] += 1.0")
            if shorts.largest(array) <= LARGEST:
                w.line(f"add_up(s, {shorts.of(array)}, {size}, {shorts.space(array)}, {at} + 1, s[{moved}])")
            else:
                with w.block(f"for i in independent(0, {size} if s[{moved}] < 1.0 else 0)"):
                    w.line(f"s[{at} + 1 + i] += s[{w.integer(array.base)} + i]")
        w.line(f"s[{moved}] = 1.0")


@native
def add_up(s: Reals, sites: Shorts, count: int, recent: Shorts, totals: int, moved: float) -> None:
    if moved == 0.0:
        for i in range(count):
            recent[i] = Short(recent[i] + sites[i])
        return
    for i in independent(0, count if moved < 0.0 else 0):
        s[totals + i] += recent[i] + sites[i]
    for i in range(count):  # at the start of a call too, since the last may have failed halfway
        recent[i] = Short(0)
