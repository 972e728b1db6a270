"""One node's conditional, as source: the sums over its children, and its log density."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager

import numpy as np

from gibbs_core.algebra.collect import collect
from gibbs_core.algebra.evaluate import OVER, evaluate
from gibbs_core.algebra.expr import INFINITY, ZERO, Expr, add, hoist, substitute, symbol, terms_of, walk
from gibbs_core.compile.protocol import STUCK
from gibbs_core.derive.nodes import Children, Nodes
from gibbs_core.derive.spikes import with_jacobian
from gibbs_core.derive.ties import NOW, V
from gibbs_core.emit.columns import cell, datum, entry, node_places, places_of, precomputed
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import FOLDS, UNBOUNDED, Writer, is_finite
from gibbs_core.model.cells import ragged
from gibbs_core.model.plates import Columns


def enter(w: Writer, nodes: Nodes, k: str) -> None:
    w.places |= places_of(w, nodes.columns, k) | {children.marker.value: "" for children in nodes.children}


def write_sums(
    w: Writer, nodes: Nodes, exprs: Iterable[Expr], k: str, extra: dict[Children, dict[str, str]] | None = None
) -> None:
    """Works out every sum over children in the expressions, with one loop for each set of children."""
    wanted = list(dict.fromkeys(node for e in exprs for node in walk(e) if node.op in OVER and node not in w.known))
    nested = dict.fromkeys(inner for node in wanted for inner in walk(node.args[0]) if inner.op in OVER)
    if nested:
        write_sums(w, nodes, nested, k)
        wanted = [node for node in wanted if node not in nested]
    named = {inner: symbol(f" finite {w.known[inner]}") for inner in nested}
    w.places |= {name.value: w.known[inner] for inner, name in named.items()}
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
                empty, combine = FOLDS[node.op.removesuffix("_over")]
                live.append((node, precomputed(substitute(node.args[0], named), columns), w.assign(empty), combine))
        if live:
            with _each_child(w, children, columns, [term for _, term, *_ in live], k, (extra or {}).get(children, {})):
                for _, term, total, combine in live:
                    w.line(f"{total} = {combine}({total}, {w.value(term)})")
            w.known |= {node: total for node, _, total, _ in live}


def _each_child(
    w: Writer, children: Children, columns: Columns, terms: list[Expr], k: str, extra: dict[str, str]
) -> AbstractContextManager[None]:
    """A loop over j from `begin`. The parts of the terms that are the same for every child come before it."""
    for term in terms:
        _before_loop(w, term, columns.slots.keys() | columns.data.keys() | extra.keys())
    starts, length = w.addresses(children.starts), len(children.rows) / (len(children.starts) - 1)
    w.line(f"begin = a[{starts} + {k}]")
    return w.loop(f"for j in range(begin, a[{starts} + {k} + 1])", places_of(w, columns, "j") | extra, length)


def _before_loop(w: Writer, e: Expr, varying: set[str]) -> None:
    if not e.names:
        return
    if e.names.isdisjoint(varying):
        w.value(e)
    else:
        for arg in e.args:
            _before_loop(w, arg, varying)


class Site:
    """Where node `k` of a plate is being updated. Its value is in `here`, and the update leaves the new one in `x`."""

    def __init__(self, w: Writer, kernel: KernelWriter, nodes: Nodes) -> None:
        self.w, self.kernel, self.nodes, self.conditional = w, kernel, nodes, nodes.conditional

    def tuning(self) -> str:
        """The address of this node's own tuned value."""
        return f"{self.w.integer(self.kernel.tuning(self.nodes, len(self.nodes.addresses)))} + k"

    def fail(self, status: int) -> None:
        """A prediction that cannot be drawn is undefined. Any other node stops the chain."""
        self.w.line("x = math.nan" if self.nodes.forward else f"return {status}")

    def fail_if_undefined(self) -> None:
        with self.w.block("if x != x"):
            self.fail(STUCK)

    def spike_arguments(self, w: Writer) -> str:
        """The ends at which there are spikes, infinite where there is none, and the cells for their excess."""
        ends = [
            w.value(side * INFINITY if end is None else end)
            for end, side in zip(self.nodes.spikes, (-1, 1), strict=True)
        ]
        spare = np.array([self.kernel.cells])
        cells = [spare if end is None else self.kernel.excess(self.nodes, k) for k, end in enumerate(self.nodes.spikes)]
        return ", ".join([*ends, *(entry(w, at, "k") for at in cells)])

    def log_density(self, on_log_scale: bool = False) -> str:
        """What does not depend on the value tried is worked out first, for the node or for each child, and
        left in scratch. Returns the name of a function of (v, s, p, a).
        """
        w, inner, nodes, kernel = self.w, self.kernel.writer(), self.nodes, self.kernel
        per_node: dict[Expr, Expr] = {}
        per_child: dict[Children, dict[Expr, Expr]] = {children: {} for children in nodes.children}

        def stand_in(part: Expr) -> Expr:
            table = per_node
            if part.names <= kernel.graph.parameter_names:
                return part
            for children in nodes.children if not any(node.op in OVER for node in walk(part)) else ():
                if part.names <= children.columns.data.keys():
                    return part
                if part.names & (children.columns.slots.keys() | children.columns.data.keys()):
                    table = per_child[children]
            number = len(per_node) + sum(map(len, per_child.values()))
            return table.setdefault(part, symbol(f"{' finite' if is_finite(part) else UNBOUNDED} {number}"))

        logs, listed = self.conditional.logs, self.conditional.variable.domain.values
        if listed:  # only those values are tried, so the factor that rules out the others need not be worked out
            logs = tuple(e for e in logs if e.names != {V.value} or np.any(evaluate(e, {V.value: listed})))
        log = _about_now(add(*logs))
        log = hoist(with_jacobian(log, V.value, nodes.spikes) if on_log_scale else log, {V.value}, stand_in)
        per_node[NOW] = NOW
        limits = [symbol(f" limit {side}") for side in range(2)] if on_log_scale else []
        bounds = [w.value(end) for end in (self.conditional.low, self.conditional.high)[: len(limits)]]
        write_sums(w, nodes, per_node, "k")
        cells = kernel.reserve(len(per_node) + len(limits) + 1)
        at, inner_at = w.integer(cells), inner.integer(cells)
        for i, value in enumerate(["k", *map(w.value, per_node), *bounds]):
            w.line(f"s[{at} + {i}] = {value}")
        inner.line(f"k = int(s[{inner_at}])")
        enter(inner, nodes, "k")
        saved = enumerate([*per_node.values(), *limits], 1)
        inner.places |= {name.value: inner.assign(f"s[{inner_at} + {i}]") for i, name in saved}
        if on_log_scale:
            for spike in kernel.spikes:
                spike.read |= spike.end in nodes.spikes
            inner.places |= node_places(inner, V.value, nodes.addresses, "k")
            inner.line(f"v = from_log_scale(v, s, {self.spike_arguments(inner)})")
            with inner.block(f"if not {inner.value(limits[0])} < v < {inner.value(limits[1])}"):
                inner.line("return -math.inf")
        inner.places[V.value] = "v"
        extra = {children: self._fill(children, parts, inner) for children, parts in per_child.items() if parts}
        if nodes.reads_stored:
            inner.line(f"{cell(inner, nodes.addresses, 'k')} = v")
            kernel.recompute_below(inner, np.arange(len(nodes.addresses)), nodes.addresses)
        write_sums(inner, nodes, [log], "k", extra)
        inner.line(f"return {inner.value(log)}")
        return kernel.define("log_density", "v, s, p, a", inner.lines)

    def _fill(self, children: Children, parts: dict[Expr, Expr], inner: Writer) -> dict[str, str]:
        w, columns = self.w, children.columns.take(slice(None))
        buffers = [self.kernel.reserve(int(np.diff(children.starts).max())) for _ in parts]
        values = [precomputed(part, columns) for part in parts]
        with _each_child(w, children, columns, values, "k", {}):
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
