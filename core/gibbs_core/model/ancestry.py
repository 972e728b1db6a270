"""Which unknowns each stored node depends on, at any remove."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import check_size, items_of, ragged, starts_of
from gibbs_core.model.order import runs
from gibbs_core.model.plates import Operation, Unit


class Ancestry:
    """Pairs of a stored node and an unknown above it.

    A pair's `weight` is the address of w where the node is a sum with the one term w × unknown in
    it, and otherwise -1. An unknown is `linear` if all of its pairs are of that kind. Its stored
    nodes can then be updated in a step each, and it keeps its conjugacy.
    """

    def __init__(self, units: Sequence[Unit], live: Array, unknown: Array, level: Array) -> None:
        size = len(live)
        edges = [np.zeros((3, 0), np.int64)]
        for unit in units:
            if isinstance(unit, Operation) and unit.weights is not None:
                children = np.repeat(unit.targets, np.diff(unit.starts))
                edges += [
                    np.array([unit.inputs, children, unit.weights]),
                    np.array([unit.weights, children, unit.inputs]),
                ]
            else:
                edges += [
                    np.array([parents, children, np.full(len(parents), -1)]) for parents, children in unit.links()
                ]
        edges = [part[:, live[part[1]] & (live[part[0]] | unknown[part[0]])] for part in edges]
        joined = np.hstack(edges)
        joined = joined[:, np.argsort(level[joined[1]], kind="stable")]

        self._first, self._count = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self._pool, used = np.zeros((3, 1024), np.int64), 0
        for run in runs(level[joined[1]]):
            parents, children, weights = joined[:, run]
            owner, above, _ = self.above(parents)
            direct = unknown[parents]
            keys = np.concatenate([children[direct] * size + parents[direct], children[owner] * size + above])
            keys, first, paths = np.unique(keys, return_index=True, return_counts=True)
            weights = np.where(paths == 1, np.concatenate([weights[direct], np.full(len(owner), -1)])[first], -1)
            nodes, begins, counts = np.unique(keys // size, return_index=True, return_counts=True)
            self._first[nodes], self._count[nodes] = used + begins, counts
            check_size(used + len(keys))
            if used + len(keys) > self._pool.shape[1]:
                self._pool = np.hstack([self._pool, np.zeros((3, used + len(keys)), np.int64)])
            self._pool[:, used : used + len(keys)] = keys // size, keys % size, weights
            used += len(keys)

        _, unknowns, weights = self._by_unknown = self._pool[:, np.argsort(self._pool[1, :used], kind="stable")]
        self._starts = starts_of(unknowns, size)
        self.linear = np.ones(size, bool)
        self.linear[unknowns[weights < 0]] = False

    def above(self, addresses: Array) -> tuple[Array, Array, Array]:
        """For each pair: which of the addresses it belongs to, its unknown, and its weight."""
        owner, position = ragged(self._count[addresses])
        _, unknowns, weights = self._pool[:, self._first[addresses][owner] + position]
        return owner, unknowns, weights

    def below(self, unknowns: Array) -> tuple[Array, Array, Array]:
        """The same from the other side. Each unknown's stored nodes come parents first."""
        owner, items = items_of(self._starts, unknowns)
        return owner, self._by_unknown[0, items], self._by_unknown[2, items]
