"""A normal field moves with its variances and correlations θ (after Knorr-Held and Rue 2002).

Given θ, the field x is close to N(m, (LLᵀ)⁻¹). While θ moves, Lᵀ(x − m) is held fixed. Where x is exactly normal, θ so
moves as if x were integrated out. Its proposal keeps a t distribution that tuning fits to it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import base_and_exponent, factors_of
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.cholesky import Layout, centre_pins, factorise, log_volume
from gibbs_core.compile.runtime.matrices import fill, of_cholesky
from gibbs_core.compile.runtime.native import Integers, Reals, Words, native
from gibbs_core.compile.runtime.standard import standard_exponential, standard_gamma, standard_normal
from gibbs_core.derive.blocks import Block
from gibbs_core.derive.vectors import is_whole
from gibbs_core.emit.derivatives import write_derivatives, write_height
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.errors import listing
from gibbs_core.updates.laplace import Laplace, add_fitted_curvature, fitted_gradient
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
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

_MOST_PARAMETERS = 8
_FREEDOM = 5.0
_FAST_ENOUGH = 0.5  # 1 less the autocorrelation
_SETTLED = 100  # sweeps, after which that is roughly known

# θ's number, where its addresses are in `a` and its ranges and powers in `p`, and where its tuned values begin: the
# size of a step, and then θ's last value, squared jumps, mean and covariance, which is kept plus 1 off its diagonal.
Parameters = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class OneBlock(NormalStep):
    parameters: Array
    fitted: Laplace | None
    forward: Array

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        for update in dict.fromkeys(update for update, _ in draft.served.values()):
            if isinstance(update, NormalStep) and (parameters := _parameters(draft, update.block)).size:
                if not isinstance(update, Laplace):
                    yield cls(update.block.as_one_part(), parameters, None, draft.forward)
                elif update.count == 1:
                    yield cls(update.block, parameters, update, draft.forward)

    @property
    def addresses(self) -> Array:
        return np.concatenate([self.parameters, self.block.addresses])

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.addresses)

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        block, count, ranges = self.block, len(self.parameters), kernel.graph.ranges
        functions = (
            write_height(kernel, self.addresses, self.forward),
            write_derivatives(kernel, block, [reach for reach in block.reaches if reach.predictors.quadratic]),
            write_recompute(kernel, *all_at_once(self.parameters)),
            write_recompute(kernel, *self.moves()),
        )
        self.write_layout(w, kernel)
        ends = np.column_stack([ranges.low[self.parameters], ranges.high[self.parameters], self._powers(ranges.low)])
        tuning = w.integer(kernel.tuning(self, 1 + count * (3 + count)))
        w.line(f"theta = {w.integer(count)}, {w.addresses(self.parameters)}, {w.array(lambda _: ends)}, {tuning}")
        fit = w.integer(int(self.fitted.fits(kernel)[0]) if self.fitted else 0)
        work = w.integer(kernel.reserve(2 * len(block.addresses) + count * (3 + count)))
        w.line(f"one_block({', '.join(functions)}, s, p, a, rng, sweep, layout, moves, theta, {fit}, {work})")

    def _powers(self, low: Array) -> list[float]:
        """What makes each of θ a standard deviation, or 0. On the log scale, one that may be near 0 has a long tail."""
        found: dict[int, float] = {}
        for reach in (reach for reach in self.block.reaches if reach.predictors.quadratic):
            for e in (reach.predictors.second or {}).values():
                for base, exponent in map(base_and_exponent, factors_of(e)):
                    if exponent.op == "num" and (at := reach.plate.columns.slots.get(base.value)) is not None:
                        found |= dict.fromkeys(np.unique(at[low[at] == 0]).tolist(), -float(exponent.value) / 2)
        return [found.get(at, 0.0) for at in self.parameters.tolist()]

    def describe(self, moment: Moment) -> StepView:
        names = listing([moment.graph.cells.label(at) for at in self.parameters.tolist()])
        why = (
            f"New values are proposed for {names}, and the other {len(self.block.addresses):,} keep their places "
            "within their normal conditional as it shifts and stretches. Metropolis and Hastings's rule decides."
        )
        return joint_view(moment, "Moved together: {}", "", why)


def _parameters(draft: Draft, block: Block) -> Array:
    """The few unknowns that the block's normal factors read, if any of them is in the prior of several members."""
    graph = draft.graph
    member, of_prior, of_any = np.zeros((3, graph.cells.size), bool)
    member[block.addresses] = True
    for plate in (reach.plate for reach in block.reaches if reach.predictors.quadratic):
        read = np.concatenate([at.ravel() for _, at in plate.columns.leaves(f.log for f in plate.factors)])
        read = np.concatenate([read, graph.ancestry.above(read)[1]])
        of_any[read] = True
        of_prior[read] |= member[plate.targets].sum() >= 3
    chosen: list[int] = []
    for nodes in sorted(draft.nodes, key=lambda n: (not of_prior[n.addresses].any(), len(n.addresses))):
        own = nodes.addresses[of_any[nodes.addresses] & ~member[nodes.addresses]]
        free = not (is_whole(nodes) or any(nodes.spikes) or graph.ranges.integer[own].any())
        if free and len(chosen) + len(own) <= _MOST_PARAMETERS:
            chosen += own.tolist()
    return np.array(chosen if of_prior[chosen].any() else [], np.int64)


