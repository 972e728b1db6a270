"""The stage that works out one expression for many rows, in a loop that vectorises.

Gathering and scattering cost more than most arithmetic. So the rows are put in segments, within which as many columns
as possible are one place, which stays in a register, or consecutive places.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    ZERO,
    Expr,
    add,
    call,
    coefficient_and_rest,
    factors_of,
    hoist,
    is_truth,
    mul,
    number,
    substitute,
    symbol,
    terms_of,
    transform,
    walk,
)
from gibbs_core.compile.runtime.maths import plus
from gibbs_core.compile.runtime.native import Reals, independent, inline, native
from gibbs_core.compile.runtime.simd import simd_log
from gibbs_core.emit.columns import datum, precomputed
from gibbs_core.emit.writer import UNBOUNDED, Writer, is_finite
from gibbs_core.gradient.slopes import SlopeWriter, cost_of, is_costly
from gibbs_core.gradient.stages import CALL, NOTHING, Passes, Stage, each
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Columns

SCATTERED = 12  # the cost of gathering a value and scattering its slope
_SEGMENT = 200
_LONG = 3  # rows, from which a loop vectorises
_MANY_LOGS = 128  # rows
_TOTAL = " total"
_SAME, _CONSECUTIVE, _ANYWHERE, _PREVIOUS = range(4)
Adder = Callable[[Mapping[str, str]], None]


def stand_in(part: Expr, number: object) -> Expr:
    return symbol(f"{' finite' if is_finite(part) else UNBOUNDED} {number}")


class Formula(Stage):
    """`moving` has the places of the variables with slopes. Row i goes to `writes[rank[i]]`, or to the log density.

    If `sequential`, a row may read those before it.
    """

    def __init__(
        self, e: Expr, columns: Columns, moving: dict[str, Array], writes: Array = NOTHING, sequential: bool = False
    ) -> None:
        self.size, self.writes, self.sequential = columns.size, writes, sequential
        order, self.starts = np.arange(self.size), np.array([0, self.size])
        if not sequential:
            order, self.starts = _segments(list(moving.values()), self.size, bool(writes.size))
        self.count = self.size if sequential else len(self.starts) - 1
        self.rank, self.columns = np.argsort(order), columns.take(order)
        self.held: dict[Expr, Expr] = {}
        e = precomputed(precomputed(e, self.columns), self.columns)  # the first may leave a column as a power's base
        e = hoist(_fewer_exponentials(e, moving.keys()), moving.keys(), self._hold)
        fixed = (node for node in walk(e) if node.value in self.columns.slots and node.value not in moving)
        self.expr = substitute(e, {node: self._hold(node) for node in fixed})
        self.moving = {name: at[order] for name, at in moving.items()}
        self.kinds = {name: self._kind(at) for name, at in self.moving.items()}
        self.reads = np.concatenate([NOTHING, *moving.values()])

    @property
    def cost(self) -> float:
        scattered = sum(kind == _ANYWHERE for kind in self.kinds.values())
        row = cost_of(self.expr) * (6 if self.sequential else 1) + SCATTERED * scattered
        return CALL + (self.size + 6) * row + _SEGMENT * (len(self.starts) - 2)

    def write(self, passes: Passes) -> None:
        held = {name.value: self._write_held(passes, part) for part, name in self.held.items()}
        if not self.writes.size:
            with passes.forward() as w:
                self._write_total(w, passes, held)
            return
        kept: dict[str, Callable[[], int]] = {}  # slopes that cost more to work out again than to store
        with passes.forward() as w, self._rows(w, passes, held, False):
            w.line(f"v[{self._own(w)}] = latest = {w.value(self.expr)}")
            if is_costly(self.expr) and not self.sequential:
                for name, slope in w.slopes(self.expr, self.moving.keys(), "1.0").items():
                    kept[name] = passes.kernel.reserve(self.size)
                    w.line(f"s[{w.integer(kept[name])} + j] = {slope}")
        with passes.backward() as w, self._rows(w, passes, held, True) as add:
            seed = w.assign(f"g[{self._own(w)}]")
            if _PREVIOUS in self.kinds.values():
                w.line(f"g[{self._own(w)}] = {seed} = {seed} + carried")
            slopes = {name: f"times({seed}, s[{w.integer(at)} + j])" for name, at in kept.items()}
            add(slopes or w.slopes(self.expr, self.moving.keys(), seed))

    def _write_total(self, w: SlopeWriter, passes: Passes, held: Mapping[str, tuple[Callable[[], int], bool]]) -> None:
        """A log that every row has once is taken of several rows' product."""
        parts = [coefficient_and_rest(term) for term in terms_of(self.expr)] if self.size >= _MANY_LOGS else []
        weight, log = next((part for part in parts if _is_plain_log(part[1])), (0, ZERO))
        terms = w.integer(passes.kernel.reserve(self.size if weight else 0))
        with self._rows(w, passes, held, True) as add_row:
            rest = ZERO
            if log.op == "log":
                w.line(f"s[{terms} + j] = {w.value(log.args[0])}")
            elif weight:
                w.line(f"s[{terms} + j] = 1.0 + simd_ratio(0.0, {w.value(add(*log.args))})")
                rest = call("max", *log.args)
            others = (term for term in terms_of(self.expr) if coefficient_and_rest(term) != (weight, log))
            value = w.value(add(*others, number(weight) * rest))
            add_row({_TOTAL: value} | w.slopes(self.expr, self.moving.keys(), "1.0"))
        if weight:
            passes.add(w, f"{w.value(number(weight))} * log_of_product(shifted(s, {terms}), {w.integer(self.size)})")

    def _hold(self, part: Expr) -> Expr:
        return self.held.setdefault(part, stand_in(part, f"held {len(self.held)}"))

    def _kind(self, places: Array) -> int:
        if self.sequential and self.size > 1 and (places[1:] == self.writes[:-1]).all():
            return _PREVIOUS
        return _kind(places, self.starts)

    def _own(self, w: Writer) -> str:
        return f"{w.integer(int(self.writes[0]))} + j"

    def _write_held(self, passes: Passes, part: Expr) -> tuple[Callable[[], int], bool]:
        """Where it is kept, and whether it differs from row to row."""
        columns = self.columns.take(slice(None), part.names)
        varies = any((column != column[0]).any() for column in (columns.slots | columns.data).values())
        columns = columns if varies else columns.take(slice(1))
        at = passes.kernel.reserve(columns.size)
        with passes.held() as w, each(w, columns.size, passes.places(w, columns)):
            w.line(f"s[{w.integer(at)} + j] = {w.value(part)}")
        return at, varies

    @contextmanager
    def _rows(
        self, w: SlopeWriter, passes: Passes, held: Mapping[str, tuple[Callable[[], int], bool]], adding: bool
    ) -> Iterator[Adder]:
        """The loop over j. It gives what adds a row's slopes to `g`."""
        for name, (at, varies) in held.items():
            w.places[name] = w.assign(f"s[{w.integer(at)}]") if not varies else f"s[{w.integer(at)} + j]"
        w.places |= {name: partial(datum, w, x, "j") for name, x in self.columns.data.items()}
        if len(self.starts) == 2:
            w.line("first, last = " + ("begin, end" if self.sequential else f"0, {w.integer(self.size)}"))
            yield from self._segment(w, passes, adding)
        else:
            with w.block("for k in range(begin, end)"):
                w.line(f"first, last = a[{(starts := w.addresses(self.starts))} + k], a[{starts} + k + 1]")
                yield from self._segment(w, passes, adding)

    def _segment(self, w: SlopeWriter, passes: Passes, adding: bool) -> Iterator[Adder]:
        firsts, taken = self.starts[:-1], NOTHING
        lines: dict[str, str] = {}
        after, scatters = [], []

        def spare() -> str:
            return w.integer(passes.kernel.reserve(int(np.diff(self.starts).max())))

        def summed(name: str, into: str) -> None:
            if self.sequential or self.size < _LONG:
                lines[name] = f"{(total := w.assign('0.0'))} += {{}}"
                after.append(f"{into} += {total}")
            else:
                total, terms = w.assign("0.0"), spare()
                lines[name] = f"{total} = gather({total}, s, {terms} + j - first, {{}})"
                after.append(f"{into} += gathered({total}, s, {terms}, last - first)")

        if not self.writes.size:
            summed(_TOTAL, f"s[{w.integer(passes.total)}]")
        for name, places in self.moving.items():
            kind = self.kinds[name]
            if kind in (_SAME, _CONSECUTIVE):
                offsets = places[firsts] - (firsts if kind == _CONSECUTIVE else 0)
                at = w.integer(int(offsets[0])) if len(firsts) == 1 else w.assign(f"a[{w.addresses(offsets)} + k]")
            else:
                table = w.addresses(places)
            if kind == _SAME:
                w.places[name] = w.assign(f"v[{at}]")
                if adding:
                    summed(name, f"g[{at}]")
                continue
            at = f"{at} + j" if kind == _CONSECUTIVE else f"a[{table} + j]"
            w.places[name], lines[name] = f"v[{at}]", f"g[{at}] += {{}}"
            if kind == _PREVIOUS:
                w.line("carried = 0.0" if adding else f"latest = v[a[{table} + first]]")
                w.places[name], lines[name] = w.places[name] if adding else "latest", "carried = {}"
                after.append(f"g[a[{table} + first]] += carried")
            elif adding and not self.sequential and self.size >= _LONG:
                if kind == _CONSECUTIVE and not np.isin(places, taken).any():
                    taken = np.concatenate([taken, distinct(places)])
                else:  # rows in one vector might add to the same place
                    lines[name] = f"{(slope := f's[{spare()} + j - first]')} = {{}}"
                    scatters.append(f"g[{at}] += {slope}")

        def add(slopes: Mapping[str, str]) -> None:
            for name, line in lines.items():
                w.line(line.format(slopes.get(name, "0.0")))

        if self.sequential:
            loop = "range(last - 1, first - 1, -1)" if adding else "range(first, last)"
        else:
            loop = "range(1)" if self.size == 1 else "range(first, last)"
        if wide := self.size >= _LONG and not self.sequential:
            ample = self.size >= 64 * len(firsts) and is_costly(self.expr)
            loop = "interleaved(first, last)" if ample else "independent(first, last)"
        with w.loop(f"for j in {loop}", {}, 8 * wide):
            yield add
        if scatters:
            with w.block("for j in range(first, last)"):
                for line in scatters:
                    w.line(line)
        for line in after if adding else ():
            w.line(line)


