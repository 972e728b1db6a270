"""Data that are known only to lie between limits, however a model spells that.

`T(,)` is no spelling of it. It says that the distribution is cut short, so a missing value under it tells nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, ZERO, Expr, call, factors_of, substitute, symbol, walk
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive.support import limits
from gibbs_core.model.cells import CONSTANT, UNKNOWN
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import copied
from gibbs_core.model.plates import Plate

Limits = tuple[Expr, Expr]
_UNLIMITED = -INFINITY, INFINITY
_INVERSES = {"exp": lambda end: call("log", call("max", end, ZERO)), "log": lambda end: call("exp", end)}


@dataclass(frozen=True, eq=False)
class Censoring:
    """The plate of some unseen values, and their limits over its columns.

    `indicators` are the observed nodes that give those limits, unless `I(,)` does. A Bernoulli one `is_binary`.
    """

    plate: Plate
    between: Limits
    indicators: Array
    is_binary: bool = False


def censorings(graph: Graph, confining: Sequence[Plate]) -> list[Censoring]:
    """An unknown is a censored datum if all that is known of it is that these plates, or its `I(,)`, confine it."""
    others = graph.drawn & ~graph.forward
    for plate in confining:
        others[plate.targets] = False
    childless = ~graph.written_up.reach(graph.written_up.children_of(np.flatnonzero(others)))
    found, host, row = list[Censoring](), np.full(graph.cells.size, -1), np.zeros(graph.cells.size, np.int64)

    def add(censoring: Censoring) -> None:
        at = censoring.plate.targets
        host[at], row[at] = len(found), np.arange(len(at))
        found.append(censoring)

    for plate in graph.random:
        law = DISTRIBUTIONS.get(plate.law)
        if law and law.tails and graph.kind[plate.targets[0]] == UNKNOWN and childless[plate.targets].any():
            if not any(plate.columns.leaves(plate.exprs[1:-2])) and not graph.cells.array_at(plate.targets[0]).shape:
                continue  # a lone node with fixed arguments is a parameter
            own = plate.take(np.flatnonzero(childless[plate.targets]))
            low, high = _UNLIMITED if plate.statement.renormalised else own.exprs[-2:]
            add(Censoring(own, (low, high), np.zeros(0, np.int64)))
    for plate in confining:
        for censoring in list(_confined(graph, plate, found, host, row)):
            add(censoring)
    kept = (_taken(c, np.flatnonzero((host[c.plate.targets] == k) & _informs(graph, c))) for k, c in enumerate(found))
    return [each for each in kept if each.plate.targets.size]


def _taken(censoring: Censoring, rows: Array) -> Censoring:
    plate, indicators = censoring.plate, censoring.indicators
    plate = replace(plate, targets=plate.targets[rows], columns=plate.columns.take(rows))
    return replace(censoring, plate=plate, indicators=indicators[rows] if indicators.size else indicators)


def _informs(graph: Graph, censoring: Censoring) -> Array:
    """Limits that leave the whole support, as I(0,) does for a lifetime, only mark a missing value."""
    plate = censoring.plate
    ends = [*censoring.between, *DISTRIBUTIONS[plate.law].support(*plate.exprs[1:-2])]
    known = np.where(graph.kind == CONSTANT, graph.cells.value[: graph.cells.size], np.nan)
    low, high, first, last = plate.columns.evaluate(ends, known)
    return np.asarray(~((low <= first) & (high >= last)))


def _confined(graph: Graph, plate: Plate, found: list[Censoring], host: Array, row: Array) -> Iterator[Censoring]:
    """The rows of a plate of conditions that each confine an unseen value of their own."""
    conditions = [part for factor in plate.factors for part in factors_of(factor.shown)]
    facts = graph.ranges.facts(plate.columns, plate.exprs)
    waiting = np.ones(len(plate.targets), bool)
    for name, at in plate.columns.slots.items():
        own = waiting & (host[at] >= 0) & (np.bincount(at)[at] == 1)
        solved = [_solved(each, name, facts) for each in conditions if name in each.names] if own.any() else []
        if not solved or None in solved:
            continue
        waiting &= ~own
        for k in np.unique(host[at[own]]).tolist():
            rows = np.flatnonzero(own & (host[at] == k))
            before = _taken(found[k], row[at[rows]])
            renamed = copied(plate.columns.take(rows), before.plate.columns)
            pairs = [before.between, *(tuple(substitute(end, renamed) for end in ends) for ends in solved if ends)]
            between = tightest("max", [pair[0] for pair in pairs]), tightest("min", [pair[1] for pair in pairs])
            yield Censoring(before.plate, between, plate.targets[rows], plate.law != "term")


def _solved(condition: Expr, name: str, facts: Facts) -> Limits | None:
    """The interval in which it holds, where it is linear in the value, or in its log or exponential."""
    if found := limits(condition, name, facts):
        return found
    for inner in (node for node in walk(condition) if node.op in _INVERSES and node.args == (symbol(name),)):
        simpler = substitute(condition, {inner: symbol(" inner")})
        if name not in simpler.names and (found := limits(simpler, " inner", facts)):
            low, high = (end if end in _UNLIMITED else _INVERSES[inner.op](end) for end in found)
            return low, high
    return None


def tightest(which: str, ends: list[Expr]) -> Expr:
    finite = list(dict.fromkeys(end for end in ends if end not in _UNLIMITED))
    return call(which, *finite) if len(finite) > 1 else (finite or ends)[0]
