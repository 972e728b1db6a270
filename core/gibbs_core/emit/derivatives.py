"""The source that fills in a block's gradient g and precision Q, by one loop over each plate that it reaches."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE
from gibbs_core.compile.runtime.native import Integers, Reals, native
from gibbs_core.derive.blocks import Block, BlockPlate, Directions
from gibbs_core.emit.columns import cell, datum, entry, places_of, precomputed
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import CONSTANT, starts_of

_UNROLLED = 12  # entries in a row, up to which each of their products gets a line of its own


def write_derivatives(kernel: KernelWriter, block: Block, with_density: bool) -> str:
    """Names a function that does so for part k, and returns its log density or 0."""
    w = kernel.writer()
    w.line("fill(s, g, size, 0.0)")
    w.line("fill(s, q, a[offset + size - 1] + size, 0.0)")
    w.line("total = 0.0")
    for reach in block.reaches:
        _PlateLoop(w, kernel, block, reach).write(len(block.profile.starts) - 1, with_density)
    w.line("return total")
    return kernel.define("derivatives", "s, p, a, k, size, offset, q, g", w.lines)


class _PlateLoop:
    """One plate's loop. What goes to the same place from every row is summed in a register, which lets it vectorise."""

    def __init__(self, w: Writer, kernel: KernelWriter, block: Block, reach: BlockPlate) -> None:
        self.w, self.kernel, self.profile, self.predictors = w, kernel, block.profile, reach.predictors
        self.parts = self.profile.part[reach.member]
        rows = np.argsort(self.parts, kind="stable")
        self.columns = reach.plate.columns.take(rows)
        self.entries = {leaf: entries.take(rows) for leaf, entries in reach.entries.items()}
        self.parts = self.parts[rows]
        self.registers: list[tuple[str, str]] = []

    def write(self, count: int, with_density: bool) -> None:
        w, found = self.w, self.predictors
        assert found.first is not None and found.second is not None
        starts = w.addresses(starts_of(self.parts, count))
        values = {name: precomputed(e, self.columns) for name, e in found.values.items()}
        slopes = {
            name: {leaf: precomputed(e, self.columns) for leaf, e in own.items()} for name, own in found.slopes.items()
        }
        w.line(f"begin, end = a[{starts} + k], a[{starts} + k + 1]")
        declarations = w.mark()
        with w.loop("for j in range(begin, end)", places_of(w, self.columns, "j"), len(self.parts) / count):
            w.places |= {name: w.value(e) for name, e in values.items()}
            if with_density:
                w.line(f"total = plus(total, {w.value(found.log)})")
            gradient, curvature = {}, {}
            for leaf in self.entries:
                gradient[leaf] = self._total([(found.first[a], own[leaf]) for a, own in slopes.items() if leaf in own])
                for other in self.entries:
                    pairs = [
                        (e, slopes[a][leaf], slopes[b][other])
                        for (a, b), e in found.second.items()
                        if leaf in slopes[a] and other in slopes[b]
                    ]
                    curvature[leaf, other] = pairs
            narrow = sum(e.member.shape[1] for e in self.entries.values()) <= max(_UNROLLED, len(self.entries))
            (self._unrolled if narrow else self._looped)(gradient, curvature)
        if self.registers:
            w.insert(declarations, " = ".join(name for name, _ in self.registers) + " = 0.0")
            with w.block("if end > begin"):
                for name, place in self.registers:
                    w.line(f"s[{place}] += {name}")

    def _total(self, products: list) -> str:
        terms = (" * ".join(self.w.value(e) for e in product if e != ONE) or "1.0" for product in products)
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
        if (np.diff(positions)[np.diff(self.parts) == 0] != 0).any():
            self.w.line(f"s[{base} + {entry(self.w, positions, 'j')}] += {value}")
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
        row = q + a[offset + rank]
        for j in range(begin, end):
            if a[ranks + j] <= rank:
                s[row + a[ranks + j]] += scaled * s[values + j]
