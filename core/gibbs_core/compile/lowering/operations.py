"""Python's operators and built-in functions, as instructions."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import partial, reduce
from hashlib import sha256
from typing import Any

import numpy as np

from gibbs_core.compile.lowering.values import (
    BOOL,
    FLOAT,
    FLOATS,
    INT,
    NONE,
    NUMBERS,
    REALS,
    SHORT,
    SINGLE,
    WORD,
    Type,
    Unsupported,
    Value,
    constant,
    tuple_of,
    wider,
)

PURE = "nounwind willreturn memory(none)"
C_FUNCTIONS = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "erf", "erfc", "lgamma"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
# For a float, an int and a word. An int may be assumed not to overflow, and a word wraps round.
_ARITHMETIC = {
    ast.Add: ("fadd", "add nsw", "add"),
    ast.Sub: ("fsub", "sub nsw", "sub"),
    ast.Mult: ("fmul", "mul nsw", "mul"),
    ast.Div: ("fdiv", "", ""),
    ast.LShift: ("", "shl", "shl"),
    ast.RShift: ("", "ashr", "lshr"),
    ast.BitAnd: ("", "and", "and"),
    ast.BitOr: ("", "or", "or"),
    ast.BitXor: ("", "xor", "xor"),
}
_RELATIONS = {
    ast.Eq: ("fcmp oeq", "icmp eq", "icmp eq"),
    ast.NotEq: ("fcmp une", "icmp ne", "icmp ne"),
    ast.Lt: ("fcmp olt", "icmp slt", "icmp ult"),
    ast.LtE: ("fcmp ole", "icmp sle", "icmp ule"),
    ast.Gt: ("fcmp ogt", "icmp sgt", "icmp ugt"),
    ast.GtE: ("fcmp oge", "icmp sge", "icmp uge"),
}
_CASTS = {bool: BOOL, np.bool_: BOOL, int: INT, np.int64: INT, np.uint64: WORD, float: FLOAT}
_CASTS |= {np.int16: SHORT, np.float32: SINGLE}
ZERO, ONE = constant(0), constant(1)


class Instructions:
    """The body of one function, and the declarations that it needs."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}

    def emit(self, kind: Type, instruction: str) -> Value:
        name = f"%t{len(self.lines)}"
        self.lines.append(instruction if kind is NONE else f"{name} = {instruction}")
        return Value(kind, name)

    def call(self, result: Type, callee: str, arguments: list[Value]) -> Value:
        return self.emit(result, f"call {result.llvm} {callee}({', '.join(map(str, arguments))})")

    def c_function(self, *arguments: Value, name: str, arity: int = 1) -> Value:
        if len(arguments) != arity:
            raise Unsupported(f"{name} is given {len(arguments)} arguments in place of {arity}")
        self.declarations[f"declare double @{name}({', '.join(['double'] * arity)}) {PURE}"] = None
        return self.call(FLOAT, f"@{name}", [self.widen(argument, FLOAT) for argument in arguments])

    def fixed(self, thing: object) -> Value:
        """A module's constant. An array of floats is a pointer, to be read only."""
        if not (isinstance(thing, np.ndarray) and thing.dtype == float and thing.ndim == 1):
            return constant(thing)
        name, numbers = f"@table.{sha256(thing.tobytes()).hexdigest()[:16]}", map(constant, thing.tolist())
        self.declarations[f"{name} = private constant [{len(thing)} x double] [{', '.join(map(str, numbers))}]"] = None
        return Value(REALS, name)

    def widen(self, value: Value, to: Type) -> Value:
        """A conversion that Python would not need to be told to make."""
        if value.type is to or value.type == to:
            return value
        if wider(value.type, to) != to:
            raise Unsupported(f"{value.type} is given where {to} is needed")
        if to in NUMBERS:
            return self.convert(value, to=to)
        return self.pack(list(map(self.widen, self.unpack(value), to.parts)))

    def convert(self, value: Value, *, to: Type) -> Value:
        kind = value.type
        if kind not in NUMBERS:
            raise Unsupported(f"{kind} cannot be made {to}")
        if kind.llvm == to.llvm:
            return Value(to, value.text)
        if to is BOOL:
            return self.compare(ast.NotEq, value, ZERO)
        if kind in FLOATS and to in FLOATS:
            return self.emit(to, f"{'fpext' if to is FLOAT else 'fptrunc'} {value} to {to.llvm}")
        if to in FLOATS:
            return self.emit(to, f"{'sitofp' if kind in (SHORT, INT) else 'uitofp'} {value} to {to.llvm}")
        if kind not in FLOATS:
            how = "zext" if kind is BOOL else "sext" if kind is SHORT else "trunc"
            return self.emit(to, f"{how} {value} to {to.llvm}")
        # Frozen, a float out of range gives some integer, where it would let the optimiser do anything.
        return self.emit(to, f"freeze {self.emit(to, f'fptosi {value} to {to.llvm}')}")

    def pack(self, parts: list[Value]) -> Value:
        whole = Value(tuple_of([part.type for part in parts]), "poison")
        for i, part in enumerate(parts):
            whole = self.emit(whole.type, f"insertvalue {whole}, {part}, {i}")
        return whole

    def unpack(self, whole: Value) -> list[Value]:
        if whole.type.name != "tuple":
            raise Unsupported(f"{whole.type} is given where a tuple is needed")
        return [self.emit(part, f"extractvalue {whole}, {i}") for i, part in enumerate(whole.type.parts)]

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        kind = wider(then.type, otherwise.type)
        return self.emit(kind, f"select {condition}, {self.widen(then, kind)}, {self.widen(otherwise, kind)}")

    def _apply(self, forms: tuple[str, ...], kind: Type, result: Type, a: Value, b: Value) -> Value:
        form = forms[0 if kind in FLOATS else 2 if kind is WORD else 1]
        if not form:
            raise Unsupported(f"this operator does not apply to {a.type} and {b.type}")
        return self.emit(result, f"{form} {self.widen(a, kind)}, {self.widen(b, kind).text}")

    def compare(self, relation: type[ast.cmpop], a: Value, b: Value) -> Value:
        return self._apply(_RELATIONS.get(relation, ("",) * 3), wider(wider(a.type, b.type), INT), BOOL, a, b)

    def arithmetic(self, operator: type[ast.operator], a: Value, b: Value) -> Value:
        least = FLOAT if operator is ast.Div else BOOL if operator in (ast.BitAnd, ast.BitOr, ast.BitXor) else INT
        kind = wider(wider(a.type, b.type), least)
        if operator is ast.Pow and kind is FLOAT:
            return self.c_function(a, b, name="llvm.pow.f64", arity=2)
        if operator is ast.Mod and kind is not WORD:
            return self._modulo(self.widen(a, kind), self.widen(b, kind))
        if operator is ast.FloorDiv and kind is INT:
            a, b = self.widen(a, INT), self.widen(b, INT)
            return self._divide("sdiv", self.arithmetic(ast.Sub, a, self._modulo(a, b)), b)
        return self._apply(_ARITHMETIC.get(operator, ("",) * 3), kind, kind, a, b)

    def _divide(self, instruction: str, a: Value, b: Value) -> Value:
        """By zero, it gives zero as in NumPy, where the processor would end the program."""
        by_zero = self.compare(ast.Eq, b, ZERO)
        return self.select(by_zero, ZERO, self.emit(INT, f"{instruction} {a}, {self.select(by_zero, ONE, b).text}"))

    def _modulo(self, a: Value, b: Value) -> Value:
        """Python's has the sign of b, and the processor's has the sign of a."""
        rest = self.emit(a.type, f"frem {a}, {b.text}") if a.type in FLOATS else self._divide("srem", a, b)
        opposed = self.compare(ast.NotEq, self.compare(ast.Lt, rest, ZERO), self.compare(ast.Lt, b, ZERO))
        wrong = self.arithmetic(ast.BitAnd, opposed, self.convert(rest, to=BOOL))
        return self.select(wrong, self.arithmetic(ast.Add, rest, b), rest)

    def negative(self, x: Value) -> Value:
        return self.emit(x.type, f"fneg {x}") if x.type in FLOATS else self.arithmetic(ast.Sub, ZERO, x)

    def absolute(self, x: Value) -> Value:
        if x.type is FLOAT:
            return self.c_function(x, name="llvm.fabs.f64")
        return self.select(self.compare(ast.Lt, x, ZERO), self.negative(x), x)

    def extreme(self, first: Value, second: Value, *others: Value, beats: type[ast.cmpop]) -> Value:
        return reduce(lambda best, x: self.select(self.compare(beats, x, best), x, best), (second, *others), first)

    def sign(self, x: Value) -> Value:
        above, below = self.compare(ast.Gt, x, ZERO), self.compare(ast.Lt, x, ZERO)
        return self.select(above, ONE, self.select(below, constant(-1), x))


BUILT_IN: dict[Any, Callable[..., Value]] = {
    **{getattr(math, name): partial(Instructions.c_function, name=name) for name in C_FUNCTIONS},
    **{
        function: partial(Instructions.c_function, name=f"llvm.{function.__name__}.f64")
        for function in (math.sqrt, np.floor, np.ceil, np.trunc)
    },
    **{function: partial(Instructions.convert, to=kind) for function, kind in _CASTS.items()},
    math.copysign: partial(Instructions.c_function, name="llvm.copysign.f64", arity=2),
    math.isnan: lambda code, x: code.compare(ast.NotEq, x, x),
    math.isfinite: lambda code, x: code.compare(ast.Lt, code.absolute(x), constant(math.inf)),
    abs: Instructions.absolute,
    max: partial(Instructions.extreme, beats=ast.Gt),
    min: partial(Instructions.extreme, beats=ast.Lt),
    np.sign: Instructions.sign,
}
