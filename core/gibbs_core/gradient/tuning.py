"""Fitting the No-U-Turn sampler to a posterior, and trying it against the nodes' own updates.

The own updates go first, which also brings a far start in. Then the sampler takes over, and the metric is fitted at the
end of each of a few growing windows. It gives way again, for good, if its slowest coordinate gains less for each unit
of counted work. If it stays, the own updates still run now and then, to reach what it cannot.

Where the block is the whole model and mixes slowly, a sweep takes several turns, so that a run of the usual length is
enough. Where the slopes are dear and the density nearly normal, most sweeps take independence steps instead.
"""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Integers, Reals, Words, inline, native, shifted
from gibbs_core.compile.runtime.standard import note_divergence
from gibbs_core.gradient.independence import independence_steps
from gibbs_core.gradient.metric import fit_metric, observe
from gibbs_core.gradient.trajectory import DEEPEST, VECTORS, Gradient, no_u_turn

# The tuned values begin with these. Each starts at 1, which must mean something sound.
(
    PERIOD,  # of the own updates, a power of 2
    IN_USE,
    TURNS,  # transitions in a sweep
    _TAKEN,  # 1 more than the independence steps that were accepted on trial
    _FRESH,
    _STEP,
    _BOLDNESS,  # which is lowered if paths diverge
    _DIAGONAL,  # whether the full part of the metric is yet to be fitted
    _DRAWS,  # in the moments
    _TRANSITIONS,  # since the window began, as are the leapfrog steps
    _LEAPFROGS,
    _MISHAPS,  # transitions that diverged or could not start, since the coordinates last changed, over the turns
    _SHORTFALL,  # these three are dual averaging's
    _AIM,
    _AVERAGE,
    _HEAD,
) = range(16)
# Then come these vectors, the moments, and the metric's full part.
_SCALES, _PREVIOUS, _OWN_JUMPS, _JUMPS, _MOMENTS = range(5)

# The facts that tuning goes by begin with these, and then mark the plain coordinates.
_STEP_COST, _OWN_COST, _REST_COST, OWN_SWEEPS, _LONGEST_PERIOD, _REJECTION, _TURNS_ALLOWED, _DEPTH, _PLAIN = range(9)

_WINDOWS = (6, 18, 36, 60, 75, 100, 140, 200, 290, 410, TUNING_SWEEPS)
_TRIAL = 60  # sweeps of the own updates, of which the first third only settle
_BRIEF, _COSTLY, _NOTICED = 18, 10, 1e6  # the trial's sweeps, where each costs over this many steps and this much work
_DEAR = 60  # steps. Own updates that cost more get no trial, but are taken to give this many effective draws a sweep
_UNTRIED = 0.05
LAST_CHANGE = 200  # of the coordinates. The moments run on from here
_COVERING = 2.0  # a period at which the own updates make up for divergences
_RESCUE_SHARE = 0.025  # of the work
_MOST_TURNS, _MOST_WORK = 10, 1e7  # in a sweep
_AMPLE_GAIN = 0.28  # effective draws a sweep. The verdict needs 0.1, but single jumps flatter
_TRIED_FROM, _TRIES = 440, 3  # independence steps: a sweep, and the number in each
INDEPENDENT = 0.5  # stands for the number of leapfrog steps, in a sweep that takes those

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


def facts_of(step: float, own: float, rest: float, spiked: bool, whole: bool, dear: bool, plain: Array) -> Array:
    """From the costs of a leapfrog step, of the own updates and of the rest of a sweep. Only they can enter a spike.

    More turns help only a block that is the `whole` model. One with `dear` slopes keeps its paths short.
    """
    trial = _BRIEF if own > max(_COSTLY * step + rest, _NOTICED) and not dear else _TRIAL
    own_sweeps = _WINDOWS[0] if own > _DEAR * step + rest else trial
    rejection = 0.27 if plain.all() else 0.18  # the share that the step size aims for. Random effects make funnels
    limits = _MOST_TURNS if whole else 1, 4 if dear else DEEPEST
    return np.append([step, own, rest, own_sweeps, 16 if spiked else 1024, rejection, *limits], plain)


