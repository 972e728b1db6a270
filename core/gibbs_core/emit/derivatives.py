"""The source that fills in a block's gradient g and precision Q, by one loop over each plate that it reaches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from gibbs_core.algebra.derivative import derivative
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, ZERO, Expr, add, call, factors_of, mul, substitute, symbol, terms_of, walk
from gibbs_core.compile.runtime.cholesky import place_of
from gibbs_core.compile.runtime.maths import plus
from gibbs_core.compile.runtime.native import Integers, Reals, native
from gibbs_core.derive.blocks import Block, BlockPlate, Directions, touched
from gibbs_core.derive.likeness import alike, hashed
from gibbs_core.emit.columns import cell, datum, each_row, entry, places_of, precomputed, stretch
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import UNBOUNDED, Writer, is_finite
from gibbs_core.model.cells import CONSTANT, starts_of
from gibbs_core.model.plates import STATE, Columns, Plate

_UNROLLED = 12  # entries in a row, up to which each of their products gets a line of its own
_LONG_GROUP = 24  # rows, on average, which make a loop of their own worth while
_FEWEST_MERGED = 64  # rows
_MOST_PRODUCTS = 5_000_000  # that are held at once


def write_derivatives(kernel: KernelWriter, block: Block, reaches: Iterable[BlockPlate] | None = None) -> str:
    """Names a function that does so for part k, from these of its plates or from all. It returns 0.

    Two updates of one block share it, unless it uses the first one's scratch space.
    """
    key, reserved = (block, block.reaches if reaches is None else tuple(reaches)), kernel.reserved
    name = kernel.reusable.get(key) or _function(kernel, *key, True)
    if kernel.reserved == reserved:
        kernel.reusable[key] = name
    return name


def write_gradient(kernel: KernelWriter, block: Block, reaches: Iterable[BlockPlate], adding: bool = False) -> str:
    """Names a function that leaves Q alone, and returns these plates' log density. It may be `adding` to what g has."""
    return _function(kernel, block, reaches, False, adding)


def write_height(kernel: KernelWriter, addresses: Array, forward: Array) -> str:
    """Names a function that gives the log density, but for the terms that these unknowns do not change."""
    w, graph = kernel.writer(), kernel.graph
    changes = np.zeros(graph.cells.size, bool)
    changes[addresses] = changes[graph.ancestry.below(addresses)[1]] = True
    w.line("total = 0.0")
    for plate in touched(graph, changes, forward):
        leaves = [leaf for leaf, at in plate.columns.leaves(f.log for f in plate.factors) if changes[at].any()]
        moving = frozenset().union(*(leaf.names for leaf in leaves))
        log = add(*(t for f in plate.factors for t in terms_of(f.log) if t.names & moving))
        if merged := _distinct(plate):
            plate, log = merged[0], merged[2] * log
        log = precomputed(log, plate.columns)
        _hoist(w, plate.columns, [log])
        with each_row(w, plate, vectorised=True):
            w.line(f"total = plus(total, {w.value(log)})")
    w.line("return total")
    return kernel.define("height", "s, p, a", w.lines)


def _distinct(plate: Plate) -> tuple[Plate, Array, Expr] | None:
    """If most rows repeat others: a plate with one of each kind, those rows, and how many each stands for."""
    used = frozenset().union(*(f.log.names for f in plate.factors))
    read = [x for name, x in (plate.columns.slots | plate.columns.data).items() if name in used]
    if plate.columns.size < _FEWEST_MERGED or not read:
        return None
    rows, kinds = alike(hashed(*read))
    if 2 * len(rows) > len(kinds):
        return None
    plate = replace(plate, targets=plate.targets[rows], columns=plate.columns.take(rows))
    return plate, rows, plate.columns.constant(np.bincount(kinds), "")


