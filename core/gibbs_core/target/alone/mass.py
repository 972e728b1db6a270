"""Whether the one joint that the conditionals could have has a finite integral."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.ties import V
from gibbs_core.model.batches import copies
from gibbs_core.model.plates import STATE
from gibbs_core.survey.line import corner_values, corners_of, line_through
from gibbs_core.target.alone.answer import Compatibility
from gibbs_core.target.alone.ratios import log_joint
from gibbs_core.target.alone.typed import Group, Typed
from gibbs_core.target.alone.wander import plain_match, swept

AGREE = "Their ratios agree, so only one function could be the joint, but it has no finite integral"
MOST_DENSE = 400
_SINGULAR, _SURE = 1e-11, 1e-4
_JITTERS = -1e-15 * np.array([1, 2, 3, 5, 7, 11])
_REACH, _FURTHER = 4.0 ** np.array([1, 2, 3, 4, 6, 9, 12]), 4.0 ** np.array([1, 2, 4, 7, 10, 14, 22])
_SWEEPS, _RUNAWAY_SWEEPS, _MOST_QUADRATURES = 30, 6, 600
_PUSHES, _SOARED = 4.0 ** np.arange(1, 17), 1e25  # no joint that can be computed with has a log so large


@dataclass(frozen=True)
class Linear:
    """Node i is normal, with this `variance`, and a mean of `constant[i]` plus `slopes[k]` × node `columns[k]` for
    each k in which `rows[k]` is i. Nodes are counted among the unknowns. The second half of the pairs mirror the first.
    """

    constant: Array
    variance: Array
    rows: Array
    columns: Array
    slopes: Array

    @property
    def least_symmetric(self) -> Array:
        """The pair, if there is any, that comes furthest from a/v = b/w."""
        first, second = np.split(self.slopes / self.variance[self.rows], 2)
        gaps = np.abs(first - second) * np.sqrt(self.variance[self.rows] * self.variance[self.columns])[: len(first)]
        return np.array([self.rows, self.columns])[:, np.argsort(-gaps, kind="stable")[:1]]

    @property
    def matrix(self) -> Array:
        matrix = np.zeros((len(self.constant),) * 2)
        matrix[self.rows, self.columns] = self.slopes
        return matrix


def linear_form(typed: Typed, states: Array) -> Linear | None:
    """If every conditional is such a normal, at all these states."""
    if not all(map(_is_normal, typed.groups)):
        return None
    nodes, pairs = typed.graph.unknowns, typed.links[:, typed.links[0] != typed.links[1]]
    if typed.reads_stored and len(nodes) * typed.work > 3e7:
        return None
    means, variances = (typed.mapped(partial(_argument, k), *typed.everywhere(states)) for k in (0, 1))
    means, variances = means.reshape(len(nodes), -1), variances.reshape(len(nodes), -1)
    own, other = np.hstack([pairs, pairs[::-1]])
    step = 2.0 ** np.ceil(np.log2(1 + np.abs(means).max() + np.abs(states[nodes]).max()))
    rows, columns = np.searchsorted(nodes, np.array([own, other]))
    if typed.reads_stored:
        shifted = typed.changed(states, 0 * nodes, [(nodes, states[nodes, 0] + step)])
        moved = typed.mapped(partial(_argument, 0), own, shifted, columns)
    else:
        moved = typed.mapped(partial(_argument, 0), own, states, 0 * own, [(other, states[other, 0] + step)])
    slopes, constants = (moved - means[rows, 0]) / step, means.copy()
    np.subtract.at(constants, rows, slopes[:, None] * states[other])
    if np.ptp(constants, axis=1).max() > 1e-11 * step or (np.ptp(variances, axis=1) > 1e-12 * variances[:, 0]).any():
        return None
    nearest = np.abs(states[nodes]).sum(axis=0).argmin()
    return Linear(constants[:, nearest], variances[:, 0], rows, columns, slopes)


def _is_normal(group: Group) -> bool:
    return bool((match := plain_match(group)) and match.family.name == "normal")


def _argument(k: int, group: Group, values: Values) -> Any:
    assert group.stated.conditional.match is not None
    return group.evaluate([group.stated.conditional.match.arguments[k]], values)[0]


def of_normals(typed: Typed, form: Linear) -> Compatibility:
    """The precision matrix must be positive definite."""
    size, sd = len(form.constant), np.sqrt(form.variance)
    scaled = form.slopes * sd[form.columns] / sd[form.rows]
    if size <= MOST_DENSE:
        precision = np.eye(size) - form.matrix * sd / sd[:, None]
        least = np.linalg.eigvalsh(precision)[0]
        if least > _SINGULAR:
            inverse = np.linalg.inv(precision)
            moments = sd * (inverse @ (form.constant / sd)), inverse * np.outer(sd, sd)
            return Compatibility(True, "The joint is normal.", moments=moments)
    else:
        from scipy.sparse import csc_matrix, identity
        from scipy.sparse.linalg import splu

        shifted = (1 - 1e-9) * identity(size) - csc_matrix((scaled, (form.rows, form.columns)), (size, size))
        if (splu(csc_matrix(shifted), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).U.diagonal() > 0).all():
            return Compatibility(True, "The joint is normal.")
    if size == 2:
        a, b = (figure(slope, 6) for slope in form.slopes)
        product = figure(form.slopes.prod(), 6)
        why = f"the slopes of the two means, {a} and {b}, multiply to {product}, which is not below 1"
    else:
        why = "its precision matrix is not positive definite, so along some line it never falls"
    return Compatibility(False, f"{AGREE}: {why}. The chains wander off.")


@np.errstate(all="ignore")
def by_tails(typed: Typed, stages: list[Array], values: Values, states: Array) -> Compatibility:
    """Each node is pushed towards each end of its range, and the others follow to the centres of their conditionals.

    The mass in each power of ten must fall. It is the joint over the others' conditional densities, which for two
    nodes is exact. For more it is too small if anything, and allowance is made for normals that move together.
    """
    graph, rng = typed.graph, np.random.default_rng(0)
    follow = partial(swept, typed, stages, rng=rng, central=True, most=1e150)
    typical = swept(typed, stages, states, 3, rng)  # going from centre to centre would run down the neck of a funnel
    ranks = typical[graph.unknowns].argsort(axis=1).argsort(axis=1)
    centre, rays = typical[:, np.square(ranks - ranks.mean()).sum(axis=0).argmin()], []
    ends = np.abs([group.stated.conditional.variable.domain.ends(values) for group in typed.groups])
    # Near 0, a tail may be cut short only by the far end of another node's range.
    deeper = np.append(_FURTHER[:-1], _FURTHER[-1] * ends.max(initial=1, where=np.isfinite(ends)))
    for group in (group for group in typed.groups if not group.stated.conditional.finite):
        domain = group.stated.conditional.variable.domain
        low, high = domain.ends(values)
        for at in np.unique(group.addresses[[0, len(group.addresses) // 2]]).tolist():
            for end, far in ((high, low), (low, high)):
                if np.isinf(end):
                    scale = max(
                        np.ptp(states[at]) / 4, abs(centre[at] - far) if np.isfinite(far) else 0, domain.integer
                    )
                    steps = np.sign(end) * (scale or 1) * (_REACH if np.isinf(far) or domain.integer else _FURTHER)
                    rays.append((at, end, centre[at] + (np.round(steps) if domain.integer else steps), np.abs(steps)))
                elif not domain.integer:
                    room = max(abs(end), 1)
                    steps = np.clip(centre[at] - end, -room, room) / _REACH if end else centre[at] / deeper
                    rays.append((at, end, end + steps, np.abs(steps)))
            if low < 0 < high and len(graph.unknowns) == 2 and not domain.integer:  # the usual place for a pole
                steps = min(high, np.ptp(states[at]) or 1) / _FURTHER
                rays.append((at, 0.0, steps, steps))
    if not rays:
        return Compatibility(True, "")
    if found := _runaway(typed, stages, states, [ray[:2] for ray in rays if np.isinf(ray[1])]):
        return found
    own, x = np.repeat([ray[0] for ray in rays], len(_REACH)), np.concatenate([ray[2] for ray in rays])
    pushed, held = copies(centre, len(x)), np.arange(len(centre))[:, None] == own
    pushed[held] = np.broadcast_to(x, held.shape)[held]
    exact = all(map(plain_match, typed.groups))
    pushed = follow(typed.refreshed(pushed), _SWEEPS if len(graph.unknowns) > 2 else 1 if exact else 8, held=held)
    logs, errors = _with_errors(typed, pushed)
    logs[~(errors < _SURE * (1 + np.abs(logs)))] = np.nan
    nodes, _, which = typed.everywhere(pushed)
    free = ~held[nodes, which] & np.isfinite(logs[which])
    if sum(not plain_match(typed.groups[k]) for k in typed.group_of[nodes[free]]) > _MOST_QUADRATURES:
        return Compatibility(None, "Their ratios agree, but the joint is too large to tell if its integral is finite.")
    densities = typed.mapped(_log_density, nodes[free], pushed, which[free])
    widenings = _widenings(typed, pushed, held).reshape(len(rays), -1)
    widenings[~np.isfinite(widenings).any(axis=1)] = 0
    masses = (logs - np.bincount(which[free], densities, len(x))).reshape(len(rays), -1) + widenings
    masses[errors.reshape(masses.shape) > _SURE * (1 + np.abs(masses))] = np.nan
    doubt = None
    for (at, end, _, steps), mass in zip(rays, masses, strict=True):
        mass, steps = (mass + np.log(steps))[np.isfinite(mass)][-3:], steps[np.isfinite(mass)][-3:]
        where = f"its mass in each power of ten does not fall as {graph.cells.label(at)} goes to {figure(end)}"
        if len(mass) < 3 or mass[-1] < -1e12:  # so far down, rounding hides any further fall
            continue
        apart = np.abs(np.log(steps / steps[0]))
        first, last = np.diff(mass) / np.diff(apart)
        # A tail is a power, times something that settles as 1/x does. This is the power alone.
        power = np.linalg.solve(np.column_stack([np.ones(3), apart, np.exp(-apart)]), mass)[1]
        if (np.diff(mass) > -1e-3).all() or (abs(power) < max(1e-4, abs(last) / 100) and abs(last) < 1):
            return Compatibility(False, f"{AGREE}: {where}. The chains wander off.")
        slackening = last > -0.1 and first < 1.1 * last < 0 and power > 0.9 * first  # as 1/(x log x) does
        if (
            slackening
            or power > max(-0.05, last / 2)
            or (not exact and len(graph.unknowns) > 2 and mass[0] - mass[2] < 2)
        ):
            doubt = Compatibility(None, f"Their ratios agree, but the integral may be infinite: {where}, or barely.")
    return doubt or Compatibility(True, "")


def _runaway(typed: Typed, stages: list[Array], states: Array, ends: list[tuple[int, float]]) -> Compatibility | None:
    """Nodes may feed each other, once one is large enough, so that the joint falls for a long way and then soars."""
    if not ends:
        return None
    rng, own = np.random.default_rng(0), np.repeat([at for at, _ in ends], len(_PUSHES))
    pushed, held = states[:, np.arange(len(own)) % states.shape[1]], np.arange(len(states))[:, None] == own
    pushed[own, np.arange(len(own))] += np.outer([np.sign(end) for _, end in ends], _PUSHES).ravel()
    for sweep in range(_RUNAWAY_SWEEPS):
        pushed = swept(
            typed, stages, typed.refreshed(pushed), 1, rng, central=True, most=1e100, held=held & (not sweep)
        )
        logs, errors = _with_errors(typed, pushed)
        for at in own[(logs > _SOARED) & (errors < _SURE * logs)][:1]:
            name = typed.graph.cells.label(at)
            return Compatibility(False, f"{AGREE}: it grows without bound once {name} is far enough out.")
    return None


def _with_errors(typed: Typed, states: Array) -> tuple[Array, Array]:
    """The joint's logs, and how far rounding may be out, as a change in the last digits shows."""
    (logs, size), nodes = log_joint(typed, states), typed.graph.unknowns
    loose, errors = ~typed.graph.ranges.integer[nodes, None] | (np.abs(states[nodes]) > 1e15), 1e-16 * size
    for jitter in _JITTERS:
        beside = states.copy()
        beside[nodes] *= 1 + jitter * loose
        errors = np.fmax(errors, np.abs(log_joint(typed, typed.refreshed(beside))[0] - logs))
    return logs, errors


