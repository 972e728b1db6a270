"""Where an expression is defined.

The constructors simplify as if everything were: they make sqrt(x)² into x. And a comparison gives 0 or 1 even for NaN.
So what a user writes is built by `faithful`, which records in a "_given" node what would be lost, and its value is NaN
exactly where it is undefined. To be sampled, it is taken apart again into `plain` and `conditions`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from gibbs_core.algebra.collect import tidy
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    coefficient_and_rest,
    either,
    factors_of,
    is_whole_number,
    mul,
    rebuild,
    substitute,
    transform,
    truth,
    walk,
)
from gibbs_core.algebra.functions import FUNCTIONS
from gibbs_core.algebra.ranges import ANYTHING, Facts

_RISING = ("phi", "ilogit", "exp")


def given(value: Expr, *conditions: Expr) -> Expr:
    """The value where all the conditions hold, and NaN elsewhere."""
    return call("_given", value, mul(*conditions))


def defined(e: Expr) -> Expr:
    """The condition that e is not NaN."""
    value = _bare(e)
    return (call("==", value, value) if _hazards(value) else ONE) * (ONE if value is e else e.args[1])


def _bare(e: Expr) -> Expr:
    return e.args[0] if e.op == "_given" else e


def faithful(build: Callable[..., Expr], operands: Sequence[Expr], shielded: bool = False) -> Expr:
    """build(*operands), undefined wherever an operand is. In a `shielded` product, zero times anything is zero."""
    varying = [e for e in operands if e.op != "num"]
    if shielded and ZERO in operands:
        return ZERO
    conditions = []
    if not shielded or len(varying) == 1:  # outside, where they are not in the way of cancelling
        conditions = [e.args[1] for e in operands if e.op == "_given"]
        operands, varying = list(map(_bare, operands)), list(map(_bare, varying))
    result = build(*operands)
    hazards = [_hazards(e) for e in varying]
    kept = _hazards(result) if any(hazards) else set()
    lost = [e for e, own in zip(varying, hazards, strict=True) if not own <= kept]
    zeros = [call("==", e, ZERO) for e in varying if shielded and e not in lost]
    return given(result, *conditions, either(mul(*map(defined, lost)), *zeros))


def substitute_faithfully(e: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    done = dict(replacements)

    def visit(node: Expr) -> Expr:
        if node not in done:
            if node.op == "_given":
                done[node] = given(visit(node.args[0]), substitute(node.args[1], replacements))
            elif node.op == "_sign":  # of a weight. Whether that is defined shows in the total
                done[node] = rebuild(node, (plain(visit(node.args[0])),))
            elif (args := tuple(map(visit, node.args))) == node.args or node.op == "ifelse":
                done[node] = rebuild(node, args)
            else:
                done[node] = faithful(lambda *new: rebuild(node, new), args, node.op == "mul")
        return done[node]

    return visit(e)


def _hazards(e: Expr) -> set[object]:
    """What could make e undefined. A root and its reciprocal are one hazard."""
    found: set[object] = set()
    for node in walk(e):
        if node.op == "pow" and not is_whole_number(node.args[1]):
            found.add((node.args[0], coefficient_and_rest(node.args[1])[1]))
        elif node.op in ("sym", "_given") or (node.op in FUNCTIONS and FUNCTIONS[node.op].domain != ANYTHING):
            found.add(node)
    return found


def plain(e: Expr, facts: Facts | None = None) -> Expr:
    """Without its conditions or, with `facts`, without those that they prove."""

    def rule(node: Expr) -> Expr:
        if node.op != "_given":
            return node
        return node.args[0] if facts is None or _Cases(facts).failing(node.args[1]) == ZERO else node

    return transform(e, rule)


def undefined(e: Expr, facts: Facts) -> Expr:
    """1 where e takes the log or a root of a negative number, or the like, and 0 elsewhere."""
    return _Cases(facts).undefined(e)


def conditions(e: Expr, facts: Facts) -> list[Expr]:
    """What must all hold for e to be defined, apart from its names being so."""
    cases = undefined(e, facts)
    return [_negated(case) for case in (cases.args if cases.op == "or" else (cases,)) if case != ZERO]


def _negated(e: Expr) -> Expr:
    opposite = {"<": ">=", ">": "<=", "!=": "==", "==": "!="}.get(e.op)
    return call(opposite, *e.args) if opposite else call("==", e, ZERO)


class _Cases:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.undefined = cache(self._undefined)

    def _undefined(self, e: Expr) -> Expr:
        cases = [self.undefined(arg) for arg in e.args[: 1 if e.op == "_given" else None]]
        if e.op == "_given":
            return either(*cases, self.failing(e.args[1]))
        if e.op == "mul":
            return either(
                *(
                    mul(case, *(self._nonzero(other) for other in e.args if other is not factor))
                    for case, factor in zip(cases, e.args, strict=True)
                    if case != ZERO
                )
            )
        if e.op == "ifelse":
            chosen = plain(e.args[0])
            return either(cases[0], chosen * cases[1], call("==", chosen, ZERO) * cases[2])
        if e.op == "pow" and not self.facts.integer(e.args[1]) and (below := self._negative(e.args[0])) != ZERO:
            exponent = plain(e.args[1])
            cases.append(below if exponent.op == "num" else below * call("!=", exponent, call("floor", exponent)))
        elif e.op == "log":
            cases.append(self._negative(e.args[0]))
        elif e.op in FUNCTIONS:
            (least, most), (low, high) = FUNCTIONS[e.op].domain, self.facts.range(e.args[0])
            cases.append(call("<", plain(e.args[0]), least + ZERO) if low < least else ZERO)
            cases.append(call(">", plain(e.args[0]), most + ZERO) if high > most else ZERO)
        return either(*cases)

    def failing(self, condition: Expr) -> Expr:
        if condition.op in ("mul", "or"):
            return (either if condition.op == "mul" else mul)(*map(self.failing, condition.args))
        if condition.op == "==" and (e := condition.args[0]) == condition.args[1]:
            return either(self.undefined(e), call("!=", plain(e), plain(e)) if self.facts.doubts(e) else ZERO)
        unproved = simplest(plain(condition), self.facts)
        return either(self.undefined(condition), *(call("==", part, ZERO) for part in unproved))

    def _nonzero(self, e: Expr) -> Expr:
        """Only a positive power's base is looked at, since the power may underflow."""
        base, exponent = base_and_exponent(plain(e))
        part = base if self.facts.range(exponent)[0] > 0 else plain(e)
        return ONE if self.facts.nonzero(part) else call("!=", part, ZERO)

    def _negative(self, e: Expr) -> Expr:
        if self.facts.nonnegative(e):
            return ZERO
        factors = factors_of(plain(e))
        signed = mul(*(f for f in factors if not self.facts.nonnegative(f)))
        return mul(call("<", signed, ZERO), *(self._nonzero(f) for f in factors if self.facts.nonnegative(f)))


