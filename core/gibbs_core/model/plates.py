"""One statement's instances, side by side."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate_all
from gibbs_core.algebra.expr import INFINITY, Expr, number, symbol, walk
from gibbs_core.algebra.logs import precise
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.cells import CONSTANT, Cells, check_size, items_of
from gibbs_core.model.statements import Statement
from gibbs_core.model.structure import Field
from gibbs_core.model.variables import Factor, Flaw

# A "pick" is an element chosen by a random index: pick(STATE, base, index, ...), with the array's
# name and each index's (stride, size) as its value. Mentioning STATE keeps it from looking constant.
STATE = symbol(" state")
DECLARED = "declared"  # the law of a variable that has only a range. Its plate has itself and its two ends


def exactly(value: float) -> Expr:
    """The number as it would be typed, so that 0.1 is a tenth."""
    return np.sign(value).item() * INFINITY if np.isinf(value) else number(Fraction(repr(float(value))))


@lru_cache(256)
def as_computed(formula: Expr) -> Expr:
    return precise(formula, Facts({}, set()))


class Names:
    """Makes symbols, and remembers how to show each."""

    def __init__(self) -> None:
        self.labels: dict[str, str] = {}

    def new(self, label: str) -> str:
        name = f" {len(self.labels)}"
        self.labels[name] = label
        return name


@dataclass(eq=False)
class Columns:
    """For each symbol, a value for each of `size` instances: its address in `slots`, or the number itself in `data`."""

    size: int
    names: Names
    slots: dict[str, Array] = field(default_factory=dict)
    data: dict[str, Array] = field(default_factory=dict)
    sources: dict[str, Array] = field(default_factory=dict)  # the addresses that some of `data` were copied from

    def slot(self, addresses: Array, label: str) -> Expr:
        """Symbols for the same nodes are the same symbol, so that they can cancel."""
        return self._column(self.slots, addresses, label)

    def constant(self, values: Array, label: str) -> Expr:
        same = self.size and (values == values[0]).all()
        return exactly(values[0]) if same else self._column(self.data, values.astype(float), label)

    def _column(self, table: dict[str, Array], column: Array, label: str) -> Expr:
        twins = (
            name
            for name, other in table.items()
            if np.array_equal(other[:1], column[:1]) and np.array_equal(other, column)
        )
        name = next(twins, None) or self.names.new(label)
        table[name] = column
        return symbol(name)

    def take(self, rows: Any, used: Any = None) -> Columns:
        """Some instances, and only the symbols in `used` if that is given."""
        tables = (self.slots, self.data, self.sources)
        taken = ({k: v[rows] for k, v in table.items() if used is None or k in used} for table in tables)
        return Columns(len(np.arange(self.size)[rows]), self.names, *taken)

    def evaluate(self, exprs: Any, state: Array, rows: Any = slice(None)) -> list[Array]:
        """`state` is a vector of all cells, or a matrix with one such column for each of several states."""
        exprs = list(exprs)
        used, spread = frozenset().union(*(e.names for e in exprs)), (..., *[None] * (state.ndim - 1))
        values = {name: state[_once(addresses[rows])] for name, addresses in self.slots.items() if name in used}
        values |= {name: column[rows][spread] for name, column in self.data.items() if name in used}
        shape = (self.size if isinstance(rows, slice) else len(rows), *state.shape[1:])
        return [np.broadcast_to(result, shape) for result in evaluate_all(exprs, values | {STATE.value: state})]

    def candidates(self, pick: Expr) -> Array:
        """The addresses that a pick may choose among, shaped (instance, candidate)."""
        steps = [range(0, stride * size, stride) for stride, size in pick.value[1]]
        check_size(self.size * np.prod([len(step) for step in steps], dtype=float))
        base = self.evaluate([pick.args[1]], np.zeros(0))[0].astype(np.intp)
        return base[:, None] + np.array([sum(offsets) for offsets in itertools.product(*steps)])

    def leaves(self, exprs: Any) -> Iterator[tuple[Expr, Array]]:
        """Each slot and pick in the expressions, with the addresses that it may read, shaped (instance, address)."""
        for node in dict.fromkeys(node for e in exprs for node in walk(e)):
            if node.op == "pick":
                yield node, self.candidates(node)
            elif node.op == "sym" and node.value in self.slots:
                yield node, self.slots[node.value][:, None]


def _once(addresses: Array) -> Array:
    """A node that many instances share is read once, so that what follows from it is worked out once."""
    return addresses[:1] if len(addresses) > 100 and (addresses == addresses[0]).all() else addresses


@dataclass(frozen=True, eq=False)
class Plate:
    """Scalar nodes. A deterministic plate has one expression and no `law`.

    A random one has its node, its distribution's arguments and its two limits as expressions, and
    `law` names the distribution. One term of a multivariate density has the law "term", that term
    as its expression, and an element of the node that it belongs to as its target.
    """

    statement: Statement
    targets: Array
    exprs: tuple[Expr, ...]
    columns: Columns
    law: str = ""
    factors: tuple[Factor, ...] = ()
    flaws: tuple[Flaw, ...] = ()
    stored: bool = False  # a formula that is never written into those that read it

    def take(self, rows: Any) -> Plate:
        used = frozenset().union(*(e.names for e in self.exprs))
        return replace(self, targets=self.targets[rows], columns=self.columns.take(rows, used))

    def compute(self, state: Array, rows: Array) -> None:
        state[self.targets[rows]] = self.columns.evaluate([as_computed(self.exprs[0])], state, rows)[0]

    def links(self) -> Iterator[tuple[Array, Array]]:
        """Parents and their children. A multivariate node's links are its Vector's."""
        read = () if self.law in ("term", DECLARED) else self.exprs[1:] if self.law else self.exprs
        for _, addresses in self.columns.leaves(read):
            parents, children = addresses.ravel(), np.repeat(self.targets, addresses.shape[1])
            own = (parents == children) & (self.law == "dcat")  # it picks its weight by its own value
            yield parents[~own], children[~own]

    def ready(self, cells: Cells) -> Array:
        ready = np.full(len(self.targets), STATE.value not in self.exprs[0].names)
        for name in self.exprs[0].names & self.columns.slots.keys():
            ready &= cells.kind[self.columns.slots[name]] == CONSTANT
        return ready


def _matrix(function: Callable[[Array], Array], allowed: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """On matrices that are flattened along the last axis. One that is not finite, or not allowed, gives NaN."""

    def apply(flat: Array) -> Array:
        size = round(flat.shape[-1] ** 0.5)
        matrices = flat.reshape(*flat.shape[:-1], size, size)
        usable = np.asarray(np.isfinite(flat).all(axis=-1))
        usable[usable] = allowed(matrices[usable])
        results = function(np.where(usable[..., None, None], matrices, np.eye(size))).reshape(*flat.shape[:-1], -1)
        return np.where(usable[..., None], results, np.nan)

    return apply


def _definite(matrices: Array) -> Array:
    """Judged with 1s on the diagonal, so that the variables' units play no part."""
    with np.errstate(all="ignore"):
        roots = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
        scaled = matrices / roots[:, :, None] / roots[:, None, :]
        found: Array = np.all(np.abs(scaled - scaled.swapaxes(1, 2)) <= 1e-6, axis=(1, 2))
    found[found] = np.linalg.eigvalsh(scaled[found])[:, 0] > 1e-15
    return found


