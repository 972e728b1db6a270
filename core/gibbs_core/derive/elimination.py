"""Variable elimination (Dechter 1999), of which the forward algorithm for a chain is the simplest case.

The factors over the same nodes make a table. Each node in turn has a bucket, which multiplies the tables and messages
that are left with that node in them, and sums over its states to give a message. Tables and buckets that must be equal
are kept once, so histories that end alike share the work on their endings.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.discrete import Outcomes, outcomes_of, padded
from gibbs_core.derive.likeness import alike, hashed, summed
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.states import combinations, strides_of
from gibbs_core.derive.terms import Logs
from gibbs_core.model.cells import ZERO_AT, items_of, ragged, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct

_MOST_WIDTH = 12  # nodes in a message
_MOST_ROUNDS = 100
_FEW_PRODUCTS, _MOST_PRODUCTS_EACH, _MOST_PRODUCTS = 5000, 150, 2_000_000


@dataclass(frozen=True, eq=False)
class Elimination:
    """The values are the tables' entries, which have these `logs`, and then the buckets' messages.

    `tables` has where each begins. A row of `buckets` has its node's number of states, its message's length, and its
    number of operands. `operands` has the values that each product multiplies, and `copies` how often each table and
    then each bucket occurs. A row of `draws`, parents first, has a variable's number, its number of states, the lowest,
    where its bucket's sums and products begin, and then a number and a stride for each one that it is drawn given.
    """

    logs: Logs
    tables: Array
    buckets: Array
    operands: Array
    copies: Array
    draws: Array

    @property
    def linked(self) -> bool:
        return bool((self.buckets[:, 1] > 1).any())

    @property
    def cost(self) -> int:
        """Of one sum, in multiplications or so."""
        return len(self.operands) + len(self.logs.entry) + 4 * (len(self.logs.constant) + self.logs.size)

    def for_drawing(self) -> Elimination:
        """Without the terms that are the same in every state, which only the sum needs."""
        lengths = np.diff(self.tables)
        into = np.where(np.repeat(lengths, lengths) > 1, np.arange(self.tables[-1]), -1)
        return replace(self, logs=self.logs.added(into, len(into)))


_found: WeakKeyDictionary[Nodes, dict[tuple[int, ...], Elimination | None]] = WeakKeyDictionary()


def eliminate(graph: Graph, group: Sequence[Nodes]) -> Elimination | None:
    """None if it costs too much. It is worked out once, for all the updates that ask."""
    known, key = _found.setdefault(group[0], {}), tuple(map(id, group))
    if key not in known:
        outcomes = outcomes_of(graph, group)
        known[key] = _cheapest(outcomes) if outcomes else None
    return known[key]


def _cheapest(outcomes: Outcomes) -> Elimination | None:
    addresses = np.flatnonzero(outcomes.high > outcomes.low)
    orders = [found for order in _orders(outcomes, addresses) if (found := _Order.of(outcomes, order))]
    if not orders:
        return None
    order = min(orders, key=lambda order: order.products)
    if order.products > min(_FEW_PRODUCTS + _MOST_PRODUCTS_EACH * len(addresses), _MOST_PRODUCTS):
        return None
    return _buckets(order, *_tables(outcomes, order))


@dataclass(frozen=True, eq=False)
class _Order:
    """Nodes go by their rank in it. One more rank, with one state, is for padding and for the nodes with no choice.

    `scope` has the ranks in each factor, and `bucket` each node's own and then those in its message.
    """

    addresses: Array
    low: Array
    sizes: Array
    scope: Array
    bucket: Array

    @classmethod
    def of(cls, outcomes: Outcomes, addresses: Array) -> _Order | None:
        n = len(addresses)
        scope = _ranks(outcomes, addresses)
        keys = _pairs(scope, n)
        for _ in range(_MOST_ROUNDS):  # a message joins the bucket of its first node, and brings the others with it
            node, other = np.divmod(keys, max(n, 1))
            starts = starts_of(node, n)
            if (width := np.diff(starts).max(initial=0)) > _MOST_WIDTH:
                return None
            first = other[starts[node]]
            keys = distinct(np.concatenate([keys, (first * n + other)[first != other]]))
            if len(keys) == len(node):
                bucket = np.full((n, width + 1), n)
                bucket[:, 0], bucket[node, 1 + ragged(np.diff(starts))[1]] = np.arange(n), other
                ranked = np.append(addresses, ZERO_AT)
                low, high = outcomes.low[ranked].astype(np.int64), outcomes.high[ranked].astype(np.int64)
                return cls(ranked, low, high - low + 1, scope, bucket)
        return None

    @property
    def products(self) -> float:
        return float(self.sizes[self.bucket].prod(axis=1, dtype=float).sum())


def _ranks(outcomes: Outcomes, addresses: Array) -> Array:
    rank = np.full(len(outcomes.low), len(addresses))
    rank[addresses] = np.arange(len(addresses))
    return np.asarray(rank[outcomes.scope])


def _pairs(scope: Array, n: int) -> Array:
    """Each two nodes that share a factor, as first × n + second."""
    first, second = (np.sort(scope, axis=1)[:, side] for side in np.triu_indices(scope.shape[1], 1))
    return distinct((first * n + second)[second < n])


def _orders(outcomes: Outcomes, addresses: Array) -> list[Array]:
    """Children first. Where some nodes have many neighbours, as one above a whole row has, also with those last."""
    n = len(addresses)
    neighbours = np.bincount(np.concatenate(np.divmod(_pairs(_ranks(outcomes, addresses), n), max(n, 1))), minlength=n)
    crowds = [np.zeros(n), *([np.maximum(neighbours, 3)] if (neighbours > 3).any() else [])]
    return [addresses[np.lexsort((-level[addresses], crowd))] for crowd in crowds for level in outcomes.levels]


def _tables(outcomes: Outcomes, order: _Order) -> tuple[Logs, Array, Array, Array]:
    """The logs of the distinct tables and where each begins, and then every table's scope and kind."""
    n, ordered = len(order.bucket), np.sort(order.scope, axis=1)
    scope = np.vstack([ordered, np.full(ordered.shape[1], n)])  # so that there is a table of no nodes
    firsts, table = alike(hashed(*scope.T))
    scope = scope[firsts]
    lengths = order.sizes[scope].prod(axis=1)
    starts = np.concatenate([[0], lengths.cumsum()])
    strides = np.take_along_axis(strides_of(order.sizes[ordered]), order.scope.argsort(axis=1).argsort(axis=1), axis=1)
    steps = outcomes.states - outcomes.low[outcomes.scope[outcomes.row]]
    entry = starts[table[outcomes.row]] + (strides[outcomes.row] * steps).sum(axis=1).astype(np.int64)
    owner, position = ragged(lengths)
    possible = np.bincount(entry, minlength=starts[-1]) == np.bincount(table[:-1], minlength=len(scope))[owner]
    logs = outcomes.logs.added(np.where(possible[entry], entry, -1), starts[-1])
    logs = _without_common(logs, owner, np.bincount(owner, possible), starts[table[-1]])
    logs = replace(logs, constant=np.where(possible, logs.constant, -np.inf))

    firsts, kind = alike(summed(owner, hashed(position, logs.hashes()), len(scope)))
    items, into = items_of(starts, firsts)[1], np.full(starts[-1], -1)
    into[items] = np.arange(len(items))
    return logs.added(into, len(items)), np.concatenate([[0], lengths[firsts].cumsum()]), scope, kind


