"""Every conditional of a target, for `explain` and for the window before its first step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.derive.blocks import gaussian_block
from gibbs_core.derive.formulas import factors_text, node_latex, node_text
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import WHOLE_FAMILIES, is_whole
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.plates import Vector
from gibbs_core.model.recorded import unknown_arrays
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
    return dict(_explain(target))


def first_formulas(target: Target) -> tuple[tuple[str, ...], ...]:
    graph = target.model.graph
    first = [nodes for nodes in target.nodes if graph.drawn[nodes.addresses[0]]][:MOST_LISTED]
    return tuple(
        tuple(node_latex(Local(graph, nodes, 0), nodes.conditional.holds(target.values) and not is_whole(nodes)))
        for nodes in first
    )


def _explain(target: Target) -> Iterator[tuple[str, Explanation]]:
    graph, values = target.model.graph, target.values

    def of_node(local: Local, sample: list[Local], general: bool) -> Explanation:
        family = local.nodes.conditional.family(values)
        return Explanation(family, node_text(local, values, general), _neighbours(target, sample))

    for name, addresses in unknown_arrays(graph).items():
        own = [nodes for nodes in target.nodes if nodes.owner.statement.name == name]
        sample = [Local(graph, n, k) for n in own for k in sorted({0, len(n.addresses) // 2, len(n.addresses) - 1})]
        if (graph.kind[addresses] == DERIVED).any():
            formula = "rebuilt from independent scalars, which are drawn in its place"
            yield name, Explanation(None, formula, _neighbours(target, sample))
        elif isinstance(own[0].owner, Vector):
            yield name, _of_vector(target, own, _neighbours(target, sample))
        elif len({nodes.conditional.family(values) for nodes in own}) == 1:
            yield name, of_node(max(sample, key=lambda local: len(local.nodes.addresses)), sample, general=True)
        else:
            each = [Local(graph, nodes, k) for nodes in own for k in range(min(len(nodes.addresses), _MOST_ELEMENTS))]
            for local in sorted(each, key=lambda local: local.address):
                yield local.name, of_node(local, [local], general=False)


def _neighbours(target: Target, sample: list[Local]) -> tuple[str, ...]:
    cells = target.model.graph.cells
    found = {cells.array_at(at).name for local in sample for at in local.blanket[:: 1 + len(local.blanket) // 5000]}
    return tuple(name for name in cells.arrays if name in found)


def _of_vector(target: Target, own: list[Nodes], blanket: tuple[str, ...]) -> Explanation:
    graph = target.model.graph
    normal = gaussian_block(graph, own, np.zeros(graph.cells.size, bool))
    family = WHOLE_FAMILIES.get(own[0].owner.law) or ("multivariate normal" if normal else None)
    return Explanation(family, factors_text(Local(graph, own[0], 0)), blanket)
