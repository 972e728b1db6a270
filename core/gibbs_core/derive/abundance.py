"""Poisson counts that are seen only through binomial samples of them, as in an N-mixture (Royle 2004).

From N to N + 1 the joint grows by x (N + 1)^(J - 1) / Π (N + 1 - y), over the J samples y, where x is the mean number
that every sample misses. So the sum over N is the joint at the least N, times a series in x.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY
from gibbs_core.derive.discrete import rows_of, stored_below
from gibbs_core.derive.likeness import alike, hashed, node_hashes, summed
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.terms import Gatherer, Logs
from gibbs_core.model.cells import CONSTANT, items_of, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate

_MOST_TABULATED, _MOST_RATIOS = 160, 1_000_000


@dataclass(frozen=True, eq=False)
class Abundance:
    """Each of the `addresses` is of a `kind`, and kind i has the samples `seen[starts[i]:starts[i + 1]]`.

    The `logs` are each kind's log x, and then the log of the whole joint where every count is at its `least`.
    """

    addresses: Array
    kind: Array
    least: Array
    starts: Array
    seen: Array
    logs: Logs

    @property
    def ratios(self) -> Array:
        """Of each of the first terms to the one before, over x. Shaped (term, kind)."""
        rows = min(_MOST_TABULATED, _MOST_RATIOS // len(self.least)) // 4 * 4
        return np.array([_ratio(self.least + k, self.starts, self.seen) for k in range(rows)])

    @property
    def cost(self) -> int:
        return 30 * len(self.least) + len(self.logs.entry) + 4 * self.logs.size


def is_poisson(_: Graph, nodes: Nodes) -> bool:
    return nodes.owner.law == "dpois"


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
    sampled = np.flatnonzero(site[targets] < 0)
    sampled = sampled[np.argsort(owner[sampled], kind="stable")]
    seen, starts = graph.cells.value[targets[sampled]], starts_of(owner[sampled], len(addresses))
    least = np.zeros(len(addresses))
    np.maximum.at(least, owner[sampled], seen)

    gatherer, into = Gatherer(graph, node_hashes(graph)), []
    for plate, name, own in zip(plates, names, sites, strict=True):  # at the least count, and at one more
        columns = plate.columns.take(np.tile(np.arange(len(own)), 2))
        del columns.slots[name]
        columns.data[name] = np.concatenate([least[own], least[own] + 1])
        gatherer.add([factor.log for factor in plate.factors], columns)
        into += [own, own + len(addresses)]
    both = gatherer.logs().added(np.concatenate(into), 2 * len(addresses))
    if not np.isfinite(both.constant[: len(addresses)]).all():
        return None
    logs = _differences(both, np.log(_ratio(least, starts, seen)))
    firsts, kind = alike(hashed(logs.hashes()[:-1], summed(owner[sampled], hashed(seen), len(addresses))))
    kept = np.full(len(addresses) + 1, -1)
    kept[[*firsts, -1]] = np.arange(len(firsts) + 1)
    which, items = items_of(starts, firsts)
    return Abundance(
        addresses, kind, least[firsts], starts_of(which, len(firsts)), seen[items], logs.added(kept, len(firsts) + 1)
    )


def _count_in(graph: Graph, plate: Plate, own: Array) -> str:
    """The column that has the count, if that is only a Poisson's node or an observed binomial's size."""
    if plate.law not in ("dpois", "dbin") or plate.exprs[-2:] != (-INFINITY, INFINITY):
        return ""
    count = plate.exprs[0 if plate.law == "dpois" else 2]
    mentions = [name for name, at in plate.columns.slots.items() if own[at].any()]
    if count.op != "sym" or mentions != [count.value] or count.value in plate.exprs[1].names:
        return ""
    observed = plate.law == "dpois" or (graph.kind[plate.targets] == CONSTANT).all()
    return count.value if observed and own[plate.columns.slots[count.value]].all() else ""


def _ratio(counts: Array, starts: Array, seen: Array) -> Array:
    owner = np.repeat(np.arange(len(counts)), np.diff(starts))
    return np.asarray(np.exp(-np.bincount(owner, np.log1p(-seen / (counts[owner] + 1)), len(counts))) / (counts + 1))


def _differences(both: Logs, known: Array) -> Logs:
    """The second half less the first and what is `known`, and then the sum of the first."""
    n = len(known)
    first = both.entry < n
    constant = np.append(both.constant[n:] - both.constant[:n] - known, both.constant[:n].sum())
    entry, term = np.append(both.entry % n, np.full(first.sum(), n)), np.append(both.term, both.term[first])
    weight = np.append(np.where(first, -both.weight, both.weight), both.weight[first])
    return replace(both, constant=constant, entry=entry, term=term, weight=weight).added(np.arange(n + 1), n + 1)
