"""Special functions of arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

INF = math.inf
_FEW, _VERY_FEW = 4000, 40


def _gamma_tails(a: float, x: float) -> tuple[float, float]:
    """The regularised incomplete gamma functions for a moderate shape, by DLMF 8.7.1 and 8.9.2."""
    if not 0 < x < INF:
        return (0.0, 1.0) if x == 0 else (1.0, 0.0) if x == INF else (math.nan, math.nan)
    scale, rest = math.exp(a * math.log(x) - x - math.lgamma(a)), 1.0
    if x < a + 1:
        for n in range(100, 0, -1):
            rest = 1 + rest * x / (a + n)
        return scale * rest / a, 1 - scale * rest / a
    rest = upper_gamma_fraction(a, x, 100)
    return 1 - scale / rest, scale / rest


def _is_few(x: Any) -> bool:
    return np.size(x) <= _FEW


def _is_moderate(a: Any, x: Any) -> bool:
    return np.broadcast(a, x).size <= _VERY_FEW and bool(np.all((a >= 1e-4) & (a <= 50)))


def _each(function: Callable[..., float], *args: Any) -> Any:
    each = np.broadcast_arrays(*args)
    return np.fromiter(map(function, *(arg.ravel().tolist() for arg in each)), float).reshape(each[0].shape)


def _log_gamma(x: Any) -> Any:
    infinite = (x > 1e305) | ((x <= 0) & (np.floor(x) == x))
    return np.where(infinite, INF, _each(math.lgamma, np.where(infinite, 1.0, x)))


def _phi(x: Any) -> Any:
    return _each(math.erfc, -math.sqrt(0.5) * x) / 2


@np.errstate(all="ignore")
def _log_phi(x: Any) -> Any:
    """Where the tail would underflow, by DLMF 7.12.1."""
    tail, r = _phi(-np.abs(x)), 1 / (x * x)
    series = r * (-1 + r * (3 + r * (-15 + r * (105 - r * 945))))
    far = -0.5 / r - np.log(-x * math.sqrt(math.tau)) + np.log1p(series)
    return np.where(x > 0, np.log1p(-tail), np.where(x < -35, far, np.log(tail)))


# Where each may be worked out one number at a time, and how.
_ONE_BY_ONE: dict[str, tuple[Callable[..., bool], Callable[..., Any]]] = {
    "gammaln": (_is_few, _log_gamma),
    "ndtr": (_is_few, _phi),
    "log_ndtr": (_is_few, _log_phi),
    "gammainc": (_is_moderate, partial(_each, lambda a, x: _gamma_tails(a, x)[0])),
    "gammaincc": (_is_moderate, partial(_each, lambda a, x: _gamma_tails(a, x)[1])),
}


def from_scipy(name: str) -> Callable[..., Any]:
    """A function of scipy.special. Importing that takes a tenth of a small model's whole run, which can do without."""
    applies, one_by_one = _ONE_BY_ONE.get(name, (None, np.abs))

    def evaluate(*args: Any) -> Any:
        if applies and applies(*args):
            return one_by_one(*(np.asarray(arg, float) for arg in args))[()]
        import scipy.special

        return getattr(scipy.special, name)(*args)

    return evaluate


def gamma_sign(x: Any) -> Any:
    return np.where((x < 0) & (np.floor(x) % 2 == 1) & (x != np.floor(x)), -1.0, 1.0)


def choose(n: Any, k: Any) -> Any:
    return np.where((n % 1 == 0) & (k % 1 == 0) & (n >= 0) & ((k < 0) | (k > n)), 0.0, from_scipy("binom")(n, k))


def log_add(a: Any, b: Any) -> Any:
    """`np.logaddexp` does not vectorise, and takes up to nine times as long."""
    top = np.maximum(a, b)
    return np.fmax(top, top + np.log1p(np.exp(-np.abs(a - b))))


def log_sub(a: Any, b: Any) -> Any:
    top = np.maximum(a, b)
    return np.where(top == -INF, top, top + np.log(-np.expm1(-np.abs(a - b))))


def log_rising(r: Any, x: Any) -> Any:
    """log Γ(r + x) - log Γ(r). For a large r that cancels, and the difference of Stirling's series does not."""
    top = r + x
    series = (r - 0.5) * np.log1p(x / r) + x * np.log(top) - x + (1 / top - 1 / r) / 12 - (top**-3 - r**-3) / 360
    return np.where(r > 100, series, from_scipy("gammaln")(top) - from_scipy("gammaln")(r))


def logged(name: str, far_tail: Callable[..., Any]) -> Callable[..., Any]:
    """The log of a distribution function, from its `far_tail` where it underflows."""

    def evaluate(*args: Any) -> Any:
        value = from_scipy(name)(*args)
        far = (value < 1e-280) & (args[-1] > 0) & (args[-1] < INF)
        return np.where(far, far_tail(*args), np.log(value)) if np.any(far) else np.log(value)

    return evaluate


def lower_gamma_fraction(a: float, x: float) -> float:
    """These three continued fractions need few terms in a far tail. They serve arrays and kernels alike."""
    rest = 1.0
    for m in range(20, 0, -1):
        rest = 1 + m * x / ((a + 2 * m - 1) * (a + 2 * m) * rest)
        rest = 1 - (a + (m - 1)) * x / ((a + (2 * m - 2)) * (a + 2 * m - 1) * rest)
    return rest


def upper_gamma_fraction(a: float, x: float, terms: int) -> float:
    rest = x + 2 * terms + 1 - a
    for m in range(terms, 0, -1):
        rest = x + 2 * m - 1 - a - m * (m - a) / rest
    return rest


def lower_beta_fraction(a: float, b: float, x: float) -> float:
    rest = 1.0
    for m in range(20, 0, -1):
        rest = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m) * rest)
        rest = 1 - (a + (m - 1)) * (a + b + m - 1) * x / ((a + (2 * m - 2)) * (a + 2 * m - 1) * rest)
    return rest


def lower_gamma(a: Any, x: Any) -> Any:
    return a * np.log(x) - x - from_scipy("gammaln")(a + 1) - np.log(lower_gamma_fraction(a, x))


def upper_gamma(a: Any, x: Any) -> Any:
    return a * np.log(x) - x - from_scipy("gammaln")(a) - np.log(upper_gamma_fraction(a, x, 20))


def lower_beta(a: Any, b: Any, x: Any) -> Any:
    return a * np.log(x) + b * np.log1p(-x) - from_scipy("betaln")(a, b) - np.log(a * lower_beta_fraction(a, b, x))
