"""R's values, as far as data files need them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import Allowance


@dataclass(frozen=True)
class Vector:
    """Cells in the order written: floats, or objects if there is text among them."""

    cells: np.ndarray
    integer: bool = False
    shape: tuple[int, ...] = ()
    levels: tuple[str, ...] = ()
    # The signs of who wrote an array, which decides the order that its cells fill it in.
    winbugs_mark: bool = False
    r_mark: bool = False

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == object


class Member(NamedTuple):
    """An argument of a call, or a member of a list. The name may be empty."""

    name: str
    value: Vector | list[Member]
    offset: int


Value = Vector | list[Member]
NULL = Vector(np.empty(0), integer=True)


def vector(value: Value, what: str) -> Vector:
    if isinstance(value, list):
        raise InputError(f"{what} cannot be a list. Use c(...).")
    return value


def numbers(value: Value, what: str) -> np.ndarray:
    found = vector(value, what)
    if found.is_text:
        raise InputError(f"{what} must be numbers, not text.")
    return found.cells


def number(value: Value, what: str) -> float:
    cells = numbers(value, what)
    if cells.size != 1 or not math.isfinite(cells[0]):
        raise InputError(f"{what} must be one finite number.")
    return float(cells[0])


def counts(value: Value, what: str) -> np.ndarray:
    cells = numbers(value, what)
    if not cells.size or not np.all((cells >= 0) & (cells == np.floor(cells))):
        raise InputError(f"{what} must be whole and not negative.")
    Allowance().take(cells.max())
    return cells.astype(np.int64)


def count(value: Value, what: str) -> int:
    number(value, what)
    return int(counts(value, what)[0])


def bind(function: str, arguments: list[Member], parameters: str, required: int = 0) -> dict[str, Value]:
    """Matches arguments as R does: by name or the start of one, and then by position."""
    names = parameters.split()
    bound: dict[str, Value] = {}
    for name, value, _ in sorted(arguments, key=lambda argument: not argument.name):
        free = [other for other in names if other not in bound and other.startswith(name)]
        if not free:
            raise InputError(f"{function}() cannot take " + (f"'{name}' here." if name else "so many arguments."))
        bound[free[0]] = value
    for name in names[:required]:
        if name not in bound:
            raise InputError(f"{function}() needs its argument '{name}'.")
    return bound
