"""Continuous nodes that must keep a total trade with each other, by a slice sample along each of many directions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import add, terms_of
from gibbs_core.compile.runtime.native import Integers, Reals, native
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.totals import directions
from gibbs_core.emit.columns import cell, places_of, precomputed, stretch
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import items_of, starts_of
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Plate
from gibbs_core.updates.exchange import Exchange
from gibbs_core.updates.scalar import RESCUE_EVERY, WELL_MOVED
from gibbs_core.updates.update import Draft, Update
from gibbs_core.updates.view import Moment, StepView, joint_view

_SAVED = 3  # where the old values begin, in the work space


@dataclass(frozen=True, eq=False)
class ConstrainedSlice(Update):
    """Entry i moves `addresses[i]` by `steps[i]` along the direction `instances[i]`. `serves` is as for a scalar."""

    group: tuple[Nodes, ...]
    instances: Array
    addresses: Array
    steps: Array
    serves: tuple[Update, Array] | None

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        groups: dict[Update | None, list[Nodes]] = {}
        for nodes in (nodes for nodes in draft.free if nodes.tied):
            groups.setdefault(draft.served[nodes][0] if nodes in draft.served else None, []).append(nodes)
        for block, group in groups.items():
            draft.take(group)
            places = np.full(draft.graph.cells.size, -1)
            for nodes in group:
                places[nodes.addresses] = draft.served[nodes][1] if block else 0
            totals = [total for total in draft.graph.totals if places[total.addresses[0]] >= 0]
            instances, addresses, steps = directions(totals)
            firsts = addresses[starts_of(instances, instances[-1] + 1)[:-1]]
            yield cls(tuple(group), instances, addresses, steps, (block, places[firsts]) if block else None)

    def moves(self) -> tuple[Array, Array]:
        return self.instances, self.addresses

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        if self.serves:
            stuck = kernel.tuning(self.serves[0], self.serves[0].count) + self.serves[1]
            with w.block(f"if sweep % {RESCUE_EVERY} != 0 and {cell(w, stuck, 'k')} < {WELL_MOVED}"):
                w.line("continue")
        ranges, work = kernel.graph.ranges, kernel.reserve(_SAVED + int(np.bincount(self.instances).max()))
        numbers = np.column_stack([self.steps, ranges.low[self.addresses], ranges.high[self.addresses]])
        ends = np.abs(numbers[:, 1:])
        logged = w.integer(int(((ends <= 1) | np.isinf(ends)).all()))  # a far end would cost a value its digits

        def line(w: Writer) -> str:
            span = stretch(w, starts_of(self.instances, self.count), "k")
            return f"s, p, a, ({span}, {w.addresses(self.addresses)}, {w.array(lambda _: numbers)}, {w.integer(work)})"

        inner = kernel.writer()
        inner.line(f"k = int(s[{inner.integer(work)}])")
        inner.line(f"total = step_along({line(inner)}, v)")
        kernel.recompute_below(inner, *self.moves())
        self._write_height(inner, kernel)
        height, width = kernel.define("along", "v, s, p, a", inner.lines), w.integer(kernel.tuning(self, self.count))
        w.line(f"s[{w.integer(work)}] = float(k)")
        w.line(f"x, low, high = room_along({line(w)}, {logged})")
        with w.block("if low < high"):
            w.line(f"x = draw_slice({height}, s, p, a, rng, sweep, x, low, high, False, {width} + k)")
            w.line(f"step_along({line(w)}, x)")
            kernel.recompute_below(w, *self.moves())

    def _write_height(self, w: Writer, kernel: KernelWriter) -> None:
        """Each factor counts once, however many of the direction's nodes are in it."""
        keys: dict[Plate, list[Array]] = {}
        changes = np.zeros(kernel.cells, bool)
        changes[self.addresses] = changes[kernel.graph.ancestry.below(distinct(self.addresses))[1]] = True
        for nodes in self.group:
            place = np.full(kernel.cells, -1)
            place[nodes.addresses] = np.arange(len(nodes.addresses))
            entries = np.flatnonzero(place[self.addresses] >= 0)
            for children in nodes.children:
                which, items = items_of(children.starts, place[self.addresses[entries]])
                own = self.instances[entries[which]] * len(children.plate.targets) + children.rows[items]
                keys.setdefault(children.plate, []).append(own)
        for plate, found in keys.items():
            instances, rows = np.divmod(distinct(np.concatenate(found)), len(plate.targets))
            columns, logs = plate.columns.take(slice(None)), [factor.log for factor in plate.factors]
            moving = frozenset().union(*(leaf.names for leaf, at in columns.leaves(logs) if changes[at].any()))
            log = precomputed(add(*(term for e in logs for term in terms_of(e) if term.names & moving)), columns)
            span = stretch(w, starts_of(instances, self.count), "k")
            with w.block(f"for i in range({span})", places_of(w, columns, "j")):
                w.line(f"j = a[{w.addresses(rows)} + i]")
                w.line(f"total += {w.value(log)}")
        w.line("return total")

    def describe(self, moment: Moment) -> StepView:
        why = "One cannot move alone, since their total is fixed. So one gains what the rest lose, by slice sampling."
        return joint_view(moment, "Moved along their total: {}", "", why)