def simplest(condition: Expr, facts: Facts) -> list[Expr]:
    """Conditions that together say the same, without those that the facts prove. A simpler one may become a limit."""
    if condition.op == "<" and condition.args[0].op == "abs" and condition.args[1] == INFINITY:
        return _finite(condition.args[0].args[0], facts)
    if condition.op not in (">", ">=") or condition.args[1] != ZERO:
        return [] if facts.prove(condition) else [condition]
    e, strict = condition.args[0], condition.op == ">"
    if e.op in ("min", "_sign") or (e.op == "mul" and strict and all(map(facts.nonnegative, e.args))):
        parts = list(e.args)
    elif e.op == "pow" and strict and facts.nonnegative(e.args[0]) and e.args[1].op == "num":
        parts = [e.args[0]]  # which also rules out 1/0
    elif facts.prove(condition):
        return []
    elif e.op == "ifelse" and strict and e.args[2] == ZERO:
        return [*simplest(e.args[0], facts), *simplest(call(">", e.args[1], ZERO), facts)]
    elif e.op == "mul":
        unproved = [f for f in e.args if not facts.prove(call(">", f, ZERO))]
        apart = [f for f in unproved if strict and f.op == "exp"]  # or it could take the rest down to 0 with it
        parts = [*apart, mul(*(f for f in unproved if f not in apart))]
    else:
        parts = [e if strict else signed_as(e)]
    if parts == [e]:
        return [condition]
    return [part for each in parts for part in simplest(call(condition.op, each, ZERO), facts)]


