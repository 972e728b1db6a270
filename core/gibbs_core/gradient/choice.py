"""Which nodes are worth trying as one block, and what their own updates cost. Costs are as in `slopes.cost_of`."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from gibbs_core.algebra.expr import add
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import is_whole
from gibbs_core.gradient.slopes import cost_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Operation

_MOST_EXACT = 12  # nodes of a plate with an exact draw, up to which they join even a small block
_TRIES = 7  # evaluations in one slice


def is_movable(nodes: Nodes) -> bool:
    return not nodes.conditional.variable.domain.integer and (not is_whole(nodes) or nodes.owner.law == "ddirch")


def block_for(graph: Graph, free: Sequence[Nodes], served: Collection[Nodes]) -> list[Nodes]:
    """Those with no exact draw, and others that share factors with them and do not far outnumber them."""
    movable = [nodes for nodes in free if graph.directed and is_movable(nodes) and not is_whole(nodes)]
    awkward = [nodes for nodes in movable if nodes.conditional.match is None]
    if all(nodes in served for nodes in awkward):
        return []
    block = awkward
    for most in (max(_MOST_EXACT, 2 * sum(len(nodes.addresses) for nodes in awkward)), _MOST_EXACT):
        plates = {children.plate for nodes in block for children in nodes.children}
        near = [n for n in movable if len(n.addresses) <= most and any(c.plate in plates for c in n.children)]
        block = [nodes for nodes in movable if nodes in block or nodes in near]
    return block if sum(len(nodes.addresses) for nodes in block) > 1 else []


def waits_on_counts(graph: Graph, block: Sequence[Nodes], free: Sequence[Nodes]) -> bool:
    """Whether the whole numbers in its factors take most of a sweep. They then also set the pace of the mixing."""
    plates = {children.plate for nodes in block for children in nodes.children}
    counts = [n for n in free if n.conditional.variable.domain.integer and any(c.plate in plates for c in n.children)]
    return sum(own_cost(graph, n, False) for n in counts) > sum(own_cost(graph, n, False) for n in block) / 2


def own_cost(graph: Graph, nodes: Nodes, served: bool) -> float:
    """Of one sweep over these nodes, each by itself or, if `served`, in a Metropolis–Hastings block."""
    c, count = nodes.conditional, len(nodes.addresses)
    reading = 0.0
    for children in nodes.children:
        row = cost_of(add(*(factor.log for factor in children.plate.factors))) / 2 + 2
        reading += len(children.rows) * row * (1 if len(children.rows) >= 8 * count else 3)
    if served:
        return 2 * reading + 1000 * count
    if c.match or is_whole(nodes):
        return reading + 300 * count
    stored = graph.ancestry.below(nodes.addresses)[1] if nodes.reads_stored else nodes.addresses[:0]
    for k, unit in enumerate(graph.units):
        rows = graph.row_of[stored[graph.unit_of[stored] == k]]
        each = (
            10 * np.diff(unit.starts)[rows].sum()
            if isinstance(unit, Operation)
            else 4 * cost_of(unit.exprs[0]) * len(rows)
        )
        reading += each + 20 * len(rows)
    return (2 if c.finite else _TRIES) * (reading + 200 * count)
