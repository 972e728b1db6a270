"""What the updates of one kernel share: the layout of `s`, the constants, and the stored nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from gibbs_core.algebra.conditions import as_read
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, call, either, number, walk
from gibbs_core.compile.protocol import FLAWED, LONG_SOURCE, length_of
from gibbs_core.compile.runtime.native import inline, instruction
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.columns import cell, each_row, places_of, precomputed, stretch
from gibbs_core.emit.constants import Constants
from gibbs_core.emit.shorts import ShortCopies
from gibbs_core.emit.writer import FOLDS, Spike, Writer
from gibbs_core.model.cells import ONE_AT, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct, runs
from gibbs_core.model.plates import Columns, Operation, Plate

_MUCH_DATA = 20_000  # factors
_LONG_ROW = 16
_IN_ORDER = "plus = plus_in_order; gather = gather_in_order; gathered = gathered_in_order\n"


def doubtful_indices(graph: Graph, plates: list[Plate]) -> Iterator[tuple[Plate, Expr, Expr, int]]:
    """Each random index that the ranges cannot prove to be in range: its plate, its pick, itself and its limit."""
    for plate in plates:
        facts = graph.ranges.facts(plate.columns, plate.exprs)
        for pick in dict.fromkeys(node for e in plate.exprs for node in walk(e) if node.op == "pick"):
            for index, (_, size) in zip(pick.args[2:], pick.value[1], strict=True):
                if not (facts.integer(index) and facts.range(index)[0] >= 1 and facts.range(index)[1] <= size):
                    yield plate, pick, index, size


def out_of_range(index: Expr, size: int) -> Expr:
    return either(call("<", index, number(1)), call(">", index, number(size)), call(">", index, call("floor", index)))


class KernelWriter:
    """`s` holds the graph's cells, the last proposal, tuned values, and scratch space."""

    def __init__(self, graph: Graph, recorded: Array) -> None:
        self.graph, self.cells, self.constants = graph, graph.cells.size, Constants()
        self.kept = graph.kept_for(recorded)
        self.recorded = recorded
        self.moved_always = np.zeros(self.cells, bool)  # by an update that no other stands in for
        self.spikes: list[Spike] = []
        self.functions: list[str] = []
        self.reusable: dict[object, str] = {}  # the names of functions, by what they were written for
        self.tuned = self.reserved = self._scratch = self._shared = self._private = 0
        self.reports: dict[object, Callable[[], int]] = {}
        self._tuning: dict[object, int] = {}
        self._units = np.unique(graph.unit_of[graph.in_order(self.kept)])
        self._written = False

    @property
    def scratch(self) -> int:
        return self._scratch + self._shared + self._private

    @property
    def source(self) -> str:
        """With much data, sampling outlasts any compiling, and sums that may be reordered are worth the wait."""
        text = "\n\n".join(self.functions)
        if length_of(text) > LONG_SOURCE and len(self.graph.factor_nodes) < _MUCH_DATA:
            return _IN_ORDER + text
        return text

    def writer(self) -> Writer:
        return Writer(self.constants, self.graph, self.spikes)

    def tuning(self, key: object, count: int = 1) -> int:
        """The address of values that start at 1, and that may change only while tuning lasts."""
        if key not in self._tuning:
            self._tuning[key], self.tuned = self.cells + 1 + self.tuned, self.tuned + count
        return self._tuning[key]

    def reserve(self, size: int) -> Callable[[], int]:
        """Scratch space for the update being written. Its address is known only at the end."""
        offset, self.reserved = self.reserved, self.reserved + size
        self._scratch = max(self._scratch, self.reserved)
        return lambda: self.cells + 1 + self.tuned + offset

    def shared_scratch(self, size: int) -> Callable[[], int]:
        """Space for a function that any update may call, and that calls no other."""
        self._shared = max(self._shared, size)
        return lambda: self.cells + 1 + self.tuned + self._scratch

    def private_scratch(self, size: int) -> Callable[[], int]:
        """Space that lasts from one sweep to the next. It may only save work, since no checkpoint holds it."""
        offset, self._private = self._private, self._private + size
        return lambda: self.cells + 1 + self.tuned + self._scratch + self._shared + offset

    def report(self, update: object, size: int) -> Callable[[], int]:
        """Space in which an update tells a replay what it did. The path never depends on it."""
        self.reports[update] = self.private_scratch(size)
        return self.reports[update]

    def excess(self, nodes: Nodes, side: int) -> Array:
        """The cells in which these nodes keep their excess at one end. See `Spike`."""
        return self.tuning((nodes, side), len(nodes.addresses)) + np.arange(len(nodes.addresses))

    def add_spikes(self, nodes: Nodes) -> None:
        for side, end in enumerate(nodes.spikes):
            if end is not None:
                if not (spike := next((spike for spike in self.spikes if spike.end == end), None)):
                    self.spikes.append(spike := Spike(end, np.full(self.cells, ONE_AT)))
                spike.cells[nodes.addresses] = self.excess(nodes, side)

    def define(self, kind: str, arguments: str, lines: Sequence[str], unique: bool = False) -> str:
        name = kind if unique else f"{kind}_{len(self.functions)}"
        self.functions.append("\n".join([f"def {name}({arguments}):", *(lines or ["    pass"]), ""]))
        return name

    def switch(self, name: str, arguments: str, cases: Sequence[str]) -> None:
        body = [f"    if which == {i}:\n        return {case}({arguments})" for i, case in enumerate(cases[:-1])]
        self.define(name, f"which, {arguments}", [*body, f"    return {cases[-1]}({arguments})"], unique=True)

    def recompute_below(
        self, w: Writer, instances: Array, unknowns: Array, k: str = "k", in_turn: bool = False
    ) -> None:
        """Writes the call that recomputes all that is below the unknowns that instance `k` moves.

        If they are drawn `in_turn`, parents first, a stored node waits for the last of those above it.
        """
        owner, stored, _ = self.graph.ancestry.below(unknowns)
        heads = self.graph.unit_of[stored] >= 0
        if in_turn:
            levels, last = self.graph.level[self.graph.node_of[unknowns]][owner], np.zeros(self.cells, np.int64)
            np.maximum.at(last, stored, levels)
            heads &= levels == last[stored]
        if heads.any():
            keys = distinct(instances[owner[heads]] * self.cells + stored[heads])
            keys = keys[np.lexsort((self.graph.level[keys % self.cells], keys // self.cells))]
            starts = starts_of(keys // self.cells, int(instances.max()) + 1)
            w.line(f"recompute(s, p, a, {stretch(w, self._list(keys % self.cells) + 2 * starts, k)})")

    def write_check(self, w: Writer, shorts: ShortCopies) -> None:
        """Recomputing everything also clears the rounding that stepwise updates leave."""
        graph, heads = self.graph, self.graph.in_order(self.kept)
        for part in runs(graph.level[heads], graph.unit_of[heads]) if graph.lattices else [slice(None)]:
            self._recompute(w, heads[part], shorts)
        for flaw in graph.flaws:
            if not flaw.condition.names <= graph.parameter_names:
                w.places |= places_of(w, graph.scalars, "0")
                with w.block(f"if {w.value(flaw.condition)} > 0.0"):
                    w.line(f"return {FLAWED}")
        faults = [(plate, flaw.condition) for plate in graph.random for flaw in plate.flaws]
        doubtful = doubtful_indices(graph, checked_plates(graph, self.kept))
        for plate, fault in faults + [(plate, out_of_range(index, size)) for plate, _, index, size in doubtful]:
            with each_row(w, plate), w.block(f"if {w.value(fault)} > 0.0"):
                w.line(f"return {FLAWED}")

    def _recompute(self, w: Writer, heads: Array, shorts: ShortCopies) -> None:
        """A whole plate, as of the terms of a lattice's energy, has a loop of its own."""
        graph = self.graph
        unit = graph.units[graph.unit_of[heads[0]]] if graph.lattices and heads.size else None
        if isinstance(unit, Plate) and len(unit.targets) == len(heads) > 1:
            with w.block(f"for j in range({w.integer(len(heads))})"):
                self._formula(w, unit)
        elif heads.size and not (isinstance(unit, Operation) and shorts.write_sum(unit)):
            begin = self._list(heads)
            w.line(f"recompute(s, p, a, {w.integer(begin)}, {w.integer(begin + 2 * len(heads))})")

    def _list(self, heads: Array) -> int:
        """`recompute(s, p, a, begin, end)` works through pairs of a unit and a row in `a`."""
        if not self._written:
            self._written = True
            self.switch("compute", "s, p, a, j", [self._unit(self.graph.units[k]) for k in self._units])
            lines = ["    for i in range(begin, end, 2):", "        compute(a[i], s, p, a, a[i + 1])"]
            self.define("recompute", "s, p, a, begin, end", lines, unique=True)
        return self.constants.addresses(
            np.column_stack([np.searchsorted(self._units, self.graph.unit_of[heads]), self.graph.row_of[heads]])
        )

    def _unit(self, unit: Plate | Operation) -> str:
        w = self.writer()
        if isinstance(unit, Plate):
            self._formula(w, unit)
        else:
            self._operation(w, unit)
        return self.define("stored", "s, p, a, j", w.lines)

    def _formula(self, w: Writer, plate: Plate) -> None:
        columns = plate.columns.take(slice(None))
        value = precomputed(plate.exprs[0], columns)
        w.places = places_of(w, columns, "j")
        result = w.value(value)
        for leaf in undefinable_leaves(self.graph, plate.columns, plate.exprs):
            result = w.assign(f"unless_undefined({result}, {w.value(leaf)})")
        w.line(f"{cell(w, plate.targets, 'j')} = {result}")

    def _operation(self, w: Writer, unit: Operation) -> None:
        starts, read = w.addresses(unit.starts), cell(w, unit.inputs, "i")
        loop = f"for i in range(a[{starts} + j], a[{starts} + j + 1])"
        if unit.op in FOLDS:
            empty, combine = FOLDS[unit.op]
            w.line(f"total = {empty}")
            with _each_term(w, unit, loop) as reads:
                whole = self.graph.lattices and self.graph.ranges.integer[unit.inputs].all()
                plain = unit.weights is None or (whole and self.graph.ranges.integer[unit.weights].all())
                term = " * ".join(reads) if plain else f"times({', '.join(reads)})"
                w.line(f"total = {combine}(total, {term})")
            if self.graph.undefinable[unit.inputs].any():
                with w.block(loop):
                    w.line(f"total = unless_undefined(total, {read})")
            w.line(f"{cell(w, unit.targets, 'j')} = total")
        else:
            length, width = int(unit.starts[1]), w.integer(unit.outputs.shape[1])
            work = w.integer(self.shared_scratch(3 * length))
            with w.block(loop):
                w.line(f"s[{work} + i - a[{starts} + j]] = {read}")
            w.line(f"of_{unit.op}(s, {work}, {w.integer(length)})")
            with w.block(f"for i in range({width})"):
                w.line(f"s[a[{w.addresses(unit.outputs)} + j * {width} + i]] = s[{work} + i]")


@contextmanager
def _each_term(w: Writer, unit: Operation, loop: str) -> Iterator[list[str]]:
    """Gives what item i reads. A sum over a lattice goes a row at a time, since along each it vectorises."""
    columns = [at for at in (unit.inputs, unit.weights) if at is not None]
    moving = [at for at in columns if at.size and np.ptp(at)]
    rows = (
        runs(*(at - np.arange(len(at)) for at in moving))
        if w.graph.lattices and len(unit.targets) == 1 and moving
        else []
    )
    if not 0 < _LONG_ROW * len(rows) <= len(unit.inputs):
        reads = [_along_row(w, unit, at) for at in columns]
        with w.block(loop):
            yield reads
        return
    starts = np.array([row.start for row in rows])
    with w.block(f"for row in range({w.integer(len(rows))})"):
        reads = [
            f"s[{w.assign(f'a[{w.addresses(at[starts] - starts)} + row]')} + i]" if np.ptp(at) else cell(w, at, "i")
            for at in columns
        ]
        with w.block(f"for i in interleaved({stretch(w, np.append(starts, len(unit.inputs)), 'row')})"):
            yield reads


def _along_row(w: Writer, unit: Operation, addresses: Array) -> str:
    """Item i of instance j. Where each instance's are consecutive, as in a matrix's row, the loop vectorises."""
    origins = addresses - np.arange(len(addresses))
    if np.diff(unit.starts).all() and (origins == np.repeat(origins[unit.starts[:-1]], np.diff(unit.starts))).all():
        return f"s[{w.assign(f'a[{w.addresses(origins[unit.starts[:-1]])} + j]')} + i]"
    return cell(w, addresses, "i")


def undefinable_leaves(graph: Graph, columns: Columns, exprs: Sequence[Expr]) -> list[Expr]:
    return [as_read(leaf, exprs) for leaf, at in columns.leaves(exprs) if graph.undefinable[at].any()]


@inline
def unless_undefined(value: float, x: float) -> float:
    """A comparison would otherwise turn an undefined prediction into a 0."""
    return value if x == x else x


@instruction("fadd double {0}, {1}")
def plus_in_order(total: float, term: float) -> float:
    return total + term


def checked_plates(graph: Graph, kept: Array) -> list[Plate]:
    formulas = [
        unit.take(np.flatnonzero(np.isin(unit.targets, kept))) for unit in graph.units if isinstance(unit, Plate)
    ]
    return [*graph.random, *(plate for plate in formulas if plate.targets.size)]
