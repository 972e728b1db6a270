"""Lattices of small whole numbers, copied into 16 bits after each sweep. Sums over them are then exact, and quick."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from gibbs_core.compile.runtime.native import Integers, Reals, Short, Shorts, independent, native
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import ONE_AT, Named
from gibbs_core.model.order import runs
from gibbs_core.model.plates import Operation

LARGEST = 255  # so that 128 of them add up within 16 bits
_LONG_ROW = 16


class ShortCopies:
    """For one function, in which no site changes. `scratch` sets space aside."""

    def __init__(self, w: Writer, scratch: Callable[[int], Callable[[], int]]) -> None:
        self.w, self._scratch, self._copies = w, scratch, dict[Named, str]()

    def largest(self, array: Named) -> float:
        """In size, or infinity if its values are not all whole."""
        ranges, at = self.w.graph.ranges, array.addresses
        return max(-ranges.low[at].min(), ranges.high[at].max(), 1.0) if ranges.integer[at].all() else math.inf

    def space(self, array: Named) -> str:
        return f"as_shorts(s, {self.w.integer(self._scratch(math.prod(array.shape) // 4 + 1))})"

    def of(self, array: Named) -> str:
        if array not in self._copies:
            w = self.w
            self._copies[array] = copy = w.assign(self.space(array))
            w.line(f"shorten(s, {w.integer(array.base)}, {w.integer(math.prod(array.shape))}, {copy})")
        return self._copies[array]

    def write_sum(self, unit: Operation) -> bool:
        """If it is one sum, along long rows, of a lattice's sites or of products of two. Returns whether it is."""
        w, count = self.w, len(unit.inputs)
        if unit.op != "sum" or len(unit.targets) != 1 or not count:
            return False
        array = w.graph.cells.array_at(int(unit.inputs[0]))
        plain = unit.weights is None or (unit.weights == ONE_AT).all()
        columns = np.array([unit.inputs] if plain else [unit.inputs, unit.weights]) - array.base
        if array not in w.graph.lattices or columns.min() < 0 or columns.max() >= math.prod(array.shape):
            return False
        if (largest := self.largest(array)) > LARGEST or not (longest := int(32767 // largest ** len(columns))):
            return False
        starts = np.array([row.start for row in runs(np.arange(count) // longest, *columns - np.arange(count))])
        if _LONG_ROW * len(starts) > count:
            return False
        rows = w.addresses(np.column_stack([columns[0, starts], columns[-1, starts], np.diff(starts, append=count)]))
        total = f"sum_of_shorts({self.of(array)}, a, {rows}, {w.integer(len(starts))}, {not plain})"
        w.line(f"s[{w.integer(int(unit.targets[0]))}] = {total}")
        return True


@native
def shorten(s: Reals, begin: int, count: int, out: Shorts) -> None:
    for i in range(count):
        out[i] = Short(s[begin + i])


@native
def sum_of_shorts(x: Shorts, a: Integers, rows: int, count: int, paired: bool) -> int:
    """Each row in `a` says where its terms and their partners begin, and how many there are."""
    total = 0
    for row in range(rows, rows + 3 * count, 3):
        left, right, part = a[row], a[row + 1], Short(0)
        if paired:
            for i in independent(0, a[row + 2]):
                part = Short(part + x[left + i] * x[right + i])
        else:
            for i in range(a[row + 2]):
                part = Short(part + x[left + i])
        total += int(part)
    return total
