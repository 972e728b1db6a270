"""Which variables a model opens on, and which of them suit a table."""

from __future__ import annotations

import numpy as np

from gibbs_core.model.categories import Levels
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import TOP_LEVEL

_MOST_NUMERALS, _MOST_LABELS = 6, 200
_MOST_ARRAYS = 20


def most_telling(model: Model) -> list[int]:
    """Up to three variables, of which the first two make the scatter plot. An order that the user gave stands.

    Nodes that bear on most of the data come first, and predictions last. Among equals, a lone count such as a change
    point leads, and then whatever is free in sign, as coefficients are and precisions are not.
    """
    graph, at = model.graph, model.recorded
    if not graph.directed or model.monitor or len(at) <= 2:
        return list(range(min(len(at), 3)))
    array, size, local = np.zeros(len(at), int), np.zeros(len(at), int), np.ones(len(at), bool)
    for number, own in enumerate(model.arrays_recorded.values()):
        array[own], size[own] = number, len(own)
        if number < _MOST_ARRAYS and len(own) <= TOP_LEVEL:
            local[own] = 2 * (graph.written.reach(at[own[-1:]]) & graph.observed).sum() < graph.observed.sum()
    low, high, forward = graph.ranges.low[at], graph.ranges.high[at], graph.forward[at]
    count = graph.ranges.integer[at] & (high - low > 1) & (size == 1) & ~forward
    order = np.lexsort((np.isfinite(low) & ~forward, ~count, local, forward))
    pair = sorted(order[:2].tolist(), key=lambda i: (not count[i], i))
    others = order[2:][~np.isin(array[order[2:]], array[pair])]
    return [*pair, int(others[0] if others.size else order[2])]


def levels_of(model: Model, variable: int) -> Levels:
    """Its labels, or else numerals if it has only a few values. Most variables have neither."""
    ranges, at, levels = model.graph.ranges, model.recorded[variable], model.levels(variable)
    low, high = ranges.low[at], ranges.high[at]
    if levels.labels:
        return levels if model.variables[variable].labels or len(levels.labels) <= _MOST_LABELS else Levels()
    if ranges.integer[at] and high - low < _MOST_NUMERALS:
        first = int(np.ceil(low))
        return Levels(tuple(str(k).replace("-", "−") for k in range(first, int(np.floor(high)) + 1)), first)
    return Levels()
