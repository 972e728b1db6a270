"""Large counts move with their rates along the gradient, as if they were continuous, and are then rounded.

Each count n first becomes x = n + u, with u uniform within ½. The density of x is the true one at its nearest whole
number. The No-U-Turn sampler is reversible for the smooth density that log Γ gives between whole numbers, so its move
is a proposal, and is accepted by the change in the ratio of the two (Liu 2001, section 9.4.3).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, add, call, symbol, terms_of, walk
from gibbs_core.compile.runtime.native import Integers, Reals, Words, native
from gibbs_core.compile.runtime.standard import standard_exponential, standard_uniform
from gibbs_core.derive.blocks import addresses_of, touched
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.populations import beside, populations, sightings
from gibbs_core.emit.columns import each_row, precomputed
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.gradient.choice import block_for, is_movable
from gibbs_core.gradient.objective import Objective
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate
from gibbs_core.updates.nuts import NoUTurn
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

# Rounding a count of size n adds about 1/n to the variance of the log ratio. Past this, most moves are rejected.
_MOST_ROUNDING = 2.0
_FEW = 12  # nodes of a plate, up to which they join their neighbours in the block
_ROUGH = ("==", "!=", "floor", "trunc", "pick", "cell")
_WHOLE = symbol(" whole")
U = TypeVar("U", bound=NoUTurn)


def rates_of(draft: Draft, counts: list[Nodes]) -> list[Nodes] | None:
    """The continuous nodes to move with these counts. None if another block has taken some of them."""
    movable = [nodes for nodes in draft.free if is_movable(nodes)]
    parents = beside(movable, counts)
    others = [nodes for nodes in beside(movable, parents) if len(nodes.addresses) <= _FEW]
    others += block_for(draft.graph, movable, draft.served.keys())
    if any(draft.led[nodes.addresses].any() for nodes in (*parents, *counts)):
        return None
    return [n for n in movable if (n in parents or n in others) and not draft.led[n.addresses].any()]


def with_counts_costs(update: U, dearer: float = 1) -> U:
    """`own_cost` reckons with one update for each node, and a count has about three."""
    return replace(update, costs=(3 * dearer * update.costs[0], update.costs[1]))


@dataclass(frozen=True, eq=False)
class Relaxation(NoUTurn):
    @staticmethod
    def can_move(nodes: Nodes) -> bool:
        return True

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        graph, counts, rounding = draft.graph, list[Nodes](), 0.0
        for group in populations(graph, draft.free):
            if (seen := sightings(graph, group)).size and (size := float(np.median(seen))) > 0:
                own = len(addresses_of(group)) / size
                if rounding + own <= _MOST_ROUNDING and _is_smooth(graph, addresses_of(group), draft.forward):
                    counts, rounding = counts + group, rounding + own
        if counts and (rates := rates_of(draft, counts)) and beside(rates, counts):
            left_out = np.zeros(graph.cells.size, bool)
            for plate in touched(graph, _below(graph, addresses_of(counts)), draft.forward):
                left_out[plate.targets] = True
            if found := cls.over(draft, rates + counts, left_out, partial(_add_smooth_factors, left_out)):
                yield with_counts_costs(found)

    @contextmanager
    def turn(self, w: Writer, kernel: KernelWriter) -> Iterator[None]:
        moved, ranges = self.coordinates.addresses, kernel.graph.ranges
        counts = moved[ranges.integer[moved]]
        height, saved = self._height(kernel, counts), w.integer(kernel.reserve(len(moved)))
        everything = f"{w.addresses(moved)}, {w.integer(len(moved))}"
        table, ends = f"{w.addresses(counts)}, {w.integer(len(counts))}", np.array([ranges.low, ranges.high]).T[counts]
        w.line(f"keep_values(s, a, {everything}, {saved}, False)")
        w.line(f"gap = {height}(s, p, a, 1.0)")
        w.line(f"jitter(s, a, rng, {table})")
        kernel.recompute_below(w, *all_at_once(counts), "0")
        w.line(f"gap -= {height}(s, p, a, 0.0)")
        yield
        w.line(f"gap += {height}(s, p, a, 0.0)")
        w.line(f"inside = round_counts(s, p, a, {table}, {w.array(lambda _: ends)})")
        kernel.recompute_below(w, *all_at_once(counts), "0")
        with w.block(f"if not (inside and is_accepted(rng, {height}(s, p, a, 1.0) - gap))"):
            w.line(f"keep_values(s, a, {everything}, {saved}, True)")
            kernel.recompute_below(w, *all_at_once(moved), "0")

    def describe(self, moment: Moment) -> StepView:
        why = "The counts are treated as continuous on the way, and then rounded. Metropolis's rule corrects for that."
        own = super().describe(moment)
        method = joint_view(moment, "No-U-Turn sampler, counts included: {}", "").method
        return replace(own, method=method, numbers=(*own.numbers, why) if moment.proposal else own.numbers)

    def _height(self, kernel: KernelWriter, counts: Array) -> str:
        """Of the factors that mention a count. The conditions that a number is whole count only if `whole` is 1."""
        w, graph = kernel.writer(), kernel.graph
        changes, w.places[_WHOLE.value] = _below(graph, counts), "whole"
        w.line("total = 0.0")
        for plate in touched(graph, changes, graph.forward):
            moving = {name for name, at in plate.columns.slots.items() if changes[at].any()}
            terms = (term for log in _loosened(graph, plate) for term in terms_of(log) if term.names & moving)
            log = precomputed(add(*(_WHOLE * term if _is_wholeness(term) else term for term in terms)), plate.columns)
            with each_row(w, plate):
                w.line(f"total += {w.value(log)}")
        w.line("return total")
        return kernel.define("height", "s, p, a, whole", w.lines)


def _below(graph: Graph, counts: Array) -> Array:
    marked = np.zeros(graph.cells.size, bool)
    marked[counts] = marked[graph.ancestry.below(counts)[1]] = True
    return marked


def _loosened(graph: Graph, plate: Plate) -> Iterator[Expr]:
    """Its factors' logs. For whole numbers a ≤ b is a < b + 1, where a binomial's smooth density has fallen to 0."""
    facts = graph.ranges.facts(plate.columns, plate.exprs)
    for log in (factor.log for factor in plate.factors):
        if log.op == "log" and (test := log.args[0]).op in ("<=", ">=") and all(map(facts.integer, test.args)):
            less, more = test.args if test.op == "<=" else test.args[::-1]
            yield call("log", call("<", less, more + 1))
        else:
            yield log


def _is_wholeness(log: Expr) -> bool:
    sides = log.args[0].args if log.op == "log" and log.args[0].op == "==" else ()
    return bool(sides) and any(a == call("floor", b) for a, b in (sides, sides[::-1]))


def _is_smooth(graph: Graph, counts: Array, forward: Array) -> bool:
    changes = _below(graph, counts)
    formulas = [(u.columns, u.exprs) for u in graph.units if isinstance(u, Plate) and changes[u.targets].any()]
    for plate in touched(graph, changes, forward):
        formulas.append((plate.columns, tuple(f.log for f in plate.factors if not _is_wholeness(f.log))))
    for columns, exprs in formulas:
        moving = [(leaf, at) for leaf, at in columns.leaves(exprs) if changes[at].any()]
        names = frozenset().union(*(leaf.names for leaf, _ in moving))
        if any(node.op in _ROUGH and node.names & names for e in exprs for node in walk(e)):
            return False
    return True


def _add_smooth_factors(marked: Array, objective: Objective) -> None:
    graph = objective.graph
    changes = _below(graph, objective.free[graph.ranges.integer[objective.free]])
    for plate in graph.random:
        if (rows := np.flatnonzero(marked[plate.targets])).size:
            columns = plate.columns.take(rows)
            moving = {name for name, at in columns.slots.items() if changes[at].any()}
            logs = (log for log in _loosened(graph, plate) if not (_is_wholeness(log) and log.names & moving))
            objective.add(add(*logs), columns)


@native
def keep_values(s: Reals, a: Integers, table: int, count: int, saved: int, back: bool) -> None:
    for i in range(count):
        if back:
            s[a[table + i]] = s[saved + i]
        else:
            s[saved + i] = s[a[table + i]]


@native
def jitter(s: Reals, a: Integers, rng: Words, table: int, count: int) -> None:
    for i in range(table, table + count):
        s[a[i]] += standard_uniform(rng) - 0.5


@native
def round_counts(s: Reals, p: Reals, a: Integers, table: int, count: int, ends: int) -> bool:
    """Whether each is then in its range, and small enough to have had a fraction."""
    inside = True
    for i in range(count):
        s[a[table + i]] = x = np.floor(s[a[table + i]] + 0.5)
        inside &= p[ends + 2 * i] <= x <= min(p[ends + 2 * i + 1], 1e12)
    return inside


@native
def is_accepted(rng: Words, log_ratio: float) -> bool:
    return -standard_exponential(rng) <= log_ratio < math.inf
