"""log Γ, which is most of the cost of a count's density."""

import math

import numpy as np

from gibbs_core.compile.runtime.native import native

_TABULATED = 4096
_TABLE = np.array([math.inf, *map(math.lgamma, range(1, _TABULATED))])


@native
def log_gamma(x: float) -> float:
    """From a table for a whole number, and else by Stirling's series where that is right to the last place."""
    if 0.0 <= x < _TABULATED and x == np.floor(x):
        return _TABLE[int(x)]
    if not 20.0 < x < 1e300:
        return math.lgamma(x)
    r = 1.0 / (x * x)
    series = (1 / 12 + r * (-1 / 360 + r * (1 / 1260 + r * (-1 / 1680 + r / 1188)))) / x
    return (x - 0.5) * math.log(x) - x + 0.9189385332046727 + series
