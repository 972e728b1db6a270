"""A step for several unknowns at once, from the normal that has the conditional's gradient g and curvature Q."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.runtime.cholesky import Layout, solve_upper
from gibbs_core.compile.runtime.native import Integers, Reals, native
from gibbs_core.derive.blocks import Block
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import starts_of
from gibbs_core.updates.update import Draft, Update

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
        most_sums = np.bincount([profile.part[members[0]] for members in self.block.sums], minlength=1).max()
        sizes = profile.storage, (3 + int(most_sums)) * (profile.largest + 1), profile.largest
        q, g, saved = (w.integer(kernel.reserve(size)) for size in sizes)
        first, offset = w.addresses(profile.first), w.addresses(self._offsets())
        table = w.addresses(np.column_stack([moves.address, profile.rank[moves.member]]))
        numbers = np.column_stack([moves.weight, ranges.low[moves.address], ranges.high[moves.address]])
        w.line(f"head = a[{starts} + k]")
        w.line(f"layout = a[{starts} + k + 1] - head, {first} + head, {offset} + head + 2 * k + 2, {q}, {g}")
        w.line(f"moves = {table}, {w.array(lambda _: numbers)}, a[{moved} + k], a[{moved} + k + 1], {saved}")

    def _offsets(self) -> Array:
        """Each part's, after the two numbers that lead to its other tables. Those come at the end."""
        profile, heads = self.block.profile, self.block.profile.starts[:-1]
        tables, places = [np.insert(profile.offset, heads.repeat(2), 0)], heads + 2 * np.arange(len(heads)) + 2
        sums: dict[int, list[Array]] = {}
        for members in self.block.sums:
            sums.setdefault(profile.part[members[0]], []).append(np.sort(profile.rank[members]))
        end = len(tables[0])
        for part, own in sums.items():
            tables[0][places[part] - 2] = end - places[part]
            tables.append(np.concatenate([[len(own)], np.cumsum([len(own) + 2, *map(len, own)]), *own]))
            end += len(tables[-1])
        if profile.entries is not None:
            tables[0][1] = end - 2
            tables.append(profile.entries % len(profile.order))
        return np.concatenate(tables)


def write_recompute(kernel: KernelWriter, instances: Array, addresses: Array) -> str:
    """Names a function that brings up to date what is stored below the addresses of instance k."""
    w = kernel.writer()
    kernel.recompute_below(w, instances, addresses)
    return kernel.define("below", "s, p, a, k", w.lines)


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
