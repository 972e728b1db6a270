"""Where boxes go in a drawing of a directed acyclic graph, with y downwards, and how its edges pass between them."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.summarise.layout import Edge

_GAP, _LANE = 22.0, 4.0  # between boxes, and the width that an edge takes on its way through a row
_LEAST_DROP, _MOST_DROP = 34.0, 150.0
_PASSES = 20
_FEW, _ASPECT = 5, 1.3  # boxes in a row that is never wrapped, and the shape of a window

Lists = list[list[int]]


@dataclass(frozen=True, eq=False)
class Layers:
    """A box is left, top, width and height. A route's points pair off: a straight part, then a bend to the next."""

    boxes: Array
    routes: dict[Edge, Array]
    size: tuple[float, float]


@lru_cache(4)
def in_rows(edges: tuple[Edge, ...], width: float, heights: tuple[float, ...]) -> Layers:
    """Sugiyama's method gives the rows and their order. Each row is then packed as near its neighbours as it can be."""
    rows, paths = _rows(edges, count := len(heights))
    best = _placed(rows, paths, width, heights)
    most = max(sum(k < count for k in row) for row in rows)
    while most > _FEW and best.size[0] > _ASPECT * best.size[1]:
        most = max(min(most - 1, int(0.8 * most)), _FEW)
        best = min(best, other := _placed(*_wrapped(rows, paths, count, most), width, heights), key=_room_needed)
        if other.size[0] < other.size[1]:
            break
    return best


def _room_needed(layers: Layers) -> float:
    return max(layers.size[0], _ASPECT * layers.size[1])