def _is_plain_log(e: Expr) -> bool:
    """log x, or log(1 + exp x)."""
    return (e.op == "log" and not is_truth(e.args[0])) or (e.op == "_log_add" and e.args[0] == ZERO)


def _fewer_exponentials(e: Expr, moving: Set[str]) -> Expr:
    """exp(a) exp(b) is exp(a + b), unless they are needed apart as well."""

    def rule(node: Expr) -> Expr:
        powers = [f for f in factors_of(node) if f.op == "exp" and f.names & moving]
        if len(powers) < 2:
            return node
        return mul(call("exp", add(*(f.args[0] for f in powers))), *(f for f in node.args if f not in powers))

    return min(e, transform(e, rule), key=cost_of)


def _kind(places: Array, starts: Array) -> int:
    steps = np.delete(np.diff(places), starts[1:-1] - 1)
    return _SAME if not steps.any() else _CONSECUTIVE if (steps == 1).all() else _ANYWHERE


def _segments(columns: list[Array], size: int, read_later: bool) -> tuple[Array, Array]:
    """The cheapest order of the rows, and where its segments start. Another order may cost its readers a gather."""
    few, options = size // 12, []
    for key in (np.zeros(size), *(column for column in columns if 1 < len(distinct(column)) <= few)):
        order = np.argsort(key, kind="stable")
        cuts = np.diff(key[order]) != 0
        breaks = [own for column in columns if (own := np.diff(column[order]) != 1).sum() <= few]
        for cut in (cuts, np.any([cuts, *breaks], axis=0)):
            options.append((order, np.concatenate([[0], np.flatnonzero(cut) + 1, [size]])))

    def cost(option: tuple[Array, Array]) -> int:
        order, starts = option
        scattered = sum(_kind(column[order], starts) == _ANYWHERE for column in columns)
        return SCATTERED * size * (scattered + int(read_later and (np.diff(order) < 0).any())) + _SEGMENT * len(starts)

    return min(options, key=cost)


