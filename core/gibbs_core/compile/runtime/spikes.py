"""Values within rounding of an end of their support. Each keeps an excess in a cell of `s`: see `emit.writer.Spike`."""

import math

from gibbs_core.compile.runtime.draws import TINY
from gibbs_core.compile.runtime.maths import log_add
from gibbs_core.compile.runtime.native import Reals, Words, inline, native
from gibbs_core.compile.runtime.standard import standard_exponential


@inline
def near_end(end: float, side: float, log_distance: float) -> tuple[float, float]:
    """The nearest number that is not the end itself, and 1 + the excess that it leaves."""
    x = end + side * max(math.exp(log_distance), abs(end) * 2.3e-16 + TINY)
    return x, 1.0 + log_distance - math.log(side * (x - end))


@native
def to_log_scale(x: float, s: Reals, low: float, high: float, at_low: int, at_high: int) -> float:
    """The log of the distance from the one end that is finite, or the logit between two."""
    below = math.log(x - low) + s[at_low] - 1.0 if low > -math.inf else 0.0
    return below - (math.log(high - x) + s[at_high] - 1.0 if high < math.inf else 0.0)


@native
def from_log_scale(t: float, s: Reals, low: float, high: float, at_low: int, at_high: int) -> float:
    """The reverse, which sets the excess."""
    below, above = t if low > -math.inf else math.inf, -t if high < math.inf else math.inf
    if high - low < math.inf:
        below, above = math.log(high - low) - log_add(0.0, -t), math.log(high - low) - log_add(0.0, t)
    s[at_low] = s[at_high] = 1.0
    if below < above:
        x, s[at_low] = near_end(low, 1.0, below)
    else:
        x, s[at_high] = near_end(high, -1.0, above)
    return x


@inline
def refine_spike(
    rng: Words, s: Reals, x: float, a: float, b: float, low: float, high: float, at_low: int, at_high: int
) -> float:
    """Close to an end the density is d^(shape - 1), so log d is the log of that closeness less an exponential."""
    s[at_low] = s[at_high] = 1.0
    close_to_low, close_to_high = 1e-11 * abs(low) + 1e-290, 1e-11 * abs(high) + 1e-290
    if x - low < close_to_low:
        x, s[at_low] = near_end(low, 1.0, math.log(close_to_low) - standard_exponential(rng) / a)
    elif high - x < close_to_high:
        x, s[at_high] = near_end(high, -1.0, math.log(close_to_high) - standard_exponential(rng) / b)
    return x
