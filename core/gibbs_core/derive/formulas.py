"""A conditional in words and symbols, and its derivation as a textbook would set it out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.algebra.expr import ONE, ZERO, Expr, mul
from gibbs_core.algebra.printing import TextPrinter, latex_name, to_latex, to_text
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.local import Local, labelled
from gibbs_core.errors import listing
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.products import Product, products

MOST_TYPESET = 250  # parts of an expression; a longer one is unreadable, and slow to typeset
_TOO_LONG = r"\cdots"


@dataclass(frozen=True)
class Derivation:
    """`factors` is the joint, each piece in LaTeX with whether it mentions the variable."""

    variable: str
    joint: str
    factors: tuple[tuple[str, bool], ...]
    conditional: str
    remainder: tuple[str, ...]
    result: tuple[str, ...]
    remark: str

    def latex(self) -> str:
        greyed = (text if kept else rf"{{\color{{gray}} {text}}}" for text, kept in self.factors)
        lines = [
            rf"{self.joint} &\propto " + r" \, ".join(greyed),
            rf"{self.conditional} &\propto " + r" \, ".join(self.remainder),
            " ".join(self.result).replace(r"\sim", r"&\sim", 1),
        ]
        return "\\begin{aligned}\n" + " \\\\\n".join(filter(None, lines)) + "\n\\end{aligned}"


def typeset(e: Expr, printer: TextPrinter = to_latex, least: int = 0) -> str:
    return printer.operand(e, least) if e.size <= MOST_TYPESET else _TOO_LONG


def listed_latex(names: Sequence[str]) -> str:
    shown = [latex_name(name) for name in names[:5]]
    return r",\, ".join(shown if len(names) <= 5 else [*shown[:2], r"\ldots", latex_name(names[-1])])


def given(name: str, blanket: Sequence[str]) -> str:
    """x | y, in LaTeX."""
    others = listed_latex(blanket) if len(blanket) <= 4 else r"\text{rest}"
    return latex_name(name) + (rf" \mid {others}" if others else "")


def family_text(conditional: Conditional, printer: TextPrinter = to_text) -> str:
    """Gamma(shape = 3, rate = y^2 + 4)."""
    assert conditional.match is not None
    family = conditional.match.family
    arguments = (
        f"{name} = {printer(e)}" for name, e in zip(family.arguments, conditional.match.arguments, strict=True)
    )
    low, high = printer(conditional.low), printer(conditional.high)
    limits = f" truncated to {{{low}..{high}}}" if family.integer else f" truncated to ({low}, {high})"
    return _moved(conditional, f"{family.title}({', '.join(arguments)})", printer) + limits * conditional.truncated


def family_latex(conditional: Conditional, printer: TextPrinter = to_latex) -> list[str]:
    """In pieces between which a line may break. A long one has a piece for each argument."""
    assert conditional.match is not None
    match = conditional.match
    title = rf"\mathrm{{{'N' if match.family is families.NORMAL else match.family.title}}}"
    arguments = [typeset(argument, printer) for argument in match.arguments]
    low, high = typeset(conditional.low, printer), typeset(conditional.high, printer)
    ends = rf"\{{{low}, \ldots, {high}\}}" if match.family.integer else printer.brackets(f"{low}, {high}")
    if sum(argument.size for argument in match.arguments) > 34 or len(title) > 22:
        pieces = [
            _moved(conditional, title, printer),
            *(rf"\text{{{name}}} = {text}" for name, text in zip(match.family.arguments, arguments, strict=True)),
        ]
    else:
        pieces = [_moved(conditional, title + printer.brackets(r",\; ".join(arguments)), printer)]
    return pieces + [rf"\text{{on}}\;{ends}"] * conditional.truncated


def node_text(local: Local, values: Values, general: bool = False) -> str:
    if local.nodes.conditional.holds(values):
        return family_text(local.nodes.conditional, local.printer(latex=False, general=general))
    if local.nodes.conditional.variable.labels:
        return f"Categorical(the table's cells at the current {listing(local.blanket_labels)}, rescaled)"
    return factors_text(local)


def factors_text(local: Local) -> str:
    graph = local.graph
    if graph.is_formula:
        return f"proportional to {to_text.operand(mul(*local.written), 1)}"
    if not graph.directed:
        parts = ((p.many, labelled(p.labels, False).operand(p.e, 1)) for p in products(graph, local.factors))
        return f"proportional to {' * '.join(f'prod({text})' if many else text for many, text in parts) or 1}"
    factors = (
        f"{'prod ' if many else ''}p({' | '.join(filter(None, [name, ', '.join(parents)]))})"
        for many, name, parents in _factor_names(graph, local.factors, own_first=True)
    )
    return f"proportional to {' * '.join(factors)}"


def node_latex(local: Local, named: bool) -> list[str]:
    """The conditional, in pieces between which a line may break."""
    left = given(local.name, local.blanket_labels)
    if named:
        return [rf"{left} \sim", *family_latex(local.nodes.conditional, local.printer(latex=True))]
    if local.nodes.conditional.variable.labels:
        others = f"p({listed_latex(local.blanket_labels)})" if local.blanket.size else "1"
        return [f"p({left}) =", rf"\frac{{{joint_latex(local.graph)}}}{{{others}}}"]
    return [rf"p({left}) \propto", *(factors_latex(local.graph, local.factors, own_first=True) or ["1"])]


def joint_latex(graph: Graph) -> str:
    return r"p(\text{all})" if graph.directed else f"p({listed_latex([v.name for v in graph.declarations])})"


def factors_latex(graph: Graph, factors: Array, own_first: bool = False) -> list[str]:
    """A node's distribution is shown by its name, and many from one array as a product."""
    if not graph.directed:
        return [_product_latex(product) for product in products(graph, factors)]
    names = _factor_names(graph, factors, own_first)
    return [(r"\textstyle\prod\, " if many else "") + f"p({given(name, parents)})" for many, name, parents in names]