def _widenings(typed: Typed, states: Array, held: Array) -> Array:
    """The log of how much more room the free normal nodes have together than one at a time, in each state."""
    nodes = np.concatenate([typed.graph.unknowns[:0], *(g.addresses for g in typed.groups if _is_normal(g))])
    nodes, count = np.sort(nodes), states.shape[1]
    pairs = typed.links[:, np.isin(typed.links, nodes).all(axis=0) & (typed.links[0] != typed.links[1])]
    if not pairs.size or len(nodes) > MOST_DENSE:
        return np.zeros(count)
    own, other = np.repeat(np.hstack([pairs, pairs[::-1]]), count, axis=1)
    which = np.resize(np.arange(count), len(own))
    step = (1 + np.abs(states[other, which])) / 8
    changes = [(other, states[other, which] + step)]
    before, after = (typed.mapped(partial(_argument, 0), own, states, which, moved) for moved in ([], changes))
    slopes = np.nan_to_num((after - before) / step) * ~(held[own, which] | held[other, which])
    matrices = np.zeros((count, len(nodes), len(nodes)))
    matrices[which, np.searchsorted(nodes, own), np.searchsorted(nodes, other)] = slopes
    scaled = np.sign(matrices) * np.sqrt(np.abs(matrices * matrices.swapaxes(1, 2)))
    roots = np.linalg.eigvalsh(np.eye(len(nodes)) - np.clip(scaled, -2, 2))
    return np.where(roots[:, 0] > 1e-10, -np.log(roots).sum(axis=1) / 2, np.nan)


def _log_density(group: Group, values: Values) -> Array:
    """Normalised, up to a constant."""
    c, x = group.stated.conditional, values[V.value]
    if match := plain_match(group):
        family = match.family
        own, total = group.evaluate(
            (family.log_density(V, *match.arguments), family.log_mass(*match.arguments)), values
        )
        return np.asarray(own - total)
    totals = np.full(len(x), np.nan)
    for k in range(len(x)):
        row = {name: v if name == STATE.value else v[k] for name, v in values.items()}
        ends = corner_values([c.low, c.high, *corners_of(c.logs, c.name)], row, 1)[0]
        ends = np.append(ends, x[k] * 4.0 ** np.arange(-4, 12))  # its mass may be at any scale
        line = line_through(partial(c.log_density, row), float(x[k]), ends, c.variable.domain.integer)
        totals[k] = line.log_total if line else np.nan
    return np.asarray(c.log_density(values, x) - totals)
