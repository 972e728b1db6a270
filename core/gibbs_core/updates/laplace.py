"""A few steps of Hamiltonian Monte Carlo, whose metric is the block's own sparse curvature (Laplace's normal).

Normal factors give their curvature exactly. That of the others is averaged while tuning lasts, so the metric never
depends on where the block is. Each step follows an exactly normal conditional without error, and a quarter of its
period gives an independent draw. With one step, this is a Newton proposal.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.cholesky import Layout, column_at, factorise, solve_lower, solve_upper
from gibbs_core.compile.runtime.maths import clamp, plus
from gibbs_core.compile.runtime.native import Integers, Reals, Words, native
from gibbs_core.compile.runtime.standard import is_ending, standard_normal, standard_uniform
from gibbs_core.derive import families
from gibbs_core.derive.blocks import Block, BlockPlate, addresses_of, block_of, grow_block
from gibbs_core.derive.marginals import is_censored
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import has_whole_family
from gibbs_core.emit.derivatives import write_derivatives, write_gradient
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate
from gibbs_core.updates.normal_step import (
    Derivatives,
    Moves,
    NormalStep,
    Recompute,
    move,
    restore_block,
    save_block,
    write_recompute,
)
from gibbs_core.updates.update import Draft, Update
from gibbs_core.updates.view import Moment, StepView, joint_view

MOST_NONLINEAR = 80  # coefficients in one step, beyond which products of them wear a normal approximation thin
_NORMALS = ("dnorm", "dmnorm", "dmt", "car.normal", "car.proper", "mv.car")
_MOST_STEPS = 12.0
_ACCEPTED = 0.85
_MANY_ROWS = 8  # of data for each member, from which it pays to keep their slopes from sweep to sweep
_EARLY = 40  # sweeps, in which an average soon forgets, since the curvature at a poor start can be vast

# A part's tuned values, from s[fit]: 1 until there is a fit and then 0, the number of steps, and then the averages of
# its members, and of the gradient and the curvature of its factors that are not normal.
_STEPS, _AVERAGES = 1, 2


class Laplace(NormalStep):
    """For normal effects with the coefficients that they add to, and for other unknowns that many children inform."""

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        field, block = _latent_field(draft)
        if block:
            yield cls(block).serving(draft, field)

        def attempt(group: list[Nodes]) -> Block | None:
            block = block_of(draft.graph, addresses_of(group), draft.forward)
            fit = block and block.smooth and (block.linear or block.profile.largest <= MOST_NONLINEAR)
            return block if fit else None

        free = [n for n in draft.free if n not in field and _is_coefficient(draft.graph, n) and _children(n) >= 6]
        if not all(nodes.conditional.is_plain_normal for nodes in free):
            group, block = grow_block(sorted(free, key=_children, reverse=True), attempt)
            if block and block.linked:
                yield cls(block).serving(draft, group)

    def fits(self, kernel: KernelWriter) -> Array:
        """Where each part's tuned values begin."""
        lengths = _AVERAGES + 2 * np.diff(self.block.profile.starts) + self.block.profile.lengths
        return kernel.tuning((self, "fit"), int(lengths.sum())) + lengths.cumsum() - lengths

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        block, closed = self.block, self._closed(kernel.graph)
        normal, others = ([r for r in block.reaches if r.predictors.quadratic == q] for q in (True, False))
        functions = (
            write_gradient(kernel, block, closed or block.reaches),
            write_gradient(kernel, block, [r for r in block.reaches if closed and r not in closed], adding=True),
            write_derivatives(kernel, block, normal),
            write_derivatives(kernel, block, others),
            write_recompute(kernel, *self.moves()),
        )
        self.write_layout(w, kernel)
        places = (
            f"a[{w.addresses(self.fits(kernel))} + k]",
            f"{w.integer(kernel.tuning(self, len(block.addresses)))} + head",
            w.integer(kernel.reserve(3 * block.profile.largest)),
            f"{w.integer(kernel.private_scratch(4 * len(block.addresses)))} + 4 * head" if closed else "0",
        )
        w.line(f"laplace_step({', '.join(functions)}, s, p, a, rng, sweep, k, layout, moves, {', '.join(places)})")

    def _closed(self, graph: Graph) -> list[BlockPlate]:
        """The plates that read no unknown or stored node but its members, if they are most of the work."""
        block, closed = self.block, []
        for reach in block.reaches:
            read = (at for _, at in reach.plate.columns.leaves(f.log for f in reach.plate.factors))
            if all(np.isin(at[graph.kind[at] != CONSTANT], block.addresses).all() for at in read):
                closed.append(reach)
        rows = sum(len(reach.member) for reach in closed)
        return closed if len(closed) == len(block.reaches) or rows >= _MANY_ROWS * len(block.addresses) else []

    def describe(self, moment: Moment) -> StepView:
        why = (
            "They follow the conditional's slope for a few steps, scaled by its curvature, "
            "and Metropolis's rule accepts or rejects where they end."
        )
        return joint_view(moment, "Drawn together: {}", "", why)


