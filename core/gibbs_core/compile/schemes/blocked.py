"""Linked variables are drawn together."""

from __future__ import annotations

from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile import rules
from gibbs_core.compile.plated.plans import plated_blocks
from gibbs_core.compile.program import KernelWriter, Plan, Update, all_at_once
from gibbs_core.compile.protocol import IMPROPER
from gibbs_core.compile.single import Single, store
from gibbs_core.compile.writer import Writer
from gibbs_core.derive.blocks import NormalBlock, normal_blocks
from gibbs_core.errors import InputError
from gibbs_core.model.model import Model
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target


def blocked(target: Target) -> Plan:
    if isinstance(target, GraphTarget):
        return plated_blocks(target)
    draws = [DrawBlock(block, target.model) for block in normal_blocks(target.conditionals)]
    if not draws:
        raise InputError("it needs two or more linked variables that are jointly normal.")
    by_name = {c.name: draw for draw in draws for c in draw.block.members}
    return Plan(
        tuple(dict.fromkeys(by_name.get(c.name) or Single(c, target.model, rules.draw) for c in target.conditionals))
    )


@dataclass(frozen=True, eq=False)
class DrawBlock(Update):
    """A dense matrix is a profile whose rows all start at 0."""

    block: NormalBlock
    model: Model

    def moves(self) -> tuple[Array, Array]:
        return all_at_once([self.model.index(c.name) for c in self.block.members])

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        size = len(self.block.members)
        offsets = [i * (i + 1) // 2 for i in range(size + 1)]
        vector, matrix = (w.integer(kernel.reserve(length)) for length in (2 * size, offsets[-1]))
        for i, row in enumerate(self.block.precision):
            w.line(f"s[{vector} + {i}] = {w.value(self.block.gradient[i])}")
            for j, entry in enumerate(row):
                w.line(f"s[{matrix} + {offsets[i] + j}] = {w.value(entry)}")
        layout = f"s, a, {w.integer(size)}, {w.addresses([0] * size)}, {w.addresses(offsets)}, {matrix}, {vector}"
        with w.block(f"if not factorise({layout})"):
            w.line(f"return {IMPROPER}")
        w.line(f"draw_step({layout}, rng)")
        for i, c in enumerate(self.block.members):
            place = str(kernel.places[c.name])
            store(w, place, w.assign(f"{place} + s[{vector} + {size + i}]"))
