"""Summing discrete latent nodes out of the likelihood, at many draws at once, by variable elimination.

Nodes that never meet in a table get the same axis. So one pass over the axes' combinations fills every table.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate, evaluate_all, sum_of_logs
from gibbs_core.algebra.expr import Expr, add, hoist, symbol
from gibbs_core.assess.likelihood import Factors
from gibbs_core.derive.likeness import alike, hashed, row_hashes
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.order import distinct, runs
from gibbs_core.model.plates import STATE

_MOST_COMBINATIONS = 5000
_IMPOSSIBLE = -1e6  # a log that can be subtracted again
_NEGLIGIBLE = -600.0


class TooTangled(Exception):
    """The sum would take too long."""


@dataclass(frozen=True, eq=False)
class Scoped:
    """Factors, and pairs of a row and a latent node that it reads. Those of no observation have -1 as their owner.

    If `normalised`, each row is the distribution of a latent node.
    """

    factors: Factors
    rows: Array
    nodes: Array
    normalised: bool = False


@dataclass(frozen=True, eq=False)
class Order:
    """By address: each node's `rank`, `axis` and `round`, and the `next` node that its message goes to.

    `scope` has a bit for each axis that the message runs along.
    """

    rank: Array
    axis: Array
    next: Array
    round: Array
    scope: Array

    @classmethod
    def of(cls, graph: Graph, summed: Array, scoped: Sequence[Scoped]) -> Order:
        """Children first, and last those with many neighbours, as a node above a whole row has."""
        around: dict[int, set[int]] = {}
        for each in scoped:
            rows, nodes = each.rows[summed[each.nodes]], each.nodes[summed[each.nodes]]
            shared = np.bincount(rows)[rows] > 1 if rows.size else np.zeros(0, bool)
            for scope in (nodes[shared][run].tolist() for run in runs(rows[shared])):
                if 2 ** len(scope) > _MOST_COMBINATIONS:
                    raise TooTangled
                for node in scope:
                    around.setdefault(node, set()).update(set(scope) - {node})
        order = sorted(around, key=lambda node: (max(len(around[node]), 3), -graph.level[node], -node))
        rank, axis, turn, axes = np.zeros((4, graph.cells.size), np.int64)
        following, rank[order] = np.full(graph.cells.size, -1), np.arange(len(order))
        for node in order:
            if 2 ** len(later := around[node]) > _MOST_COMBINATIONS:
                raise TooTangled
            for other in later:
                around[other] = (around[other] | later) - {node, other}
            if later:
                following[node] = first = min(later, key=rank.__getitem__)
                turn[first] = max(turn[first], turn[node] + 1)
        for node in reversed(order):
            axis[node] = min(set(range(len(around[node]) + 1)) - {axis[other] for other in around[node]})
            axes[node] = sum(1 << int(axis[other]) for other in around[node])
        return cls(rank, axis, following, turn, axes)

    def homes(self, rows: Array, nodes: Array) -> tuple[Array, Array]:
        """From pairs of a row and a node that it reads: each row, and the first of its nodes to be summed."""
        ranked = np.lexsort((self.rank[nodes], rows))
        firsts = ranked[np.flatnonzero(np.diff(rows[ranked], prepend=-1))]
        return rows[firsts], nodes[firsts]


class Gather:
    """Adds rows into places, of which several rows may have the same. Each row is one of the `sources`, if given."""

    def __init__(self, places: Array, sources: Array | None = None) -> None:
        self.places, order = places, np.argsort(places, kind="stable")
        places, order = places[order], order if sources is None else sources[order]
        self._order = None if np.array_equal(order, np.arange(len(order))) else order
        self._starts = np.flatnonzero(np.diff(places, prepend=-1))
        lengths, own = np.diff(self._starts, append=len(places)), places[self._starts]
        self._length = 0 if np.ptp(lengths) else int(lengths[0])
        self._places = slice(own[0], own[-1] + 1) if own[-1] - own[0] == len(own) - 1 else own

    def add(self, values: Array, into: Array) -> None:
        values = values if self._order is None else values[self._order]
        if self._length > 1:
            values = values.reshape(-1, self._length, *values.shape[1:]).sum(axis=1)
        elif not self._length:
            values = np.add.reduceat(values, self._starts)
        into[self._places] += values


class _Step(NamedTuple):
    nodes: Array
    axis: int
    scope: int
    following: Array
    onward: Gather


class Sum:
    """The log likelihood of the observations below some latent `nodes`, which run from `low` to `high`.

    It has a row for each of the `roots`, which are the last nodes of their components. Unless the other factors of
    those nodes are known to be `normalised`, their own sum divides it. `hashes` tell which nodes have equal values.
    """

    def __init__(
        self, graph: Graph, nodes: Array, low: Array, high: Array, order: Order, scoped: list[Scoped], hashes: Array
    ) -> None:
        self.graph, self.nodes, self.low, self.high, self.hashes = graph, nodes, low, high, hashes
        self.place = np.full(graph.cells.size, -1)
        self.place[nodes] = np.arange(len(nodes))
        self.axis, sizes = order.axis[nodes], high - low + 1
        self.shape = tuple(int(sizes[self.axis == k].max(initial=1)) for k in range(self.axis.max() + 1))
        if (combinations := math.prod(self.shape)) > _MOST_COMBINATIONS:
            raise TooTangled
        steps = np.indices(self.shape)[self.axis].reshape(len(nodes), -1, 1)
        self._values = np.minimum(low[:, None, None] + steps, high[:, None, None])
        self._start = np.where(steps < sizes[:, None, None], 0.0, -np.inf).reshape(len(nodes), *self.shape, 1)

        self.moved = graph.feeds.reach(nodes)
        self._tables = [table for each in scoped for table in _tables(self, each, order)]
        self.normalised = all(table.normalised or table.observed for table in self._tables)
        read = distinct(np.concatenate([table.factors.reads() for table in self._tables]))
        stored = np.flatnonzero(graph.needed_for(read) & self.moved)
        self._schedule, self._changed = graph.schedule(stored), np.concatenate([nodes, stored])
        inputs = distinct(np.concatenate([read, graph.feeds.parents[np.isin(graph.feeds.children, stored)]]))
        self.reads = inputs[~self.moved[inputs]]

        following, turn, scope = np.append(self.place, -1)[order.next[nodes]], order.round[nodes], order.scope[nodes]
        self.roots = nodes[following < 0]
        following[following < 0] = len(nodes) + np.arange(len(self.roots))
        turns = np.lexsort((following, scope, self.axis, turn))
        self._steps = [
            _Step(own, int(self.axis[own[0]]), int(scope[own[0]]), following[own], Gather(following[own]))
            for own in (turns[run] for run in runs(turn[turns], self.axis[turns], scope[turns]))
        ]
        self.width = combinations * max(len(nodes), *(len(table.factors.owners) for table in self._tables))
        self.depth = len(self._steps) + combinations * len(self._schedule)

    @np.errstate(all="ignore")
    def logs(self, state: Array, apart: bool = False) -> tuple[Array, Array]:
        """Shaped (root, draw), and then the same again.

        If `apart`, the second has instead, for each node, that of the observations in its bucket given all the others.
        """
        count, stored = len(self.nodes), self._through_state(state)
        buckets = np.zeros((count + len(self.roots), *self.shape, state.shape[1]))
        buckets[:count] = self._start

        def fill(observed: bool) -> None:
            for table in (table for table in self._tables if table.observed == observed):
                table.into.add(stored[table] if table in stored else table.logs(state), buckets)

        fill(observed=False)
        prior = self._bounded(buckets.copy(), apart) if apart or not self.normalised else buckets
        fill(observed=True)
        seen = self._bounded(buckets, apart)[:count] - prior[:count] if apart else self._bounded(buckets, apart)
        messages = self._eliminate(buckets)
        if not self.normalised:
            self._eliminate(prior)
        totals = buckets[count:] - (0.0 if self.normalised else prior[count:])
        totals = totals.reshape(len(self.roots), -1, state.shape[1])[:, 0]
        if not apart:
            return totals, totals
        axes = tuple(range(1, len(self.shape) + 1))
        for step, message in zip(reversed(self._steps), reversed(messages), strict=True):
            others = tuple(axis for axis in axes if not step.scope >> (axis - 1) & 1)
            buckets[step.nodes] += _log_sum(buckets[step.following] - message, others)
        without = _log_sum(buckets[:count] - seen, axes)
        return totals, (_log_sum(buckets[:count], axes) - without).reshape(count, -1)

    @staticmethod
    def _bounded(logs: Array, finite: bool) -> Array:
        """Arguments that a state makes invalid give it no chance."""
        return np.asarray(np.fmax(logs, _IMPOSSIBLE if finite else -np.inf, out=logs))

    def _through_state(self, state: Array) -> dict[_Table, Array]:
        """Stored nodes and picks read the state itself, so each combination is put there in turn."""
        found = {table: list[Array]() for table in self._tables if not table.direct}
        if not found:
            return {}
        before = state[self._changed]
        for values in self._values.swapaxes(0, 1):
            state[self.nodes] = values
            run_schedule(self._schedule, state)
            for table, logs in found.items():
                logs.append(table.factors.logs(state))
        state[self._changed] = before
        return {table: np.stack(logs, axis=1).reshape(-1, *self.shape, state.shape[1]) for table, logs in found.items()}

    def _eliminate(self, buckets: Array) -> list[Array]:
        """Adds each step's message to the buckets that follow, and returns them all."""
        messages = []
        for step in self._steps:
            messages.append(_log_sum(buckets[step.nodes], (step.axis + 1,)))
            step.onward.add(messages[-1], buckets)
        return messages


