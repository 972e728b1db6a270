"""Interval arithmetic on arrays: bounds on an expression in many instances at once."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import evaluate
from gibbs_core.algebra.expr import COMPARISONS, Expr, is_whole_number, symbol
from gibbs_core.algebra.functions import FUNCTIONS

Interval = tuple[Any, Any]


@np.errstate(all="ignore")
def interval(e: Expr, leaf: Callable[[Expr, list[Interval]], Interval], known: dict[Expr, Interval]) -> Interval:
    """It holds every value at which e is defined. `leaf` bounds a symbol, or a pick from its indices' bounds."""
    if e not in known:
        if not e.names:
            known[e] = (evaluate(e, {}),) * 2
        elif e.op in ("sym", "pick"):
            known[e] = leaf(e, [interval(index, leaf, known) for index in e.args[2:]])
        else:
            low, high = _apply(e, [interval(arg, leaf, known) for arg in e.args])
            known[e] = np.fmax(low, -np.inf), np.fmin(high, np.inf)
    return known[e]


def product(a: Interval, b: Interval) -> Interval:
    """Zero times anything is zero."""
    corners = [np.where(np.isnan(corner := x * y), 0.0, corner) for x in _ends(a) for y in _ends(b)]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _ends(a: Interval) -> tuple[Any, ...]:
    return a[:1] if a[0] is a[1] else a


def _size(a: Interval) -> Interval:
    return np.maximum(np.maximum(a[0], -a[1]), 0.0), np.maximum(-a[0], a[1])


def _apply(e: Expr, args: list[Interval]) -> Interval:
    lows, highs = zip(*args, strict=True)
    match e.op:
        case "add":
            return sum(lows), np.where(reduce(np.minimum, highs) == -np.inf, -np.inf, sum(highs))
        case "mul":
            return reduce(product, args)
        case "or":
            return reduce(np.maximum, lows), reduce(np.maximum, highs)
        case "abs":
            return _size(args[0])
        case "_given":
            return args[0]
        case "ifelse":
            may_be_zero, may_not = (lows[0] <= 0) & (highs[0] >= 0), (lows[0] != 0) | (highs[0] != 0)
            return (
                np.minimum(np.where(may_not, lows[1], np.inf), np.where(may_be_zero, lows[2], np.inf)),
                np.maximum(np.where(may_not, highs[1], -np.inf), np.where(may_be_zero, highs[2], -np.inf)),
            )
        case "==" | "!=":
            same, meet = (highs[0] <= lows[1]) & (highs[1] <= lows[0]), (lows[0] <= highs[1]) & (lows[1] <= highs[0])
            return (1.0 * same, 1.0 * meet) if e.op == "==" else (1.0 - meet, 1.0 - same)
        case op if op in COMPARISONS:
            extremes = _at(e, [lows[0], highs[1]]), _at(e, [highs[0], lows[1]])
            return np.minimum(*extremes), np.maximum(*extremes)
    function = FUNCTIONS.get(e.op)
    if function and function.increasing:
        low, high = (_at(e, [np.clip(x, *function.domain) for x in ends]) for ends in (lows, highs))
        return low, high
    widest: Interval = function.range if function else (-np.inf, np.inf)
    low, high = widest
    if e.op == "pow":
        base = _size(args[0]) if is_whole_number(e.args[1]) and not e.args[1].value % 2 else args[0]
        corners = [np.abs(x) ** y for x in base for y in _ends(args[1])]
        low, high = (np.where(base[0] >= 0, reduce(f, corners), np.nan) for f in (np.minimum, np.maximum))
    fixed = reduce(np.logical_and, map(np.equal, lows, highs))
    if not np.any(fixed):
        return low, high
    value = _at(e, list(lows))
    return np.where(fixed, value, low), np.where(fixed, value, high)


def _at(e: Expr, values: list[Any]) -> Any:
    names = [str(k) for k in range(len(values))]
    return evaluate(Expr(e.op, tuple(map(symbol, names)), e.value), dict(zip(names, values, strict=True)))
