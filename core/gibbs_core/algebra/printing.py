"""Expressions as text that parses again, as text with numbers filled in, and as LaTeX."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction

from gibbs_core.algebra.evaluate import OVER, Values
from gibbs_core.algebra.expr import (
    COMPARISONS,
    HALF,
    ONE,
    Expr,
    base_and_exponent,
    call,
    coefficient_and_rest,
    factors_of,
    to_float,
)

COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)
_GREEK = {
    name: unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"
    )
    for name in re.findall(
        r"\w+",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
        "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
    )
}
Piece = tuple[str, int]  # printed text, and how tightly it binds


def figure(value: float, digits: int = 4) -> str:
    """A number for people to read, with a true minus sign."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if math.isnan(value):
        return "undefined"
    if 10**digits <= abs(value) < 1e11:
        text = f"{value:.0f}" if value == round(value) else f"{value:.2f}"
    else:
        text = re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}")
    return text.replace("-", "−")


def name_parts(name: str) -> tuple[str, str]:
    """`mu_x` is (μ, x), `x1` is (x, 1) and `rate` is (rate, ''). `theta[2]` is (θ, 2)."""
    if element := re.fullmatch(r"([\w.]+)\[(.+)\]", name):
        stem, subscript = name_parts(element[1])
        return stem, ",".join(filter(None, (subscript, element[2].replace(" ", ""))))
    if not name[:1].isalpha():
        return name, ""
    stem, subscript = re.fullmatch(r"(.+?)(?:_(.+)|(\d*))", name, re.S).group(1, 2)  # type: ignore[union-attr]
    subscript = subscript or name[len(stem) :]
    if len(stem) > 1 and stem not in _GREEK:
        return name, ""
    return _GREEK.get(stem, stem), _GREEK.get(subscript, subscript)


# Functions that are there only to keep digits, as a reader would write them.
_SPELT_OUT: dict[str, Callable[..., Expr]] = {
    "_log_add": lambda a, b: call("log", call("exp", a) + call("exp", b)),
    "_log1p": lambda x: call("log", ONE + x),
    "_expm1": lambda x: call("exp", x) - ONE,
    "_log_rising": lambda r, x: call("lgamma", r + x) - call("lgamma", r),
}


