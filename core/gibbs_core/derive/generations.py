"""Populations whose size is a Markov chain, as in an open N-mixture (Dail and Madsen 2011).

Each generation's size is a sum of counts, such as survivors and recruits. Those depend on other counts only through
the size before, and data depend only on one size. So a generation has one small number for its state.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ZERO, Expr, add, substitute, symbol
from gibbs_core.derive.blocks import touched
from gibbs_core.derive.directions import sums_in
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns, Plate

SIZE, COUNT = symbol(" size"), symbol(" count")
_MOST_COUNTS = 20_000


@dataclass(frozen=True, eq=False)
class Tables:
    """Log factors in a generation's SIZE, a COUNT of the next or both, with a row of `columns` for each table.

    `limits` has the least and the most that each table's count can be, which no factor need repeat.
    """

    log: Expr
    columns: Columns
    counted: bool
    sized: bool
    limits: Array


@dataclass(eq=False)
class Generation:
    """`members` pairs each count's table with its address. `seen` lists the tables of the factors in its size alone."""

    members: list[tuple[int, int]] = field(default_factory=list)
    seen: list[int] = field(default_factory=list)
    sighted: float = 0.0  # the largest datum among those factors
    before: Generation | None = None
    after: Generation | None = None


@dataclass(frozen=True)
class Generations:
    """Tables are numbered in order, across `tables`. `steps` has the first generations, then the second, and so on."""

    tables: list[Tables]
    steps: list[list[Generation]]
    plates: list[Plate]


def generations_of(graph: Graph, addresses: Array, forward: Array) -> Generations | None:
    counts = np.zeros(graph.cells.size, bool)
    counts[addresses] = True
    stored = np.zeros(graph.cells.size, bool)
    stored[graph.ancestry.below(addresses)[1]] = True
    if len(addresses) > _MOST_COUNTS or any(touched(graph, stored, forward)):
        return None
    plates, tables, numbered = list(touched(graph, counts, forward)), [], 0
    sums: dict[frozenset[int], Generation] = defaultdict(Generation)
    laws: dict[int, tuple[int, frozenset[int]]] = {}
    for plate in (part for whole in plates for part in _by_pattern(whole, counts)):
        if not (found := _tables(graph, plate, counts)):
            return None
        own, kinds, read = found
        for target, kind, members in zip(plate.targets.tolist(), (numbered + kinds).tolist(), read, strict=True):
            if own.counted:
                laws[target] = kind, members
            if members:
                sums[members].seen += [] if own.counted else [kind]
                sums[members].sighted = np.fmax(sums[members].sighted, graph.cells.value[target])
        tables.append(own)
        numbered += own.columns.size
    if sorted(at for members in sums for at in members) != sorted(laws) or len(laws) != len(addresses):
        return None
    for members, generation in sums.items():
        generation.members, parents = sorted((laws[at][0], at) for at in members), {laws[at][1] for at in members}
        for parent in (sums[each] for each in parents if each):
            if generation.before or parent.after:
                return None
            generation.before, parent.after = parent, generation
    steps = [[generation for generation in sums.values() if not generation.before]]
    while later := [generation.after for generation in steps[-1] if generation.after]:
        steps.append(later)
    return Generations(tables, steps, plates) if sum(map(len, steps)) == len(sums) else None


def _by_pattern(plate: Plate, counts: Array) -> Iterator[Plate]:
    """Split, so that a column holds only counts or none."""
    pattern = np.array([counts[at] for at in (plate.targets, *plate.columns.slots.values())])
    kinds = np.unique(pattern, axis=1, return_inverse=True)[1].ravel()
    return (plate.take(np.flatnonzero(kinds == kind)) for kind in range(kinds.max() + 1))


def _tables(graph: Graph, plate: Plate, counts: Array) -> tuple[Tables, Array, list[frozenset[int]]] | None:
    """With each row's table, and the counts whose sum it reads. None unless it reads them only as that sum."""
    log, columns = add(*(factor.log for factor in plate.factors)), plate.columns
    if plate.law == "term" or any(leaf.op == "pick" and counts[at].any() for leaf, at in columns.leaves([log])):
        return None
    counted = bool(counts[plate.targets[0]])
    moving = {name for name, at in columns.slots.items() if name in log.names and counts[at[0]]}
    own = {plate.exprs[0].value} if counted else set()
    others = sorted(moving - own)
    for terms, _ in sums_in(log, columns, moving):
        weights = [sum(w for name, w in terms if name == other) + np.zeros(columns.size) for other in others]
        if others and np.ptp(weights, axis=0).any():
            return None
    read = [frozenset(row) for row in np.reshape([columns.slots[n] for n in others], (-1, columns.size)).T.tolist()]
    if any(len(members) != len(others) for members in read):
        return None
    names = {symbol(name): ZERO for name in others[1:]} | {symbol(name): SIZE for name in others[:1]}
    log = substitute(log, names | {symbol(name): COUNT for name in own})
    rest = columns.take(slice(None), log.names)
    limits = np.array([graph.ranges.low, graph.ranges.high])[:, plate.targets if counted else 0 * plate.targets]
    described = np.array([*limits, *rest.slots.values(), *rest.data.values()])
    _, first, kinds = np.unique(described, axis=1, return_index=True, return_inverse=True)
    return Tables(log, rest.take(first), counted, bool(others), limits[:, first]), kinds.ravel(), read