def _merged(reach: BlockPlate) -> BlockPlate:
    """Rows that read the same nodes have the same entries. A normal plate has a quicker way, in `_summed_once`."""
    found = reach.predictors
    if found.quadratic or not (merged := _distinct(reach.plate)):
        return reach
    (plate, rows, count), entries = merged, reach.entries.items()
    assert found.first is not None and found.second is not None
    first, second = {k: count * e for k, e in found.first.items()}, {k: count * e for k, e in found.second.items()}
    weighted = replace(found, log=count * found.log, first=first, second=second)
    return BlockPlate(plate, {leaf: own.take(rows) for leaf, own in entries}, reach.member[rows], weighted)


def _function(
    kernel: KernelWriter, block: Block, reaches: Iterable[BlockPlate], curved: bool, adding: bool = False
) -> str:
    w = kernel.writer()
    if not adding:
        w.line("fill(s, g, size, 0.0)")
    if curved:
        w.line("fill(s, q, a[offset + size - 1] + size, 0.0)")
    w.line("total = 0.0")
    for reach in reaches:
        _PlateLoop(w, kernel, block, reach).write(block.parts, curved)
    w.line("return total")
    return kernel.define("derivatives" if curved else "gradient", "s, p, a, k, size, offset, q, g", w.lines)


def _hoist(w: Writer, columns: Columns, exprs: Iterable[Expr], others: Iterable[str] = ()) -> set[str]:
    """Works out what is the same in every row. A loop that writes to `s` would have to do so in each.

    Returns the slots that are.
    """
    shared = {name for name, at in columns.slots.items() if (at == at[0]).all()}
    varying = {STATE.value, *others, *columns.data, *columns.slots} - shared
    places = places_of(w, columns, "0")
    w.known, w.places = {}, {name: place for name, place in places.items() if name.partition(" excess")[0] in shared}

    def visit(e: Expr) -> None:
        if not e.names.isdisjoint(varying):
            for arg in e.args:
                visit(arg)
        elif e.names:
            w.value(e)

    for e in exprs:
        visit(e)
    return shared


def _share_work(w: Writer, log: Expr) -> None:
    """Writes each link function beside its slope, with the same arguments, so that they share an exponential."""
    x = symbol(" x")
    for node in walk(log):
        if node.op == "_log_add":
            a, b = node.args
            both = ", ".join("0.0" if e == ZERO else w.value(e) for e in (b, a))
            w.known[node] = w.assign(f"simd_log_add({both})")
            w.known[call("ilogit", b - a)] = w.assign(f"simd_share({both})")
        elif node.op == "_log_phi":
            slope = substitute(derivative(call("_log_phi", x), x.value), {x: node.args[0]})
            w.known[slope] = w.assign(f"simd_log_phi_slope({w.value(node.args[0])})")


def _grouping(reach: BlockPlate) -> Array | int:
    """For each row, a member that many rows share, such as its group's effect, if there is one."""
    members = np.hstack([entries.member for entries in reach.entries.values()]).T
    counts = np.array([np.count_nonzero(np.bincount(column)) for column in members])
    counts[counts * _LONG_GROUP > members.shape[1]] = 0
    return members[counts.argmax()] if counts.max() > 1 else 0