@native
def one_block(
    height: Callable[[Reals, Reals, Integers], float],
    normal: Derivatives,
    below_theta: Recompute,
    below_both: Recompute,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    layout: Layout,
    moves: Moves,
    theta: Parameters,
    fit: int,
    work: int,
) -> None:
    """Unless the other updates leave some of θ moving slowly, it runs seldom while it is tuned, and never after."""
    (size, _, offset, q, g), (count, where, _, step) = layout, theta
    if sweep <= TUNING_SWEEPS:
        _adapt(s, p, a, theta, work, 4.0 / (sweep + 4.0))
        if sweep > _SETTLED and sweep & 7 and _least_jump(s, theta) > _FAST_ENOUGH:
            return
    elif _least_jump(s, theta) > _FAST_ENOUGH:
        return
    held, slope, old = work, work + size, work + 2 * size
    here, there, root = old + count, old + 2 * count, old + 3 * count
    fit = fit if fit and not s[fit] else 0
    before, stale = _whiten(s, p, a, theta, root, here) + height(s, p, a), True
    tries = 4 if fit and count > 1 else 2  # fewer are accepted where both the field and θ are approximated
    for attempt in range(tries + 1):
        if stale:
            save_block(s, a, moves)
            fill(s, slope, size, 0.0)
            if fit:
                fitted_gradient(s, a, layout, fit, moves[4], slope)
        for i in range(count):
            s[old + i] = s[a[where + i]]
        after = _propose(s, p, a, rng, theta, root, here, there) if attempt else 0.0
        if after > -math.inf:
            below_theta(s, p, a, 0)
            normal(s, p, a, 0, size, offset, q, g)
            after += _log_volume(s, a, layout, fit, slope, moves[4])
        if not attempt:
            before, stale = before + after, False
            if not math.isfinite(before):
                break
            for i in range(size):
                s[held + i] = s[g + i]
            continue
        for i in range(size):
            s[g + size + i] = s[g + i] - s[held + i]
        inside = after > -math.inf and move(s, p, a, layout, moves)
        if inside:
            below_both(s, p, a, 0)
            after += height(s, p, a)
        stale = inside and -standard_exponential(rng) <= after - before < math.inf
        if stale:
            before, here, there = after, there, here
        else:
            for i in range(count):
                s[a[where + i]] = s[old + i]
            restore_block(s, a, moves)
            below_both(s, p, a, 0)
        if sweep <= TUNING_SWEEPS:
            s[step] = min(1.0, s[step] * math.exp((0.7 if stale else -0.3) / math.sqrt(sweep)))
    for i in range(count if sweep <= TUNING_SWEEPS else 0):
        s[step + 1 + i] = _scaled(s, p, a, theta, i)[0]


@native
def _log_volume(s: Reals, a: Integers, layout: Layout, fit: int, slope: int, x: int) -> float:
    """Adds in what has been fitted, factorises, and returns −log |L|."""
    size, _, _, _, g = layout
    if fit:
        add_fitted_curvature(s, a, layout, fit)
        for i in range(size):
            s[g + i] += s[slope + i]
    centre_pins(s, a, layout, x)
    return log_volume(s, a, layout) if factorise(s, a, layout) else -math.inf


