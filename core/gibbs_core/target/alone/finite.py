"""The decision for conditionals with few states, by going through them all."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, normalised
from gibbs_core.model.batches import copies
from gibbs_core.target.alone.answer import Compatibility, round_trip, ruled_out
from gibbs_core.target.alone.typed import Typed

_MOST_NODES, _MOST_STATES, _MOST_CELLS = 17, 40_000, 4_000_000


def listed_states(typed: Typed, values: Values) -> tuple[list[Array], Array] | None:
    """Each node's values, and every state, if they are few."""
    graph = typed.graph
    if len(graph.unknowns) > _MOST_NODES:
        return None
    domains = [graph.declared[at].domain for at in graph.unknowns.tolist()]
    count = math.prod(domain.count(values) for domain in domains)
    if count > min(_MOST_STATES, _MOST_CELLS / graph.cells.size):
        return None
    axes, states = [domain.listed(values) for domain in domains], copies(graph.blank_state(values), int(count))
    states[graph.unknowns] = np.reshape(np.meshgrid(*axes, indexing="ij"), (len(axes), -1))
    return axes, typed.refreshed(states)


@np.errstate(all="ignore")
def by_listing(typed: Typed, axes: list[Array], states: Array) -> Compatibility:
    """The joint is spread from one state along lines of one variable, and must then fit every line."""
    nodes, shape = typed.graph.unknowns.tolist(), tuple(map(len, axes))
    found = typed.logs(*typed.everywhere(states))
    logs, slack = found.log.reshape(-1, *shape), np.nan_to_num(found.slack.reshape(-1, *shape), posinf=0)
    weighed = np.isfinite(logs)
    kept = _closed(weighed)
    if not kept.any():
        agreed = np.asarray(weighed.all(axis=0))
        reached = [own & (agreed.any(axis=k, keepdims=True) | ~agreed.any()) & ~agreed for k, own in enumerate(weighed)]
        k, at = np.argwhere(np.reshape(reached, (len(nodes), -1)))[0]
        return ruled_out(typed, states[:, at], nodes[k], nodes[int(weighed.reshape(len(nodes), -1)[:, at].argmin())])

    number = np.arange(kept.size).reshape(shape)
    joint, parent, pieces = np.full(shape, -np.inf), np.full(shape, -1), 0
    while (left := kept & np.isinf(joint)).any():
        joint.flat[left.argmax()], pieces, spreading = 0.0, pieces + 1, True
        while spreading:
            spreading = False
            for k, own in enumerate(logs):
                known = np.isfinite(joint)
                first, new = known.argmax(axis=k, keepdims=True), kept & ~known & known.any(axis=k, keepdims=True)
                joint = np.where(new, own + np.take_along_axis(joint - own, first, k), joint)
                parent, spreading = np.where(new, np.take_along_axis(number, first, k), parent), spreading or new.any()
    tolerance = 1e-10 + sum(shape) * slack[:, kept].max()
    for k, own in enumerate(logs):
        first = kept.argmax(axis=k, keepdims=True)
        gaps = np.where(kept, np.abs(joint - own - np.take_along_axis(joint - own, first, k)), 0)
        if gaps.max() > tolerance:
            other = np.broadcast_to(np.take_along_axis(number, first, k), shape).flat[gaps.argmax()]
            return _loop(typed, states, parent.ravel(), int(gaps.argmax()), int(other))
    if pieces > 1:
        why = f"Many do: the states fall into {pieces} pieces that no chain can cross between, and any weights fit."
        return Compatibility(True, why, unique=False)
    return Compatibility(True, f"It fits them in all {kept.size:,} states.", table=(axes, normalised(joint)))


def _closed(weighed: Array) -> Array:
    """The states that every conditional allows, and from which no move leads to any other."""
    kept, before = weighed.all(axis=0), -1
    while before != (before := kept.sum()):
        for k, own in enumerate(weighed):
            kept = kept & ~(own & ~kept).any(axis=k, keepdims=True)
    return np.asarray(kept)


def _loop(typed: Typed, states: Array, parent: Array, one: int, other: int) -> Compatibility:
    """From where their ways from the first state part, to one, across to the other, and back."""
    ways = [one], [other]
    for way in ways:
        while parent[way[-1]] >= 0:
            way.append(int(parent[way[-1]]))
    shared = len(set(ways[0]) & set(ways[1]))
    loop = states[:, [*ways[0][: len(ways[0]) - shared + 1][::-1], *ways[1][:-shared]]]
    nodes = typed.graph.unknowns
    moved = nodes[(loop != np.roll(loop, -1, axis=1))[nodes].argmax(axis=0)]
    turning = moved != np.roll(moved, 1)
    return round_trip(typed, loop[:, turning], moved[turning].tolist())
