"""Jointly normal variables are drawn together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from core.compile.program import KernelWriter, Plan, Update
from core.compile.protocol import IMPROPER
from core.compile.schemes.gibbs import Draw, index, store
from core.compile.writer import Writer
from core.derive.blocks import NormalBlock, normal_blocks
from core.derive.conditional import Conditional
from core.errors import InputError
from core.model.model import Model


def blocked(model: Model, conditionals: Sequence[Conditional]) -> Plan:
    blocks = normal_blocks(conditionals)
    if not blocks:
        raise InputError("it needs two or more linked variables that are jointly normal.")
    by_name = {c.name: DrawBlock(block.members, block) for block in blocks for c in block.members}
    return Plan(tuple(dict.fromkeys(by_name.get(c.name) or Draw((c,)) for c in conditionals)))


@dataclass(frozen=True)
class DrawBlock(Update):
    conditionals: tuple[Conditional, ...]
    block: NormalBlock

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        size = len(self.conditionals)
        gradient = kernel.scratch(size + size * size)
        precision = gradient + size
        for i, row in enumerate(self.block.precision):
            w.line(f"s[{gradient + i}] = {w.value(self.block.gradient[i])}")
            for j, entry in enumerate(row):
                w.line(f"s[{precision + i * size + j}] = {w.value(entry)}")
        with w.block(f"if not draw_normal_block(rng, {index(size)}, s, {index(precision)}, {index(gradient)})"):
            w.line(f"return {IMPROPER}")
        for i, c in enumerate(self.conditionals):
            store(w, kernel, c, w.assign(f"{kernel.places[c.name]} + s[{gradient + i}]"))
