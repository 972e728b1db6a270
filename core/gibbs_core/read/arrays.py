"""Array-valued expressions: one formula for all the elements, over symbols that each stand for a table.

A table has a row for each pass of the enclosing loops and a column for each element. Either extent is 1 where it makes
no difference. So indexing, looping and reducing all rearrange tables, and none takes a Python step for each element.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from gibbs_core.algebra.conditions import substitute_faithfully
from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import INFINITY, ONE, Expr, add, call, mul, number, symbol, transform, walk
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import InputError
from gibbs_core.model.cells import CONSTANT, UNDEFINED, Cells, check_size
from gibbs_core.model.distributions import DISTRIBUTIONS, density, mass_between
from gibbs_core.model.factors import Ranges
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import REDUCTIONS, STATE, Columns, Names, exactly
from gibbs_core.model.statements import Statement

MOST_PARTS = 20_000
MOST_WRITTEN = 2_000  # parts of a formula that is written out over single elements


def check_parts(count: int) -> int:
    if count > MOST_PARTS:
        raise InputError(f"With every `let` written out, this has more than {MOST_PARTS:,} parts.")
    return count


@dataclass(frozen=True)
class Value:
    """`y[z == 1]` and `y[1..k]` are all of y, with a `mask` that is 1 for the elements that count."""

    e: Expr
    shape: tuple[int, ...] = ()
    mask: Expr = ONE

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Fold:
    """Instance k is the "sum", "prod", "max", "min" or "median" of rows `starts[k]:starts[k + 1]` of one formula.

    Or `op` is a law, and instance k is its density at row k of (x, *arguments, low, high).
    """

    op: str
    exprs: tuple[Expr, ...]
    starts: Array
    statement: Statement


@dataclass(frozen=True, eq=False)
class Leaf:
    """`table` holds a fold's instances, or else addresses if it is of integers, or else the numbers themselves."""

    table: Array
    label: str = ""
    fold: Fold | None = None

    @property
    def is_cells(self) -> bool:
        return self.fold is None and self.table.dtype.kind == "i"


