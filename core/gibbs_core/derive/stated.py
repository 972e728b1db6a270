"""A conditional as a user states it in a `guess` line, under whichever names they know its arguments by."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate
from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, Expr, call, factors_of, is_truth, mul, substitute, terms_of
from gibbs_core.algebra.logs import expand_logs, log_size, logistic, sign
from gibbs_core.algebra.printing import figure
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive import families
from gibbs_core.derive.conditional import Conditional, conclude, with_family
from gibbs_core.derive.families import Family
from gibbs_core.derive.matching import Match
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.support import limits, tightest
from gibbs_core.derive.ties import V
from gibbs_core.errors import InputError, listing
from gibbs_core.model.graph import Graph
from gibbs_core.model.guesses import KERNEL, NEEDS, OWN, WITHIN, PlatedGuess
from gibbs_core.model.plates import STATE, Columns
from gibbs_core.model.spellings import SD, Spelling, spelled

_FAMILIES = {family.name: family for family in vars(families).values() if isinstance(family, Family)}


@dataclass(frozen=True, eq=False)
class Stated:
    """A guess, for those of `nodes` whose numbers are `members`. `columns` has a row for each of them.

    `given` holds, for each of the family's arguments, how the user spelled it and what they wrote. A formula
    has none, and no `match`. It is a distribution wherever `needs` is 1.
    """

    guess: PlatedGuess
    nodes: Nodes
    members: Array
    columns: Columns
    conditional: Conditional
    match: Match | None
    given: tuple[tuple[Spelling, Expr], ...]
    facts: Facts
    needs: Expr

    @property
    def family(self) -> str:
        return self.match.family.name if self.match else self.guess.family or "formula"

    def fault(self, values: Values) -> str:
        """Why it is no distribution here."""
        arguments = listing(f"{spelling.word} {figure(evaluate(e, values))}" for spelling, e in self.given)
        return f"{self.family} has {arguments or 'a negative or undefined part'}, which is not allowed"

    def values(self, state: Array, row: int) -> dict[str, Any]:
        values: dict[str, Any] = {name: state[at[row]] for name, at in self.columns.slots.items()}
        return values | {name: column[row] for name, column in self.columns.data.items()} | {STATE.value: state}


def read_by(guess: PlatedGuess, rows: Any = slice(None)) -> Array:
    """The addresses that its arguments read."""
    leaves = guess.columns.take(rows).leaves(guess.arguments.values())
    return np.unique(np.concatenate([np.zeros(0, np.int64), *(at.ravel() for _, at in leaves)]))


def stated(graph: Graph, guess: PlatedGuess, nodes: Nodes, cut: bool = False) -> Stated:
    """`lower` and `upper` truncate a family. One that is `cut`, or called `truncated`, keeps to the node's range."""
    _, members, rows = np.intersect1d(nodes.addresses, guess.addresses, return_indices=True)
    order = np.argsort(members)
    members, columns = members[order], guess.columns.take(rows[order])
    known, ours = graph.ranges.facts(columns, tuple(guess.arguments.values())), nodes.facts
    facts = Facts({**ours.ranges, **known.ranges}, {*ours.integers, *known.integers})
    variable, arguments = nodes.conditional.variable, dict(guess.arguments)
    own = {arguments.pop(OWN): V} if OWN in arguments else {}
    kernel, within = (substitute(arguments.pop(key, ONE), own) for key in (KERNEL, WITHIN))
    logs, lows, highs = list[Expr](), [variable.domain.low], [variable.domain.high]
    for factor in (f for f in factors_of(logistic(kernel) * within) if V.value in f.names):
        if is_truth(factor) and (ends := limits(factor, V.value, facts)):
            lows, highs = [*lows, ends[0]], [*highs, ends[1]]
        elif not (is_truth(factor) and facts.prove(factor)):
            logs += [term for term in terms_of(expand_logs(log_size(factor, facts), facts)) if V.value in term.names]
    if KERNEL in guess.arguments:
        conditional = replace(conclude(variable, logs, lows, highs, facts), derived=False, wording=guess.wording)
        needs = arguments.get(NEEDS) or call(">=", sign(kernel, facts), ZERO)
        return Stated(guess, nodes, members, columns, conditional, None, (), facts, needs)
    try:
        said = spelled(guess.family, arguments)
    except InputError as error:
        raise InputError(error.cause, guess.place) from None
    match = Match(family := _FAMILIES[said.family], said.arguments)
    if not cut:
        lows, highs = (
            lows if said.truncated and not said.lower else [],
            highs if said.truncated and not said.upper else [],
        )
    low = tightest([match.support[0], said.lower or -INFINITY, *lows], "max", facts)
    high = tightest([match.support[1], said.upper or INFINITY, *highs], "min", facts)
    unnamed = Conditional(variable, (family.log_density(V, *match.arguments), *logs), low, high)
    drawn = Match(family, (low, high)) if family is families.UNIFORM else match
    conditional = (None if logs else with_family(unnamed, drawn, facts)) or unnamed
    conditional = replace(conditional, wording=guess.wording if cut else None)
    allowed = conditional.valid if conditional.match else mul(*family.conditions(*match.arguments))
    needs = mul(allowed, *(call(">", e, ZERO) for spelling, e in said.given if spelling is SD))
    return Stated(guess, nodes, members, columns, conditional, match, said.given, facts, needs)
