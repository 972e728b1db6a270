"""An exact draw of linked discrete nodes, all at once: forward filtering and backward sampling, on any narrow graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import STUCK
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.derive.discrete import groups_of, has_few_states, share_a_factor, single_weights
from gibbs_core.derive.elimination import Elimination, eliminate
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.summing import Summing, write_terms
from gibbs_core.emit.writer import Writer
from gibbs_core.model.graph import Graph
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

_MANY = 100  # nodes that share no factor, from which their weights are found sooner side by side


@dataclass(frozen=True, eq=False)
class ForwardBackward(Update):
    addresses: Array
    plan: Elimination

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        graph = draft.graph
        for group in groups_of(graph, draft.free, draft.forward, has_few_states):
            many = len(addresses_of(group)) >= _MANY
            whole = eliminate(graph, group) if many or share_a_factor(group) else None
            if whole and _pays(plan := whole.for_drawing(), graph, group):
                draft.take(group)
                yield cls(np.sort(addresses_of(group)), plan)

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.addresses)

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        logs = self.plan.logs
        summing, values = Summing(self.plan, kernel, np.arange(logs.size)), kernel.reserve(logs.size)
        write_terms(w, logs.terms, values)
        total = summing.total(w, f"shifted(s, {w.integer(values)})")
        with w.block(f"if not {total} > -math.inf"):
            w.line(f"return {STUCK}")
        summing.draw(w, "new_seed(rng)")
        kernel.recompute_below(w, *self.moves())

    def describe(self, moment: Moment) -> StepView:
        how = "One pass sums these nodes out in turn. A pass back draws each, given those drawn before it."
        method = "Exact draw of {} together: forward–backward"
        if not self.plan.linked:
            method, how = "Exact draw of each of {}", "They share no factor, so all their states are weighed at once."
        settled = len(np.setdiff1d(self.addresses, self.plan.draws[:, 0]))
        remarks = [how, f"The data leave no choice for {settled:,} of them."] if settled else [how]
        return joint_view(moment, method, "", *remarks)


def _pays(plan: Elimination, graph: Graph, group: list[Nodes]) -> bool:
    """Whether it works out hardly more terms than single draws do, or those may be unable to move."""
    singly = single_weights(graph, group)
    if not plan.linked:
        return len(addresses_of(group)) >= _MANY and plan.logs.size < singly
    return plan.logs.size < singly + 100 or bool(np.isinf(plan.logs.constant).any())
