"""A step for several unknowns at once, from the normal that has the conditional's gradient g and curvature Q.

Q's lower triangle is stored by its profile: entry (i, j) is at s[q + a[offset + i] + j], for j from
a[first + i] to i. g is at s[g], and the step goes in the `size` places after it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.runtime.maths import plus
from gibbs_core.compile.runtime.native import Integers, Reals, native
from gibbs_core.derive.blocks import Block
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import starts_of
from gibbs_core.updates.update import Draft, Update

Layout = tuple[int, int, int, int, int]  # size, first, offset, q and g
# Rows of (address, member) at a[table] and of (weight, low, high) at p[numbers], from begin to end, and then where
# each member's old value is saved.
Moves = tuple[int, int, int, int, int]
Derivatives = Callable[[Reals, Reals, Integers, int, int, int, int, int], float]
Recompute = Callable[[Reals, Reals, Integers, int], None]


@dataclass(frozen=True, eq=False)
class NormalStep(Update):
    """Instance k moves part k of the block."""

    block: Block

    def moves(self) -> tuple[Array, Array]:
        return self.block.profile.part[self.block.moves.member], self.block.moves.address

    def serving(self, draft: Draft, group: Sequence[Nodes]) -> NormalStep:
        """Tells the draft that it moves these nodes, which are its members in order."""
        ends = np.cumsum([len(nodes.addresses) for nodes in group])
        places = np.split(np.argsort(self.block.profile.order), ends[:-1])
        draft.served |= {nodes: (self, own) for nodes, own in zip(group, places, strict=True)}
        return self

    def write_layout(self, w: Writer, kernel: KernelWriter) -> None:
        """Sets `layout` and `moves` for part k."""
        profile, ranges = self.block.profile, kernel.graph.ranges
        moves = self.block.moves.take(np.argsort(profile.part[self.block.moves.member], kind="stable"))
        move_starts = starts_of(profile.part[moves.member], self.count)
        starts, moved = w.addresses(profile.starts), w.addresses(move_starts)
        sizes = profile.storage, 2 * profile.largest, profile.largest
        q, g, saved = (w.integer(kernel.reserve(size)) for size in sizes)
        first, offset = w.addresses(profile.first), w.addresses(profile.offset)
        table = w.addresses(np.column_stack([moves.address, profile.rank[moves.member]]))
        numbers = np.column_stack([moves.weight, ranges.low[moves.address], ranges.high[moves.address]])
        w.line(f"head = a[{starts} + k]")
        w.line(f"layout = a[{starts} + k + 1] - head, {first} + head, {offset} + head, {q}, {g}")
        w.line(f"moves = {table}, {w.array(lambda _: numbers)}, a[{moved} + k], a[{moved} + k + 1], {saved}")


def write_recompute(kernel: KernelWriter, instances: Array, addresses: Array) -> str:
    """Names a function that brings up to date what is stored below the addresses of instance k."""
    w = kernel.writer()
    kernel.recompute_below(w, instances, addresses)
    return kernel.define("below", "s, p, a, k", w.lines)


@native
def factorise(s: Reals, a: Integers, layout: Layout) -> bool:
    """Replaces Q by L, where LLᵀ = Q, and g by L⁻¹g. Returns whether Q is positive definite.

    L's diagonal is left as its reciprocals.
    """
    size, first, offset, q, g = layout
    for i in range(size):
        row, begin = q + a[offset + i], a[first + i]
        left, solved = s[row + i], s[g + i]
        for j in range(begin, i):
            other, total = q + a[offset + j], s[row + j]
            for k in range(max(begin, a[first + j]), j):
                total = plus(total, -s[row + k] * s[other + k])
            s[row + j] = entry = total * s[other + j]
            left -= entry * entry
            solved -= entry * s[g + j]
        if not 1e-15 * s[row + i] < left < math.inf:
            return False
        s[row + i] = math.sqrt(left) * (1.0 / left)
        s[g + i] = solved * s[row + i]
    return True


@native
def solve_lower(s: Reals, a: Integers, layout: Layout, v: int) -> None:
    """Replaces the vector at s[v] by L⁻¹v."""
    size, first, offset, q, _ = layout
    for i in range(size):
        row, total = q + a[offset + i], s[v + i]
        for j in range(a[first + i], i):
            total = plus(total, -s[row + j] * s[v + j])
        s[v + i] = total * s[row + i]


@native
def solve_upper(s: Reals, a: Integers, layout: Layout, v: int) -> None:
    """Replaces the vector at s[v] by L⁻ᵀv."""
    size, first, offset, q, _ = layout
    for i in range(size - 1, -1, -1):
        row = q + a[offset + i]
        s[v + i] = here = s[v + i] * s[row + i]
        for j in range(a[first + i], i):
            s[v + j] -= s[row + j] * here


@native
def move(s: Reals, p: Reals, a: Integers, layout: Layout, moves: Moves) -> bool:
    """Steps by L⁻ᵀ times what is in the step's places. Returns whether all stay in range."""
    (size, _, _, _, g), (table, numbers, begin, end, _) = layout, moves
    solve_upper(s, a, layout, g + size)
    inside = True
    for i in range(begin, end):
        address = a[table + 2 * i]
        s[address] += p[numbers + 3 * i] * s[g + size + a[table + 2 * i + 1]]
        inside &= p[numbers + 3 * i + 1] < s[address] < p[numbers + 3 * i + 2]
    return inside


@native
def save_block(s: Reals, a: Integers, moves: Moves) -> None:
    table, _, begin, end, saved = moves
    for i in range(begin, end):
        s[saved + a[table + 2 * i + 1]] = s[a[table + 2 * i]]


@native
def restore_block(s: Reals, a: Integers, moves: Moves) -> None:
    table, _, begin, end, saved = moves
    for i in range(begin, end):
        s[a[table + 2 * i]] = s[saved + a[table + 2 * i + 1]]
