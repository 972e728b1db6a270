"""A conditional as a user states it in a `guess` line, under whichever names they know its arguments by."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from gibbs_core.algebra.expr import HALF, INFINITY, ONE, Expr, call, symbol
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional, with_family
from gibbs_core.derive.families import Family
from gibbs_core.derive.matching import Match
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.model.joint import Joint
from gibbs_core.model.model import Model
from gibbs_core.model.variables import Guess


@dataclass(frozen=True)
class Spelling:
    """One way to give one of a family's arguments."""

    word: str  # what to call it in a message
    to_argument: Callable[[Expr], Expr] = lambda e: e
    from_argument: Callable[[Expr], Expr] = lambda e: e


def _plain(*names: str) -> dict[str, Spelling]:
    return {name: Spelling(name) for name in names}


def _reciprocal(word: str) -> Spelling:
    return Spelling(word, lambda e: 1 / e, lambda e: 1 / e)


_SD = Spelling("standard deviation", lambda e: e**2, lambda e: e**HALF)
_SPREAD = {
    "var": Spelling("variance"),
    "sd": _SD,
    "precision": _reciprocal("precision"),
    **_plain("variance"),
}
_CHANCE = _plain("p", "prob")
_SPELLINGS: dict[Family, list[dict[str, Spelling]]] = {
    families.NORMAL: [_plain("mean"), _SPREAD],
    families.LOG_NORMAL: [_plain("meanlog", "mean"), {"sdlog": _SD, **_SPREAD}],
    families.EXPONENTIAL: [{**_plain("rate"), "scale": _reciprocal("scale"), "mean": _reciprocal("mean")}],
    families.GAMMA: [_plain("shape"), {**_plain("rate"), "scale": _reciprocal("scale")}],
    families.INVERSE_GAMMA: [_plain("shape"), _plain("scale")],
    families.BETA: [_plain("a", "alpha", "shape1"), _plain("b", "beta", "shape2")],
    families.UNIFORM: [_plain("lower", "min", "low", "a"), _plain("upper", "max", "high", "b")],
    families.POISSON: [_plain("mean", "rate", "lambda")],
    families.BINOMIAL: [_plain("n", "size", "trials"), _CHANCE],
    families.NEGATIVE_BINOMIAL: [_plain("size", "r", "n"), _CHANCE],
}
_FAMILIES = {
    **{re.sub("[ -]", "", family.name): family for family in _SPELLINGS},
    **dict.fromkeys(("n", "gaussian"), families.NORMAL),
    "invgamma": families.INVERSE_GAMMA,
    "negbinomial": families.NEGATIVE_BINOMIAL,
    "bernoulli": families.BINOMIAL,
}


@dataclass(frozen=True)
class Stated:
    """`given` holds, for each of the family's arguments, how the user spelled it and what they wrote."""

    conditional: Conditional
    match: Match
    given: tuple[tuple[Spelling, Expr], ...]
    mentioned: frozenset[str]


def stated(model: Model, joint: Joint, guess: Guess) -> Stated:
    """`lower` and `upper` truncate a family. `truncated normal` alone is cut to the variable's own range."""

    def error(cause: str) -> InputError:
        return InputError(cause, guess.place, model.name)

    variable, spoken = joint.variables[joint.names.index(guess.variable)], re.sub("[ _.]", "", guess.family.lower())
    name = spoken.removeprefix("truncated")
    if name not in _FAMILIES:
        known = [family.identifier for family in _SPELLINGS]
        raise error(f"Unknown family '{guess.family}'.{suggestion(name, known)} The families are {listing(known, 12)}.")
    family, arguments = _FAMILIES[name], dict(guess.arguments) | ({"n": ONE} if name == "bernoulli" else {})
    given = []
    for spellings in _SPELLINGS[family]:
        used = [key for key in spellings if key in arguments]
        if len(used) != 1:
            raise error(f"A {family.name} needs {'only one of ' * bool(used)}{' or '.join(used or spellings)}.")
        given.append((spellings[used[0]], arguments.pop(used[0])))
    match = Match(family, tuple(spelling.to_argument(e) for spelling, e in given))
    own = (variable.domain.low, variable.domain.high) if spoken != name else (-INFINITY, INFINITY)
    low, high = (
        end if limit in (INFINITY, -INFINITY) else limit if end in (INFINITY, -INFINITY) else call(pick, end, limit)
        for pick, end, limit in zip(
            ("max", "min"),
            match.support,
            (arguments.pop("lower", own[0]), arguments.pop("upper", own[1])),
            strict=True,
        )
    )
    if arguments:
        raise error(f"A {family.name} has no argument '{next(iter(arguments))}'.")
    unnamed = Conditional(variable, (family.log_density(symbol(variable.name), *match.arguments),), low, high)
    mentioned = frozenset().union(*(e.names for e in guess.arguments.values()))
    return Stated(with_family(unnamed, match, joint.facts) or unnamed, match, tuple(given), mentioned)