class TextPrinter:
    """The language of density files."""

    minus, times = "-", "*"
    digits, most_below = 15, 10**6  # a fraction with a larger denominator is written as a decimal

    def __call__(self, e: Expr) -> str:
        return self.piece(e)[0]

    def piece(self, e: Expr) -> Piece:
        if e.op in _SPELT_OUT:
            return self.piece(_SPELT_OUT[e.op](*e.args))
        if e.op == "sym":
            return self.symbol(e.value)
        if e.op == "add":
            return self.sum(e)
        if e.op in ("num", "mul", "pow"):
            return self.product(e)
        if e.op in COMPARISONS or e.op == "or":
            return self.comparison(e)
        return self.function(e)

    def operand(self, e: Expr, least: int) -> str:
        return self.wrap(self.piece(e), least)

    def wrap(self, piece: Piece, least: int) -> str:
        return piece[0] if piece[1] >= least else self.brackets(piece[0])

    def brackets(self, text: str) -> str:
        return f"({text})"

    def symbol(self, name: str) -> Piece:
        return name, ATOM

    def number(self, value: Fraction) -> Piece:
        return re.sub(r"e\+?(-?)0*", r"e\1", f"{to_float(value):.{self.digits}g}"), ATOM

    def term_rank(self, term: Expr) -> int:
        return {"sym": 0, "num": 2}.get(term.op, 1)

    def factor_rank(self, factor: Expr) -> tuple[int, str]:
        base, exponent = base_and_exponent(factor)
        return (0, base.value) if base.op == "sym" and exponent.op == "num" else (1, "")

    def summand(self, e: Expr) -> str:
        return self.operand(e, PRODUCT)

    def sum(self, e: Expr) -> Piece:
        terms = sorted(e.args, key=self.term_rank)
        leader = next((term for term in terms if coefficient_and_rest(term)[0] > 0), terms[0])
        terms.remove(leader)
        text = self.operand(leader, SUM)
        for term in terms:
            if coefficient_and_rest(term)[0] < 0:
                text += f" {self.minus} {self.summand(-term)}"
            else:
                text += f" + {self.summand(term)}"
        return text, SUM

    def product(self, e: Expr) -> Piece:
        coefficient, rest = coefficient_and_rest(e)
        size = abs(coefficient)
        above: list[Piece] = []
        below: list[Piece] = []
        decimal = 10**20 % size.denominator == 0
        if size.denominator > self.most_below or (decimal and (rest == ONE or size.numerator > 1)):
            above.append(self.number(size))
        else:
            above += [self.number(Fraction(size.numerator))] * (size.numerator != 1)
            below += [self.number(Fraction(size.denominator))] * (size.denominator != 1)
        for factor in sorted(factors_of(rest), key=self.factor_rank) if rest != ONE else ():
            base, exponent = base_and_exponent(factor)
            if exponent.op == "num" and exponent.value < 0:
                below.append(self.power(base, -exponent))
            else:
                above.append(self.power(base, exponent))
        top = self.join(above or [self.number(Fraction(1))])
        piece = self.fraction(top, self.join(below)) if below else top
        return (self.minus + self.wrap(piece, PRODUCT), SUM) if coefficient < 0 else piece

    def join(self, pieces: list[Piece]) -> Piece:
        if len(pieces) == 1:
            return pieces[0]
        return self.times.join(self.wrap(piece, PRODUCT) for piece in pieces), PRODUCT

    def fraction(self, top: Piece, bottom: Piece) -> Piece:
        return f"{self.wrap(top, PRODUCT)}/{self.wrap(bottom, POWER)}", PRODUCT

    def power(self, base: Expr, exponent: Expr) -> Piece:
        if exponent == ONE:
            return self.piece(base)
        return self.root(base) if exponent == HALF else (self.raised(base, exponent), POWER)

    def root(self, base: Expr) -> Piece:
        return f"sqrt({self(base)})", ATOM

    def raised(self, base: Expr, exponent: Expr) -> str:
        return f"{self.operand(base, ATOM)}^{self.operand(exponent, ATOM)}"

    def comparison(self, e: Expr) -> Piece:
        sides = (self.operand(arg, SUM) for arg in e.args)
        return f" {'||' if e.op == 'or' else e.op} ".join(sides), COMPARISON

    def function(self, e: Expr) -> Piece:
        if e.op == "cell":
            return "table", ATOM
        if e.op in ("after", "_given"):
            return self.piece(e.args[0])
        if e.op == "pick":
            return f"{self.symbol(e.value[0])[0]}[{', '.join(map(self, e.args[2:]))}]", ATOM
        if e.op in OVER:
            return f"{e.op[:3]}({self(e.args[0])})", ATOM
        return (f"{e.op.lstrip('_')}({', '.join(map(self, e.args))})" if e.args else e.op), ATOM


class FilledPrinter(TextPrinter):
    """A formula with the current numbers in place of its names."""

    minus, times = "−", " × "
    digits, most_below = 4, 12

    def __init__(self, values: Values) -> None:
        self.values = values

    def symbol(self, name: str) -> Piece:
        if name not in self.values:
            return name, ATOM
        value = float(self.values[name])
        return figure(value), SUM if value < 0 else ATOM

    def function(self, e: Expr) -> Piece:
        """The algebra writes abs(a) wherever a parameter has no range, which is only clutter once a is a number."""
        plain = e.op == "abs" and e.args[0].op == "sym" and self.values.get(e.args[0].value, -1) >= 0
        return self.piece(e.args[0]) if plain else super().function(e)

    def root(self, base: Expr) -> Piece:
        return f"√{self.operand(base, ATOM)}", POWER

    def raised(self, base: Expr, exponent: Expr) -> str:
        if exponent.op == "num" and exponent.value in (2, 3):
            return self.operand(base, ATOM) + "²³"[int(exponent.value) - 2]
        return super().raised(base, exponent)


