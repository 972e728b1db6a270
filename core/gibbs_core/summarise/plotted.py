"""Which variables a model opens on, and which of them suit a table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import TOP_LEVEL
from gibbs_core.summarise.bins import Bins

_MOST_NUMBERS, _WIDEST = 6, 200
_MOST_ARRAYS = 20
_SWITCHES = ("step", "<", "<=", ">", ">=")


def most_telling(model: Model) -> list[int]:
    """Up to three variables, of which the first two make the scatter plot. An order that the user gave stands.

    Nodes that bear on most of the data come first, and predictions last. Among equals, a change point or a lone count
    leads, and then whatever is free in sign, as coefficients are and precisions are not.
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
    count = graph.ranges.integer[at] & (high - low > 1)
    switches = (
        term for s in graph.statements for term in s.value.walk() if term.op == "call" and term.value in _SWITCHES
    )
    for name in {name for term in switches for name in term.names} & model.arrays_recorded.keys():
        count[model.arrays_recorded[name]] |= ~graph.ranges.integer[at[model.arrays_recorded[name]]]
    count &= (size == 1) & ~forward
    order = np.lexsort((np.isfinite(low) & ~forward, ~count, local, forward))
    pair = sorted(order[:2].tolist(), key=lambda i: (not count[i], i))
    others = order[2:][~np.isin(array[order[2:]], array[pair])]
    return [*pair, int(others[0] if others.size else order[2])]


@dataclass(frozen=True)
class Values:
    """The few whole numbers that a variable can take, in order, and what each is called."""

    numbers: Array
    labels: tuple[str, ...]

    @property
    def bins(self) -> Bins:
        return Bins(float(self.numbers[0]) - 0.5, 1.0, int(np.ptp(self.numbers)) + 1, True)

    @property
    def places(self) -> Array:
        """Among the bins."""
        return self.numbers - self.numbers[0]


def few_values(model: Model, variable: int) -> Values | None:
    """Those with labels, or else at most six numbers. Most variables have neither."""
    ranges, at, own = model.graph.ranges, model.recorded[variable], model.variables[variable]
    labels, first = model.levels(variable)
    if labels and (own.labels or len(labels) <= _WIDEST):
        return Values(first + np.arange(len(labels)), labels)
    low, high = np.ceil(ranges.low[at]), np.floor(ranges.high[at])
    if not (ranges.integer[at] and 0 <= high - low < _WIDEST):
        return None
    numbers = np.array(own.domain.values or range(int(low), int(high) + 1))
    return Values(numbers, tuple(map(figure, numbers.tolist()))) if len(numbers) <= _MOST_NUMBERS else None
