"""Gamerman's (1997) iteratively weighted least squares: a Newton step as a Metropolis–Hastings proposal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Integers, Reals, Words, native
from gibbs_core.compile.runtime.standard import standard_exponential
from gibbs_core.derive import families
from gibbs_core.derive.blocks import Block, addresses_of, block_of, grow_block
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import is_whole
from gibbs_core.emit.derivatives import write_derivatives
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate
from gibbs_core.updates.normal_step import Derivatives, Layout, Moves, NormalStep, draw_step, factorise, move
from gibbs_core.updates.update import Draft, Update
from gibbs_core.updates.view import Moment, StepView, joint_view

MOST_COEFFICIENTS = 80  # in one step, whose normal approximation wears thin beyond this


class IWLS(NormalStep):
    """For continuous unknowns with no family, or a truncated normal one, that many children inform."""

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        def attempt(group: list[Nodes]) -> Block | None:
            block = block_of(draft.graph, addresses_of(group), draft.forward)
            return (
                block if block and block.smooth and np.diff(block.profile.starts).max() <= MOST_COEFFICIENTS else None
            )

        free = [nodes for nodes in draft.free if _is_coefficient(draft.graph, nodes) and _children(nodes) >= 6]
        if all(nodes.conditional.is_plain_normal for nodes in free):
            return
        group, block = grow_block(sorted(free, key=_children, reverse=True), attempt)
        if block and block.linked:
            update, ends = cls(block), np.cumsum([len(nodes.addresses) for nodes in group])
            draft.served |= {
                n: (update, part) for n, part in zip(group, np.split(block.profile.part, ends), strict=False)
            }
            yield update

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        below = kernel.writer()
        kernel.recompute_below(below, *self.moves())
        functions = (
            f"{write_derivatives(kernel, self.block, True)}, {kernel.define('below', 's, p, a, k', below.lines)}"
        )
        self.write_layout(w, kernel)
        rejections = f"{w.integer(kernel.tuning(self, self.count))} + k"
        w.line(f"newton_step({functions}, s, p, a, rng, sweep, k, layout, moves, {rejections})")

    def describe(self, moment: Moment) -> StepView:
        why = (
            "A normal with the conditional's slope and curvature proposes the step, "
            "and Metropolis and Hastings's rule accepts or rejects it."
        )
        return joint_view(moment, "Drawn together: {}", "", why)


def _children(nodes: Nodes) -> float:
    return sum(len(c.rows) for c in nodes.children) / len(nodes.addresses)


def _is_coefficient(graph: Graph, nodes: Nodes) -> bool:
    match, own = nodes.conditional.match, nodes.owner
    if is_whole(nodes) or any(nodes.spikes) or nodes.conditional.variable.domain.integer:
        return False
    random_effect = (
        isinstance(own, Plate)
        and len(nodes.addresses) > 8
        and any(
            (graph.kind[at] != CONSTANT).any() for name, at in own.columns.slots.items() if name != own.exprs[0].value
        )
    )
    return not random_effect and (match is None or match.family is families.NORMAL)


@native
def newton_step(
    derivatives: Derivatives,
    recompute: Callable[[Reals, Reals, Integers, int], None],
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    k: int,
    layout: Layout,
    moves: Moves,
    rejections: int,
) -> None:
    """While tuning lasts, s[rejections] follows the share of steps rejected."""
    (size, _, offset, q, g), (table, _, begin, end, saved) = layout, moves
    before, after, accepted = derivatives(s, p, a, k, size, offset, q, g), -math.inf, False
    if factorise(s, a, layout):
        draw_step(s, a, layout, rng)
        before += _log_chance(s, a, layout, 1.0)
        if move(s, p, a, layout, moves):
            recompute(s, p, a, k)
            after = derivatives(s, p, a, k, size, offset, q, g)
            after += _log_chance(s, a, layout, -1.0) if factorise(s, a, layout) else -math.inf
        accepted = -standard_exponential(rng) <= after - before < math.inf
        if not accepted:
            for i in range(begin, end):
                s[a[table + 2 * i]] = s[saved + i - begin]
            recompute(s, p, a, k)
    if sweep <= TUNING_SWEEPS:
        s[rejections] += 0.04 * ((0.0 if accepted else 1.0) - s[rejections])


@native
def _log_chance(s: Reals, a: Integers, layout: Layout, sign: float) -> float:
    """The log density with which `draw_step` gives `sign` times the stored step. It spoils g."""
    size, first, offset, q, g = layout
    total = 0.0
    for i in range(size):
        row = q + a[offset + i]
        total += math.log(s[row + i])
        for j in range(a[first + i], i + 1):
            s[g + j] -= s[row + j] * sign * s[g + size + i]
    for i in range(size):
        total -= 0.5 * s[g + i] * s[g + i]
    return total
