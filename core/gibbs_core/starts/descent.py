"""A first value for every unknown, from the top of the graph down."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import UNKNOWN, items_of
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import runs
from gibbs_core.model.plates import VECTOR_FUNCTIONS, Operation, Plate, Vector

Part = Plate | Operation | Vector


class Descent:
    """The unknowns, and the stored nodes that they read, in an order in which parents come first."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        scalars = [plate for plate in graph.random if plate.law != "term" and graph.kind[plate.targets[0]] == UNKNOWN]
        read = [at.ravel() for plate in scalars for _, at in plate.columns.leaves(plate.exprs)]
        read += [argument.ravel() for vector in graph.vectors for argument in vector.arguments]
        stored = np.flatnonzero(graph.live | graph.needed_for(np.concatenate([graph.unknowns, *read])))
        steps: list[tuple[int, Part, Array]] = [
            (graph.level[unit.targets[rows[0]]], unit, rows) for unit, rows in graph.schedule(stored)
        ]
        drawn: list[Plate | Vector] = [*scalars, *(vector for vector in graph.vectors if vector.arguments)]
        for part in drawn:
            levels = graph.level[part.elements[part.starts[:-1]] if isinstance(part, Vector) else part.targets]
            order = np.argsort(levels, kind="stable")
            steps += [(levels[order[run][0]], part, order[run]) for run in runs(levels[order])]
        self._steps = [(part, rows) for _, part, rows in sorted(steps, key=lambda step: step[0])]

    def state(self, given: Array, noise: Array, boldness: float) -> Array:
        """`given` is NaN where there is no initial value. `boldness` scales the continuous nodes' `noise`."""
        state = self.graph.cells.value[: self.graph.cells.size].copy()
        with np.errstate(all="ignore"):
            for part, rows in self._steps:
                if isinstance(part, Vector):
                    _fill_vectors(part, rows, state, given, boldness * noise, self.graph.kind)
                elif isinstance(part, Plate) and part.law:
                    at = part.targets[rows]
                    chosen = _scalars(
                        part, rows, state, noise[at] * (1 if DISTRIBUTIONS[part.law].integer else boldness)
                    )
                    state[at] = np.where(np.isnan(given[at]), chosen, given[at])
                else:
                    part.compute(state, rows)
        return state


def _scalars(plate: Plate, rows: Array, state: Array, z: Array) -> Array:
    law, (_, *written, lower, upper) = DISTRIBUTIONS[plate.law], plate.exprs
    *args, low, high, first, last = plate.columns.evaluate(
        [*written, lower, upper, *law.support(*written)], state, rows
    )
    low, high, x = np.fmax(low, first), np.fmin(high, last), law.start(z, *args)
    x = np.where(np.isfinite(x), x, z)
    if law.integer:
        return np.clip(np.round(x), np.ceil(low), np.floor(high))
    step = np.minimum(np.exp(z / 2), (high - low) / (1 + np.exp(-z)))
    return np.where(x <= low, low + step, np.where(x >= high, high - step, x))


def _fill_vectors(vector: Vector, rows: Array, state: Array, given: Array, noise: Array, kind: Array) -> None:
    node, items = items_of(vector.starts, rows)
    at = vector.elements[items]
    if vector.law == "ddirch":
        weights = np.where(
            np.isnan(given[at]), (state[vector.arguments[0][items]] + 1) * np.exp(noise[at] / 2), given[at]
        )
        state[at] = weights / np.bincount(node, weights)[node]
        return
    at = at.reshape(len(rows), -1)
    first, second = (state[argument[rows]] for argument in vector.arguments)
    if vector.law == "dmnorm":
        spread = np.fmin(second[:, :: at.shape[1] + 1] ** -0.5, 1)
        chosen = np.where(np.isnan(given[at]), first + noise[at] * spread, given[at])
        state[at] = np.where(kind[at] == UNKNOWN, chosen, state[at])
        return
    size = math.isqrt(first.shape[1])
    diagonal = second[:, None] / first[:, :: size + 1] * np.exp(noise[at[:, :size]] / 2)
    matrices = np.where(
        np.isnan(given[at[:, :-1]]), (diagonal[:, :, None] * np.eye(size)).reshape(len(rows), -1), given[at[:, :-1]]
    )
    state[at] = np.column_stack([matrices, VECTOR_FUNCTIONS["logdet"](matrices)])
