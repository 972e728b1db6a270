"""Each unknown, tied to the factors that mention it. Each factor counts once, by however many paths."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, Expr, call, is_truth, mul, substitute, symbol
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Columns, Plate

V = symbol(" v")  # the unknown being drawn
NOW = symbol(" now")  # its value before the draw
DIRECT, LINEAR, STORED = range(3)


@dataclass(frozen=True, eq=False)
class Ties:
    """Pairs of an unknown and a row of `plate`, sorted by unknown, in all of which the unknown plays the same part.

    `logs` and `conditions` are the plate's factors in terms of V. They count only where `guard` is 1.
    """

    plate: Plate
    unknowns: Array
    rows: Array
    columns: Columns
    logs: tuple[Expr, ...]
    conditions: tuple[Expr, ...]
    guard: Expr


def linear_unknowns(graph: Graph) -> Array:
    """A stored node that is picked by a random index must really be recomputed."""
    linear = graph.ancestry.linear.copy()
    for plate in graph.random:
        for leaf, addresses in plate.columns.leaves(f.log for f in plate.factors):
            if leaf.op == "pick":
                linear[graph.ancestry.above(distinct(addresses))[1]] = False
    return linear


def ties_of(graph: Graph, plate: Plate, forward: Array, linear: Array) -> Iterator[Ties]:
    """The factor of a `forward` node counts for that node alone."""
    size, leaves, hits = len(plate.targets), [], []
    for leaf, addresses in plate.columns.leaves(f.log for f in plate.factors):
        flat, width = addresses.ravel(), addresses.shape[1]
        direct = np.flatnonzero(graph.kind[flat] == UNKNOWN)
        owner, above, weights = graph.ancestry.above(flat)
        for how, unknowns, at, weight in (
            (DIRECT, flat[direct], direct, direct),
            (LINEAR, above[linear[above]], owner[linear[above]], weights[linear[above]]),
            (STORED, above[~linear[above]], owner[~linear[above]], owner[~linear[above]]),
        ):
            owners = plate.targets[at // width]
            counts = ~forward[owners] | (graph.node_of[owners] == graph.node_of[unknowns])
            keys, first = np.unique((unknowns * size + at // width)[counts], return_index=True)
            if keys.size:
                leaves.append((leaf, how))
                hits.append((keys, weight[counts][first]))
    if not hits:
        return
    keys = distinct(np.concatenate([found for found, _ in hits]))
    places = [np.searchsorted(keys, found) for found, _ in hits]
    pattern = np.zeros(len(keys), np.uint64)
    for at, mark in zip(places, np.random.default_rng(0).integers(2**64, size=len(hits), dtype=np.uint64), strict=True):
        pattern[at] += mark
    _, firsts, group = np.unique(pattern, return_index=True, return_inverse=True)
    for k in np.argsort(firsts):
        mine = keys[group == k]
        parts: list[tuple[Expr, int, Array]] = [
            (*part, weights[np.searchsorted(found, mine)])
            for part, (found, weights) in zip(leaves, hits, strict=True)
            if _holds(found, mine[0])
        ]
        yield _in_terms_of_v(plate, mine // size, mine % size, parts)


def _holds(ordered: Array, key: int) -> bool:
    return bool(ordered[min(int(np.searchsorted(ordered, key)), len(ordered) - 1)] == key)


def _in_terms_of_v(plate: Plate, unknowns: Array, rows: Array, parts: list[tuple[Expr, int, Array]]) -> Ties:
    columns, guard = plate.columns.take(rows), ONE
    changes: dict[Expr, Expr] = {}
    for leaf, how, weights in sorted(parts, key=lambda part: (part[0].depth, part[1])):
        inner = substitute(leaf, {old: new for old, new in changes.items() if old != leaf})
        if how == STORED:
            changes[leaf] = Expr("after", (inner, V))
        elif how == LINEAR:
            changes[leaf] = leaf + (V - NOW) * columns.slot(weights, "weight")
        elif leaf.op == "sym":
            changes[leaf] = V
        else:
            offset = unknowns - columns.evaluate([leaf.args[1]], np.zeros(0))[0].astype(np.int64)
            wanted = (columns.constant(offset // stride % size + 1, "k") for stride, size in leaf.value[1])
            chosen = mul(*(call("==", index, k) for index, k in zip(inner.args[2:], wanted, strict=True)))
            guard, changes[leaf] = (chosen, V) if len(parts) == 1 else (ONE, call("ifelse", chosen, V, inner))
    touched = [f for f in plate.factors if substitute(f.log, changes) is not f.log]
    logs = tuple(substitute(f.log, changes) for f in touched if not is_truth(f.shown))
    conditions = tuple(substitute(f.shown, changes) for f in touched if is_truth(f.shown))
    return Ties(plate, unknowns, rows, columns, logs, conditions, guard)
