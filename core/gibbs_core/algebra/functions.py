"""Every function that an expression may hold, in one table."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from gibbs_core.algebra import series, special
from gibbs_core.algebra.expr import HALF, ONE, ZERO, Expr, add, call, mul, number, truth
from gibbs_core.algebra.special import from_scipy

INF = math.inf


@dataclass(frozen=True)
class Function:
    evaluate: Callable[..., Any]
    kernel: str  # the name that a generated sweep calls
    arity: int | None = 1  # None takes one argument or more
    range: tuple[float, float] = (-INF, INF)
    domain: tuple[float, float] = (-INF, INF)
    increasing: bool = False


def _fold(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: reduce(operation, args)


FUNCTIONS: dict[str, Function] = {
    "exp": Function(np.exp, "math.exp", range=(0, INF), increasing=True),
    "log": Function(np.log, "math.log", domain=(0, INF), increasing=True),
    "abs": Function(np.abs, "abs", range=(0, INF)),
    "floor": Function(np.floor, "np.floor", increasing=True),
    "trunc": Function(np.trunc, "np.trunc", increasing=True),
    "sin": Function(np.sin, "math.sin", range=(-1, 1)),
    "cos": Function(np.cos, "math.cos", range=(-1, 1)),
    "tan": Function(np.tan, "math.tan"),
    "asin": Function(np.arcsin, "math.asin", domain=(-1, 1), increasing=True),
    "acos": Function(np.arccos, "math.acos", range=(0, math.pi), domain=(-1, 1)),
    "atan": Function(np.arctan, "math.atan", increasing=True),
    "sinh": Function(np.sinh, "math.sinh", increasing=True),
    "cosh": Function(np.cosh, "math.cosh", range=(1, INF)),
    "tanh": Function(np.tanh, "math.tanh", increasing=True),
    "asinh": Function(np.arcsinh, "math.asinh", increasing=True),
    "acosh": Function(np.arccosh, "math.acosh", domain=(1, INF), increasing=True),
    "atanh": Function(np.arctanh, "math.atanh", domain=(-1, 1), increasing=True),
    "ilogit": Function(lambda x: 1 / (1 + np.exp(-x)), "ilogit", increasing=True),
    "phi": Function(from_scipy("ndtr"), "phi", range=(0, 1)),
    "probit": Function(from_scipy("ndtri"), "probit", domain=(0, 1)),
    "lgamma": Function(from_scipy("gammaln"), "log_gamma"),
    "gamma": Function(from_scipy("gamma"), "gamma"),
    "choose": Function(special.choose, "choose", arity=2),
    "max": Function(_fold(np.maximum), "max", arity=None, increasing=True),
    "min": Function(_fold(np.minimum), "min", arity=None, increasing=True),
    "ifelse": Function(lambda c, a, b: np.where(c != 0, a, b), "ifelse", arity=3),
    # For logs and for distribution functions. A user cannot type these.
    "_sign": Function(np.sign, "np.sign", increasing=True),
    "_gamma_sign": Function(special.gamma_sign, "gamma_sign", range=(-1, 1)),
    "_log_phi": Function(from_scipy("log_ndtr"), "log_phi", range=(-INF, 0)),
    "_gammainc": Function(from_scipy("gammainc"), "gammainc", arity=2, range=(0, 1)),
    "_gammaincc": Function(from_scipy("gammaincc"), "gammaincc", arity=2, range=(0, 1)),
    "_betainc": Function(from_scipy("betainc"), "betainc", arity=3, range=(0, 1)),
    "_log_add": Function(special.log_add, "log_add", arity=2, increasing=True),
    "_log_sub": Function(special.log_sub, "log_sub", arity=2),
    "_expm1": Function(np.expm1, "math.expm1", increasing=True),
    "_log1p": Function(np.log1p, "math.log1p", domain=(-1, INF), increasing=True),
    "_log_gammainc": Function(
        special.logged("gammainc", special.lower_gamma), "log_gammainc", arity=2, range=(-INF, 0)
    ),
    "_log_gammaincc": Function(
        special.logged("gammaincc", special.upper_gamma), "log_gammaincc", arity=2, range=(-INF, 0)
    ),
    "_log_betainc": Function(special.logged("betainc", special.lower_beta), "log_betainc", arity=3, range=(-INF, 0)),
    "_log_rising": Function(special.log_rising, "log_rising", arity=2),
    "_t_quantile": Function(from_scipy("stdtrit"), "t_quantile", arity=2),
    **{
        f"_{function.__name__}": Function(function, function.__name__, function.__code__.co_argcount, values)
        for function, values in series.RANGES.items()
    },
    "_given": Function(lambda value, condition: np.where(condition > 0, value, np.nan), "given", arity=2),
}


def _ifelse(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if otherwise == ZERO:
        return truth(condition) * then
    return call("ifelse", truth(condition), then, otherwise)


def _round(x: Expr) -> Expr:
    return call("floor", x + HALF)


def round_to(x: Expr, places: Expr) -> Expr:
    """A half goes to the even side, as in JAGS's dround."""
    scaled = x * number(10) ** places
    up = _round(scaled)
    return (up - call("==", up - scaled, HALF) * (up - 2 * call("floor", up / 2))) / number(10) ** places


def _alias(name: str) -> Callable[..., Expr]:
    return lambda *args: call(name, *args)


# What a user may call: its number of arguments, and what it means in terms of the table above.
CALLABLE: dict[str, tuple[int | None, Callable[..., Expr]]] = {
    **{name: (f.arity, _alias(name)) for name, f in FUNCTIONS.items() if not name.startswith("_")},
    **{f"arc{name}": (1, _alias(f"a{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "I": (1, truth),
    "ln": (1, _alias("log")),
    "loggam": (1, _alias("lgamma")),
    "Γ": (1, _alias("gamma")),
    "Φ": (1, _alias("phi")),
    "sqrt": (1, lambda x: x**HALF),
    "pow": (2, lambda x, y: x**y),
    "factorial": (1, lambda x: call("gamma", x + ONE)),
    "logfact": (1, lambda x: call("lgamma", x + ONE)),
    "logit": (1, lambda p: call("log", p) - call("log", 1 - p)),
    "cloglog": (1, lambda p: call("log", -call("_log1p", -p))),
    "icloglog": (1, lambda x: 1 - call("exp", -call("exp", x))),
    "pnorm": (3, lambda x, mean, precision: call("phi", (x - mean) * precision**HALF)),
    "round": (1, _round),
    "step": (1, lambda x: call(">=", x, ZERO)),
    "equals": (2, _alias("==")),
    "ifelse": (3, _ifelse),
    "sum": (None, add),
    "prod": (None, mul),
    "mean": (None, lambda *args: add(*args) / len(args)),
}