def _wrapped(rows: Lists, paths: Lists, count: int, most: int) -> tuple[Lists, Lists]:
    """A row of more boxes than that becomes several, which take them in turn. Edges get lanes through the others."""
    depth = [-(-sum(k < count for k in row) // most) or 1 for row in rows]
    firsts = np.cumsum([0, *depth]).tolist()
    row_of = {k: r for r, row in enumerate(rows) for k in row}
    order = {k: j for row in rows for j, k in enumerate(row)}
    line = {
        k: firsts[r] + j % depth[r] for r, row in enumerate(rows) for j, k in enumerate(k for k in row if k < count)
    }
    lines: list[list[tuple[int, int]]] = [[] for _ in range(firsts[-1])]
    for k, own in line.items():
        lines[own].append((order[k], k))
    lanes, longer = itertools.count(count), []
    for path in paths:
        longer.append([path[0]])
        for k in path:
            for own in range(max(firsts[row_of[k]], line[path[0]] + 1), min(firsts[row_of[k] + 1], line[path[-1]])):
                longer[-1].append(lane := next(lanes))
                lines[own].append((order[k], lane))
        longer[-1].append(path[-1])
    return [[k for _, k in sorted(own)] for own in lines], longer


def _placed(rows: Lists, paths: Lists, width: float, heights: Sequence[float]) -> Layers:
    count = len(heights)
    widths = np.append(np.full(count, width), np.full(sum(map(len, rows)) - count, _LANE))
    links = np.array([pair for path in paths for pair in itertools.pairwise(path)], int).reshape(-1, 2)
    x = _packed(rows, widths, links)
    top, bottom, y = np.zeros(len(x)), np.zeros(len(x)), 0.0
    for row in rows:
        reach = np.abs(np.diff(x[links[np.isin(links[:, 1], row)]])).max(initial=0)
        y += np.clip(0.06 * reach, _LEAST_DROP, _MOST_DROP) if y else 0
        top[row] = y
        bottom[row] = y = y + max((heights[k] for k in row if k < count), default=0)
    leaving, entering = _ports([path[:2] for path in paths], x), _ports([path[:-3:-1] for path in paths], x)
    routes = {}
    for path, out, into in zip(paths, leaving, entering, strict=True):
        first, last = path[0], path[-1]
        start = [(x[first] + width * out, level) for level in (top[first] + heights[first], bottom[first])]
        lanes = [(x[k], level) for k in path[1:-1] for level in (top[k], bottom[k])]
        routes[first, last] = np.array([*start, *lanes, *[(x[last] + width * into, top[last])] * 2])
    boxes = np.column_stack([x[:count] - width / 2, top[:count], widths[:count], heights])
    return Layers(boxes, routes, (float((x + widths / 2).max()), y))


def _rows(edges: Sequence[Edge], count: int) -> tuple[Lists, Lists]:
    """And each edge as a path, on which numbers from `count` up are its lanes. Lone nodes fill the emptiest rows."""
    from fast_sugiyama import from_edges

    rows: Lists = []
    paths, total = [], count
    for members in _components(edges):
        number = {node: k for k, node in enumerate(members)}
        own = [(number[a], number[b]) for a, b in edges if a in number]
        ((positions, _, _, links),) = from_edges(own, dummy_vertices=True, crossing_minimization="barycenter")
        spare = sorted(int(k) for k, _ in positions if int(k) >= len(members))
        named = dict(enumerate(members)) | {k: total + j for j, k in enumerate(spare)}
        total += len(spare)
        levels = sorted({y for _, (_, y) in positions}, reverse=True)
        rows += [[] for _ in levels[len(rows) :]]
        real = np.array([(k, x) for k, (x, _) in positions if int(k) < len(members)], float)
        side = -1 if np.cov(real.T)[0, 1] < 0 else 1  # so that it reads in the order of the file
        for k, (_, y) in sorted(positions, key=lambda position: side * position[1][0]):
            rows[levels.index(y)].append(named[int(k)])
        steps = [(named[int(a)], named[int(b)]) for a, b in links or ()]
        following = dict(steps)
        for path in ([a, b] for a, b in steps if a < count):
            while path[-1] >= count:
                path.append(following[path[-1]])
            paths.append(path)
    lone = sorted(set(range(count)) - {node for edge in edges for node in edge})
    for node in lone:
        if not rows or len(min(rows, key=len)) >= max(3, math.sqrt(count), *map(len, rows)):
            rows.append([])
        min(rows, key=len).append(node)
    return rows, paths


def _components(edges: Sequence[Edge]) -> Iterator[list[int]]:
    near = defaultdict(set)
    for a, b in edges:
        near[a].add(b)
        near[b].add(a)
    while near:
        found, waiting = set(), {min(near)}
        while waiting:
            found.add(node := waiting.pop())
            waiting |= near.pop(node) - found
        yield sorted(found)


def _packed(rows: Lists, widths: Array, links: Array) -> Array:
    """The centres. Each row goes where its edges pull it, but stays in order, apart, and within the widest."""
    x, offsets, totals = np.zeros(len(widths)), [], []
    for row in rows:
        room = widths[row] + np.where(widths[row] > _LANE, _GAP, _LANE)
        offsets.append(room.cumsum() - room / 2)
        totals.append(room.sum())
        x[row] = offsets[-1] - totals[-1] / 2
    half = max(totals) / 2
    ends, others = links.T.ravel(), links[:, ::-1].T.ravel()
    weights = np.bincount(ends, minlength=len(x)) + 0.1  # the tenth pulls towards the middle
    for _ in range(_PASSES):
        for row, offset, total in zip(rows, offsets, totals, strict=True):
            wanted = np.bincount(ends, x[others], len(x))[row] / weights[row]
            wanted = np.clip(wanted - offset, -half, half - total)
            x[row] = offset + (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    return np.asarray(x - (x - widths / 2).min())


def _ports(ends: Lists, x: Array) -> list[float]:
    """Where each edge meets its box, as a share of its width from the middle, so that none cross there."""
    sharing, found = defaultdict(list), [0.0] * len(ends)
    for k, (node, _) in sorted(enumerate(ends), key=lambda end: x[end[1][1]]):
        sharing[node].append(k)
    for own in sharing.values():
        for j, k in enumerate(own):
            found[k] = (j - (len(own) - 1) / 2) * min(0.2, 0.8 / len(own))
    return found
