"""Immutable expression trees, and the constructors that keep them in a normal form.

The constructors flatten sums and products and collect like terms. They never expand a product
of sums: that is slow, and it loses precision far from zero. Terms keep the order in which they
were written, although order plays no part in equality.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Set
from fractions import Fraction
from functools import lru_cache
from operator import is_
from typing import Any

from gibbs_core.errors import InputError

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_MOST_BITS = 2200  # any float, written as a fraction, fits
_NO_NAMES: frozenset[str] = frozenset()


class Expr:
    """A node: `op` is "num", "sym", "add", "mul", "pow", a comparison or a function's name."""

    __slots__ = ("_hash", "_key", "args", "depth", "names", "op", "size", "value")

    def __init__(self, op: str, args: tuple[Expr, ...] = (), value: Any = None) -> None:
        self.op = op
        self.args = args
        self.value = value
        names, size, depth = frozenset((value,)) if op == "sym" else _NO_NAMES, 1, 0
        for arg in args:  # deriving makes so many nodes that this is its inner loop
            if not arg.names <= names:
                names = names | arg.names if names else arg.names
            size += arg.size
            if arg.depth > depth:
                depth = arg.depth
        self.names: frozenset[str] = names
        self.size: int = args[0].size if op == "_given" else size
        self.depth: int = 1 + depth
        self._key: tuple[Any, ...] = (op, frozenset(args) if op in ("add", "mul") else args, value)
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Expr) or self._hash != other._hash:
            return False
        if self._key is not other._key and self._key != other._key:
            return False
        self._key = other._key  # so that parts which are used many times are compared only once
        return True

    def __repr__(self) -> str:
        return f"{self.op}{self.args}" if self.value is None else str(self.value)

    def __add__(self, other: Operand) -> Expr:
        return add(self, _wrap(other))

    def __radd__(self, other: Operand) -> Expr:
        return add(_wrap(other), self)

    def __sub__(self, other: Operand) -> Expr:
        return add(self, -_wrap(other))

    def __rsub__(self, other: Operand) -> Expr:
        return add(_wrap(other), -self)

    def __mul__(self, other: Operand) -> Expr:
        return mul(self, _wrap(other))

    def __rmul__(self, other: Operand) -> Expr:
        return mul(_wrap(other), self)

    def __truediv__(self, other: Operand) -> Expr:
        return mul(self, _wrap(other) ** -1)

    def __rtruediv__(self, other: Operand) -> Expr:
        return mul(_wrap(other), self**-1)

    def __pow__(self, other: Operand) -> Expr:
        return power(self, _wrap(other))

    def __neg__(self) -> Expr:
        return mul(MINUS_ONE, self)


Operand = Expr | int | float | Fraction


def number(value: int | float | Fraction) -> Expr:
    return _ratio(*(value if isinstance(value, int | float | Fraction) else Fraction(value)).as_integer_ratio())


@lru_cache(4096)
def _ratio(numerator: int, denominator: int) -> Expr:
    exact = Fraction(numerator, denominator)
    if _bits(exact) > _MOST_BITS:
        try:
            exact = Fraction(float(exact))
        except OverflowError:
            raise InputError("A number here is too large: the limit is about 1e308.") from None
    return Expr("num", value=exact)


