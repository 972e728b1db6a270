"""A conditional as a user states it in a `guess` line, under whichever names they know its arguments by."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, Expr, call
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional, with_family
from gibbs_core.derive.families import Family
from gibbs_core.derive.matching import Match
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.ties import V
from gibbs_core.errors import InputError
from gibbs_core.model.graph import Graph
from gibbs_core.model.guesses import PlatedGuess
from gibbs_core.model.plates import STATE, Columns
from gibbs_core.model.spellings import Spelling, spelled

_FAMILIES = {family.name: family for family in vars(families).values() if isinstance(family, Family)}


@dataclass(frozen=True, eq=False)
class Stated:
    """A guess, for those of `nodes` whose numbers are `members`. `columns` has a row for each of them.

    `given` holds, for each of the family's arguments, how the user spelled it and what they wrote.
    """

    guess: PlatedGuess
    nodes: Nodes
    members: Array
    columns: Columns
    conditional: Conditional
    match: Match
    given: tuple[tuple[Spelling, Expr], ...]
    facts: Facts

    def values(self, state: Array, row: int) -> dict[str, Any]:
        values: dict[str, Any] = {name: state[at[row]] for name, at in self.columns.slots.items()}
        return values | {name: column[row] for name, column in self.columns.data.items()} | {STATE.value: state}


def read_by(guess: PlatedGuess, rows: Any = slice(None)) -> Array:
    """The addresses that its arguments read."""
    leaves = guess.columns.take(rows).leaves(guess.arguments.values())
    return np.unique(np.concatenate([np.zeros(0, np.int64), *(at.ravel() for _, at in leaves)]))


def stated(graph: Graph, guess: PlatedGuess, nodes: Nodes) -> Stated:
    """`lower` and `upper` truncate a family. `truncated normal` alone is cut to the variable's own range."""
    try:
        said = spelled(guess.family, guess.arguments)
    except InputError as error:
        raise InputError(error.cause, guess.place) from None
    _, members, rows = np.intersect1d(nodes.addresses, guess.addresses, return_indices=True)
    order = np.argsort(members)
    members, columns = members[order], guess.columns.take(rows[order])
    variable, family = nodes.conditional.variable, _FAMILIES[said.family]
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
    known, ours = graph.ranges.facts(columns, tuple(guess.arguments.values())), nodes.facts
    facts = Facts({**ours.ranges, **known.ranges}, {*ours.integers, *known.integers})
    unnamed = Conditional(variable, (family.log_density(V, *match.arguments),), low, high)
    conditional = with_family(unnamed, match, facts) or unnamed
    return Stated(guess, nodes, members, columns, conditional, match, said.given, facts)
