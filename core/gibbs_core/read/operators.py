"""What each operator of a density does to single numbers, with every limit kept."""

from __future__ import annotations

import math
import operator
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from lark import Token

from gibbs_core.algebra.conditions import faithful, given
from gibbs_core.algebra.expr import ZERO, Expr, add, call, either, mul, number, power, truth
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.errors import InputError
from gibbs_core.read.grammar import SUPERSCRIPTS

_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!="}
_PLAIN = str.maketrans(SUPERSCRIPTS + "⁻−", "0123456789--")


def remainder(a: Expr, b: Expr) -> Expr:
    return given(a - b * call("floor", a / b + 1e-12), truth(b))


def _number(token: Token) -> Expr:
    if token in "½⅓⅔¼¾":
        return number(Fraction(unicodedata.numeric(token)).limit_denominator(4))
    text = token.translate(_PLAIN)
    rounded = float(text)
    if math.isinf(rounded):
        raise InputError("This number is too large: the limit is about 1e308.")
    if rounded == 0 and text.lower().partition("e")[0].strip("0."):
        raise InputError("This number is too small: the limit is about 1e-308.")
    return number(Fraction(repr(rounded)))


def _either(*conditions: Expr) -> Expr:
    return truth(either(*map(truth, conditions)))


def _both(*conditions: Expr) -> Expr:
    return mul(*map(truth, conditions))


def _negate(condition: Expr) -> Expr:
    return call("==", condition, ZERO)


def _comparison(*parts: Any) -> Expr:
    """0 < x < y means what it does in a textbook."""
    steps = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
    return mul(*(call(_SPELLINGS.get(sign, str(sign)), a, b) for a, sign, b in steps))


def _sum(first: Expr, *parts: Any) -> Expr:
    return faithful(add, [first, *map(_signed, parts[::2], parts[1::2])])


def _product(first: Expr, *parts: Any) -> Expr:
    steps = list(zip(parts[::2], parts[1::2], strict=True))
    if last := max((k for k, (sign, _) in enumerate(steps, 1) if sign in ("%", "%%")), default=0):
        if last > 1:
            raise InputError("Put brackets round each side of %%, since languages differ on what comes first.")
        return _product(remainder(first, parts[1]), *parts[2:])
    if any(sign in "/÷" and e == ZERO for sign, e in steps):
        raise InputError("This divides by zero.")
    return faithful(mul, [first, *(e**-1 if sign in "/÷" else e for sign, e in steps)], shielded=True)


def _signed(sign: Token, e: Expr) -> Expr:
    return e if sign == "+" else faithful(operator.neg, [e])


def _root(e: Expr) -> Expr:
    return e**0.5


def _power(base: Expr, exponent: Expr) -> Expr:
    return faithful(power, [base, exponent])


def _factorial(e: Expr) -> Expr:
    return CALLABLE["factorial"][1](e)


def _superscript(base: Expr, digits: Token) -> Expr:
    return _power(base, _number(digits))


# By the grammar's rule. Each takes the rule's parts, with its signs among them.
OPERATORS: dict[str, Callable[..., Expr]] = {
    "formula": lambda e: e,
    "number": _number,
    "either": _either,
    "both": _both,
    "negate": _negate,
    "comparison": _comparison,
    "sum": _sum,
    "product": _product,
    "signed": _signed,
    "root": _root,
    "power": _power,
    "factorial": _factorial,
    "superscript": _superscript,
}
