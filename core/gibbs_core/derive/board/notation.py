"""Expressions with indices, as text and as LaTeX."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager

from gibbs_core.algebra.expr import (
    COMPARISONS,
    HALF,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    coefficient_and_rest,
    factors_of,
    mul,
    symbol,
    terms_of,
    walk,
)
from gibbs_core.algebra.printing import (
    ATOM,
    COMPARISON,
    POWER,
    PRODUCT,
    SUM,
    LatexPrinter,
    Piece,
    TextPrinter,
    latex_name,
    name_parts,
)
from gibbs_core.derive.board.facts import IndexedFacts
from gibbs_core.derive.board.indexed import Over, V, array_and_indices, element, is_counter, is_typed
from gibbs_core.derive.board.scribe import Scribe


class Text(TextPrinter):
    """The language of density files. A sum leaves out a counter's range if that is all of the axis it indexes."""

    def __init__(self, scribe: Scribe, node: Expr, spare: str = "ijklm") -> None:
        self.scribe, self.node = scribe, node
        name = array_and_indices(node)[0]
        self.own = scribe.data.summary(name)
        self.letters: dict[str, str] = {}
        for index in array_and_indices(node)[1]:
            if index.op == "sym":
                self.letters[index.value] = self._letter(index.value, spare)

    def _letter(self, name: str, spare: str = "ijlmkrstuvw") -> str:
        taken = self.scribe.names | self.scribe.sizes.keys() | set(self.letters.values())
        numbered = (f"i{k}" for k in itertools.count(1))
        return next(c for c in itertools.chain([name.partition("@")[0]], spare, numbered) if c and c not in taken)

    @contextmanager
    def counting(self, over: Over) -> Iterator[None]:
        before = dict(self.letters)
        for name, _ in over.loops:
            self.letters[name.value] = self._letter(name.value)
        yield
        self.letters = before

    def piece(self, e: Expr) -> Piece:
        if e == V:
            return self.piece(self.node)
        if e.op == "element" and e.args[0] == V:
            name, indices = array_and_indices(self.node)
            along = iter(e.args[1:])
            return self.piece(element(symbol(name), [next(along) if i.op == "span" else i for i in indices]))
        if e.op in ("after", "other"):
            return self.piece(e.args[0])
        if e.op == "group":
            inside = e.args[0]
            bare = inside.op != "add" if e.value else not (_has_sum(inside) or inside.op == "add")
            return self.piece(inside) if bare else (self.brackets(self(inside)), ATOM)
        if e.op == "ratio":
            return self.ratio(*e.args)
        if e.op == "over":
            with self.counting(over := Over.of(e)):
                return self.over(e.value, over)
        if e.op == "element" and all(index.op == "span" and index.value for index in e.args[1:]):
            return self.piece(e.args[0])
        if e.op == "sym" and is_counter(e.value):
            return self.symbol(self.letters.get(e.value) or self._letter(e.value))
        if e.op in COMPARISONS:
            return self.comparison(_balanced(e))
        return self.indexed(e) or super().piece(e)

    def ratio(self, top: Expr, bottom: Expr) -> Piece:
        text, binding = self.piece(top)
        return self.fraction((text, SUM if "/" in text else binding), self.piece(bottom))

    def term_rank(self, term: Expr) -> int:
        rank = 3 if _has_sum(term) else 0 if term.op in ("element", "group") else super().term_rank(term)
        return (8 if term.op == "num" else 4) + rank if coefficient_and_rest(term)[0] < 0 else rank

    def factor_rank(self, factor: Expr) -> tuple[int, str]:
        base = base_and_exponent(factor)[0]
        if factor.op == "group" and not factor.value:
            return -1, ""
        late = 4 if base.op == "over" else 3 if base.op == "exp" else 2 if self._is_array(base) else 0
        late = late or (2 if base.op == "add" and V.value in base.names else 0)
        return (late, "") if late else super().factor_rank(factor)

    def function(self, e: Expr) -> Piece:
        if (
            e.op == "gamma"
            and ONE in terms_of(e.args[0])
            and IndexedFacts(self.scribe.data, self.own).integer(e.args[0])
        ):
            return self.operand(e.args[0] - 1, ATOM) + "!", POWER
        return super().function(e)

    def _is_array(self, e: Expr) -> bool:
        return e.op == "matmul" or (e.op, e.value) == ("function", "c") or any(arg.op == "span" for arg in e.args)

    def symbol(self, name: str) -> Piece:
        return name.removeprefix("#"), ATOM

    def indexed(self, e: Expr) -> Piece | None:
        match e.op:
            case "element":
                return f"{self.operand(e.args[0], ATOM)}[{','.join(map(self, e.args[1:]))}]", ATOM
            case "span":
                return ("" if e.value else f"{self.operand(e.args[0], ATOM)}:{self.operand(e.args[1], ATOM)}"), ATOM
            case "dots":
                return "...", ATOM
            case "masked":
                return f"{self(e.args[0])}[{self(e.args[1])}]", ATOM
            case "kept":
                return f"{e.value[2]}({self(element(symbol(e.value[1]), e.args))})", ATOM
            case "function" | "transpose":
                name = e.value or "t"
                return f"{name}({', '.join(map(self, e.args))})", ATOM
            case "matmul":
                return " %*% ".join(self.operand(arg, ATOM) for arg in e.args), POWER
            case "half":
                return f"-{self.operand(e.args[0], PRODUCT)}/2", SUM
            case "p":
                x, *parents = map(self, e.args)
                return (f"p({x} | {', '.join(parents)})" if parents else f"p({x})"), ATOM
        return None

    def condition(self, e: Expr) -> str:
        return " and ".join(self.operand(part, COMPARISON if part.op != "or" else SUM) for part in factors_of(e))

    def over(self, kind: str, over: Over) -> Piece:
        ranges = [f"{self(name)} in {self(extent.args[0])}..{self(extent.args[1])}" for name, extent in over.loops]
        loops = "" if kind != "list" and self.is_implied(over) else f" for {', '.join(ranges)}"
        test = "" if over.condition == ONE else self.condition(over.condition)
        if kind == "sum" and over.body == ONE and test:
            return f"count({test}{loops})", ATOM
        inside = self(over.body) + loops + (f" if {test}" if test else "")
        return (f"[{inside}]" if kind == "list" else f"{kind}({inside})"), ATOM

    def is_implied(self, over: Over) -> bool:
        """Whether each counter runs along all of the axes that it indexes, and indexes one outside any inner sum."""
        arrays, number = self.scribe.arrays, self.scribe.data.number
        marks = [element(symbol(e.value[1]), e.args) for e in factors_of(over.condition) if e.op == "kept"]
        whole = Expr("pair", (over.body, over.condition, *marks))
        for name, extent in over.loops:
            sizes = {
                arrays[e.args[0].value].shape[axis]
                for e in walk(whole)
                if e.op == "element" and e.args[0].value in arrays
                for axis, index in enumerate(e.args[1:])
                if index == name
            }
            if extent.args[0] != ONE or sizes != {number(extent.args[1])}:
                return False
        return not any(e.op == "over" for e in walk(whole))


