"""A derivation set out for reading: each line in words, as text and as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.algebra.expr import ONE, Expr, factors_of, number, symbol, walk
from gibbs_core.algebra.printing import PRODUCT, SUM, latex_name
from gibbs_core.derive.as_typed import typed_latex
from gibbs_core.derive.board.derivation import Derivation, Marginal, derive, named, shown
from gibbs_core.derive.board.indexed import Over, Unwritable, V, element
from gibbs_core.derive.board.notation import Latex, Text
from gibbs_core.derive.board.transcript import Definition, transcript_of
from gibbs_core.derive.formulas import (
    called_latex,
    called_text,
    family_latex,
    family_text,
    given,
    listed_latex,
    typeset,
)
from gibbs_core.derive.local import Local
from gibbs_core.derive.product import table_latex, table_text
from gibbs_core.errors import listing

_MOST_TABLES = 8
_MOST_GIVEN, _MOST_FACTORS, _MOST_DEFINITIONS = 4, 40, 6
_MOST_ON_A_CARD = 70  # parts of a kernel


@dataclass(frozen=True)
class Line:
    """`left` and `pieces` are LaTeX, which may break between pieces. `faint` marks those that are constant."""

    note: str
    text: str
    left: str
    relation: str
    pieces: tuple[str, ...]
    faint: tuple[bool, ...] = ()

    @property
    def flowing(self) -> tuple[str, ...]:
        return f"{self.left} {self.relation}", *self.pieces

    @property
    def marks(self) -> tuple[bool, ...]:
        """Which of the `flowing` pieces are faint."""
        return False, *(self.faint or (False,) * len(self.pieces))

    @property
    def latex(self) -> str:
        marks = self.marks[1:]
        pieces = (
            rf"{{\color{{gray}} {text}}}" if faint else text for text, faint in zip(self.pieces, marks, strict=True)
        )
        return f"{self.left} &{self.relation} " + r" \, ".join(pieces)


def aligned(lines: Sequence[Line]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(line.latex for line in lines) + "\n\\end{aligned}"


class Board:
    def __init__(self, derivation: Derivation, compact: bool = False) -> None:
        self.derivation, self.transcript = derivation, derivation.transcript
        spare = "kjlm" if any(over.loops for over in derivation.kernel) else "ijklm"
        self.text = Text(self.transcript.scribe, derivation.node, spare)
        self.latex = Latex(self.transcript.scribe, derivation.node, spare)
        self.latex.compact = compact
        self.name, self.taken = self.text(V), self.transcript.scribe.names

    @cached_property
    def given(self) -> list[str]:
        """The arrays that its factors read."""
        d, transcript = self.derivation, self.transcript
        read = {name for factor in d.factors for name in factor.names}
        read = (read | {name for other in read for name in transcript.above(other)}) - {d.gatherer.name}
        read |= {d.gatherer.name} & {name for over in d.kernel for name in over.fold("prod").names}
        return [name for name in transcript.arrays if name in read & transcript.random]

    @cached_property
    def left(self) -> tuple[str, str]:
        """x | y, as text and as LaTeX."""
        if len(self.given) > _MOST_GIVEN or self.derivation.gatherer.name in self.given:
            return f"{self.name} | rest", rf"{self.latex(V)} \mid \text{{rest}}"
        if not self.given:
            return self.name, self.latex(V)
        return f"{self.name} | {', '.join(self.given)}", rf"{self.latex(V)} \mid " + ", ".join(
            map(latex_name, self.given)
        )

    def _product(self, note: str, factors: Sequence[Expr], left: tuple[str, str] | None = None) -> Line:
        text, latex = left or (f"p({self.left[0]})", f"p({self.left[1]})")
        factors = [part for factor in factors or [ONE] for part in _breakable(factor)]
        least = PRODUCT if len(factors) > 1 else SUM
        pieces = [typeset(e, self.latex, SUM if e.op == "over" else least) for e in factors[:_MOST_FACTORS]]
        ended = [False, *(e.op == "over" for e in factors)]  # so that a product sign is seen to end
        pieces = [rf"\times {piece}" if after else piece for piece, after in zip(pieces, ended, strict=False)]
        pieces += [r"\cdots"] if factors[_MOST_FACTORS:] else []
        formula = " * ".join(self.text.operand(e, least) for e in factors)
        return Line(note, f"{text} ∝ {formula}", latex, r"\propto", tuple(pieces))

    @cached_property
    def joint(self) -> Line:
        pairs = [(part, used) for factor, used in self.derivation.joint(_MOST_FACTORS) for part in _breakable(factor)]
        pairs = pairs if len(pairs) <= _MOST_FACTORS else sorted(pairs, key=lambda pair: not pair[1])
        note = "Start from the joint."
        note += "" if all(used for _, used in pairs) else f" The grey factors are constant in {self.name}."
        plain = Board(replace(self.derivation, node=symbol("")))  # its letters must not be kept from the loops
        line = plain._product(note, [e for e, _ in pairs], self._all)
        return replace(line, faint=tuple([not used for _, used in pairs] + [True])[: len(line.pieces)])

    def about(self, names: Iterable[str]) -> tuple[str, ...]:
        """The factors of the joint that mention any of these arrays."""
        near = {written for name in names for written in self.transcript.factors(name)}
        factors = [named(self.derivation, own.over) for own in self.transcript.factors() if own in near]
        return Board(replace(self.derivation, node=symbol("")))._product("", factors).pieces

    @property
    def _all(self) -> tuple[str, str]:
        names = [name for name in self.transcript.arrays if name in self.transcript.random]
        if len(names) > _MOST_GIVEN:
            return "p(all)", r"p(\text{all})"
        return f"p({', '.join(names)})", "p(" + ", ".join(map(latex_name, names)) + ")"

    @cached_property
    def factors(self) -> Line:
        return self._product(f"Keep the factors that mention {self.name}.", self.derivation.factors)

    @cached_property
    def kernel(self) -> Line:
        note = f"Write them out, and drop what does not depend on {self.name}."
        plain = not any(e.op == "p" for factor in self.derivation.factors for e in walk(factor))
        return self._product(note, [shown(over) if plain else over.fold("prod") for over in self.derivation.kernel])

    @property
    def gathered(self) -> Line:
        """The kernel once its terms are collected, which suits the many like factors of a lattice's site."""
        return self._product("", [self.derivation.steps[-1][1]])

    @cached_property
    def result(self) -> Line:
        """The family with its arguments, or else the kernel."""
        d, (text, latex) = self.derivation, self.left
        if d.vector:
            title, arguments = d.vector.family.title().replace(" ", ""), d.vector.arguments
            family, formula = d.vector.family, called_text(title, arguments, self.text, self.taken)
            pieces = called_latex(title, arguments, self.latex, self.taken)
        elif d.conditional and d.conditional.match:
            family, formula = d.conditional.match.family.name, family_text(d.conditional, self.text, self.taken)
            pieces = family_latex(d.conditional, self.latex, self.taken)
        else:
            return self.kernel
        family = {"dirichlet": "Dirichlet", "wishart": "Wishart", "poisson": "Poisson"}.get(family, family)
        family = family.replace("root inverse gamma", "inverse gamma, in its square")
        article = "an" if family[0] in "ei" else "a"
        read = (
            ", with this mean and variance"
            if family == "normal"
            else ", with this shape and rate"
            if family == "gamma"
            else ""
        )
        return Line(
            f"That is the kernel of {article} {family}{read}.", f"{text} ~ {formula}", latex, r"\sim", tuple(pieces)
        )

    @cached_property
    def helpers(self) -> list[Line]:
        """The names that the result brings in."""
        return [
            self._equation("", *pair) for pair in (self.derivation.vector.helpers if self.derivation.vector else ())
        ]

    @property
    def formula(self) -> str:
        """The right side of the result, which stands by itself."""
        if not self.derivation.is_named:
            return "proportional to " + self.kernel.text.partition(" ∝ ")[2]
        where = f" where {' and '.join(line.text for line in self.helpers)}" if self.helpers else ""
        return self.result.text.partition(" ~ ")[2] + where

    @property
    def card(self) -> tuple[str, ...]:
        """The result alone, for a narrow space."""
        if self.derivation.is_named:
            return *self.result.flowing, *(" ".join(line.flowing) for line in self.helpers)
        short = sum(over.body.size for over in self.derivation.kernel) < _MOST_ON_A_CARD
        return (self.kernel if short else self.factors).flowing

    def working(self) -> list[Line]:
        """From the factors to the result."""
        d, lines = self.derivation, [self.factors, self.kernel]
        for k, (note, e) in enumerate(d.steps):
            lines += [self._product(note.format(self.name), [e]), *(self.helpers if k == 0 else ())]
        lines = [line for k, line in enumerate(lines) if not k or _letters(line) != _letters(lines[k - 1])]
        if odds := d.odds:
            first, second = (
                [f"P({p(V)} = {p(number(value))})" for value in d.values[::-1]] for p in (self.text, self.latex)
            )
            left = " / ".join(first), rf"\frac{{{second[0]}}}{{{second[1]}}}"
            line = self._product("It has two values. Divide its weight at one by that at the other.", [odds], left)
            lines.append(replace(line, text=line.text.replace(" ∝ ", " = ", 1), relation="="))
        return [*lines, *([self.result] if d.is_named else [])]

    def marginal(self, found: Marginal) -> list[Line]:
        left = f"p({found.other})", f"p({latex_name(found.other)})"
        if any(map(self.transcript.data.is_constant, self.transcript.random)):
            left = f"{left[0][:-1]} | data)", rf"{left[1][:-1]} \mid \text{{data}})"
        verb = "sums" if self.derivation.facts.own[1] else "integrates"
        note = f"That family's constant is known, so {self.name} {verb} out. This leaves the marginal of {found.other}."
        lines = [self._product(note, [found.density], left)]
        if found.named:
            text, latex = (kind(self.transcript.scribe, symbol(found.other)) for kind in (Text, Latex))
            formula, pieces = family_text(found.named, text, self.taken), family_latex(found.named, latex, self.taken)
            lines.append(Line("", f"{left[0][2:-1]} ~ {formula}", left[1][2:-1], r"\sim", tuple(pieces)))
        return lines

    def definitions(self, working: Sequence[Line]) -> list[Line]:
        """Of the derived nodes that the kernel mentions by name, and of any size that has been given one."""
        d, transcript = self.derivation, self.transcript
        read = {name for over in d.kernel for name in over.fold("prod").names}
        read |= {name for other in read if other in transcript.reads for name in transcript.above(other)}
        found = []
        for name in [name for name in transcript.reads if name in read][:_MOST_DEFINITIONS]:
            with suppress(Unwritable):
                for own in transcript.definitions(name)[:_MOST_DEFINITIONS]:
                    plain = Board(replace(d, node=symbol("")))
                    with plain.text.counting(own.over), plain.latex.counting(own.over):
                        found.append(plain._definition(name, own))
        for size, name in transcript.scribe.sizes.items():
            if any(re.search(rf"\b{re.escape(size)}\b", line.text) for line in working):
                found.append(
                    Line(
                        "",
                        f"{size} = length({name})",
                        latex_name(size),
                        "=",
                        (rf"\text{{the length of }}{latex_name(name)}",),
                    )
                )
        note = "Here, among other definitions," if found[_MOST_DEFINITIONS - 1 :] else "Here"
        return [replace(line, note="" if k else note) for k, line in enumerate(found[:_MOST_DEFINITIONS])]

    def _definition(self, name: str, own: Definition) -> Line:
        """With the range of each counter that does not take up a whole axis."""
        node = element(symbol(name), own.indices)
        line = self._equation("", node, own.over.body)
        for loop in own.over.loops:
            if not self.text.is_implied(Over(node, (loop,))):
                text, latex = ([p(e) for e in (loop[0], *loop[1].args)] for p in (self.text, self.latex))
                pieces = *line.pieces, r"\quad\text{{for}}\;{} = {}, \ldots, {}".format(*latex)
                line = replace(line, text=line.text + " for {} in {}..{}".format(*text), pieces=pieces)
        return line

    def _equation(self, note: str, left: Expr, right: Expr) -> Line:
        return Line(
            note, f"{self.text(left)} = {self.text(right)}", self.latex(left), "=", (typeset(right, self.latex),)
        )


