"""What can be proved about an expression from the ranges of its names, by interval arithmetic."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set

import numpy as np

from gibbs_core.algebra.expr import INFINITY, Expr, is_truth, is_whole_number, to_float
from gibbs_core.algebra.functions import FUNCTIONS

Range = tuple[float, float]
INF = math.inf
ANYTHING = (-INF, INF)


class Facts:
    """The closed range of each name, and which names are integers."""

    def __init__(self, ranges: Mapping[str, Range], integers: Set[str]) -> None:
        self.ranges = ranges
        self.integers = integers
        self._known: dict[Expr, Range] = {}

    def assuming_nonnegative(self, e: Expr) -> Facts:
        facts = Facts(self.ranges, self.integers)
        facts._known = self._known | {e: (0.0, self.range(e)[1])}
        return facts

    def at_most(self, a: Expr, b: Expr) -> bool:
        return a == -INFINITY or b in (INFINITY, a) or self.nonnegative(b - a)

    def never(self, comparison: Expr) -> bool:
        """Whether a > b, or a >= b, provably fails."""
        if comparison.op not in (">", ">="):
            return False
        a, b = comparison.args
        high = -INF if a == -INFINITY or b == INFINITY else self.range(a - b)[1]
        return high <= 0 if comparison.op == ">" else high < 0

    def range(self, e: Expr) -> Range:
        """A closed interval that holds every value at which e is defined."""
        if e not in self._known:
            with np.errstate(all="ignore"):
                low, high = self._range(e, [self.range(arg) for arg in e.args])
            self._known[e] = (-INF if math.isnan(low) else low, INF if math.isnan(high) else high)
        return self._known[e]

    def nonnegative(self, e: Expr) -> bool:
        return self.range(e)[0] >= 0

    def nonpositive(self, e: Expr) -> bool:
        return self.range(e)[1] <= 0

    def integer(self, e: Expr) -> bool:
        if e.op == "sym":
            return e.value in self.integers
        if e.op == "pick":
            return e.value[0] in self.integers
        if e.op in ("after", "sum_over", "max_over", "min_over"):
            return self.integer(e.args[0])
        if e.op in ("add", "mul", "abs", "max", "min", "ifelse"):
            return all(map(self.integer, e.args))
        if e.op == "pow":
            return all(map(self.integer, e.args)) and self.nonnegative(e.args[1])
        return is_whole_number(e) or is_truth(e) or e.op in ("floor", "trunc")

    def _range(self, e: Expr, args: list[Range]) -> Range:
        match e.op:
            case "num":
                return to_float(e.value), to_float(e.value)
            case "sym":
                return self.ranges.get(e.value, ANYTHING)
            case "inf":
                return INF, INF
            case "pi":
                return math.pi, math.pi
            case "add":
                return sum(low for low, _ in args), sum(high for _, high in args)
            case "mul":
                product = args[0]
                for other in args[1:]:
                    corners = [a * b if a and b else 0.0 for a in product for b in other]
                    product = min(corners), max(corners)
                return product
            case "pow":
                return _power(args[0], args[1], e.args[1])
            case "pick":
                return self.ranges.get(e.value[0], ANYTHING)
            case "after":
                return args[0]
            case "sum_over":
                return (0.0 if args[0][0] >= 0 else -INF), (0.0 if args[0][1] <= 0 else INF)
            case "abs":
                return _absolute(args[0])
            case "ifelse":
                return min(args[1][0], args[2][0]), max(args[1][1], args[2][1])
            case "gamma" if args[0][0] >= 0:
                return 0.0, INF
            case "_gamma_sign" if args[0][0] >= 0:
                return 1.0, 1.0
        if is_truth(e):
            return 0.0, 1.0
        function = FUNCTIONS.get(e.op)
        if function is None:
            return ANYTHING
        if function.increasing:
            low, high = function.evaluate(*(np.clip(arg, *function.domain) for arg in args))
            return float(low), float(high)
        return function.range


def _absolute(r: Range) -> Range:
    return max(r[0], -r[1], 0.0), max(-r[0], r[1])


def _power(base: Range, exponent: Range, written: Expr) -> Range:
    if base[0] < 0:
        if is_whole_number(written) and written.value % 2:
            if base[1] > 0:
                return ANYTHING
            low, high = _power(_absolute(base), exponent, written)
            return -high, -low
        if is_whole_number(written):
            base = _absolute(base)
        elif written.op == "num":
            base = 0.0, max(base[1], 0.0)
        else:
            return ANYTHING
    corners = [float(np.float64(abs(b)) ** x) for b in base for x in exponent]
    return min(corners), max(corners)
