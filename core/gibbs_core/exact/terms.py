"""A model's log density at many states at once, at a cost that need not grow with the data.

Each term is a weight that the data decide, times the rest. Rows that agree in the rest are merged. A sum of squares
becomes a few rows, by a QR factorisation, which keeps its digits far from zero.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import Array, normalised, sum_of_logs
from gibbs_core.algebra.expr import (
    COMPARISONS,
    Expr,
    add,
    call,
    factors_of,
    is_truth,
    mul,
    number,
    substitute,
    symbol,
    terms_of,
    transform,
    walk,
)
from gibbs_core.errors import Progress
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.inline import copied
from gibbs_core.model.plates import STATE, Columns, Plate, Unit
from gibbs_core.survey.quadrature import Intractable

_AT_ONCE = 60_000  # numbers in an array, so that it stays in the processor's cache
_A_CALL = 3_000  # what a step of NumPy costs besides its numbers
_JAGGED = (*COMPARISONS, "sin", "cos", "tan", "floor", "round", "trunc")


@dataclass(frozen=True, eq=False)
class Term:
    e: Expr
    columns: Columns
    weights: Array


class Terms:
    """`summed` has the addresses of labels to sum out, and the few values that they take. No factor may read two.

    Evaluating spends `budget`, and raises Intractable once that is gone.
    """

    def __init__(
        self,
        graph: Graph,
        state: Array,
        unknowns: Array,
        summed: tuple[Array, Array],
        budget: float,
        progress: Progress,
    ) -> None:
        self.budget, self._progress, (labels, values) = budget, progress, summed
        counted = np.isin(graph.node_of, graph.node_of[np.union1d(unknowns, labels)]) | graph.observed
        plates = [plate.take(rows) for plate in graph.random if (rows := np.flatnonzero(counted[plate.targets])).size]
        parts = [(add(*(factor.log for factor in plate.factors)), plate.columns) for plate in plates]
        self._choices: tuple[list[Expr], Columns, Array] | None = None
        if labels.size:
            parts, choices, columns = _by_label(graph, parts, labels, values)
            firsts, back = _alike(columns)
            self._choices = choices, columns.take(firsts), back
            parts.append((reduce(partial(call, "_log_add"), choices), columns))
        self._terms = [term for e, columns in parts for part in terms_of(e) for term in _merged(part, columns)]
        self._schedule = graph.live_schedule()
        if any(_jagged(graph, part) for part in (*plates, *(unit for unit, _ in self._schedule))):
            raise Intractable
        tables = [term.columns for term in self._terms] + ([self._choices[1]] if self._choices else [])
        cells = np.arange(len(state))
        if not self._schedule and not any(STATE.value in e.names for e, _ in parts):  # the data need not be copied
            cells = np.unique(np.concatenate([unknowns, *(at for table in tables for at in table.slots.values())]))
            for table in tables:
                table.slots = {name: np.searchsorted(cells, at) for name, at in table.slots.items()}
        self._state, self._unknowns = state[cells], np.searchsorted(cells, unknowns)
        self._width = max([len(cells) // 8, *(term.columns.size for term in self._terms), 1])
        self.cost = sum(term.e.size * term.columns.size for term in self._terms) + len(cells) * (
            20 if self._schedule else 1
        )
        self._overhead = _A_CALL * (sum(term.e.size + 5 for term in self._terms) + 20 * len(self._schedule))

    def log_density(self, x: Array) -> Array:
        """`x` is shaped (unknown, ...)."""
        logs = [
            sum_of_logs(
                [np.zeros(states.shape[1]), *(t.weights @ t.columns.evaluate([t.e], states)[0] for t in self._terms)]
            )
            for states in self._states(x.reshape(len(x), -1))
        ]
        return np.concatenate(logs).reshape(x.shape[1:])

    def label_shares(self, x: Array, weights: Array) -> Array:
        """The chance of each value of each label, shaped (label, value), averaged over these states."""
        assert self._choices is not None
        choices, columns, back = self._choices
        total, done = np.zeros((len(choices), columns.size)), 0
        for states in self._states(x):
            logs = np.array(columns.evaluate(choices, states))
            total += normalised(logs, 0) @ weights[done : (done := done + states.shape[1])]
        return total.T[back]

    def _states(self, x: Array) -> Iterator[Array]:
        step = max(_AT_ONCE // self._width, 4)
        self.budget -= self.cost * x.shape[1] + self._overhead * -(-x.shape[1] // step)
        if self.budget < 0:
            raise Intractable
        for first in range(0, x.shape[1], step):
            self._progress(None)
            part = x[:, first : first + step]
            states = np.repeat(self._state[:, None], part.shape[1], axis=1)
            states[self._unknowns] = part
            run_schedule(self._schedule, states)
            yield states


def _jagged(graph: Graph, part: Unit) -> bool:
    """Whether it jumps or repeats as a continuous node moves. A limit on the support is found where it matters."""
    if not isinstance(part, Plate):
        return part.op in ("rank", "order")
    fixed, exprs = graph.ranges.integer | (graph.kind == CONSTANT), list(map(plain, part.exprs))
    if part.law == "term":
        exprs = [factor for factor in factors_of(exprs[0]) if not is_truth(factor)]
    steps = [node for e in exprs for node in walk(e) if node.op in _JAGGED]
    return not all(fixed[at].all() for _, at in part.columns.leaves(steps))


def _split(e: Expr, columns: Columns) -> tuple[Array, Expr]:
    """A product's part that the data decide, in each row, and its other part."""
    known = mul(*(factor for factor in factors_of(e) if factor.names <= columns.data.keys()))
    rest = mul(*(factor for factor in factors_of(e) if not factor.names <= columns.data.keys()))
    return columns.evaluate([known], np.zeros(0))[0], rest


