"""How a function is marked for compiling, and the types that it may use.

A native function is ordinary Python over floats, ints, bools, 64-bit words, tuples, the pointers below, and functions
annotated as `Callable`. `lowering` lists what it may contain. Division by zero gives inf or NaN, as in NumPy, and
no index is checked, so nothing in a kernel can raise.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

Word = np.uint64
Short = np.int16  # more of these two fit in a vector, and in the processor's caches
Single = np.float32
F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class _Pointer(Protocol[T]):
    def __getitem__(self, index: int, /) -> T: ...
    def __setitem__(self, index: int, value: T, /) -> None: ...


Reals = _Pointer[float]
Integers = _Pointer[int]
Words = _Pointer[Word]
Shorts = _Pointer[Short]
Singles = _Pointer[Single]


@dataclass(frozen=True)
class Marking:
    inline: bool = False
    symbol: str = ""
    instruction: str = ""


MARKINGS: dict[Callable[..., Any], Marking] = {}
PUBLIC: dict[str, Callable[..., Any]] = {}  # what generated source can call by name, once its module is imported
STAND_INS: dict[Any, Any] = {}  # what a kernel calls in place of a function of arrays


def _marked(function: F, marking: Marking) -> F:
    name = function.__name__
    if not name.startswith("_"):
        if PUBLIC.get(name, function).__module__ != function.__module__:
            raise TypeError(f"{PUBLIC[name].__module__} already has a native function called '{name}'.")
        PUBLIC[name] = function
    MARKINGS[function] = marking
    return function


def native(function: F) -> F:
    """Compiled once, for all models."""
    return _marked(function, Marking())


def inline(function: F) -> F:
    """Compiled into each caller: for what is small and hot, or has to vectorise."""
    return _marked(function, Marking(inline=True))


def external(symbol: str) -> Callable[[F], F]:
    """Stands for a C function, which `kernel` must know where to find."""
    return lambda function: _marked(function, Marking(symbol=symbol))


def instruction(template: str) -> Callable[[F], F]:
    """Stands for one LLVM instruction, with {0} for the first argument. The body only says what that does."""
    return lambda function: _marked(function, Marking(instruction=template))


def independent(begin: int, end: int) -> range:
    """For a loop in which no turn touches memory that another writes. It then vectorises with no checks."""
    return range(begin, end)


def briefly(begin: int, end: int) -> range:
    """For a loop of so few turns that asking whether it could vectorise would take longer than running it."""
    return range(begin, end)


def interleaved(begin: int, end: int) -> range:
    """The same, with two vectors at a time, for a long loop in which each step waits for the last."""
    return range(begin, end)


@instruction("getelementptr double, ptr {0}, i64 {1}")
def shifted(numbers: Reals, by: int) -> Reals:
    """The numbers from `by` on."""
    raise NotImplementedError


@instruction("getelementptr double, ptr {0}, i64 {1}")
def as_shorts(numbers: Reals, by: int) -> Shorts:
    """The same space, with four to each number."""
    raise NotImplementedError


@instruction("getelementptr double, ptr {0}, i64 {1}")
def as_singles(numbers: Reals, by: int) -> Singles:
    raise NotImplementedError


@instruction("getelementptr double, ptr {0}, i64 {1}")
def as_words(numbers: Reals, by: int) -> Words:
    raise NotImplementedError
