"""From a scalar's factors to its family: gathering the exponents, or completing the square."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gibbs_core.algebra.collect import Statistics, collect, merge, polynomial, tidy
from gibbs_core.algebra.expr import (
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    coefficient_and_rest,
    factors_of,
    is_truth,
    mul,
    number,
    substitute,
    symbol,
    terms_of,
    transform,
    walk,
)
from gibbs_core.algebra.logs import complement, exponentiate, log_size
from gibbs_core.derive import families
from gibbs_core.derive.board.facts import IndexedFacts
from gibbs_core.derive.board.indexed import Over, V, grouped, half_exp
from gibbs_core.derive.conditional import Conditional, anchored, conclude
from gibbs_core.derive.matching import Match
from gibbs_core.derive.support import limits
from gibbs_core.model.variables import Variable

Step = tuple[str, Expr]  # what is done, and what the conditional is then proportional to
_TAILS = ("exp", "ilogit", "phi")
_GATHER = "Gather the exponents."


class Scalar:
    """`statistics` has the log of the product of the factors, with each sum over data inside a coefficient.

    If `weighted`, a normal's mean is written as a precision-weighted mean, whatever might be shorter.
    """

    def __init__(self, variable: Variable, kernel: Sequence[Over], facts: IndexedFacts, weighted: bool) -> None:
        self.kernel, self.facts, self.weighted = kernel, facts, weighted
        self.lows, self.highs = [variable.domain.low], [variable.domain.high]
        self.separable, self.conditions = True, list[Expr]()
        self.statistics = merge([part for over in kernel for part in self._statistics(over)])
        logs = [statistic * c for statistic, c in self.statistics.items() if statistic != ONE]
        logs += [call("log", condition) for condition in self.conditions if V.value in condition.names]
        found = conclude(variable, logs, self.lows, self.highs, facts)
        absent = [s * c for s, c in self.statistics.items() if s != ONE and facts.data.number(c) == 0]
        if absent and not found.match:  # at these data, as where every trial has failed
            found = conclude(variable, [log for log in logs if log not in absent], self.lows, self.highs, facts)
        self.conditional = self._tidied(anchored(found))

    def _statistics(self, over: Over) -> list[Statistics]:
        parts, moving = [], any(V.value in e.names for e in over.frame)
        for factor in factors_of(over.body):
            inner = Over.of(factor).within(over) if factor.op == "over" and factor.value == "prod" else None
            if inner and not moving:
                parts += self._statistics(inner)
            elif is_truth(factor):
                self._limit(over.holding(factor), moving)
            else:
                parts += [
                    part
                    for term in terms_of(self._log(self._log_size(factor)))
                    for part in self._of(over, term, moving)
                ]
        return parts

    def _of(self, over: Over, term: Expr, moving: bool) -> list[Statistics]:
        own = [f for f in factors_of(term) if V.value in f.names]
        if len(own) == 1 and any(e.op == "over" and V.value in e.names for e in walk(own[0])) and not moving:
            if own[0].op == "add":
                return [part for inner in own[0].args for part in self._of(over, term / own[0] * inner, moving)]
            if own[0].op == "over" and own[0].value == "sum":
                inner = Over.of(own[0])
                moving = any(V.value in e.names for e in inner.frame)
                return self._of(inner.within(over), term / own[0] * inner.body, moving)
        found = _square(term) or collect(term, V.value)
        if moving or any(statistic.names & over.counters for statistic in found):
            self.separable &= moving
            return [{over.holding(term).summed(): ONE}]
        return [{s: over.holding(self._binary(c)).summed() for s, c in found.items()}]

    def _binary(self, e: Expr) -> Expr:
        """z² is z, for a z that is 0 or 1."""
        return mul(
            *(
                f.args[0] if f.op == "pow" and f.args[1] == ONE + 1 and self.facts.is_binary(f.args[0]) else f
                for f in factors_of(e)
            )
        )

    def _limit(self, over: Over, moving: bool) -> None:
        cut = None if moving or V.value not in over.body.names else limits(over.body, V.value, self.facts)
        if not cut:
            self.conditions.append(over.fold("prod"))
            return
        for ends, end, kind in ((self.lows, cut[0], "max"), (self.highs, cut[1], "min")):
            if end not in (INFINITY, -INFINITY):
                sure = over.condition == ONE or self.facts.data.number(over.holding(ONE).fold("sum"))
                alike = sure and not end.names & over.counters
                ends.append(end if alike else over.holding(end).fold(kind))

    @property
    def square(self) -> tuple[Expr, Expr]:
        """P and h, for a log of -(P v² - 2 h v)/2."""
        return add(*(-2 * term for term in terms_of(self.statistics[V**2]))), self.statistics.get(V, ZERO)

    def _tidied(self, conditional: Conditional) -> Conditional:
        match = conditional.match
        if not (match and match.family is families.NORMAL and self.weighted and V**2 in self.statistics):
            return conditional
        precision, pull = self.square
        mean = (
            Expr("ratio", (pull, precision))
            if precision.op == "add" and pull != ZERO
            else _one_exponential(tidy(pull / precision))
        )
        return replace(conditional, match=replace(match, arguments=(mean, 1 / precision)))

    def steps(self) -> list[Step]:
        """Each keeps the limits that the factors put on V."""
        low, high = self.conditional.low, self.conditional.high
        ends = ((">=", low, self.lows[0]), ("<=", high, self.highs[0]))
        inside = mul(*(call(sign, V, end) for sign, end, own in ends if end != own))
        return [(note, e * inside) for note, e in self._steps()]

    def _steps(self) -> list[Step]:
        match = self.conditional.match
        if match is None:
            return self._unnamed()
        if match.family is families.UNIFORM:
            return []
        form = _form(match)
        if match.family is not families.NORMAL or V**2 not in self.statistics:
            return [("Complete the square in its log." if match.family is families.LOG_NORMAL else _GATHER, form)]
        own = [(over, f) for over in self.kernel for f in factors_of(over.body) if not is_truth(f)]
        if len(own) == 1 and not own[0][0].loops and _square(self._log_size(own[0][1])):  # it is complete already
            return []
        precision, pull = self.square if self.weighted else map(tidy, self.square)
        powers = grouped(precision) * V**2 - 2 * (pull if pull.op == "num" else grouped(pull)) * V
        steps = [("Expand the squares, and gather the powers of {}.", half_exp(powers))]
        if self.weighted:
            form = half_exp(grouped(precision) * (V - grouped(match.arguments[0], loose=True)) ** 2)
        return steps + ([("Complete the square. What that adds is constant.", form)] if pull != ZERO else [])

    def _unnamed(self) -> list[Step]:
        alike = len(self.kernel) > len(self.statistics.keys() - {ONE}) or any(over.loops for over in self.kernel)
        if not (self.separable and alike) or self.conditions:
            return []
        gathered = as_product(add(*(s * tidy(c) for s, c in self.statistics.items() if s != ONE)))
        return [(_GATHER, gathered)] if gathered and not any(e.op == "abs" for e in walk(gathered)) else []

    def odds(self, first: float, second: float) -> Expr | None:
        """Of the second value against the first."""
        ratios = []
        for over in self.kernel:
            top, bottom = (substitute(over.body, {V: number(value)}) for value in (second, first))
            parts = [*walk(top), *walk(bottom)]
            if any(V.value in e.names for e in over.frame) or any(map(is_truth, factors_of(over.body))):
                return None
            if ZERO in (top, bottom) or any(e.op == "after" or (e.op == "pow" and e.args[0] == ZERO) for e in parts):
                return None
            ratios.append(over.holding(_one_exponential(top / bottom)).fold("prod"))
        return _one_exponential(mul(*ratios))

    def integral(self) -> Expr | None:
        """The log of the integral over V, if the factors were kept whole and its family gives one."""
        match, free = self.conditional.match, [c for c in self.conditions if V.value not in c.names]
        if match is None or self.conditional.truncated:
            return None
        for statistic in (s for s in self.statistics if s.op == "log"):  # the rule for log(cv) ignores the log of c
            inside = statistic.args[0].args[0] if statistic.args[0].op == "abs" else statistic.args[0]
            if (polynomial(inside, V.value, 1) or [V, V])[1].names:
                return None
        rest = self.statistics.get(ONE, ZERO) + add(*(call("log", condition) for condition in free))
        if match.family is families.NORMAL:
            precision, pull = self.square
            whole = add(*(self._log(self._log_size(over.fold("prod"))) for over in self.kernel))
            forms = [rest + (pull**2 / precision / 2 if self.weighted else tidy(pull**2 / tidy(precision) / 2))]
            forms += [] if self.weighted else [_at_mode(whole, match.arguments[0])]
            return min(forms, key=lambda e: e.size) + self._log_size(match.arguments[1]) / 2
        total = match.family.log_mass(*match.arguments)
        if match.family is families.BETA:
            return rest + self._log(total + (add(*match.arguments) - 1) * call("log", match.scale))
        own = self._log(match.family.log_density((V - match.shift) * match.scale, *match.arguments))
        return rest - collect(own, V.value).get(ONE, ZERO) + self._log(total)

    def _log(self, e: Expr) -> Expr:
        """With the log of each product, power and exponential expanded."""
        return transform(e, lambda node: self._log_size(node.args[0]) if node.op == "log" else node)

    def _log_size(self, e: Expr) -> Expr:
        """With no form that only serves precision, as the sampler's has. A base that is free of V is positive."""
        e = complement(1 - e) if e.op == "add" and not any(node.op in _TAILS for node in walk(e)) else e
        match e.op:
            case "mul":
                return add(*map(self._log_size, e.args))
            case "pow":
                return e.args[1] * self._log_size(e.args[0])
            case "abs" if self.facts.nonnegative(e.args[0]):
                return self._log_size(e.args[0])
            case "ifelse":
                return call("ifelse", e.args[0], *map(self._log_size, e.args[1:]))
            case "exp" | "gamma" | "choose":
                return log_size(e, self.facts)
        if self.facts.nonpositive(e) and e != ZERO:
            return call("log", -e)
        return call("log", e if self.facts.nonnegative(e) or V.value not in e.names else call("abs", e))


