"""Updates for a conditional with no family. Each calls f(v, s, p, a), its log density at v."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Integers, Reals, Words, inline, native
from gibbs_core.compile.runtime.standard import standard_exponential, standard_uniform
from gibbs_core.emit.site import Site
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.view import Moment, StepView

LogDensity = Callable[[float, Reals, Reals, Integers], float]

_DOUBLINGS = 100
_SHRINKS = 5000
_CAUTIOUS = 20
_LEAP = 8.0
_NARROWEST_BOLD = 1e-9  # a width tuned inside a spike would be lost in the rounding of a value outside it


class Slice(ScalarUpdate):
    def draw(self, site: Site) -> None:
        draw_by_slice(site)

    def describe(self, moment: Moment) -> StepView:
        view = super().describe(moment)
        how = "A height is drawn under the curve at the old value, and then a value where the curve is above it."
        return replace(view, numbers=(*view.numbers, how))


def draw_by_slice(site: Site) -> None:
    """Beside a spike the coordinate is the log of the distance, which no rounding cuts short."""
    w, c, spiked = site.w, site.conditional, any(site.nodes.spikes)
    common = f"{site.log_density(spiked)}, s, p, a, rng, sweep"
    if spiked:
        ends = site.spike_arguments(w)
        w.line(f"x = draw_slice({common}, to_log_scale(here, s, {ends}), -math.inf, math.inf, False, {site.tuning()})")
        w.line(f"x = from_log_scale(x, s, {ends})")
    else:
        limits = f"{w.value(c.low)}, {w.value(c.high)}, {c.variable.domain.integer}"
        w.line(f"x = draw_slice({common}, here, {limits}, {site.tuning()})")
    site.fail_if_undefined()


@native
def _stretched(t: float, x: float, low: float, high: float) -> tuple[float, float]:
    """The point that is t away from x on the log scale, or on the logit scale between two ends, and the log of how
    fast it moves with t. It is measured from whichever is nearest, so that it keeps its digits.
    """
    near, far = (low, high) if x - low < high - x else (high, low)
    odds = (x - near) / (far - x)
    grown = math.exp(t)
    total = 1.0 + odds * grown
    if t < -0.5:
        v = near + (x - near) * grown * (1.0 + odds) / total
    elif total > 3.0:
        v = far - (far - x) * (1.0 + odds) / total
    else:
        v = x + (x - near) * math.expm1(t) / total
    return v, t - 2.0 * math.log(total)


@inline
def _height(f: LogDensity, s: Reals, p: Reals, a: Integers, v: float, line: tuple[float, float, bool, float]) -> float:
    """An integer is the floor of a continuous variable. Overflow and NaN count as outside.

    Unless `origin` is NaN, v is a distance from it on the stretched scale.
    """
    low, high, integer, origin = line
    height = 0.0
    if origin == origin:
        v, height = _stretched(v, origin, low, high)
    height += f(np.floor(v) if integer else v, s, p, a) if low < v < high else -math.inf
    return height if height < math.inf else -math.inf


@native
def draw_slice(
    f: LogDensity,
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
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

    A spike at an end of the support, as in a gamma with a small shape, spans hundreds of orders of magnitude. So some
    updates work on the stretched scale, and all do once one of them has leapt. A negative width records that.
    """
    u, width = standard_uniform(rng), abs(s[tuning])
    bold = u < 0.125 and sweep > _CAUTIOUS
    stretch = (s[tuning] < 0.0 or (bold and u < 0.03)) and not integer and min(x - low, high - x) < math.inf
    if bold:
        width = 4.0 if stretch else max(width, _NARROWEST_BOLD) * math.exp(56.0 * u)
    if integer:
        x, high = x + 1e-6 + 0.999998 * standard_uniform(rng), high + 1.0
    line = low, high, integer, x if stretch else math.nan
    origin, x = x, 0.0 if stretch else x
    level = _height(f, s, p, a, x, line) - standard_exponential(rng)
    if level == -math.inf:
        return math.nan
    first, last, doublings = low, high, 0
    if stretch or high - low > 4.0 * width:
        first = x - width * standard_uniform(rng)
        last = first + width
        at_first = _height(f, s, p, a, first, line)
        at_last = _height(f, s, p, a, last, line)
        while doublings < min(sweep + 1, _DOUBLINGS) and (at_first >= level or at_last >= level):
            doublings += 1
            if standard_uniform(rng) < 0.5:
                first -= last - first
                at_first = _height(f, s, p, a, first, line)
            else:
                last += last - first
                at_last = _height(f, s, p, a, last, line)
    left, right, new = first, last, x
    for _ in range(_SHRINKS):
        candidate = left + (right - left) * standard_uniform(rng)
        accept = _height(f, s, p, a, candidate, line) >= level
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
                and _height(f, s, p, a, inner_first, line) < level
                and _height(f, s, p, a, inner_last, line) < level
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
        if stretch == (s[tuning] < 0.0):
            s[tuning] *= abs(8.0 * (new - x) / s[tuning]) ** (0.7 / math.sqrt(sweep))
        elif stretch and abs(new) > _LEAP:
            s[tuning] = -abs(new)
    if stretch:
        return _stretched(new, origin, low, high)[0]
    return np.floor(new) if integer else new
