"""The named distributions that a conditional may turn out to be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, Expr, call


@dataclass(frozen=True)
class Family:
    """Each callable takes the arguments in order. `log_density` takes the value first, and drops constants.

    `log_mass` is the log of its integral, less any term that is a plain number.
    """

    name: str
    arguments: tuple[str, ...]
    log_density: Callable[..., Expr]
    support: Callable[..., tuple[Expr, Expr]]
    conditions: Callable[..., list[Expr]]
    log_mass: Callable[..., Expr]
    integer: bool = False

    @property
    def title(self) -> str:
        return self.name.title().replace(" ", "").replace("-", "")

    @property
    def identifier(self) -> str:
        return self.name.replace(" ", "_").replace("-", "_")


def _log(e: Expr) -> Expr:
    return call("log", e)


def _log_factorial(e: Expr) -> Expr:
    return call("lgamma", e + 1)


def _positive(*args: Expr) -> list[Expr]:
    return [call(">", arg, ZERO) for arg in args]


def _gamma_mass(shape: Expr, rate: Expr) -> Expr:
    return call("lgamma", shape) - shape * _log(rate)


def _half_line(*_: Expr) -> tuple[Expr, Expr]:
    return ZERO, INFINITY


NORMAL = Family(
    "normal",
    ("mean", "variance"),
    lambda x, mean, variance: -((x - mean) ** 2) / (2 * variance),
    lambda *_: (-INFINITY, INFINITY),
    lambda _, variance: [*_positive(variance), call(">", INFINITY, variance)],
    lambda _, variance: _log(variance) / 2,
)
LOG_NORMAL = Family(
    "log-normal",
    ("log mean", "log variance"),
    lambda x, mean, variance: NORMAL.log_density(_log(x), mean, variance) - _log(x),
    _half_line,
    NORMAL.conditions,
    NORMAL.log_mass,
)
EXPONENTIAL = Family(
    "exponential", ("rate",), lambda x, rate: -rate * x, _half_line, _positive, lambda rate: -_log(rate)
)
GAMMA = Family(
    "gamma",
    ("shape", "rate"),
    lambda x, shape, rate: (shape - 1) * _log(x) - rate * x,
    _half_line,
    _positive,
    _gamma_mass,
)
INVERSE_GAMMA = Family(
    "inverse gamma",
    ("shape", "scale"),
    lambda x, shape, scale: -(shape + 1) * _log(x) - scale / x,
    _half_line,
    _positive,
    _gamma_mass,
)
ROOT_INVERSE_GAMMA = Family(  # a standard deviation, whose square is an inverse gamma
    "root inverse gamma",
    ("shape", "scale"),
    lambda x, shape, scale: -(2 * shape + 1) * _log(x) - scale / x**2,
    _half_line,
    _positive,
    _gamma_mass,
)
BETA = Family(
    "beta",
    ("a", "b"),
    lambda x, a, b: (a - 1) * _log(x) + (b - 1) * _log(1 - x),
    lambda *_: (ZERO, ONE),
    _positive,
    lambda a, b: call("lgamma", a) + call("lgamma", b) - call("lgamma", a + b),
)
UNIFORM = Family(
    "uniform",
    ("lower", "upper"),
    lambda *_: ZERO,
    lambda lower, upper: (lower, upper),
    lambda lower, upper: [call(">", upper, lower), call(">", INFINITY, upper), call(">", lower, -INFINITY)],
    lambda lower, upper: _log(upper - lower),
)
POISSON = Family(
    "poisson",
    ("mean",),
    lambda x, mean: x * _log(mean) - _log_factorial(x),
    _half_line,
    lambda mean: [call(">=", mean, ZERO)],
    lambda mean: mean,
    integer=True,
)
BINOMIAL = Family(
    "binomial",
    ("n", "p"),
    lambda x, n, p: x * _log(p) + (n - x) * _log(1 - p) - _log_factorial(x) - _log_factorial(n - x),
    lambda n, _: (ZERO, n),
    lambda n, p: [
        call("==", n, call("floor", n)),
        call(">=", n, ZERO),
        call(">=", p, ZERO),
        call(">=", ONE, p),
    ],
    lambda n, _: -_log_factorial(n),
    integer=True,
)
NEGATIVE_BINOMIAL = Family(
    "negative binomial",
    ("size", "p"),
    lambda x, size, p: call("lgamma", x + size) - _log_factorial(x) + x * _log(1 - p),
    _half_line,
    lambda size, p: [*_positive(size, p), call(">=", ONE, p)],
    lambda size, p: call("lgamma", size) - size * _log(p),
    integer=True,
)
