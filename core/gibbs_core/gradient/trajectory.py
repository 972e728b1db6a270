"""One transition of the No-U-Turn sampler (Hoffman and Gelman 2014), in Betancourt's (2017) multinomial form.

It has no recursion. Finished subtrees wait on a stack, each as its first momentum, its last, and their sum. The whole
trajectory so far is the lowest entry, with its last momentum at the end that is growing.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from gibbs_core.compile.runtime.maths import plus
from gibbs_core.compile.runtime.native import Integers, Reals, Words, independent, inline, native, shifted
from gibbs_core.compile.runtime.standard import standard_normal, standard_uniform
from gibbs_core.gradient.metric import Metric, advance, whiten

Gradient = Callable[[Reals, Reals, Integers], float]
DEEPEST = 10  # doublings
_DIVERGENT = 1000.0  # an error in the energy
_MOMENTUM, _FORCE, _FAR_POSITION, _FAR_FORCE, _CHOSEN, _CANDIDATE, _STACK = range(7)
VECTORS = _STACK + 3 * (DEEPEST + 1)  # of room


@native
def no_u_turn(
    gradient: Gradient,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    vectors: tuple[Reals, Reals, Reals],
    metric: Metric,
    height: float,
    step: float,
    deepest: int,
) -> tuple[bool, int, float, bool]:
    """`vectors` are the position, the log density's slope there, and room. `height` is its value, and `gradient` gives
    both anew. A point where either is undefined has no density.

    Returns whether the position has changed, the number of steps, their mean chance of acceptance, and whether one
    diverged. If it has not changed, the position is spoilt.
    """
    (position, slope, room), size = vectors, metric[2]
    momentum, force = shifted(room, _MOMENTUM * size), shifted(room, _FORCE * size)
    far_position, far_force = shifted(room, _FAR_POSITION * size), shifted(room, _FAR_FORCE * size)
    chosen, candidate = shifted(room, _CHOSEN * size), shifted(room, _CANDIDATE * size)
    stack, energy = shifted(room, _STACK * size), -height
    whiten(force, slope, metric)
    for i in range(size):
        momentum[i] = z = standard_normal(rng)
        energy += 0.5 * z * z
    _push(stack, momentum, size)
    _copy(far_position, position, size)
    _copy(far_force, force, size)
    moved, steps, accepted, diverged, going = False, 0, 0.0, False, True
    total, least = 1.0, 0.0  # weights are relative to that of the least error so far
    for depth in range(deepest):
        if standard_uniform(rng) < 0.5:
            step = -step
            for i in independent(0, size):
                position[i], far_position[i] = far_position[i], position[i]
                force[i], far_force[i] = far_force[i], force[i]
                momentum[i], stack[i] = stack[i], stack[size + i]
                stack[size + i] = momentum[i]
        weight, top = 0.0, stack
        for leaf in range(1 << depth):
            error = _leapfrog(gradient, s, p, a, position, slope, momentum, force, metric, step) - energy
            steps += 1
            if not -math.inf < error < _DIVERGENT:
                diverged, going = math.isfinite(error), False
                break
            if error < least:
                shrunk = math.exp(error - least)
                total, weight, least = total * shrunk, weight * shrunk, error
            own = math.exp(least - error)
            accepted += 1.0 if error < 0.0 else math.exp(-error)
            weight += own
            if leaf == 0 or standard_uniform(rng) * weight < own:
                _copy(candidate, position, size)
            if leaf & 1:
                going, pairs = _joined(top, momentum, 0, size), leaf >> 1
                while going and pairs & 1:
                    top = shifted(top, -3 * size)
                    going, pairs = _joined(top, shifted(top, 3 * size), size, size), pairs >> 1
                if not going:
                    break
            else:
                top = shifted(top, 3 * size)
                _push(top, momentum, size)
        if not going:
            break
        if standard_uniform(rng) * total < weight:
            moved, chosen, candidate = True, candidate, chosen
        total += weight
        if not _joined(stack, top, size, size):
            break
    _copy(position, chosen, size)
    return moved, steps, accepted / steps, diverged


@inline
def _leapfrog(
    gradient: Gradient,
    s: Reals,
    p: Reals,
    a: Integers,
    position: Reals,
    slope: Reals,
    momentum: Reals,
    force: Reals,
    metric: Metric,
    step: float,
) -> float:
    """Returns the new energy."""
    squares = 0.0
    for i in independent(0, metric[2]):
        momentum[i] += 0.5 * step * force[i]
    advance(position, momentum, step, metric)
    height = gradient(s, p, a)
    whiten(force, slope, metric)
    for i in independent(0, metric[2]):
        momentum[i] = new = momentum[i] + 0.5 * step * force[i]
        squares = plus(squares, new * new)
    return 0.5 * squares - height


@native
def _joined(old: Reals, new: Reals, stride: int, size: int) -> bool:
    """Adds the new subtree to the old. Returns whether the whole has not yet turned back, nor has either half with the
    next point of the other. A single point has a `stride` of 0.
    """
    whole_first = whole_last = old_first = old_last = new_first = new_last = 0.0
    for i in independent(0, size):
        first, before, old_sum = old[i], old[size + i], old[2 * size + i]
        after, last, new_sum = new[i], new[stride + i], new[2 * stride + i]
        old[size + i], old[2 * size + i] = last, old_sum + new_sum
        whole_first = plus(whole_first, (old_sum + new_sum) * first)
        whole_last = plus(whole_last, (old_sum + new_sum) * last)
        old_first, old_last = plus(old_first, (old_sum + after) * first), plus(old_last, (old_sum + after) * after)
        new_first, new_last = plus(new_first, (new_sum + before) * before), plus(new_last, (new_sum + before) * last)
    return min(whole_first, whole_last, old_first, old_last, new_first, new_last) > 0.0


@native
def _push(entry: Reals, momentum: Reals, size: int) -> None:
    for i in independent(0, size):
        entry[i] = entry[size + i] = entry[2 * size + i] = momentum[i]


@native
def _copy(to: Reals, source: Reals, size: int) -> None:
    for i in independent(0, size):
        to[i] = source[i]
