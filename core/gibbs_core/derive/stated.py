"""A conditional as a user states it in a `guess` line, under whichever names they know its arguments by."""

from __future__ import annotations

from dataclasses import dataclass

from gibbs_core.algebra.expr import INFINITY, Expr, call, symbol
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional, with_family
from gibbs_core.derive.families import Family
from gibbs_core.derive.matching import Match
from gibbs_core.errors import InputError
from gibbs_core.model.joint import Joint
from gibbs_core.model.model import Model
from gibbs_core.model.spellings import Spelling, spelled
from gibbs_core.model.variables import Guess

_FAMILIES = {family.name: family for family in vars(families).values() if isinstance(family, Family)}


@dataclass(frozen=True)
class Stated:
    """`given` holds, for each of the family's arguments, how the user spelled it and what they wrote."""

    conditional: Conditional
    match: Match
    given: tuple[tuple[Spelling, Expr], ...]
    mentioned: frozenset[str]


def stated(model: Model, joint: Joint, guess: Guess) -> Stated:
    """`lower` and `upper` truncate a family. `truncated normal` alone is cut to the variable's own range."""
    try:
        said = spelled(guess.family, guess.arguments)
    except InputError as error:
        raise InputError(error.cause, guess.place, model.name) from None
    variable, family = joint.variables[joint.names.index(guess.variable)], _FAMILIES[said.family]
    match = Match(family, said.arguments)
    own = (variable.domain.low, variable.domain.high) if said.truncated else (-INFINITY, INFINITY)
    low, high = (
        end if limit in (INFINITY, -INFINITY) else limit if end in (INFINITY, -INFINITY) else call(pick, end, limit)
        for pick, end, limit in zip(
            ("max", "min"),
            match.support,
            (said.lower or own[0], said.upper or own[1]),
            strict=True,
        )
    )
    unnamed = Conditional(variable, (family.log_density(symbol(variable.name), *match.arguments),), low, high)
    mentioned = frozenset().union(*(e.names for e in guess.arguments.values()))
    return Stated(with_family(unnamed, match, joint.facts) or unnamed, match, said.given, mentioned)
