"""Draws from each family, by NumPy's own samplers."""

import math

from gibbs_core.compile.runtime.maths import clamp
from gibbs_core.compile.runtime.native import (
    Pointer,
    native,
    numpy_beta,
    numpy_binomial,
    numpy_exponential,
    numpy_gamma,
    numpy_normal,
    numpy_poisson,
    numpy_uniform,
)

# A gamma with a small shape underflows to 0, which is outside its support and poisons its neighbours.
TINY = 1e-300
ALMOST_ONE = 1.0 - 2.0**-53
MOST_COUNT = 2.0**53


@native
def draw_normal(rng: Pointer, mean: float, variance: float) -> float:
    return mean + math.sqrt(variance) * numpy_normal(rng[0])


@native
def draw_log_normal(rng: Pointer, mean: float, variance: float) -> float:
    return math.exp(draw_normal(rng, mean, variance)) + TINY


@native
def draw_exponential(rng: Pointer, rate: float) -> float:
    return numpy_exponential(rng[0]) / rate


@native
def draw_gamma(rng: Pointer, shape: float, rate: float) -> float:
    x = numpy_gamma(rng[0], shape) / rate
    return TINY if x < TINY else x


@native
def draw_inverse_gamma(rng: Pointer, shape: float, scale: float) -> float:
    return 1.0 / draw_gamma(rng, shape, scale)


@native
def draw_root_inverse_gamma(rng: Pointer, shape: float, scale: float) -> float:
    return 1.0 / math.sqrt(draw_gamma(rng, shape, scale))


@native
def draw_beta(rng: Pointer, a: float, b: float) -> float:
    return clamp(numpy_beta(rng[0], a, b), TINY, ALMOST_ONE)


@native
def draw_uniform(rng: Pointer, lower: float, upper: float) -> float:
    return lower + (upper - lower) * numpy_uniform(rng[0])


@native
def draw_poisson(rng: Pointer, mean: float) -> float:
    return float(numpy_poisson(rng[0], mean)) if mean < MOST_COUNT else math.inf


@native
def draw_binomial(rng: Pointer, n: float, p: float) -> float:
    return float(numpy_binomial(rng[0], p, int(n), rng[1])) if n < MOST_COUNT else math.inf


@native
def draw_negative_binomial(rng: Pointer, size: float, p: float) -> float:
    return draw_poisson(rng, numpy_gamma(rng[0], size) * (1.0 - p) / p)


@native
def inside(x: float, low: float, high: float) -> float:
    """Rounding can put a draw on an end of its interval, where the density may be 0 or infinite."""
    if x <= low:
        return low + abs(low) * 2.3e-16 + TINY
    return high - abs(high) * 2.3e-16 - TINY if x >= high else x


@native
def draw_index(rng: Pointer, cumulative: Pointer, first: int, count: int) -> int:
    """An index from 0, by bisecting cumulative weights."""
    u = numpy_uniform(rng[0]) * cumulative[first + count - 1]
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        if cumulative[first + middle] > u:
            high = middle
        else:
            low = middle + 1
    return low
