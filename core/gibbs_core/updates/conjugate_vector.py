"""An exact draw of a whole Dirichlet or Wishart node."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import IMPROPER
from gibbs_core.compile.runtime.draws import TINY
from gibbs_core.compile.runtime.native import Reals, Words, native
from gibbs_core.compile.runtime.spikes import near_end
from gibbs_core.compile.runtime.standard import standard_exponential, standard_gamma
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import WHOLE_FAMILIES, has_whole_family, natural_parameter
from gibbs_core.emit.columns import cell, stretch
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.site import enter, write_sums
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import ragged
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import runs
from gibbs_core.updates.update import Draft, NodeUpdate, Update
from gibbs_core.updates.view import Moment, StepView, joint_view


@dataclass(frozen=True, eq=False)
class ConjugateVector(NodeUpdate):
    """Node k's elements are `nodes.addresses[starts[k]:starts[k + 1]]`."""

    starts: Array

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        for nodes in filter(has_whole_family, draft.free):
            draft.take([nodes])
            yield cls.of(draft.graph, nodes)

    @classmethod
    def of(cls, graph: Graph, nodes: Nodes) -> ConjugateVector:
        return cls(nodes, np.array([0, *(run.stop for run in runs(graph.node_of[nodes.addresses]))]))

    def moves(self) -> tuple[Array, Array]:
        return ragged(np.diff(self.starts))[0], self.nodes.addresses

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        nodes, coefficient = self.nodes, natural_parameter(self.nodes)
        assert coefficient is not None
        with self.drawing(w, kernel, "k") as place:
            enter(w, nodes, "e")
            write_sums(w, nodes, [coefficient], "e")
            w.line(f"{place} = {w.value(coefficient)}")
        kernel.recompute_below(w, *self.moves())

    @contextmanager
    def drawing(self, w: Writer, kernel: KernelWriter, k: str) -> Iterator[str]:
        """Draws node `k`, from the coefficient of element `e` that the body puts in the place that it is given."""
        nodes = self.nodes
        w.line(f"head, tail = {stretch(w, self.starts, k)}")
        work = w.integer(kernel.reserve(3 * int(np.diff(self.starts).max())))
        with w.block("for e in range(head, tail)"):
            yield f"s[{work} + e - head]"
        w.line(f"draw_{WHOLE_FAMILIES[nodes.owner.law]}(rng, s, {work}, tail - head)")
        if not nodes.forward:
            with w.block(f"if not abs(s[{work} + tail - head - 1]) < math.inf"):
                w.line(f"return {IMPROPER}")
        with w.block("for e in range(head, tail)"):
            w.line(f"{cell(w, nodes.addresses, 'e')} = s[{work} + e - head]")
            for side in (side for side, end in enumerate(nodes.spikes) if end is not None):
                excess = f"s[{work} + {side + 1} * (tail - head) + e - head]"
                w.line(f"{cell(w, kernel.excess(nodes, side), 'e')} = {excess}")

    def describe(self, moment: Moment) -> StepView:
        family = WHOLE_FAMILIES[self.nodes.owner.law]
        return joint_view(moment, f"Exact draw: {family}", rf"\mathrm{{{family.title()}}}")


@native
def draw_dirichlet(rng: Words, s: Reals, m: int, length: int) -> None:
    """From each element's coefficient of log p. In logs, since a gamma with a small shape underflows.

    After the elements it leaves 1 + the excess of each at 0, and then at 1.
    """
    top, second, total, rest, largest = -math.inf, -math.inf, 0.0, 0.0, m
    for i in range(m, m + length):
        shape = s[i] + 1.0
        s[i] = (
            math.log(standard_gamma(rng, shape + 1.0)) - standard_exponential(rng) / shape if shape > 0.0 else math.nan
        )
        second, top = max(second, min(top, s[i])), max(top, s[i])
    for i in range(m, m + length):
        s[i + length], s[i + 2 * length] = 1.0 + min(s[i] - top - math.log(TINY), 0.0), 1.0
        if s[i] == top:
            largest = i
        elif second < top - 20.0:
            rest += math.exp(s[i] - second)
        s[i] = math.exp(s[i] - top) + TINY
        total += s[i]
    for i in range(m, m + length):
        s[i] /= total
    if rest > 0.0:
        s[largest], s[largest + 2 * length] = near_end(1.0, -1.0, second - top + math.log(rest / total))
