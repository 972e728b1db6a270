"""A few counts move at once, by a random multiple of one direction, and Metropolis's rule decides.

Counts that a sum ties together cannot move alone, or not far. These moves keep the sum (Diaconis and Sturmfels 1998).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, add, hoist, symbol, terms_of
from gibbs_core.compile.runtime.native import Integers, Reals, Words, inline
from gibbs_core.compile.runtime.standard import standard_uniform
from gibbs_core.derive.directions import Directions, directions_of
from gibbs_core.emit.columns import places_of, precomputed
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import UNBOUNDED, Places, Writer, is_finite
from gibbs_core.model.plates import STATE, Plate
from gibbs_core.updates.metropolis import accept, propose
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

_FEWEST_TRIES = 8  # in a sweep


@dataclass(frozen=True, eq=False)
class Exchange(Update):
    directions: Directions

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        if directions := directions_of(draft.graph, draft.free, draft.forward):
            yield cls(directions)

    @property
    def addresses(self) -> Array:
        return np.unique([at for steps in self.directions.steps for at in steps])

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.addresses)

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        directions, ranges, moved = self.directions, kernel.graph.ranges, self.addresses
        changes = np.zeros(kernel.cells, bool)
        changes[moved] = changes[kernel.graph.ancestry.below(moved)[1]] = True
        rows = np.array([row for own in directions.rows for row in own], np.int64).reshape(-1, 2)
        used, rows[:, 0] = np.unique(rows[:, 0], return_inverse=True)
        height = self._height(w, kernel, [directions.plates[k] for k in used], changes)
        entries = np.array(
            [e for own in zip(directions.steps, directions.follow, strict=True) for s in own for e in s.items()]
        )
        lengths = [
            [len(s) + len(f) for s, f in zip(directions.steps, directions.follow, strict=True)],
            map(len, directions.rows),
        ]
        starts = np.column_stack([np.cumsum([0, *own]) for own in lengths])
        counted = np.isin(entries[:, 0], moved)[:, None]
        ends = np.where(counted, np.column_stack([ranges.low, ranges.high])[entries[:, 0]], [-np.inf, np.inf])
        tables = ", ".join([*map(w.addresses, (starts, entries, rows)), w.array(lambda _: ends)])
        count, tries = len(directions.steps), max(len(moved), _FEWEST_TRIES)
        sizes = ", ".join(map(w.integer, (count, tries, kernel.tuning(self, count))))
        w.line(f"exchange({height}, {self._refresher(kernel)}, s, p, a, rng, sweep, ({tables}), {sizes})")

    def describe(self, moment: Moment) -> StepView:
        why = (
            "A few at a time, counts trade so that their sum stays as it is, or a whole cohort gains or loses members. "
            "Each trade is accepted or not by Metropolis's rule."
        )
        return joint_view(moment, "Moved along their sums: {}", "", why)

    def _height(self, outer: Writer, kernel: KernelWriter, plates: list[Plate], changes: Array) -> str:
        """Of the rows listed in a stretch of `a`."""
        w = kernel.writer()
        w.line("total = 0.0")
        with w.block("for i in range(begin, end, 2)"):
            w.line("j = a[i + 1]")
            for number, plate in enumerate(plates):
                log, places = _with_held_parts(plate, changes, outer, w, kernel)
                with w.block(f"if a[i] == {number}", places):
                    w.line(f"total += {w.value(log)}")
        w.line("return total")
        return kernel.define("height", "s, p, a, begin, end", w.lines)

    def _refresher(self, kernel: KernelWriter) -> str:
        """Recomputes the stored nodes below direction k, if any of them is more than a sum."""
        w, directions = kernel.writer(), self.directions
        pairs = [(k, at) for k in np.flatnonzero(directions.opaque) for at in directions.steps[k]]
        if pairs:
            with w.block(f"if k <= {w.integer(int(pairs[-1][0]))}"):
                kernel.recompute_below(w, *np.array(pairs).T)
        return kernel.define("refresh", "s, p, a, k", w.lines)


def _with_held_parts(
    plate: Plate, changes: Array, outer: Writer, w: Writer, kernel: KernelWriter
) -> tuple[Expr, Places]:
    """The log of row j, for `w`. What no count changes is worked out first by `outer`, and left in scratch."""
    columns, held, places = plate.columns.take(slice(None)), dict[Expr, Expr](), {}
    moving = {name for name, at in columns.slots.items() if changes[at].any()} | {STATE.value}

    def hold(part: Expr) -> Expr:
        if part.names <= columns.data.keys() or part.names <= kernel.graph.parameter_names:
            return part
        return held.setdefault(part, symbol(f"{' finite' if is_finite(part) else UNBOUNDED} {len(held)}"))

    log = add(*(term for f in plate.factors for term in terms_of(f.log) if term.names & moving))
    log = precomputed(hoist(log, moving, hold), columns)
    for part, name in held.items():
        own = columns.take(slice(None), part.names)
        varies = any(np.ptp(column) for column in (own.slots | own.data).values())
        at = kernel.reserve(size := own.size if varies else 1)
        with outer.loop(f"for j in range({outer.integer(size)})", places_of(outer, own, "j"), size):
            outer.line(f"s[{outer.integer(at)} + j] = {outer.value(part)}")
        places[name.value] = f"s[{w.integer(at)} + j]" if varies else f"s[{w.integer(at)}]"
    return log, places_of(w, columns, "j") | places


@inline
def exchange(
    height: Callable[[Reals, Reals, Integers, int, int], float],
    refresh: Callable[[Reals, Reals, Integers, int], None],
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    tables: tuple[int, int, int, int],
    count: int,
    tries: int,
    steps: int,
) -> None:
    """The tables have where each direction's entries and rows start, each entry's address and step, the rows, and each
    entry's range. The directions that are tried are spread evenly, from a random first one.
    """
    starts, entries, rows, ends = tables
    offset = standard_uniform(rng)
    for turn in range(tries):
        k = min(int((turn + offset) * count / tries), count - 1)
        first, last = a[starts + 2 * k], a[starts + 2 * k + 2]
        begin, end = rows + 2 * a[starts + 2 * k + 1], rows + 2 * a[starts + 2 * k + 3]
        jump, inside, ratio = propose(rng, 0.0, min(s[steps + k], 1e12), True), True, -math.inf
        for i in range(first, last):
            new = s[a[entries + 2 * i]] + jump * a[entries + 2 * i + 1]
            inside &= not (new < p[ends + 2 * i] or new > p[ends + 2 * i + 1])
        if inside:
            before = height(s, p, a, begin, end)
            _shift(s, a, entries + 2 * first, entries + 2 * last, jump)
            refresh(s, p, a, k)
            ratio = height(s, p, a, begin, end) - before
        if not accept(rng, s, sweep, ratio, steps + k) and inside:
            _shift(s, a, entries + 2 * first, entries + 2 * last, -jump)
            refresh(s, p, a, k)


@inline
def _shift(s: Reals, a: Integers, begin: int, end: int, jump: float) -> None:
    for i in range(begin, end, 2):
        s[a[i]] += jump * a[i + 1]
