"""The conditional of a set of unknowns that share a form."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.collect import collect, tidy
from gibbs_core.algebra.evaluate import OVER, Array
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    coefficient_and_rest,
    factors_of,
    mul,
    substitute,
    symbol,
    terms_of,
    walk,
)
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive.conditional import Conditional, conclude
from gibbs_core.derive.matching import classify
from gibbs_core.derive.spikes import Spikes, spikes_of
from gibbs_core.derive.support import limits
from gibbs_core.derive.ties import NOW, Ties, V, linear_unknowns, ties_of
from gibbs_core.model.cells import CONSTANT, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import Columns, Plate, Vector, exactly
from gibbs_core.model.variables import Domain, Variable


@dataclass(frozen=True, eq=False)
class Children:
    """Node k's factors from one plate are its `rows[starts[k]:starts[k + 1]]`. A sum over them mentions `marker`."""

    plate: Plate
    starts: Array
    rows: Array
    columns: Columns
    marker: Expr


@dataclass(frozen=True, eq=False)
class Nodes:
    """`columns` has what is the same for all of a node's children. `forward` nodes have no observed descendant.

    `tied` nodes must keep a total, which their conditional leaves out.
    """

    owner: Plate | Vector
    addresses: Array
    columns: Columns
    children: tuple[Children, ...]
    conditional: Conditional
    facts: Facts
    linear: bool
    forward: bool
    spikes: Spikes
    tied: bool = False

    @property
    def reads_stored(self) -> bool:
        return any(node.op == "after" for log in self.conditional.logs for node in walk(log))


def derive_nodes(graph: Graph, forward: Array) -> list[Nodes]:
    """Unknowns go together if one statement defines them and their factors have the same statistics."""
    linear = linear_unknowns(graph)
    ties = [found for plate in graph.random for found in ties_of(graph, plate, forward, linear)]
    marks: dict[object, int] = {}
    signature = np.zeros(graph.cells.size, np.uint64)
    for found in () if graph.is_formula or graph.tables else ties:  # tables have no family to tell apart
        for kind in _statistics(found):
            signature[found.unknowns] |= np.uint64(1 << 2 + marks.setdefault(kind, len(marks)) % 61)
    signature[graph.tied] |= np.uint64(1 << 63)
    signature |= linear.astype(np.uint64) + 2 * forward.astype(np.uint64)
    derived, spans = [], np.array([found.unknowns[[0, -1]] for found in ties]).reshape(-1, 2)
    owners: list[Plate | Vector] = [*(plate for plate in graph.random if plate.law != "term"), *graph.vectors]
    for owner in owners:
        addresses = owner.targets[graph.kind[owner.targets] != CONSTANT]
        whole = isinstance(owner, Vector) and (owner.whole or owner.field is not None)
        for key in np.unique(signature[addresses] & np.uint64(2) if whole else signature[addresses]):
            mine = addresses[(signature[addresses] & np.uint64(2) if whole else signature[addresses]) == key]
            if not whole:
                mine = mine[np.argsort(graph.level[mine], kind="stable")]
            near = [ties[k] for k in np.flatnonzero((spans[:, 0] <= mine.max()) & (spans[:, 1] >= mine.min()))]
            derived.append(_Deriver(graph, mine).nodes(owner, near, bool(linear[mine].all()), bool(forward[mine[0]])))
    return sorted(derived, key=lambda nodes: (graph.level[nodes.addresses].min(), nodes.owner.statement.place.line))


def _statistics(ties: Ties) -> list[object]:
    kinds: list[object] = [id(ties)] * bool(ties.conditions)
    for statistic in collect(add(*ties.logs), V.value):
        if statistic != ONE:
            kind, root = classify(statistic, V.value)
            kinds.append((kind, id(ties) if root.names else root))
    return kinds


