"""The value of an expression, with NumPy's broadcasting."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gibbs_core.algebra.expr import Expr, to_float
from gibbs_core.algebra.functions import FUNCTIONS

Array = NDArray[Any]
Values = Mapping[str, Any]

# Over the children of a node. The second argument has a 1 for each child.
OVER: dict[str, tuple[Any, float]] = {
    "sum_over": (np.add, 0.0),
    "max_over": (np.maximum, -math.inf),
    "min_over": (np.minimum, math.inf),
}
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True, eq=False)
class Lookup:
    """The value of a "cell", whose argument is a position in this array."""

    array: Array


def evaluate(e: Expr, values: Values) -> Any:
    """Undefined values are NaN, except that zero times anything is zero, as in BUGS."""
    return evaluate_all([e], values)[0]


def evaluate_all(expressions: Iterable[Expr], values: Values) -> list[Any]:
    """Several expressions, sharing the work on their common parts."""
    known: dict[Expr, Any] = {}
    with np.errstate(all="ignore"):
        return [_visit(e, values, known) for e in expressions]


def _visit(node: Expr, values: Values, known: dict[Expr, Any]) -> Any:
    """Not a closure: one that calls itself would hold the arrays until the next collection."""
    if node not in known:
        known[node] = _apply(node, [_visit(arg, values, known) for arg in node.args], values)
    return known[node]


def _apply(node: Expr, args: list[Any], values: Values) -> Any:
    match node.op:
        case "num":
            return np.float64(to_float(node.value))
        case "sym":
            return np.asarray(values[node.value], dtype=float)[()]
        case "inf":
            return np.float64(math.inf)
        case "pi":
            return np.float64(math.pi)
        case "add":
            return reduce(operator.add, args)
        case "mul":
            product = reduce(operator.mul, args)
            if np.isnan(product).any():
                return np.where(reduce(operator.or_, (arg == 0 for arg in args)), 0.0, product)[()]
            return product
        case "pow":
            return args[0] ** args[1]
        case "or":
            return reduce(np.maximum, args)
        case "cell":
            return node.value.array.take(np.asarray(args[0]).astype(np.intp), mode="clip")
        case "pick":
            state, address = args[0], args[1]
            for (stride, size), index in zip(node.value[1], args[2:], strict=True):
                address = address + stride * (np.clip(np.nan_to_num(index), 1, size) - 1)
            address = np.asarray(address).astype(np.intp)
            return state[address] if state.ndim == 1 else state[address, np.arange(state.shape[1])]
        case "after":
            return args[0]
        case op if op in OVER:
            return OVER[op][0].reduce(args[0] * args[1], axis=-1, initial=OVER[op][1])
        case op if op in _COMPARE:
            return _COMPARE[op](*args) * np.float64(1)
    return FUNCTIONS[node.op].evaluate(*args)


def normalised(logs: Array, axis: int | None = None) -> Array:
    """The probabilities that have these log weights."""
    weights = np.exp(logs - logs.max(axis=axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis=axis, keepdims=True))


def sum_of_logs(logs: Iterable[Any]) -> Any:
    """The log of a product. One factor of zero makes it zero, whatever the others are."""
    parts = list(logs)
    with np.errstate(all="ignore"):
        total = reduce(operator.add, parts, np.float64(0))
    if np.isnan(total).any():
        return np.where(reduce(operator.or_, (part == -np.inf for part in parts)), -np.inf, total)[()]
    return total
