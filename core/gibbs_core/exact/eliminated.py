"""Finite nodes that are too many to add up state by state, but whose graph is narrow: variable elimination."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr
from gibbs_core.derive.buckets import (
    MOST_PRODUCTS,
    Impossible,
    LogFactor,
    eliminate,
    evidence_of,
    factors_above,
    marginals_of,
    posterior_of,
)
from gibbs_core.derive.discrete import Outcomes, has_few_states, outcomes_of
from gibbs_core.errors import Progress
from gibbs_core.exact.answer import Exact, Marginal
from gibbs_core.exact.outlines import outlines
from gibbs_core.exact.summed import correlation_of, marginal_of, mean_of
from gibbs_core.model.cells import ZERO_AT, starts_of
from gibbs_core.target.target import Target

_MOST_NODES = 2_000  # of a model whose factors have yet to be listed
_EFFORT_OF_A_FACTOR = 3_000  # in products

Factors = Callable[[Sequence[int]], list[LogFactor]]  # those that bear on some nodes


class Eliminated(Exact):
    """Its variables are all the unknowns. `axes` has each one's values, and `shares` its marginal if that was cheap."""

    discrete = True

    def __init__(
        self, target: Target, factors: Factors, axes: Mapping[int, Array], shares: Mapping[int, Array]
    ) -> None:
        graph = target.model.graph
        self._factors, self._values, self._nodes = factors, target.values, graph.unknowns.tolist()
        self._axes = [axes[at] for at in self._nodes]
        self._numbers = {graph.cells.label(at): i for i, at in enumerate(self._nodes)}
        self._tables: dict[tuple[int, ...], Array | None] = {(i,): shares.get(at) for i, at in enumerate(self._nodes)}
        self._marginals: dict[int, Marginal] = {}
        self.summed: Exact | None = None  # the answer for those that are no predictions, which knows of pieces

    def table(self, *kept: int) -> Array | None:
        if kept not in self._tables:
            nodes = [self._nodes[i] for i in kept]
            buckets = eliminate(self._factors(nodes), nodes)
            self._tables[kept] = buckets.joint if buckets else None
        return self._tables[kept]

    def marginal(self, i: int) -> Marginal | None:
        if i not in self._marginals and (share := self.table(i)) is not None:
            self._marginals[i] = marginal_of(self._axes[i], share)
        return self._marginals.get(i)

    def correlation(self, i: int, j: int) -> float | None:
        return None if (cells := self.table(i, j)) is None else correlation_of(self._axes[i], self._axes[j], cells)

    def outlines(self, i: int, j: int) -> list[Array]:
        cells = self.table(i, j)
        return [] if cells is None else outlines(self._axes[i], self._axes[j], cells, (True, True))

    def expectation(self, f: Expr) -> float | None:
        names = sorted(f.names & self._numbers.keys())
        if len(names) > 20 or (cells := self.table(*(self._numbers[name] for name in names))) is None:
            return None
        states = np.meshgrid(*(self._axes[self._numbers[name]] for name in names), indexing="ij", sparse=True)
        return mean_of(f, {**self._values, **dict(zip(names, states, strict=True))}, cells)

    def pieces(self) -> int:
        return self.summed.pieces() if self.summed else 1


def eliminated(target: Target, partial: Exact, progress: Progress) -> Exact | None:
    with suppress(Impossible):
        if found := _of_tables(target, progress) if target.model.graph.tables else _of_listing(target):
            found.summed = partial
            return found
    return None


def _of_tables(target: Target, progress: Progress) -> Eliminated:
    """Where the whole is too wide, a node needs only its ancestors and those of the evidence."""
    graph = target.model.graph
    known, nodes = evidence_of(graph), graph.unknowns[np.argsort(graph.level[graph.unknowns], kind="stable")].tolist()

    def factors(wanted: Sequence[int]) -> list[LogFactor]:
        return factors_above(graph.tables, known, wanted)

    whole = eliminate(factors(nodes))
    above = whole or posterior_of(graph)
    shares, room = marginals_of(above.chances) if above else {}, MOST_PRODUCTS if above else 0
    for at in nodes:
        if at not in shares and room > 0:
            progress(None)
            own = eliminate(listed := factors([at]), most=room // 4)
            shares |= marginals_of(own.chances) if own else {}
            room -= _EFFORT_OF_A_FACTOR * len(listed) + (own.products if own else 0)
    axes = {at: np.arange(graph.ranges.high[at] + 1) for at in nodes}
    return Eliminated(target, factors, axes, shares)


def _of_listing(target: Target) -> Eliminated | None:
    graph, nodes = target.model.graph, target.nodes
    finite = all(own.conditional.derived and has_few_states(graph, own) for own in nodes)
    if (
        not finite
        or len(graph.unknowns) > _MOST_NODES
        or graph.apart.any()
        or not (listed := outcomes_of(graph, nodes))
    ):
        return None
    axes = {at: np.arange(listed.low[at], listed.high[at] + 1) for at in np.unique(listed.scope).tolist()}
    for at in (at for at in graph.declared if graph.declared[at].domain.values):
        axes[at] = np.array(graph.declared[at].domain.values, float)
    factors = _factors(listed, axes, graph.blank_state(target.values))
    if factors is None or not (buckets := eliminate(factors)):
        return None
    return Eliminated(target, lambda _: factors, axes, marginals_of(buckets.chances))


def _factors(listed: Outcomes, axes: Mapping[int, Array], state: Array) -> list[LogFactor] | None:
    """None if a term cannot be had from the data and the parameters alone."""
    logs = listed.logs
    terms = np.concatenate([np.zeros(0), *(columns.evaluate([term], state)[0] for term, columns in logs.terms)])
    with np.errstate(invalid="ignore"):
        entries = logs.constant + np.bincount(logs.entry, logs.weight * terms[logs.term], len(logs.constant))
    if not (entries < np.inf).all():
        return None
    starts, found = starts_of(listed.row, len(listed.scope)), []
    for scope, first, last in zip(listed.scope, starts, starts[1:], strict=False):
        nodes, states = scope[scope != ZERO_AT].tolist(), listed.states[first:last, scope != ZERO_AT].T
        if nodes:
            kept = np.all([np.isin(own, axes[at]) for at, own in zip(nodes, states, strict=True)], axis=0)
            table = np.full([len(axes[at]) for at in nodes], -np.inf)
            cell = tuple(np.searchsorted(axes[at], own[kept]) for at, own in zip(nodes, states, strict=True))
            table[cell] = entries[first:last][kept]
            found.append(LogFactor(tuple(nodes), table))
    return found
