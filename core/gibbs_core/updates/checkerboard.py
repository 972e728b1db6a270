"""Exact draws of the sites of a lattice, one colour after another (the chromatic sampler of Gonzalez et al., 2011).

It is a systematic scan. Sites of one colour share no factor, so none waits for the last, and a processor's vector
instructions can draw several at once. Each site's uniform is a hash of its number, so one at a time gives the same.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import OVER, Array, evaluate
from gibbs_core.algebra.expr import ZERO, Expr, add, factors_of, hoist, mul, symbol, terms_of, walk
from gibbs_core.algebra.printing import figure
from gibbs_core.compile.protocol import STUCK
from gibbs_core.derive.colouring import colouring, neighbour_pairs
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.ties import V
from gibbs_core.emit.columns import datum, node_places
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import UNBOUNDED, Writer, is_finite
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import runs
from gibbs_core.model.plates import DECLARED, STATE, Columns, exactly
from gibbs_core.updates.sites import BATCH
from gibbs_core.updates.update import Draft, Update
from gibbs_core.updates.view import Moment, StepView, node_view

FEWEST_COLOURED = 100
_MOST_VALUES, _MOST_FACTORS = 16, 32  # of one site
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
        work = w.integer(kernel.private_scratch((len(values) + 2) * BATCH))
        copy, key, fresh = (w.integer(kernel.private_scratch(size)) for size in (count // 4 + 1, 1, 1))
        alone = not any(np.isin(other.moves()[1], sites).any() for other in self.sweep if other is not self)
        reader = _Reader(w, self.nodes, self.order, self.colours, alone)
        listed, where, every = w.array(lambda _: values), w.addresses(sites), w.integer(count)
        w.line(f"drawn, rough = as_shorts(s, {copy}), as_singles(s, {work} + {BATCH})")
        with w.block("if first == 0"):
            w.line(f"s[{key}] = standard_uniform(rng) * {2.0**53}")
            if reader.reads_copy:  # between two calls of the kernel, its caller may change the state
                with w.block(f"if s[{fresh}] != sweep"), w.block(f"for k in range({every})"):
                    w.line(f"drawn[k] = np.int16(s[a[{where} + k]])")
                w.line(f"s[{fresh}] = 0 if is_ending(rng) else sweep + 1")
        deferred = reader.reads_copy and np.ptp(sites) == count - 1
        w.line(f"at_once = {deferred} and last - first == {every}")
        with w.block("while first < last"):
            ends = w.addresses(np.searchsorted(self.colours, self.colours, "right"))
            w.line(f"end = min(last, first + {BATCH}, a[{ends} + first])")
            arguments = f"s, p, {work}, drawn, {listed}, int(s[{key}]), first, end - first"
            settled = f"guess_spins({arguments}, {slack})" if (slack := reader.write_rough_odds()) else "False"
            with w.block(f"if not {settled}"):
                with reader.stretches.each(), reader.stretches.each_site(reader.reads_copy or len(values) > 2):
                    for row, log in enumerate(reader.log_weights()):
                        w.line(f"s[{work} + {row * BATCH} + k - first + i] = {log}")
                draw = "draw_spins(" if len(values) == 2 else f"draw_labels({w.integer(len(values))}, "
                with w.block(f"if {draw}{arguments})"):
                    w.line(f"return {STUCK}")
            with w.block("for k in range(first, first if at_once else end)"):
                w.line(f"s[a[{where} + k]] = drawn[k]")
            w.line("first = end")
        if deferred:
            with w.block("if at_once"):
                _write_weaving(w, sites)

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
    if nodes.owner.law != DECLARED or len(nodes.addresses) < FEWEST_COLOURED or not (c.finite and c.derived):
        return False
    if c.low.op != "num" or c.high.op != "num" or nodes.tied or graph.ancestry.below(nodes.addresses)[1].size:
        return False
    own, parts = graph.cells.array_at(int(nodes.addresses[0])).name, [part for log in c.logs for part in walk(log)]
    sums = [part for part in parts if part.op in OVER]
    return (
        2 <= (len(c.variable.domain.values) or c.high.value - c.low.value + 1) <= _MOST_VALUES
        and max(-c.low.value, c.high.value) < 2**15
        and sum(np.diff(children.starts).max() for children in nodes.children) <= _MOST_FACTORS
        and not any(part.op == "pick" and part.value[0] == own for part in parts)
        and all(each.op == "sum_over" and not any(part.op in OVER for part in walk(each.args[0])) for each in sums)
        and all(
            graph.ranges.integer[at].all() or not np.ptp(at) for at in _slots(nodes)
        )  # the others may have an excess
    )


def _write_weaving(w: Writer, sites: Array) -> None:
    """Puts all the sites back in the state. Along a row they come from two colours in turn, which vectorises."""
    place, base = np.argsort(sites), int(sites.min())
    even, odd = place[:-1:2], place[1::2]
    starts = np.array([row.start for row in runs(*(at - np.arange(len(at)) for at in (even, odd)))])
    rows = np.column_stack([base + 2 * starts, even[starts], odd[starts], np.diff(starts, append=len(odd))])
    w.line(f"weave(s, drawn, a, {w.addresses(rows)}, {w.integer(len(rows))})")
    w.line(f"s[{w.integer(int(sites.max()))}] = drawn[{w.integer(int(place[-1]))}]")  # it may have no partner


class _Stretches:
    """Along a stretch of sites, as in a row, every address goes up by one step, so it needs no table of its own."""

    def __init__(self, w: Writer, colours: Array, sites: Array) -> None:
        self.w, self._step, self._breaks = w, 2 if np.median(np.diff(sites)) == 2 else 1, np.diff(colours) != 0
        self._columns: list[
            tuple[str, Array, bool]
        ] = []  # a name, what it holds for each site, and if that is an address

    def cell(self, addresses: Array, array: str) -> str:
        self._breaks |= np.diff(addresses) != self._step
        self._columns.append((name := self.w.name(), addresses, True))
        return f"float({array}[{name} + {self._step} * i])"

    def datum(self, column: Array) -> str:
        """It is a plain name if it is the same along each stretch."""
        changes = column[1:] != column[:-1]
        if changes.sum() * _STRETCH > len(column):
            return datum(self.w, column, "k + i")
        self._breaks |= changes
        self._columns.append((name := self.w.name(), column, False))
        return name

    @contextmanager
    def each(self) -> Iterator[None]:
        """From `first` to `end`. Each has `count` sites, from `k` on."""
        w, starts = self.w, np.append(0, np.flatnonzero(self._breaks) + 1)
        w.line(f"k, stretch = first, a[{w.addresses(np.append(0, self._breaks.cumsum()))} + first]")
        with w.block("while k < end"):
            w.line(f"count = min(end, a[{w.addresses(np.append(starts[1:], len(self._breaks) + 1))} + stretch]) - k")
            for name, column, is_address in self._columns:
                if is_address:
                    offsets = w.addresses(column[starts] - self._step * starts)
                    w.line(f"{name} = a[{offsets} + stretch] + {self._step} * k")
                else:
                    w.line(f"{name} = {datum(w, column[starts], 'stretch')}")
            yield
            w.line("k, stretch = k + count, stretch + 1")

    def each_site(self, vectorised: bool = True) -> AbstractContextManager[None]:
        """It is site `k + i`. Reading every other number into a vector is slow, and seldom pays."""
        return self.w.loop("for i in independent(0, count)" if vectorised else "for i in range(count)", {}, BATCH)


@dataclass(frozen=True, eq=False)
class _Term:
    """Of the log odds, with the site at `value`. One from a sum has `places` of its own, and may not be `present`."""

    e: Expr
    value: float
    present: str
    places: dict[str, Any]


class _Reader:
    """Writes a site's log weight, with its sums over factors written out.

    If they are `alone`, so that nothing else moves them, it reads the sites from `drawn`, which has them in the order
    of the sweep. There, the neighbours of a row's sites are side by side.
    """

    def __init__(self, w: Writer, nodes: Nodes, order: Array, colours: Array, alone: bool) -> None:
        self.w, self.nodes, values, sites = w, nodes, _values(nodes), nodes.addresses[order]
        logs = (e for e in nodes.conditional.logs if e.names != {V.value} or np.any(evaluate(e, {V.value: values})))
        self._log, self._place = add(*logs), np.full(w.graph.cells.size, -1)
        self._place[sites] = np.arange(len(sites))
        self.reads_copy = alone and all((self._place[at] >= 0).all() or not np.ptp(at) for at in _slots(nodes))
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
        """Of each value, or the log odds of the first of two."""
        if len(values := _values(self.nodes)) > 2:
            return [self._value(self._log, value) for value in values]
        return [" + ".join(self._value(*part) for part in self._odds())]

    def _odds(self) -> list[tuple[Expr, float]]:
        """Parts that add up to the log odds, each at a value of the site. Those of a term v × c are a multiple of c."""
        values, odds, rest = _values(self.nodes), [], []
        for term in terms_of(self._log):
            statistic = mul(*(factor for factor in factors_of(term) if V.value in factor.names))
            if statistic.names == {V.value} and is_finite(statistic):
                first, second = evaluate(statistic, {V.value: values})
                odds.append(mul(exactly(first - second), *(f for f in factors_of(term) if V.value not in f.names)))
            else:
                rest.append(term)
        return [(add(*odds), values[0]), *([(add(*rest), values[0]), (-add(*rest), values[1])] if rest else [])]

    def write_rough_odds(self) -> str:
        """In single precision. Returns a bound on their error, or nothing if they would save no time.

        A term that reads one neighbour, of two values, is a straight line in it, which is the same along a stretch.
        """
        w, values = self.w, _values(self.nodes)
        if len(values) > 2 or not self.reads_copy:
            return ""
        terms = [term for e, value in self._odds() for term in self._split(_Term(e, value, "1.0", {}))]
        pairwise = {term: name for term in terms if (name := self._only_neighbour(term))}
        if not pairwise:
            return ""
        (low, high), row = (w.value(exactly(value)) for value in values), "rough[k - first + i]"
        reach, run = w.value(exactly(np.abs(values).max())), w.value(exactly(1 / np.ptp(values)))
        w.line("size = 0.0")
        with self.stretches.each():
            slopes: dict[str, str] = {}
            w.line("level = 0.0")
            for term, name in pairwise.items():
                left, right = (self._term(term, {name: end}) for end in (low, high))
                slope, site = w.assign(f"({right} - {left}) * {run}"), str((w.places | term.places)[name])
                slopes[site] = w.assign(f"{slopes[site]} + {slope}") if site in slopes else slope
                w.line(f"level += {left} - {slope} * {low}")
            w.line(f"size = max(size, abs(level) + {reach} * ({' + '.join(f'abs({x})' for x in slopes.values())}))")
            total = "np.float32(level)"
            if others := [term for term in terms if term not in pairwise]:
                with self.stretches.each_site():
                    w.line(f"{row} = np.float32(level + {' + '.join(self._term(term, {}) for term in others)})")
                total = row
            with self.stretches.each_site():
                for site, slope in slopes.items():
                    total = w.assign(f"single_times_plus(np.float32({slope}), np.float32({site}), {total})")
                w.line(f"{row} = {total}")
        return f"size * {(len(slopes) + 2) * 2.0**-24}"

    def _split(self, term: _Term) -> Iterator[_Term]:
        """With sums written out, and multiplied out where they hold all the neighbours."""
        for e in (e for e in terms_of(term.e) if e != ZERO):
            inner = [factor for factor in factors_of(e) if factor.op == "sum_over" or self._changing(factor, term)]
            if len(inner) != 1 or inner[0].op not in ("add", "sum_over"):
                yield replace(term, e=e)
                continue
            outer = [factor for factor in factors_of(e) if factor is not inner[0]]
            if inner[0].op == "add":
                parts = [replace(term, e=mul(*outer, part)) for part in inner[0].args]
            else:
                body, marker = inner[0].args
                parts = [_Term(mul(*outer, body), term.value, *each) for each in self._terms[marker]]
            for part in parts:
                yield from self._split(part)

    def _changing(self, e: Expr, term: _Term) -> dict[str, str]:
        """What it reads that changes along a stretch."""
        places = self.w.places | term.places
        return {name: at for name in e.names if isinstance(at := places.get(name), str) and "i]" in at}

    def _only_neighbour(self, term: _Term) -> str:
        changing = self._changing(term.e, term)
        if len(changing) != 1 or "i]" in term.present or any(part.op in OVER for part in walk(term.e)):
            return ""
        return next((name for name, at in changing.items() if "drawn[" in at), "")

    def _term(self, term: _Term, given: dict[str, str]) -> str:
        w, outer = self.w, self.w.places
        w.places = outer | term.places | given
        result, w.places = self._value(term.e, term.value), outer
        return w.assign(f"ifelse({term.present}, {result}, 0.0)")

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
                where = (self._place[addresses], "drawn") if self.reads_copy else (addresses, "s")
                places[name] = self.stretches.cell(*where)
                self._varying.add(name)
            elif self.reads_copy and self._place[addresses[0]] >= 0:
                places[name] = f"float(drawn[{w.integer(int(self._place[addresses[0]]))}])"
            elif addresses[0] not in w.graph.parameters:
                places |= node_places(w, name, addresses, "0")
        return places
