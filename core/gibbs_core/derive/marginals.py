"""Nodes that can be integrated out one by one, in closed form.

A censored value leaves the mass between its limits, a conjugate effect its family's normalising constant, and a label
of a mixture the sum over its states. Each rewrites the factors that mention it. So one may follow another: a gamma
frailty is still conjugate once the censored times below it have gone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.collect import collect
from gibbs_core.algebra.evaluate import OVER, Array
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    is_truth,
    number,
    substitute,
    symbol,
    terms_of,
    walk,
)
from gibbs_core.algebra.logs import expand_logs, log_size
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive import families
from gibbs_core.derive.matching import Match, recognise
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.ties import V
from gibbs_core.model.cells import starts_of
from gibbs_core.model.distributions import DISTRIBUTIONS, mass_between
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import Columns, Plate

_NO_STATE = np.zeros(0)
_VAST_SHAPE = number(1e9)  # beyond it, rounding is much of a difference of log gammas
_LEAST_LOG_MASS = number(-600)  # below it, a quantile underflows, unless the mass is an exponential
_MOST_STATES = 8


@dataclass(frozen=True, eq=False)
class Total:
    """The column `name` is to hold the sum of a term over each stretch of its rows."""

    name: str
    term: Expr
    columns: Columns
    starts: Array


@dataclass(frozen=True, eq=False)
class Piece:
    """Each row adds `log` to the log density. `plate` is the one that they are rows of, if they are as written."""

    log: Expr
    columns: Columns
    plate: Plate | None = None
    totals: tuple[Total, ...] = ()
    match: Match | None = None  # the conditional of the node that each row has integrated out


@dataclass(frozen=True, eq=False)
class _Share:
    """Rows of a piece in terms of V, sorted by the node that V is in each."""

    log: Expr
    columns: Columns
    plate: Plate | None
    node: Array


def pieces_of(rows: Iterable[tuple[Plate, Array]]) -> list[Piece]:
    return [Piece(add(*(f.log for f in plate.factors)), plate.columns.take(own), plate) for plate, own in rows]


def is_censored(nodes: Nodes) -> bool:
    """Whether all that is known of each, besides its distribution, is that it lies between two limits."""
    own, c = nodes.owner, nodes.conditional
    if not isinstance(own, Plate) or not (law := DISTRIBUTIONS.get(own.law)) or not law.tails:
        return False
    others = (f for children in nodes.children if children.plate is not own for f in children.plate.factors)
    return (
        bool(law.quantile or c.match)
        and c.derived
        and not c.finite
        and not any(end.names for end in law.support(*own.exprs[1:-2]))
        and all(is_truth(f.shown) for f in others)
        and not any(node.op in OVER or _may_lapse(node, nodes) for end in (c.low, c.high) for node in walk(end))
        and not any(node.op == "log" and is_truth(node.args[0]) for log in c.logs for node in walk(log))
    )


def _may_lapse(e: Expr, nodes: Nodes) -> bool:
    """As the limit from b x > c does where b is 0. What is left, 0 > c, is a condition that no limit stands for."""
    return e.op == "ifelse" and e.args[2] in (INFINITY, -INFINITY) and not e.args[0].names <= nodes.columns.data.keys()


def is_conjugate(nodes: Nodes) -> bool:
    c = nodes.conditional
    known = c.match is not None and c.match.family in (families.GAMMA, families.BETA) and not c.truncated
    return c.derived and (known or nodes.owner.law == "ddirch")


def without_censored(graph: Graph, nodes: Nodes, pieces: Sequence[Piece]) -> list[Piece] | None:
    """Each of these gives the new pieces, or None if the nodes cannot go."""
    shares, rest = _shares(graph, nodes, pieces)
    own, c = [share for share in shares if share.plate is nodes.owner], nodes.conditional
    if not _one_each(own, nodes) or any(share.plate is None for share in shares):
        return None
    plate = nodes.owner
    assert isinstance(plate, Plate)
    for share in shares:
        kept = (term for term in terms_of(share.log) if V.value not in term.names and _is_condition(term))
        rest.append(Piece(add(*kept), share.columns))
    law, columns = DISTRIBUTIONS[plate.law], Columns(len(nodes.addresses), graph.names)
    *args, floor, ceiling = _adopted(columns, plate.exprs[1:], own[0].columns)
    ends = _adopted(columns, (c.low, c.high), nodes.columns)
    open_ends = np.zeros((2, columns.size), bool)
    for side, (end, last) in enumerate(zip(ends, law.support(*args), strict=True)):
        if end.names <= columns.data.keys():
            values, limit = columns.evaluate([end, last], _NO_STATE)
            ends[side], open_ends[side] = columns.constant(values, ""), values == limit
    kinds = open_ends[0] + 2 * open_ends[1]
    for kind in np.unique(kinds):
        part = columns.take(np.flatnonzero(kinds == kind))
        low, high = -INFINITY if kind & 1 else ends[0], INFINITY if kind & 2 else ends[1]
        facts = graph.ranges.facts(part, (*args, low, high, floor, ceiling))
        log = mass = _log_mass(plate.law, args, low, high, facts)
        if kind == 0 and not (low.names | high.names) <= part.data.keys():
            log += call("log", call("<=", low, high))
        if kind < 3 and not c.match and mass_between(law, tuple(args), low, high).op != "exp":
            log += call("log", call(">", mass, _LEAST_LOG_MASS))
        if plate.statement.renormalised:
            log -= _log_mass(plate.law, args, floor, ceiling, facts)
        rest.append(Piece(log, part))
    return rest


def without_conjugate(graph: Graph, nodes: Nodes, pieces: Sequence[Piece]) -> list[Piece] | None:
    """The last piece has a row for each node."""
    shares, rest = _shares(graph, nodes, pieces)
    columns, totals, logs = Columns(len(nodes.addresses), graph.names), list[Total](), []
    for share in shares:
        for statistic, coefficient in collect(share.log, V.value).items():
            if statistic == ONE:
                rest.append(Piece(coefficient, share.columns))
            elif statistic.names == {V.value}:
                logs.append(statistic * _gathered(columns, coefficient, share, totals))
            else:
                return None
    if nodes.owner.law == "ddirch":
        powers = collect(add(*logs), V.value)
        if powers.keys() != {call("log", V)}:
            return None
        shape, starts = powers[call("log", V)] + 1, starts_of(_whole_nodes(graph, nodes), len(nodes.addresses))
        whole = Total(graph.names.new(""), shape, columns, starts[: starts.argmax() + 1])
        return [
            *rest,
            Piece(call("lgamma", shape) + _is_moderate(shape), columns, None, tuple(totals)),
            Piece(-call("lgamma", symbol(whole.name)), Columns(len(whole.starts) - 1, graph.names), None, (whole,)),
        ]
    c = nodes.conditional
    match = recognise(add(*logs), V.value, c.low, c.high, Facts({V.value: nodes.facts.range(V)}, set()))
    if not (shares and match and c.match and replace(c.match, arguments=match.arguments) == match):
        return None
    shapes = match.arguments if match.family is families.BETA else match.arguments[:1]
    log = add(match.family.log_mass(*match.arguments), *map(_is_moderate, shapes))
    return [*rest, Piece(log, columns, None, tuple(totals), match)]


def without_labels(graph: Graph, nodes: Nodes, pieces: Sequence[Piece]) -> list[Piece] | None:
    """Where each has the same few states, and one row in each of its plates."""
    shares, rest = _shares(graph, nodes, pieces)
    low, high = graph.ranges.low[nodes.addresses], graph.ranges.high[nodes.addresses]
    few = not np.ptp(low) and not np.ptp(high) and 0 < high[0] - low[0] < _MOST_STATES
    if not (few and shares and all(_one_each([share], nodes) for share in shares)):
        return None
    columns, logs = Columns(len(nodes.addresses), graph.names), []
    for share in shares:
        rest.append(Piece(add(*(term for term in terms_of(share.log) if V.value not in term.names)), share.columns))
        logs += _adopted(columns, [term for term in terms_of(share.log) if V.value in term.names], share.columns)
    states = [folded(substitute(add(*logs), {V: number(k)})) for k in range(int(low[0]), int(high[0]) + 1)]
    if any(node == INFINITY or node == call("log", ZERO) for state in states for node in walk(state)):
        return None
    top = call("floor", call("max", *states))  # which has no slope to work out
    return [*rest, Piece(top + call("log", add(*(call("exp", state - top) for state in states))), columns)]


def _shares(graph: Graph, nodes: Nodes, pieces: Sequence[Piece]) -> tuple[list[_Share], list[Piece]]:
    """The rows that mention the nodes, and the others. There are none of the first unless each plainly reads one."""
    index = np.full(graph.cells.size, -1)
    index[nodes.addresses] = np.arange(len(nodes.addresses))
    shares, rest = [], []
    if graph.ancestry.below(nodes.addresses)[1].size:
        return [], []
    for piece in pieces:
        taken = np.zeros(piece.columns.size, bool)
        for leaf, at in piece.columns.leaves([piece.log]):
            rows = np.flatnonzero((index[at] >= 0).any(axis=1))
            if rows.size and (leaf.op == "pick" or taken[rows].any() or piece.totals):
                return [], []
            if rows.size:
                taken[rows], rows = True, rows[np.argsort(index[at[rows, 0]], kind="stable")]
                log = substitute(piece.log, {leaf: V})
                shares.append(_Share(log, piece.columns.take(rows), piece.plate, index[at[rows, 0]]))
        if not taken.all():
            rest.append(replace(piece, columns=piece.columns.take(np.flatnonzero(~taken))) if taken.any() else piece)
    return shares, rest


def _one_each(shares: Sequence[_Share], nodes: Nodes) -> bool:
    return len(shares) == 1 and np.array_equal(shares[0].node, np.arange(len(nodes.addresses)))


def _adopted(columns: Columns, exprs: Sequence[Expr], source: Columns) -> list[Expr]:
    """The expressions, in terms of these columns, which gain those of the source that they read."""
    used = frozenset().union(*(e.names for e in exprs))
    names = {symbol(name): columns.slot(at, "") for name, at in source.slots.items() if name in used}
    names |= {symbol(name): columns.constant(x, "") for name, x in source.data.items() if name in used}
    return [substitute(e, names) for e in exprs]


def _gathered(columns: Columns, e: Expr, share: _Share, totals: list[Total]) -> Expr:
    """The sum of e over each node's rows."""
    if np.array_equal(share.node, np.arange(columns.size)):
        return _adopted(columns, [e], share.columns)[0]
    if e.names <= share.columns.data.keys():
        return columns.constant(np.bincount(share.node, share.columns.evaluate([e], _NO_STATE)[0], columns.size), "")
    totals.append(Total(columns.names.new(""), e, share.columns, starts_of(share.node, columns.size)))
    return symbol(totals[-1].name)


def _whole_nodes(graph: Graph, nodes: Nodes) -> Array:
    """For each element, the number of its node."""
    return np.append(0, np.cumsum(np.diff(graph.node_of[nodes.addresses]) != 0))


def _log_mass(law: str, args: Sequence[Expr], low: Expr, high: Expr, facts: Facts) -> Expr:
    if (low, high) == (-INFINITY, INFINITY):
        return ZERO
    return expand_logs(log_size(folded(mass_between(DISTRIBUTIONS[law], tuple(args), low, high)), facts), facts)


def _is_condition(term: Expr) -> bool:
    return term.op == "log" and is_truth(term.args[0])


def _is_moderate(shape: Expr) -> Expr:
    return call("log", call("<", shape, _VAST_SHAPE))
