"""Fitting the No-U-Turn sampler to a posterior, and trying it against the nodes' own updates.

The own updates go first, which also brings a far start in. Then the sampler takes over, and the metric is fitted at the
end of each of a few growing windows. It gives way again, for good, if its slowest coordinate gains less for each unit
of counted work. If it stays, the own updates still run now and then, to reach what it cannot.
"""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Integers, Reals, Words, inline, native, shifted
from gibbs_core.compile.runtime.standard import note_divergence
from gibbs_core.gradient.metric import fit_metric, observe
from gibbs_core.gradient.trajectory import DEEPEST, VECTORS, Gradient, no_u_turn

# The tuned values begin with these. Each starts at 1, which must mean something sound.
(
    PERIOD,  # of the own updates, a power of 2
    IN_USE,
    _FRESH,
    _STEP,
    _BOLDNESS,  # which is lowered if paths diverge
    _DIAGONAL,  # whether the full part of the metric is yet to be fitted
    _DRAWS,  # in the moments
    _SWEEPS,  # since the window began, as are the leapfrog steps
    _LEAPFROGS,
    _MISHAPS,  # sweeps that diverged or could not start, since the coordinates last changed
    _SHORTFALL,  # these three are dual averaging's
    _AIM,
    _AVERAGE,
    _HEAD,
) = range(14)
# Then come these vectors, the moments, and the metric's full part.
_SCALES, _PREVIOUS, _OWN_JUMPS, _JUMPS, _MOMENTS = range(5)

# The facts that tuning goes by begin with these, and then mark the plain coordinates.
_STEP_COST, _OWN_COST, _REST_COST, OWN_SWEEPS, _LONGEST_PERIOD, _REJECTION, _PLAIN = range(7)

_WINDOWS = (6, 18, 36, 60, 75, 100, 140, 200, 290, 410, TUNING_SWEEPS)
_TRIAL = 60  # sweeps of the own updates, of which the first third only settle
_DEAR = 60  # steps. Own updates that cost more get no trial, but are taken to give this many effective draws a sweep
_UNTRIED = 0.05
LAST_CHANGE = 200  # of the coordinates. The moments run on from here
_COVERING = 2.0  # a period at which the own updates make up for divergences
_RESCUE_SHARE = 0.025  # of the work

Shape = tuple[int, int]  # how many coordinates there are, and how many are dense


def tuned_for(size: int, dense: int) -> int:
    return _HEAD + (_MOMENTS + 4) * size + 2 * dense * dense


def room_for(size: int, dense: int) -> int:
    return max(VECTORS * size, 3 * dense * dense)


@inline
def refits_effects(sweep: int) -> tuple[bool, bool]:
    """Whether their coordinates change now, and whether what was seen of them so far is then forgotten."""
    ends = False
    for end in _WINDOWS:
        ends |= sweep == end
    return ends and sweep <= LAST_CHANGE, sweep <= 100


def facts_of(step: float, own: float, rest: float, spiked: bool, plain: Array) -> Array:
    """From the costs of a leapfrog step, of the own updates and of the rest of a sweep. Only they can enter a spike."""
    own_sweeps = _WINDOWS[0] if own > _DEAR * step + rest else _TRIAL
    rejection = 0.27 if plain.all() else 0.18  # the share that the step size aims for. Random effects make funnels
    return np.concatenate([[step, own, rest, own_sweeps, 16 if spiked else 1024, rejection], plain])


@native
def tuned_transition(
    gradient: Gradient,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    t: Reals,
    vectors: tuple[Reals, Reals, Reals],
    shape: Shape,
    height: float,
    facts: Reals,
) -> tuple[bool, float]:
    """Returns whether the position has changed, and the number of steps, which is negative if the last diverged."""
    size, dense = shape
    scales, moments = shifted(t, _HEAD), shifted(t, _HEAD + _MOMENTS * size)
    columns = shifted(moments, 4 * size + dense * dense)
    moved, steps, accepted, diverged, usable = False, 0, 0.0, False, math.isfinite(height)
    for i in range(size):
        usable &= math.isfinite(vectors[1][i])
    if sweep <= TUNING_SWEEPS:
        _watch(t, sweep > facts[OWN_SWEEPS], vectors[0], vectors[1], shape, usable)
    if usable and sweep > facts[OWN_SWEEPS]:
        metric = scales, columns, size, 0 if t[_DIAGONAL] else dense
        deepest = 5 if sweep <= 100 else 7 if sweep <= LAST_CHANGE else DEEPEST
        step, troubled = t[_STEP], t[_MISHAPS] > 0.0
        # Some paths take short steps, which go further into a funnel, and come out of it sooner.
        if sweep > TUNING_SWEEPS and sweep & (7 if troubled else 15) == 3:
            step, deepest = step / (10.0 if troubled and sweep & 31 == 3 else 3.0), deepest if troubled else 3
        moved, steps, accepted, diverged = no_u_turn(gradient, s, p, a, rng, vectors, metric, height, step, deepest)
    if sweep <= TUNING_SWEEPS:
        t[_SWEEPS] += 1.0
        t[_LEAPFROGS] += steps + 1.5
        t[_MISHAPS] += not usable or (diverged and math.log(t[_STEP]) < t[_AVERAGE] + 0.25)
        if steps:
            _average_dually(t, 1.0 - facts[_REJECTION] * t[_BOLDNESS] - accepted)
        for end in _WINDOWS:
            if sweep == end >= facts[OWN_SWEEPS]:
                _close_window(t, sweep, shape, facts, vectors[2])
    elif diverged:
        note_divergence(rng, t[PERIOD] > _COVERING)
    return moved, -steps if diverged else steps


