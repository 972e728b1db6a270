"""Long sums and products that would overflow or underflow, though their logs are ordinary numbers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, ZERO, Expr, call
from gibbs_core.model.cells import ZERO_AT, ragged
from gibbs_core.model.statements import Statement, Term
from gibbs_core.read.bugs.elementwise import law_of_function
from gibbs_core.read.bugs.scope import Scope


def _within(terms: Iterable[Term], statements: tuple[Statement, ...]) -> set[Term]:
    """The terms' parts, and those of the formulas that they read, at any remove."""
    found: set[Term] = set()
    waiting, formulas = list(terms), [s for s in statements if not s.random]
    while waiting:
        found.update(part for term in waiting for part in term.walk())
        names = set().union(*(term.names for term in waiting))
        waiting = [s.value for s in formulas if s.name in names and s.value not in found]
    return found


@lru_cache(1)
def _logged(statements: tuple[Statement, ...]) -> set[Term]:
    logs = (t for s in statements for t in s.value.walk() if t.op == "call" and t.value in ("log", "ln"))
    return _within(logs, statements)


@lru_cache(1)
def _divisors(statements: tuple[Statement, ...]) -> set[Term]:
    return _within((t for s in statements for t in s.value.walk() if t.value == "unary /"), statements)


def is_exponential(term: Term, statements: tuple[Statement, ...]) -> bool:
    """Whether it is exp(...), or a multiple of that, as the weights in a softmax are."""
    if term.op == "call":
        return term.value == "exp" or (
            term.value == "*"
            and any(is_exponential(arg, statements) for arg in term.args)
            and all(arg.value != "unary /" for arg in term.args)
        )
    others = tuple(s for s in statements if s.name != term.value)
    return any(is_exponential(s.value, others) for s in statements if s.name == term.value and not s.random)


def needs_logs(term: Term, statements: tuple[Statement, ...]) -> bool:
    """Logs are slower, and are not exact for counts. They are for a likelihood, a softmax, and where a log is taken."""
    calls = {part.value for part in _within([term], statements) if part.op == "call"}
    divides = term.place == term.args[0].place  # the total of a dcat's weights, which is not in the text
    densities = any(name[0] == "d" and law_of_function(name) for name in calls)
    if term.value == "sum" and is_exponential(term.args[0], statements) and (divides or term in _divisors(statements)):
        return True
    if term not in _logged(statements):
        return term.value == "prod" and densities
    return term.value == "prod" or densities or "exp" in calls


def in_logs(op: str, scope: Scope, inputs: Array, lengths: Array) -> tuple[Array, Array]:
    """The addresses of m and s such that each instance's "sum" or "prod" is s × exp(m)."""
    each = scope.fresh(len(inputs))
    value: Expr = each.slot(inputs)
    logs = each.addresses(call("log", call("abs", value)))
    if op == "prod":
        signs = each.addresses((1 - 2 * call("<", value, ZERO)) * call("!=", each.slot(logs), -INFINITY))
        return scope.reduce("sum", lengths, logs), scope.reduce("prod", lengths, signs)
    nothing = scope.assembly.cells.constants(np.array([-np.inf]))[0]
    tables = np.full((2, scope.size, lengths.max()), np.array([nothing, ZERO_AT])[:, None, None])
    rows, positions = ragged(lengths)
    tables[:, rows, positions] = logs, inputs
    top, total = scope.apply("scaled_sum", np.hstack(list(tables))).T
    return top, total