class _Deriver:
    def __init__(self, graph: Graph, addresses: Array) -> None:
        self.graph, self.addresses = graph, addresses
        self.columns = Columns(len(addresses), graph.names)
        self.index = np.full(graph.cells.size, -1)
        self.index[addresses] = np.arange(len(addresses))
        ranges = graph.ranges
        low, high = float(ranges.low[addresses].min()), float(ranges.high[addresses].max())
        self.domain = Domain(
            exactly(low),
            exactly(high),
            bool(ranges.integer[addresses].all()),
            (bool(ranges.integer[addresses].all()),) * 2,
        )
        self.ranges = {V.value: (low, high), NOW.value: (low, high)}
        self.integers = {V.value, NOW.value} if self.domain.integer else set()
        self.nonzeros: set[str] = set()
        self.logs: list[Expr] = []
        self.declared = graph.declared.get(int(addresses[0]))
        # A declared range is among the node's factors, in the words that the user gave it.
        self.lows, self.highs = ([-INFINITY], [INFINITY]) if self.declared else ([self.domain.low], [self.domain.high])

    @property
    def facts(self) -> Facts:
        return Facts(self.ranges, self.integers, nonzeros=self.nonzeros)

    def nodes(self, owner: Plate | Vector, ties: list[Ties], linear: bool, forward: bool) -> Nodes:
        children = tuple(self._add(found) for found in ties if (self.index[found.unknowns] >= 0).any())
        variable = replace(self.declared, name=V.value) if self.declared else Variable(V.value, self.domain)
        conditional = conclude(variable, self.logs, self.lows, self.highs, self.facts)
        parameters = self.graph.parameter_names
        spikes = spikes_of(conditional, self.facts, parameters, owner.law == "ddirch")
        tied = bool(self.graph.tied[self.addresses].any())
        spikes = (None, None) if tied else spikes
        return Nodes(
            owner, self.addresses, self.columns, children, conditional, self.facts, linear, forward, spikes, tied
        )

    def _add(self, ties: Ties) -> Children:
        pairs = np.flatnonzero(self.index[ties.unknowns] >= 0)
        pairs = pairs[np.argsort(self.index[ties.unknowns[pairs]], kind="stable")]
        node = self.index[ties.unknowns[pairs]]
        starts = starts_of(node, len(self.addresses))
        children = Children(
            ties.plate,
            starts,
            ties.rows[pairs],
            Columns(len(pairs), self.graph.names),
            symbol(self.graph.names.new("")),
        )
        used = frozenset().union(*(e.names for e in (*ties.logs, *ties.conditions, ties.guard)))
        renamed = self._sorted_out(ties.columns.take(pairs, used), node, children)
        guard, *exprs = (folded(substitute(e, renamed)) for e in (ties.guard, *ties.logs, *ties.conditions))
        for columns in (self.columns, children.columns):
            known = self.graph.ranges.facts(columns)
            self.ranges |= known.ranges
            self.integers |= known.integers
            self.nonzeros |= known.nonzeros
        picks = self.graph.ranges.facts(ties.plate.columns, tuple(f.log for f in ties.plate.factors))
        self.ranges |= {
            name: r
            for name, r in picks.ranges.items()
            if name not in ties.plate.columns.slots | ties.plate.columns.data
        }

        single = bool((np.diff(starts) == 1).all())
        logs = [term for log in exprs[: len(ties.logs)] for term in terms_of(log)]
        for condition in (part for e in exprs[len(ties.logs) :] for part in factors_of(e) if V.value in part.names):
            if cut := limits(condition, V.value, self.facts):
                for ends, end, none, op in (
                    (self.lows, cut[0], -INFINITY, "max_over"),
                    (self.highs, cut[1], INFINITY, "min_over"),
                ):
                    if end != none:
                        end = end if guard == ONE else call("ifelse", guard, end, none)
                        ends.append(end if single else Expr(op, (end, children.marker)))
            else:
                logs.append(call("log", condition))
        logs = [guard * term for term in logs if V.value in term.names]
        self.logs += map(self._without_constant, logs) if single else self._summed(logs, children)
        return children

    def _without_constant(self, term: Expr) -> Expr:
        """(v - 1) log x is v log x. Beside a spike log x is vast, and would swamp the rest."""
        if self.domain.integer or not any(f.op == "log" and V.value not in f.names for f in factors_of(term)):
            return term
        return add(*(statistic * c for statistic, c in collect(term, V.value).items() if statistic != ONE))

    def _sorted_out(self, source: Columns, node: Array, children: Children) -> dict[Expr, Expr]:
        """A column that does not vary among any node's children belongs to the node."""
        first = np.minimum(children.starts[:-1], len(node) - 1)
        cells, labels, renamed = self.graph.cells, self.graph.names.labels, {}
        for name, column in (source.slots | source.data).items():
            shared = bool((column == column[first][node]).all())
            into, column = (self.columns, column[first]) if shared else (children.columns, column)
            label = labels[name]
            if name == label:  # a scalar that goes by its own name
                into.slots[name] = column
            elif name in source.data:
                renamed[symbol(name)] = into.constant(column, label)
            elif (cells.kind[column] == CONSTANT).all():
                renamed[symbol(name)] = into.constant(cells.value[column], cells.label_many(column))
            else:
                renamed[symbol(name)] = into.slot(column, label)
        return renamed

    def _summed(self, logs: list[Expr], children: Children) -> list[Expr]:
        """Where a term's statistics are the same for every child, only their coefficients are summed."""
        own = children.columns.slots.keys() | children.columns.data.keys()
        summed, rest = [], []
        for log in logs:
            collected = collect(log, V.value)
            statistics = [_centred(s, c, own, children.marker) for s, c in collected.items() if s != ONE]
            # (n - y) log q is 0 at n = y even if q is 0, which n log q alone is not.
            inseparable = self.domain.integer and any(node.op == "log" for node in walk(collected.get(ONE, ONE)))
            inseparable |= bool(self.graph.tables)  # a node with no children must not look into a stranger's table
            if inseparable or any(_varies(statistic, own) for statistic, _ in statistics):
                rest.append(log)
            else:
                summed += [statistic * self._sum(coefficient, children, own) for statistic, coefficient in statistics]
        return summed + [Expr("sum_over", (add(*rest), children.marker))] * bool(rest)

    def _count_label(self, children: Children) -> str:
        name, observed = children.plate.statement.name, self.graph.observed
        missing = not observed[children.plate.targets[0]] and observed[self.graph.cells.arrays[name].addresses].any()
        return f"n_{name}.missing" if missing else f"n_{name}"

    def _sum(self, e: Expr, children: Children, own: set[str]) -> Expr:
        terms = []
        for term in terms_of(tidy(e)):
            inside = mul(*(f for f in factors_of(term) if f.names & own))
            outside = mul(*(f for f in factors_of(term) if not f.names & own))
            bracket = next((f for f in factors_of(inside) if f.op == "add"), None)
            if bracket and coefficient_and_rest(outside)[0] < 0:  # Σ(y - a), rather than -Σ(a - y)
                inside, outside = inside / bracket * -bracket, -outside
            count = (
                self.columns.constant(np.diff(children.starts), self._count_label(children)) if inside == ONE else ZERO
            )
            total = count if inside == ONE else Expr("sum_over", (inside, children.marker))
            self.ranges |= dict.fromkeys(count.names, (float(np.diff(children.starts).min()), np.inf))
            terms.append(outside * total)
        return add(*terms)


def _varies(e: Expr, own: set[str]) -> bool:
    return e.op not in OVER and (e.value in own if e.op == "sym" else any(_varies(arg, own) for arg in e.args))


def _centred(statistic: Expr, coefficient: Expr, own: set[str], marker: Expr) -> tuple[Expr, Expr]:
    """exp(c + g(v)) is exp(c - m) × exp(m + g(v)), and then only the first factor varies by child.

    m is the largest c, so that the sum over the children neither underflows nor overflows.
    """
    if statistic.op == "exp" and statistic.names & own:
        parts = collect(statistic.args[0], V.value)
        fixed, moving = parts.pop(ONE, ZERO), add(*(s * c for s, c in parts.items()))
        if not moving.names & own and not any(node.op == "after" for node in walk(moving)):
            largest = call("max", Expr("max_over", (fixed, marker)), exactly(-1e300))
            return call("exp", largest + moving), coefficient * call("exp", fixed - largest)
    return statistic, coefficient