def _at_mode(log: Expr, mode: Expr) -> Expr:
    def cancel(e: Expr) -> Expr:
        """(ρ² - 1)/(1 - ρ²) is -1."""
        own = next((f for f in factors_of(e) if f.op == "add" and (-f) ** -1 in factors_of(e)), None)
        return -(e / own * -own) if own else e

    return transform(tidy(substitute(log, {V: mode})), cancel)


def _square(term: Expr) -> Statistics | None:
    """c (r - a v)², with r whole and a positive as far as can be seen."""
    own = [f for f in factors_of(term) if V.value in f.names]
    base, exponent = base_and_exponent(own[0]) if len(own) == 1 else (ONE, ONE)
    if exponent != ONE + 1 or not (line := polynomial(base, V.value, 1)):
        return None
    c, (r, a) = term / own[0], line
    r, a = (r, -a) if coefficient_and_rest(terms_of(a)[0])[0] < 0 else (-r, a)
    return {V**2: c * a**2, V: mul(number(-2), c, a, r), ONE: c * r**2}


def _form(match: Match) -> Expr:
    """The family's own formula, with its arguments in view."""
    x, family = (V - match.shift if match.scale != MINUS_ONE else match.shift - V), match.family
    a, *others = (grouped(e, loose=True) for e in match.arguments)
    if family is families.BINOMIAL:
        return call("choose", match.arguments[0], x) * others[0] ** x * (1 - others[0]) ** (match.arguments[0] - x)
    if family is families.BETA:
        return x ** (a - 1) * (match.shift + match.scale - V) ** (others[0] - 1)
    if family in (families.NORMAL, families.LOG_NORMAL):
        others = [match.arguments[1]]
    else:
        others = list(map(grouped, match.arguments[1:]))
    form = as_product(family.log_density(symbol("~x"), a if others else grouped(match.arguments[0]), *others))
    return substitute(form or ONE, {symbol("~x"): x})


def as_product(log: Expr) -> Expr | None:
    """None if it holds a function that the algebra uses only for the sake of precision."""
    log = transform(log, lambda e: call("log", call("gamma", e.args[0])) if e.op == "lgamma" else e)
    return None if any(e.op.startswith("_") for e in walk(log)) else exponentiate(add(*opened(log)))


def opened(log: Expr) -> list[Expr]:
    """Its terms, with each bracket that holds logs multiplied out."""
    terms = []
    for term in terms_of(log):
        brackets = (f for f in factors_of(term) if f.op == "add")
        own = next((f for f in brackets if any(e.op == "log" for part in f.args for e in factors_of(part))), None)
        terms += [inner for part in own.args for inner in opened(term / own * part)] if own else [term]
    return terms


def _one_exponential(e: Expr) -> Expr:
    exponents = add(*(f.args[0] for f in factors_of(e) if f.op == "exp"))
    return mul(
        *(f for f in factors_of(e) if f.op != "exp"), call("exp", min(exponents, tidy(exponents), key=lambda x: x.size))
    )
