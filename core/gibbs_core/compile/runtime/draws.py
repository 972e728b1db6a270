"""Draws from each family, by NumPy's own samplers."""

import math

from gibbs_core.compile.runtime.maths import clamp
from gibbs_core.compile.runtime.native import Reals, Words, inline, native
from gibbs_core.compile.runtime.standard import (
    numpy_beta,
    numpy_binomial,
    numpy_poisson,
    scaled_gamma,
    shifted_normal,
    standard_exponential,
    standard_gamma,
    standard_uniform,
)

# A gamma with a small shape underflows to 0, which is outside its support and poisons its neighbours.
TINY = 1e-300
ALMOST_ONE = 1.0 - 2.0**-53
MOST_COUNT = 2.0**53


@inline
def draw_normal(rng: Words, mean: float, variance: float) -> float:
    return shifted_normal(rng, mean, math.sqrt(variance))


@native
def draw_log_normal(rng: Words, mean: float, variance: float) -> float:
    return math.exp(draw_normal(rng, mean, variance)) + TINY


@inline
def draw_exponential(rng: Words, rate: float) -> float:
    return standard_exponential(rng) / rate


@inline
def draw_gamma(rng: Words, shape: float, rate: float) -> float:
    x = scaled_gamma(rng, shape, rate)
    return TINY if x < TINY else x


@inline
def draw_inverse_gamma(rng: Words, shape: float, scale: float) -> float:
    return 1.0 / draw_gamma(rng, shape, scale)


@inline
def draw_root_inverse_gamma(rng: Words, shape: float, scale: float) -> float:
    return 1.0 / math.sqrt(draw_gamma(rng, shape, scale))


@inline
def draw_beta(rng: Words, a: float, b: float) -> float:
    return clamp(numpy_beta(rng[0], a, b), TINY, ALMOST_ONE)


@inline
def draw_uniform(rng: Words, lower: float, upper: float) -> float:
    return lower + (upper - lower) * standard_uniform(rng)


@inline
def draw_poisson(rng: Words, mean: float) -> float:
    """Where whole numbers can no longer be told apart, nor can a Poisson from a normal."""
    if mean < MOST_COUNT:
        return float(numpy_poisson(rng[0], mean))
    return draw_normal(rng, mean, mean) if mean < math.inf else mean


@inline
def draw_binomial(rng: Words, n: float, p: float) -> float:
    return float(numpy_binomial(rng[0], p, int(n), rng[1])) if n < MOST_COUNT else math.inf


@native
def draw_negative_binomial(rng: Words, size: float, p: float) -> float:
    return draw_poisson(rng, standard_gamma(rng, size) * (1.0 - p) / p)


@inline
def inside(x: float, low: float, high: float) -> float:
    """Rounding can put a draw on an end of its interval, where the density may be 0 or infinite."""
    if abs(x) == math.inf:
        return x
    if x <= low:
        return low + abs(low) * 2.3e-16 + TINY
    return high - abs(high) * 2.3e-16 - TINY if x >= high else x


@native
def draw_index(rng: Words, cumulative: Reals, first: int, count: int) -> int:
    """An index from 0, by bisecting cumulative weights."""
    u = standard_uniform(rng) * cumulative[first + count - 1]
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        if cumulative[first + middle] > u:
            high = middle
        else:
            low = middle + 1
    return low
