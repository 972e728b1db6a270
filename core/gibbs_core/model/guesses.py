"""A user's guess at the conditionals of some nodes, side by side as in a plate."""

from __future__ import annotations

from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns
from gibbs_core.model.recorded import addresses_named
from gibbs_core.model.variables import Guess


@dataclass(frozen=True, eq=False)
class PlatedGuess(Guess):
    """Its arguments are expressions in `columns`, which has a row for each of the nodes at `addresses`."""

    addresses: Array
    columns: Columns


def plated(graph: Graph, guess: Guess) -> PlatedGuess:
    """One whose arguments call nodes by their names is a plate of one."""
    if isinstance(guess, PlatedGuess):
        return guess
    names = sorted(frozenset().union(*(e.names for e in guess.arguments.values())))
    columns = Columns(1, graph.names, {name: addresses_named(graph, name) for name in names})
    own = addresses_named(graph, guess.variable)
    return PlatedGuess(guess.variable, guess.family, guess.arguments, guess.place, own, columns)
