"""What the updates of one scalar at a time share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import OVERFLOW, TUNING_SWEEPS
from gibbs_core.compile.runtime.draws import MOST_COUNT
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.ties import NOW
from gibbs_core.derive.vectors import is_whole
from gibbs_core.emit.columns import cell, stretch
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.site import Site, enter, write_sums
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import starts_of
from gibbs_core.updates.update import Draft, NodeUpdate, Update
from gibbs_core.updates.view import Moment, StepView, node_view

RESCUE_EVERY = 32
WELL_MOVED = 0.3  # a node can do without its own update if a block leaves it less stuck than this, from 0 to 1
_FREE, _SELDOM = 0.05, 128  # and one that is less stuck than the first is rescued only that often


@dataclass(frozen=True, eq=False)
class ScalarUpdate(NodeUpdate):
    """Each node of a plate in turn.

    Where a block that `serves` them moves a node well, this runs only now and then, to pull a node out of a tail.
    """

    serves: tuple[Update, Array] | None = None

    @staticmethod
    def applies(nodes: Nodes) -> bool:
        return True

    @abstractmethod
    def draw(self, site: Site) -> None: ...

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        taken = [nodes for nodes in draft.free if not is_whole(nodes) and cls.applies(nodes)]
        draft.take(taken)
        return (cls(nodes, draft.served.get(nodes)) for nodes in taken)

    def moves(self) -> tuple[Array, Array]:
        return np.arange(len(self.nodes.addresses)), self.nodes.addresses

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        nodes, c = self.nodes, self.nodes.conditional
        if self.serves:
            stuck = kernel.tuning(self.serves[0], self.serves[0].count) + self.serves[1]
            w.line(f"stuck = {cell(w, stuck, 'k')}")
            w.line(f"period = {_SELDOM} if stuck < {_FREE} and sweep > {TUNING_SWEEPS} else {RESCUE_EVERY}")
            with w.block(f"if sweep & (period - 1) and stuck < {WELL_MOVED}"):
                w.line("continue")
        place = cell(w, nodes.addresses, "k")
        w.line(f"x = here = {place}")
        enter(w, nodes, "k")
        w.places[NOW.value] = "here"
        write_sums(w, nodes, [c.low, c.high, c.valid, *(c.match.arguments if c.match else ())], "k")
        self.draw(Site(w, kernel, nodes))
        if not nodes.forward:
            with w.block(f"if not abs(x) <= {MOST_COUNT if c.variable.domain.integer else 1.1e300}"):
                w.line(f"return {OVERFLOW}")
        w.line(f"{place} = x")
        owner, stored, weights = kernel.graph.ancestry.below(nodes.addresses)
        if nodes.forward or not nodes.linear:
            kernel.recompute_below(w, *self.moves(), in_turn=nodes.forward)
        elif stored.size:
            with w.block(f"for j in range({stretch(w, starts_of(owner, self.count), 'k')})"):
                w.line(f"{cell(w, stored, 'j')} += (x - here) * {cell(w, weights, 'j')}")

    def describe(self, moment: Moment) -> StepView:
        local = Local(moment.graph, self.nodes, moment.instance)
        view = node_view(local, moment)
        skipped = self.serves and moment.after[local.address] == moment.before[local.address]
        return replace(view, outcome="Left alone: the joint step serves in this sweep") if skipped else view
