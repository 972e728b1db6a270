"""From a parse tree to an expression, with every name looked up and every limit kept."""

from __future__ import annotations

import math
import operator
import re
import unicodedata
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from lark import Token, Tree

from gibbs_core.algebra.conditions import faithful, plain
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    PI,
    ZERO,
    Expr,
    add,
    call,
    either,
    mul,
    number,
    power,
    symbol,
    truth,
)
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.errors import InputError, Place, listing, suggestion
from gibbs_core.model.model import Model
from gibbs_core.read.grammar import SUPERSCRIPTS, Passage

MOST_PARTS = 20_000
MOST_DEPTH = 60

_CONSTANTS = {"pi": PI, "π": PI, "e": call("exp", ONE), "inf": INFINITY, "Inf": INFINITY, "∞": INFINITY}
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!="}
_PLAIN = str.maketrans(SUPERSCRIPTS + "⁻−", "0123456789--")
_TOO_DEEP = f"This is nested more than {MOST_DEPTH} deep."


class Builder:
    """Builds the expressions of one file, and remembers where each was first written."""

    def __init__(self, scope: Mapping[str, Expr], later: Mapping[str, int] | None = None) -> None:
        self.scope = dict(scope)
        self.later = later or {}  # names that the file declares, and on which line
        self.arrays = {name[: name.index("[") + 1] for name in scope if "[" in name}
        self.places: dict[Expr, Place] = {}

    def build(self, tree: Tree[Token], passage: Passage) -> Expr:
        return plain(self.as_written(tree, passage))

    def as_written(self, tree: Tree[Token], passage: Passage, depth: int = 0) -> Expr:
        """With the conditions that simplifying would lose. See `algebra.conditions`."""
        try:
            if depth > 3 * MOST_DEPTH:
                raise InputError(_TOO_DEEP)
            parts = [c if isinstance(c, Token) else self.as_written(c, passage, depth + 1) for c in tree.children]
            if sum(part.size for part in parts if isinstance(part, Expr)) > MOST_PARTS:
                raise InputError(f"With every `let` written out, this has more than {MOST_PARTS:,} parts.")
            built: Expr = getattr(self, f"_{tree.data}")(*parts)
            if built.depth > MOST_DEPTH:
                raise InputError(_TOO_DEEP)
        except InputError as error:
            culprit: Any = tree.children[0] if tree.data == "call" else tree
            raise InputError(error.cause, error.place or passage.place_of(culprit)) from None
        for key in {built, built.args[0] if built.op == "_given" else built} - self.places.keys():
            self.places[key] = passage.place_of(tree)
        return built

    def _formula(self, e: Expr) -> Expr:
        return e

    def _number(self, token: Token) -> Expr:
        if token in "½⅓⅔¼¾":
            return number(Fraction(unicodedata.numeric(token)).limit_denominator(4))
        text = token.translate(_PLAIN)
        rounded = float(text)
        if math.isinf(rounded):
            raise InputError("This number is too large: the limit is about 1e308.")
        if rounded == 0 and text.lower().partition("e")[0].strip("0."):
            raise InputError("This number is too small: the limit is about 1e-308.")
        return number(Fraction(repr(rounded)))

    def _name(self, token: Token) -> Expr:
        name = str(token)
        if name in self.scope:
            return self.scope[name]
        if name in self.later:
            raise InputError(f"'{name}' is used before it is declared, on line {self.later[name]}.")
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        for cut in range(1, min(len(name), 40)):
            if name[:cut] in self.scope and (name[cut:] in self.scope or name[cut:] in CALLABLE):
                raise InputError(f"Unknown name '{name}'. To multiply, write '{name[:cut]}*{name[cut:]}'.")
        if name in CALLABLE:
            raise InputError(f"'{name}' is a function and needs brackets: {name}(...).")
        hint = suggestion(name, self.scope) or " Declare it with `var` or `param`."
        raise InputError(f"Unknown name '{name}'.{hint}")

    def _call(self, token: Token, *args: Expr) -> Expr:
        name = str(token)
        if name not in CALLABLE or f"{name}[" in self.arrays:
            element = f"{name}[{','.join(str(arg.value) for arg in args)}]"
            if element in self.scope:
                return self.scope[element]
            if f"{name}[" in self.arrays:
                raise InputError(f"{element} is not among the recorded nodes.")
            if name in self.scope or name in _CONSTANTS:
                raise InputError(f"'{name}' is not a function. To multiply, write '{name}*(...)'.")
            if re.fullmatch("d(norm|gamma|beta|exp|pois|bin|binom|unif)", name):
                raise InputError(
                    f"'{name}' is not a function here. Write the density's own formula, or use a BUGS model."
                )
            raise InputError(f"Unknown function '{name}'.{suggestion(name, CALLABLE)}")
        arity, build = CALLABLE[name]
        if arity not in (None, len(args)):
            raise InputError(f"{name} takes {arity} argument{'s' * (arity != 1)}, not {len(args)}.")
        return build(*args) if name == "ifelse" else faithful(build, args, shielded=name == "prod")

    def _either(self, *conditions: Expr) -> Expr:
        return truth(either(*map(truth, conditions)))

    def _both(self, *conditions: Expr) -> Expr:
        return mul(*map(truth, conditions))

    def _negate(self, condition: Expr) -> Expr:
        return call("==", condition, ZERO)

    def _comparison(self, *parts: Any) -> Expr:
        """0 < x < y means what it does in a textbook."""
        steps = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
        return mul(*(call(_SPELLINGS.get(sign, str(sign)), a, b) for a, sign, b in steps))

    def _sum(self, first: Expr, *parts: Any) -> Expr:
        return faithful(add, [first, *map(self._signed, parts[::2], parts[1::2])])

    def _product(self, first: Expr, *parts: Any) -> Expr:
        steps = list(zip(parts[::2], parts[1::2], strict=True))
        if any(sign in "/÷" and e == ZERO for sign, e in steps):
            raise InputError("This divides by zero.")
        return faithful(mul, [first, *(e**-1 if sign in "/÷" else e for sign, e in steps)], shielded=True)

    def _signed(self, sign: Token, e: Expr) -> Expr:
        return e if sign == "+" else faithful(operator.neg, [e])

    def _root(self, e: Expr) -> Expr:
        return e**0.5

    def _power(self, base: Expr, exponent: Expr) -> Expr:
        return faithful(power, [base, exponent])

    def _factorial(self, e: Expr) -> Expr:
        return CALLABLE["factorial"][1](e)

    def _superscript(self, base: Expr, digits: Token) -> Expr:
        return self._power(base, self._number(digits))


