"""The factors of finite discrete nodes, written out for every state that those nodes can take."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.likeness import alike, hashed
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.terms import Gatherer, Logs
from gibbs_core.model.cells import CONSTANT, ZERO_AT, ragged
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Columns, Plate

_MOST_STATES = 64
_MOST_ENTRIES = 1_000_000
_MOST_PATTERNS = 12
_MOST_PASSES = 40  # of ruling states out. Any that are left still get a weight of 0


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Factor `row` has one of the `logs` at each of these `states` of the nodes in its `scope`, and is otherwise 0.

    A scope is padded with ZERO_AT. `low` and `high` bound the states that each address can take.
    """

    scope: Array
    row: Array
    states: Array
    logs: Logs
    low: Array
    high: Array


def tangled(graph: Graph, forward: Array) -> Array:
    """Marks the unknowns that some factor reads through a stored node, or picks by a random index."""
    marked = np.zeros(graph.cells.size, bool)
    for plate in graph.random:
        for leaf, addresses in plate.columns.leaves(f.log for f in plate.factors):
            read = distinct(addresses[~forward[plate.targets]])
            marked[graph.ancestry.above(read)[1]] = True
            marked[read] |= leaf.op == "pick"
    return marked


def has_few_states(graph: Graph, nodes: Nodes) -> bool:
    ranges, at = graph.ranges, nodes.addresses
    return bool(ranges.integer[at].all() and (ranges.high[at] - ranges.low[at] < _MOST_STATES).all())


def groups_of(
    graph: Graph, free: Sequence[Nodes], forward: Array, wanted: Callable[[Graph, Nodes], bool]
) -> list[list[Nodes]]:
    """The `wanted` nodes that can be summed out, grouped so that no plate has nodes of two groups."""
    found = [nodes for nodes in free if graph.directed and nodes.conditional.derived and wanted(graph, nodes)]
    unfit = tangled(graph, forward) if found else forward
    groups: list[list[Nodes]] = []
    for nodes in (nodes for nodes in found if not unfit[nodes.addresses].any()):
        plates = {children.plate for children in nodes.children}
        linked = [group for group in groups if any(c.plate in plates for other in group for c in other.children)]
        groups = [*(group for group in groups if group not in linked), [*(n for g in linked for n in g), nodes]]
    return groups


def rows_of(group: Sequence[Nodes]) -> Iterator[tuple[Plate, Array]]:
    """The factors that mention any of these nodes."""
    children = [children for nodes in group for children in nodes.children]
    for plate in dict.fromkeys(c.plate for c in children):
        yield plate, distinct(np.concatenate([c.rows for c in children if c.plate is plate]))


def share_a_factor(group: Sequence[Nodes]) -> bool:
    mentions = sum(len(children.rows) for nodes in group for children in nodes.children)
    return mentions > sum(len(rows) for _, rows in rows_of(group))


def outcomes_of(graph: Graph, group: Sequence[Nodes], hashes: Array) -> Outcomes | None:
    """None if they are too many."""
    own = np.zeros(graph.cells.size, bool)
    own[np.concatenate([nodes.addresses for nodes in group])] = True
    low, high = np.where(own, np.ceil(graph.ranges.low), 0), np.where(own, np.floor(graph.ranges.high), 0)
    gatherer, parts, room = Gatherer(graph, hashes), [], float(_MOST_ENTRIES)
    for plate, rows in rows_of(group):
        logs = [factor.log for factor in plate.factors]
        whole = plate.columns.take(rows, frozenset().union(*(log.names for log in logs)))
        names = [name for name, at in whole.slots.items() if own[at].any()]
        known = np.array([own[whole.slots[name]] | (graph.kind[whole.slots[name]] == CONSTANT) for name in names])
        firsts, pattern = alike(hashed(*known))
        if len(firsts) > _MOST_PATTERNS:
            return None
        for k, first in enumerate(firsts):
            columns = whole.take(np.flatnonzero(pattern == k))
            read = {
                name: columns.slots.pop(name) for name, is_known in zip(names, known[:, first], strict=True) if is_known
            }
            scope = np.column_stack([np.where(own[at], at, ZERO_AT) for at in read.values()])
            for d in range(1, len(read)):  # a node that is read twice counts once
                scope[(scope[:, :d] == scope[:, d, None]).any(axis=1), d] = ZERO_AT
            if (room := room - (high - low + 1)[scope].prod(axis=1).sum()) < 0:
                return None
            row, states = combinations((high - low + 1)[scope].astype(np.int64))
            states = states + low[scope[row]]
            gatherer.add(logs, _at_states(graph, columns.take(row), read, row, scope, states))
            parts.append((scope, row, states))
    if not parts or not np.isin(np.flatnonzero(own), np.concatenate([part[0].ravel() for part in parts])).all():
        return None
    width, before = max(scope.shape[1] for scope, _, _ in parts), np.cumsum([0, *(len(part[0]) for part in parts)])
    scope, states = (np.vstack([np.pad(p[k], ((0, 0), (0, width - p[k].shape[1]))) for p in parts]) for k in (0, 2))
    row = np.concatenate([part[1] + first for part, first in zip(parts, before, strict=False)])
    return _pruned(Outcomes(scope, row, states, gatherer.logs(), low, high))


def combinations(sizes: Array) -> tuple[Array, Array]:
    """For each row of sizes, every combination of indices from 0, the first changing fastest: its row, and itself."""
    row, position = ragged(sizes.prod(axis=1))
    return row, position[:, None] // strides_of(sizes)[row] % sizes[row]


def strides_of(sizes: Array) -> Array:
    return np.asarray(sizes.cumprod(axis=1) // sizes)


def _at_states(
    graph: Graph, columns: Columns, read: dict[str, Array], row: Array, scope: Array, states: Array
) -> Columns:
    """The states come first among the data, since they are the switches that simplify most."""
    data = {}
    for name, at in read.items():
        drawn = np.where(scope[row] == at[row, None], states, 0).sum(axis=1)
        data[name] = np.where(graph.kind[at[row]] == CONSTANT, graph.cells.value[at[row]], drawn)
    return replace(columns, data=data | columns.data)


def _pruned(whole: Outcomes) -> Outcomes | None:
    """Without the states that some factor rules out, such as death before the last sighting."""
    low, high, scope = whole.low, whole.high, whole.scope
    kept = np.flatnonzero(whole.logs.constant > -np.inf)
    for _ in range(_MOST_PASSES):
        row, states = whole.row[kept], whole.states[kept]
        starts = np.flatnonzero(np.diff(row, prepend=-1))
        if len(starts) < len(scope):
            return None
        np.maximum.at(low, scope, np.minimum.reduceat(states, starts))
        np.minimum.at(high, scope, np.maximum.reduceat(states, starts))
        possible = ((states >= low[scope[row]]) & (states <= high[scope[row]])).all(axis=1)
        kept = kept[possible]
        if possible.all():
            break
    into = np.full(len(whole.row), -1)
    into[kept] = np.arange(len(kept))
    return Outcomes(scope, whole.row[kept], whole.states[kept], whole.logs.added(into, len(kept)), low, high)