class SumExchange(Exchange):
    """For counts that the model holds to a total, which even the textbook sampler cannot move one at a time."""

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        if any(vector.law == "dsum" for vector in draft.graph.vectors):
            yield from super().propose(draft)


# A direction's first entry and the one after its last, where the addresses are in `a`, where the rows of a step and a
# range are in `p`, and a place in `s`. That has its number, the ends that it is measured from, and its old values.
Line = tuple[int, int, int, int, int]


@native
def room_along(s: Reals, p: Reals, a: Integers, line: Line, logged: int) -> tuple[float, float, float]:
    """Saves the nodes' values, and returns their coordinate with its range.

    It is their distance along the line. If `logged`, it is the log or the logit of that from the ends instead, since a
    gamma with a small shape has much of its mass within rounding of one.
    """
    begin, end, addresses, numbers, work = line
    low, high = -math.inf, math.inf
    for i in range(begin, end):
        s[work + _SAVED + i - begin] = x = s[a[addresses + i]]
        step = p[numbers + 3 * i]
        if step == 0.0:
            return 0.0, 0.0, 0.0
        one, other = (p[numbers + 3 * i + 1] - x) / step, (p[numbers + 3 * i + 2] - x) / step
        low, high = max(low, min(one, other)), min(high, max(one, other))
    if not logged:
        s[work + 1], s[work + 2] = -math.inf, math.inf
        return 0.0, low, high
    s[work + 1], s[work + 2] = low, high
    here = (math.log(-low) if low > -math.inf else 0.0) - (math.log(high) if high < math.inf else 0.0)
    return here, -math.inf, math.inf


@native
def step_along(s: Reals, p: Reals, a: Integers, line: Line, u: float) -> float:
    """Moves the nodes to a coordinate, or back if that is NaN. Returns the log of the Jacobian."""
    begin, end, addresses, numbers, work = line
    low, high, origin, distance, jacobian = s[work + 1], s[work + 2], 0.0, u if u == u else 0.0, 0.0
    if u == u and high - low < math.inf:
        odds = math.exp(-abs(u))
        origin, jacobian = low if u < 0.0 else high, -abs(u) - 2.0 * math.log1p(odds)
        distance = (high - low if u < 0.0 else low - high) * odds / (1.0 + odds)
    elif u == u and low > -math.inf:
        origin, distance, jacobian = low, math.exp(u), u
    elif u == u and high < math.inf:
        origin, distance, jacobian = high, -math.exp(-u), -u
    for i in range(begin, end):
        x, step, least = s[work + _SAVED + i - begin], p[numbers + 3 * i], p[numbers + 3 * i + 1]
        s[a[addresses + i]] = (least if (least - x) / step == origin else x + origin * step) + distance * step
    return jacobian
