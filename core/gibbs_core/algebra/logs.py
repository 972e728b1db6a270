"""Taking logs symbolically, so that p^3000 (1 - p)^7000 never underflows.

Any expression is sign × exp(log of its size). Keeping the sign apart makes every rule here hold
on the whole support, and lets a negative density be reported where it occurs.
"""

from __future__ import annotations

from functools import reduce

from gibbs_core.algebra.conditions import conditions, difference, given, simplest
from gibbs_core.algebra.expr import (
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    factors_of,
    is_whole_number,
    mul,
    number,
    terms_of,
    transform,
)
from gibbs_core.algebra.ranges import Facts

_TAILS = ("phi", "_gammainc", "_gammaincc", "_betainc")
_STEEP = ("exp", "gamma", "choose", "cosh", *_TAILS)


def log_size(e: Expr, facts: Facts) -> Expr:
    """log |e|."""
    e = _tails_kept(e)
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
        case "_given":
            return given(log_size(args[0], facts), args[1])
        case "gamma":
            return call("lgamma", args[0])
        case "choose":
            top, *bottom = (call("lgamma", part) for part in _choose_parts(e))
            return top - add(*bottom)
        case op if op in _TAILS:
            return call(f"_log_{op.lstrip('_')}", *args)
        case "_expm1":
            return call("_log_sub", args[0], ZERO)
        case "ilogit":
            return -call("_log_add", ZERO, -args[0])
        case "cosh":
            return call("_log_add", args[0], -args[0]) - call("log", number(2))
        case "ifelse" if {args[1], args[2]} == {ONE, MINUS_ONE}:
            return ZERO
        case "ifelse":
            return call("ifelse", args[0], log_size(args[1], facts), log_size(args[2], facts))
        case "add" if any(map(_is_steep, args)):
            if all(sign(term, facts) == ONE for term in args):
                return reduce(lambda a, b: call("_log_add", a, b), (log_size(t, facts) for t in args))
            if (pair := difference(e)) and all(sign(term, facts) == ONE for term in pair):
                return call("_log_sub", *(log_size(term, facts) for term in pair))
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
        case "_given":
            return sign(args[0], facts)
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
    """Rewrite each log of a product, a power or an exponential inside e. It is the same wherever e is defined."""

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


def precise(e: Expr, facts: Facts) -> Expr:
    """The same value everywhere, in a form that neither overflows nor cancels on the way to it."""

    def rule(node: Expr) -> Expr:
        if node.op == "log" and _is_steep(inside := node.args[0]):
            positive = simplest(call(">=", sign(inside, facts), ZERO), facts)
            return given(log_size(inside, facts), *positive, *conditions(inside, facts))
        steep = [base_and_exponent(f)[0].op for f in factors_of(node) if _is_steep(f)]
        if len(steep) - steep.count("add") < 2 or not {"exp", "gamma", "choose"} & set(steep):
            return _share(node, facts)
        in_logs = _in_logs(node, facts)
        held = call("!=", node, ZERO) * call("<", call("abs", node), INFINITY)
        return in_logs if "exp" in steep else call("ifelse", held, node, in_logs)  # a count must stay exact

    return transform(transform(logistic(e), rule), _tails_kept)


def _in_logs(e: Expr, facts: Facts) -> Expr:
    return given(sign(e, facts) * call("exp", log_size(e, facts)), *conditions(e, facts))


def softmax(e: Expr, facts: Facts) -> Expr:
    """With each exp(a) / Σ exp(b) as 1 / Σ exp(b - a), which is never ∞/∞ or 0/0."""
    return transform(e, lambda node: _share(node, facts))


