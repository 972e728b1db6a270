"""Taking logs symbolically, so that p^3000 (1 - p)^7000 never underflows.

Any expression is sign × exp(log of its size). Keeping the sign apart makes every rule here hold
on the whole support, and lets a negative density be reported where it occurs.
"""

from __future__ import annotations

from functools import reduce

from gibbs_core.algebra.expr import (
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    either,
    factors_of,
    is_whole_number,
    mul,
    number,
    terms_of,
    transform,
)
from gibbs_core.algebra.functions import FUNCTIONS
from gibbs_core.algebra.ranges import Facts

_STEEP = ("exp", "gamma", "choose", "phi", "cosh")


def log_size(e: Expr, facts: Facts) -> Expr:
    """log |e|."""
    e = _complement(e)
    args = e.args
    match e.op:
        case "mul":
            return add(*(log_size(factor, facts) for factor in args))
        case "pow":
            return args[1] * log_size(args[0], facts)
        case "exp":
            return args[0]
        case "abs":
            return log_size(args[0], facts)
        case "gamma":
            return call("lgamma", args[0])
        case "choose":
            top, *bottom = (call("lgamma", part) for part in _choose_parts(e))
            return top - add(*bottom)
        case "phi":
            return call("_log_phi", args[0])
        case "ilogit":
            return -call("_log_add", ZERO, -args[0])
        case "cosh":
            return call("_log_add", args[0], -args[0]) - call("log", number(2))
        case "ifelse":
            return call("ifelse", args[0], log_size(args[1], facts), log_size(args[2], facts))
        case "add" if any(map(_is_steep, args)):
            if all(sign(term, facts) == ONE for term in args):
                return reduce(lambda a, b: call("_log_add", a, b), (log_size(t, facts) for t in args))
            largest, scaled = _scaled_sum(e, facts)
            return largest + call("log", call("abs", scaled))
    if facts.nonnegative(e):
        return call("log", e)
    return call("log", -e if facts.nonpositive(e) else call("abs", e))


def sign(e: Expr, facts: Facts) -> Expr:
    """An expression that is negative exactly where e is. It is ONE where e provably never is."""
    if facts.nonnegative(e):
        return ONE
    args = e.args
    match e.op:
        case "num":
            return MINUS_ONE
        case "mul":
            return mul(*(sign(factor, facts) for factor in args))
        case "pow":
            return sign(args[0], facts) ** args[1]
        case "gamma":
            return call("_gamma_sign", args[0])
        case "choose":
            doubtful = [p for p in _choose_parts(e) if not (facts.integer(p) or facts.nonnegative(p))]
            return mul(*(call("_gamma_sign", part) for part in doubtful))
        case "ifelse":
            return call("ifelse", args[0], sign(args[1], facts), sign(args[2], facts))
        case "add" if any(map(_is_steep, args)):
            if all(sign(term, facts) == ONE for term in args):
                return ONE
            return call("_sign", _scaled_sum(e, facts)[1])
    return call("_sign", e)


def expand_logs(e: Expr, facts: Facts) -> Expr:
    """Rewrite each log of a product, a power or an exponential inside e."""

    def rule(node: Expr) -> Expr:
        if node.op != "log":
            return node
        expanded = log_size(node.args[0], facts)
        return node if expanded == call("log", call("abs", node.args[0])) else expanded

    return transform(e, rule)


def exponentiate(e: Expr) -> Expr:
    """exp(e), with each term a log b written as b^a."""
    powers, rest = [], []
    for term in terms_of(e):
        logs = [f for f in factors_of(term) if f.op == "log"]
        if len(logs) == 1:
            powers.append(logs[0].args[0] ** (term / logs[0]))
        else:
            rest.append(term)
    return mul(*powers, call("exp", add(*rest)))


def undefined(e: Expr, facts: Facts) -> Expr:
    """1 where e takes the log or a root of a negative number, or the like, and 0 elsewhere."""
    if e.op == "mul":
        inner = either(*(undefined(factor, facts) for factor in e.args))
        return inner if inner == ZERO else inner * call("!=", e, ZERO)
    if e.op == "ifelse":
        condition, then, otherwise = (undefined(arg, facts) for arg in e.args)
        return either(condition, call("ifelse", e.args[0], then, otherwise))
    cases = [undefined(arg, facts) for arg in e.args]
    if e.op == "pow" and not facts.integer(e.args[1]) and (base := sign(e.args[0], facts)) != ONE:
        cases.append(call("<", base, ZERO) * call("!=", e.args[1], call("floor", e.args[1])))
    elif e.op == "log":
        if (inside := sign(e.args[0], facts)) != ONE:
            cases.append(call("<", inside, ZERO))
    elif e.op in FUNCTIONS:
        (least, most), (low, high) = FUNCTIONS[e.op].domain, facts.range(e.args[0])
        if low < least:
            cases.append(call("<", e.args[0], number(least)))
        if high > most:
            cases.append(call(">", e.args[0], number(most)))
    return either(*cases)


def _choose_parts(e: Expr) -> tuple[Expr, Expr, Expr]:
    n, k = e.args
    return n + 1, k + 1, n - k + 1


def _is_steep(term: Expr) -> bool:
    """Whether a term may overflow or underflow at ordinary values."""
    return any(
        f.op in _STEEP
        or (f.op == "pow" and not (f.args[1].op == "num" and abs(f.args[1].value) <= 8))
        or (f.op == "pow" and is_whole_number(f.args[1]) and _is_steep(f.args[0]))
        or (f.op == "add" and any(map(_is_steep, f.args)))
        for f in factors_of(term)
    )


def _scaled_sum(e: Expr, facts: Facts) -> tuple[Expr, Expr]:
    """m and s such that the sum e is s × exp(m), with m the log of its largest term."""
    logs = [log_size(term, facts) for term in e.args]
    largest = call("max", *logs, number(-1e300))
    scaled = (sign(t, facts) * call("exp", log - largest) for t, log in zip(e.args, logs, strict=True))
    return largest, add(*scaled)


def _complement(e: Expr) -> Expr:
    """1 - Φ(z) is Φ(-z), and likewise for ilogit. The second form keeps its tail."""
    if e.op == "add" and len(e.args) == 2 and (rest := ONE - e).op in ("phi", "ilogit"):
        return call(rest.op, -rest.args[0])
    return e
