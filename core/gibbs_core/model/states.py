"""Data, parameters and derived nodes, worked out from stored draws."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.model import Model

_WORKED = 1 << 18  # numbers at a time, which stay in the processor's cache
_RESERVED = 1 << 25  # in a batch of states, of which only the rows that are needed are ever touched


class States:
    """The part of the state that some nodes need. `lacking` are the unknowns in it that the run does not record.

    The draws are of the nodes `given`, or else of the model's variables.
    """

    def __init__(self, model: Model, addresses: Array, given: Array | None = None) -> None:
        graph = self._graph = model.graph
        given = model.recorded if given is None else given
        recorded = np.zeros(graph.cells.size, bool)
        recorded[given] = True
        wanted = np.unique(addresses)
        needed = graph.feeds.reversed().reach(wanted[~recorded[wanted]], through=~recorded)
        needed[wanted] = True
        self.size = int(needed.sum())
        self.variables = np.flatnonzero(needed[given])
        self.drawn = given[self.variables]
        needed &= ~recorded
        self.lacking = np.flatnonzero(needed & (graph.kind == UNKNOWN))
        self._fixed = np.flatnonzero(needed & (graph.kind != DERIVED))
        self.schedule = graph.schedule(np.flatnonzero(needed & (graph.kind == DERIVED)))

    def batches(self, draws: Array, parameters: Mapping[str, float], width: int = 0) -> Iterator[tuple[slice, Array]]:
        """From draws shaped (variable, draw), states shaped (address, draw). Each batch overwrites the last.

        `width` is how many numbers the caller works out for each draw.
        """
        graph, total = self._graph, draws.shape[1]
        cached = max(_WORKED // max(self.size, width, 1), 16 * len(self.schedule))  # a recursion goes level by level
        count = max(1, min(total, cached, _RESERVED // max(graph.cells.size, width)))
        state = np.empty((graph.cells.size, count))
        state[self._fixed] = graph.cells.value[self._fixed, None]
        for address, parameter in graph.parameters.items():
            state[address] = parameters[parameter.name]
        for first in range(0, total, count):
            part = slice(first, min(first + count, total))
            batch = state[:, : part.stop - first]
            batch[self.drawn] = draws[self.variables, part]
            run_schedule(self.schedule, batch)
            yield part, batch