def _share(e: Expr, facts: Facts) -> Expr:
    steep = sorted(filter(_is_steep, e.args), key=lambda factor: factor.op != "exp") if e.op == "mul" else []
    if len(steep) < 2 or steep[0].op != "exp":
        return e
    top, bottom, rest = steep[0], steep[-1], mul(*(factor for factor in e.args if factor not in steep))
    if bottom.op == "exp":  # as where a long sum is held as exp(m) × s
        return rest * call("exp", add(*(factor.args[0] for factor in steep)))
    total, exponent = base_and_exponent(bottom)
    if total.op != "add" or exponent != MINUS_ONE:
        return e
    if len(steep) > 2 or not all(t.op == "exp" or (t.op == "num" and t.value > 0) for t in total.args):
        return rest * _in_logs(mul(*steep), facts)
    ratios = (call("exp", log_size(term, facts) - top.args[0]) for term in total.args)
    return rest * call("!=", top, ZERO) / add(*ratios)


def logistic(e: Expr) -> Expr:
    """With ilogit in place of 1/(1 + exp(-x)) and exp(x)/(1 + exp(x))."""

    def rule(node: Expr) -> Expr:
        if node.op == "pow" and node.args[1] == MINUS_ONE and (rest := node.args[0] - 1).op == "exp":
            return call("ilogit", -rest.args[0])
        for factor in node.args if node.op == "mul" else ():
            if factor.op == "exp" and (against := call("ilogit", -factor.args[0])) in node.args:
                return mul(*(f for f in node.args if f not in (factor, against)), call("ilogit", factor.args[0]))
        return node

    return transform(e, rule)


def _choose_parts(e: Expr) -> tuple[Expr, Expr, Expr]:
    n, k = e.args
    return n + 1, k + 1, n - k + 1


def _is_steep(term: Expr) -> bool:
    """Whether a term may overflow or underflow at ordinary values."""
    return any(
        f.op in _STEEP
        or (f.op == "pow" and not (f.args[1].op == "num" and abs(f.args[1].value) <= 8))
        or (f.op == "pow" and is_whole_number(f.args[1]) and _is_steep(f.args[0]))
        or (
            f.op in ("add", "abs", "ifelse", "_given")
            and any(map(_is_steep, f.args[: 1 if f.op == "_given" else None]))
        )
        for f in factors_of(term)
    )


def _scaled_sum(e: Expr, facts: Facts) -> tuple[Expr, Expr]:
    """m and s such that the sum e is s × exp(m), with m the log of its largest term."""
    logs = [log_size(term, facts) for term in e.args]
    largest = call("max", *logs, number(-1e300))
    scaled = (sign(t, facts) * call("exp", log - largest) for t, log in zip(e.args, logs, strict=True))
    return largest, add(*scaled)


def complement(p: Expr) -> Expr:
    """1 - p, without subtracting if that can be helped."""
    return _tails_kept(1 - p)


def _tails_kept(e: Expr) -> Expr:
    """1 - Φ(z) is Φ(-z), and Φ(a) - Φ(b) is Φ(-b) - Φ(-a), and likewise for ilogit. One form keeps each tail.

    And 1 - a/(a + b) is b/(a + b).
    """
    if not (pair := difference(e)):
        return e
    a, b = pair
    if a == ONE and b.op in ("phi", "ilogit"):
        return call(b.op, -b.args[0])
    for whole, exponent in map(base_and_exponent, factors_of(b)) if a == ONE else ():
        if exponent == MINUS_ONE and whole.op == "add" and (part := b * whole) in whole.args:
            return (whole - part) / whole
    if ONE in pair and "exp" in (a.op, b.op):
        return call("_expm1", a.args[0]) if b == ONE else -call("_expm1", b.args[0])
    if a.op == b.op in ("phi", "ilogit") and not any(
        f.op == "ifelse" for f in factors_of(a.args[0]) + factors_of(b.args[0])
    ):
        side = call("ifelse", call(">", a.args[0] + b.args[0], ZERO), MINUS_ONE, ONE)
        return side * (call(a.op, side * a.args[0]) - call(a.op, side * b.args[0]))
    return e
