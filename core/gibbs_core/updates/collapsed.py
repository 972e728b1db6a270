"""Nodes are summed or integrated out while their continuous parents move along the gradient, and are then drawn back.

That is a draw of both together (Liu 1994), so the parents are not held back by states that were drawn to suit them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from gibbs_core.emit.summing import Place, Summing
from gibbs_core.emit.writer import Writer
from gibbs_core.errors import listing
from gibbs_core.gradient.choice import block_for, is_movable
from gibbs_core.gradient.objective import Objective
from gibbs_core.gradient.stages import CALL, NOTHING, Passes, Stage
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.updates.forward_backward import ForwardBackward
from gibbs_core.updates.integrating import Integral
from gibbs_core.updates.nuts import NoUTurn
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

_WORTH_TRYING = 0.8  # the cost of one gradient, as a share of the updates that the move would stand in for
_MANY_KINDS = 60  # of label whose weights differ, from which a formula for their sums is the quicker
_DEAR = 2e5  # the cost of sums, from which sampling outlasts compiling a density that has no slopes
_FEW = 12  # nodes of a plate, up to which they join their neighbours in the block


@dataclass(eq=False)
class Sum(Stage):
    """The log of the sum, over the states of a `group`, of the factors that mention it."""

    group: list[Nodes]
    plan: Elimination | Abundance
    summing: Summing = field(init=False)
    skipped: Place | None = None  # a cell that is 1 while its slopes are not wanted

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
            wanted = f" and not s[{w.integer(self.skipped)}]" if self.skipped else ""
            with w.block(f"if {total} > -math.inf{wanted}"):
                self.summing.add_slopes(w, "g")


@dataclass(frozen=True, eq=False)
class Collapsed(NoUTurn):
    sums: tuple[Sum, ...] = ()
    integral: Integral = field(default_factory=Integral)

    least_taken, has_short_paths = 0.4, False  # a sum's slopes only double its cost

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        movable = [nodes for nodes in draft.nodes if is_movable(nodes) and not draft.led[nodes.addresses].any()]
        sums, integral = list(_sums(draft, movable)), Integral()
        discrete = _members(sums, integral)
        left = [each for each in sums if not _as_formula(draft.graph, each, integral)]
        others = [n for n in draft.nodes if not _beside(discrete, [n]) and not draft.led[n.addresses].any()]
        if draft.graph.directed:
            integral.take_continuous(draft, [n for n in others if any(m is not n for m in _beside(movable, [n]))])
        found = cls._around(draft, movable, left, integral) if integral.group else None
        if found := found or (cls._around(draft, movable, sums, Integral()) if sums else None):
            yield found

    @classmethod
    def _around(cls, draft: Draft, movable: list[Nodes], sums: list[Sum], integral: Integral) -> Update | None:
        movable = [nodes for nodes in movable if nodes not in integral.group]
        summed = _members(sums, integral)
        parents, left_out = _beside(movable, summed), np.zeros(draft.graph.cells.size, bool)
        left_out[addresses_of(summed)] = True
        for plate, rows in rows_of(summed):
            left_out[plate.targets[rows]] = True
        others = [nodes for nodes in _beside(movable, parents) if len(nodes.addresses) <= _FEW]
        others += block_for(draft.graph, [nodes for nodes in draft.free if nodes in movable], draft.served.keys())
        for block in dict.fromkeys((tuple(n for n in movable if n in parents or n in others), tuple(parents))):
            if found := cls.over(draft, block, left_out, partial(_extend, sums, integral, left_out)):
                objective = found.coordinates.objective
                if objective.cost < _WORTH_TRYING * found.costs[0] and not _still_reads(
                    objective, addresses_of(summed)
                ):
                    for nodes in filter(is_movable, summed):
                        draft.led[nodes.addresses] = True
                    return replace(found, sums=tuple(sums), integral=integral)
                draft.led[objective.free] = False
                break
        return None

    @property
    def members(self) -> list[Nodes]:
        return _members(self.sums, self.integral)

    @property
    def summed(self) -> Array:
        return np.sort(addresses_of(self.members))

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(np.append(self.coordinates.addresses, self.summed))

    @property
    def has_dear_slopes(self) -> bool:
        return not self.integral.group and sum(each.cost for each in self.sums) > _DEAR

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        for each in self.sums if self.tries_independence else ():
            each.skipped = kernel.reserve(1)
        self._skip_slopes(w, 0.0)
        super().write(w, kernel)

    @contextmanager
    def without_slopes(self, w: Writer) -> Iterator[None]:
        self._skip_slopes(w, 1.0)
        yield
        self._skip_slopes(w, 0.0)

    def _skip_slopes(self, w: Writer, flag: float) -> None:
        for cell in filter(None, (each.skipped for each in self.sums)):
            w.line(f"s[{w.integer(cell)}] = {flag}")

    def after(self, w: Writer, kernel: KernelWriter, refresh: str) -> None:
        seeds = [w.assign("new_seed(rng)") for _ in self.sums]
        fork = w.assign("fork_stream(rng)") if self.integral.group else ""
        with w.block(f"if {self._needed(w, kernel)}"):
            if self.sums or any(piece.totals for piece in self.integral.pieces):
                w.line(refresh)
            for each, seed in zip(self.sums, seeds, strict=True):
                each.summing.draw(w, seed)
            self.integral.draw(w, kernel)
            kernel.recompute_below(w, *all_at_once(self.summed), "0")
        if fork:
            w.line(f"resume_stream(rng, {fork})")

    def describe(self, moment: Moment) -> StepView:
        own = super().describe(replace(moment, moved=self.coordinates.addresses))
        names = list(dict.fromkeys(nodes.owner.statement.name for nodes in self.members))
        summed = f"{names[0]} is" if len(names) == 1 else f"{listing(names)} are"
        moving = self.coordinates.addresses[moment.graph.drawn[self.coordinates.addresses]]
        movers = f"{own.names[0]} moves" if len(moving) == 1 else f"these {len(moving):,} move"
        how = "summed" if moment.graph.ranges.integer[self.summed].all() else "integrated"
        method = f"Collapsed: {summed} {how} out while {movers}, then drawn back"
        return replace(own, method=method, formula=joint_view(moment, "", "").formula)

    def _needed(self, w: Writer, kernel: KernelWriter) -> str:
        """The condition for drawing back. Where the nodes are neither recorded nor read, it can be left out."""
        graph, summed = kernel.graph, self.members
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


def _as_formula(graph: Graph, each: Sum, integral: Integral) -> bool:
    """Whether the integral has taken the sum over. Unlike an elimination, it vectorises across the nodes."""
    plan, (nodes, *others) = each.plan, each.group
    if others or not isinstance(plan, Elimination) or plan.linked or len(plan.buckets) < _MANY_KINDS:
        return False
    return integral.take_labels(graph, nodes, ForwardBackward(np.sort(nodes.addresses), plan.for_drawing()))


def _still_reads(objective: Objective, summed: Array) -> bool:
    """As the coordinates of a series may, through its data. The move would then not keep the posterior."""
    stored = objective.graph.ancestry.below(summed)[1]
    return bool((objective.read & ~objective.changes)[np.append(summed, stored)].any())


def _members(sums: Sequence[Sum], integral: Integral) -> list[Nodes]:
    return [*(nodes for each in sums for nodes in each.group), *integral.group]


def _beside(candidates: Sequence[Nodes], group: Sequence[Nodes]) -> list[Nodes]:
    """Those that share a plate of factors with the group."""
    plates = {children.plate for nodes in group for children in nodes.children}
    return [nodes for nodes in candidates if any(children.plate in plates for children in nodes.children)]


def _extend(sums: list[Sum], integral: Integral, left_out: Array, objective: Objective) -> None:
    """A multivariate node's density is in several rows, and those that mention no summed node are put back."""
    summed = dict(rows_of(_members(sums, integral)))
    for plate in objective.graph.random:
        if (rows := np.setdiff1d(np.flatnonzero(left_out[plate.targets]), summed.get(plate, NOTHING))).size:
            objective.add(add(*(factor.log for factor in plate.factors)), plate.columns.take(rows))
    for each in sums:
        each.join(objective)
    integral.join(objective)
