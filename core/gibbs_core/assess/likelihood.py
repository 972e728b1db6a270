"""Each observation's log density given its parents, with every normalising constant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array, sum_of_logs
from gibbs_core.algebra.expr import HALF, INFINITY, PI, ZERO, Expr, add, call, is_truth
from gibbs_core.algebra.logs import expand_logs, log_size
from gibbs_core.assess.censoring import tightest
from gibbs_core.assess.normaliser import log_normaliser
from gibbs_core.assess.observations import Kind, Observations, Part
from gibbs_core.emit.columns import precomputed
from gibbs_core.errors import InputError
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.distributions import DISTRIBUTIONS, mass_between
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import folded
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Columns, Plate, Vector, exactly
from gibbs_core.target.target import Target

_MANY = 30_000  # observations
_MOST_MISSING = 8  # elements of one multivariate normal node


@dataclass(frozen=True, eq=False)
class Factors:
    """Each row adds its `log` to one of the `owners`, where its `conditions` hold. Their logs are 0 or -∞."""

    log: Expr
    conditions: tuple[Expr, ...]
    columns: Columns
    owners: Array

    @classmethod
    def of(cls, plate: Plate, owners: Array) -> Factors:
        log = add(*(factor.log for factor in plate.factors if not is_truth(factor.shown)))
        conditions = tuple(factor.log for factor in plate.factors if is_truth(factor.shown))
        return cls(log, conditions, plate.columns, owners)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.log, *self.conditions

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(e.names for e in self.exprs))

    @property
    def unconditional(self) -> Factors:
        return replace(self, conditions=())

    def take(self, rows: Array) -> Factors:
        return replace(self, columns=self.columns.take(rows, self.names), owners=self.owners[rows])

    def reads(self) -> Array:
        return distinct(np.concatenate([np.zeros(0, np.int64), *(at.ravel() for _, at in self.leaves())]))

    def leaves(self) -> Iterator[tuple[Expr, Array]]:
        return self.columns.leaves(self.exprs)

    def logs(self, state: Array) -> Array:
        """Shaped (row, draw)."""
        found = self.columns.evaluate(self.exprs, state)
        return np.asarray(sum_of_logs(found)) if self.conditions else found[0]


class Likelihood:
    """The owners of its `factors` are observations. Refuses a model whose likelihood cannot be told.

    Conditions hold in every state of the posterior, so only summing out needs them.
    """

    def __init__(self, target: Target, observations: Observations | None = None) -> None:
        observations = observations or Observations(target.model.graph)
        if not observations.size:
            raise InputError(_nothing_observed(observations))
        self.observations, self.factors = observations, list[Factors]()
        for part, own in zip(observations.parts, observations.numbers, strict=True):
            self.factors += [_prepared(each) for each in _factors(target, part, own) if each.owners.size]

    def reads(self) -> Array:
        return distinct(np.concatenate([each.reads() for each in self.factors]))

    def total(self, state: Array) -> Array:
        """For each of some states that the posterior allows."""
        if self.observations.size > _MANY and state.shape[1] > 1:  # one state's numbers then fill the cache
            return np.concatenate([self.total(state[:, k : k + 1]) for k in range(state.shape[1])])
        return np.asarray(sum(each.unconditional.logs(state).sum(axis=0) for each in self.factors))


def _nothing_observed(observations: Observations) -> str:
    if observations.constraints.size:
        return "This model's data only confine its unknowns, so they have no likelihood of their own."
    if observations.graph.directed:
        return observations.excuse or "Nothing is observed in this model, so it has no likelihood."
    return "This model gives no distribution to any data, as normal(y, mean = m, sd = s) does, so it has no likelihood."


def _prepared(factors: Factors) -> Factors:
    """What only the data decide is worked out once."""
    own = factors.take(np.arange(len(factors.owners)))
    return replace(own, log=precomputed(own.log, own.columns)).take(np.arange(len(own.owners)))


def _factors(target: Target, part: Part, numbers: Array) -> Iterator[Factors]:
    graph = target.model.graph
    if part.vector:
        yield from _of_vector(graph, part, part.vector, numbers)
        return
    assert part.plate is not None
    if part.kind is Kind.CENSORED:
        yield from _censored(graph, part.plate, part.between, numbers)
        return
    own = Factors.of(part.plate, numbers)
    if part.trick:
        own = replace(own, log=own.log + exactly(part.trick.offset))
    elif part.kind is Kind.WRITTEN:
        own = replace(own, log=own.log - exactly(log_normaliser(target, part.plate)))
    yield own


def _censored(graph: Graph, plate: Plate, between: tuple[Expr, Expr], numbers: Array) -> Iterator[Factors]:
    """The chance of lying between the limits. Rows with an open end need only one tail."""
    law, (_, *args, first, last) = DISTRIBUTIONS[plate.law], plate.exprs
    cut = plate.statement.renormalised and (first, last) != (-INFINITY, INFINITY)
    known = np.where(graph.kind == CONSTANT, graph.cells.value[: graph.cells.size], np.nan)
    lows, highs = plate.columns.evaluate(between, known)
    kinds = (lows == -np.inf) + 2 * (highs == np.inf)
    for kind in np.unique(kinds).tolist():
        columns = plate.columns.take(np.flatnonzero(kinds == kind))
        low, high = -INFINITY if kind & 1 else between[0], INFINITY if kind & 2 else between[1]
        within = tightest("max", [low, first]), tightest("min", [high, last])
        masses = [within, (first, last)] if cut else [(low, high)]
        facts = graph.ranges.facts(columns, (*args, *between, first, last))
        logs = [expand_logs(log_size(folded(mass_between(law, tuple(args), *ends)), facts), facts) for ends in masses]
        yield Factors(logs[0] - (logs[1] if cut else ZERO), (), columns, numbers[kinds == kind])


def _of_vector(graph: Graph, part: Part, vector: Vector, numbers: Array) -> Iterator[Factors]:
    if vector.law == "dsum":
        raise InputError(
            f"{vector.statement.name} is a total of unknowns, whose likelihood would need them summed out."
        )
    if vector.field and vector.field.diagonal is None:
        raise InputError(f"{vector.statement.name} is an intrinsic field, which as data has no proper likelihood.")
    rows, elements = part.elements()
    owner = np.full(graph.cells.size, -1)
    owner[elements] = numbers[rows]
    for plate in (plate for plate in graph.random if plate.statement is vector.statement):
        yield Factors.of(plate, owner[plate.targets]).take(np.flatnonzero(owner[plate.targets] >= 0))
    if (graph.kind[elements] != CONSTANT).any():
        assert part.nodes is not None
        x = elements.reshape(len(numbers), -1)
        patterns, which = np.unique(graph.kind[x] != CONSTANT, axis=0, return_inverse=True)
        for k in np.flatnonzero(patterns.any(axis=1)):
            own = np.flatnonzero(which.ravel() == k)
            yield _without_missing(graph, vector, part.nodes[own], x[own], np.flatnonzero(patterns[k]), numbers[own])


def _without_missing(graph: Graph, vector: Vector, nodes: Array, x: Array, missing: Array, numbers: Array) -> Factors:
    """p(seen) = p(whole) / p(missing | seen). Each missing element is integrated out in turn."""
    if vector.law not in ("dmnorm", "dmt") or len(missing) > _MOST_MISSING:
        raise InputError(
            f"{vector.statement.name} is only partly observed. Its likelihood is known only for a dmnorm or dmt "
            f"node that lacks at most {_MOST_MISSING} elements."
        )
    columns, (means, precision), size = Columns(len(nodes), graph.names), vector.arguments[:2], x.shape[1]
    gaps = [columns.slot(x[:, j], "x") - columns.slot(means[nodes, j], "mean") for j in range(size)]
    rows = {
        j: [columns.slot(precision[nodes, j * size + k], "precision") for k in range(size)]
        for j in (range(size) if vector.law == "dmt" else missing.tolist())
    }
    slopes = {j: add(*map(Expr.__mul__, row, gaps)) for j, row in rows.items()}
    system = [[*(rows[j][k] for k in missing), slopes[j]] for j in missing.tolist()]
    squares, log = ZERO, ZERO  # what the missing elements add to the quadratic form, and to the log determinant
    while system:
        (pivot, *top), *rest = system
        squares, log = squares + top[-1] ** 2 / pivot, log - HALF * call("log", pivot)
        system = [[entry - head * above / pivot for entry, above in zip(row, top, strict=True)] for head, *row in rest]
    if vector.law == "dmnorm":
        return Factors(log + HALF * (squares + len(missing) * call("log", 2 * PI)), (), columns, numbers)
    freedom, whole = columns.slot(vector.arguments[2][nodes, 0], "k"), add(*(slopes[j] * gaps[j] for j in rows))

    def height(count: int, form: Expr) -> Expr:
        power = HALF * (freedom + count)
        return call("lgamma", power) - HALF * count * call("log", freedom * PI) - power * call("_log1p", form / freedom)

    return Factors(log + height(size - len(missing), whole - squares) - height(size, whole), (), columns, numbers)