@inline
def steps_independently(t: Reals, sweep: int, least_taken: float) -> bool:
    """Some sweeps keep their trajectory, which is better in a tail that the t distribution lacks."""
    enough = t[_TAKEN] - 1.0 > least_taken * _TRIES * (TUNING_SWEEPS - _TRIED_FROM)
    return sweep > TUNING_SWEEPS and enough and sweep & 7 != 3


@inline
def tries_independence(sweep: int) -> bool:
    return _TRIED_FROM < sweep <= TUNING_SWEEPS


@native
def tuned_independence(
    density: Gradient,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    t: Reals,
    vectors: tuple[Reals, Reals, Reals],
    size: int,
    height: float,
) -> bool:
    """Returns whether the position has changed."""
    fit = shifted(t, _HEAD + _MOMENTS * size), t[_DRAWS], size
    accepted = independence_steps(density, s, p, a, rng, vectors, fit, height, _TRIES)
    if sweep <= TUNING_SWEEPS:
        t[_TAKEN] += accepted / t[TURNS]
    return accepted > 0


@native
def tuned_transition(
    gradient: Gradient,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    when: tuple[int, int, float],
    t: Reals,
    vectors: tuple[Reals, Reals, Reals],
    shape: Shape,
    height: float,
    facts: Reals,
) -> tuple[bool, float]:
    """Returns whether the position has changed, and the number of steps, which is negative if the last diverged.

    `when` has the sweep, how many of its turns are to come, and the last turn's steps, which stand if they diverged.
    """
    (size, dense), (sweep, later, earlier) = shape, when
    scales, moments = shifted(t, _HEAD), shifted(t, _HEAD + _MOMENTS * size)
    columns = shifted(moments, 4 * size + dense * dense)
    moved, steps, accepted, diverged, usable = False, 0, 0.0, False, math.isfinite(height)
    for i in range(size):
        usable &= math.isfinite(vectors[1][i])
    if sweep <= TUNING_SWEEPS:
        _watch(t, sweep > facts[OWN_SWEEPS], vectors[0], vectors[1], shape, usable, later == 0)
    if usable and sweep > facts[OWN_SWEEPS]:
        metric = scales, columns, size, 0 if t[_DIAGONAL] else dense
        deepest = min(5 if sweep <= 100 else 7 if sweep <= LAST_CHANGE else DEEPEST, int(facts[_DEPTH]))
        step, troubled = t[_STEP], t[_MISHAPS] > 0.0
        # Some paths take short steps, which go further into a funnel, and come out of it sooner.
        if sweep > TUNING_SWEEPS and (sweep + later) & (7 if troubled else 15) == 3:
            step, deepest = step / (10.0 if troubled and (sweep + later) & 31 == 3 else 3.0), deepest if troubled else 3
        moved, steps, accepted, diverged = no_u_turn(gradient, s, p, a, rng, vectors, metric, height, step, deepest)
    if sweep <= TUNING_SWEEPS:
        t[_TRANSITIONS] += 1.0
        t[_LEAPFROGS] += steps + 1.5
        t[_MISHAPS] += (not usable or (diverged and math.log(t[_STEP]) < t[_AVERAGE] + 0.25)) / t[TURNS]
        if steps:
            _average_dually(t, 1.0 - facts[_REJECTION] * t[_BOLDNESS] - accepted)
        for end in _WINDOWS:
            if sweep == end >= facts[OWN_SWEEPS] and not later:
                _close_window(t, sweep, shape, facts, vectors[2])
    elif not later and (diverged or earlier < 0.0):  # the share that fails a run is that of single paths
        note_divergence(rng, diverged and t[PERIOD] > _COVERING)
    return moved, earlier if earlier < 0.0 else -steps if diverged else steps


@native
def _watch(t: Reals, leading: bool, position: Reals, slope: Reals, shape: Shape, usable: bool, last: bool) -> None:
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
        for i in range(size if last else 0):
            gap, previous[i] = position[i] - previous[i], position[i]
            jumps[i] += gap * gap if math.isfinite(gap) else 0.0