_LATEX_COMPARISONS = {"<": "<", "<=": r"\le", ">": ">", ">=": r"\ge", "==": "=", "!=": r"\ne", "or": r"\lor"}
_LATEX_FUNCTIONS = {
    "gamma": r"\Gamma",
    "lgamma": r"\log\Gamma",
    "phi": r"\Phi",
    "ilogit": r"\operatorname{logit}^{-1}",
    "_log_phi": r"\log\Phi",
    **{name: f"\\{name}" for name in ("exp", "log", "sin", "cos", "tan", "max", "min")},
}
_LATEX_GREEK = {letter: f"\\{name}" for name, letter in _GREEK.items()}


def latex_name(name: str) -> str:
    """A user's name as LaTeX. Nothing in it can act as a command."""

    def word(text: str) -> str:
        if text in _LATEX_GREEK:
            return _LATEX_GREEK[text]
        if re.fullmatch(r"(\w|\d+)(,(\w|\d+))*", text) and "_" not in text:
            return text
        return r"\text{" + re.sub(r"[\\{}$&#^~%<>\n]", " ", text).replace("_", r"\_") + "}"

    stem, subscript = name_parts(name)
    return f"{word(stem)}_{{{word(subscript)}}}" if subscript else word(stem)


class LatexPrinter(TextPrinter):
    times = r"\, "

    def brackets(self, text: str) -> str:
        return rf"\left({text}\right)" if r"\frac" in text or r"\binom" in text else f"({text})"

    def symbol(self, name: str) -> Piece:
        return latex_name(name), ATOM

    def number(self, value: Fraction) -> Piece:
        digits, _, exponent = super().number(value)[0].partition("e")
        if not exponent:
            return digits, ATOM
        return (f"10^{{{exponent}}}" if digits == "1" else rf"{digits} \times 10^{{{exponent}}}"), PRODUCT

    def join(self, pieces: list[Piece]) -> Piece:
        text, binding = super().join(pieces)
        return re.sub(r"\\, (?=\d)", r" \\cdot ", text), binding

    def fraction(self, top: Piece, bottom: Piece) -> Piece:
        return rf"\frac{{{top[0]}}}{{{bottom[0]}}}", PRODUCT

    def root(self, base: Expr) -> Piece:
        return rf"\sqrt{{{self(base)}}}", POWER

    def raised(self, base: Expr, exponent: Expr) -> str:
        return f"{self.operand(base, ATOM)}^{{{self(exponent)}}}"

    def comparison(self, e: Expr) -> Piece:
        return rf"\mathbf{{1}}[{self.relation(e)}]", ATOM

    def relation(self, e: Expr) -> str:
        return f" {_LATEX_COMPARISONS[e.op]} ".join(self.operand(arg, SUM) for arg in e.args)

    def function(self, e: Expr) -> Piece:
        if e.op == "sum_over":
            return rf"{{\textstyle\sum}}\, {self.operand(e.args[0], PRODUCT)}", PRODUCT
        if e.op in ("after", "_given", "pick", *OVER):
            return super().function(e)
        args = [self(arg) for arg in e.args]
        match e.op:
            case "pi" | "inf":
                return (r"\pi" if e.op == "pi" else r"\infty"), ATOM
            case "cell":
                return r"\text{table}", ATOM
            case "exp" if e.size < 14 and not re.search(r"\\(frac|sum)", args[0]):
                return ("e", ATOM) if e.args[0] == ONE else (f"e^{{{args[0]}}}", POWER)
            case "abs":
                return rf"\left|{args[0]}\right|", ATOM
            case "ifelse":
                test = self.relation(e.args[0]) if e.args[0].op in COMPARISONS else args[0]
                return self.brackets(rf"{args[1]}\;\text{{if}}\;{test},\;\text{{else}}\;{args[2]}"), ATOM
            case "choose":
                return rf"\binom{{{args[0]}}}{{{args[1]}}}", ATOM
        name = _LATEX_FUNCTIONS.get(e.op, rf"\operatorname{{{e.op.replace('_', '')}}}")
        return name + self.brackets(", ".join(args)), POWER


to_text = TextPrinter()
to_latex = LatexPrinter()
