"""What a kernel reads and never writes: the numbers in `p`, and the addresses in `a`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gibbs_core.algebra.evaluate import Array, Values, evaluate_all
from gibbs_core.algebra.expr import Expr

Maker = Callable[[Values], Array]


class Constants:
    """`p` holds scalars and then arrays. Sizes and offsets are scalars too, so new data does not change the source."""

    def __init__(self) -> None:
        self._scalars: list[Expr | Maker | Callable[[], int]] = []
        self._expressions: dict[int, Expr] = {}
        self._arrays: dict[int, Maker] = {}
        self._addresses: list[Array] = []
        self._address_count = 0

    def scalar(self, e: Expr) -> int:
        """Each of these methods returns a place in `p`.

        Equal numbers never share one, or the source would change as a slider took one past another.
        """
        self._expressions[len(self._scalars)] = e
        return self._new(e)

    def integer(self, value: Callable[[], int]) -> int:
        return self._new(value)

    def array(self, make: Maker) -> int:
        """The scalar there says where the array starts."""
        self._arrays[len(self._scalars)] = make
        return self._new(make)

    def addresses(self, array: ArrayLike) -> int:
        """Unlike the others, this returns a place in `a`."""
        self._addresses.append(np.asarray(array, np.int64).ravel())
        self._address_count += len(self._addresses[-1])
        return self._address_count - len(self._addresses[-1])

    def bind(self, values: Values) -> tuple[Array, Array]:
        scalars = np.zeros(len(self._scalars))
        scalars[list(self._expressions)] = evaluate_all(self._expressions.values(), values)
        parts, end = [scalars], len(scalars)
        for place, source in enumerate(self._scalars):
            if place in self._arrays:
                parts.append(np.ravel(self._arrays[place](values)))
                scalars[place], end = end, end + len(parts[-1])
            elif not isinstance(source, Expr):
                scalars[place] = source()  # type: ignore[call-arg]
        return np.concatenate(parts), np.concatenate(self._addresses)

    def _new(self, source: Expr | Maker | Callable[[], int]) -> int:
        self._scalars.append(source)
        return len(self._scalars) - 1