@native
def _watch(t: Reals, leading: bool, position: Reals, slope: Reals, shape: Shape, usable: bool) -> None:
    size, dense = shape
    previous = shifted(t, _HEAD + _PREVIOUS * size)
    jumps = shifted(t, _HEAD + (_JUMPS if leading else _OWN_JUMPS) * size)
    if t[_FRESH]:
        t[_FRESH] = t[_DRAWS] = t[_MISHAPS] = 0.0
        _open_window(t, size)
        for i in range(size):
            jumps[i], previous[i] = 0.0, position[i]
    if usable:
        t[_DRAWS] += 1.0
        observe(shifted(t, _HEAD + _MOMENTS * size), t[_DRAWS], position, slope, size, dense)
        for i in range(size):
            gap, previous[i] = position[i] - previous[i], position[i]
            jumps[i] += gap * gap if math.isfinite(gap) else 0.0


@inline
def _average_dually(t: Reals, shortfall: float) -> None:
    """Nesterov's, as Hoffman and Gelman use it, but calmer, since each window starts from a fair step."""
    count = t[_SWEEPS]
    t[_SHORTFALL] += (shortfall - t[_SHORTFALL]) / (count + 10.0)
    log_step = min(t[_AIM] - math.sqrt(count) / 0.15 * t[_SHORTFALL], 1.0)
    t[_AVERAGE] += (log_step - t[_AVERAGE]) * count**-0.75
    t[_STEP] = math.exp(log_step)


@native
def _open_window(t: Reals, size: int) -> None:
    t[_SWEEPS] = t[_LEAPFROGS] = t[_SHORTFALL] = 0.0
    t[_AIM] = t[_AVERAGE] = math.log(t[_STEP])
    for i in range(size):
        t[_HEAD + _JUMPS * size + i] = 0.0


@inline
def _period(sweep: int, mishaps: float, work: float, facts: Reals) -> float:
    """The own updates get a small share of the work, and a larger one where paths have diverged."""
    cost, period, share, longest = facts[_OWN_COST] / work, 8.0, _RESCUE_SHARE, facts[_LONGEST_PERIOD]
    if mishaps > 0.0 and sweep > LAST_CHANGE:
        period, share = 1.0, 0.4
    if mishaps > 0.025 and sweep > LAST_CHANGE and facts[OWN_SWEEPS] == _TRIAL:
        longest = _COVERING
    while period < (min(longest, 32.0) if sweep < 100 else longest) and cost > share * period:
        period *= 2.0
    return period


@native
def _close_window(t: Reals, sweep: int, shape: Shape, facts: Reals, room: Reals) -> None:
    size, dense = shape
    moments, led = shifted(t, _HEAD + _MOMENTS * size), sweep > facts[OWN_SWEEPS]
    t[_STEP] = math.exp(t[_AVERAGE]) if led else 0.5 / math.sqrt(math.sqrt(size))
    work = facts[_STEP_COST] * (t[_LEAPFROGS] / t[_SWEEPS] if led else 16.0) + facts[_REST_COST]
    mishaps = t[_MISHAPS] / max(sweep - LAST_CHANGE, 1)
    t[PERIOD] = _period(sweep, mishaps, work, facts)
    if mishaps > 0.007 and LAST_CHANGE < sweep < TUNING_SWEEPS:
        t[_BOLDNESS] *= 0.5
    if sweep >= 140:
        # The benefit of the doubt falls as the tuning improves. Some stays, since single jumps flatter a slow drift.
        doubt = 15.0 if sweep < LAST_CHANGE else 7.0 if sweep == LAST_CHANGE else 3.0 if sweep < 400 else 1.5
        own = _slowest(t, _OWN_JUMPS, 2 / 3 * _TRIAL, size, facts) if facts[OWN_SWEEPS] == _TRIAL else _UNTRIED
        gain = doubt * _slowest(t, _JUMPS, t[_SWEEPS], size, facts) / (work + facts[_OWN_COST] / t[PERIOD])
        if not gain > own / (facts[_OWN_COST] + facts[_REST_COST]):
            t[IN_USE], t[PERIOD] = 0.0, 1.0
    if sweep < TUNING_SWEEPS and t[_DRAWS] > 2.0:
        metric = shifted(t, _HEAD), shifted(moments, 4 * size + dense * dense), size, dense
        t[_DIAGONAL] = 0.0 if fit_metric(metric, moments, t[_DRAWS], room) else 1.0
    if sweep <= LAST_CHANGE:
        t[_DRAWS] = t[_MISHAPS] = 0.0
    _open_window(t, size)


@native
def _slowest(t: Reals, jumps: int, count: float, size: int, facts: Reals) -> float:
    """Effective draws a sweep, as if each coordinate were an autoregression with these squared jumps."""
    least = 1.2  # of 1 - the autocorrelation
    for i in range(size):
        variance = t[_HEAD + (_MOMENTS + 2) * size + i] / t[_DRAWS]
        if facts[_PLAIN + i]:
            least = min(least, t[_HEAD + jumps * size + i] / (2.0 * count * variance) if variance > 0.0 else 0.0)
    return least / (2.0 - least)
