"""Coordinates for a series that is seen with noise, which take the funnel out at both ends.

Each step w is normal with mean m and precision τ, given those before. It leads to a state, whose datum y is normal
with mean μ(w) and precision λ. With μ taken as a line of slope b at m, w given the past and y is normal:

    w = m + λ b (y - μ(m))/q + z/√q,   where q = τ + λ b².

So the coordinate z is the step's own error where τ is large, and the datum's where λ is. Each w depends only on its z
and earlier ones, so the Jacobian is Π 1/√q. A first state with no normal prior has a τ of 0.

The mean of n steps, in series of length T, has a variance of about (1/τ + 12/(T² λ b²))/n, which scales its coordinate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.derivative import NoDerivative, derivative
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import HALF, ZERO, Expr, call, substitute, symbol
from gibbs_core.gradient.effects import SETTINGS, Effects, deviations_in
from gibbs_core.gradient.objective import Objective
from gibbs_core.gradient.stages import NOTHING
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import STATE, Columns, Plate

_NORMAL = ("dnorm", "dlnorm")
_SHORTEST = 5  # steps of a series
_W = symbol(" step")
Reader = tuple[Plate, str]  # and the column by which it reads


@dataclass(frozen=True, eq=False)
class Innovations:
    """The nodes of a plate of `steps`, and any stored `states` that they lead to. Both have the same columns.

    A step is on the log scale if it is `logged`. `others` are the nodes that its datum reads besides its state, and
    `information` is λ b². The mean of a series stands as one more step, whose centre is `tuned`.
    """

    steps: Plate
    states: Plate | None
    middle: Expr
    precision: Expr
    logged: bool
    others: Array
    information: Expr
    tuned: Effects | None = None

    def mapped(self, z: Expr) -> tuple[Expr, Expr, Expr]:
        """The node from z, z from the node, and the log of the Jacobian."""
        x, w, jacobian = self.steps.exprs[0], self.middle + z * self.precision**-HALF, -call("log", self.precision) / 2
        if self.logged:
            return call("exp", w), (call("log", x) - self.middle) * self.precision**HALF, jacobian + w
        return w, (x - self.middle) * self.precision**HALF, jacobian

    @property
    def deviations(self) -> Array:
        """The standard deviations of steps and data. With no funnel left, their density need not vanish at 0."""
        return deviations_in(self.precision, self.steps.columns)

    def formulas(self, value: Expr) -> list[Plate]:
        """Each state from the last and z. The recursion is then one loop, and the steps follow side by side."""
        if not self.states:
            return []
        return [replace(self.states, exprs=(substitute(self.states.exprs[0], {self.steps.exprs[0]: value}),))]


def innovations_of(objective: Objective, plates: Sequence[Plate]) -> list[Innovations]:
    graph, sightings = objective.graph, _sightings(objective)
    if not sightings or np.ptp(graph.level[list(sightings)]) + 1 < _SHORTEST:
        return []
    successors, found = _successors(graph, objective.free), list[Innovations]()
    for plate in filter(_has_fixed_ends, plates):
        groups = defaultdict[tuple[Reader | None, Reader | None], list[tuple[int, int, int]]](list)
        for row, at in enumerate(plate.targets.tolist()):
            unit, own = (None, 0) if at in sightings else successors.get(at, (None, 0))
            datum, seen = sightings.get(int(unit[0].targets[own]) if unit else at, (None, -1))
            groups[unit, datum].append((row, own, seen))
        for (unit, datum), rows in groups.items():
            unseen = groups.get((unit, None), []) if datum and plate.law in _NORMAL else []
            if datum and (each := _innovations(plate, unit, datum, *np.array(sorted(rows + unseen)).T)):
                found.append(each)
                unseen.clear()
    found = _one_to_a_state(found)
    below = graph.written.reach(np.concatenate([NOTHING, *(each.steps.targets for each in found)]))
    found = [each for each in found if not (below & objective.changes)[each.others].any()]
    levels = np.concatenate([NOTHING, *(graph.level[(each.states or each.steps).targets] for each in found)])
    if len(np.unique(levels)) < _SHORTEST:
        return []
    means = np.concatenate([NOTHING, *(plate.targets for plate in plates if _has_fixed_ends(plate))])
    for each in [each for each in found if len(each.steps.targets) >= _SHORTEST - 1]:  # the first step may be apart
        if mean := _mean_of(objective, each, means[~below[means]], below):
            found, below = [*found, mean], below | graph.written.reach(mean.steps.targets)
    return found


def _one_to_a_state(found: list[Innovations]) -> list[Innovations]:
    """Two steps that lead to one state would each be defined by the other. The longer series keeps its coordinates."""
    kept, taken = list[Innovations](), NOTHING
    for each in sorted(found, key=lambda each: -len(each.steps.targets)):
        states = np.append(taken, (each.states or each.steps).targets)
        if len(np.unique(states)) == len(states):
            kept, taken = [*kept, each], states
    return [each for each in found if each in kept]


def _mean_of(objective: Objective, series: Innovations, candidates: Array, below: Array) -> Innovations | None:
    """Only where one node is all that the steps' mean reads, besides the series itself."""
    steps, size = series.steps, len(series.steps.targets)
    (_, mean, precision, *_), slots = steps.exprs, steps.columns.slots
    shared = [name for name in mean.names & slots.keys() if not below[slots[name]].all()]
    if len(shared) != 1 or np.ptp(at := slots[shared[0]]) or at[0] not in candidates:
        return None
    below, node = below | objective.graph.written.reach(at[:1]), symbol(shared[0])
    if node.value in (mean - node).names or any(below[slots[name]].any() for name in precision.names & slots.keys()):
        return None
    length = len(np.unique(objective.graph.level[(series.states or steps).targets]))
    columns, settings = steps.columns.take([size // 2]), objective.allocate(SETTINGS, False)
    # Tuned as an effect with no pull of its own, it has b = c x̄, and the usual information for its usual precision.
    c, b, usual = (columns.slot(at, "") for at in np.split(settings, SETTINGS))
    own = replace(steps, targets=at[:1], exprs=(node, ZERO, series.information), columns=columns)
    variance, tuned = (1 / precision + 12 / (length**2 * usual)) / size, Effects(own, ZERO, objective.cells(settings))
    return Innovations(own, None, (b - 1) / c, 1 / variance, False, NOTHING, ZERO, tuned)


def _has_fixed_ends(plate: Plate) -> bool:
    law = DISTRIBUTIONS[plate.law]
    ends = (*plate.exprs[-2:], *law.support(*plate.exprs[1:-2]))
    return not law.integer and all(end.names <= plate.columns.data.keys() for end in ends)


def _only(readings: Iterator[tuple[Reader, Array, Array]]) -> dict[int, tuple[Reader, int]]:
    """From the rows of each reader and the addresses that they read: the one row, for those that have just one."""
    found: dict[int, tuple[Reader, int] | None] = {}
    for reader, rows, addresses in readings:
        for row, at in zip(rows.tolist(), addresses.tolist(), strict=True):
            found[at] = None if at in found else (reader, row)
    return {at: own for at, own in found.items() if own}


def _sightings(objective: Objective) -> dict[int, tuple[Reader, int]]:
    """For each moving node that is in the mean of just one normal datum, whose precision moves too."""
    graph, held = objective.graph, ~(objective.changes | objective.graph.forward)

    def readings() -> Iterator[tuple[Reader, Array, Array]]:
        for plate in (plate for plate in graph.random if plate.law in _NORMAL and held[plate.targets].all()):
            if any(objective.changes[at].any() for _, at in plate.columns.leaves(plate.exprs[2:3])):
                for name in sorted(plate.exprs[1].names & plate.columns.slots.keys()):
                    at = plate.columns.slots[name]
                    rows = np.flatnonzero(objective.changes[at] & (np.bincount(at)[at] == 1))
                    yield (plate, name), rows, at[rows]

    return _only(readings())


def _successors(graph: Graph, free: Array) -> dict[int, tuple[Reader, int]]:
    """For each of these nodes that one stored formula reads, and nothing else that bears on the density."""
    links = [link for part in (*graph.units, *graph.random) for link in part.links()]
    parents, children = np.hstack([*links, *(link for vector in graph.vectors for link in vector.links())])
    counted = graph.live[children] | (graph.drawn[children] & ~graph.forward[children])
    lone = np.zeros(graph.cells.size, bool)
    lone[free] = np.bincount(parents[counted], minlength=graph.cells.size)[free] == 1
    return _only(
        ((unit, name), rows, at[rows])
        for unit in graph.units
        if isinstance(unit, Plate)
        for name, at in unit.columns.slots.items()
        for rows in [np.flatnonzero(lone[at] & graph.live[unit.targets])]
    )


def _innovations(
    plate: Plate, unit: Reader | None, datum: Reader, rows: Array, stored: Array, seen: Array
) -> Innovations | None:
    """`seen` is -1 for a step with no datum, which is then non-centred."""
    columns, data = Columns(len(rows), plate.columns.names), datum[0]
    if any(STATE.value in e.names for part in (plate, data, unit[0] if unit else data) for e in part.exprs):
        return None
    exprs, weight = _copied(plate, rows, columns, {}), columns.constant(1.0 * (seen >= 0), "")
    x, seen, states = exprs[0], np.where(seen < 0, seen.max(), seen), None
    if unit:
        formula = _copied(unit[0], stored, columns, {unit[1]: x})
        states = replace(unit[0], targets=unit[0].targets[stored], exprs=formula, columns=columns)
    y, fitted, noise, *_ = _copied(data, seen, columns, {datum[1]: states.exprs[0] if states else x})
    normal = plate.law in _NORMAL
    try:
        logged = plate.law == "dlnorm" or (not normal and x.value in derivative(fitted, x.value).names)
        fitted = substitute(fitted, {x: call("exp", _W) if logged else _W})
        slope = derivative(fitted, _W.value)
    except NoDerivative:
        return None
    if datum[1] in data.exprs[2].names or not (normal or (slope.op == "num" and slope != ZERO)):
        return None
    mean, precision = exprs[1:3] if normal else (ZERO, ZERO)
    fitted, slope = (substitute(e, {_W: mean}) for e in (fitted, slope))
    gap, precision = (call("log", y) if data.law == "dlnorm" else y) - fitted, precision + weight * noise * slope**2
    others = [at[seen] for name, at in data.columns.slots.items() if name != datum[1]]
    steps = replace(plate, targets=plate.targets[rows], exprs=exprs, columns=columns)
    middle = mean + weight * noise * slope * gap / precision
    return Innovations(steps, states, middle, precision, logged, np.concatenate(others), noise * slope**2)


def _copied(plate: Plate, rows: Array, into: Columns, instead: dict[str, Expr]) -> tuple[Expr, ...]:
    """Its expressions for these rows, over columns that are added to `into`."""
    own = plate.columns
    names = {name: into.slot(at[rows], "") for name, at in own.slots.items() if name not in instead}
    names |= {name: into.constant(values[rows], "") for name, values in own.data.items()} | instead
    return tuple(substitute(e, {symbol(name): new for name, new in names.items()}) for e in plate.exprs)
