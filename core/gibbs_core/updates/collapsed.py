"""Discrete nodes are summed out while their continuous parents move along the gradient, and are then drawn back.

That is a draw of both together (Liu 1994), so the parents are not held back by states that were drawn to suit them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import add
from gibbs_core.derive.abundance import Abundance, abundance_of, is_unbounded
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.derive.discrete import groups_of, has_few_states, rows_of
from gibbs_core.derive.elimination import Elimination, eliminate
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.kernel import KernelWriter, doubtful_indices
from gibbs_core.emit.summing import Summing
from gibbs_core.emit.writer import Writer
from gibbs_core.errors import listing
from gibbs_core.gradient.choice import block_for, is_movable
from gibbs_core.gradient.objective import Objective
from gibbs_core.gradient.stages import CALL, NOTHING, Passes, Stage
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.order import distinct
from gibbs_core.updates.nuts import NoUTurn
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

_WORTH_TRYING = 0.8  # the cost of one gradient, as a share of the updates that the move would stand in for
_FEW = 12  # nodes of a plate, up to which they join their neighbours in the block


@dataclass(eq=False)
class Sum(Stage):
    """The log of the sum, over the states of a `group`, of the factors that mention it."""

    group: list[Nodes]
    plan: Elimination | Abundance
    summing: Summing = field(init=False)

    @property
    def cost(self) -> float:
        return 4 * CALL + 10 * self.plan.cost

    def join(self, objective: Objective) -> None:
        addresses = [objective.values(term, columns) for term, columns in self.plan.logs.terms]
        self.reads = objective.cells(np.concatenate([NOTHING, *addresses]))
        objective.stages.append(self)

    def write(self, passes: Passes) -> None:
        self.summing = Summing(self.plan, passes.kernel, self.reads)
        with passes.forward() as w:
            passes.add(w, total := self.summing.total(w, "v"))
            with w.block(f"if {total} > -math.inf"):
                self.summing.add_slopes(w, "g")


@dataclass(frozen=True, eq=False)
class Collapsed(NoUTurn):
    sums: tuple[Sum, ...] = ()

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        movable = [nodes for nodes in draft.nodes if is_movable(nodes) and not draft.led[nodes.addresses].any()]
        sums = list(_sums(draft, movable))
        if not sums:
            return
        summed = [nodes for each in sums for nodes in each.group]
        parents, left_out = _beside(movable, summed), np.zeros(draft.graph.cells.size, bool)
        for plate, rows in rows_of(summed):
            left_out[plate.targets[rows]] = True
        others = [nodes for nodes in _beside(movable, parents) if len(nodes.addresses) <= _FEW]
        others += block_for(draft.graph, [nodes for nodes in draft.free if nodes in movable], draft.served.keys())
        for block in dict.fromkeys((tuple(n for n in movable if n in parents or n in others), tuple(parents))):
            if found := cls.over(draft, block, left_out, partial(_extend, sums, left_out)):
                if found.coordinates.objective.cost < _WORTH_TRYING * found.costs[0]:
                    yield replace(found, sums=tuple(sums))
                else:
                    draft.led[found.coordinates.objective.free] = False
                return

    @property
    def summed(self) -> Array:
        return np.sort(addresses_of([nodes for each in self.sums for nodes in each.group]))

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(np.append(self.coordinates.addresses, self.summed))

    def after(self, w: Writer, kernel: KernelWriter, refresh: str) -> None:
        seeds = [w.assign("new_seed(rng)") for _ in self.sums]
        with w.block(f"if {self._needed(w, kernel)}"):
            w.line(refresh)
            for each, seed in zip(self.sums, seeds, strict=True):
                each.summing.draw(w, seed)
            kernel.recompute_below(w, *all_at_once(self.summed), "0")

    def describe(self, moment: Moment) -> StepView:
        own = super().describe(replace(moment, moved=self.coordinates.addresses))
        names = list(dict.fromkeys(nodes.owner.statement.name for each in self.sums for nodes in each.group))
        summed = f"{names[0]} is" if len(names) == 1 else f"{listing(names)} are"
        moving = self.coordinates.addresses[moment.graph.drawn[self.coordinates.addresses]]
        movers = f"{own.names[0]} moves" if len(moving) == 1 else f"these {len(moving):,} move"
        method = f"Collapsed: {summed} summed out while {movers}, then drawn back"
        return replace(own, method=method, formula=joint_view(moment, "", "").formula)

    def _needed(self, w: Writer, kernel: KernelWriter) -> str:
        """The condition for drawing back. Where the nodes are neither recorded nor read, it can be left out."""
        graph, summed = kernel.graph, [nodes for each in self.sums for nodes in each.group]
        below = graph.written.reach(self.summed)
        plates = [plate.take(rows) for plate, rows in rows_of(summed)]
        leaves = [at.ravel() for plate in plates for _, at in plate.columns.leaves(f.log for f in plate.factors)]
        read = np.concatenate([*leaves, graph.ancestry.above(distinct(np.concatenate(leaves)))[1]])
        read = read[graph.kind[read] == UNKNOWN]
        if (
            below[kernel.recorded].any()
            or (below & graph.forward).any()
            or kernel.moved_always[read].any()
            or not np.isin(read, self.moves()[1]).all()
            or graph.flaws
            or any(plate.flaws for plate in plates)
            or any(doubtful_indices(graph, plates))
        ):
            return "True"
        own_updates_near = f"((sweep + 1) & (int(s[{w.integer(self.period(kernel))}]) - 1)) < 2"
        return f"{own_updates_near} or is_ending(rng)"


def _sums(draft: Draft, movable: list[Nodes]) -> Iterator[Sum]:
    """No two share a factor. One whose factors have no node that could move is of no use."""
    graph, taken = draft.graph, list[Nodes]()
    for wanted, plan_of in ((is_unbounded, abundance_of), (has_few_states, eliminate)):
        for group in groups_of(graph, draft.nodes, draft.forward, wanted):
            if _beside(movable, group) and not _beside(taken, group) and (plan := plan_of(graph, group)):
                taken += group
                yield Sum(group, plan)


def _beside(candidates: Sequence[Nodes], group: Sequence[Nodes]) -> list[Nodes]:
    """Those that share a plate of factors with the group."""
    plates = {children.plate for nodes in group for children in nodes.children}
    return [nodes for nodes in candidates if any(children.plate in plates for children in nodes.children)]


def _extend(sums: list[Sum], left_out: Array, objective: Objective) -> None:
    """A multivariate node's density is in several rows, and those that mention no summed node are put back."""
    summed = dict(rows_of([nodes for each in sums for nodes in each.group]))
    for plate in objective.graph.random:
        if (rows := np.setdiff1d(np.flatnonzero(left_out[plate.targets]), summed.get(plate, NOTHING))).size:
            objective.add(add(*(factor.log for factor in plate.factors)), plate.columns.take(rows))
    for each in sums:
        each.join(objective)