def _latent_field(draft: Draft) -> tuple[list[Nodes], Block | None]:
    """Normal effects and all that acts linearly with them, unless they are jointly normal and so have an exact draw."""
    graph, exact = draft.graph, [nodes for nodes in draft.served if nodes not in draft.free]
    usable = [n for n in (*draft.free, *exact) if _is_continuous(n)]
    effects = [n for n in usable if n.owner.law in _NORMALS and (n.tied or is_effect(graph, n))]
    if all(nodes.conditional.is_plain_normal for nodes in effects):
        return [], None

    def attempt(group: list[Nodes]) -> Block | None:
        block = block_of(graph, addresses_of(group), draft.forward)
        return block if block and block.smooth and block.linear else None

    effects.sort(key=lambda nodes: (nodes.conditional.is_plain_normal, -len(nodes.addresses)))
    others = [n for n in usable if n not in effects and _is_coefficient(graph, n)]
    group, block = grow_block(effects + sorted(others, key=lambda nodes: nodes.owner.law != "dnorm"), attempt)
    if not block or group[0] not in effects or group[0].conditional.is_plain_normal:
        return [], None
    parts = np.split(block.profile.part, np.cumsum([len(nodes.addresses) for nodes in group[:-1]]))
    wanted = np.concatenate([own for nodes, own in zip(group, parts, strict=True) if nodes in effects])
    linked = [nodes for nodes, own in zip(group, parts, strict=True) if np.isin(own, wanted).any()]
    block = block if linked == group else attempt(linked)
    return (linked, block.as_one_part()) if block else ([], None)


def is_effect(graph: Graph, nodes: Nodes) -> bool:
    """Whether they are several, and have a prior with unknown arguments."""
    own = nodes.owner
    if isinstance(own, Plate):
        read = [at for name, at in own.columns.slots.items() if name != own.exprs[0].value]
    else:
        read = list(own.arguments)
    return len(own.targets) >= 3 and any((graph.kind[at] != CONSTANT).any() for at in read)


def _children(nodes: Nodes) -> float:
    return sum(len(c.rows) for c in nodes.children) / len(nodes.addresses)


def _is_continuous(nodes: Nodes) -> bool:
    whole = has_whole_family(nodes) or nodes.conditional.variable.domain.integer
    return not (whole or any(nodes.spikes) or is_censored(nodes))


def _is_coefficient(graph: Graph, nodes: Nodes) -> bool:
    match = nodes.conditional.match
    many = isinstance(nodes.owner, Plate) and len(nodes.addresses) > 8 and is_effect(graph, nodes)
    return _is_continuous(nodes) and not many and (match is None or match.family is families.NORMAL)


@native
def laplace_step(
    gradient: Derivatives,
    add_rest: Derivatives,
    normal: Derivatives,
    others: Derivatives,
    recompute: Recompute,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    k: int,
    layout: Layout,
    moves: Moves,
    fit: int,
    stuck: int,
    momentum: int,
    memo: int,
) -> None:
    """Tuning leaves in s[stuck + i] nearly 0 if the step draws member i afresh, and nearly 1 if it hardly moves.

    Unless `memo` is 0, what `gradient` gives where one sweep ends is kept there for the next. `add_rest` has the
    factors that other updates may change meanwhile.
    """
    size, _, offset, q, g = layout
    if sweep > TUNING_SWEEPS and s[fit + _STEPS] > _MOST_STEPS - 1.0 and s[stuck] > 0.95:  # it does not serve
        return
    save_block(s, a, moves)
    fitting = sweep <= _EARLY or (sweep <= TUNING_SWEEPS and sweep % 4 == 0)
    if fitting:
        others(s, p, a, k, size, offset, q, g)
        _average(s, a, layout, moves[4], fit, 0.5 if sweep <= _EARLY else 16.0 / sweep)
        for i in range(size):
            s[momentum + i] = s[q + a[offset + i] + i] - s[fit + _AVERAGES + 2 * size + a[offset + i] + i]
    normal(s, p, a, k, size, offset, q, g)
    add_fitted_curvature(s, a, layout, fit)
    for i in range(size if fitting and sweep > _EARLY else 0):  # a varying curvature warns of long tails, or of modes
        error = s[momentum + i] / s[q + a[offset + i] + i]
        s[stuck + i] += 10.0 / sweep * (error * error if abs(error) < 1.0 else 1.0)
    accepted = False
    if factorise(s, a, layout):
        steps = int(s[fit + _STEPS] + standard_uniform(rng))
        angle = (1.45 + 0.5 * standard_uniform(rng)) / steps
        kick, drift = math.tan(0.5 * angle), math.sin(angle)
        for i in range(size):
            s[momentum + i] = s[momentum + size + i] = standard_normal(rng)
        if memo and _recalled(s, layout, moves, memo, sweep):
            height = s[memo + 1]
        else:
            height = gradient(s, p, a, k, size, offset, q, g)
        _remember(s, a, rng, moves, memo, sweep, height, g, size)
        after = height + add_rest(s, p, a, k, size, offset, q, g)
        before = after - _kinetic(s, momentum, size)
        inside = True
        for step in range(steps):
            _push(s, a, layout, momentum, 2.0 * kick if step else kick)
            for i in range(size):
                s[g + size + i] = drift * s[momentum + i]
            inside = move(s, p, a, layout, moves)
            if not inside:
                break
            recompute(s, p, a, k)
            height = gradient(s, p, a, k, size, offset, q, g)
            for i in range(size if memo else 0):
                s[momentum + 2 * size + i] = s[g + i]
            after = height + add_rest(s, p, a, k, size, offset, q, g)
        _push(s, a, layout, momentum, kick)
        gain = after - _kinetic(s, momentum, size) - before
        chance = math.exp(min(gain, 0.0)) if inside and gain < math.inf else 0.0
        accepted = standard_uniform(rng) < chance
        if accepted:
            _remember(s, a, rng, moves, memo, sweep, height, momentum + 2 * size, size)
        else:
            restore_block(s, a, moves)
            recompute(s, p, a, k)
        if sweep <= TUNING_SWEEPS and inside:
            more = math.exp((_ACCEPTED - chance) / math.sqrt(sweep + 3.0))
            s[fit + _STEPS] = clamp(s[fit + _STEPS] * more, 1.0, _MOST_STEPS)
    if sweep <= TUNING_SWEEPS:
        _note_stuck(s, a, layout, momentum, stuck, accepted, 4.0 / (sweep + 16.0))