def _alike(columns: Columns) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind."""
    key = np.zeros(columns.size, np.int64)
    for column in (*columns.slots.values(), *columns.data.values()):
        if (column != column[0]).any():
            key = np.unique(key * columns.size + np.unique(column, return_inverse=True)[1], return_inverse=True)[1]
    return np.unique(key, return_index=True, return_inverse=True)[1:]


def _merged(e: Expr, columns: Columns) -> Iterator[Term]:
    weights, rest = _split(e, columns)
    if not rest.names or not (rows := np.flatnonzero(weights)).size:
        return
    if not np.isfinite(weights).all():
        weights, rest, rows = np.ones(columns.size), e, np.arange(columns.size)
    weights, columns = weights[rows], columns.take(rows, rest.names)
    if squares := _squares(Term(rest, columns, weights)):
        yield squares
    else:
        firsts, back = _alike(columns)
        totals = np.bincount(back, weights)
        if totals.any():
            yield Term(rest, columns.take(firsts[totals != 0]), totals[totals != 0])


def _squares(term: Term) -> Term | None:
    """Σ w (c·f)² is Σ (R f)², where R is the triangle of the rows √w c."""
    columns, weights = term.columns, term.weights
    varying = [factor for factor in factors_of(term.e) if factor.names & columns.data.keys()]
    if len(varying) != 1 or varying[0].op != "pow" or varying[0].args[1] != number(2) or np.ptp(np.sign(weights)):
        return None
    coefficients, features = zip(*(_split(part, columns) for part in terms_of(varying[0].args[0])), strict=True)
    firsts, back = _alike(columns.take(slice(None), columns.slots.keys()))
    matrix = np.column_stack(coefficients) * np.sqrt(np.abs(weights))[:, None]
    if any(f.names & columns.data.keys() for f in features) or len(firsts) * len(features) >= min(columns.size, 2000):
        return None
    if not np.isfinite(matrix).all():
        return None
    triangles = [np.linalg.qr(matrix[back == k], mode="r") for k in range(len(firsts))]
    few = columns.take(np.repeat(firsts, list(map(len, triangles))), columns.slots.keys())
    few.data = {f" {k} of R": column for k, column in enumerate(np.vstack(triangles).T)}
    square = add(*(symbol(name) * feature for name, feature in zip(few.data, features, strict=True))) ** 2
    return Term(term.e / varying[0] * square, few, np.full(few.size, np.sign(weights[0])))


def _by_label(
    graph: Graph, parts: list[tuple[Expr, Columns]], labels: Array, values: Array
) -> tuple[list[tuple[Expr, Columns]], list[Expr], Columns]:
    """The parts that read no label; and the rest, with a row for each label, at each of its values."""
    if graph.live.any():
        raise Intractable
    others, joined, logs = [], Columns(len(labels), graph.names), []
    for e, columns in parts:
        if not (read := [at for leaf, at in columns.leaves([e]) if np.isin(at, labels).any()]):
            others.append((e, columns))
        elif len(read) > 1 or not np.array_equal(np.sort(read[0], axis=None), labels):
            raise Intractable
        else:
            logs.append(substitute(e, copied(columns.take(np.argsort(read[0], axis=None), e.names), joined)))

    def picked(node: Expr) -> Expr:
        if node.op != "pick" or any(index.names for index in node.args[2:]):
            return node
        every = np.arange(graph.cells.size, dtype=float)
        return joined.slot(joined.evaluate([node], every)[0].astype(np.int64), "")

    label = joined.slot(labels, "")
    choices = [transform(substitute(add(*logs), {label: number(k)}), picked) for k in values.tolist()]
    return others, choices, joined.take(slice(None), frozenset().union(*(e.names for e in choices)))
