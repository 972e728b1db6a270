"""Writing an expression as a sum of coefficient × statistic of one variable, by walking its tree."""

from __future__ import annotations

import math
from collections.abc import Set
from fractions import Fraction

from gibbs_core.algebra.expr import (
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    coefficient_and_rest,
    factors_of,
    is_whole_number,
    mul,
    number,
    symbol,
    terms_of,
    transform,
)

Statistics = dict[Expr, Expr]
_MOST_PRODUCTS = 16  # no family has this many statistics, so a longer product is left whole


def collect(e: Expr, name: str) -> Statistics:
    """The coefficient of each statistic of `name`. What is free of it is the coefficient of ONE."""
    if name not in e.names:
        return {ONE: e}
    if e.op == "add":
        return merge([collect(term, name) for term in e.args])
    if e.op == "mul":
        return _product([collect(factor, name) for factor in e.args]) or {e: ONE}
    if e.op == "pow" and is_whole_number(e.args[1]) and 2 <= e.args[1].value <= 4:
        return _product([collect(e.args[0], name)] * int(e.args[1].value)) or {e: ONE}
    if e.op == "pow" and is_whole_number(e.args[1]) and len(base := collect(e.args[0], name)) == 1:
        return {statistic ** e.args[1]: c ** e.args[1] for statistic, c in base.items()}
    if e.op == "ifelse" and name not in e.args[0].names:
        then, otherwise = collect(e.args[1], name), collect(e.args[2], name)
        return {
            statistic: call("ifelse", e.args[0], then.get(statistic, ZERO), otherwise.get(statistic, ZERO))
            for statistic in then | otherwise
        }
    return {e: ONE}


def merge(parts: list[Statistics]) -> Statistics:
    gathered: dict[Expr, list[Expr]] = {}
    for part in parts:
        for statistic, coefficient in part.items():
            gathered.setdefault(statistic, []).append(coefficient)
    return {statistic: c for statistic, terms in gathered.items() if (c := add(*terms)) != ZERO}


def _product(parts: list[Statistics]) -> Statistics | None:
    if sum(len(part.keys() - {ONE}) > 1 for part in parts) > 1:  # (f(v) - g(v))² would lose its digits, for no family
        return None
    product: Statistics = {ONE: ONE}
    for part in parts:
        if len(product) * len(part) > _MOST_PRODUCTS:
            return None
        product = merge([{s * t: c * d} for s, c in product.items() for t, d in part.items()])
    return product


def polynomial(e: Expr, name: str, degree: int) -> list[Expr] | None:
    """The coefficients of 1, v, ..., v^degree, or None if e is not such a polynomial in v."""
    statistics = collect(e, name)
    coefficients = [statistics.pop(symbol(name) ** k, ZERO) for k in range(degree + 1)]
    return None if statistics else coefficients


def tidy(e: Expr) -> Expr:
    """The same value, written more briefly where taking out or multiplying in a factor does that."""

    def rule(node: Expr) -> Expr:
        candidates = [node]
        if node.op == "add":
            candidates.append(_factor_out(node))
        elif node.op == "mul":
            for factor in node.args:
                base, exponent = base_and_exponent(factor)
                if base.op == "add" and is_whole_number(exponent):
                    candidates.append(node / factor * _factor_out(base) ** exponent)
                if factor.op == "add" and node.size < 200:
                    candidates.append(add(*(node / factor * term for term in factor.args)))
        return min(candidates, key=_length)

    return transform(e, rule)


def _length(e: Expr) -> int:
    if e.op == "num":
        return 2 if e.value.denominator == 1 else 3
    return sum(map(_length, e.args)) + (0 if e.op in ("add", "mul") else 2)


def _factor_out(e: Expr) -> Expr:
    coefficients, rests = zip(*map(coefficient_and_rest, e.args), strict=True)
    content = Fraction(math.gcd(*(c.numerator for c in coefficients)), math.lcm(*(c.denominator for c in coefficients)))
    if content.denominator > 4 and content.numerator == 1:  # 0.0001 + n reads better than (1 + 10000 n)/10000
        content = Fraction(1)
    if all(c < 0 for c in coefficients):
        content = -content
    shared = [f for f in factors_of(rests[0]) if all(f in factors_of(rest) for rest in rests[1:])]
    common = mul(number(content), *shared)
    return common * add(*(term / common for term in e.args))


def exponent_terms(exponent: Expr, variables: Set[str]) -> list[Expr]:
    """The terms of an exponent, with constant multipliers taken inside their brackets.

    A linear bracket stays whole: k(x - y) is precise where kx - ky is not.
    """
    terms: list[Expr] = []
    for term in terms_of(exponent):
        varying = [f for f in factors_of(term) if f.names & variables]
        if len(varying) == 1 and varying[0].op == "add" and not _linear(varying[0], variables):
            constant = mul(*(f for f in factors_of(term) if f is not varying[0]))
            for inner in varying[0].args:
                terms += exponent_terms(constant * inner, variables)
        else:
            terms.append(term)
    return terms


def _linear(total: Expr, variables: Set[str]) -> bool:
    varying = ([f for f in factors_of(term) if f.names & variables] for term in total.args)
    return all(len(fs) <= 1 and all(f.op == "sym" for f in fs) for fs in varying)
