"""Nodes with no observed descendant. Their factors integrate to 1, so their parents can ignore them."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph


def forward_nodes(graph: Graph) -> Array:
    """Marks the unknowns that can be drawn exactly from their own distributions, after their parents."""
    anchors = graph.observed.copy()
    for plate in graph.random:
        one_sided = any(plate.statement.limits) and not plate.statement.renormalised  # I(,) does not integrate to 1
        if plate.law != "term" and (one_sided or not DISTRIBUTIONS[plate.law].named):
            anchors[plate.targets] = True
    anchors[graph.node_of[anchors]] = True
    needed = graph.written_up.reach(np.flatnonzero(anchors))
    return (graph.kind == UNKNOWN) & ~needed[graph.node_of]