@native
def _scaled(s: Reals, p: Reals, a: Integers, theta: Parameters, i: int) -> tuple[float, float]:
    """θᵢ to its power, or else on the log or the logit scale as its range needs, and the log of the Jacobian."""
    x, low, high, power = s[a[theta[1] + i]], p[theta[2] + 3 * i], p[theta[2] + 3 * i + 1], p[theta[2] + 3 * i + 2]
    if power:
        return x**power, (1.0 - power) * math.log(x) if 0.0 < x < high else -math.inf
    above = math.log(x - low) if low > -math.inf else 0.0
    below = math.log(high - x) if high < math.inf else 0.0
    return (above - below if low > -math.inf or high < math.inf else x), above + below


@native
def _unscaled(u: float, low: float, high: float, power: float) -> float:
    if power:
        return u ** (1.0 / power) if u > 0.0 else 0.0
    if high == math.inf:
        return u if low == -math.inf else low + math.exp(u)
    return high - math.exp(-u) if low == -math.inf else low + (high - low) / (1.0 + math.exp(-u))


@native
def _whiten(s: Reals, p: Reals, a: Integers, theta: Parameters, root: int, into: int) -> float:
    """Leaves the root of θ's covariance, and θ in its units. Returns the log of the Jacobian over the t's density."""
    count, _, _, step = theta
    mean, total, squares = step + 1 + 2 * count, 0.0, 0.0
    for i in range(count * count):
        s[root + i] = s[mean + count + i] - (1.0 if i % (count + 1) else 0.0)
    of_cholesky(s, root, count * count)
    for i in range(count):
        u, jacobian = _scaled(s, p, a, theta, i)
        u -= s[mean + i]
        for j in range(i):
            u -= s[root + i * count + j] * s[into + j]
        s[into + i] = u / s[root + i * count + i]
        total, squares = total + jacobian, squares + s[into + i] * s[into + i]
    return total + 0.5 * (_FREEDOM + count) * math.log(_FREEDOM + squares)


@native
def _propose(s: Reals, p: Reals, a: Integers, rng: Words, theta: Parameters, root: int, here: int, there: int) -> float:
    """Draws the t's hidden variance, and then takes an autoregressive step. Sets θ, and returns as `_whiten` does."""
    count, where, ends, step = theta
    total, squares = 0.0, 0.0
    for i in range(count):
        total += s[here + i] * s[here + i]
    spread = s[step] * math.sqrt(0.5 * (_FREEDOM + total) / standard_gamma(rng, 0.5 * (_FREEDOM + count)))
    total = 0.0
    for i in range(count):
        s[there + i] = math.sqrt(1.0 - s[step] * s[step]) * s[here + i] + spread * standard_normal(rng)
        u = s[step + 1 + 2 * count + i]
        for j in range(i + 1):
            u += s[root + i * count + j] * s[there + j]
        s[a[where + i]] = _unscaled(u, p[ends + 3 * i], p[ends + 3 * i + 1], p[ends + 3 * i + 2])
        total, squares = total + _scaled(s, p, a, theta, i)[1], squares + s[there + i] * s[there + i]
    return total + 0.5 * (_FREEDOM + count) * math.log(_FREEDOM + squares)


@native
def _adapt(s: Reals, p: Reals, a: Integers, theta: Parameters, gap: int, weight: float) -> None:
    count, _, _, step = theta
    last, jumps, mean, covariance = step + 1, step + 1 + count, step + 1 + 2 * count, step + 1 + 3 * count
    for i in range(count):
        u = _scaled(s, p, a, theta, i)[0]
        u = u if math.isfinite(u) else s[mean + i]
        s[gap + i] = u - s[mean + i]
        s[mean + i] += weight * s[gap + i]
        s[jumps + i] += weight * ((u - s[last + i]) * (u - s[last + i]) - s[jumps + i])
        s[last + i] = u
    for i in range(count):
        for j in range(count):
            at, base = covariance + i * count + j, 0.0 if i == j else 1.0
            s[at] = base + (1.0 - weight) * (s[at] - base + weight * (s[gap + i] * s[gap + j]))


@native
def _least_jump(s: Reals, theta: Parameters) -> float:
    """1 less the autocorrelation that the other updates leave in the slowest of θ. It is 0 before any tuning."""
    count, _, _, step = theta
    least = 0.0 if s[step + 1] == 1.0 else math.inf
    for i in range(count):
        least = min(least, 0.5 * s[step + 1 + count + i] / s[step + 1 + 3 * count + i * (count + 1)])
    return least
