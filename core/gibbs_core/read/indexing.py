"""Shapes, loops and indices of array-valued expressions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, ZERO, Expr, add, call
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError
from gibbs_core.model.cells import check_size, extents, ragged
from gibbs_core.model.plates import STATE
from gibbs_core.model.statements import Term
from gibbs_core.read.arrays import Arrays, Value


@dataclass(frozen=True)
class Loops:
    """Each pass of the loops round an expression. `owner` is the pass of the loops outside that each belongs to.

    A pass counts only where `guard` is 1.
    """

    owner: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    counters: Mapping[str, Array] = field(default_factory=dict)
    guard: Expr = ONE

    @property
    def size(self) -> int:
        return len(self.owner)

    def entered(self) -> Loops:
        return Loops(np.arange(self.size), self.counters)

    def take(self, arrays: Arrays, rows: Array) -> Loops:
        counters = {name: values[rows] for name, values in self.counters.items()}
        return Loops(self.owner[rows], counters, arrays.taken(self.guard, rows) if rows.size else ONE)

    def counting(self, arrays: Arrays, name: str, low: Array, high: Array, ends: Sequence[Expr | None]) -> Loops:
        """With one more loop. `ends` has the formula of each limit that may fall short of `low` or `high`."""
        rows, position = ragged(np.maximum(high - low + 1, 0))
        inner, values = self.take(arrays, rows), low[rows] + position
        inner = replace(inner, counters={**inner.counters, name: values})
        for sign, end in zip((">=", "<="), ends, strict=True):
            if end is not None and rows.size:
                inner = inner.where(arrays, call(sign, arrays.numbers(values[:, None], name), arrays.taken(end, rows)))
        return inner

    def where(self, arrays: Arrays, condition: Expr) -> Loops:
        if (known := arrays.constant(condition)) is None:
            return replace(self, guard=self.guard * condition)
        return self.take(arrays, np.flatnonzero(np.broadcast_to(known[:, 0], self.size)))

    def when(self, row: int) -> str:
        counts = ", ".join(f"{name} = {values[row]}" for name, values in self.counters.items())
        return f" when {counts}" if counts else ""


def common_shape(values: Sequence[Value]) -> tuple[int, ...]:
    """One number goes with any array, and a column or a row with a vector. Nothing else is recycled."""
    first, *others = [value.shape for value in values if value.size > 1] or [max((v.shape for v in values), default=())]
    for other in others:
        if other != first and (
            min(len(first), len(other)) > 1 or not max(first) == math.prod(first) == max(other) == math.prod(other)
        ):
            raise InputError(f"The shapes here do not match: one side {extents(first)}, and another {extents(other)}.")
    return first


def common_mask(values: Sequence[Value]) -> Expr:
    first, *others = {value.mask for value in values if value.size > 1 or value.mask != ONE} or {ONE}
    if others:
        raise InputError("The arrays here must all choose the same elements, as in x[z == 1]*y[z == 1].")
    return first


def whole_numbers(values: Array, term: Term) -> Array:
    with np.errstate(invalid="ignore"):
        wrong = ~(np.abs(values - np.round(values)) < 1e-7) | (np.abs(values) > 1e15)
    if wrong.any():
        raise InputError(f"{term.text} must be a whole number, but it is {figure(values[wrong][0])}.", term.place)
    return np.round(values).astype(np.int64)


def run(arrays: Arrays, first: Array, length: int) -> Value:
    """Consecutive whole numbers, from `first` in each pass of the loops."""
    check_size(len(first) * length)
    return Value(arrays.numbers(first[:, None] + np.arange(length)), (length,))


def where_true(arrays: Arrays, condition: Value, extent: int) -> Value:
    """The index that a condition stands for."""
    if condition.size != extent:
        raise InputError(f"This condition {extents(condition.shape)}, but it must choose among {extent:,}.")
    known = arrays.constant(mask := plain(condition.e))
    if known is None or len(known) > 1 or not known.any():
        return replace(run(arrays, np.ones(1), extent), mask=mask)
    chosen = np.flatnonzero(np.broadcast_to(known[0], extent)) + 1
    return Value(arrays.numbers(chosen[None]), chosen.shape)


def element(arrays: Arrays, array: Value, indices: Sequence[Value], term: Term, loops: Loops) -> Value:
    """Each index may be an array, as in R, and may depend on a discrete variable."""
    shape = sum((index.shape for index in indices), ())
    offset, random, layout = np.zeros((1, 1), np.int64), [], []
    mask = ONE
    for axis, (index, along) in enumerate(zip(indices, arrays.grid(*(i.size for i in indices)), strict=True)):
        e, stride, extent = arrays.chosen(index.e, along), math.prod(array.shape[axis + 1 :]), array.shape[axis]
        mask *= arrays.chosen(index.mask, along)
        if (known := arrays.constant(e)) is None:
            random.append(_checked(arrays, e, extent, term.args[axis], term))
            layout.append((stride, extent))
            continue
        values = whole_numbers(known, term.args[axis])
        for row, column in np.argwhere((values < 1) | (values > extent))[:1]:
            raise InputError(
                f"The index {values[row, column]} in {term.text} is out of range{loops.when(row)}: "
                f"{term.value} {extents(array.shape)}."
            )
        offset = offset + stride * (values - 1)
    if random:
        base = arrays.numbers(arrays.cells.arrays[term.value].base + offset, "base")
        return Value(Expr("pick", (STATE, base, *random), (term.value, tuple(layout))), shape, mask)
    plain_array = array.e.op == "sym" and not shape
    return Value(arrays.moved(array.e, lambda table: table[0, offset], term.text if plain_array else ""), shape, mask)


def _checked(arrays: Arrays, index: Expr, extent: int, written: Term, term: Term) -> Expr:
    facts = arrays.facts(index)
    low, high = facts.range(index)
    if not facts.integer(index):
        raise InputError(f"The index {written.text} must be a whole number, and it may not be.", written.place)
    if low < 1 or high > extent:
        raise InputError(
            f"The index {written.text} may go from {figure(low)} to {figure(high)}, but in {term.text} it must stay "
            f"from 1 to {extent}.",
            written.place,
        )
    return plain(index)


def joined(arrays: Arrays, how: str, parts: Sequence[Value], rows: int) -> Value:
    """By "c", "rbind" or "cbind"."""
    ends = np.cumsum([part.size for part in parts])
    positions = [
        np.arange(end - part.size, end).reshape(part.shape or 1) for part, end in zip(parts, ends, strict=True)
    ]
    try:
        order = np.vstack(positions) if how == "rbind" else np.column_stack(positions) if how == "cbind" else None
    except ValueError:
        raise InputError(f"The parts of this {how} differ in length.") from None
    order = np.concatenate([at.ravel("F") for at in positions]) if order is None else order
    known = [arrays.constant(part.e) for part in parts]
    tables = [np.broadcast_to(0 if k is None else k, (rows, p.size)) for k, p in zip(known, parts, strict=True)]
    terms, at = [arrays.numbers(np.hstack(tables)[:, order.ravel()])], order.ravel()
    for part, end in ((part, end) for part, end, k in zip(parts, ends, known, strict=True) if k is None):
        own = call("!=", arrays.numbers(((at >= end - part.size) & (at < end))[None]), ZERO)
        terms.append(own * arrays.chosen(part.e, (at - end + part.size).clip(0, part.size - 1)))
    return Value(add(*terms), order.shape)