@inline
def _average_dually(t: Reals, shortfall: float) -> None:
    """Nesterov's, as Hoffman and Gelman use it, but calmer, since each window starts from a fair step."""
    count = t[_TRANSITIONS]
    t[_SHORTFALL] += (shortfall - t[_SHORTFALL]) / (count + 10.0)
    log_step = min(t[_AIM] - math.sqrt(count) / 0.15 * t[_SHORTFALL], 1.0)
    t[_AVERAGE] += (log_step - t[_AVERAGE]) * count**-0.75
    t[_STEP] = math.exp(log_step)


@native
def _open_window(t: Reals, size: int) -> None:
    t[_TRANSITIONS] = t[_LEAPFROGS] = t[_SHORTFALL] = 0.0
    t[_AIM] = t[_AVERAGE] = math.log(t[_STEP])
    for i in range(size):
        t[_HEAD + _JUMPS * size + i] = 0.0


@inline
def _period(sweep: int, mishaps: float, work: float, facts: Reals) -> float:
    """The own updates get a small share of the work, and a larger one where paths have diverged."""
    cost, period, share, longest = facts[_OWN_COST] / work, 8.0, _RESCUE_SHARE, facts[_LONGEST_PERIOD]
    if mishaps > 0.0 and sweep > LAST_CHANGE:
        period, share = 1.0, 0.4
    if mishaps > 0.025 and sweep > LAST_CHANGE and facts[OWN_SWEEPS] >= _BRIEF:
        longest = _COVERING
    while period < (min(longest, 32.0) if sweep < 100 else longest) and cost > share * period:
        period *= 2.0
    return period


@inline
def _turns(turns: float, gain: float, work: float, allowed: float) -> float:
    """From a sweep's effective draws and its work, with this many turns."""
    wanted = np.floor(turns * _AMPLE_GAIN / gain + 0.5)
    return max(1.0, min(min(wanted, allowed), np.floor(turns * _MOST_WORK / work)))


@native
def _close_window(t: Reals, sweep: int, shape: Shape, facts: Reals, room: Reals) -> None:
    size, dense = shape
    moments, led = shifted(t, _HEAD + _MOMENTS * size), sweep > facts[OWN_SWEEPS]
    t[_STEP] = math.exp(t[_AVERAGE]) if led else 0.5 / math.sqrt(math.sqrt(size))
    sweeps = t[_TRANSITIONS] / t[TURNS]
    work = facts[_STEP_COST] * (t[_LEAPFROGS] / sweeps if led else 16.0) + facts[_REST_COST]
    mishaps = t[_MISHAPS] / max(sweep - LAST_CHANGE, 1)
    t[PERIOD] = _period(sweep, mishaps, work, facts)
    if mishaps > 0.007 and LAST_CHANGE < sweep < TUNING_SWEEPS:
        t[_BOLDNESS] *= 0.5
    if sweep >= 140:
        # The benefit of the doubt falls as the tuning improves. Some stays, since single jumps flatter a slow drift.
        doubt = 15.0 if sweep < LAST_CHANGE else 7.0 if sweep == LAST_CHANGE else 3.0 if sweep < 400 else 1.5
        tried = facts[OWN_SWEEPS]
        own = _slowest(t, _OWN_JUMPS, 2 / 3 * tried, size, facts) if tried >= _BRIEF else _UNTRIED
        gain = _slowest(t, _JUMPS, sweeps, size, facts)
        doubt *= math.sqrt(t[TURNS])  # jumps over several turns flatter less
        if not doubt * gain / (work + facts[_OWN_COST] / t[PERIOD]) > own / (facts[_OWN_COST] + facts[_REST_COST]):
            t[IN_USE], t[PERIOD] = 0.0, 1.0
        elif sweep > LAST_CHANGE:
            t[TURNS] = _turns(t[TURNS], gain, work, facts[_TURNS_ALLOWED])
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
