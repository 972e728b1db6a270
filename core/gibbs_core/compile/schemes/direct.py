"""Independent draws from the joint itself, for the few joints that allow them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.compile.program import KernelWriter, Plan, Update, all_at_once
from gibbs_core.compile.schemes.blocked import DrawBlock
from gibbs_core.compile.writer import Writer
from gibbs_core.derive.blocks import normal_block
from gibbs_core.errors import InputError
from gibbs_core.model.finite import MOST_CELLS, cell_probabilities, is_finite
from gibbs_core.model.model import Model
from gibbs_core.target.target import Target


def direct(target: Target) -> Plan:
    if target.model.is_density and (block := normal_block(target.conditionals)):
        return Plan((DrawBlock(block, target.model),))
    if target.model.is_density and is_finite(target.model):
        return Plan((DrawCell(target.model),))
    raise InputError("it needs a joint that is normal, or that has finitely many states, as a table has.")


@dataclass(frozen=True, eq=False)
class DrawCell(Update):
    model: Model

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(range(len(self.model.names)))

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        def layout(values: Values) -> Array:
            """The number of cells, each variable's first value and count, and the cumulative probabilities."""
            cells = cell_probabilities(self.model, values)
            if cells is None:
                raise InputError(f"The direct scheme needs a joint with at most {MOST_CELLS:,} states.")
            axes, probabilities = cells
            head = [math.prod(map(len, axes)), *(x for axis in axes for x in (axis[0], len(axis)))]
            return np.concatenate([head, probabilities.cumsum()])

        at = w.array(layout)
        w.line(f"cell = draw_index(rng, p, {at} + {1 + 2 * len(self.model.names)}, int(p[{at}]))")
        for i, name in reversed(list(enumerate(self.model.names))):
            count = w.assign(f"int(p[{at} + {2 * i + 2}])")
            w.line(f"{kernel.places[name]} = p[{at} + {2 * i + 1}] + cell % {count}")
            w.line(f"cell //= {count}")
