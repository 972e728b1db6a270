"""Completing the square."""

from __future__ import annotations

from itertools import islice

from gibbs_core.algebra.collect import polynomial, tidy
from gibbs_core.algebra.expr import ZERO, Expr, add, coefficient_and_rest, substitute, symbol, terms_of, walk


def linear_root(e: Expr, name: str) -> tuple[Expr, Expr] | None:
    """(a, r) such that e = a (v - r), if e is affine in v."""
    line = polynomial(e, name, 1)
    if line is None or line[1] == ZERO:
        return None
    return line[1], -(line[1] ** -1) * line[0]


def precision_of(curvature: Expr) -> Expr:
    """-2a, multiplied in where that clears halves."""
    halves = any(coefficient_and_rest(term)[0].denominator > 1 for term in terms_of(curvature))
    return add(*(-2 * term for term in terms_of(curvature))) if halves else 2 * -curvature


def complete_square(e: Expr, name: str) -> tuple[Expr, Expr] | None:
    """(m, a) such that e = a (v - m)² + what is free of v, if e is quadratic in v.

    The square is completed about 0 and about each bracket (v - c) in e, and the shortest centre
    wins. That gives μ + ρ(y - μ) as a textbook has it, and expands nothing.
    """
    v = symbol(name)
    brackets = (node for node in walk(e) if node.op == "add" and (v in node.args or -v in node.args))
    anchors = [root[1] for node in islice(brackets, 3) if (root := linear_root(node, name))]
    found = []
    for anchor in dict.fromkeys([ZERO, *anchors]):
        coefficients = polynomial(substitute(e, {v: v + anchor}), name, 2)
        if coefficients is None or coefficients[2] == ZERO:
            return None
        curvature = tidy(coefficients[2])
        found.append((tidy(anchor + tidy(coefficients[1]) / precision_of(curvature)), curvature))
        if curvature.op == "add":  # several squares: their precision-weighted mean favours none of them
            break
    return min(found, key=lambda pair: pair[0].size)