def _product_latex(product: Product) -> str:
    if product.e.op == "exp" and product.e.args[0].op == "cell":
        return r"\text{the table}"
    text = typeset(product.e, labelled(product.labels, latex=True), least=1 if product.e.op == "mul" else 2)
    return rf"\textstyle\prod\, {text}" if product.many else text


def _factor_names(graph: Graph, factors: Array, own_first: bool) -> list[tuple[bool, str, list[str]]]:
    """For each factor, or each array of more than two: whether it is such an array, its node, and its parents."""
    own, others = np.split(factors, [int(own_first)])
    bases = np.sort([array.base for array in graph.cells.arrays.values()])
    arrays, found = np.searchsorted(bases, others, side="right"), []
    for group in [own, *(others[arrays == k] for k in dict.fromkeys(arrays.tolist()))]:
        for part in [group] if len(group) > 2 else group[:, None]:
            found.append((len(part) > 1, _node_label(graph, part), _parent_labels(graph, part)))
    return found


def _node_label(graph: Graph, heads: Array) -> str:
    return graph.cells.label_many(
        np.flatnonzero(np.isin(graph.node_of, heads) & graph.drawn) if graph.drawn[heads].all() else heads
    )


def _parent_labels(graph: Graph, nodes: Array) -> list[str]:
    above = graph.written_up.reach(nodes, through=(graph.kind == DERIVED) & ~graph.drawn)
    parents = np.flatnonzero(above & graph.drawn & ~np.isin(graph.node_of, nodes))
    return [
        graph.cells.label_many(own)
        for array in graph.cells.arrays.values()
        if (own := parents[np.isin(parents, array.addresses)]).size
    ]


def _moved(conditional: Conditional, text: str, printer: TextPrinter) -> str:
    """shift + scale × the family."""
    assert conditional.match is not None
    shift, scale = conditional.match.shift, conditional.match.scale
    if scale != ONE:
        text = printer.operand(scale, 2) + printer.times + text
    return text if shift == ZERO else f"{printer(shift)} + {text}"
