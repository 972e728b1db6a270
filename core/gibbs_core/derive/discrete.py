"""The factors of finite discrete nodes, written out for every state that those nodes can take."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.derive.likeness import alike, hashed, node_hashes
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.states import MOST_STATES, Listing, TooMany, Variables
from gibbs_core.derive.terms import Gatherer, Logs
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Plate

_MOST_UNLINKED = 300_000  # weights. Nodes that share no factor gain too little to be worth more memory
_MOST_PATTERNS = 12
_MOST_PASSES = 60  # of ruling states out. Any that are left still get a weight of 0


@dataclass(frozen=True, eq=False)
class Outcomes(Listing):
    """Each factor has one of the `logs` at each of its listed states, and is otherwise 0.

    `low` and `high` bound the states of each variable, and each of the `levels` puts parents first.
    """

    logs: Logs
    low: Array
    high: Array
    levels: list[Array]


def has_few_states(graph: Graph, nodes: Nodes) -> bool:
    ranges, at = graph.ranges, nodes.addresses
    return bool(ranges.integer[at].all() and (ranges.high[at] - ranges.low[at] < MOST_STATES).all())


def groups_of(
    graph: Graph, free: Sequence[Nodes], forward: Array, wanted: Callable[[Graph, Nodes], bool]
) -> list[list[Nodes]]:
    """The `wanted` nodes that can be summed out, grouped so that no plate has nodes of two groups."""
    found = [nodes for nodes in free if graph.directed and nodes.conditional.derived and wanted(graph, nodes)]
    unfit = _tangled(graph, forward, addresses_of(found)) if found else forward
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


def single_weights(graph: Graph, group: Sequence[Nodes]) -> float:
    """How many factors are worked out in drawing each of the nodes by itself."""
    low, high = graph.ranges.low, graph.ranges.high
    states = {nodes: (high[nodes.addresses] - low[nodes.addresses]).max() + 1 for nodes in group}
    return float(sum(states[nodes] * len(c.rows) for nodes in group for c in nodes.children))


def share_a_factor(group: Sequence[Nodes]) -> bool:
    mentions = sum(len(children.rows) for nodes in group for children in nodes.children)
    return mentions > sum(len(rows) for _, rows in rows_of(group))


def stored_below(graph: Graph, group: Sequence[Nodes]) -> Array:
    """The stored nodes through which the group reaches its factors."""
    read = [
        at.ravel()
        for plate, rows in rows_of(group)
        for _, at in plate.columns.take(rows).leaves(factor.log for factor in plate.factors)
    ]
    below = distinct(graph.ancestry.below(addresses_of(group))[1])
    return below[graph.needed_for(np.concatenate(read))[below]] if below.size else below


def outcomes_of(graph: Graph, group: Sequence[Nodes]) -> Outcomes | None:
    """None if they are too many."""
    if single_weights(graph, group) > _MOST_UNLINKED and not share_a_factor(group):
        return None
    variables, gatherer = Variables(graph, addresses_of(group)), Gatherer(graph, node_hashes(graph))
    try:
        variables.derive(stored_below(graph, group))
        parts = [part for plate, rows in rows_of(group) for part in _listed(variables, plate, rows, gatherer)]
    except TooMany:
        return None
    gatherer.add_zeros(sum(len(part.row) for part in variables.definitions))
    parts += variables.definitions
    if not parts or not np.isin(addresses_of(group), np.concatenate([part.scope.ravel() for part in parts])).all():
        return None
    width, before = max(part.scope.shape[1] for part in parts), np.cumsum([0, *(len(part.scope) for part in parts)])
    scope = np.vstack([padded(part.scope, width, 0) for part in parts])
    states = np.vstack([padded(part.states, width, 0) for part in parts])
    row = np.concatenate([part.row + first for part, first in zip(parts, before, strict=False)])
    return _pruned(Listing(scope, row, states), gatherer.logs(), variables)


def padded(table: Array, width: int, value: int) -> Array:
    return np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=value)


def _tangled(graph: Graph, forward: Array, wanted: Array) -> Array:
    """Marks the unknowns that a random index picks, or that a factor reads through a stored node along with others."""
    marked, other = np.zeros(graph.cells.size, bool), np.ones(graph.cells.size, bool)
    other[wanted] = False
    for plate in graph.random:
        for leaf, addresses in plate.columns.leaves(f.log for f in plate.factors):
            read = distinct(addresses[~forward[plate.targets]])
            owner, above, _ = graph.ancestry.above(read)
            mixed = np.bincount(owner, other[above], len(read)) > 0
            marked[above[mixed[owner] | (leaf.op == "pick")]] = True
            marked[read] |= leaf.op == "pick"
    return marked


def _listed(variables: Variables, plate: Plate, rows: Array, gatherer: Gatherer) -> Iterator[Listing]:
    """The rows go together whose slots are known in the same pattern."""
    logs = [factor.log for factor in plate.factors]
    whole = plate.columns.take(rows, frozenset().union(*(log.names for log in logs)))
    names = [name for name, at in whole.slots.items() if variables.is_own(at).any()]
    known = np.array([variables.is_known(whole.slots[name]) for name in names])
    firsts, pattern = alike(hashed(*known))
    if len(firsts) > _MOST_PATTERNS:
        raise TooMany
    for k, first in enumerate(firsts):
        read = list(itertools.compress(names, known[:, first]))
        listing, columns = variables.listed(whole.take(np.flatnonzero(pattern == k)), read)
        gatherer.add(logs, columns)
        yield listing


def _pruned(whole: Listing, logs: Logs, variables: Variables) -> Outcomes | None:
    """Without the states that some factor rules out, such as death before the last sighting."""
    low, high, scope = (
        np.where(variables.own, variables.low, 0),
        np.where(variables.own, variables.high, 0),
        whole.scope,
    )
    kept = np.flatnonzero(logs.constant > -np.inf)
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
    return Outcomes(
        scope, whole.row[kept], whole.states[kept], logs.added(into, len(kept)), low, high, variables.levels
    )
