"""Which nodes come before which."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import check_size, items_of, starts_of


@dataclass(frozen=True)
class Links:
    """Edges from parent to child, among `size` addresses."""

    parents: Array
    children: Array
    size: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[Array, Array]], size: int) -> Links:
        parts = [(np.zeros(0, np.int64),) * 2, *pairs]
        check_size(sum(len(parents) for parents, _ in parts) / 5)
        return cls(np.concatenate([p for p, _ in parts]), np.concatenate([c for _, c in parts]), size)

    def reversed(self) -> Links:
        return Links(self.children, self.parents, self.size)

    def where(self, kept: Array) -> Links:
        return Links(self.parents[kept], self.children[kept], self.size)

    @cached_property
    def _by_parent(self) -> tuple[Array, Array]:
        return starts_of(self.parents, self.size), self.children[np.argsort(self.parents, kind="stable")]

    def children_of(self, nodes: Array) -> Array:
        return self.pairs_from(nodes)[1]

    def pairs_from(self, nodes: Array) -> tuple[Array, Array]:
        """For each edge from one of these nodes: which of them it leaves, and its child."""
        starts, children = self._by_parent
        owner, items = items_of(starts, nodes)
        return owner, children[items]

    def reach(self, nodes: Array, through: Array | None = None) -> Array:
        """Marks the nodes and their descendants. Only a node marked in `through` passes it on."""
        seen = np.zeros(self.size, bool)
        seen[nodes := distinct(nodes)] = True
        while nodes.size:
            nodes = self.children_of(nodes)
            nodes = distinct(nodes[~seen[nodes]])
            seen[nodes] = True
            nodes = nodes if through is None else nodes[through[nodes]]
        return seen

    def levels(self) -> Array:
        """Each node's longest distance from a node with no parent. It is -1 on or below a cycle."""
        waiting, level = np.bincount(self.children, minlength=self.size), np.full(self.size, -1)
        front, depth = np.flatnonzero(waiting == 0), 0
        while front.size:
            level[front] = depth
            children, counts = np.unique(self.children_of(front), return_counts=True)
            waiting[children] -= counts
            front, depth = children[waiting[children] == 0], depth + 1
        return level

    def cycle(self, level: Array) -> list[int]:
        """One cycle, from child to parent."""
        stuck = self.where((level[self.parents] < 0) & (level[self.children] < 0))
        parent = np.zeros(self.size, np.int64)
        parent[stuck.children] = stuck.parents
        node = int(stuck.children[0])
        path: dict[int, int] = {}
        while node not in path:
            path[node] = len(path)
            node = int(parent[node])
        return list(path)[path[node] :]


def distinct(numbers: Array) -> Array:
    """Sorted. `np.unique` hashes whole numbers, which takes up to fifty times as long."""
    ordered = np.sort(numbers, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def runs(*keys: Array) -> list[slice]:
    """The stretches over which sorted keys all stay the same."""
    if not len(keys[0]):
        return []
    cuts = np.flatnonzero(np.any([np.diff(key) != 0 for key in keys], axis=0)) + 1
    return [slice(a, b) for a, b in zip([0, *cuts.tolist()], [*cuts.tolist(), len(keys[0])], strict=True)]
