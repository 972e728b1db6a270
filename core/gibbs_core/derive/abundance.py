"""Poisson and negative binomial counts that are seen only through binomial samples: an N-mixture (Royle 2004).

From N = least + k to N + 1 the joint grows by x (1 + k h) (N + 1)^(J - 1) / Π (N + 1 - y), over the J samples y. For a
Poisson, h is 0 and x is the mean number that every sample misses. Otherwise h is 1/(least + size). So the sum over N
is the joint at the least N, times a series in x and h.

Samples that each come from those left by the last grow as one sample of their total does. A switch that multiplies N
can be off only where all are 0, and then changes nothing but x.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, ZERO, Expr, factors_of, substitute, symbol, terms_of
from gibbs_core.derive.discrete import rows_of, stored_below
from gibbs_core.derive.likeness import alike, hashed, node_hashes, summed
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.terms import Gatherer, Logs
from gibbs_core.model.cells import CONSTANT, items_of, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate

_LAWS = ("dpois", "dnegbin")
_MOST_TABULATED, _MOST_RATIOS = 160, 1_000_000


@dataclass(frozen=True, eq=False)
class Abundance:
    """Each of the `addresses` is of a `kind`, and kind i has the samples `seen[starts[i]:starts[i + 1]]`.

    The `logs` are each kind's log x, then each one's h, and then the log joint with every count at its `least`.
    """

    addresses: Array
    kind: Array
    least: Array
    starts: Array
    seen: Array
    logs: Logs
    dispersed: bool

    @property
    def ratios(self) -> Array:
        """Of each of the first terms to the one before, over x. Shaped (term, kind)."""
        rows = min(_MOST_TABULATED, _MOST_RATIOS // len(self.least)) // 4 * 4
        return np.array([_ratio(self.least + k, self.starts, self.seen) for k in range(rows)])

    @property
    def cost(self) -> int:
        return 30 * len(self.least) + len(self.logs.entry) + 4 * self.logs.size


def is_unbounded(_: Graph, nodes: Nodes) -> bool:
    return nodes.owner.law in _LAWS


def abundance_of(graph: Graph, group: Sequence[Nodes]) -> Abundance | None:
    addresses = np.sort(np.concatenate([nodes.addresses for nodes in group]))
    site = np.full(graph.cells.size, -1)
    site[addresses] = np.arange(len(addresses))
    plates = [plate.take(rows) for plate, rows in rows_of(group)]
    names = [_count_in(graph, plate, site >= 0) for plate in plates]
    if not all(names) or stored_below(graph, group).size:
        return None
    sites = [site[plate.columns.slots[name]] for plate, name in zip(plates, names, strict=True)]
    owner, targets = np.concatenate(sites), np.concatenate([plate.targets for plate in plates])
    sampled, removed = site[targets] < 0, np.concatenate(list(map(_removed, plates, names)))
    if not (pooled := _pooled(owner[sampled], removed[sampled], graph.cells.value[targets[sampled]])):
        return None
    (owner, seen), least = pooled, np.zeros(len(addresses))
    starts = starts_of(owner, len(addresses))
    np.maximum.at(least, owner, seen)

    gatherer, into, n = Gatherer(graph, node_hashes(graph)), [], len(addresses)
    for plate, name, own in zip(plates, names, sites, strict=True):  # at the least count, and at one more
        columns = plate.columns.take(np.tile(np.arange(len(own)), 2))
        del columns.slots[name]
        columns.data[name] = np.concatenate([least[own], least[own] + 1])
        gatherer.add([factor.log for factor in plate.factors], columns)
        into += [2 * n + own, own]
        if plate.law == "dnegbin":
            gatherer.add([1 / (plate.exprs[0] + plate.exprs[2])], columns.take(np.arange(len(own))))
            into.append(n + own)
    gathered = gatherer.logs().added(np.concatenate(into), 3 * n)
    if not np.isfinite(gathered.constant[n:]).all():
        return None
    logs = _differences(gathered, np.log(_ratio(least, starts, seen)))
    samples = summed(owner, hashed(seen), n)
    firsts, kind = alike(hashed(*logs.hashes()[:-1].reshape(2, n), samples))
    kept = np.full(2 * n + 1, -1)
    kept[[*firsts, *(n + firsts), -1]] = np.arange(2 * len(firsts) + 1)
    which, items = items_of(starts, firsts)
    logs, dispersed = logs.added(kept, 2 * len(firsts) + 1), any(plate.law == "dnegbin" for plate in plates)
    return Abundance(addresses, kind, least[firsts], starts_of(which, len(firsts)), seen[items], logs, dispersed)


def _count_in(graph: Graph, plate: Plate, own: Array) -> str:
    """The column that has the count, if that is only the node itself or an observed binomial's size."""
    if plate.law not in (*_LAWS, "dbin") or plate.exprs[-2:] != (-INFINITY, INFINITY):
        return ""
    count = plate.exprs[2 if plate.law == "dbin" else 0]
    mentions = [name for name, at in plate.columns.slots.items() if own[at].any()]
    if len(mentions) != 1 or [e for e in plate.exprs if mentions[0] in e.names] != [count]:
        return ""
    name, slots, ranges = mentions[0], plate.columns.slots, graph.ranges

    def is_switch(e: Expr) -> bool:
        at = slots.get(e.value) if e.op == "sym" else None
        return at is not None and bool((ranges.integer[at] & (ranges.low[at] >= 0) & (ranges.high[at] <= 1)).all())

    gated = [factor for factor in factors_of(count) if not is_switch(factor)]
    shifted = [term for term in terms_of(count) if not term.names <= plate.columns.data.keys()]
    observed = plate.law != "dbin" or (graph.kind[plate.targets] == CONSTANT).all()
    return name if [symbol(name)] in (gated, shifted) and observed and own[slots[name]].all() else ""


