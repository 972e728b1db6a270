"""The running totals of lattices that are too large to record. Checkpoints hold them, as tuned values."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer


class Totals:
    """`places` has, for each such array, where in the tuning its count of sweeps is. Each site's total follows that.

    All start at 1, so only their differences mean anything.
    """

    def __init__(self, kernel: KernelWriter) -> None:
        self._arrays = [
            a for a in kernel.graph.lattices if not np.isin(a.addresses, kernel.recorded, kind="table").all()
        ]
        self._cells = [kernel.tuning(array, 1 + math.prod(array.shape)) for array in self._arrays]
        self._moved = kernel.tuning(self) if self._arrays else 0
        self.places = {array.name: at - kernel.cells - 1 for array, at in zip(self._arrays, self._cells, strict=True)}

    def write_move(self, w: Writer) -> None:
        """A kernel checks its state before its first sweep too, and that state must not count twice."""
        if self._arrays:
            w.line(f"s[{w.integer(self._moved)}] = 0.0")

    def write_addition(self, w: Writer) -> None:
        if not self._arrays:
            return
        with w.block(f"if s[{(moved := w.integer(self._moved))}] == 0.0"):
            w.line(f"s[{moved}] = 1.0")
            for array, at in zip(self._arrays, map(w.integer, self._cells), strict=True):
                w.line(f"s[{at}] += 1.0")
                with w.block(f"for i in independent(0, {w.integer(math.prod(array.shape))})"):
                    w.line(f"s[{at} + 1 + i] += s[{w.integer(array.base)} + i]")