def _breakable(e: Expr) -> Sequence[Expr]:
    """A product's factors, unless it is a fraction."""
    below = any(
        f.op == "num" or (f.op == "pow" and f.args[1].op == "num" and f.args[1].value < 0) for f in factors_of(e)
    )
    return [e] if below else factors_of(e)


def _letters(line: Line) -> list[str]:
    return sorted(line.text.replace(" ", ""))


def product_line(local: Local) -> Line:
    """For a network's node."""
    graph, others, factors = local.graph, local.blanket_labels, local.factors.tolist()
    note = f"Keep the tables that mention {local.name}: its own, and its children's."
    left = f"p({local.name} | {', '.join(others)})" if others else f"p({local.name})"
    text = f"{left} ∝ {' '.join(table_text(graph, at) for at in factors)}"
    pieces = [table_latex(graph, at) for at in factors[:_MOST_TABLES]] + [r"\cdots" for _ in factors[_MOST_TABLES:][:1]]
    if len(factors) == 1:
        own = table_text(graph, local.address)
        return Line("Only its own table counts.", f"{local.name} ~ {own}", latex_name(local.name), r"\sim", (*pieces,))
    return Line(note, text, f"p({given(local.name, others)})", r"\propto", tuple(pieces))


def table_line(local: Local) -> Line:
    if local.graph.tables:
        return product_line(local)
    names = list(local.graph.cells.arrays)
    others = [name for name in names if name != local.name]
    below = f"p({listed_latex(others)})" if others else "1"
    note = f"Take the cells at the current {listing(others)}, and divide by their total." if others else "Rescale."
    text = f"p({local.name} | {', '.join(others)}) = p({', '.join(names)}) / p({', '.join(others)})"
    return Line(note, text, f"p({given(local.name, others)})", "=", (rf"\frac{{p({listed_latex(names)})}}{{{below}}}",))


