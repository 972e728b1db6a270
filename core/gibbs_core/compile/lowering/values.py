"""The types of compiled code, and its constants."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from gibbs_core.compile.runtime.native import Integers, Reals, Short, Shorts, Single, Singles, Word, Words


class Unsupported(Exception):
    """Code that cannot be compiled. It is our mistake, never the user's."""


@dataclass(frozen=True)
class Type:
    """`parts` are a tuple's members, what a pointer points to, or a function's parameters and then its result."""

    name: str
    llvm: str
    parts: tuple[Type, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}[{','.join(map(str, self.parts))}]" if self.parts else self.name


class Value(NamedTuple):
    type: Type
    text: str

    def __str__(self) -> str:
        return f"{self.type.llvm} {self.text}"


NONE = Type("None", "void")
BOOL, SHORT, INT, WORD = Type("bool", "i1"), Type("Short", "i16"), Type("int", "i64"), Type("Word", "i64")
FLOATS = SINGLE, FLOAT = Type("Single", "float"), Type("float", "double")
NUMBERS = BOOL, SHORT, INT, WORD, *FLOATS
REALS, INTEGERS, WORDS, SHORTS, SINGLES = (Type("pointer", "ptr", (to,)) for to in (FLOAT, INT, WORD, SHORT, SINGLE))
_NAMED: dict[Any, Type] = {None: NONE, bool: BOOL, Short: SHORT, int: INT, Word: WORD, Single: SINGLE, float: FLOAT}
_NAMED |= {Reals: REALS, Integers: INTEGERS, Words: WORDS, Shorts: SHORTS, Singles: SINGLES}


def tuple_of(parts: list[Type]) -> Type:
    return Type("tuple", f"{{{', '.join(part.llvm for part in parts)}}}", tuple(parts))


def function_of(parts: list[Type]) -> Type:
    return Type("function", "ptr", tuple(parts))


def annotated(annotation: Any) -> Type | None:
    """None where the annotation leaves the type to the caller."""
    origin, args = get_origin(annotation), get_args(annotation)
    if annotation is Any or ... in args:
        return None
    if origin in (tuple, Callable):
        parts = [annotated(arg) for arg in (args if origin is tuple else (*args[0], args[1]))]
        known = [part for part in parts if part]
        return (tuple_of if origin is tuple else function_of)(known) if known == parts else None
    if annotation not in _NAMED:
        raise Unsupported(f"the type {annotation} is not supported")
    return _NAMED[annotation]


def wider(a: Type, b: Type) -> Type:
    """The type that can hold both."""
    if a is b or a == b:
        return a
    if a in NUMBERS and b in NUMBERS:
        return max(a, b, key=NUMBERS.index)
    if a.name == b.name == "tuple" and len(a.parts) == len(b.parts):
        return tuple_of(list(map(wider, a.parts, b.parts)))
    raise Unsupported(f"{a} and {b} do not mix")


def constant(value: object) -> Value:
    match value:
        case None:
            return Value(NONE, "")
        case bool():
            return Value(BOOL, str(value).lower())
        case float():
            return Value(FLOAT, f"0x{struct.pack('>d', value).hex()}")
        case np.floating() if value.itemsize == 4:
            return Value(SINGLE, constant(float(value)).text)
        case np.unsignedinteger():
            return Value(WORD, str(value))
        case int() if -(2**63) <= value < 2**63:
            return Value(INT, str(int(value)))
        case tuple():
            parts = [constant(part) for part in value]
            return Value(tuple_of([part.type for part in parts]), f"{{{', '.join(map(str, parts))}}}")
    raise Unsupported(f"{value!r} is neither a 64-bit number nor a native function")