def _symmetric_inverse(matrices: Array) -> Array:
    """Rounding must not cost the inverse of a symmetric matrix its symmetry."""
    inverses = np.linalg.inv(matrices)
    symmetric = np.isclose(matrices, matrices.swapaxes(-1, -2), rtol=1e-12, atol=0).all(axis=(-1, -2), keepdims=True)
    return np.where(symmetric, (inverses + inverses.swapaxes(-1, -2)) / 2, inverses)


def _log_determinant(matrices: Array) -> Array:
    return np.asarray(np.linalg.slogdet(matrices)[1])


def _exponential(matrices: Array) -> Array:
    from scipy.linalg import expm

    found = expm(matrices)
    return np.where(np.isfinite(found).all(axis=(-2, -1), keepdims=True), found, np.nan)


def _scaled_sum(x: Array) -> Array:
    """From the terms' log sizes and then their values, m and s such that their sum is s × exp(m)."""
    logs, values = np.split(x, 2, axis=-1)
    top = logs.max(axis=-1, keepdims=True, initial=-1e300)
    return np.concatenate([top, (np.where(values < 0, -1, 1) * np.exp(logs - top)).sum(-1, keepdims=True)], axis=-1)


def _ordering(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: np.where(np.isnan(x).any(axis=-1, keepdims=True), np.nan, function(x))


REDUCTIONS: Mapping[str, tuple[Any, float]] = {
    "sum": (np.add, 0.0),
    "prod": (np.multiply, 1.0),
    "max": (np.maximum, -np.inf),
    "min": (np.minimum, np.inf),
}
VECTOR_FUNCTIONS: Mapping[str, Callable[[Array], Array]] = {
    "inverse": _matrix(_symmetric_inverse, _definite),
    "logdet": _matrix(_log_determinant, _definite),
    "cholesky": _matrix(np.linalg.cholesky, _definite),
    "general_inverse": _matrix(_symmetric_inverse, lambda m: np.linalg.slogdet(m)[0] != 0),
    "general_logdet": _matrix(_log_determinant, lambda m: np.linalg.slogdet(m)[0] >= 0),
    "mexp": _matrix(_exponential, lambda m: np.ones(len(m), bool)),
    "scaled_sum": _scaled_sum,
    "sort": _ordering(np.sort),
    "order": _ordering(lambda x: np.argsort(x, kind="stable") + 1.0),
    "rank": _ordering(lambda x: np.argsort(np.argsort(x, kind="stable")) + 1.0),
}


@dataclass(frozen=True, eq=False)
class Operation:
    """A function of many nodes. Instance i reads `inputs[starts[i]:starts[i + 1]]`, and writes `outputs[i]`.

    A sum multiplies each input by the node at the same position in `weights`.
    """

    statement: Statement
    op: str
    outputs: Array
    starts: Array
    inputs: Array
    weights: Array | None = None

    @property
    def targets(self) -> Array:
        return self.outputs[:, 0]

    def take(self, rows: Array) -> Operation:
        items = items_of(self.starts, rows)[1]
        starts = np.concatenate([[0], np.diff(self.starts)[rows].cumsum()])
        weights = None if self.weights is None else self.weights[items]
        return replace(self, outputs=self.outputs[rows], starts=starts, inputs=self.inputs[items], weights=weights)

    def compute(self, state: Array, rows: Array) -> None:
        owner, items = items_of(self.starts, rows)
        values = state[self.inputs[items]]
        with np.errstate(all="ignore"):
            if self.op in VECTOR_FUNCTIONS:
                vectors = np.moveaxis(values.reshape(len(rows), -1, *state.shape[1:]), 1, -1)
                state[self.outputs[rows]] = np.moveaxis(VECTOR_FUNCTIONS[self.op](vectors), -1, 1)
                return
            if self.weights is not None:
                weights = state[self.weights[items]]
                values = np.where((values == 0) | (weights == 0), 0.0, values * weights)
            combine, empty = REDUCTIONS[self.op]
            results = np.full((len(rows), *state.shape[1:]), empty)
            combine.at(results, owner, values)
            if self.op == "prod" and np.isnan(results).any():  # zero times anything is zero
                zeros = np.zeros(results.shape, bool)
                np.logical_or.at(zeros, owner, values == 0)
                results[zeros] = 0
        state[self.targets[rows]] = results

    def links(self) -> Iterator[tuple[Array, Array]]:
        """The other outputs hang from the first, so that a matrix does not need a link for each pair of elements."""
        children = np.repeat(self.targets, np.diff(self.starts))
        yield self.inputs, children
        if self.weights is not None:
            yield self.weights, children
        yield np.repeat(self.targets, self.outputs.shape[1] - 1), self.outputs[:, 1:].ravel()

    def ready(self, cells: Cells) -> Array:
        waiting = cells.kind[self.inputs] != CONSTANT
        if self.weights is not None:
            waiting |= cells.kind[self.weights] != CONSTANT
        return np.diff(np.concatenate([[0], waiting.cumsum()])[self.starts]) == 0


@dataclass(frozen=True, eq=False)
class Vector:
    """Multivariate nodes.

    Node i has `elements[starts[i]:starts[i + 1]]`, and each argument has a row of addresses for it.

    A Wishart node's last element is its log determinant.
    """

    statement: Statement
    law: str
    elements: Array
    starts: Array
    arguments: tuple[Array, ...]
    parents: tuple[Array, Array]  # addresses, and the node that each is a parent of
    field: Field | None = None

    @property
    def whole(self) -> bool:
        """Whether no element has a conditional of its own."""
        return self.law in ("ddirch", "dwish")

    @property
    def targets(self) -> Array:
        return self.elements

    def links(self) -> Iterator[tuple[Array, Array]]:
        firsts = self.elements[self.starts[:-1]]
        yield self.parents[0], firsts[self.parents[1]]
        heads = np.repeat(firsts, np.diff(self.starts))
        yield heads[heads != self.elements], self.elements[heads != self.elements]


Unit = Plate | Operation
