"""The instances of a statement, and the nodes that building it adds."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.conditions import defined, given
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, Expr, add, call, mul
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import ONE_AT, items_of, ragged
from gibbs_core.model.plates import REDUCTIONS, Columns, Operation, Plate, exactly
from gibbs_core.model.statements import Statement

UNROLLED = 8  # a reduction up to this long is written out, so that its structure can be seen
_WIDTHS = {"logdet": 1, "general_logdet": 1, "scaled_sum": 2}  # the other functions give as many numbers as they take


class NotYet(Exception):
    """The statement needs a shape or a constant that another has yet to supply."""

    def __init__(self, name: str) -> None:
        self.name = name


@dataclass
class Scope:
    assembly: Assembly
    statement: Statement
    columns: Columns
    counters: dict[str, Array] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.columns.size

    def take(self, rows: Array) -> Scope:
        return Scope(
            self.assembly, self.statement, self.columns.take(rows), {k: v[rows] for k, v in self.counters.items()}
        )

    def fresh(self, size: int) -> Scope:
        return Scope(self.assembly, self.statement, Columns(size, self.assembly.names))

    def slot(self, addresses: Array, label: str = "") -> Expr:
        return self.columns.slot(addresses, label or (self.assembly.cells.label_many(addresses) if self.size else ""))

    def spread(self, dims: list[Array]) -> tuple[Scope, list[Expr], Array]:
        """An instance for each element of each instance's array, row by row.

        Also its position, and where it came from.
        """
        rows, rest = ragged(sizes(dims, self.size))
        wide = self.take(rows)
        positions: list[Expr] = []
        for dim in reversed(dims):
            rest, position = np.divmod(rest, dim[rows])
            if (dim[rows] != 1).any():  # as in `dims_of`, now that the empty instances have gone
                positions.insert(0, wide.columns.constant(position + 1, "k"))
        return wide, positions, rows

    def distinct(self, names: set[str]) -> tuple[Scope, Array]:
        """One instance for each combination of the counters named, and which of them each instance here has."""
        key = np.zeros(self.size, np.int64)
        for counter in (values for name, values in self.counters.items() if name in names):
            key = np.unique(key * (self.size + 1) + np.unique(counter, return_inverse=True)[1], return_inverse=True)[1]
        _, first, back = np.unique(key, return_index=True, return_inverse=True)
        return self.take(first), back

    def hidden(self, count: int) -> Array:
        return self.assembly.cells.allocate(f"part of {self.statement.name}", (count,)).addresses

    def define(self, targets: Array, e: Expr) -> None:
        self.assembly.add(Plate(self.statement, targets, (e,), self.columns.take(slice(None), e.names)))

    def addresses(self, e: Expr) -> Array:
        """Of nodes that hold e's value in each instance."""
        if e.op == "sym" and e.value in self.columns.slots:
            return self.columns.slots[e.value]
        targets = self.hidden(self.size)
        self.define(targets, e)
        return targets

    def reduce(self, op: str, lengths: Array, inputs: Array, weights: Array | None = None) -> Array:
        """The address of each instance's sum, prod, max or min."""
        targets, starts = self.hidden(len(lengths)), np.concatenate([[0], lengths.cumsum()])
        if lengths.max(initial=0) > UNROLLED or len(np.unique(lengths)) > 4:
            weights = np.full(len(inputs), ONE_AT) if weights is None and op == "sum" else weights
            self.assembly.add(Operation(self.statement, op, targets[:, None], starts, inputs, weights))
            if op in ("sum", "prod"):
                return targets
            each = self.fresh(len(lengths))  # a kernel's max passes over a NaN, and its sum does not
            return each.addresses(given(each.slot(targets), defined(each.slot(self.reduce("sum", lengths, inputs)))))
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            part = self.fresh(len(rows))
            items = items_of(starts, rows)[1].reshape(len(rows), length).T
            terms = [part.slot(inputs[k]) * (ONE if weights is None else part.slot(weights[k])) for k in items]
            if op in ("sum", "prod"):
                value = (add if op == "sum" else mul)(*terms)
            else:
                value = given(call(op, *terms), *map(defined, terms)) if terms else exactly(REDUCTIONS[op][1])
            part.define(targets[rows], value)
        return targets

    def apply(self, op: str, inputs: Array) -> Array:
        """A matrix or vector function of each row of addresses, worked out once for each distinct row."""
        rows, back = np.unique(inputs, axis=0, return_inverse=True)
        outputs = self.hidden(len(rows) * _WIDTHS.get(op, int(rows.shape[1]))).reshape(len(rows), -1)
        self.assembly.add(
            Operation(self.statement, op, outputs, np.arange(len(rows) + 1) * rows.shape[1], rows.ravel())
        )
        return outputs[back.ravel()]


def sizes(dims: list[Array], count: int) -> Array:
    return np.prod([np.ones(count), *dims], axis=0).clip(max=1e15).astype(np.int64)
