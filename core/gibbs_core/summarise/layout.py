"""Where a graph's nodes and plates go, in units of about two nodes' widths, with y downwards."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from gibbs_core.algebra.evaluate import Array

RADIUS = 0.27
Edge = tuple[int, int]
Nest = tuple[Hashable, ...]  # the plates round a node, from the outermost in
Box = tuple[float, float, float, float]  # left, top, right and bottom

_GAP, _MARGIN, _FOOT = 0.36, 0.16, 0.3


@dataclass
class _Block:
    """A node, or a plate with all that it holds. `offsets` are its nodes' distances from its left side."""

    offsets: dict[int, float]
    width: float
    plates: dict[Nest, tuple[float, float]] = field(default_factory=dict)  # each one's left and right side
    left: float = 0.0


def in_a_ring(count: int) -> Array:
    angles = 2 * np.pi * (np.arange(count) - 0.5) / count
    return np.column_stack([np.sin(angles), -np.cos(angles)]) * max(0.8, count / 6)


def in_layers(
    edges: Sequence[Edge], nests: Sequence[Nest], widths: Sequence[float], captions: dict[Nest, float]
) -> tuple[Array, dict[Nest, Box]]:
    """Sugiyama's method gives rows and an order. It knows nothing of plates, so each is then packed as one block."""
    rows, order = _sugiyama(edges, len(nests))

    def pack(nest: Nest) -> _Block:
        inside = [i for i, own in enumerate(nests) if own[: len(nest)] == nest]
        blocks = [_Block({i: widths[i] / 2}, widths[i]) for i in inside if nests[i] == nest]
        blocks += [
            pack(inner) for inner in dict.fromkeys(nests[i][: len(nest) + 1] for i in inside if nests[i] != nest)
        ]
        blocks.sort(key=lambda block: order[list(block.offsets)].mean())
        _arrange(blocks, rows, edges)
        left, right = min(b.left for b in blocks), max(b.left + b.width for b in blocks)
        width = max(right - left, captions.get(nest, 0)) + 2 * _MARGIN
        shift = (width - left - right) / 2
        offsets = {i: x + b.left + shift for b in blocks for i, x in b.offsets.items()}
        plates = {key: (x + b.left + shift, z + b.left + shift) for b in blocks for key, (x, z) in b.plates.items()}
        return _Block(offsets, width, ({nest: (0.0, width)} if nest else {}) | plates)

    whole = pack(())
    members = {nest: rows[[own[: len(nest)] == nest for own in nests]] for nest in whole.plates}

    def depth(nest: Nest, row: int, end: str) -> int:
        """How many plates, from this one inwards, begin or end at this row."""
        ending = (key for key, held in members.items() if key[: len(nest)] == nest and getattr(held, end)() == row)
        return max((len(key) - max(len(nest), 1) + 1 for key in ending), default=0)

    steps = [0.92 + _FOOT * depth((), r - 1, "max") + _MARGIN * depth((), r, "min") for r in range(rows.max() + 1)]
    y = np.cumsum(steps)
    boxes = {}
    for nest, (left, right) in whole.plates.items():
        top, bottom = members[nest].min(), members[nest].max()
        above, below = _MARGIN * depth(nest, top, "min"), _FOOT * depth(nest, bottom, "max")
        boxes[nest] = left, y[top] - RADIUS - above, right, y[bottom] + RADIUS + below
    return np.column_stack([[whole.offsets[i] for i in range(len(nests))], y[rows]]), boxes


def bend_of(edge: Edge, points: Array) -> Array:
    """The control point of the straightest curve that keeps clear of the other nodes."""
    first, last = points[list(edge)]
    others, t = np.delete(points, edge, axis=0), np.linspace(0, 1, 25)[:, None]
    across = (last - first)[::-1] * [1, -1] / (np.linalg.norm(last - first) or 1)
    controls = [(first + last) / 2 + bend * across for bend in (0, 0.5, -0.5, 0.9, -0.9, 1.4, -1.4)]

    def clearance(control: Array) -> float:
        curve = (1 - t) ** 2 * first + 2 * t * (1 - t) * control + t**2 * last
        return float(np.linalg.norm(curve[:, None] - others, axis=2).min(initial=RADIUS + 0.1))

    return max(controls, key=clearance)


def _sugiyama(edges: Sequence[Edge], count: int) -> tuple[Array, Array]:
    """Arrays can depend on each other both ways, so an edge that would close a cycle is left out."""
    from fast_sugiyama import from_edges

    reaches, kept = np.eye(count, dtype=bool), []
    for parent, child in edges:
        if not reaches[child, parent]:
            kept.append((parent, child))
            reaches |= np.outer(reaches[:, parent], reaches[child])
    height, order, begins = np.zeros(count), np.arange(count) + 1e6, 0.0
    for positions, width, _, _ in sorted(from_edges(kept, vertex_spacing=100) if kept else [], key=lambda p: min(p[0])):
        top = max(y for _, (_, y) in positions)
        for node, (x, y) in positions:
            if int(node) < count:
                height[int(node)], order[int(node)] = top - y, begins + x
        begins += width + 100
    return np.unique(height, return_inverse=True)[1], order


def _arrange(blocks: list[_Block], rows: Array, edges: Sequence[Edge]) -> None:
    """Edges pull blocks into line, and blocks that share a row push each other apart."""
    spans = [rows[list(block.offsets)] for block in blocks]
    beside = [
        (blocks[a], blocks[b])
        for a, b in combinations(range(len(blocks)), 2)
        if spans[a].min() <= spans[b].max() and spans[b].min() <= spans[a].max()
    ]
    owner = {i: block for block in blocks for i in block.offsets}
    ties = [(a, b) for a, b in edges if a in owner and b in owner and owner[a] is not owner[b]]
    for block in blocks:
        block.left = -block.width / 2
    for pull in np.geomspace(0.3, 0.002, 120):
        for a, b in ties:
            apart = owner[b].left + owner[b].offsets[b] - owner[a].left - owner[a].offsets[a]
            owner[a].left += pull * apart / 2
            owner[b].left -= pull * apart / 2
        for first, second in beside:
            overlap = max(first.left + first.width + _GAP - second.left, 0)
            first.left -= overlap / 2
            second.left += overlap / 2
    for first, second in beside:
        second.left = max(second.left, first.left + first.width + _GAP)
