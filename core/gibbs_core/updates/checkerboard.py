"""Exact draws of the sites of a lattice, one colour after another (the chromatic sampler of Gonzalez et al., 2011).

It is a systematic scan. Sites of one colour share no factor, so none waits for the last, and a processor's vector
instructions can draw several at once. Each site's uniform is a hash of its number, so one at a time gives the same.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import OVER, Array, evaluate
from gibbs_core.algebra.expr import Expr, add, factors_of, hoist, mul, symbol, terms_of, walk
from gibbs_core.algebra.printing import figure
from gibbs_core.compile.protocol import STUCK
from gibbs_core.compile.runtime.maths import select
from gibbs_core.compile.runtime.native import Reals, independent, inline, interleaved, native
from gibbs_core.compile.runtime.simd import rough_exp, simd_exp
from gibbs_core.compile.runtime.sweeps import split_mix
from gibbs_core.derive.colouring import colouring, neighbour_pairs
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.ties import V
from gibbs_core.emit.columns import datum, node_places
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import UNBOUNDED, Writer, is_finite
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import DECLARED, STATE, Columns, exactly
from gibbs_core.updates.update import Draft, Update
from gibbs_core.updates.view import Moment, StepView, node_view

FEWEST_SITES = 100
_MOST_VALUES, _MOST_FACTORS = 16, 32  # of one site
_BATCH = 512  # sites, whose weights stay in the processor's nearest cache
_CLOSE = 1e-5  # more than the error of `rough_exp`
_STRETCH = 16  # the mean length from which a column of data counts as constant in stretches


@dataclass(frozen=True, eq=False)
class Checkerboard(Update):
    """Instance k is node `order[k]`, and has the colour `colours[k]`. `sweep` comes to hold all the updates."""

    nodes: Nodes
    order: Array
    colours: Array
    sweep: Sequence[Update]

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        graph = draft.graph
        for nodes in [nodes for nodes in draft.free if _suits(graph, nodes)]:
            if (pairs := neighbour_pairs(graph, nodes)).size:
                array = graph.cells.array_at(int(nodes.addresses[0]))
                colours = colouring(np.array(np.unravel_index(nodes.addresses - array.base, array.shape)), pairs)
                draft.take([nodes])
                yield cls(nodes, order := np.argsort(colours, kind="stable"), colours[order], draft.made)

    def moves(self) -> tuple[Array, Array]:
        return np.arange(len(self.order)), self.nodes.addresses[self.order]

    def write_range(self, w: Writer, kernel: KernelWriter) -> None:
        values, sites, count = _values(self.nodes), self.moves()[1], len(self.order)
        work, drawn = w.integer(kernel.reserve((len(values) + 2) * _BATCH)), w.integer(kernel.private_scratch(count))
        key, fresh = (w.integer(kernel.private_scratch(1)) for _ in range(2))
        alone = not any(np.isin(other.moves()[1], sites).any() for other in self.sweep if other is not self)
        reader = _Reader(w, self.nodes, self.order, self.colours, drawn if alone else None)
        placing = _Stretches(w, self.colours, sites)
        site, listed = placing.cell(sites), w.array(lambda _: values)
        with w.block("if first == 0"):
            w.line(f"s[{key}] = standard_uniform(rng) * {2.0**53}")
            if reader.reads_copy:  # between two calls of the kernel, its caller may change the state
                with w.block(f"if s[{fresh}] != sweep"), placing.each_site(w.integer(count)):
                    w.line(f"s[{drawn} + k + i] = {site}")
                w.line(f"s[{fresh}] = 0 if is_ending(rng) else sweep + 1")
        with w.block("while first < last"):
            ends = w.addresses(np.searchsorted(self.colours, self.colours, "right"))
            w.line(f"end = min(last, first + {_BATCH}, a[{ends} + first])")
            with reader.stretches.each_site("end", vectorised=reader.reads_copy or len(values) > 2):
                for row, log in enumerate(reader.log_weights()):
                    w.line(f"s[{work} + {row * _BATCH} + k - first + i] = {log}")
            draw = "draw_spins(" if len(values) == 2 else f"draw_labels({w.integer(len(values))}, "
            with w.block(f"if {draw}s, p, {work}, {drawn} + first, {listed}, int(s[{key}]), first, end - first)"):
                w.line(f"return {STUCK}")
            with placing.each_site("end"):
                w.line(f"{site} = s[{drawn} + k + i]")
            w.line("first = end")

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        raise NotImplementedError("It has no code for one instance alone.")

    def describe(self, moment: Moment) -> StepView:
        local, values = Local(moment.graph, self.nodes, int(self.order[moment.instance])), _values(self.nodes)
        view = node_view(local, moment)
        if len(values) == 2:
            view = replace(view, numbers=(*view.numbers[:1], *_worked_odds(local, values, moment.before)))
        colour, count = self.colours[moment.instance] + 1, self.colours[-1] + 1
        return replace(view, method=f"Exact draw, in checkerboard order: colour {colour} of {count}")


@np.errstate(all="ignore")
def _worked_odds(local: Local, values: Array, state: Array) -> list[str]:
    """What each factor adds to the log odds of the greater value, and the chances that follow."""
    states = np.repeat(state[:, None], 2, axis=1)
    states[local.address] = values
    logs = np.vstack([local.graph.log_factors(plate, states, rows) for plate, rows in local.rows])
    terms = [term for term in (logs[:, 1] - logs[:, 0]).tolist() if term]
    odds = sum(terms)
    working = " + ".join(figure(term, 3) for term in terms).replace("+ −", "− ")
    chances = (f"P({figure(v)}) = {figure(1 / (1 + np.exp(x)))}" for v, x in zip(values, (odds, -odds), strict=True))
    result = figure(round(odds, 12), 3)
    return [f"log odds = {working} = {result}" if len(terms) > 1 else f"log odds = {result}", *chances]


def _values(nodes: Nodes) -> Array:
    conditional = nodes.conditional
    every = np.arange(float(conditional.low.value), float(conditional.high.value) + 1)
    return every[np.isin(every, conditional.variable.domain.values or every)]


def _slots(nodes: Nodes) -> list[Array]:
    return [at for columns in (nodes.columns, *(c.columns for c in nodes.children)) for at in columns.slots.values()]


def _suits(graph: Graph, nodes: Nodes) -> bool:
    """Many sites with a few values and a few factors each, which read nothing that would have to be recomputed."""
    c = nodes.conditional
    if nodes.owner.law != DECLARED or len(nodes.addresses) < FEWEST_SITES or not (c.finite and c.derived):
        return False
    if c.low.op != "num" or c.high.op != "num" or nodes.tied or graph.ancestry.below(nodes.addresses)[1].size:
        return False
    own, parts = graph.cells.array_at(int(nodes.addresses[0])).name, [part for log in c.logs for part in walk(log)]
    sums = [part for part in parts if part.op in OVER]
    return (
        2 <= (len(c.variable.domain.values) or c.high.value - c.low.value + 1) <= _MOST_VALUES
        and sum(np.diff(children.starts).max() for children in nodes.children) <= _MOST_FACTORS
        and not any(part.op == "pick" and part.value[0] == own for part in parts)
        and all(each.op == "sum_over" and not any(part.op in OVER for part in walk(each.args[0])) for each in sums)
        and all(
            graph.ranges.integer[at].all() or not np.ptp(at) for at in _slots(nodes)
        )  # the others may have an excess
    )


class _Stretches:
    """Along a stretch of sites, as in a row, every address goes up by one step, so it needs no table of its own."""

    def __init__(self, w: Writer, colours: Array, sites: Array) -> None:
        self.w, self._step, self._breaks = w, 2 if np.median(np.diff(sites)) == 2 else 1, np.diff(colours) != 0
        self._columns: list[tuple[str, Array, str]] = []  # a name, what it holds for each site, and any origin

    def cell(self, addresses: Array, origin: str = "0") -> str:
        self._breaks |= np.diff(addresses) != self._step
        self._columns.append((name := self.w.name(), addresses, origin))
        return f"s[{name} + {self._step} * i]"

    def datum(self, column: Array) -> str:
        """It is a plain name if it is the same along each stretch."""
        changes = column[1:] != column[:-1]
        if changes.sum() * _STRETCH > len(column):
            return datum(self.w, column, "k + i")
        self._breaks |= changes
        self._columns.append((name := self.w.name(), column, ""))
        return name

    @contextmanager
    def each_site(self, end: str, vectorised: bool = False) -> Iterator[None]:
        """From `first` on, it is site `k + i`. Reading every other number into a vector is slow, and seldom pays."""
        w, starts = self.w, np.append(0, np.flatnonzero(self._breaks) + 1)
        w.line(f"k, stretch = first, a[{w.addresses(np.append(0, self._breaks.cumsum()))} + first]")
        with w.block(f"while k < {end}"):
            w.line(f"count = min({end}, a[{w.addresses(np.append(starts[1:], len(self._breaks) + 1))} + stretch]) - k")
            for name, column, origin in self._columns:
                if origin:
                    offsets = w.addresses(column[starts] - self._step * starts)
                    w.line(f"{name} = {origin} + a[{offsets} + stretch] + {self._step} * k")
                else:
                    w.line(f"{name} = {datum(w, column[starts], 'stretch')}")
            with w.loop("for i in independent(0, count)" if vectorised else "for i in range(count)", {}, _BATCH):
                yield
            w.line("k, stretch = k + count, stretch + 1")


class _Reader:
    """Writes a site's log weight, with its sums over factors written out.

    `copy` is where the sites lie in the order of the sweep, if nothing else moves them. There, the neighbours of a
    row's sites are side by side.
    """

    def __init__(self, w: Writer, nodes: Nodes, order: Array, colours: Array, copy: str | None) -> None:
        self.w, self.nodes, values, sites = w, nodes, _values(nodes), nodes.addresses[order]
        logs = (e for e in nodes.conditional.logs if e.names != {V.value} or np.any(evaluate(e, {V.value: values})))
        self._log, self._place = add(*logs), np.full(w.graph.cells.size, -1)
        self._place[sites] = np.arange(len(sites))
        self._copy = copy if all((self._place[at] >= 0).all() or not np.ptp(at) for at in _slots(nodes)) else None
        self.reads_copy = self._copy is not None
        self.stretches = _Stretches(w, colours, self._place[sites] if self.reads_copy else sites)
        self._varying = {V.value, STATE.value}
        w.places |= {STATE.value: "s"} | self._places(nodes.columns, order)
        self._terms: dict[Expr, list[tuple[str, dict[str, Any]]]] = {}
        for children in (children for children in nodes.children if children.marker.value in self._log.names):
            first, counts = children.starts[order], np.diff(children.starts)[order]
            rows = (np.minimum(first + k, len(children.rows) - 1) for k in range(counts.max()))
            w.places[children.marker.value] = ""
            self._varying |= {children.marker.value, *children.columns.slots, *children.columns.data}
            self._terms[children.marker] = [
                (self.stretches.datum((counts > k).astype(float)), self._places(children.columns, own))
                for k, own in enumerate(rows)
            ]

    def log_weights(self) -> list[str]:
        """Of each value, or the log odds of the first of two. Those of a term v × c are a multiple of c."""
        values, odds, rest = _values(self.nodes), [], []
        for term in terms_of(self._log):
            statistic = mul(*(factor for factor in factors_of(term) if V.value in factor.names))
            if len(values) == 2 and statistic.names == {V.value} and is_finite(statistic):
                first, second = evaluate(statistic, {V.value: values})
                odds.append(mul(exactly(first - second), *(f for f in factors_of(term) if V.value not in f.names)))
            else:
                rest.append(term)
        logs = [self._value(add(*rest), value) for value in values]
        if len(values) > 2:
            return logs
        plain = self._value(add(*odds), values[0])
        return [f"{plain} + {logs[0]} - {logs[1]}" if rest else plain]

    def _value(self, e: Expr, value: float) -> str:
        w = self.w
        w.places[V.value] = w.value(exactly(value))

        def stand_in(part: Expr) -> Expr:
            """What is the same along a stretch comes first, so that the compiler can take it out of the loop."""
            w.places[name := f"{' finite' if is_finite(part) else UNBOUNDED} {w.name()}"] = w.value(part)
            return symbol(name)

        e, known = hoist(e, self._varying, stand_in), dict(w.known)
        totals = {}
        for total in dict.fromkeys(part for part in walk(e) if part.op == "sum_over"):
            terms = []
            for present, places in self._terms[total.args[1]]:
                w.known, outer = dict(known), w.places
                w.places = outer | places
                terms.append(f"ifelse({present}, {w.value(total.args[0])}, 0.0)")
                w.places = outer
            totals[total] = w.assign(" + ".join(terms))
        w.known = known | totals
        result, w.known = w.value(e), known
        return result

    def _places(self, columns: Columns, rows: Array) -> dict[str, Any]:
        w, places = self.w, dict[str, Any]()
        for name in sorted(self._log.names & columns.data.keys()):
            places[name] = self.stretches.datum(columns.data[name][rows])
            self._varying |= set() if places[name].isidentifier() else {name}
        for name in sorted(self._log.names & columns.slots.keys()):
            addresses = columns.slots[name][rows]
            if np.ptp(addresses):
                where = (self._place[addresses], self._copy) if self._copy else (addresses, "0")
                places[name] = self.stretches.cell(*where)
                self._varying.add(name)
            elif addresses[0] not in w.graph.parameters:
                places |= node_places(w, name, addresses, "0")
        return places


@inline
def _site_uniform(key: int, site: int) -> float:
    return int((split_mix(key, site) >> 11) | 1) * 2.0**-53


@native
def draw_spins(s: Reals, p: Reals, work: int, out: int, values: int, key: int, first: int, count: int) -> int:
    """From the log odds of the first of two values. Returns how many sites can take neither."""
    one, other, close, stuck = p[values], p[values + 1], 0, 0
    for i in interleaved(0, count):
        beyond = _site_uniform(key, first + i) * (1.0 + rough_exp(s[work + i])) - 1.0
        close |= int(not abs(beyond) > _CLOSE)
        s[out + i] = select(beyond < 0.0, other, one)
    for i in independent(0, count if close else 0):  # only now and then can a rough exponential have misled
        odds = s[work + i]
        stuck += int(odds != odds)
        s[out + i] = select(_site_uniform(key, first + i) * (1.0 + simd_exp(odds)) < 1.0, other, one)
    return stuck


@native
def draw_labels(
    labels: int, s: Reals, p: Reals, work: int, out: int, values: int, key: int, first: int, count: int
) -> int:
    """The same from a row of log weights for each label, which has two spare rows after it."""
    top, total, stuck = work + labels * _BATCH, work + (labels + 1) * _BATCH, 0
    for i in independent(0, count):
        s[top + i], s[total + i] = -math.inf, 0.0
    for row in range(work, top, _BATCH):
        for i in independent(0, count):
            s[top + i] = max(s[top + i], s[row + i])
    for row in range(work, top, _BATCH):
        for i in interleaved(0, count):
            s[total + i] += select(s[row + i] > -math.inf, simd_exp(s[row + i] - s[top + i]), 0.0)
            s[row + i] = s[total + i]
    for i in independent(0, count):
        stuck += int(not abs(s[top + i]) < math.inf)
        s[total + i] *= _site_uniform(key, first + i)
        s[top + i] = p[values]
    for label in range(1, labels):
        value, below = p[values + label], work + (label - 1) * _BATCH
        for i in independent(0, count):
            s[top + i] = select(s[below + i] <= s[total + i], value, s[top + i])
    for i in independent(0, count):
        s[out + i] = s[top + i]
    return stuck