@native
def log_of_product(x: Reals, count: int) -> float:
    """Eight at a time, unless that may overflow or underflow, or hide a negative one."""
    n, total, strays = count >> 3, 0.0, 0
    for i in independent(0, 8 * n):
        strays += int(not (x[i] > 1e-35) & (x[i] < 1e35))
    n = 0 if strays else n
    for i in independent(0, n):
        low = (x[i] * x[i + n]) * (x[i + 2 * n] * x[i + 3 * n])
        total = plus(total, simd_log(low * ((x[i + 4 * n] * x[i + 5 * n]) * (x[i + 6 * n] * x[i + 7 * n]))))
    for i in independent(8 * n, count):
        total = plus(total, simd_log(x[i]))
    return total


@inline
def gather(total: float, s: Reals, at: int, term: float) -> float:
    """A long sum stays in a register. But where a kernel's sums keep their order, that would hold the loop up."""
    return plus(total, term)


@inline
def gather_in_order(total: float, s: Reals, at: int, term: float) -> float:
    """So there each term is stored, for `gathered_in_order` to add."""
    s[at] = term
    return total


@inline
def gathered(total: float, s: Reals, first: int, count: int) -> float:
    return total


@native
def gathered_in_order(total: float, s: Reals, first: int, count: int) -> float:
    for i in independent(first, first + count):
        total = plus(total, s[i])
    return total