def _without_common(logs: Logs, table: Array, possible: Array, plain: int) -> Logs:
    """What is the same in all of a table's `possible` entries goes to the entry `plain`, whose table has no nodes."""
    firsts, kind = alike(hashed(table[logs.entry], logs.term, logs.weight))
    common = (np.bincount(kind)[kind] == possible[table[logs.entry]]) if len(kind) else np.zeros(0, bool)
    once = np.isin(np.arange(len(kind)), firsts)
    moved = replace(logs, entry=np.where(common, plain, logs.entry), weight=logs.weight * (once | ~common))
    return moved.added(np.arange(len(table)), len(table))


def _buckets(order: _Order, logs: Logs, tables: Array, table_scope: Array, table_kind: Array) -> Elimination:
    n, bucket, sizes = len(order.bucket), order.bucket, order.sizes
    # Each table, and then each message, is an operand in the bucket of its first node.
    width = max(table_scope.shape[1], bucket.shape[1])
    scope = np.vstack([padded(table_scope, width, n), padded(bucket[:, 1:], width, n)])
    home, own_strides = scope[:, 0], strides_of(sizes[scope]) * (scope < n)
    around = np.vstack([bucket, np.full(bucket.shape[1], n)])[home]
    strides = np.column_stack([(own_strides * (scope == node[:, None])).sum(axis=1) for node in around.T])

    fit, count = hashed(*strides.T), len(table_kind)
    alone = hashed(*sizes[bucket].T, summed(home[:count], hashed(table_kind, fit[:count]), n + 1)[:n])
    kind = _kinds(alone, home[count:], fit[count:])
    firsts = alike(kind)[0]
    shape = sizes[bucket[firsts]]
    lengths = shape[:, 1:].prod(axis=1)
    sums, products = lengths.cumsum() - lengths, (lengths * shape[:, 0]).cumsum() - lengths * shape[:, 0]

    begins = np.concatenate([tables[table_kind], tables[-1] + sums[kind]])
    starts, by_home = starts_of(home, n + 1), np.argsort(home, kind="stable")
    owner, indices = combinations(shape)
    product, items = items_of(starts, firsts[owner])
    operands = begins[by_home[items]] + (strides[by_home[items]] * indices[product]).sum(axis=1)

    given, steps = bucket[:, 1:], strides_of(sizes[bucket[:, 1:]]) * (bucket[:, 1:] < n)
    lowest = (steps * order.low[given]).sum(axis=1)
    heads = [order.addresses[:n], sizes[:n], order.low[:n], sums[kind] - lowest, products[kind] - lowest * sizes[:n]]
    draws = np.column_stack([*heads, np.stack([order.addresses[given], steps], axis=2).reshape(n, 2 * given.shape[1])])
    buckets = np.column_stack([shape[:, 0], lengths, np.diff(starts)[firsts]])
    copies = np.concatenate([np.bincount(table_kind), np.bincount(kind)])
    return Elimination(logs, tables, buckets, operands, copies, draws[::-1])


def _kinds(alone: Array, home: Array, fit: Array) -> Array:
    """Buckets are alike if they are `alone`, and if like messages `fit` into them in like ways."""
    received: dict[int, list[tuple[int, int]]] = {}
    known: dict[tuple[object, ...], int] = {}
    kinds = []
    for node, (own, to, how) in enumerate(zip(alone.tolist(), home.tolist(), fit.tolist(), strict=True)):
        kinds.append(known.setdefault((own, *sorted(received.pop(node, ()))), len(known)))
        received.setdefault(to, []).append((kinds[-1], how))
    return np.array(kinds, np.int64)
