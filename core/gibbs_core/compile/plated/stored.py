"""Keeping the stored nodes up to date, and checking random indices."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, call, either, number, walk
from gibbs_core.compile.plated.tables import entry, places_of, precomputed
from gibbs_core.compile.program import KernelWriter
from gibbs_core.compile.protocol import FLAWED
from gibbs_core.compile.writer import Writer
from gibbs_core.model.cells import starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import REDUCTIONS, Operation, Plate

_COMBINE = {"sum": "plus(total, {})", "prod": "times(total, {})", "max": "max(total, {})", "min": "min(total, {})"}


def doubtful_indices(graph: Graph, plates: list[Plate]) -> Iterator[tuple[Plate, Expr, Expr, int]]:
    """Each random index that the ranges cannot prove to be in range: its plate, its pick, itself and its limit."""
    for plate in plates:
        facts = graph.ranges.facts(plate.columns, plate.exprs)
        for pick in dict.fromkeys(node for e in plate.exprs for node in walk(e) if node.op == "pick"):
            for index, (_, size) in zip(pick.args[2:], pick.value[1], strict=True):
                if not (facts.integer(index) and facts.range(index)[0] >= 1 and facts.range(index)[1] <= size):
                    yield plate, pick, index, size


def out_of_range(index: Expr, size: int) -> Expr:
    return either(call("<", index, number(1)), call(">", index, number(size)), call("!=", index, call("floor", index)))


class GraphKernel(KernelWriter):
    """`recompute(s, p, a, begin, end)` works through pairs of a unit and a row in `a`."""

    def __init__(self, graph: Graph, recorded: Array) -> None:
        super().__init__(graph.cells.size, {})
        self.graph = graph
        self.kept = graph.kept_for(recorded)
        self._units = np.unique(graph.unit_of[graph.in_order(self.kept)])
        self._written = False

    def recompute_below(self, w: Writer, unknowns: Array, groups: Array, count: int, group: str) -> None:
        """Writes the call that recomputes all that is below the unknowns of one group."""
        owner, stored, _ = self.graph.ancestry.below(unknowns)
        heads = self.graph.unit_of[stored] >= 0
        if heads.any():
            keys = np.unique(groups[owner[heads]] * self.cells + stored[heads])
            keys = keys[np.lexsort((self.graph.level[keys % self.cells], keys // self.cells))]
            starts = w.addresses(self._list(keys % self.cells) + 2 * starts_of(keys // self.cells, count))
            w.line(f"recompute(s, p, a, a[{starts} + {group}], a[{starts} + {group} + 1])")

    def write_check(self, w: Writer) -> None:
        """Recomputing everything also clears the rounding that stepwise updates leave."""
        graph, heads = self.graph, self.graph.in_order(self.kept)
        if heads.size:
            begin = self._list(heads)
            w.line(f"recompute(s, p, a, {w.integer(begin)}, {w.integer(begin + 2 * len(heads))})")
        for plate, _, index, size in doubtful_indices(graph, checked_plates(graph, self.kept)):
            with (
                w.block(f"for j in range({w.integer(len(plate.targets))})", places_of(w, plate.columns, "j")),
                w.block(f"if {w.value(out_of_range(index, size))} > 0.0"),
            ):
                w.line(f"return {FLAWED}")

    def _list(self, heads: Array) -> int:
        if not self._written:
            self._written = True
            self.switch("compute", "s, p, a, j", [self._unit(self.graph.units[k]) for k in self._units])
            self.define(
                "s, p, a, begin, end",
                ["    for i in range(begin, end, 2):", "        compute(a[i], s, p, a, a[i + 1])"],
                "recompute",
            )
        return self.constants.addresses(
            np.column_stack([np.searchsorted(self._units, self.graph.unit_of[heads]), self.graph.row_of[heads]])
        )

    def _unit(self, unit: Plate | Operation) -> str:
        w = self.writer()
        if isinstance(unit, Plate):
            columns = unit.columns.take(slice(None))
            value = precomputed(unit.exprs[0], columns)
            w.places = places_of(w, columns, "j")
            w.line(f"s[{entry(w, unit.targets, 'j')}] = {w.value(value)}")
        else:
            starts, read = w.addresses(unit.starts), f"s[{entry(w, unit.inputs, 'i')}]"
            loop = f"for i in range(a[{starts} + j], a[{starts} + j + 1])"
            if unit.op in REDUCTIONS:
                w.line(f"total = {str(REDUCTIONS[unit.op][1]).replace('inf', 'math.inf')}")
                with w.block(loop):
                    term = read if unit.weights is None else f"times({read}, s[{entry(w, unit.weights, 'i')}])"
                    w.line(f"total = {_COMBINE[unit.op].format(term)}")
                w.line(f"s[{entry(w, unit.targets, 'j')}] = total")
            else:
                length, width = int(unit.starts[1]), w.integer(unit.outputs.shape[1])
                work = w.integer(self.shared_scratch(3 * length))
                with w.block(loop):
                    w.line(f"s[{work} + i - a[{starts} + j]] = {read}")
                w.line(f"of_{unit.op}(s, {work}, {w.integer(length)})")
                with w.block(f"for i in range({width})"):
                    w.line(f"s[a[{w.addresses(unit.outputs)} + j * {width} + i]] = s[{work} + i]")
        return self.define("s, p, a, j", w.lines)


def checked_plates(graph: Graph, kept: Array) -> list[Plate]:
    formulas = [
        unit.take(np.flatnonzero(np.isin(unit.targets, kept))) for unit in graph.units if isinstance(unit, Plate)
    ]
    return [*graph.random, *(plate for plate in formulas if plate.targets.size)]
