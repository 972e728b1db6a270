"""Between the addresses in a chain's state and the names that the model gives them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.recorded import labelled_unknowns, unknown_arrays
from gibbs_core.target.target import Target


class Naming:
    """A sampler moves the `unknowns`, of which some may be hidden. The model draws the `named`, which have `names`."""

    def __init__(self, target: Target) -> None:
        graph = self._graph = target.model.graph
        self.unknowns = graph.unknowns
        self.named = np.concatenate(list(unknown_arrays(graph).values()))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(labelled_unknowns(self._graph))

    def are_safe(self, addresses: Array, values: Array) -> bool:
        """Whether a kernel, which checks no bounds, may be given these. Their first axis runs along `addresses`."""
        axes, unknown = tuple(range(1, values.ndim)), np.isin(addresses, self.unknowns)
        least, most = values.min(axes), np.fmax.reduce(values, axes)
        if (undefined := np.isnan(least) & unknown).any():
            if not self._graph.apart[addresses[undefined]].all():
                return False
            least = np.fmin.reduce(values, axes)
        ranges = self._graph.ranges
        return not (unknown & ((least < ranges.low[addresses]) | (most > ranges.high[addresses]))).any()
