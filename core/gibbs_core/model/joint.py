"""A small model's joint density, written out over the names of its unknowns.

Sums, quadrature and the search for modes work on this, in whichever language the model came.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate_all, sum_of_logs
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    Expr,
    add,
    call,
    is_truth,
    mul,
    number,
    substitute,
    symbol,
    terms_of,
    transform,
)
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import listing
from gibbs_core.model.cells import CONSTANT, DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import DECLARED, REDUCTIONS, STATE, Columns, Plate, exactly
from gibbs_core.model.variables import Domain, Factor, Flaw, Variable, facts_about

MOST_CELLS = 2_000_000
# For a model with data, which could be of any size.
_MOST_UNKNOWNS, _MOST_PARTS, _MOST_DEPTH = 20, 1_500, 60


@dataclass(frozen=True, eq=False)
class Joint:
    addresses: Array
    variables: tuple[Variable, ...]
    factors: tuple[Factor, ...]
    flaws: tuple[Flaw, ...]
    facts: Facts

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @property
    def finite(self) -> bool:
        domains = [variable.domain for variable in self.variables]
        return all(d.integer and d.low != -INFINITY and d.high != INFINITY for d in domains)

    @cached_property
    def size(self) -> int:
        return sum(factor.log.size for factor in self.factors)

    def at(self, values: Values, states: Any) -> dict[str, Any]:
        """`values`, with each variable set from the first axis of `states`."""
        return {**values, **dict(zip(self.names, states, strict=True))}

    def log_density(self, values: Values, states: Any) -> Any:
        """The log of the joint, less its constant factors. It is -inf outside the support."""
        varying = [f.log for f in self.factors if not f.log.names.isdisjoint(self.names)]
        logs = evaluate_all(varying, self.at(values, states))
        for variable, x in zip(self.variables, states, strict=True):
            logs.append(np.where(variable.domain.holds(x, values), 0.0, -np.inf))
        return sum_of_logs(logs)

    def cells(self, values: Values, most: float = MOST_CELLS) -> tuple[list[Array], Array] | None:
        """Each variable's values, and the probability of each combination. None if there are too many."""
        domains = [variable.domain for variable in self.variables]
        if not self.finite or len(domains) > 30 or math.prod(domain.count(values) for domain in domains) > most:
            return None
        axes = [domain.listed(values) for domain in domains]
        logs = self.log_density(values, np.meshgrid(*axes, indexing="ij", sparse=True))
        weights = np.nan_to_num(np.exp(logs - np.nanmax(logs)))
        return axes, weights / weights.sum()

    def describe(self, state: Any, names: Any = None) -> str:
        """'x = 1, y = 2', for the given names or for all."""
        pairs = zip(self.variables, state, strict=True)
        return listing(f"{v.name} = {v.show(x)}" for v, x in pairs if names is None or v.name in names)


class _Unwritable(Exception):
    """The joint is too large, or holds a function of a matrix."""


def posterior_unknowns(graph: Graph) -> Array:
    """Predictions integrate out, unless there is nothing else."""
    informed = graph.unknowns[~graph.forward[graph.unknowns]]
    return informed if informed.size else graph.unknowns[~graph.undefinable[graph.unknowns]]


def joint_of(graph: Graph) -> Joint | None:
    addresses, ranges = posterior_unknowns(graph), graph.ranges
    if not graph.is_formula:
        constrained = [at for vector in graph.vectors if vector.whole for at in vector.elements[:1]]
        if not 0 < len(addresses) <= _MOST_UNKNOWNS or not graph.drawn[addresses].all():
            return None
        if np.isin(constrained, addresses).any() or graph.totals:
            return None
    variables = [
        graph.variable_at(at)
        or Variable(graph.cells.label(at), Domain(exactly(low), exactly(high), whole, (whole, whole)))
        for at, low, high, whole in zip(
            *(part.tolist() for part in (addresses, ranges.low[addresses], ranges.high[addresses])),
            ranges.integer[addresses].tolist(),
            strict=True,
        )
    ]
    try:
        factors = [*graph.undirected.values(), *_written_out(graph, addresses)]
    except _Unwritable:
        return None
    facts = facts_about([*graph.parameters.values(), *variables])
    return Joint(addresses, tuple(variables), tuple(factors), graph.flaws, facts)


def _written_out(graph: Graph, unknowns: Array) -> list[Factor]:
    """A factor for each distinct row of each distribution, with the row's numbers and names in place."""

    @cache
    def node(at: int) -> Expr:
        if graph.kind[at] == CONSTANT and not np.isnan(graph.cells.value[at]):
            return exactly(graph.cells.value[at])
        if at in unknowns or at in graph.parameters:
            return symbol(graph.cells.label(at))
        if graph.kind[at] != DERIVED or graph.unit_of[at] < 0 or graph.level[at] > _MOST_DEPTH:
            raise _Unwritable
        unit, row = graph.units[graph.unit_of[at]], int(graph.row_of[at])
        if isinstance(unit, Plate):
            return filled(unit.exprs[0], unit.columns, row)
        items = range(*unit.starts[row : row + 2])
        if unit.op not in REDUCTIONS or not 0 < len(items) < _MOST_PARTS:
            raise _Unwritable
        parts = [node(unit.inputs[k]) * (ONE if unit.weights is None else node(unit.weights[k])) for k in items]
        return add(*parts) if unit.op == "sum" else mul(*parts) if unit.op == "prod" else call(unit.op, *parts)

    def chosen(e: Expr) -> Expr:
        if e.op != "pick":
            return e
        if math.prod(size for _, size in e.value[1]) > _MOST_DEPTH:
            raise _Unwritable
        options = [(ONE, int(e.args[1].value))]
        for index, (stride, size) in zip(e.args[2:], e.value[1], strict=True):
            options = [
                (when * call("==", index, number(k + 1)), at + stride * k) for when, at in options for k in range(size)
            ]
        return add(*(when * node(at) for when, at in options))

    def filled(e: Expr, columns: Columns, row: int) -> Expr:
        if any(np.isnan(column[row]) for column in columns.data.values()):
            raise _Unwritable
        known: Mapping[str, Expr] = {name: exactly(column[row]) for name, column in columns.data.items()} | {
            name: node(int(at[row])) for name, at in columns.slots.items() if name in e.names
        }
        e = substitute(e, {symbol(name): value for name, value in known.items()})
        if (e := transform(e, chosen) if STATE.value in e.names else e).size > _MOST_PARTS:
            raise _Unwritable
        return e

    factors: list[Factor] = []
    counted = np.isin(graph.node_of, graph.node_of[unknowns]) | graph.observed
    for whole in graph.random:
        first = int(whole.targets[0])
        if first in graph.undirected or (whole.law == DECLARED and not graph.declared[first].domain.values):
            continue
        plate = whole.take(np.flatnonzero(counted[whole.targets]))
        table = np.column_stack([0 * plate.targets, *plate.columns.slots.values(), *plate.columns.data.values()])
        _, rows, counts = np.unique(table, axis=0, return_index=True, return_counts=True)
        for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
            for factor in plate.factors:
                log = add(*(term for term in terms_of(filled(factor.log, plate.columns, row)) if term.names))
                if log.names and is_truth(factor.shown):
                    factors.append(Factor(filled(factor.shown, plate.columns, row), log))
                elif log.names:
                    factors.append(Factor(call("exp", count * log), count * log))
            if not graph.is_formula and sum(factor.log.size for factor in factors) > _MOST_PARTS:
                raise _Unwritable
    return factors
