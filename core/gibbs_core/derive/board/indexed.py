"""Expressions with indices: elements of arrays, and sums and products over counters.

A counter's name is its letter, '@' and a serial number, so that none is ever captured. A number that must stay as it
was typed is a symbol, whose name is '#' and its text.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gibbs_core.algebra.expr import (
    ONE,
    ZERO,
    Expr,
    add,
    call,
    either,
    factors_of,
    mul,
    substitute,
    symbol,
    terms_of,
    walk,
)

V = symbol("~")  # the unknown whose conditional is wanted. Its name sorts after any other
DOTS = Expr("dots")
Loops = tuple[tuple[Expr, Expr], ...]  # each counter with its span, outermost first
_SERIALS = itertools.count()
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Unwritable(Exception):
    """This has no form with indices, or only one that is too long to read."""


def counter(letter: str = "") -> Expr:
    return symbol(f"{letter}@{next(_SERIALS)}")


def is_counter(name: str) -> bool:
    return "@" in name


def free_counters(e: Expr) -> set[str]:
    """Those that no sum or product within it runs over."""
    bound = (Over.of(node).counters for node in walk(e) if node.op == "over")
    return set(filter(is_counter, e.names)).difference(*bound)


def is_typed(name: str) -> bool:
    return name.startswith("#")


def typed(text: str) -> Expr:
    return symbol(f"#{text}")


def span(low: Expr, high: Expr, *, whole: bool = False) -> Expr:
    """`whole` says that it is all of an array's axis."""
    return Expr("span", (low, high), whole)


def length(extent: Expr) -> Expr:
    return extent.args[1] - extent.args[0] + 1


def element(array: Expr, indices: Sequence[Expr]) -> Expr:
    return Expr("element", (array, *indices)) if indices else array


def array_and_indices(e: Expr) -> tuple[str, tuple[Expr, ...]]:
    """The name is empty unless e is a name, or elements of one."""
    base, *indices = e.args if e.op == "element" else (e,)
    return (base.value if base.op == "sym" else ""), tuple(indices)


def function(name: str, *args: Expr) -> Expr:
    """One that the algebra leaves alone."""
    return Expr("function", args, name)


def negation(condition: Expr) -> Expr:
    if condition.op in _OPPOSITES:
        return call(_OPPOSITES[condition.op], *condition.args)
    if condition.op == "or":
        return mul(*map(negation, condition.args))
    return either(*map(negation, condition.args)) if condition.op == "mul" else ONE - condition


def grouped(e: Expr, loose: bool = False) -> Expr:
    """Kept whole, as a coefficient is, and first in a product. A `loose` one has brackets only if it is a sum.

    So x^(a - 1) at a = 3 shows its 3.
    """
    return e if e == ZERO or (e == ONE and not loose) else Expr("group", (e,), loose)


def half_exp(e: Expr) -> Expr:
    """exp(-e/2), with e kept whole."""
    return Expr("exp", (Expr("half", (e,)),))


@dataclass(frozen=True)
class Over:
    """A `body` for each pass of the loops in which the `condition` holds."""

    body: Expr
    loops: Loops = ()
    condition: Expr = ONE

    @classmethod
    def of(cls, e: Expr) -> Over:
        body, condition, *loops = e.args
        return cls(body, tuple(zip(loops[::2], loops[1::2], strict=True)), condition)

    @property
    def counters(self) -> set[str]:
        return {name.value for name, _ in self.loops}

    @property
    def frame(self) -> tuple[Expr, ...]:
        """All but the body."""
        return self.condition, *(extent for _, extent in self.loops)

    def holding(self, body: Expr) -> Over:
        return replace(self, body=body)

    def where(self, *conditions: Expr) -> Over:
        return replace(self, condition=mul(self.condition, *conditions))

    def within(self, outer: Over) -> Over:
        return Over(self.body, outer.loops + self.loops, outer.condition * self.condition)

    def substituted(self, changes: dict[Expr, Expr]) -> Over:
        loops = tuple((name, substitute(extent, changes)) for name, extent in self.loops if name not in changes)
        return Over(substitute(self.body, changes), loops, substitute(self.condition, changes))

    def fold(self, kind: str) -> Expr:
        """Their "sum", "prod", "max" or "min"."""
        if self.loops or (self.condition != ONE and kind in ("max", "min")):
            return Expr("over", (self.body, self.condition, *itertools.chain(*self.loops)), kind)
        return self.condition * self.body if kind == "sum" else self.body**self.condition

    def summed(self) -> Expr:
        """Their sum, term by term. What does not change comes outside, and a sum of ones is a count."""
        terms = []
        for term in terms_of(self.body):
            inside, outside = self._parted(factors_of(term))
            condition, always = self._parted(factors_of(self.condition))
            loops = self.loops
            for name, extent in reversed(self.loops):
                read = inside.names | condition.names | {n for _, other in loops for n in other.names}
                if name.value not in read and not extent.names & self.counters:
                    loops, outside = tuple(loop for loop in loops if loop[0] != name), outside * length(extent)
            terms.append(outside * always * Over(inside, loops, condition).fold("sum"))
        return add(*terms) if self.body != ZERO else ZERO

    def _parted(self, factors: Iterable[Expr]) -> tuple[Expr, Expr]:
        changing = [factor for factor in factors if factor.names & self.counters]
        return mul(*changing), mul(*(factor for factor in factors if factor not in changing))