def conditional_latex(local: Local, values: Values, left_out: Array | None = None) -> tuple[str, ...]:
    """Of one element, as the sampler draws it, in pieces between which a line may break."""
    graph, conditional = local.graph, local.nodes.conditional
    if conditional.variable.labels or graph.tables:
        return table_line(local).flowing
    if not conditional.derived:
        return typed_latex(local)
    cards, holds = transcript_of(graph).cards, conditional.holds(values)
    if (key := (local.address, holds, id(left_out))) not in cards:
        is_site = not holds and graph.cells.array_at(local.address) in graph.lattices
        brief = not holds and len(local.nodes.addresses) == 1
        derivation = derive(graph, local.address, is_site, left_out, brief)
        if is_site and any(over.loops for over in derivation.kernel):  # as on a torus, where i - 1 has no formula
            derivation = derive(graph, local.address, False, left_out, brief)
        if is_site and derivation.steps and not derivation.is_named:
            cards[key] = Board(derivation, compact=True).gathered.flowing
        else:
            cards[key] = Board(derivation if holds else replace(derivation, scalar=None), compact=True).card
    return cards[key]


def factors_latex(local: Local, left_out: Array) -> tuple[str, ...]:
    """The factors that mention one element, with their constants, in pieces."""
    graph = local.graph
    if graph.tables:
        return product_line(local).pieces
    if local.nodes.conditional.variable.labels and len(local.factors) == 1:
        return (f"p({listed_latex([variable.name for variable in graph.declarations])})",)
    cards, key = transcript_of(graph).cards, (local.address, "factors", id(left_out))
    if key not in cards:
        cards[key] = Board(derive(graph, local.address, left_out=left_out, brief=True), compact=True).factors.pieces
    return cards[key]
