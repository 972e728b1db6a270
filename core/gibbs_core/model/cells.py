"""Every number in a model, at an address: data, unknowns, and what is derived from them."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError

MOST_NODES = 20_000_000
UNDEFINED, CONSTANT, UNKNOWN, DERIVED, PARAMETER = range(5)
ZERO_AT, ONE_AT = 0, 1  # the addresses of those two numbers


def extents(shape: Sequence[int]) -> str:
    if len(shape) > 1:
        return f"is {' × '.join(map(str, shape))}"
    return "is one number" if math.prod(shape) == 1 else f"has {shape[0]:,} elements"


def check_size(count: float) -> None:
    if count > MOST_NODES:
        raise InputError(f"This makes {count:,.0f} nodes or links. A model may have at most {MOST_NODES:,}.")


def never_defined(label: str) -> str:
    return f"{label} is used here, but it has no value in the data and no statement defines it."


def ragged(lengths: Array) -> tuple[Array, Array]:
    """For rows of these lengths laid end to end: each item's row, and its position in the row from 0."""
    check_size(lengths.sum(dtype=float))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return rows, np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]


def starts_of(rows: Array, count: int) -> Array:
    """Where each row begins, in items sorted by row, and then where the last ends."""
    return np.concatenate([[0], np.bincount(rows, minlength=count).cumsum()])


def items_of(starts: Array, rows: Array) -> tuple[Array, Array]:
    """For the chosen rows: which of them each item belongs to, and the item's own index."""
    owner, position = ragged(starts[rows + 1] - starts[rows])
    return owner, starts[rows][owner] + position


@dataclass(frozen=True)
class Named:
    """An array, row by row from `base`. One that the engine adds is `hidden`, and named for what it serves."""

    name: str
    base: int
    shape: tuple[int, ...]
    hidden: bool = False

    @property
    def addresses(self) -> Array:
        return self.base + np.arange(math.prod(self.shape))

    def labels(self, addresses: Array) -> list[str]:
        if not self.shape or self.hidden:
            return [self.name] * len(addresses)
        indices = (map(str, (axis + 1).tolist()) for axis in np.unravel_index(addresses - self.base, self.shape))
        return [f"{self.name}[{index}]" for index in map(",".join, zip(*indices, strict=True))]


class Cells:
    def __init__(self) -> None:
        self.size = 0
        self.value = np.zeros(0)
        self.kind = np.zeros(0, np.int8)
        self.arrays: dict[str, Named] = {}
        self.letters: dict[str, list[str]] = {}  # the loop counter that the model writes in each index, if any
        self._in_order: list[Named] = []
        self.constants(np.array([0.0, 1.0]))

    def allocate(self, name: str, shape: tuple[int, ...], hidden: bool = True) -> Named:
        array, end = Named(name, self.size, shape, hidden), self.size + math.prod(shape)
        check_size(end)
        if end > len(self.value):
            self.value = np.concatenate([self.value, np.full(end, np.nan)])
            self.kind = np.concatenate([self.kind, np.zeros(end, np.int8)])
        self.size = end
        self._in_order.append(array)
        if not hidden:
            self.arrays[name] = array
        return array

    def constants(self, values: Array) -> Array:
        addresses = self.allocate("a constant", (values.size,)).addresses
        self.fix(addresses, values.ravel())
        return addresses

    def fix(self, addresses: Array, values: Array) -> None:
        self.value[addresses], self.kind[addresses] = values, CONSTANT

    def array_at(self, address: int) -> Named:
        return self._in_order[bisect.bisect_right(self._in_order, address, key=lambda array: array.base) - 1]

    def label(self, address: int) -> str:
        return self.array_at(address).labels(np.array([address]))[0]

    def label_many(self, addresses: Array) -> str:
        """`x[i,2]`, for addresses that run down the second column of x."""
        array = self.array_at(int(addresses[0]))
        if array.hidden or not array.shape:
            return array.name
        written = [*self.letters.get(array.name, ()), *[""] * len(array.shape)]
        spare = (letter for letter in "ijklmnopqrstuvwx" if letter not in written)
        indices = np.unravel_index(np.clip(addresses - array.base, 0, math.prod(array.shape) - 1), array.shape)
        shown = ((written[k] or next(spare)) if np.ptp(index) else str(index[0] + 1) for k, index in enumerate(indices))
        return f"{array.name}[{','.join(shown)}]"
