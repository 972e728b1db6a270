"""Writing deterministic nodes into the expressions that use them, so that a conditional's structure shows.

A node stays stored, to be recomputed in order, if it is part of a recursion, if it is a long
reduction or a matrix function, or if writing it in would make the expression too large.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.algebra.conditions import signed_as, substitute_faithfully
from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import MINUS_ONE, ONE, Expr, add, factors_of, rebuild, symbol, transform
from gibbs_core.model.cells import CONSTANT, Cells
from gibbs_core.model.plates import Columns, Plate, as_computed, exactly

_MOST_VARIANTS = 12
_MOST_PARTS = 400
_MOST_DEPTH = 50


class Inliner:
    def __init__(self, cells: Cells, formulas: list[Plate]) -> None:
        self.cells = cells
        self._inlinable: list[Plate] = []
        self._definer, self._row = np.full(cells.size, -1), np.zeros(cells.size, np.int64)
        order, recursive = _ordered(formulas, cells.size)
        apart = recursive | {k for k, plate in enumerate(formulas) if plate.stored}
        for k in order:
            for plate in [] if k in apart else self.inlined(formulas[k]):
                self._definer[plate.targets], self._row[plate.targets] = (
                    len(self._inlinable),
                    np.arange(len(plate.targets)),
                )
                self._inlinable.append(plate)
        stored = self._inlinable + [plate for k in sorted(apart) for plate in self.inlined(formulas[k])]
        self.formulas = [replace(plate, exprs=(as_computed(plate.exprs[0]),)) for plate in stored]

    def inlined(self, plate: Plate) -> list[Plate]:
        """The plate, split wherever its instances read nodes that different statements define."""
        variants = [plate]
        for name in plate.columns.slots:
            split = [part for variant in variants for part in self._written_in(variant, name)]
            if len(split) <= _MOST_VARIANTS:
                variants = split
        return [self._tidied(variant) for variant in variants]

    def _written_in(self, plate: Plate, name: str) -> list[Plate]:
        if name not in plate.columns.slots:
            return [plate]
        definers = self._definer[plate.columns.slots[name]]
        parts = []
        for k in np.unique(definers):
            part = plate.take(np.flatnonzero(definers == k))
            if k >= 0 and name in part.columns.slots:
                source = self._inlinable[k]
                theirs = source.columns.take(self._row[part.columns.slots[name]])
                value = substitute_faithfully(source.exprs[0], copied(theirs, part.columns))
                exprs = tuple(substitute_faithfully(e, {symbol(name): value}) for e in part.exprs)
                if (
                    sum(e.size for e in exprs) > max(_MOST_PARTS, 2 * sum(e.size for e in plate.exprs))
                    or max(e.depth for e in exprs) > _MOST_DEPTH
                ):
                    return [plate]
                part = replace(part, exprs=exprs)
            parts.append(part)
        return parts

    def _tidied(self, plate: Plate) -> Plate:
        """Slots that hold only constants become data, and equal columns become one."""
        old, columns = plate.take(slice(None)).columns, Columns(len(plate.targets), plate.columns.names)
        renamed = copied(old, columns, self.cells)
        return replace(
            plate, exprs=tuple(folded(substitute_faithfully(e, renamed)) for e in plate.exprs), columns=columns
        )


def copied(source: Columns, into: Columns, cells: Cells | None = None) -> dict[Expr, Expr]:
    """Copies the columns, and returns what each symbol has become."""
    labels, renamed = source.names.labels, {}
    for name, addresses in source.slots.items():
        if labels[name] == name:  # a scalar that goes by its own name
            into.slots[name] = addresses
            continue
        fixed = cells is not None and (cells.kind[addresses] == CONSTANT).all()
        renamed[symbol(name)] = (
            into.constant(cells.value[addresses], labels[name])
            if cells and fixed
            else into.slot(addresses, labels[name])
        )
    return renamed | {symbol(name): into.constant(values, labels[name]) for name, values in source.data.items()}


def folded(e: Expr) -> Expr:
    """Comparisons and roundings of plain numbers are worked out, and shares of a whole add up to 1."""

    def rule(node: Expr) -> Expr:
        decidable = node.op in ("<", "<=", ">", ">=", "==", "!=", "or", "floor", "trunc", "max", "min")
        if decidable and not node.names and not np.isnan(value := evaluate(node, {})):
            return exactly(value)
        if node.op == "ifelse" and node.args[0].op == "num":
            return node.args[1 if node.args[0].value else 2]
        if node.op == "_sign":
            return ONE if (signed := signed_as(node.args[0])) == ONE else rebuild(node, (signed,))
        if node.op == "add":
            inverses = (f.args[0] for f in factors_of(node.args[0]) if f.op == "pow" and f.args[1] == MINUS_ONE)
            if any(whole.op == "add" and add(*(term * whole for term in node.args)) == whole for whole in inverses):
                return ONE
        return node

    return transform(e, rule)


def _ordered(formulas: list[Plate], size: int) -> tuple[list[int], set[int]]:
    """The plates, each after those that it reads, and which of them read themselves at any remove."""
    definer = np.full(size, -1)
    for k, plate in enumerate(formulas):
        definer[plate.targets] = k
    reads: Array = np.zeros((len(formulas), len(formulas) + 1), bool)
    for k, plate in enumerate(formulas):
        for addresses in plate.columns.slots.values():
            reads[k, definer[addresses]] = True
    reads = reads[:, :-1]
    for k in range(len(formulas)):
        reads[reads[:, k]] |= reads[k]
    return np.argsort(reads.sum(axis=1), kind="stable").tolist(), set(np.flatnonzero(np.diag(reads)).tolist())
