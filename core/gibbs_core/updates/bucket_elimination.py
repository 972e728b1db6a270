"""An exact draw of all of a network's nodes above its evidence, which no zero in a table can hold up."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.runtime.draws import draw_index
from gibbs_core.compile.runtime.native import Integers, Reals, Words, native
from gibbs_core.derive.buckets import posterior_of
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.structure import Chances
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view


@dataclass(frozen=True, eq=False)
class BucketElimination(Update):
    chances: Sequence[Chances]

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        if draft.graph.tables and draft.free and (buckets := posterior_of(draft.graph)):
            draft.take(draft.free)
            yield cls(buckets.chances)

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(sorted(own.node for own in self.chances))

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        plan, first = [len(self.chances)], 0
        for own in self.chances:
            shape = own.probabilities.shape
            plan += [own.node, shape[-1], first, len(own.given)]
            plan += [number for k, at in enumerate(own.given) for number in (at, math.prod(shape[k + 1 :]))]
            first += own.probabilities.size
        totals = w.array(lambda _: np.concatenate([own.probabilities.cumsum(axis=-1).ravel() for own in self.chances]))
        w.line(f"draw_from_buckets(s, p, a, rng, {w.addresses(plan)}, {totals})")

    def describe(self, moment: Moment) -> StepView:
        how = (
            "This node is drawn straight from its posterior, given the evidence."
            if len(self.chances) == 1
            else "These nodes are above the evidence. Each was summed out in turn, "
            "and they are drawn in the reverse order."
        )
        return joint_view(moment, "Exact draw of {} by elimination", "", how)


@native
def draw_from_buckets(s: Reals, p: Reals, a: Integers, rng: Words, plan: int, totals: int) -> None:
    """Each node has its address, its number of states, where its table begins, and then whom it is given."""
    at = plan + 1
    for _ in range(a[plan]):
        row, end = totals + a[at + 2], at + 4 + 2 * a[at + 3]
        for j in range(a[at + 3]):
            row += int(s[a[at + 4 + 2 * j]]) * a[at + 5 + 2 * j]
        s[a[at]] = float(draw_index(rng, p, row, a[at + 1]))
        at = end
