"""Derivatives of expressions."""

from __future__ import annotations

from collections.abc import Callable

from gibbs_core.algebra.expr import ONE, PI, ZERO, Expr, add, call, is_truth, mul


class NoDerivative(Exception):
    """The expression holds a function whose derivative is not in the table."""


def _bell(z: Expr) -> Expr:
    """The log of the standard normal density."""
    return -(z**2) / 2 - call("log", 2 * PI) / 2


# Each takes the argument and the function's own value.
_SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "exp": lambda _, f: f,
    "_expm1": lambda x, _: call("exp", x),
    "log": lambda x, _: 1 / x,
    "_log1p": lambda x, _: 1 / (1 + x),
    "abs": lambda x, _: call("_sign", x),
    "sin": lambda x, _: call("cos", x),
    "cos": lambda x, _: -call("sin", x),
    "tanh": lambda _, f: 1 - f**2,
    "atan": lambda x, _: 1 / (1 + x**2),
    "ilogit": lambda _, f: f * (1 - f),
    "phi": lambda x, _: call("exp", _bell(x)),
    "_log_phi": lambda x, f: call("exp", _bell(x) - f),
    "_sign": lambda *_: ZERO,
}


def derivative(e: Expr, name: str) -> Expr:
    if name not in e.names or is_truth(e) or (e.op == "log" and is_truth(e.args[0])):
        return ZERO
    args = e.args
    match e.op:
        case "sym":
            return ONE
        case "add":
            return add(*(derivative(term, name) for term in args))
        case "mul":
            return add(
                *(mul(*args[:k], derivative(f, name), *args[k + 1 :]) for k, f in enumerate(args) if name in f.names)
            )
        case "pow":
            by_base = args[1] * args[0] ** (args[1] - 1) * derivative(args[0], name)
            return by_base + e * call("log", args[0]) * derivative(args[1], name)
        case "ifelse":
            return call("ifelse", args[0], derivative(args[1], name), derivative(args[2], name))
        case "_log_add":
            first, second = (derivative(arg, name) for arg in args)
            return first + call("ilogit", args[1] - args[0]) * (second - first)
    if e.op not in _SLOPES:
        raise NoDerivative(e.op)
    return _SLOPES[e.op](args[0], e) * derivative(args[0], name)