def _log_sum(logs: Array, axes: tuple[int, ...]) -> Array:
    """It overwrites its argument."""
    top = logs.max(axis=axes, keepdims=True, initial=-1e300)
    logs -= top
    np.maximum(logs, _NEGLIGIBLE, out=logs)  # exp is ten times as slow where it underflows
    return np.asarray(top + np.log(np.exp(logs, out=logs).sum(axis=axes, keepdims=True)))


def _tables(whole: Sum, scoped: Scoped, order: Order) -> Iterator[_Table]:
    """The rows that read the summed nodes, with those together whose slots lie along the same axes."""
    own = whole.place[scoped.nodes] >= 0
    rows, homes = order.homes(scoped.rows[own], scoped.nodes[own])
    factors, axes = scoped.factors.take(rows), np.append(whole.axis, -1)
    if rows.size:
        firsts, pattern = alike(hashed(0 * rows, *(axes[whole.place[at]] for at in factors.columns.slots.values())))
        for some in (np.flatnonzero(pattern == k) for k in range(len(firsts))):
            yield _Table(whole, factors.take(some), whole.place[homes[some]], scoped.normalised)


class _Table:
    """Each row goes `into` the bucket of its home. It is `direct` if it reads the nodes only as themselves.

    Rows that must be equal are kept once, and what the draws do not change is worked out once.
    """

    def __init__(self, whole: Sum, factors: Factors, homes: Array, normalised: bool) -> None:
        self.observed, self.normalised = bool(factors.owners[0] >= 0), normalised
        stored = whole.moved & (whole.graph.kind == DERIVED)
        self.direct = not any((whole.moved if leaf.op == "pick" else stored)[at].any() for leaf, at in factors.leaves())
        hashes = whole.hashes.copy()
        if self.direct:
            hashes[whole.nodes] = hashed(whole.low, whole.high)
        firsts, kinds = alike(row_hashes(factors.columns, factors.names, hashes))
        self.factors, self.into = factors.take(firsts), Gather(homes, kinds)
        if not self.direct:
            return
        columns, self._spread = self.factors.columns, (slice(None), *[None] * len(whole.shape))
        self._given: dict[str, Array] = {name: own[(*self._spread, None)] for name, own in columns.data.items()}
        self._slots = {name: at if np.ptp(at) else at[:1] for name, at in columns.slots.items()}
        for name, at in columns.slots.items():
            if (place := whole.place[at])[0] >= 0:
                steps = np.indices((*whole.shape, 1), sparse=True)[whole.axis[place[0]]]
                low, high = (end[place][(*self._spread, None)] for end in (whole.low, whole.high))
                self._given[name] = np.minimum(low + steps, high)
                del self._slots[name]
        varying = {*self._slots, STATE.value}
        fixed = [e for e in self.factors.conditions if varying.isdisjoint(e.names)]
        exprs = [add(self.factors.log, self._kept(sum_of_logs(evaluate_all(fixed, self._given))))]
        exprs += [e for e in self.factors.conditions if e not in fixed]
        self._exprs = [hoist(e, varying, lambda part: self._kept(evaluate(part, self._given))) for e in exprs]
        self._least = (columns.size, *[1] * len(whole.shape), 1)

    def _kept(self, values: Array) -> Expr:
        self._given[name := f" kept {len(self._given)}"] = values
        return symbol(name)

    def logs(self, state: Array) -> Array:
        """Shaped (row, *axes, draw), with a length of 1 along those that it does not vary along."""
        given = self._given | {name: state[at][self._spread] for name, at in self._slots.items()}
        total, *conditions = evaluate_all(self._exprs, given | {STATE.value: state})
        for condition in (each for each in conditions if each.any()):
            total = total + condition
        return np.broadcast_to(total, np.broadcast_shapes(np.shape(total), self._least))
