"""Bucket elimination (Dechter 1999) of factors that are plain numbers, so that it is done once and not in each sweep.

It gives each node's chances given some that come before it: the posterior as a network of its own, with no evidence.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.graph import Graph, once_a_graph
from gibbs_core.model.structure import Chances, NodeTable

MOST_PRODUCTS = 20_000_000  # the entries of all the buckets together
_FEW_PRODUCTS, _MOST_WIDTH = 50_000, 24


class Impossible(Exception):
    """The factors' product is 0 in every state."""


@dataclass(frozen=True, eq=False)
class LogFactor:
    """`logs` has an axis for each node in its `scope`."""

    scope: tuple[int, ...]
    logs: Array

    def over(self, scope: Sequence[int]) -> Array:
        """With its axes in that order, and one of length 1 for each node that it lacks."""
        order = sorted(range(len(self.scope)), key=lambda axis: scope.index(self.scope[axis]))
        return self.logs.transpose(order)[tuple(slice(None) if node in self.scope else None for node in scope)]


@dataclass(frozen=True, eq=False)
class Buckets:
    """In the `chances`, parents come first. `joint` is that of the nodes that were kept."""

    chances: list[Chances]
    joint: Array
    products: int


def eliminate(factors: Sequence[LogFactor], kept: Sequence[int] = (), most: float = MOST_PRODUCTS) -> Buckets | None:
    """None if it needs more products than that."""
    if not (planned := _cheapest_order(factors, kept, most)):
        return None
    products, order = planned
    rank = {node: k for k, node in enumerate(order)}
    buckets: list[list[LogFactor]] = [[] for _ in range(len(order) + 1)]

    def put(factor: LogFactor) -> None:
        buckets[min((rank[node] for node in factor.scope if node in rank), default=-1)].append(factor)

    for factor in factors:
        put(factor)
    chances = []
    for node, bucket in zip(order, buckets, strict=False):
        given = tuple(sorted({other for factor in bucket for other in factor.scope} - {node}))
        shares, total = _shares_and_total(sum((factor.over((*given, node)) for factor in bucket), np.zeros(())))
        chances.append(Chances(node, given, shares))
        put(LogFactor(given, total))
        bucket.clear()
    logs = sum((factor.over(kept) for factor in buckets[-1]), np.zeros(()))
    shares, total = _shares_and_total(np.ravel(logs))
    if total == -np.inf:
        raise Impossible
    return Buckets(chances[::-1], shares.reshape(np.shape(logs)), products)


def marginals_of(chances: Sequence[Chances]) -> dict[int, Array]:
    """All that a node is given are in the bucket of the latest of them, so one pass finds each bucket's joint."""
    rank = {own.node: k for k, own in enumerate(chances)}
    below: list[list[Chances]] = [[] for _ in chances]
    for own in (own for own in chances if own.given):
        below[max(rank[node] for node in own.given)].append(own)
    above: dict[int, Array] = {}  # the joint of all that a node is given
    found = {}
    for own, later in zip(chances, below, strict=True):
        joint, axes = above.pop(own.node, np.ones(()))[..., None] * own.probabilities, list(range(len(own.scope)))
        found[own.node] = np.einsum(joint, axes, axes[-1:])
        above |= {each.node: np.einsum(joint, axes, list(map(own.scope.index, each.given))) for each in later}
    return found


def evidence_of(graph: Graph) -> dict[int, int]:
    return {at: int(graph.cells.value[at]) for at in graph.tables if graph.observed[at]}


def factors_above(
    tables: Mapping[int, NodeTable], known: Mapping[int, int], wanted: Iterable[int] = ()
) -> list[LogFactor]:
    """A network's tables at the known states. Those above no known or wanted node sum to 1, and are left out."""
    found, waiting = {}, [*known, *wanted]
    while waiting:
        if (node := waiting.pop()) not in found:
            table = tables[node]
            with np.errstate(divide="ignore"):
                logs = np.log(table.probabilities[tuple(known.get(at, slice(None)) for at in table.scope)])
            found[node] = LogFactor(tuple(at for at in table.scope if at not in known), np.asarray(logs))
            waiting += table.given
    return list(found.values())


@once_a_graph
def posterior_of(graph: Graph) -> Buckets | None:
    """Of a network's nodes that are above its evidence."""
    return eliminate(factors_above(graph.tables, evidence_of(graph)))


@np.errstate(divide="ignore")
def _shares_and_total(logs: Array) -> tuple[Array, Array]:
    """Along the last axis: the shares, which are all 0 where nothing is possible, and the log of the total."""
    top = np.nan_to_num(logs.max(axis=-1, keepdims=True), neginf=0)
    weights = np.exp(logs - top)
    total = weights.sum(axis=-1, keepdims=True)
    return weights / np.maximum(total, 1), (top + np.log(total))[..., 0]


def _cheapest_order(factors: Sequence[LogFactor], kept: Collection[int], most: float) -> tuple[int, list[int]] | None:
    first = _greedy_order(factors, kept, most, by_fill=True)
    if first and first[0] <= _FEW_PRODUCTS:
        return first
    return _greedy_order(factors, kept, first[0] if first else most, by_fill=False) or first


def _greedy_order(
    factors: Sequence[LogFactor], kept: Collection[int], most: float, by_fill: bool
) -> tuple[int, list[int]] | None:
    """Next is the node with the smallest bucket, or the one that links the fewest of its neighbours anew."""
    sizes = {node: size for factor in factors for node, size in zip(factor.scope, factor.logs.shape, strict=True)}
    near: dict[int, set[int]] = {node: set() for node in sizes}
    for factor in factors:
        for node in factor.scope:
            near[node].update(other for other in factor.scope if other != node)

    def cost(node: int) -> tuple[float, float, int]:
        if len(near[node]) > _MOST_WIDTH:
            return math.inf, math.inf, node
        pairs = itertools.combinations(near[node] if by_fill else (), 2)
        fill = sum(sizes[a] * sizes[b] for a, b in pairs if b not in near[a])
        return fill, sizes[node] * math.prod(sizes[other] for other in near[node]), node

    costs = {node: cost(node) for node in sizes if node not in kept}
    heap, order, products = sorted(costs.values()), [], float(math.prod(sizes[node] for node in kept))
    while heap and products <= most:
        _, size, node = entry = heapq.heappop(heap)
        if costs.get(node) == entry:
            del costs[node]
            order.append(node)
            products += size
            for other in near[node]:
                near[other] |= near[node]
                near[other] -= {node, other}
            for other in near[node] & costs.keys():
                costs[other] = cost(other)
                heapq.heappush(heap, costs[other])
    return (int(products), order) if products <= most else None