class _PlateLoop:
    """One plate's loop. What goes to the same place from every row is summed in a register, which lets it vectorise.

    So that a costly gradient does too, what goes to scattered places waits in a buffer for a second loop.
    """

    def __init__(self, w: Writer, kernel: KernelWriter, block: Block, reach: BlockPlate) -> None:
        reach = _merged(reach)
        self.w, self.kernel, self.profile, self.predictors = w, kernel, block.profile, reach.predictors
        parts = self.profile.part[reach.member]
        groups = parts * len(block.addresses) + _grouping(reach)
        rows = np.argsort(groups, kind="stable")
        self.columns = reach.plate.columns.take(rows)
        self.entries = {leaf: entries.take(rows) for leaf, entries in reach.entries.items()}
        self.parts, self.within = parts[rows], np.diff(groups[rows]) == 0
        self.registers: list[tuple[str, str]] = []
        self.staged: list[str] | None = None

    def write(self, count: int, curved: bool) -> None:
        w, found = self.w, self.predictors
        assert found.first is not None and found.second is not None
        values = {name: precomputed(e, self.columns) for name, e in found.values.items()}
        slopes = {
            name: {leaf: precomputed(e, self.columns) for leaf, e in own.items()} for name, own in found.slopes.items()
        }
        w.line(f"top, bottom = {stretch(w, starts_of(self.parts, count), 'k')}")
        # An infinite offset, such as the log of a gate that is shut, gives 0 where it is multiplied by 0.
        unbounded = {symbol(name): symbol(UNBOUNDED + name) for name, e in values.items() if not is_finite(e)}
        values |= {new.value: values[old.value] for old, new in unbounded.items()}
        log, length = ZERO if curved else substitute(found.log, unbounded), len(self.parts) / count
        curvature = {
            (leaf, other): [
                (e, slopes[a][leaf], slopes[b][other])
                for (a, b), e in found.second.items()
                if curved and leaf in slopes[a] and other in slopes[b]
            ]
            for leaf, other in product(self.entries, repeat=2)
        }
        exprs = [log, *values.values(), *found.first.values(), *(e for own in slopes.values() for e in own.values())]
        shared = _hoist(w, self.columns, [*exprs, *(found.second.values() if curved else ())], values)
        if curved and count == 1 and self._summed_once(curvature, shared):
            curved, curvature = False, {pair: [] for pair in curvature}
        dense = [leaf for leaf, e in self.entries.items() if not curved and length >= 8 and self._is_matrix(e)]
        matrices = {leaf: (self.entries.pop(leaf), self._buffer()) for leaf in dense}
        narrow = sum(e.member.shape[1] for e in self.entries.values()) <= max(_UNROLLED, len(self.entries))
        if narrow and length >= 8 and not curved and (length >= 200 or not found.quadratic):
            self.staged = []
        span = "range" if self.staged is None else "independent"
        if self.staged is not None and not found.quadratic and len(self.parts) >= 100 * (1 + (~self.within).sum()):
            span = "interleaved"
        with self._each_row(count, span, length):
            w.places |= {name: w.value(e) for name, e in values.items()}
            if self.staged is not None:
                _share_work(w, found.log)
            if log != ZERO:
                w.line(f"total = plus(total, {w.value(log)})")
            gradient = {
                leaf: self._total([(found.first[a], own[leaf]) for a, own in slopes.items() if leaf in own])
                for leaf in (*self.entries, *matrices)
            }
            for leaf, (_, buffer) in matrices.items():
                w.line(f"s[{buffer} + j - top] = {gradient.pop(leaf)}")
            (self._unrolled if narrow else self._looped)(gradient, curvature)
        for entries, buffer in matrices.values():
            self._add_product(entries, buffer)
        if self.staged:
            with w.block("for j in range(top, bottom)"):
                for line in self.staged:
                    w.line(line)

    @contextmanager
    def _each_row(self, count: int, span: str, length: float) -> Iterator[None]:
        """Group by group, where the rows are in groups. The registers are added in after each."""
        w, heads = self.w, np.flatnonzero(np.append(True, ~self.within))
        places = places_of(w, self.columns, "j")
        with ExitStack() as outer:
            if (self.within == (np.diff(self.parts) == 0)).all():
                w.line("begin, end = top, bottom")
            else:
                outer.enter_context(
                    w.block(f"for group in range({stretch(w, starts_of(self.parts[heads], count), 'k')})")
                )
                w.line(f"begin, end = {stretch(w, np.append(heads, len(self.parts)), 'group')}")
                for name, at in self.columns.slots.items():
                    if name in places and np.ptp(at) and not np.diff(at)[self.within].any():
                        places[name] = w.assign(cell(w, at, "begin"))
            declarations = w.mark()
            with w.loop(f"for j in {span}(begin, end)", places, length):
                yield
            if self.registers:
                w.insert(declarations, " = ".join(name for name, _ in self.registers) + " = 0.0")
                with w.block("if end > begin"):
                    for name, place in self.registers:
                        w.line(f"s[{place}] += {name}")

    def _buffer(self) -> str:
        return self.w.integer(self.kernel.reserve(int(np.bincount(self.parts).max())))

    def _fixed_weights(self, entries: Directions) -> Array | None:
        cells = self.kernel.graph.cells
        return entries.weight * cells.value[entries.by] if (cells.kind[entries.by] == CONSTANT).all() else None

    def _is_matrix(self, e: Directions) -> bool:
        """Whether the leaf is a fixed matrix times several members."""
        return e.member.shape[1] > 4 and (e.member == e.member[0]).all() and self._fixed_weights(e) is not None

    def _add_product(self, entries: Directions, buffer: str) -> None:
        """Adds to g the matrix's transpose times the buffer."""
        w, weights = self.w, self._fixed_weights(entries)
        assert weights is not None
        ranks, columns = w.addresses(self.profile.rank[entries.member[0]]), w.array(lambda _: weights.T)
        with w.block(f"for i in range({w.integer(weights.shape[1])})"):
            w.line(
                f"s[g + a[{ranks} + i]] += inner_product(s, {buffer}, p, {columns} + i * (bottom - top), bottom - top)"
            )

    def _summed_once(self, curvature: dict[tuple[str, str], list], shared: set[str]) -> bool:
        """Where the curvature is one scalar times what the data decides, as XᵀX does, adds that and says so."""
        weights = {leaf: self._fixed_weights(e) for leaf, e in self.entries.items()}
        products = [(pair, factors_of(mul(*each))) for pair, own in curvature.items() for each in own]
        scalars = {mul(*(f for f in factors if not f.names <= self.columns.data.keys())) for _, factors in products}
        if len(scalars) != 1 or not (scalar := scalars.pop()).names <= shared or len(self.parts) < 20:
            return False
        if any(own is None for own in weights.values()):
            return False
        total = np.zeros(self.profile.storage)
        for (leaf, other), factors in products:
            rows = self.columns.evaluate(
                [mul(*(f for f in factors if f.names <= self.columns.data.keys()))], np.zeros(0)
            )[0]
            left, right = (self.entries[name].member for name in (leaf, other))
            scaled = rows[:, None] * weights[leaf]
            if (left == left[0]).all() and (right == right[0]).all():
                left, right, terms = left[0][:, None], right[0], scaled.T @ weights[other]
            elif left.size * right.shape[1] > _MOST_PRODUCTS:
                return False
            else:
                left, right, terms = left[:, :, None], right[:, None], scaled[:, :, None] * weights[other][:, None]  # type: ignore[index]
            terms = terms * np.where(left == right, 1.0, 0.5)  # the other half comes from the pair the other way round
            total += np.bincount(self.profile.position(left, right).ravel(), terms.ravel(), len(total))
        w, at = self.w, np.flatnonzero(total)
        if not np.isfinite(total).all():
            return False
        if at.size:
            factor = w.value(scalar)
            with w.block(f"for i in range({w.integer(len(at))})"):
                w.line(f"s[q + {entry(w, at, 'i')}] -= {factor} * {datum(w, total[at], 'i')}")
        return True

    def _total(self, products: list) -> str:
        terms = (" * ".join(self.w.value(e) for e in each if e != ONE) or "1.0" for each in products)
        return f"({' + '.join(terms) or '0.0'})"

    def _unrolled(self, gradient: dict[str, str], curvature: dict[tuple[str, str], list]) -> None:
        entries = [
            (leaf, e.member[:, i], self._weight(e, i))
            for leaf, e in self.entries.items()
            for i in range(e.member.shape[1])
        ]
        for i, (leaf, member, weight) in enumerate(entries):
            self._add("g", self.profile.rank[member], gradient[leaf] + weight)
            for other, partner, its_weight in entries[:i] + entries[i : i + 1]:
                if curvature[leaf, other]:
                    twice = 1.0 + ((member == partner) & (partner is not member))  # both halves land on the diagonal
                    factor = "" if (twice == 1).all() else f" * {datum(self.w, twice, 'j')}"
                    self._add(
                        "q",
                        self.profile.position(member, partner),
                        f"-{self._total(curvature[leaf, other])}{weight}{its_weight}{factor}",
                    )

    def _weight(self, entries: Directions, i: int) -> str:
        """As a factor to append."""
        weight, by, cells = entries.weight[:, i], entries.by[:, i], self.kernel.graph.cells
        if (cells.kind[by] != CONSTANT).any():
            return " * " + self.w.assign(f"{datum(self.w, weight, 'j')} * {cell(self.w, by, 'j')}")
        weight = weight * cells.value[by]
        return "" if (weight == 1).all() else " * " + self.w.assign(datum(self.w, weight, "j"))

    def _add(self, base: str, positions: Array, value: str) -> None:
        if (np.diff(positions)[self.within] != 0).any():
            place = f"s[{base} + {entry(self.w, positions, 'j')}]"
            if self.staged is None:
                self.w.line(f"{place} += {value}")
            else:
                buffer = f"s[{self._buffer()} + j - top]"
                self.w.line(f"{buffer} = {value}")
                self.staged.append(f"{place} += {buffer}")
        else:
            name = self.w.name()
            self.w.line(f"{name} = plus({name}, {value})")
            self.registers.append((name, f"{base} + {entry(self.w, positions, 'begin')}"))

    def _looped(self, gradient: dict[str, str], curvature: dict[tuple[str, str], list]) -> None:
        w, tables = self.w, list(self.entries.values())
        cuts = np.cumsum([0, *(e.member.shape[1] for e in tables)]).tolist()
        spans = {leaf: ", ".join(map(w.integer, span)) for leaf, span in zip(self.entries, pairwise(cuts), strict=True)}
        member, weight, by = (np.hstack([getattr(e, name) for e in tables]) for name in ("member", "weight", "by"))
        values, row = w.integer(self.kernel.reserve(cuts[-1])), w.assign(f"j * {w.integer(cuts[-1])}")
        ranks, weights, nodes = (
            w.assign(f"{w.addresses(self.profile.rank[member])} + {row}"),
            w.array(lambda _: weight),
            w.addresses(by),
        )
        for leaf, span in spans.items():
            slope = w.assign(gradient[leaf])
            with w.block(f"for i in range({span})"):
                w.line(f"s[{values} + i] = p[{weights} + {row} + i] * s[a[{nodes} + {row} + i]]")
                w.line(f"s[g + a[{ranks} + i]] += {slope} * s[{values} + i]")
        for (leaf, other), products in curvature.items():
            if products:
                w.line(
                    f"add_outer(s, a, offset, q, {ranks}, {values}, {spans[leaf]}, {spans[other]}, "
                    f"-{self._total(products)})"
                )


@native
def inner_product(s: Reals, x: int, p: Reals, y: int, length: int) -> float:
    total = 0.0
    for i in range(length):
        total = plus(total, s[x + i] * p[y + i])
    return total


@native
def add_outer(
    s: Reals,
    a: Integers,
    offset: int,
    q: int,
    ranks: int,
    values: int,
    first: int,
    last: int,
    begin: int,
    end: int,
    curvature: float,
) -> None:
    """Adds curvature × (entries first to last) × (entries begin to end)ᵀ to Q, where that is in its lower triangle."""
    for i in range(first, last):
        rank, scaled = a[ranks + i], curvature * s[values + i]
        for j in range(begin, end):
            if a[ranks + j] <= rank:
                s[q + place_of(a, offset, rank, a[ranks + j])] += scaled * s[values + j]
