"""Discrete variables and the states that each can take.

Besides the unknowns, there is one for each stored node that they alone decide, such as "not yet entered" in a
Jolly–Seber model, and one for each partial result of a long sum or product. That keeps every factor narrow.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.likeness import alike, hashed
from gibbs_core.model.cells import CONSTANT, ONE_AT, ZERO_AT, ragged
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import REDUCTIONS, STATE, Columns, Operation, Plate

MOST_STATES = 64
_MOST_ENTRIES = 1_000_000
_MOST_STEPS = 400
_SLIGHTLY = 1e-4  # of a level


class TooMany(Exception):
    """The states cannot be listed."""


@dataclass(frozen=True, eq=False)
class Listing:
    """The combinations of `states` that each `row` allows of the variables in its `scope`, padded with ZERO_AT."""

    scope: Array
    row: Array
    states: Array


class Variables:
    """Each is known by a number: its address, or one past the graph's cells. A constant has a single state.

    `number` has that for each address, `own` marks those that are summed, and `level` puts children after parents.
    `definitions` tie each derived one to its inputs.
    """

    def __init__(self, graph: Graph, addresses: Array) -> None:
        self.graph, size = graph, graph.cells.size
        self.number, self.own, self.level = np.arange(size), np.zeros(size, bool), graph.level.astype(float)
        self.own[addresses], self._known = True, graph.kind == CONSTANT
        self.low = np.where(self.own, np.ceil(graph.ranges.low), graph.cells.value[:size])
        self.high = np.where(self.own, np.floor(graph.ranges.high), self.low)
        self.definitions: list[Listing] = []
        self._room, self._keys, self._partials = float(_MOST_ENTRIES), np.zeros(0, np.uint64), np.zeros(0, np.int64)

    def is_own(self, addresses: Array) -> Array:
        return np.asarray(self.own[self.number[addresses]])

    def is_known(self, addresses: Array) -> Array:
        return np.asarray(self.is_own(addresses) | self._known[addresses])

    def derive(self, stored: Array) -> None:
        for unit, rows in self.graph.schedule(stored):
            if isinstance(unit, Plate):
                self._formula(unit.take(rows))
            else:
                self._fold(unit.take(rows))

    @property
    def levels(self) -> list[Array]:
        """Also with each input just above its first use, which suits a long sum of nodes that are all on one level."""
        late = self.level.copy()
        for listing in reversed(self.definitions):
            late[listing.scope[:, :-1]] = late[listing.scope[:, -1:]] - _SLIGHTLY / 2
        return [self.level, late] if self.definitions else [self.level]

    def listed(self, columns: Columns, names: list[str]) -> tuple[Listing, Columns]:
        """Every state of these slots, and columns that have a row for each. The states are their first data."""
        listing, values = self._listed(self.number[np.column_stack([columns.slots[name] for name in names])])
        rest = columns.take(listing.row, (columns.slots | columns.data).keys() - {*names})
        return listing, replace(rest, data=dict(zip(names, values.T, strict=True)) | rest.data)

    def _listed(self, read: Array) -> tuple[Listing, Array]:
        first = (read[:, :, None] == read[:, None, :]).argmax(axis=2)  # one that is read twice counts once
        scope = np.where(self.own[read] & (first == np.arange(read.shape[1])), read, ZERO_AT)
        sizes = self.high[scope] - self.low[scope] + 1
        self._room -= sizes.prod(axis=1).sum()
        if self._room < 0 or len(self.definitions) > _MOST_STEPS:
            raise TooMany
        row, steps = combinations(sizes.astype(np.int64))
        values = self.low[read[row]] + np.take_along_axis(steps, first[row], axis=1)
        return Listing(scope, row, self.low[scope[row]] + steps), values

    def _formula(self, plate: Plate) -> None:
        slots = plate.columns.slots
        if STATE.value in plate.exprs[0].names or not all(self.is_known(at).all() for at in slots.values()):
            raise TooMany
        listing, columns = self.listed(plate.columns, list(slots))
        self.number[plate.targets] = self._new(listing, columns.evaluate(plate.exprs, np.zeros(0))[0])

    def _fold(self, unit: Operation) -> None:
        """Those that begin alike share their partial results, as prod(q[1:t]) does for each t."""
        weights = np.full(len(unit.inputs), ONE_AT) if unit.weights is None else unit.weights
        lengths = np.diff(unit.starts)
        if unit.op not in REDUCTIONS or not (lengths.all() and self.is_known(np.append(unit.inputs, weights)).all()):
            raise TooMany
        partial = np.full(len(lengths), ZERO_AT)
        for k in range(lengths.max()):
            rows = np.flatnonzero(lengths > k)
            items = unit.starts[rows] + k
            read = np.column_stack([partial[rows], self.number[unit.inputs[items]], self.number[weights[items]]])
            partial[rows] = self._step(unit.op, read, k > 0)
        self.number[unit.targets] = partial

    def _step(self, op: str, read: Array, continued: bool) -> Array:
        keys = hashed(list(REDUCTIONS).index(op), *read.T)
        firsts, kinds = alike(np.concatenate([self._keys, keys]))
        if (fresh := firsts[len(self._keys) :] - len(self._keys)).size:
            listing, values = self._listed(read[fresh])
            before, terms = values[:, 0], values[:, 1] * values[:, 2]
            numbers = self._new(listing, REDUCTIONS[op][0](before, terms) if continued else terms)
            self._keys, self._partials = np.append(self._keys, keys[fresh]), np.append(self._partials, numbers)
        return np.asarray(self._partials[kinds[len(kinds) - len(keys) :]])

    def _new(self, inputs: Listing, values: Array) -> Array:
        """Variables that take these values at these states of their inputs."""
        starts = np.flatnonzero(np.diff(inputs.row, prepend=-1))
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        if not ((values == np.round(values)).all() and (high - low < MOST_STATES).all() and abs(low).max() < 1e9):
            raise TooMany
        numbers = len(self.own) + np.arange(len(starts))
        self.low, self.high = np.append(self.low, low), np.append(self.high, high)
        self.own = np.append(self.own, np.ones(len(starts), bool))
        self.level = np.append(self.level, self.level[inputs.scope].max(axis=1) + _SLIGHTLY)
        scope, states = np.column_stack([inputs.scope, numbers]), np.column_stack([inputs.states, values])
        self.definitions.append(Listing(scope, inputs.row, states))
        return numbers


def combinations(sizes: Array) -> tuple[Array, Array]:
    """For each row of sizes, every combination of indices from 0, the first changing fastest: its row, and itself."""
    row, position = ragged(sizes.prod(axis=1))
    return row, position[:, None] // strides_of(sizes)[row] % sizes[row]


def strides_of(sizes: Array) -> Array:
    return np.asarray(sizes.cumprod(axis=1) // sizes)
