"""Updates for a conditional with no family. Each calls f(which, v, s, p, a), its log density at v."""

import math

import numpy as np

from core.compile.protocol import TUNING_SWEEPS
from core.compile.runtime.draws import draw_index
from core.compile.runtime.native import (
    Compiled,
    Pointer,
    native,
    numpy_exponential,
    numpy_normal,
    numpy_uniform,
)

_DOUBLINGS = 100
_SHRINKS = 5000
_CAUTIOUS = 20


@native
def draw_finite(
    f: Compiled,
    which: int,
    s: Pointer,
    p: Pointer,
    a: Pointer,
    rng: Pointer,
    low: float,
    high: float,
    work: int,
) -> float:
    """Every value is weighed, in logs. NaN if none can occur."""
    count, top = int(high - low) + 1, -math.inf
    for i in range(count):
        s[work + i] = f(which, low + i, s, p, a)
        if s[work + i] > top:
            top = s[work + i]
    if not abs(top) < math.inf:
        return math.nan
    total = 0.0
    for i in range(count):
        if s[work + i] > -math.inf:
            total += math.exp(s[work + i] - top)
        s[work + i] = total
    return low + draw_index(rng, s, work, count)


@native
def _height(
    f: Compiled,
    which: int,
    s: Pointer,
    p: Pointer,
    a: Pointer,
    v: float,
    low: float,
    high: float,
    integer: bool,
) -> float:
    """An integer is the floor of a continuous variable. Overflow and NaN count as outside."""
    height = f(which, np.floor(v) if integer else v, s, p, a) if low < v < high else -math.inf
    return height if height < math.inf else -math.inf


@native
def draw_slice(
    f: Compiled,
    which: int,
    s: Pointer,
    p: Pointer,
    a: Pointer,
    rng: Pointer,
    sweep: int,
    x: float,
    low: float,
    high: float,
    integer: bool,
    tuning: int,
) -> float:
    """Slice sampling with doubling (Neal 2003, figures 4 to 6). NaN if the density is zero at x.

    Doubling finds any scale in a few steps, so the width at s[tuning] decides only the speed.
    One update in eight starts far wider, which lets it cross gaps and valleys. The first sweeps
    reach less far: from a very poor start the slice is vast, and a leap across it lands somewhere worse.
    """
    if integer:
        x, high = x + 1e-6 + 0.999998 * numpy_uniform(rng[0]), high + 1.0
    level = _height(f, which, s, p, a, x, low, high, integer) - numpy_exponential(rng[0])
    if level == -math.inf:
        return math.nan
    u = numpy_uniform(rng[0])
    width = s[tuning] * math.exp(56.0 * u) if u < 0.125 and sweep > _CAUTIOUS else s[tuning]
    first, last, doublings = low, high, 0
    if high - low > 4.0 * width:
        first = x - width * numpy_uniform(rng[0])
        last = first + width
        at_first = _height(f, which, s, p, a, first, low, high, integer)
        at_last = _height(f, which, s, p, a, last, low, high, integer)
        while doublings < min(sweep + 1, _DOUBLINGS) and (at_first >= level or at_last >= level):
            doublings += 1
            if numpy_uniform(rng[0]) < 0.5:
                first -= last - first
                at_first = _height(f, which, s, p, a, first, low, high, integer)
            else:
                last += last - first
                at_last = _height(f, which, s, p, a, last, low, high, integer)
    left, right, new = first, last, x
    for _ in range(_SHRINKS):
        candidate = left + (right - left) * numpy_uniform(rng[0])
        accept = _height(f, which, s, p, a, candidate, low, high, integer) >= level
        # Doubling from the candidate must have been able to give the same interval.
        inner_first, inner_last, apart = first, last, False
        for _ in range(doublings if accept else 0):
            middle = 0.5 * (inner_first + inner_last)
            apart = apart or (x < middle) != (candidate < middle)
            if candidate < middle:
                inner_last = middle
            else:
                inner_first = middle
            if (
                apart
                and _height(f, which, s, p, a, inner_first, low, high, integer) < level
                and _height(f, which, s, p, a, inner_last, low, high, integer) < level
            ):
                accept = False
                break
        if accept:
            new = candidate
            break
        if candidate < x:
            left = candidate
        else:
            right = candidate
    if sweep <= TUNING_SWEEPS and new != x:
        s[tuning] *= (8.0 * abs(new - x) / s[tuning]) ** (0.7 / math.sqrt(sweep))
    return np.floor(new) if integer else new


@native
def propose(rng: Pointer, x: float, step: float, integer: bool) -> float:
    """A random-walk proposal. An integer moves by at least 1."""
    jump = step * numpy_normal(rng[0])
    return x + (math.copysign(np.floor(abs(jump)) + 1.0, jump) if integer else jump)


@native
def accept(rng: Pointer, s: Pointer, sweep: int, log_ratio: float, tuning: int) -> bool:
    """Metropolis's rule. The step at s[tuning] is steered towards an acceptance rate of 0.44."""
    accepted = -numpy_exponential(rng[0]) <= log_ratio < math.inf
    if sweep <= TUNING_SWEEPS:
        s[tuning] *= math.exp((0.56 if accepted else -0.44) * 3.0 / math.sqrt(sweep))
    return accepted