class Arrays:
    """The tables behind one text's symbols. A single cell goes by its own label, as `m` or `theta[2]`."""

    def __init__(self, cells: Cells, ranges: Callable[[], Ranges]) -> None:
        self.cells, self.ranges = cells, ranges
        self.leaves: dict[str, Leaf] = {}
        self._parts: dict[Fold, int] = {}
        self._names: dict[tuple[object, ...], str] = {}

    def whole(self, name: str) -> Value:
        array = self.cells.arrays[name]
        return Value(self.leaf(array.addresses[None]), array.shape)

    def leaf(self, table: Array, label: str = "", fold: Fold | None = None) -> Expr:
        """Equal tables get one symbol, so that they can cancel."""
        table = table[:1] if (table == table[:1]).all() else table
        table = table[:, :1] if (table == table[:, :1]).all() else table
        leaf, single = Leaf(table, label, fold), table.size == 1
        if single and table.dtype.kind == "f" and not np.isnan(table.item()):
            return exactly(table.item())
        if single and leaf.is_cells and not self.cells.array_at(table.item()).hidden:
            name = self.cells.label(table.item())
        else:
            key = fold, table.dtype.kind, table.shape, table.tobytes()
            name = self._names.setdefault(key, f" table {len(self._names)}")
        self.leaves.setdefault(name, leaf)
        return symbol(name)

    def numbers(self, table: Array, label: str = "") -> Expr:
        return self.leaf(table.astype(float), label)

    def within(self, e: Expr) -> Iterator[tuple[Expr, Leaf]]:
        return ((node, self.leaves[node.value]) for node in walk(e) if node.op == "sym" and node.value in self.leaves)

    def moved(self, e: Expr, move: Callable[[Array], Array], label: str | None = None) -> Expr:
        """With each table that holds more than one entry rearranged."""
        changes = {
            node: self.leaf(move(leaf.table), leaf.label if label is None else label, leaf.fold)
            for node, leaf in self.within(e)
            if leaf.table.size > 1
        }
        return substitute_faithfully(e, changes)

    def taken(self, e: Expr, rows: Array) -> Expr:
        return self.moved(e, lambda table: table[rows] if len(table) > 1 else table)

    def chosen(self, e: Expr, elements: Array) -> Expr:
        return self.moved(e, lambda table: table[:, elements] if table.shape[1] > 1 else table)

    @staticmethod
    def grid(*extents: int) -> Array:
        """Each element's position along each axis."""
        check_size(math.prod(extents))
        return np.indices(extents).reshape(len(extents), -1)

    def missing(self, e: Expr) -> str:
        """The label of an element that it reads, and that has no value."""
        for table in (leaf.table for _, leaf in self.within(e) if leaf.is_cells):
            for at in table[self.cells.kind[table] == UNDEFINED][:1]:
                return self.cells.label(at)
        return ""

    def flat(self, value: Value, rows: int) -> Expr:
        """With a row for each element of each row."""
        check_size(rows * value.size)
        return self.moved(value.e, lambda table: np.broadcast_to(table, (rows, value.size)).reshape(-1, 1))

    def folded(self, fold: Fold, shape: tuple[int, int]) -> Expr:
        """Its instances, laid out in a table of this shape."""
        inner = (self._parts[leaf.fold] for part in fold.exprs for _, leaf in self.within(part) if leaf.fold)
        self._parts[fold] = check_parts(sum(part.size for part in fold.exprs) + sum(inner))
        e = self.leaf(np.arange(math.prod(shape)).reshape(shape), fold.statement.text, fold)
        known = None if fold.op not in ("sum", "max", "min", "median") else self.constant(e)  # a product may underflow
        return e if known is None else self.numbers(known, fold.statement.text)

    def reads(self, e: Expr) -> Array:
        """Every address that it may read, each once."""
        found = [np.zeros(0, np.int64)]
        for _, leaf in self.within(e):
            found += map(self.reads, leaf.fold.exprs) if leaf.fold else [leaf.table.ravel()] if leaf.is_cells else []
        for pick in (node for node in walk(e) if node.op == "pick"):
            found.append(self.cells.arrays[pick.value[0]].addresses)
        return np.flatnonzero(np.bincount(np.concatenate(found)))

    def constant(self, e: Expr) -> Array | None:
        """Its table, if the data alone decide it."""
        if not e.names <= self.leaves.keys() | {STATE.value} or (self.cells.kind[self.reads(e)] != CONSTANT).any():
            return None
        return self.evaluate(e, self.cells.value[:, None])[..., 0]

    def evaluate(self, e: Expr, states: Array) -> Array:
        """From a column of all the cells for each state. It is shaped (row, element, state)."""
        values = {STATE.value: states}
        for node, leaf in self.within(e):
            source = self._instances(leaf.fold, states) if leaf.fold else states
            values[node.value] = source[leaf.table] if leaf.table.dtype.kind == "i" else leaf.table[..., None]
        return np.asarray(evaluate(e, values)) + np.zeros((1, 1, states.shape[1]))

    def _instances(self, fold: Fold, states: Array) -> Array:
        body = self.formula_of(fold) if fold.op in DISTRIBUTIONS else fold.exprs[0]
        items = np.broadcast_to(self.evaluate(body, states)[:, 0], (fold.starts[-1], states.shape[1]))
        if fold.op == "median":
            return np.array([np.median(part, axis=0) for part in np.split(items, fold.starts[1:-1])])
        combine, empty = REDUCTIONS.get(fold.op, REDUCTIONS["prod"])
        results, filled = np.full((len(fold.starts) - 1, states.shape[1]), empty), np.diff(fold.starts) > 0
        with np.errstate(all="ignore"):
            results[filled] = combine.reduceat(items, fold.starts[:-1][filled])
        return results

    def facts(self, *exprs: Expr) -> Facts:
        leaves = {node.value: leaf for e in exprs for node, leaf in self.within(e) if not leaf.fold}
        picks = {node.value[0] for e in exprs for node in walk(e) if node.op == "pick"}
        slots = {name: self.cells.arrays[name].addresses for name in picks}
        slots |= {name: leaf.table.ravel() for name, leaf in leaves.items() if leaf.is_cells}
        data = {name: leaf.table.ravel() for name, leaf in leaves.items() if not leaf.is_cells}
        return self.ranges().facts(Columns(1, Names(), slots, data))

    def formula_of(self, fold: Fold) -> Expr:
        """Of a named density. It is zero outside the support, and wherever the arguments are not allowed."""
        law, (x, *args, low, high), facts = DISTRIBUTIONS[fold.op], fold.exprs, self.facts(*fold.exprs)
        needs = [e.args[1] for e in args if e.op == "_given"]
        args = [e.args[0] if e.op == "_given" else e for e in args]
        tests = [*needs, *law.allowed(*args), *law.inside(x, *args), call(">=", x, low), call("<=", x, high)]
        mass = ONE if (low, high) == (-INFINITY, INFINITY) else mass_between(law, tuple(args), low, high)
        own = density(fold.op, x, tuple(args), facts)
        return folded(mul(*(test for test in tests if not facts.prove(test)), own, mass**-1))

    def unrolled(self, e: Expr, longest: int) -> Expr:
        """With each named density as its formula, and each short reduction written out, so that its structure shows."""
        changes = {}
        for node, leaf in self.within(e):
            if (fold := leaf.fold) and fold.op != "median" and np.diff(fold.starts)[leaf.table].max() <= longest:
                body = fold.exprs[0] if fold.op in REDUCTIONS else self.formula_of(fold)
                changes[node] = self._terms(fold, body, leaf.table, longest)
        return substitute_faithfully(e, changes)

    def _terms(self, fold: Fold, body: Expr, instances: Array, longest: int) -> Expr:
        lengths, terms, size = np.diff(fold.starts)[instances], [], 0
        empty = exactly(REDUCTIONS.get(fold.op, REDUCTIONS["prod"])[1])
        for k in range(lengths.max()):
            rows = np.minimum(fold.starts[instances] + k, fold.starts[-1] - 1)
            term = self.unrolled(self.moved(body, lambda table: table[rows, 0], ""), longest)  # noqa: B023
            there = call("!=", self.numbers(lengths > k), number(0)) if (lengths <= k).any() else ONE
            terms.append(there * term if fold.op == "sum" else call("ifelse", there, term, empty))
            if (size := size + term.size) > 10 * MOST_WRITTEN:
                raise InputError("With its sums written out, this formula is too long.")
        if fold.op in ("max", "min"):
            return call(fold.op, *terms or [empty])
        return add(*terms) if fold.op == "sum" else mul(*terms)

    def written(self, e: Expr) -> Expr | None:
        """One number, over the labels of single unknowns and parameters. None if that would be too long."""
        if (self.cells.kind[self.reads(e)] != CONSTANT).sum() > MOST_WRITTEN // 4:
            return None

        @cache
        def cell(at: int) -> Expr:
            table = np.array([[at]])
            return self.leaf(self.cells.value[table] if self.cells.kind[at] == CONSTANT else table)

        def chosen(node: Expr) -> Expr:
            if node.op != "pick":
                return node
            options = [(ONE, int(node.args[1].value))]
            for index, (stride, size) in zip(node.args[2:], node.value[1], strict=True):
                tests = [(call("==", index, number(k + 1)), stride * k) for k in range(size)]
                options = [(when * test, at + offset) for when, at in options for test, offset in tests]
            return add(*(when * cell(at) for when, at in options))

        try:
            e = self.unrolled(e, MOST_WRITTEN // 4)
        except InputError:
            return None
        picked = (math.prod(size for _, size in node.value[1]) for node in walk(e) if node.op == "pick")
        if sum(picked) > MOST_WRITTEN or any(leaf.fold or leaf.table.size > 1 for _, leaf in self.within(e)):
            return None
        changes = {node: cell(leaf.table.item()) for node, leaf in self.within(e) if leaf.is_cells}
        e = substitute_faithfully(e, {old: new for old, new in changes.items() if old != new})
        return transform(e, chosen) if STATE.value in e.names else e
