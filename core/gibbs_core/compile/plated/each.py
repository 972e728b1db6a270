"""A rule for one scalar, applied to each node of a plate in turn."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.collect import collect
from gibbs_core.algebra.evaluate import OVER, Array
from gibbs_core.algebra.expr import ZERO, Expr, add, hoist, symbol, terms_of, walk
from gibbs_core.compile.plated.stored import GraphKernel
from gibbs_core.compile.plated.tables import datum, entry, places_of, precomputed
from gibbs_core.compile.program import KernelWriter, Update
from gibbs_core.compile.protocol import IMPROPER
from gibbs_core.compile.single import Rule, Site
from gibbs_core.compile.writer import WILD, Writer, is_tame
from gibbs_core.derive.plated.nodes import Children, Nodes
from gibbs_core.derive.plated.ties import NOW, V
from gibbs_core.derive.plated.vectors import natural_parameter
from gibbs_core.model.cells import ragged, starts_of

_ACCUMULATE = {"sum_over": ("0.0", "plus"), "max_over": ("-math.inf", "max"), "min_over": ("math.inf", "min")}
RESCUE_EVERY = 16
WELL_ACCEPTED = 0.4  # the share of rejections below which a Newton step can do without its slice updates


def enter(w: Writer, nodes: Nodes, k: str) -> None:
    w.places |= places_of(w, nodes.columns, k) | {children.marker.value: "" for children in nodes.children}


def write_sums(
    w: Writer, nodes: Nodes, exprs: Iterable[Expr], k: str, extra: dict[Children, dict[str, str]] | None = None
) -> None:
    """Works out every sum over children in the expressions, with one loop for each set of children."""
    wanted = list(dict.fromkeys(node for e in exprs for node in walk(e) if node.op in OVER and node not in w.known))
    for children in nodes.children:
        columns, live = children.columns.take(slice(None)), []
        for node in (node for node in wanted if node.args[1] == children.marker):
            if node.args[0].names <= columns.data.keys():
                totals = np.full(len(nodes.addresses), OVER[node.op][1])
                OVER[node.op][0].at(
                    totals, ragged(np.diff(children.starts))[0], columns.evaluate(node.args[:1], np.zeros(0))[0]
                )
                w.known[node] = w.assign(datum(w, totals, k))
            else:
                live.append((node, precomputed(node.args[0], columns), w.assign(_ACCUMULATE[node.op][0])))
        if live:
            places = places_of(w, columns, "j") | (extra or {}).get(children, {})
            for _, term, _ in live:
                _before_loop(
                    w, term, columns.slots.keys() | columns.data.keys() | (extra or {}).get(children, {}).keys()
                )
            with w.loop(_loop(w, children, k), places, len(children.rows) / len(nodes.addresses)):
                for node, term, total in live:
                    w.line(f"{total} = {_ACCUMULATE[node.op][1]}({total}, {w.value(term)})")
            w.known |= {node: total for node, _, total in live}


def _before_loop(w: Writer, e: Expr, varying: set[str]) -> None:
    if e.names.isdisjoint(varying):
        w.value(e)
    else:
        for arg in e.args:
            _before_loop(w, arg, varying)


def _loop(w: Writer, children: Children, k: str) -> str:
    starts = w.addresses(children.starts)
    w.line(f"begin = a[{starts} + {k}]")
    return f"for j in range(begin, a[{starts} + {k} + 1])"


class _NodeSite(Site):
    kernel: GraphKernel

    def __init__(self, w: Writer, kernel: GraphKernel, nodes: Nodes) -> None:
        super().__init__(w, kernel, nodes.conditional, nodes.facts, "here")
        self.nodes = nodes

    def tuning(self) -> str:
        return f"{self.w.integer(self.kernel.tuning(self.nodes, len(self.nodes.addresses)))} + k"

    def log_density(self) -> str:
        """What does not depend on the value tried is worked out first, for the node or for each child, and
        left in scratch.
        """
        w, inner, nodes, kernel = self.w, self.kernel.writer(), self.nodes, self.kernel
        per_node: dict[Expr, Expr] = {}
        per_child: dict[Children, dict[Expr, Expr]] = {children: {} for children in nodes.children}

        def stand_in(part: Expr) -> Expr:
            table = per_node
            for children in nodes.children if not any(node.op in OVER for node in walk(part)) else ():
                if part.names <= children.columns.data.keys():
                    return part
                if part.names & (children.columns.slots.keys() | children.columns.data.keys()):
                    table = per_child[children]
            return table.setdefault(
                part,
                symbol(f"{' tame' if is_tame(part) else WILD} {len(per_node) + sum(map(len, per_child.values()))}"),
            )

        log = hoist(_about_now(add(*self.conditional.logs)), {V.value}, stand_in)
        per_node[NOW] = NOW
        write_sums(w, nodes, per_node, "k")
        cells = kernel.reserve(len(per_node) + 1)
        at, inner_at = w.integer(cells), inner.integer(cells)
        for i, value in enumerate(["k", *map(w.value, per_node)]):
            w.line(f"s[{at} + {i}] = {value}")
        inner.line(f"k = int(s[{inner_at}])")
        enter(inner, nodes, "k")
        inner.places |= {
            V.value: "v",
            **{name.value: inner.assign(f"s[{inner_at} + {i}]") for i, name in enumerate(per_node.values(), 1)},
        }
        extra = {children: self._fill(children, parts, inner) for children, parts in per_child.items() if parts}
        if nodes.reads_stored:
            inner.line(f"s[{entry(inner, nodes.addresses, 'k')}] = v")
            recompute_each(inner, kernel, nodes)
        write_sums(inner, nodes, [log], "k", extra)
        inner.line(f"return {inner.value(log)}")
        return kernel.add_density(inner)

    def _fill(self, children: Children, parts: dict[Expr, Expr], inner: Writer) -> dict[str, str]:
        w, columns = self.w, children.columns.take(slice(None))
        buffers = [self.kernel.reserve(int(np.diff(children.starts).max())) for _ in parts]
        values = [precomputed(part, columns) for part in parts]
        for value in values:
            _before_loop(w, value, columns.slots.keys() | columns.data.keys())
        with w.loop(
            _loop(w, children, "k"), places_of(w, columns, "j"), len(children.rows) / len(self.nodes.addresses)
        ):
            for value, buffer in zip(values, buffers, strict=True):
                w.line(f"s[{w.integer(buffer)} + j - begin] = {w.value(value)}")
        return {
            name.value: f"s[{inner.integer(buffer)} + j - begin]"
            for name, buffer in zip(parts.values(), buffers, strict=True)
        }


def _about_now(log: Expr) -> Expr:
    """a v² + b v loses its digits far from zero. Written about the current value, it does not."""
    plain = [
        term
        for term in terms_of(log)
        if any(node.op == "sum_over" for node in walk(term)) and collect(term, V.value).keys() <= {V, V**2}
    ]
    statistics = collect(add(*plain), V.value)
    if V**2 not in statistics:
        return log
    a, b = statistics[V**2], statistics.get(V, ZERO)
    return add(*(term for term in terms_of(log) if term not in plain), (V - NOW) * (a * (V - NOW) + (b + 2 * a * NOW)))


def recompute_each(w: Writer, kernel: GraphKernel, nodes: Nodes) -> None:
    count = len(nodes.addresses)
    kernel.recompute_below(w, nodes.addresses, np.arange(count), count, "k")


@dataclass(frozen=True, eq=False)
class Each(Update):
    """`relief` is a Newton block that holds these nodes, and each node's part of it.

    Where that block is well accepted, the node's own update runs only now and then, to pull it out of a tail.
    """

    nodes: Nodes
    rule: Rule
    relief: tuple[Update, Array] | None = None

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.nodes.addresses)

    def moves(self) -> tuple[Array, Array]:
        return np.arange(self.count), self.nodes.addresses

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        assert isinstance(kernel, GraphKernel)
        nodes, c = self.nodes, self.nodes.conditional
        if self.relief:
            rates = kernel.tuning(self.relief[0], self.relief[0].count) + self.relief[1]
            with w.block(f"if sweep % {RESCUE_EVERY} != 0 and s[{entry(w, rates, 'k')}] < {WELL_ACCEPTED}"):
                w.line("continue")
        place = f"s[{entry(w, nodes.addresses, 'k')}]"
        w.line(f"here = now = {place}")
        enter(w, nodes, "k")
        w.places[NOW.value] = "now"
        write_sums(w, nodes, [c.low, c.high, c.valid, *(c.match.arguments if c.match else ())], "k")
        self.rule(_NodeSite(w, kernel, nodes))
        w.line(f"{place} = here")
        owner, stored, weights = kernel.graph.ancestry.below(nodes.addresses)
        if not nodes.linear:
            recompute_each(w, kernel, nodes)
        elif stored.size:
            starts = w.addresses(starts_of(owner, self.count))
            with w.block(f"for j in range(a[{starts} + k], a[{starts} + k + 1])"):
                w.line(f"s[{entry(w, stored, 'j')}] += (here - now) * s[{entry(w, weights, 'j')}]")


@dataclass(frozen=True, eq=False)
class Whole(Update):
    """A conjugate Dirichlet or Wishart. Node k's elements are `nodes.addresses[starts[k]:starts[k + 1]]`."""

    nodes: Nodes
    starts: Array

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.starts) - 1

    def moves(self) -> tuple[Array, Array]:
        return ragged(np.diff(self.starts))[0], self.nodes.addresses

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        assert isinstance(kernel, GraphKernel)
        nodes, lengths, coefficient = self.nodes, np.diff(self.starts), natural_parameter(self.nodes)
        assert coefficient is not None
        starts, work = w.addresses(self.starts), w.integer(kernel.reserve(2 * int(lengths.max())))
        w.line(f"head, tail = a[{starts} + k], a[{starts} + k + 1]")
        with w.block("for e in range(head, tail)"):
            enter(w, nodes, "e")
            write_sums(w, nodes, [coefficient], "e")
            w.line(f"s[{work} + e - head] = {w.value(coefficient)}")
        w.line(f"draw_{nodes.owner.law}(rng, s, {work}, tail - head)")
        with w.block(f"if not abs(s[{work} + tail - head - 1]) < math.inf"):
            w.line(f"return {IMPROPER}")
        with w.block("for e in range(head, tail)"):
            w.line(f"s[{entry(w, nodes.addresses, 'e')}] = s[{work} + e - head]")
        kernel.recompute_below(w, nodes.addresses, ragged(lengths)[0], self.count, "k")
