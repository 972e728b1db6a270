"""Latent labels and the nodes that they index, which change places when two labels are swapped."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import walk
from gibbs_core.model.cells import CONSTANT, UNKNOWN, Named
from gibbs_core.model.graph import Graph, once_a_graph
from gibbs_core.model.plates import Plate


@dataclass(frozen=True, eq=False)
class Numbering:
    """The `labels` take `size` values from `first`. Each table of addresses is shaped (row, value).

    The labels pick among the `indexed` unknowns, and those `above` may be each component's own parents.
    `chances` are those of Bernoulli labels, which a swap turns into their complements.
    """

    labels: Array
    first: int
    size: int
    indexed: list[Array]
    above: list[Array]
    chances: Array

    def swap(self, states: Array, a: int, b: int, with_parents: bool) -> tuple[Array, Array]:
        """Some addresses and their values, with two labels swapped. Those are counted from 0."""
        swapped, tables = states.copy(), self.indexed + self.above if with_parents else self.indexed
        for table in tables:
            swapped[table[:, [a, b]]] = swapped[table[:, [b, a]]]
        z = states[self.labels] - self.first
        swapped[self.labels] = self.first + np.where(z == a, b, np.where(z == b, a, z))
        swapped[self.chances] = 1 - states[self.chances]
        at = np.unique(np.concatenate([self.labels, self.chances, *(table[:, [a, b]].ravel() for table in tables)]))
        return at, swapped[at]


@once_a_graph
def numberings_in(graph: Graph) -> list[Numbering]:
    """One for each array of labels that picks among nodes that are not constants."""
    plates = [plate for plate in (*graph.random, *graph.priors) if plate.law in ("dcat", "dbern")]
    latent = (graph.kind == UNKNOWN) & ~graph.forward if plates else graph.kind[:0]
    arrays = dict.fromkeys(graph.cells.array_at(int(at)) for p in plates for at in p.targets[latent[p.targets]][:1])
    found = (_numbering(graph, array.addresses[latent[array.addresses]], plates) for array in arrays)
    return [numbering for numbering in found if numbering]


def _numbering(graph: Graph, labels: Array, plates: list[Plate]) -> Numbering | None:
    first, last = graph.ranges.low[labels].min(), graph.ranges.high[labels].max()
    if len(labels) < 2 or not 1 <= last - first < len(labels):
        return None
    size, unknown = int(last - first) + 1, graph.kind == UNKNOWN
    tables = [_table(array, stride, size) for array, stride in dict.fromkeys(_picked(graph, labels, size))]
    if not (tables := [table for table in tables if (graph.kind[table] != CONSTANT).any()]):
        return None
    coins = [p for p in plates if p.law == "dbern" and p.exprs[1].op == "sym" and np.isin(p.targets, labels).any()]
    chances = np.unique(np.concatenate([labels[:0], *(p.columns.slots.get(p.exprs[1].value, ()) for p in coins)]))
    chances, picked = chances.astype(np.intp), np.vstack(tables)
    parents = graph.written_up.reach(picked.ravel()) & unknown
    parents[picked] = parents[labels] = False
    above = []
    for array in graph.cells.arrays.values():
        if size in array.shape and parents[array.addresses].any():
            above.append(_table(array, int(np.prod(array.shape[array.shape.index(size) + 1 :])), size))
            parents[array.addresses] = False
    if parents.any():  # such as mu1 and mu2, each of which serves one component
        reached = np.array([graph.written_up.reach(column)[parents] for column in picked.T])
        own = [np.flatnonzero(parents)[row & (reached.sum(axis=0) == 1)] for row in reached]
        above += [np.column_stack(own)] if len(set(map(len, own))) == 1 else []
    indexed, above = ([rows for t in each if (rows := t[unknown[t].all(axis=1)]).size] for each in (tables, above))
    return Numbering(labels, int(first), size, indexed, above, chances[unknown[chances]])


def _picked(graph: Graph, labels: Array, size: int) -> Iterator[tuple[Named, int]]:
    """Each array that the labels index, with the stride of that index."""
    for plate in (part for part in (*graph.random, *graph.units) if isinstance(part, Plate)):
        own = {name for name, at in plate.columns.slots.items() if np.isin(at, labels).any()}
        for pick in dict.fromkeys(node for e in plate.exprs if own for node in walk(e) if node.op == "pick"):
            for index, (stride, extent) in zip(pick.args[2:], pick.value[1], strict=True):
                if extent == size and index.names & own:
                    array = graph.cells.array_at(int(plate.columns.evaluate([pick.args[1]], np.zeros(0))[0][0]))
                    if not len(array.addresses) % (stride * size):
                        yield array, stride


def _table(array: Named, stride: int, size: int) -> Array:
    return array.addresses.reshape(-1, size, stride).swapaxes(1, 2).reshape(-1, size)
