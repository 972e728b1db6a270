"""One update of a graphical model, in words, symbols and numbers."""

from __future__ import annotations

from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import FilledPrinter, figure
from gibbs_core.compile.plated.each import Each, Whole
from gibbs_core.compile.plated.together import Together
from gibbs_core.compile.program import Update
from gibbs_core.derive.formulas import family_latex, given, listed_latex
from gibbs_core.derive.plated.local import Local
from gibbs_core.errors import listing
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.summarise.step_view import Curve, StepView, curve_of, likeliest, method_of, worked_arguments
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.line import line_through
from gibbs_core.target.quadrature import Intractable

WHOLE_FAMILIES = {"ddirch": "dirichlet", "dwish": "wishart"}
_MOST_FOR_A_CURVE = 30_000  # cells in the model. Each of a curve's thousands of points needs a copy of them


def graph_view(target: GraphTarget, update: Update, k: int, moved: Array, before: Array, after: Array) -> StepView:
    graph = target.model.graph
    shown = moved[graph.drawn[moved]] if graph.drawn[moved].any() else moved
    listed = shown if len(shown) <= 4 else shown[:3]
    labels, more = [graph.cells.label(at) for at in listed], [f"{len(shown) - 3:,} more"] * (len(shown) > 4)
    names = (*labels, *more)
    values = listing([*(f"{name} = {figure(after[at])}" for name, at in zip(labels, listed, strict=True)), *more])
    if isinstance(update, Each):
        local = Local(graph, update.nodes, k)
        skipped = update.relief is not None and after[local.address] == before[local.address]
        return _node_view(
            local, before, "Left alone: the joint step serves in this sweep" if skipped else f"Drew {values}"
        )
    ends = [graph.cells.label(at) for at in (*shown[:5], *shown[5:][-1:])]
    left, count = listed_latex(ends) + r" \mid \text{rest}", f"these {len(shown):,}"
    outcome = f"Drew {values}" if (after[moved] != before[moved]).any() else "No move this time"
    if isinstance(update, Whole):
        family = WHOLE_FAMILIES[update.nodes.owner.law]
        return StepView(names, f"Exact draw: {family}", (rf"{left} \sim", rf"\mathrm{{{family.title()}}}"), (), outcome)
    if not isinstance(update, Together):
        why = (
            f"{names[0]} and its {len(shown) - 1:,} effects grow or shrink by one factor, "
            "which frees it where they hold it back."
        )
        return StepView(names, f"Rescaled together: {count}", (rf"p({left})",), (why,), outcome)
    if not update.block.exact:
        why = (
            "A normal with the conditional's slope and curvature proposes the step, "
            "and Metropolis and Hastings's rule accepts or rejects it."
        )
        return StepView(names, f"Drawn together: {count}", (rf"p({left})",), (why,), outcome)
    why = "They are jointly normal, so one exact draw moves them all."
    if len(update.block.moves.address) > len(update.block.addresses):
        why = "The coefficients move, and the random effects make up for it, so that only their normal priors change."
    return StepView(names, f"Drawn together: {count}", (rf"{left} \sim", r"\mathrm{N}(m,\; \Sigma)"), (why,), outcome)


def _node_view(local: Local, state: Array, outcome: str) -> StepView:
    conditional, values, curve = local.nodes.conditional, local.values(state), _curve(local, state)
    numbers = [factor_count(local)]
    if conditional.holds(values):
        numbers += worked_arguments(conditional, values, FilledPrinter(values))
    elif curve and curve.integer:
        numbers += likeliest(curve, figure)
    method = method_of(conditional.family(values)) + ", simulated forward" * local.nodes.forward
    return StepView(
        (local.name,), method, tuple(node_latex(local, conditional.holds(values))), tuple(numbers), outcome, curve
    )


def _curve(local: Local, state: Array) -> Curve | None:
    if len(state) * (1 + len(local.graph.ancestry.below(np.array([local.address]))[1]) // 20) > _MOST_FOR_A_CURVE:
        return None
    domain, log_density = local.nodes.conditional.variable.domain, partial(local.log_density, state)
    try:
        return curve_of(line_through(log_density, state[local.address], *domain.ends({}), domain.integer), log_density)
    except Intractable:
        return None


def factor_count(local: Local) -> str:
    return f"Uses {len(local.factors):,} of {local.graph.factor_count:,} factors."


def node_latex(local: Local, named: bool) -> list[str]:
    left = given(local.name, [local.graph.cells.label(at) for at in local.blanket[:5]])
    if named:
        return [rf"{left} \sim", *family_latex(local.nodes.conditional, local.printer(latex=True))]
    return [rf"p({left}) \propto", *product_latex(factor_names(local.graph, local.factors))]


def product_latex(factors: list[tuple[bool, str, list[str]]]) -> list[str]:
    """Many factors from one array are shown as a product."""
    return [r"\textstyle\prod\, " * many + f"p({given(name, parents)})" for many, name, parents in factors]


def factor_names(graph: Graph, factors: Array, own_first: bool = True) -> list[tuple[bool, str, list[str]]]:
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


def factor_text(local: Local) -> str:
    factors = (
        f"{'prod ' * many}p({name}{' | ' * bool(parents)}{', '.join(parents)})"
        for many, name, parents in factor_names(local.graph, local.factors)
    )
    return f"proportional to {' * '.join(factors)}"
