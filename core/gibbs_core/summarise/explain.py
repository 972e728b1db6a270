"""Every conditional of a target, for `explain` and for the window before its first step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.board.lines import conditional_latex
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Vector
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.summarise.derivation import Page, pages_of
from gibbs_core.target.target import Target

MOST_LISTED = 3
_MOST_ELEMENTS = 200


@dataclass(frozen=True)
class Explanation:
    family: str | None
    formula: str
    depends_on: tuple[str, ...]
    pages: tuple[Page, ...]


def explain(target: Target) -> dict[str, Explanation]:
    """An array whose elements share a family gets one entry, and otherwise each element gets its own."""
    return dict(_explain(target))


def first_formulas(target: Target) -> tuple[tuple[str, ...], ...]:
    graph = target.model.graph
    first = [_typical(graph, nodes) for nodes in target.nodes if graph.drawn[nodes.addresses[0]]][:MOST_LISTED]
    if graph.tables:  # its nodes share one form
        first = [Local(graph, target.nodes[0], k) for k in range(min(len(target.nodes[0].addresses), MOST_LISTED))]
    return tuple(conditional_latex(local, target.values) for local in first)


def _typical(graph: Graph, nodes: Nodes) -> Local:
    """The first, or a lattice's middle site: its formula is written for any site, and a corner lacks neighbours."""
    array = graph.cells.array_at(int(nodes.addresses[0]))
    if array not in graph.lattices:
        return Local(graph, nodes, 0)
    middle = array.base + np.ravel_multi_index([side // 2 for side in array.shape], array.shape)
    return Local(graph, nodes, int(np.abs(nodes.addresses - middle).argmin()))


def _explain(target: Target) -> Iterator[tuple[str, Explanation]]:
    graph, values = target.model.graph, target.values
    for name, addresses in unknown_arrays(graph).items():
        if graph.tables and (local := target.local(int(addresses[0]))):
            yield name, _entry(target, addresses, [local], whole=False)
            continue
        own = [nodes for nodes in target.nodes if nodes.owner.statement.name == name]
        whole = (graph.kind[addresses] == DERIVED).any() or any(isinstance(nodes.owner, Vector) for nodes in own)
        if whole or len({nodes.conditional.family(values) for nodes in own}) == 1:
            sample = [Local(graph, n, k) for n in own for k in {0, len(n.addresses) // 2, len(n.addresses) - 1}]
            yield name, _entry(target, addresses, sample, whole)
            continue
        each = [Local(graph, nodes, k) for nodes in own for k in range(min(len(nodes.addresses), _MOST_ELEMENTS))]
        for local in sorted(each, key=lambda local: local.address):
            yield local.name, _entry(target, np.array([local.address]), [local], whole)


def _entry(target: Target, addresses: Array, sample: list[Local], whole: bool) -> Explanation:
    cells, pages = target.model.graph.cells, pages_of(target, addresses)
    found = {cells.array_at(at).name for local in sample for at in local.blanket[:: 1 + len(local.blanket) // 5000]}
    if whole:  # its own elements are no neighbours
        found -= {cells.array_at(int(addresses[0])).name} - {name for page in pages for name in page.given}
    formula = pages[0].formula if len(pages) == 1 else "; ".join(f"{page.title}: {page.formula}" for page in pages)
    return Explanation(pages[0].family, formula, tuple(name for name in cells.arrays if name in found), tuple(pages))
