"""The single numbers of a model that a user may change: those of its data, and those typed in its text.

A model is read again with the new numbers in place. So all that follows from them follows, and the draws are those of
a file that had been edited by hand.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import ONE, ZERO, Expr, call, symbol
from gibbs_core.errors import InputError
from gibbs_core.model.constants import Constant
from gibbs_core.model.distributions import ALIASES, DISTRIBUTIONS
from gibbs_core.model.plates import exactly
from gibbs_core.model.statements import Script, Statement, Term
from gibbs_core.model.variables import Domain
from gibbs_core.read.bugs.elementwise import elementwise

_REAL, _POSITIVE, _AT_LEAST_0 = Domain(), Domain(ZERO), Domain(ZERO, closed=(True, False))
_CHANCE, _COUNT = Domain(ZERO, ONE, closed=(True, True)), Domain(ZERO, integer=True, closed=(True, True))
_WORDS = {"degrees of freedom": "df", "1/scale": "rate", "lower bound": "lower"}
_ARGUMENTS = {name: law.arguments for name, law in DISTRIBUTIONS.items()} | {
    "dcat": (),
    "ddirch": ("concentration",),
    "dwish": ("", "df"),
    "dmulti": ("", "n"),
}
_DOMAINS = {"mean": _REAL, "lower": _REAL, "upper": _REAL, "p": _CHANCE, "n": _COUNT, "": _REAL}  # or else positive
_EXCEPTIONS = {("dpois", "mean"): _AT_LEAST_0, ("dpar", "lower"): _POSITIVE}
_POWERS = ("^", "pow")
# The arguments of these calls that decide a size, a family or a branch.
_STRUCTURAL = {
    **dict.fromkeys((*_POWERS, "rep", "dmulti"), slice(1, 2)),
    **dict.fromkeys((":", "==", "!=", "equals"), slice(2)),
}


def constants_of(script: Script, data: Mapping[str, Array], coded: Set[str]) -> tuple[Constant, ...]:
    """The named ones first, and then those of the priors. `coded` data stands for labels or dates."""
    statements, found = script.statements, {}
    used = set().union(*(s.reads | {s.name} for s in statements), *(term.names for term in script.declared))
    definitions, drawn = Counter(s.name for s in statements), {s.name for s in statements if s.random}
    for name, values in data.items():
        if name in used and values.size == 1 and np.isfinite(values).all() and name not in coded:
            found[name] = Constant(name, float(values.item()), _REAL, about="from the data", observed=name in drawn)
    for s in statements:
        if not s.random and definitions[s.name] == 1 and (value := _value(s.value)) is not None:
            found[s.name] = Constant(s.name, value, _REAL, s.value.place, s.text, slides=abs(value - math.pi) > 0.002)
    fixed = _structural(script)
    found = {name: replace(c, slides=False) if name in fixed else c for name, c in found.items()}

    by_term: dict[Term, str] = {}
    for s in sorted((s for s in statements if s.random), key=lambda s: s.name in data):
        stem = s.name if definitions[s.name] == 1 else s.target.text.replace(" ", "")
        for word, argument, domain in _arguments(s):
            if typed := _typed(word, argument, domain):
                role, term, own = typed
                names = (f"{stem}.{role}" if k == 1 else f"{stem}.{role}.{k}" for k in range(1, len(used) + 9999))
                name = by_term[term] = next(name for name in names if name not in used and name not in found)
                found[name] = Constant(name, _value(term) or 0.0, own, term.place, s.text, slides=_law(s) != "dmulti")

    def narrow(term: Term, domain: Domain, seen: Set[str] = frozenset()) -> None:
        """A sign is handed down through products, quotients and powers."""
        name = by_term.get(term) or (term.value if term.op in ("name", "element") else None)
        if name in found:
            if domain.holds(found[name].default, {other: c.default for other, c in found.items()}):
                found[name] = replace(found[name], domain=_both(found[name].domain, domain))
        elif name and name not in seen:
            for s in (s for s in statements if s.name == name and not s.random):
                narrow(s.value, domain, {*seen, name})
        elif term.value in ("*", "unary /", "sqrt", *_POWERS) and domain.low == ZERO:
            for arg in term.args[: 1 if term.value in _POWERS else None]:
                narrow(arg, _AT_LEAST_0 if domain.closed[0] and term.value == "*" else _POSITIVE, seen)

    def limit(term: Term) -> Expr | None:
        name = by_term.get(term) or (term.value if term.op == "name" else None)
        return symbol(name) if name in found else None

    for s in (s for s in statements if s.random):
        arguments = {word: term for word, term, _ in _arguments(s)}
        for _, term, domain in _arguments(s):
            narrow(term, domain)
        if law := DISTRIBUTIONS.get(_law(s)):
            first, last = (end if not end.names else None for end in law.support(*[symbol("?")] * len(law.arguments)))
            if s.name in found:
                narrow(s.target, Domain(first or _REAL.low, last or _REAL.high, law.integer, (law.integer,) * 2))
        ordered = [(arguments.get("lower"), arguments.get("upper"), _REAL), (s.target, arguments.get("n"), _COUNT)]
        for below, above, domain in ordered:
            if below and above and (end := limit(above)):
                narrow(below, replace(domain, high=end))
            if below and above and (end := limit(below) or _largest(below, data, definitions)):
                narrow(above, replace(domain, low=end))
    return tuple(found.values())


def rewritten(text: str, constants: Sequence[Constant], changed: Mapping[str, float]) -> str:
    """With the new numbers in place of those that were typed, each on the line where it was."""
    starts = np.cumsum([0, *(len(line) + 1 for line in text.split("\n"))])
    places = [(c.place, changed[c.name]) for c in constants if c.place and c.name in changed]
    for place, value in sorted(places, key=lambda pair: (pair[0].line, pair[0].column), reverse=True):
        start = starts[place.line - 1] + place.column - 1
        old = text[start : start + place.length]
        text = text[:start] + repr(float(value)).removesuffix(".0") + "\n" * old.count("\n") + text[start + len(old) :]
    return text


def _law(statement: Statement) -> str:
    return str(ALIASES.get(statement.value.value, statement.value.value))


def _arguments(statement: Statement) -> Iterator[tuple[str, Term, Domain]]:
    """Those of its distribution, and its limits, each with a word for it and the values that it may take."""
    law = _law(statement)
    words = [_WORDS.get(word, word) for word in _ARGUMENTS.get(law, ())]
    for word, term in zip(words, statement.value.args, strict=False):
        yield word, term, _EXCEPTIONS.get((law, word)) or _DOMAINS.get(word, _POSITIVE)
    for word, end in zip(("lower", "upper"), statement.limits, strict=True):
        if end and word not in words:
            yield word, end, _REAL


def _typed(word: str, term: Term, domain: Domain) -> tuple[str, Term, Domain] | None:
    """The number that an argument is typed by. In `1/100^2` that is a standard deviation, and in `0.1*tau` a factor."""
    if not word or _value(term) is None:
        numbers = [arg for arg in term.args if arg.op == "number" and arg.value > 0] if term.value == "*" else []
        reciprocal = numbers and numbers[0].value == 1 and term.args[1].value == "unary /"
        return (f"{word}.factor", numbers[0], _POSITIVE) if word and numbers and not reciprocal else None
    if word == "precision":
        inner, exponent = term, 1.0
        if term.value == "*" and len(term.args) == 2 and term.args[0].value == 1 and term.args[1].value == "unary /":
            inner, exponent = term.args[1].args[0], -1.0
        if inner.value in _POWERS and len(inner.args) == 2 and (_value(inner.args[1]) or 0) * exponent == -2:
            return "sd", inner.args[0], domain
        if exponent < 0:
            return "variance", inner, domain
    return word, term, domain


def _value(term: Term) -> float | None:
    """Of arithmetic on plain numbers."""

    def built(part: Term) -> Expr:
        if part.op == "number":
            return exactly(part.value)
        if part.op == "call" and (e := elementwise(part, [built(arg) for arg in part.args])):
            return e
        raise InputError("This is no plain number.")

    with suppress(InputError):
        if not term.names and math.isfinite(value := float(evaluate(built(term), {}))):
            return value
    return None


def _structural(script: Script) -> set[str]:
    """The names that decide a size, an index, a branch or a family."""
    names = set().union(*(extent.names for term in script.declared for extent in term.args))
    for s in script.statements:
        deciding = [span for _, span in s.loops] + ([s.target] if _law(s) in ("dcat", "dinterval") else [])
        for term in (part for whole in (s.target, *s.terms) for part in whole.walk()):
            deciding += term.args if term.op == "element" else term.args[_STRUCTURAL.get(term.value, slice(0))]
            deciding += [term.args[0]] if term.value == "ifelse" and term.args and not term.args[0].args else []
        names |= set().union(*(term.names for term in deciding))
    while more := set().union(*(s.reads for s in script.statements if s.name in names and not s.random)) - names:
        names |= more
    return names


def _largest(term: Term, data: Mapping[str, Array], definitions: Mapping[str, int]) -> Expr | None:
    """Of an observed array that has one distribution."""
    known = term.value in data and definitions.get(term.value) == 1 and np.isfinite(data[term.value]).any()
    return exactly(np.nanmax(data[term.value])) if known else None


def _both(first: Domain, second: Domain) -> Domain:
    def end(side: int, pick: str) -> tuple[Expr, bool]:
        ends = [((d.low, d.high)[side], d.closed[side]) for d in (first, second)]
        ends = [pair for pair in ends if pair[0] != (_REAL.low, _REAL.high)[side]] or ends
        return call(pick, *(e for e, _ in ends)), all(closed for _, closed in ends)

    (low, low_closed), (high, high_closed) = end(0, "max"), end(1, "min")
    return Domain(low, high, first.integer or second.integer, (low_closed, high_closed))
