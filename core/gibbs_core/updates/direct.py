"""Independent draws from the joint itself, for the few joints that allow them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.derive.blocks import gaussian_block
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.errors import InputError
from gibbs_core.model.joint import MOST_CELLS, Joint
from gibbs_core.updates.gaussian_block import GaussianBlock
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view


class DirectNormal(GaussianBlock):
    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        if (block := gaussian_block(draft.graph, draft.free, draft.forward)) and block.is_affordable:
            draft.take(draft.free)
            yield cls(block)


@dataclass(frozen=True, eq=False)
class DirectCell(Update):
    """One of finitely many states, from their cumulative probabilities."""

    joint: Joint

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        integer = draft.free and all(nodes.conditional.finite for nodes in draft.free)
        if integer and (joint := draft.target.model.joint) and joint.finite:
            draft.take(draft.free)
            yield cls(joint)

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.joint.addresses)

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        at, addresses = w.array(self._layout), self.joint.addresses
        w.line(f"cell = draw_index(rng, p, {at} + {1 + 2 * len(addresses)}, int(p[{at}]))")
        for i, address in reversed(list(enumerate(addresses.tolist()))):
            count = w.assign(f"int(p[{at} + {2 * i + 2}])")
            w.line(f"s[{w.integer(address)}] = p[{at} + int(p[{at} + {2 * i + 1}]) + cell % {count}]")
            w.line(f"cell //= {count}")
        kernel.recompute_below(w, *self.moves(), "0")

    def describe(self, moment: Moment) -> StepView:
        return joint_view(moment, "Exact draw: {} together", "")

    def _layout(self, values: Values) -> Array:
        """The number of cells, where each axis begins and its length, the cumulative probabilities, and the axes."""
        cells = self.joint.cells(values)
        if cells is None:
            raise InputError(f"The direct scheme needs a joint with at most {MOST_CELLS:,} states.")
        axes, probabilities = cells
        lengths = np.array([len(axis) for axis in axes])
        begins = 1 + 2 * len(axes) + probabilities.size + lengths.cumsum() - lengths
        head = [probabilities.size, *np.column_stack([begins, lengths]).ravel()]
        return np.concatenate([head, probabilities.cumsum(), *axes])
