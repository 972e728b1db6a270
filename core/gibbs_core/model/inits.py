"""Which of a file's inits a model has no use for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import listing
from gibbs_core.model.cells import CONSTANT, DERIVED, UNDEFINED
from gibbs_core.model.graph import Graph

WHY_NO_START = {
    UNDEFINED: "which the model does not define",
    CONSTANT: "which the data fix",
    DERIVED: "which the model works out from other nodes",
}


def startable(graph: Graph, addresses: Array) -> Array:
    """Marks those that are drawn, even if by way of hidden nodes."""
    return graph.drawn[addresses] & (graph.kind[addresses] != CONSTANT)


def inits_notes(graph: Graph, sets: Iterable[Mapping[str, Array]]) -> list[str]:
    """A value that repeats the data, or an array of the wrong size, which is refused later, needs no note."""
    unused: dict[int, dict[str, None]] = {kind: {} for kind in WHY_NO_START}
    for name, values in (item for arrays in sets for item in arrays.items()):
        array = graph.cells.arrays.get(name)
        if not array:
            unused[UNDEFINED][name] = None
        elif values.size == (at := array.addresses).size:
            spare = ~np.isnan(values.ravel()) & ~startable(graph, at) & (values.ravel() != graph.cells.value[at])
            for kind, names in unused.items():
                mine = at[spare & (graph.kind[at] == kind)]
                names.update(dict.fromkeys([name] if len(mine) == len(at) else array.labels(mine)))
    return [f"The inits hold {listing(names)}, {WHY_NO_START[kind]}." for kind, names in unused.items() if names]
