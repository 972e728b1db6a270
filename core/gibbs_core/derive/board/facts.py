"""What the data and the graph's ranges say about an expression with indices."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr, symbol
from gibbs_core.algebra.ranges import ANYTHING, INF, Facts, Range
from gibbs_core.derive.board.indexed import Loops, Over, Unwritable, V, array_and_indices, element, is_counter, is_typed
from gibbs_core.model.cells import CONSTANT, UNDEFINED, ragged
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import REDUCTIONS

Rows = dict[str, Array]  # a value of each counter for each pass. The key "" has one for each pass too
Summary = tuple[Range, bool, bool]  # the range of some numbers, whether they are whole, and whether none is 0
_ELEMENTWISE: dict[str, Any] = {"round": lambda x: np.floor(x + 0.5), "mod": np.mod}
_MOST_PASSES = 5_000_000


class Data:
    """`constants` are further names for formulas in the data."""

    def __init__(self, graph: Graph) -> None:
        self.cells, self.kind, self.ranges = graph.cells, graph.kind, graph.ranges
        self.constants: dict[str, Expr] = {}
        self._is_data, self._of_array = cache(self._all_constant), cache(self._array_summary)

    def is_constant(self, name: str) -> bool:
        if name in self.cells.arrays:
            return self._is_data(name)
        return is_counter(name) or is_typed(name) or name in self.constants

    def _all_constant(self, name: str) -> bool:
        return bool((self.kind[self.cells.arrays[name].addresses] <= CONSTANT).all())

    def summary(self, name: str) -> Summary:
        if name in self.cells.arrays:
            return self._of_array(name)
        value = None if is_counter(name) else self.number(symbol(name))
        return (ANYTHING, is_counter(name), False) if value is None else ((value, value), value % 1 == 0, value != 0)

    def _array_summary(self, name: str) -> Summary:
        at = self.cells.arrays[name].addresses
        return self.summary_at(at[self.kind[at] != UNDEFINED])

    def summary_at(self, at: Array) -> Summary:
        ranges = self.ranges
        ends = (float(ranges.low[at].min()), float(ranges.high[at].max())) if at.size else ANYTHING
        return ends, bool(ranges.integer[at].all()), bool(ranges.nonzero[at].all())

    def decides(self, e: Expr) -> bool:
        """Whether its value follows from the data and the counters."""
        return all(map(self.is_constant, e.names))

    def number(self, e: Expr) -> float | None:
        try:
            return float(self.value(e, {"": np.zeros(1)})[0]) if self.decides(e) else None
        except Unwritable:
            return None

    def passes(self, loops: Loops, rows: Rows | None = None) -> Rows:
        """Within each of the rows. The key "" then says which row each pass belongs to."""
        rows = {**(rows or {}), "": np.arange(len(rows[""]) if rows else 1)}
        for name, extent in loops:
            if not self.decides(extent):
                raise Unwritable
            low, high = (self.value(end, rows) for end in extent.args)
            lengths = np.nan_to_num(np.maximum(high - low + 1, 0))
            if lengths.sum() > _MOST_PASSES:
                raise Unwritable
            owner, position = ragged(lengths.astype(np.int64))
            rows = {key: values[owner] for key, values in rows.items()} | {name.value: low[owner] + position}
        return rows

    def value(self, e: Expr, rows: Rows) -> Array:
        return np.broadcast_to(self._value(e, rows), len(rows[""]))

    def _value(self, e: Expr, rows: Rows) -> Any:
        name = array_and_indices(e)[0]
        if name in self.cells.arrays:
            return self.cells.value[self._addresses(e, rows)]
        if e.op == "sym" and (name in rows or is_typed(name) or name in self.constants):
            return (
                rows[name]
                if name in rows
                else float(name[1:])
                if is_typed(name)
                else self._value(self.constants[name], rows)
            )
        if e.op == "kept":
            return 1.0 * ~e.value[0].array[self._addresses(element(symbol(e.value[1]), e.args), rows)]
        if e.op == "other":
            return self._value(e.args[0], rows)
        if e.op == "over":
            over, (combine, empty) = Over.of(e), REDUCTIONS[e.value]
            outer = rows if e.names & rows.keys() else {"": np.zeros(1)}
            inner = self.passes(over.loops, outer)
            inner, results = rows_where(inner, self.value(over.condition, inner) != 0), np.full(len(outer[""]), empty)
            combine.at(results, inner[""], self.value(over.body, inner))
            return results
        if e.op == "function" and e.value in _ELEMENTWISE:
            return _ELEMENTWISE[e.value](*(self._value(arg, rows) for arg in e.args))
        if e.op in ("sym", "element", "span", "function", "matmul", "transpose", "law", "after", "masked"):
            raise Unwritable
        values = {str(k): self._value(arg, rows) for k, arg in enumerate(e.args)}
        return evaluate(Expr(e.op, tuple(map(symbol, values)), e.value), values)

    def _addresses(self, e: Expr, rows: Rows) -> Any:
        name, indices = array_and_indices(e)
        array = self.cells.arrays[name]
        places = [np.nan_to_num(self.value(index, rows) - 1).round().astype(np.int64) for index in indices]
        return array.base + (np.ravel_multi_index(places, array.shape, mode="clip") if places else 0)


class IndexedFacts(Facts):
    """`own` is the summary of V."""

    def __init__(self, data: Data, own: Summary = (ANYTHING, False, False)) -> None:
        super().__init__({}, {V.value} if own[1] else set())
        self.data, self.own = data, own

    def _summary(self, e: Expr) -> Summary | None:
        name = array_and_indices(e.args[0] if e.op in ("after", "other") else e)[0]
        return self.own if name == V.value else self.data.summary(name) if name else None

    def is_binary(self, e: Expr) -> bool:
        return self.integer(e) and self.range(e) == (0, 1)

    def integer(self, e: Expr) -> bool:
        if e.op == "over":
            return self.integer(e.args[0])
        return summary[1] if (summary := self._summary(e)) else super().integer(e)

    def nonzero(self, e: Expr) -> bool:
        return bool((summary := self._summary(e)) and summary[2]) or super().nonzero(e)

    def _range(self, e: Expr, args: list[Range]) -> Range:
        if summary := self._summary(e):
            return summary[0]
        if e.op == "over" and e.value in ("max", "min") and (known := self.data.number(e)) is not None:
            return known, known
        if e.op == "over" and e.value in ("sum", "prod"):
            return (0 if args[0][0] >= 0 else -INF), (0 if args[0][1] <= 0 and e.value == "sum" else INF)
        return (0, INF) if e.op == "function" and e.value == "det" else super()._range(e, args)


def rows_where(rows: Mapping[str, Array], chosen: Array) -> Rows:
    return {name: values[chosen] for name, values in rows.items()}
