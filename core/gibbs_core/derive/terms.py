"""Many log densities, each as a constant plus multiples of a few shared terms.

A thousand capture histories need only log p[t] and log(1 - p[t]) for each year, and each is worked out once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    ONE,
    ZERO,
    Expr,
    call,
    factors_of,
    is_truth,
    mul,
    number,
    substitute,
    symbol,
    terms_of,
    transform,
)
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive.likeness import alike, hashed, row_hashes
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import STATE, Columns

Terms = list[tuple[Expr, Columns]]
_MOST_SWITCHES = 4  # columns of 0s and 1s for whose every setting a density is simplified
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True, eq=False)
class Logs:
    """Log `entry` has `weight` × `term` in it, where the rows of the `terms` are numbered end to end."""

    constant: Array
    entry: Array
    term: Array
    weight: Array
    terms: Terms

    def added(self, into: Array, count: int) -> Logs:
        """`count` logs, to one of which each of these is added, unless `into` is negative. Unused terms go."""
        constant = np.bincount(into[into >= 0], self.constant[into >= 0], count).astype(float)
        size, kept = max(self.size, 1), into[self.entry] >= 0
        keys, which = np.unique(into[self.entry[kept]] * size + self.term[kept], return_inverse=True)
        weight = np.bincount(which, self.weight[kept], len(keys)).astype(float)
        keys, weight = keys[weight != 0], weight[weight != 0]
        used = np.bincount(keys % size, minlength=size) > 0
        marks = np.split(used, np.cumsum([columns.size for _, columns in self.terms]))
        terms = [(e, c.take(np.flatnonzero(own))) for (e, c), own in zip(self.terms, marks, strict=False) if own.any()]
        return Logs(constant, keys // size, (used.cumsum() - 1)[keys % size], weight, terms)

    @property
    def size(self) -> int:
        return sum(columns.size for _, columns in self.terms)

    def hashes(self) -> Array:
        totals = hashed(self.constant)
        np.add.at(totals, self.entry, hashed(self.term, self.weight))
        return totals


@dataclass(eq=False)
class Gatherer:
    """`nodes` has each address's hash."""

    graph: Graph
    nodes: Array
    _constants: list[Array] = field(default_factory=list)
    _links: list[tuple[Array, Array, Array]] = field(default_factory=list)
    _terms: Terms = field(default_factory=list)

    def add(self, logs: list[Expr], columns: Columns) -> None:
        """One more entry for each row: the sum of these logs. It is -inf where the data alone rule the row out."""
        logs = [transform(log, lambda node: self._resolved(node, columns)) for log in logs]
        constant, first = np.zeros(columns.size), sum(map(len, self._constants))
        found: dict[Expr, list[tuple[Array, Array]]] = {}
        facts = self.graph.ranges.facts(columns, tuple(logs))
        for rows, setting in _settings(logs, columns):
            for log in logs:
                for factor, term in _split(_decided(folded(substitute(log, setting)), facts), columns):
                    weight = columns.evaluate([factor], np.zeros(0), rows)[0]
                    if term != ONE and not np.isfinite(weight).all():
                        term, weight = factor * term, np.ones(len(rows))
                    fixed = np.full(len(rows), STATE.value not in term.names)
                    for name in term.names & columns.slots.keys():
                        fixed &= self.graph.kind[columns.slots[name][rows]] == CONSTANT
                    if (own := fixed & (weight != 0)).any():
                        with np.errstate(invalid="ignore"):
                            values = columns.evaluate([term], self.graph.cells.value, rows[own])[0]
                            constant[rows[own]] += weight[own] * values
                    if (own := ~fixed & (weight != 0)).any():
                        found.setdefault(term, []).append((rows[own], weight[own]))
        self._constants.append(np.where(np.isfinite(constant), constant, -np.inf))
        for term, parts in found.items():
            rows, weight = map(np.concatenate, zip(*parts, strict=True))
            read = columns.take(rows, term.names)
            firsts, kinds = alike(row_hashes(read, term.names, self.nodes))
            self._links.append((first + rows, sum(c.size for _, c in self._terms) + kinds, weight))
            self._terms.append((term, read.take(firsts)))

    def add_zeros(self, count: int) -> None:
        self._constants.append(np.zeros(count))

    def logs(self) -> Logs:
        none = np.zeros(0, np.int64)
        entry, term, weight = map(np.concatenate, zip((none, none, np.zeros(0)), *self._links, strict=True))
        return Logs(np.concatenate(self._constants), entry, term, weight, self._terms)

    def _resolved(self, node: Expr, columns: Columns) -> Expr:
        """A pick whose indices are now data is a plain column."""
        if node.op != "pick" or not all(arg.names <= columns.data.keys() for arg in node.args[1:]):
            return node
        addresses = columns.evaluate([node], np.arange(self.graph.cells.size))[0].astype(np.int64)
        if (self.graph.kind[addresses] == CONSTANT).all():
            return columns.constant(self.graph.cells.value[addresses], "")
        return columns.slot(addresses, "")


def _settings(logs: list[Expr], columns: Columns) -> Iterator[tuple[Array, dict[Expr, Expr]]]:
    """The rows at each setting of the switches. An absent species' density no longer mentions its detection."""
    used = frozenset().union(*(log.names for log in logs))
    switches = [name for name, x in columns.data.items() if name in used and ((x == 0) | (x == 1)).all()]
    switches = switches[:_MOST_SWITCHES]
    code = sum((columns.data[name].astype(int) << k for k, name in enumerate(switches)), np.zeros(columns.size, int))
    for own in np.flatnonzero(np.bincount(code)).tolist():
        yield np.flatnonzero(code == own), {symbol(name): number(own >> k & 1) for k, name in enumerate(switches)}


def _decided(log: Expr, facts: Facts) -> Expr:
    """The log of a condition that the ranges now settle."""
    if log.op != "log" or not is_truth(condition := log.args[0]):
        return log
    if condition.op in _OPPOSITE and facts.prove(call(_OPPOSITE[condition.op], *condition.args)):
        return call("log", ZERO)
    return ZERO if facts.prove(condition) else log


def _split(log: Expr, columns: Columns) -> Iterator[tuple[Expr, Expr]]:
    """Each term as what the data decide times the rest."""
    for term in terms_of(log):
        factor = mul(*(f for f in factors_of(term) if f.names <= columns.data.keys()))
        rest = mul(*(f for f in factors_of(term) if not f.names <= columns.data.keys()))
        if rest.op == "add":
            yield from ((factor * inner, part) for inner, part in _split(rest, columns))
        else:
            yield factor, rest