def _finite(e: Expr, facts: Facts) -> list[Expr]:
    if facts.finite(e):
        return []
    parts = [part for part in e.args if not (facts.finite(part) and (e.op == "add" or facts.nonzero(part)))]
    if e.op == "add" or (e.op == "mul" and len(parts) == 1):
        return [condition for part in parts for condition in _finite(part, facts)]
    return [call("<", call("abs", e), INFINITY)]


def shielded(e: Expr, facts: Facts) -> Expr:
    """With zero times a doubtful name spelled out, since a kernel multiplies names plainly."""

    def rule(node: Expr) -> Expr:
        if node.op != "mul" or not facts.doubts(node):
            return node
        zeros = [f for f in node.args if not facts.nonzero(f) and any(facts.doubts(g) for g in node.args if g != f)]
        return call("ifelse", mul(*map(truth, zeros)), node, ZERO)

    return transform(e, rule)


def signed_as(e: Expr) -> Expr:
    """Something with the sign of e. Φ(a) - Φ(b) has that of a - b, which is cheaper and mentions less."""
    pair, parts = difference(e), e.args[:1] if e.op == "pow" else e.args
    if e.op in ("add", "mul", "pow") and all(signed_as(x) == ONE or (x.op == "num" and x.value > 0) for x in parts):
        return ONE
    if e.op in _RISING or (pair and pair[0] == ONE and pair[1].op in ("phi", "ilogit")):
        return ONE
    if not pair or not pair[0].op == pair[1].op in _RISING:
        return e
    return tidy(add(*_terms(pair[0].args[0]), *(-term for term in _terms(pair[1].args[0]))))


def difference(e: Expr) -> tuple[Expr, Expr] | None:
    """The a and b of a - b."""
    if e.op != "add" or len(e.args) != 2:
        return None
    a, b = sorted(e.args, key=lambda term: coefficient_and_rest(term)[0] < 0)
    return (a, -b) if coefficient_and_rest(a)[0] > 0 > coefficient_and_rest(b)[0] else None


def _terms(e: Expr) -> list[Expr]:
    """With a product's one bracket multiplied out, so that (c - m) t less (d - m) t loses its m."""
    brackets = [f for f in factors_of(e) if f.op == "add"]
    if len(brackets) != 1:
        return [e]
    rest = mul(*(f for f in factors_of(e) if f is not brackets[0]))
    return [part for term in brackets[0].args for part in _terms(rest * term)]


def as_read(leaf: Expr, exprs: Sequence[Expr]) -> Expr:
    """The leaf's value, or 0 wherever it stands only in branches of `ifelse` that are not taken, or beside a 0."""

    @cache
    def reached(e: Expr) -> Expr:
        if e == leaf or not leaf.names <= e.names:
            return ONE if e == leaf else ZERO
        parts = [reached(arg) for arg in e.args]
        if e.op == "ifelse" and parts[1] != parts[2]:
            parts = [parts[0], call("ifelse", e.args[0], parts[1], parts[2])]
        elif e.op == "mul":
            return mul(any_of(parts), *(truth(arg) for arg in e.args if not leaf.names <= arg.names and arg.names))
        return any_of(parts)

    def any_of(parts: list[Expr]) -> Expr:
        open_parts = [part for part in dict.fromkeys(parts) if part != ZERO]
        return ONE if ONE in parts else add(*open_parts)

    used = any_of([reached(e) for e in exprs])
    return leaf if used == ONE else call("ifelse", call(">", used, ZERO), leaf, ZERO)
