"""Independent draws from the joint itself, for the few joints that allow them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.algebra.evaluate import Array, Values
from core.compile.program import KernelWriter, Plan, Update
from core.compile.schemes.blocked import DrawBlock
from core.compile.writer import Writer
from core.derive.blocks import normal_block
from core.derive.conditional import Conditional
from core.errors import InputError
from core.model.cells import MOST_CELLS, cell_probabilities, is_finite
from core.model.model import Model


def direct(model: Model, conditionals: Sequence[Conditional]) -> Plan:
    if block := normal_block(conditionals):
        return Plan((DrawBlock(block.members, block),))
    if is_finite(model):
        return Plan((DrawCell(tuple(conditionals)),))
    raise InputError("it needs a joint that is normal, or that has finitely many states, as a table has.")


@dataclass(frozen=True)
class DrawCell(Update):
    conditionals: tuple[Conditional, ...]

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        def layout(values: Values) -> Array:
            """The number of cells, each variable's first value and count, and the cumulative probabilities."""
            cells = cell_probabilities(kernel.model, values)
            if cells is None:
                raise InputError(f"The direct scheme needs a joint with at most {MOST_CELLS:,} states.")
            axes, probabilities = cells
            head = [math.prod(map(len, axes)), *(x for axis in axes for x in (axis[0], len(axis)))]
            return np.concatenate([head, probabilities.cumsum()])

        at = w.assign(kernel.constants.array("cells", layout))
        w.line(f"cell = draw_index(rng, p, {at} + {1 + 2 * len(self.conditionals)}, int(p[{at}]))")
        for i, c in reversed(list(enumerate(self.conditionals))):
            count = w.assign(f"int(p[{at} + {2 * i + 2}])")
            w.line(f"{kernel.places[c.name]} = p[{at} + {2 * i + 1}] + cell % {count}")
            w.line(f"cell //= {count}")
