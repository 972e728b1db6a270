"""Working out many candidate states at once, as the columns of a matrix.

A recursion takes a step for each of its nodes, however few they are, so its formulas are prepared once.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import COMPARISONS, Expr, symbol
from gibbs_core.algebra.functions import FUNCTIONS
from gibbs_core.model.graph import Schedule
from gibbs_core.model.plates import Columns, Plate, Unit, as_computed

Formula = Callable[[Array, Any], Any]  # of the states and some rows, or one row's number

DEEP = 8  # a plate that takes more steps than this is a recursion
_MOST_NUMBERS = 4_000_000
_OPERATORS = {"add": operator.add, "mul": operator.mul, "pow": operator.pow}


def batches(count: int, size: int) -> Iterator[slice]:
    """Splits `count` states of `size` numbers into as many at a time as take little memory."""
    width = max(1, _MOST_NUMBERS // size)
    return (slice(first, first + width) for first in range(0, count, width))


def copies(state: Array, count: int) -> Array:
    return np.repeat(state[:, None], count, axis=1)


def briefly(rows: Array) -> Any:
    """One row is far quicker to index by its number."""
    return int(rows[0]) if len(rows) == 1 else rows


def formulas(exprs: Sequence[Expr], columns: Columns, deep: bool) -> Formula:
    """Gives a list of the expressions' values, which may need broadcasting."""

    def plain(states: Array, rows: Any) -> list[Array]:
        found = columns.evaluate(exprs, states, np.atleast_1d(rows))
        return [values[0] for values in found] if isinstance(rows, int) else found

    if not deep or any(e.size > 60 for e in exprs):
        return plain
    parts = [_prepared(e, columns) for e in exprs]
    computed = [k for k, e in enumerate(exprs) if e.names and e.args]

    def quick(states: Array, rows: Any) -> list[Array]:
        found = [part(states, rows) for part in parts]
        # Only the plain way knows that zero times an undefined value is zero.
        return plain(states, rows) if any(np.count_nonzero(np.isnan(found[k])) for k in computed) else found

    return quick


def _prepared(e: Expr, columns: Columns) -> Formula:
    if not e.names:
        value = evaluate(e, {})
        return lambda *_: value
    if e.op == "sym" and e.value in columns.slots:
        addresses = columns.slots[e.value]
        return lambda states, rows: states[addresses[rows]]
    if e.op == "sym":
        data = columns.data[e.value][:, None]
        return lambda _, rows: data[rows]
    if e.op in _OPERATORS:
        return reduce(lambda a, b: _applied(_OPERATORS[e.op], a, b), (_prepared(arg, columns) for arg in e.args))
    if e.op in COMPARISONS:
        compared = Expr(e.op, (symbol("a"), symbol("b")))
        return _applied(lambda a, b: evaluate(compared, {"a": a, "b": b}), *(_prepared(arg, columns) for arg in e.args))
    if e.op in FUNCTIONS:
        function, args = FUNCTIONS[e.op].evaluate, [_prepared(arg, columns) for arg in e.args]
        return lambda states, rows: function(*[arg(states, rows) for arg in args])
    plain = formulas([e], columns, deep=False)
    return lambda states, rows: plain(states, rows)[0]


def _applied(function: Callable[[Any, Any], Any], a: Formula, b: Formula) -> Formula:
    return lambda states, rows: function(a(states, rows), b(states, rows))


def computations(schedule: Schedule) -> list[tuple[Callable[[Array, Any], None], Any]]:
    """For each step, a function of the states and the rows, and the rows to give it."""

    def computer(unit: Unit, deep: bool) -> Callable[[Array, Any], None]:
        if not isinstance(unit, Plate):
            return unit.compute
        values, targets = formulas([as_computed(unit.exprs[0])], unit.columns, deep), unit.targets

        def compute(states: Array, rows: Any) -> None:
            states[targets[rows]] = values(states, rows)[0]

        return compute

    computers = {unit: computer(unit, steps > DEEP) for unit, steps in Counter(unit for unit, _ in schedule).items()}
    return [(computers[unit], briefly(rows) if isinstance(unit, Plate) else rows) for unit, rows in schedule]