def _removed(plate: Plate, name: str) -> Array:
    """How many fewer than the count each binomial's size is."""
    size = substitute(plate.exprs[2], {symbol(name): ZERO}) if plate.law == "dbin" else ZERO
    return -plate.columns.evaluate([size], np.zeros(0))[0]


def _pooled(owner: Array, removed: Array, seen: Array) -> tuple[Array, Array] | None:
    """The owners, in order, and values of samples from whole counts that stand for these. None if there are none."""
    later = removed != 0
    pairs = np.hstack([[owner, removed + seen], [owner[later], removed[later]]])
    pairs, which = np.unique(pairs, axis=1, return_inverse=True)
    left = np.bincount(which.ravel(), np.append(np.ones(len(seen)), -np.ones(later.sum())), pairs.shape[1]).astype(int)
    return None if (left < 0).any() else (np.repeat(pairs[0], left).astype(np.int64), np.repeat(pairs[1], left))


def _ratio(counts: Array, starts: Array, seen: Array) -> Array:
    owner = np.repeat(np.arange(len(counts)), np.diff(starts))
    return np.asarray(np.exp(-np.bincount(owner, np.log1p(-seen / (counts[owner] + 1)), len(counts))) / (counts + 1))


def _differences(logs: Logs, known: Array) -> Logs:
    """Of three equal parts: the first less the last and what is `known`, the second, and the sum of the last."""
    n = len(known)
    last = logs.entry >= 2 * n
    constant = logs.constant - np.concatenate([logs.constant[2 * n :] + known, np.zeros(2 * n)])
    entry, term = np.append(logs.entry, logs.entry[last] - 2 * n), np.append(logs.term, logs.term[last])
    both = Logs(constant, entry, term, np.append(logs.weight, -logs.weight[last]), logs.terms)
    return both.added(np.minimum(np.arange(3 * n), 2 * n), 2 * n + 1)
