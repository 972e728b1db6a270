"""The joint density of a whole state, as one number to follow a chain by."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.allocation import counts_of
from gibbs_core.model.graph import Graph


def log_joint_of(graph: Graph) -> tuple[str, Callable[[Array], float]]:
    """Its name, and its value at a state. A Dirichlet's tiny shares would drown a topic model's, so those are out."""
    if counts := counts_of(graph):
        words, labels = (
            graph.cells.array_at(c.targets[0]) for c in (counts.allocation.words, counts.allocation.labels)
        )
        return f"log p({words.name}, {labels.name})", lambda state: counts.log_joint(state, counts.prior(state))
    plates = [(plate, np.flatnonzero(~graph.forward[plate.targets])) for plate in graph.random]
    return "log joint", lambda state: sum(graph.log_factors(p, state, rows).sum() for p, rows in plates if rows.size)
