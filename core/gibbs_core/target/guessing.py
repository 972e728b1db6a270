"""A target with the user's own conditionals beside the derived ones, or in their place."""

from __future__ import annotations

import copy
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import factors_of
from gibbs_core.derive.nodes import Nodes, derive_nodes
from gibbs_core.derive.stated import Stated, read_by, stated
from gibbs_core.derive.vectors import is_whole
from gibbs_core.errors import InputError
from gibbs_core.model.cells import items_of
from gibbs_core.model.guesses import Conditionals, PlatedGuess, plated
from gibbs_core.model.plates import Columns, Vector
from gibbs_core.target.target import Target


class Guessing:
    """A guess may leave the predictions out, since they integrate to 1. Those that any guess reads are counted."""

    def __init__(self, target: Target) -> None:
        self.target, graph = target, target.model.graph
        self.guesses = guesses = [plated(graph, guess) for guess in target.model.guesses]
        self.read = np.unique(np.concatenate([np.zeros(0, np.int64), *map(read_by, guesses)]))
        self.left_out, self.nodes = graph.apart, target.nodes
        if graph.forward.any():
            informed = not graph.forward[graph.unknowns].all()
            read = [read_by(guess) for guess in guesses if not (informed and graph.forward[guess.addresses].all())]
            counted = graph.written_up.reach(np.unique(np.concatenate([self.read[:0], *read])))
            self.left_out = (graph.forward if informed else graph.apart) & ~counted
            self.nodes = derive_nodes(graph, self.left_out)
        self.stated: list[Stated] = []
        taken = np.zeros(graph.cells.size, bool)
        for guess in guesses:
            if taken[guess.addresses].any():
                twice = graph.cells.label(guess.addresses[taken[guess.addresses]][0])
                raise self._error(f"There is already a guess for {twice}.", guess)
            taken[guess.addresses] = True
            for nodes in (nodes for nodes in self.nodes if np.isin(guess.addresses, nodes.addresses).any()):
                if is_whole(nodes):
                    raise self._error(f"{guess.variable} is drawn with the rest of its array, and not alone.", guess)
                try:
                    self.stated.append(stated(graph, guess, nodes, isinstance(target.model, Conditionals)))
                except InputError as error:
                    raise error.within(target.model.name) from None

    def drawing(self) -> Target:
        """For compiling a sampler. Its graph keeps up to date whatever the guesses read."""
        target, graph = copy.copy(self.target), copy.copy(self.target.model.graph)
        vars(graph).pop("ancestry", None)
        graph.live, graph.apart = graph.live | graph.needed_for(self.read), self.left_out
        target.model, target.nodes = replace(target.model, graph=graph), []
        for nodes in self.nodes:
            own = [guess for guess in self.stated if guess.nodes is nodes]
            rest = np.setdiff1d(np.arange(len(nodes.addresses)), np.concatenate([[], *(g.members for g in own)]))
            parts = [*map(self._in_place, own), *([some_of(nodes, rest) if own else nodes] if rest.size else [])]
            target.nodes += [
                replace(part, linear=part.linear and bool(graph.ancestry.linear[part.addresses].all()))
                for part in parts
            ]
        return target

    def _in_place(self, guess: Stated) -> Nodes:
        nodes, theirs = some_of(guess.nodes, guess.members), guess.conditional
        name, whole = guess.guess.variable, theirs.variable.domain.integer
        if guess.match and guess.match.family.integer != whole:
            kind = "an integer" if whole else "continuous"
            raise self._error(f"The guess for {name} cannot be drawn from, since {name} is {kind}.", guess.guess)
        if any(map(guess.facts.never, factors_of(guess.needs))):
            raise self._error(f"The guess for {name} cannot be drawn from: its arguments are not allowed.", guess.guess)
        if isinstance(nodes.owner, Vector):
            raise self._error(f"{guess.guess.variable} is drawn with the rest of its array.", guess.guess)
        slots, data = nodes.columns.slots | guess.columns.slots, nodes.columns.data | guess.columns.data
        columns = Columns(len(nodes.addresses), nodes.columns.names, slots, data)
        return replace(nodes, conditional=theirs, columns=columns, facts=guess.facts, spikes=(None, None))

    def _error(self, cause: str, guess: PlatedGuess) -> InputError:
        return InputError(cause, guess.place, self.target.model.name)


def some_of(nodes: Nodes, members: Array) -> Nodes:
    children = []
    for own in nodes.children:
        items, starts = items_of(own.starts, members)[1], np.concatenate([[0], np.diff(own.starts)[members].cumsum()])
        children.append(replace(own, starts=starts, rows=own.rows[items], columns=own.columns.take(items)))
    columns = nodes.columns.take(members)
    return replace(nodes, addresses=nodes.addresses[members], columns=columns, children=tuple(children))
