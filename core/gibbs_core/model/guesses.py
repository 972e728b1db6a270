"""A user's guess at the conditionals of some nodes, side by side as in a plate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Model
from gibbs_core.model.plates import Columns
from gibbs_core.model.recorded import addresses_named
from gibbs_core.model.variables import Guess

# Arguments that no user names: a formula in the node's OWN symbol that the conditional is proportional to, what that
# NEEDS of the other nodes, and the limits that the node's range puts on it.
KERNEL, OWN, NEEDS, WITHIN = " kernel", " own", " needs", " within"


@dataclass(frozen=True, eq=False)
class Conditionals(Model):
    """Guesses with no density. The graph's factors are those of the one joint that they could have, or else none.

    `candidate` is that joint, if it is a formula in named numbers.
    """

    candidate: Expr | None = None


@dataclass(frozen=True, eq=False)
class Wording:
    """A guess as it was typed, for showing alone. `formula` is its kernel, or else holds its family's name."""

    node: str
    text: str
    formula: Expr
    arguments: Mapping[str, Expr]


@dataclass(frozen=True, eq=False)
class PlatedGuess(Guess):
    """Its arguments are expressions in `columns`, which has a row for each of the nodes at `addresses`."""

    addresses: Array
    columns: Columns
    wording: Wording | None = None  # where its family and arguments would not say it as well


def plated(graph: Graph, guess: Guess) -> PlatedGuess:
    """One whose arguments call nodes by their names is a plate of one."""
    if isinstance(guess, PlatedGuess):
        return guess
    names = sorted(frozenset().union(*(e.names for e in guess.arguments.values())))
    columns = Columns(1, graph.names, {name: addresses_named(graph, name) for name in names})
    own = addresses_named(graph, guess.variable)
    return PlatedGuess(guess.variable, guess.family, guess.arguments, guess.place, own, columns)
