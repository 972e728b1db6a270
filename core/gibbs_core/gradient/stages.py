"""The steps of an objective, and the passes that run them.

Stages work on `v`, a vector of values in scratch space, and on `g`, which has the log density's slope in each. The
state itself is only read, once a sweep.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr
from gibbs_core.emit.columns import datum
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Places, Writer
from gibbs_core.gradient.slopes import SlopeWriter
from gibbs_core.model.order import runs
from gibbs_core.model.plates import STATE, Columns

NOTHING = np.zeros(0, np.int64)
CALL = 60  # the cost of entering a stage, in the units of `slopes.cost_of`


class NoGradient(Exception):
    """The moving nodes reach something that no stage differentiates."""


class Stage(ABC):
    """It `reads` and `writes` places in `v`. One that writes none adds to the log density, and always runs.

    Its functions take `begin` and `end`, which are 0 and `count` unless it is part of a recursion.
    """

    reads: Array = NOTHING
    writes: Array = NOTHING
    count = 1

    @property
    def cost(self) -> float:
        return CALL + 15 * len(self.reads)

    @abstractmethod
    def write(self, passes: Passes) -> None: ...


class Passes:
    """The calls that make up each pass. `held` runs once a sweep, for what does not depend on the moving nodes."""

    def __init__(self, kernel: KernelWriter, size: int) -> None:
        self.kernel, self.size = kernel, size
        self.values, self.adjoints, self.total = kernel.reserve(size), kernel.reserve(size), kernel.reserve(1)
        self.calls: dict[str, list[tuple[str, Stage]]] = {"held": [], "forward": [], "backward": []}
        self._stage: Stage

    def include(self, stage: Stage) -> None:
        self._stage = stage
        stage.write(self)

    def held(self) -> AbstractContextManager[SlopeWriter]:
        return self._function("held")

    def forward(self) -> AbstractContextManager[SlopeWriter]:
        return self._function("forward")

    def backward(self) -> AbstractContextManager[SlopeWriter]:
        return self._function("backward")

    def add(self, w: Writer, term: str) -> None:
        """To the log density."""
        w.line(f"s[{w.integer(self.total)}] += {term}")

    def writer(self) -> SlopeWriter:
        w = SlopeWriter(self.kernel.constants, self.kernel.graph, ())
        w.line(f"v, g = shifted(s, {w.integer(self.values)}), shifted(s, {w.integer(self.adjoints)})")
        return w

    def run(self, w: Writer, kind: str, only: Sequence[Stage] | None = None) -> None:
        for name, stage in self.calls[kind][:: -1 if kind == "backward" else 1]:
            if only is None or stage in only:
                w.line(f"{name}(s, p, a, 0, {w.integer(stage.count)})")

    def evaluation(self) -> str:
        """Names a function of (s, p, a) that returns the log density, and leaves its slopes in `g`."""
        w = self.writer()
        w.line(f"fill(g, 0, {w.integer(self.size + 1)}, 0.0)")  # and the total, which comes next
        self.run(w, "forward")
        self.run(w, "backward")
        w.line(f"return s[{w.integer(self.total)}]")
        return self.kernel.define("gradient", "s, p, a", w.lines)

    def places(self, w: Writer, columns: Columns) -> Places:
        """For reading row j from the state. An address past its cells is a place in `v`."""
        cells, places = self.kernel.cells, {STATE.value: lambda: "s"}
        for name, at in columns.slots.items():
            vector, at = ("v", at - cells) if at[0] >= cells else ("s", at)
            places[name] = lambda vector=vector, at=at: f"{vector}[{index(w, at)}]"  # type: ignore[misc]
        return places | {name: partial(datum, w, x, "j") for name, x in columns.data.items()}

    @contextmanager
    def _function(self, kind: str) -> Iterator[SlopeWriter]:
        yield (w := self.writer())
        self.calls[kind].append((self.kernel.define(kind, "s, p, a, begin, end", w.lines), self._stage))


def index(w: Writer, places: Array) -> str:
    """Of row j."""
    steps = np.diff(places)
    if not steps.any():
        return w.integer(int(places[0]))
    return f"{w.integer(int(places[0]))} + j" if (steps == 1).all() else f"a[{w.addresses(places)} + j]"


def each(w: Writer, count: int, places: Places) -> AbstractContextManager[None]:
    """A loop over j, whose turns share no memory."""
    return w.loop(f"for j in independent(0, {w.integer(count)})" if count > 3 else _few(w, count), places, 2 * count)


def _few(w: Writer, count: int) -> str:
    return "for j in range(1)" if count == 1 else f"for j in range({w.integer(count)})"


@dataclass(eq=False)
class Held(Stage):
    """Values that stay the same through a move: each a number in `start`, plus the rows of `sums` that go to it."""

    writes: Array = field()
    start: Array
    sums: list[tuple[Expr, Columns, Array]]
    cost = 0

    def write(self, passes: Passes) -> None:
        with passes.held() as w:
            with w.block(_few(w, len(self.writes))):
                w.line(f"v[{index(w, self.writes)}] = {datum(w, self.start, 'j')}")
            for e, columns, into in self.sums:
                with w.block(_few(w, columns.size), passes.places(w, columns)):
                    w.line(f"v[{index(w, self.writes[into])}] += {w.value(e)}")


@dataclass(eq=False)
class Picked(Stage):
    """Each row takes `table[choice]`, where the choice depends only on nodes that are held."""

    writes: Array = field()
    table: Array
    choice: Expr
    columns: Columns

    def __post_init__(self) -> None:
        self.reads = self.table

    @property
    def cost(self) -> float:
        return CALL + 15 * len(self.writes)

    def write(self, passes: Passes) -> None:
        chosen, count = passes.kernel.reserve(len(self.writes)), len(self.writes)
        with passes.held() as w, w.block(_few(w, count), passes.places(w, self.columns)):
            w.line(f"s[{w.integer(chosen)} + j] = a[{w.addresses(self.table)} + int({w.value(self.choice)})]")
        for function, line in ((passes.forward, "v[{0}] = v[{1}]"), (passes.backward, "g[{1}] += g[{0}]")):
            with function() as w, w.block(_few(w, count)):
                w.line(line.format(index(w, self.writes), f"int(s[{w.integer(chosen)} + j])"))


@dataclass(eq=False)
class Recursion(Stage):
    """Stages that read each other. Their rows run in the order of their `levels`."""

    members: list[Stage]
    levels: list[Array]

    def __post_init__(self) -> None:
        self.reads = np.concatenate([member.reads for member in self.members])
        self.writes = np.concatenate([member.writes for member in self.members])
        which = np.repeat(np.arange(len(self.members)), [member.count for member in self.members])
        order = np.argsort(np.concatenate(self.levels), kind="stable")
        which, rows = which[order], np.concatenate([np.arange(member.count) for member in self.members])[order]
        self._runs = np.array([(which[run][0], rows[run][0], rows[run][-1] + 1) for run in runs(which)])

    @property
    def cost(self) -> float:
        return sum(member.cost for member in self.members) + CALL * len(self._runs)

    def write(self, passes: Passes) -> None:
        for member in self.members:
            passes.include(member)
        for kind, table in (("forward", self._runs), ("backward", self._runs[::-1])):
            w, calls = passes.kernel.writer(), passes.calls[kind]
            with w.block(f"for i in range({(at := w.addresses(table))}, {at} + {w.integer(table.size)}, 3)"):
                for name, member in (call for call in calls if call[1] in self.members):
                    with w.block(f"if a[i] == {self.members.index(member)}"):
                        w.line(f"{name}(s, p, a, a[i + 1], a[i + 2])")
            calls[:] = [call for call in calls if call[1] not in self.members]
            calls.append((passes.kernel.define(kind, "s, p, a, begin, end", w.lines), self))
