"""Every conditional of a target, for `explain` and for the window before its first step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.derive.formulas import as_latex, as_text, family_text
from gibbs_core.derive.plated.blocks import block_of
from gibbs_core.derive.plated.local import Local
from gibbs_core.derive.plated.nodes import Nodes
from gibbs_core.derive.plated.vectors import is_whole
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.plates import Vector
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.summarise.graph_step import WHOLE_FAMILIES, factor_text, node_latex
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target

MOST_LISTED = 3
_MOST_ELEMENTS = 200


@dataclass(frozen=True)
class Explanation:
    family: str | None
    formula: str
    depends_on: tuple[str, ...]


def explain(target: Target) -> dict[str, Explanation]:
    """An array whose elements all have one form gets one entry, and otherwise each element gets its own."""
    if isinstance(target, GraphTarget):
        return dict(_explain_graph(target))
    model, values = target.model, target.values
    return {c.name: Explanation(c.family(values), as_text(model, c, values), c.blanket) for c in target.conditionals}


def conditional_count(target: Target) -> int:
    return len(target.model.graph.unknowns if isinstance(target, GraphTarget) else target.conditionals)


def first_formulas(target: Target) -> tuple[tuple[str, ...], ...]:
    if isinstance(target, GraphTarget):
        graph = target.model.graph
        found = [Local(graph, nodes, 0) for nodes in target.nodes if graph.drawn[nodes.addresses[0]]][:MOST_LISTED]
        return tuple(
            tuple(node_latex(local, local.nodes.conditional.match is not None and not is_whole(local.nodes)))
            for local in found
        )
    return tuple(tuple(as_latex(target.model, c, target.values)) for c in target.conditionals[:MOST_LISTED])


def _explain_graph(target: GraphTarget) -> Iterator[tuple[str, Explanation]]:
    graph = target.model.graph
    for name, addresses in unknown_arrays(graph).items():
        own = [nodes for nodes in target.nodes if nodes.owner.statement.name == name]
        locals_ = [
            Local(graph, nodes, k)
            for nodes in own
            for k in sorted({0, len(nodes.addresses) // 2, len(nodes.addresses) - 1})
        ]
        neighbours = [
            graph.cells.array_at(at).name
            for local in locals_
            for at in local.blanket[:: 1 + len(local.blanket) // 5000]
        ]
        blanket = tuple(other for other in graph.cells.arrays if other in set(neighbours))
        if (graph.kind[addresses] == DERIVED).any():
            yield name, Explanation(None, "rebuilt from independent scalars, which are drawn in its place", blanket)
        elif isinstance(own[0].owner, Vector):
            yield name, _of_vector(target, own, blanket)
        elif len({_family(nodes) for nodes in own}) == 1:
            yield name, _of_node(max(locals_, key=lambda local: len(local.nodes.addresses)), blanket, general=True)
        else:
            each = [Local(graph, nodes, k) for nodes in own for k in range(min(len(nodes.addresses), _MOST_ELEMENTS))]
            for local in sorted(each, key=lambda local: local.address):
                yield (
                    local.name,
                    _of_node(
                        local,
                        tuple(dict.fromkeys(graph.cells.array_at(at).name for at in local.blanket)),
                        general=False,
                    ),
                )


def _family(nodes: Nodes) -> str | None:
    return nodes.conditional.family({})


def _of_node(local: Local, blanket: tuple[str, ...], general: bool) -> Explanation:
    conditional = local.nodes.conditional
    formula = (
        family_text(conditional, local.printer(latex=False, general=general))
        if conditional.holds({})
        else factor_text(local)
    )
    return Explanation(_family(local.nodes), formula, blanket)


def _of_vector(target: GraphTarget, own: list[Nodes], blanket: tuple[str, ...]) -> Explanation:
    graph = target.model.graph
    block = None
    if not is_whole(own[0]) and all(nodes.conditional.is_plain_normal for nodes in own):
        block = block_of(graph, np.concatenate([nodes.addresses for nodes in own]), np.zeros(graph.cells.size, bool))
    family = WHOLE_FAMILIES.get(own[0].owner.law) or ("multivariate normal" if block and block.quadratic else None)
    return Explanation(family, factor_text(Local(graph, own[0], 0)), blanket)