def read_formula(text: str, model: Model) -> Expr:
    """An expression of a model's variables and parameters. `sex == male` and `sex[male]` both test a label."""
    if len(text) > 10_000:
        raise InputError("An expression may have at most 10,000 characters.")
    names = [*(p.name for p in model.parameters), *(v.name for v in model.variables if not v.labels)]
    scope = {name: symbol(name) for name in names}
    for v in model.variables:
        for k, label in sorted(enumerate(v.labels), key=lambda item: -len(item[1])):
            word = rf"""["']?{re.escape(label)}["']?"""
            for op, form in (
                ("==", rf"==\s*{word}(?![\w.])|\[\s*{word}\s*\]"),
                ("!=", rf"!=\s*{word}(?!\w)"),
            ) * (label in text):
                stand_in = f"_label{len(scope)}"
                scope[stand_in] = call(op, symbol(v.name), number(k))
                text = re.sub(rf"(?<!\w){re.escape(v.name)}\s*(?:{form})", stand_in, text)
    passage = Passage(text)
    for v in model.variables:
        if (
            v.labels
            and v.name not in model.definitions
            and (found := re.search(rf"(?<!\w){re.escape(v.name)}(?!\w)", text))
        ):
            cause = f"Compare {v.name} with one of its labels ({listing(v.labels)}), as in {v.name} == {v.labels[0]}."
            raise InputError(cause, passage.place(*found.span()))
    return Builder(scope | dict(model.definitions)).build(passage.parse("formula"), passage)