@native
def _remember(
    s: Reals, a: Integers, rng: Words, moves: Moves, memo: int, sweep: int, height: float, slopes: int, size: int
) -> None:
    """Not past the end of a run of sweeps, since the next may have other data."""
    table, _, begin, end, _ = moves
    if memo:
        s[memo], s[memo + 1] = 0.0 if is_ending(rng) else -1.0 - sweep, height
        for i in range(begin, end):
            member = a[table + 2 * i + 1]
            s[memo + 2 + member], s[memo + 2 + size + member] = s[a[table + 2 * i]], s[slopes + member]


@native
def _recalled(s: Reals, layout: Layout, moves: Moves, memo: int, sweep: int) -> bool:
    """Whether the members are where the last sweep left them. If so, this has put the gradient back."""
    size, g, same = layout[0], layout[4], s[memo] == -sweep
    for i in range(size):
        same &= s[memo + 2 + i] == s[moves[4] + i]
        s[g + i] = s[memo + 2 + size + i]
    return same


@native
def add_fitted_curvature(s: Reals, a: Integers, layout: Layout, fit: int) -> None:
    size, _, offset, q, _ = layout
    for i in range(0 if s[fit] else a[offset + size - 1] + size):
        s[q + i] += s[fit + _AVERAGES + 2 * size + i]


@native
def fitted_gradient(s: Reals, a: Integers, layout: Layout, fit: int, x: int, into: int) -> None:
    """At the members' values s[x], that of the normal which has been fitted to the factors that are not normal."""
    size, first, offset, _, _ = layout
    mean = fit + _AVERAGES
    for i in range(size):
        row, gap = mean + 2 * size + a[offset + i], s[x + i] - s[mean + i]
        total = s[mean + size + i] - s[row + i] * gap
        for place in range(a[first + i], i):
            j = column_at(a, offset, i, place)
            total -= s[row + place] * (s[x + j] - s[mean + j])
            s[into + j] -= s[row + place] * gap
        s[into + i] = total


@native
def _average(s: Reals, a: Integers, layout: Layout, x: int, fit: int, weight: float) -> None:
    size, _, offset, q, g = layout
    total, length, at = 0.0, a[offset + size - 1] + size, fit + _AVERAGES
    for i in range(length):
        total = plus(total, s[q + i])
    for i in range(size):
        total = plus(total, s[g + i])
    if math.isfinite(total):
        weight, s[fit] = max(weight, s[fit]), 0.0
        for source, count in ((x, size), (g, size), (q, length)):
            for i in range(count):
                s[at + i] = (1.0 - weight) * s[at + i] + weight * s[source + i]
            at += count


@native
def _kinetic(s: Reals, momentum: int, size: int) -> float:
    total = 0.0
    for i in range(momentum, momentum + size):
        total = plus(total, s[i] * s[i])
    return 0.5 * total


@native
def _push(s: Reals, a: Integers, layout: Layout, momentum: int, time: float) -> None:
    size, _, _, _, g = layout
    solve_lower(s, a, layout, g)
    for i in range(size):
        s[momentum + i] += time * s[g + i]


@native
def _note_stuck(
    s: Reals, a: Integers, layout: Layout, momentum: int, stuck: int, accepted: bool, weight: float
) -> None:
    """A member that ends with the velocity that it began with has crossed only a little of its conditional."""
    size = layout[0]
    if accepted:
        solve_upper(s, a, layout, momentum)
        solve_upper(s, a, layout, momentum + size)
    for i in range(size):
        last, first = s[momentum + i], s[momentum + size + i]
        alike = 2.0 * first * last / (first * first + last * last) if accepted else 1.0
        s[stuck + i] += weight * (alike - s[stuck + i])