class Latex(Text, LatexPrinter):
    compact = False  # whether a sum over all of an array is small, and shows only its counters

    def symbol(self, name: str) -> Piece:
        if not is_typed(name):
            return latex_name(name), ATOM
        digits, _, exponent = name[1:].lower().partition("e")
        if not exponent:
            return digits, ATOM
        power = f"10^{{{int(exponent)}}}"
        return (power if float(digits) == 1 else rf"{digits} \times {power}"), PRODUCT

    def brackets(self, text: str) -> str:
        return rf"\left({text}\right)" if re.search(r"\\(frac|binom|sum|prod)", text) else f"({text})"

    def product(self, e: Expr) -> Piece:
        """A sum stands after its coefficient, and not above it."""
        sums = [f for f in factors_of(e) if f.op == "over"]
        if len(sums) != 1 or any(f.op == "pow" and f.args[0].op == "over" for f in factors_of(e)):
            return super().product(e)
        rest = Expr("mul", tuple(f for f in e.args if f.op != "over"))
        rest = rest.args[0] if len(rest.args) == 1 else rest
        sign, rest = (self.minus, -rest) if coefficient_and_rest(rest)[0] < 0 else ("", rest)
        before = "" if rest == ONE else self.operand(rest, PRODUCT) + self.times
        if rest == HALF:
            before = r"\frac{1}{2}" + self.times
        return sign + before + self(sums[0]), SUM

    def join(self, pieces: list[Piece]) -> Piece:
        """A sum that comes last needs no brackets."""
        *others, (text, _) = pieces
        if others and text.startswith((r"\sum", r"{\textstyle\sum")):
            return super().join([*others, (text, PRODUCT)])[0], SUM
        return super().join(pieces)

    def summand(self, e: Expr) -> str:
        return self(e) if _has_sum(e) else super().summand(e)

    def indexed(self, e: Expr) -> Piece | None:
        match e.op:
            case "element":
                indices = list(e.args[1:])
                while indices[-1].op == "span" and indices[-1].value:
                    indices.pop()
                shown = ",".join(map(self, indices))
                if e.args[0].op != "sym":
                    return f"{self.brackets(self(e.args[0]))}_{{{shown}}}", ATOM
                own = latex_name(e.args[0].value)
                return (f"{own[:-1]},{shown}}}" if name_parts(e.args[0].value)[1] else f"{own}_{{{shown}}}"), ATOM
            case "span":
                return (
                    r"\cdot" if e.value else rf"{self.operand(e.args[0], ATOM)}{{:}}{self.operand(e.args[1], ATOM)}"
                ), ATOM
            case "transpose" if (e.args[0].op, e.args[0].value) == ("function", "c"):
                return self.brackets(", ".join(map(self, e.args[0].args))), ATOM
            case "transpose":
                return self.operand(e.args[0], ATOM) + r"^{\top}", POWER
            case "matmul":
                return self.times.join(self.operand(arg, PRODUCT) for arg in e.args), PRODUCT
            case "dots":
                return r"\cdots", ATOM
            case "half":
                return rf"-\frac{{1}}{{2}} {self.operand(e.args[0], PRODUCT)}", SUM
            case "kept":
                return rf"{self(element(symbol(e.value[1]), e.args))}\;\text{{{e.value[2]}}}", ATOM
            case "p":
                x, *parents = map(self, e.args)
                given = ", ".join(parents)
                return (rf"p({x} \mid {given})" if parents else f"p({x})"), ATOM
            case "function":
                return self._function(e.value, e.args)
        return super().indexed(e)

    def _function(self, name: str, args: tuple[Expr, ...]) -> Piece:
        inside = ", ".join(map(self, args))
        if name == "inverse":
            return self.operand(args[0], ATOM) + "^{-1}", POWER
        if name == "det":
            return rf"\left|{inside}\right|", ATOM
        if name == "c":
            return r"\begin{pmatrix} " + r" \\ ".join(map(self, args)) + r" \end{pmatrix}", ATOM
        if name == "mean" and re.fullmatch(r"\\?[a-zA-Z]+", inside):
            return rf"\bar{{{inside}}}", ATOM
        return rf"\operatorname{{{'tr' if name == 'trace' else re.sub(r'[^a-zA-Z.0-9]', '', name)}}}" + self.brackets(
            inside
        ), POWER

    def condition(self, e: Expr) -> str:
        return ", ".join(
            self.relation(_balanced(part)) if part.op in COMPARISONS else self(part) for part in factors_of(e)
        )

    def over(self, kind: str, over: Over) -> Piece:
        test, implied = "" if over.condition == ONE else self.condition(over.condition), self.is_implied(over)
        ends = [(self(name), *map(self, extent.args)) for name, extent in over.loops]
        if kind == "list":
            ((name, low, high),) = ends
            return rf"{self(over.body)},\;\; {name} = {low}, \ldots, {high}", COMPARISON
        if test:
            letters = ",".join(name if implied else rf"{low} \le {name} \le {high}" for name, low, high in ends)
            if kind == "sum" and over.body == ONE:
                return rf"\#\{{{letters} : {test}\}}", ATOM
            signs = rf"\{kind}_{{{letters}:\, {test}}}" if letters else rf"\{kind}_{{{test}}}"
        elif implied and self.compact:
            signs = rf"{{\textstyle\{kind}}}_{{{','.join(name for name, _, _ in ends)}}}\,"
        else:
            signs = " ".join(rf"\{kind}_{{{name}={low}}}^{{{high}}}" for name, low, high in ends)
        return f"{signs} {self.operand(over.body, PRODUCT)}", SUM


def _has_sum(term: Expr) -> bool:
    return any(factor.op == "over" for factor in factors_of(term))


def _balanced(comparison: Expr) -> Expr:
    """t - k - 1 ≥ 0 is t ≥ k + 1."""
    left, right = comparison.args
    if right != ZERO or left.op != "add":
        return comparison
    negative = [term for term in terms_of(left) if coefficient_and_rest(term)[0] < 0]
    return Expr(
        comparison.op, (add(*(t for t in left.args if t not in negative)), add(*(mul(-ONE, t) for t in negative)))
    )