def symbol(name: str) -> Expr:
    return Expr("sym", value=name)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _wrap(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else number(value)


ZERO, ONE, MINUS_ONE, HALF = number(0), number(1), number(-1), number(0.5)
INFINITY, PI = Expr("inf"), Expr("pi")


def is_whole_number(e: Expr) -> bool:
    return e.op == "num" and e.value.denominator == 1


def is_truth(e: Expr) -> bool:
    """Whether the value is always 0 or 1."""
    return e.op in COMPARISONS or e.op == "or" or (e.op == "mul" and all(map(is_truth, e.args)))


def terms_of(e: Expr) -> tuple[Expr, ...]:
    return e.args if e.op == "add" else (e,)


def factors_of(e: Expr) -> tuple[Expr, ...]:
    return e.args if e.op == "mul" else (e,)


def base_and_exponent(e: Expr) -> tuple[Expr, Expr]:
    return (e.args[0], e.args[1]) if e.op == "pow" else (e, ONE)


def coefficient_and_rest(e: Expr) -> tuple[Fraction, Expr]:
    """3xy is (3, xy)."""
    if e.op == "num":
        return e.value, ONE
    if e.op == "mul" and e.args[0].op == "num":
        return e.args[0].value, e.args[1] if len(e.args) == 2 else Expr("mul", e.args[1:])
    return ONE.value, e


def _is_negative(term: Expr) -> bool:
    first = factors_of(term)[0]
    return first.op == "num" and first.value.numerator < 0


def add(*operands: Expr) -> Expr:
    alike: dict[Expr, list[Expr]] = {}
    for operand in operands:
        for term in terms_of(operand):
            alike.setdefault(coefficient_and_rest(term)[1], []).append(term)
    terms = []
    for rest, same in alike.items():
        if len(same) == 1 and rest.op != "add" and same[0] != ZERO:
            terms.append(same[0])
        elif c := sum(coefficient_and_rest(term)[0] for term in same):
            terms.append(rest if c == 1 else mul(number(c), rest))
    if any(term.op == "add" for term in terms):  # 2(a + b) - (a + b) leaves a sum in a sum
        return add(*terms)
    return Expr("add", tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO


def mul(*operands: Expr) -> Expr:
    coefficient = ONE
    powers: dict[Expr, list[Expr]] = {}
    for operand in operands:
        for factor in factors_of(operand):
            if factor.op == "num":
                coefficient = factor if coefficient is ONE else number(coefficient.value * factor.value)
            else:
                powers.setdefault(base_and_exponent(factor)[0], []).append(factor)
    if coefficient == ZERO:
        return ZERO
    factors = [
        same[0] if len(same) == 1 else power(base, add(*(base_and_exponent(f)[1] for f in same)))
        for base, same in powers.items()
    ]
    if any(factor.op in ("mul", "num") for factor in factors) or len(set(factors)) < len(factors):
        return mul(coefficient, *factors)
    for i, factor in enumerate(factors):  # -(a + b)/2, rather than (-a - b)/2
        if factor.op == "add" and all(map(_is_negative, factor.args)):
            factors[i] = add(*(-term for term in factor.args))
            return mul(number(-coefficient.value), *factors)
    if coefficient == MINUS_ONE and len(factors) == 1 and factors[0].op == "add":
        return add(*(-term for term in factors[0].args))
    if coefficient != ONE or not factors:
        factors.insert(0, coefficient)
    return Expr("mul", tuple(factors)) if len(factors) > 1 else factors[0]


def power(base: Expr, exponent: Expr) -> Expr:
    """Only rewrites that hold for either sign of the base: (x²)^0.5 is left as it is."""
    if exponent == ZERO or base == ONE:
        return ONE
    if exponent == ONE or (is_truth(base) and exponent.op == "num" and exponent.value > 0):
        return base
    if base.op == "exp":
        return call("exp", base.args[0] * exponent)
    if is_whole_number(exponent):
        if base.op == "num" and (base.value or exponent.value > 0):
            if _bits(base.value) * abs(exponent.value) < 1000 or exponent == MINUS_ONE:
                return number(base.value ** int(exponent.value))
        elif base.op == "pow":
            return power(base.args[0], base.args[1] * exponent)
        elif base.op == "mul":
            return mul(*(power(factor, exponent) for factor in base.args))
    return Expr("pow", (base, exponent))


def call(name: str, *args: Expr) -> Expr:
    """A function or a comparison."""
    first = args[0]
    if name == "exp" and first == ZERO:
        return ONE
    if name == "log" and first == ONE:
        return ZERO
    if name == "log" and first.op == "exp":
        return first.args[0]
    if name in ("max", "min") and len(args := tuple(dict.fromkeys(args))) == 1:
        return first
    if name == "ifelse" and (args[1] == args[2] or first == ONE):
        return args[1]
    if (name == "_given" and args[1] == ONE) or (name == "!=" and is_truth(first) and args[1] == ZERO):
        return first
    if name in ("!=", ">") and first.op == "exp" and args[1] == ZERO:  # which an underflow must not decide
        return Expr(name, (first.args[0], -INFINITY))
    if name == "_given" and first.op == name:
        return Expr(name, (first.args[0], first.args[1] * args[1]))
    if name == "abs" and first.op == "num":
        return number(abs(first.value))
    return Expr(name, args)


def truth(e: Expr) -> Expr:
    """1 where e is not 0, and 0 where it is."""
    return e if is_truth(e) or e in (ZERO, ONE) else call("!=", e, ZERO)


def either(*conditions: Expr) -> Expr:
    possible = tuple(dict.fromkeys(p for c in conditions for p in (c.args if c.op == "or" else (c,)) if p != ZERO))
    if ONE in possible:
        return ONE
    return Expr("or", possible) if len(possible) > 1 else possible[0] if possible else ZERO


_BUILDERS: dict[str, Callable[..., Expr]] = {"add": add, "mul": mul, "pow": power}


def rebuild(e: Expr, args: tuple[Expr, ...]) -> Expr:
    """The same operation on other arguments."""
    if all(map(is_, args, e.args)):
        return e
    if e.op in _BUILDERS:
        return _BUILDERS[e.op](*args)
    return call(e.op, *args) if e.value is None else Expr(e.op, args, e.value)


def transform(e: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply a rule to every node, leaves first."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            done[node] = rule(rebuild(node, tuple(map(visit, node.args))))
        return done[node]

    return visit(e)


def substitute(e: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replace each part once. What is put in is not searched again."""
    done = dict(replacements)

    def visit(node: Expr) -> Expr:
        if node not in done:
            done[node] = rebuild(node, tuple(map(visit, node.args)))
        return done[node]

    return visit(e)


def hoist(e: Expr, varying: Set[str], stand_in: Callable[[Expr], Expr]) -> Expr:
    """Replace each largest part that mentions none of `varying`. Such operands of one sum or product are one part."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            fixed = tuple(arg for arg in node.args if arg.names.isdisjoint(varying))
            if node.names.isdisjoint(varying):
                done[node] = stand_in(node) if node.args and node.names else node
            elif node.op == "after":  # what it holds changes with the variable, though it does not mention it
                done[node] = node
            elif node.op in ("add", "mul") and len(fixed) > 1:
                parts = (Expr(node.op, fixed), *(arg for arg in node.args if arg not in fixed))
                done[node] = (add if node.op == "add" else mul)(*map(visit, parts))
            else:
                done[node] = rebuild(node, tuple(map(visit, node.args)))
        return done[node]

    return visit(e)


def walk(e: Expr) -> Iterator[Expr]:
    """Each distinct node once, parents first, from left to right."""
    seen: set[Expr] = set()
    stack = [e]
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            stack.extend(reversed(node.args))


def to_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
