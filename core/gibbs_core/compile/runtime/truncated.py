"""Exact draws from truncated families, however far out in a tail.

Each is log-concave in some coordinate, so one rejection sampler serves them all: a flat top around
the mode, and exponential tails along chords (Devroye 1986, chapter 7). It needs no distribution
function, so nothing underflows. Each `_h` is the log density at an offset d from the mode, less
its value at the mode.
"""

import math
from collections.abc import Callable

import numpy as np

from gibbs_core.compile.runtime.draws import TINY, draw_gamma, draw_negative_binomial
from gibbs_core.compile.runtime.maths import clamp, ilogit, log_add
from gibbs_core.compile.runtime.native import Words, native
from gibbs_core.compile.runtime.standard import standard_exponential, standard_uniform

_Fall = Callable[[float, float, float, float], float]
_TRIES = 100_000


@native
def _reach(h: _Fall, a: float, b: float, m: float, limit: float, d: float, integer: bool) -> float:
    """An offset on the side of d at which h has fallen by 1 or somewhat more, or else the limit."""
    for _ in range(1100):
        if abs(d) >= abs(limit):
            d = limit
            break
        if not h(d, a, b, m) > -1.0:
            break
        d *= 2.0
    for _ in range(0 if integer else 1100):
        if not h(0.5 * d, a, b, m) < -1.0:
            break
        d *= 0.5
    return d


@native
def _offset(rng: Words, h: _Fall, a: float, b: float, m: float, low: float, high: float, integer: bool) -> float:
    left, right = _reach(h, a, b, m, low, -1.0, integer), _reach(h, a, b, m, high, 1.0, integer)
    h_left = h(left, a, b, m) if left > low else -math.inf
    h_right = h(right, a, b, m) if right < high else -math.inf
    slope_left, slope_right = -h_left / abs(left), -h_right / abs(right)
    mass_left = math.exp(h_left) / (math.expm1(slope_left) if integer else slope_left)
    mass_right = math.exp(h_right) / (math.expm1(slope_right) if integer else slope_right)
    flat = right - left + (1.0 if integer else 0.0)
    for _ in range(_TRIES):
        u = standard_uniform(rng) * (flat + mass_left + mass_right)
        if u <= flat:
            d, envelope = left + (np.floor(u) if integer else u), 0.0
        else:
            is_left = u < flat + mass_left
            slope = slope_left if is_left else slope_right
            beyond = standard_exponential(rng) / slope
            beyond = np.floor(beyond) + 1.0 if integer else beyond
            d = left - beyond if is_left else right + beyond
            envelope = (h_left if is_left else h_right) - slope * beyond
        if d == 0.0 or (low <= d <= high and h(d, a, b, m) >= envelope - standard_exponential(rng)):
            return d
    return math.nan


@native
def _h_normal(d: float, z: float, _b: float, _m: float) -> float:
    return -d * (z + 0.5 * d)


@native
def truncated_normal(rng: Words, mean: float, variance: float, low: float, high: float) -> float:
    sd, m = math.sqrt(variance), clamp(mean, low, high)
    return m + sd * _offset(rng, _h_normal, (m - mean) / sd, 0.0, 0.0, (low - m) / sd, (high - m) / sd, False)


@native
def truncated_log_normal(rng: Words, mean: float, variance: float, low: float, high: float) -> float:
    return math.exp(truncated_normal(rng, mean, variance, math.log(low), math.log(high)))


@native
def truncated_exponential(rng: Words, rate: float, low: float, high: float) -> float:
    u, span = standard_uniform(rng), high - low
    if abs(rate) * span < 1e-15:
        return low + u * span
    distance = -math.log1p(u * math.expm1(-abs(rate) * span)) / abs(rate)
    return low + distance if rate > 0.0 else high - distance


@native
def _h_gamma(d: float, shape: float, rate: float, m: float) -> float:
    """In log x."""
    return shape * d - rate * m * math.expm1(d)


@native
def truncated_gamma(rng: Words, shape: float, rate: float, low: float, high: float) -> float:
    x = draw_gamma(rng, shape, rate)  # most limits are far from the mass
    if low < x < high:
        return x
    m = clamp(shape / rate, low, high)
    d = _offset(rng, _h_gamma, shape, rate, m, math.log(low / m), math.log(high / m), False)
    return m * math.exp(d) + TINY


@native
def truncated_inverse_gamma(rng: Words, shape: float, scale: float, low: float, high: float) -> float:
    return 1.0 / truncated_gamma(rng, shape, scale, 1.0 / high, 1.0 / abs(low))


@native
def truncated_root_inverse_gamma(rng: Words, shape: float, scale: float, low: float, high: float) -> float:
    return math.sqrt(truncated_inverse_gamma(rng, shape, scale, low * low, high * high))


@native
def _h_beta(d: float, a: float, b: float, m: float) -> float:
    """In logit x."""
    if abs(d) < 1.0:
        return a * d - (a + b) * math.log1p(m * math.expm1(d))
    return a * d - (a + b) * log_add(math.log1p(-m), math.log(m) + d)


@native
def truncated_beta(rng: Words, a: float, b: float, low: float, high: float) -> float:
    m = clamp(a / (a + b), low, high)
    centre = math.log(m / (1.0 - m))
    first, last = math.log(low / (1.0 - low)) - centre, math.log(high / (1.0 - high)) - centre
    return ilogit(centre + _offset(rng, _h_beta, a, b, m, first, last, False))


@native
def _h_poisson(d: float, log_mean: float, _b: float, m: float) -> float:
    return d * log_mean + math.lgamma(m + 1.0) - math.lgamma(m + d + 1.0)


@native
def truncated_poisson(rng: Words, mean: float, low: float, high: float) -> float:
    low = max(low, 0.0)
    m = clamp(np.floor(mean), low, high)
    return m + _offset(rng, _h_poisson, math.log(mean), 0.0, m, low - m, high - m, True)


@native
def _h_binomial(d: float, log_odds: float, n: float, m: float) -> float:
    return _h_poisson(d, log_odds, 0.0, m) + math.lgamma(n - m + 1.0) - math.lgamma(n - m - d + 1.0)


@native
def truncated_binomial(rng: Words, n: float, p: float, low: float, high: float) -> float:
    low, high = max(low, 0.0), min(high, n)
    m = clamp(np.floor((n + 1.0) * p), low, high)
    return m + _offset(rng, _h_binomial, math.log(p / (1.0 - p)), n, m, low - m, high - m, True)


@native
def _h_negative_binomial(d: float, log_q: float, size: float, m: float) -> float:
    return _h_poisson(d, log_q, 0.0, m) + math.lgamma(m + d + size) - math.lgamma(m + size)


@native
def truncated_negative_binomial(rng: Words, size: float, p: float, low: float, high: float) -> float:
    low, log_q = max(low, 0.0), math.log1p(-p)
    if size >= 1.0:
        m = clamp(np.floor((size - 1.0) * (1.0 - p) / p), low, high)
        return m + _offset(rng, _h_negative_binomial, log_q, size, m, low - m, high - m, True)
    # Below size 1 it is not log-concave. Take turns at two exact samplers, one good for a limit
    # in the bulk and one, under a geometric envelope, for a limit in the tail.
    for _ in range(10 * _TRIES):
        x = draw_negative_binomial(rng, size, p)
        if low <= x <= high:
            return x
        d = np.floor(truncated_exponential(rng, -log_q, 0.0, high - low + 1.0))
        if _h_negative_binomial(d, 0.0, size, low) >= -standard_exponential(rng):
            return low + d
    return math.nan
