"""Data that the model might have made, in pieces of bounded size.

Each is drawn given all its parents in one state, as `yrep[i] ~ ...` beside `y[i] ~ ...` would be. So a parent that is
itself observed stays as it was seen. A censored value is replicated as it would have been without censoring, and is
compared with the value that the same state gives it (Gelman and others, 2005).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.observations import Kind, Observations, Part
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.model.batches import DEEP
from gibbs_core.model.cells import CONSTANT, UNKNOWN, Named
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.read.bugs.forward.generators import Generator, Random
from gibbs_core.read.bugs.forward.simulate import Simulation, generators, marking

NOWHERE = np.zeros(0, np.int64)
_WORKED, _RESERVED = 1 << 18, 1 << 23  # numbers that are made for a piece, and that its states may span
_NARROW = 8  # NumPy is slower along rows shorter than this than down one column
_LACKS = {
    Kind.TRICK: "The likelihood in {} is given by a trick, which names no distribution to draw data from.",
    Kind.WRITTEN: "The likelihood of {} is a formula, which names no distribution to draw data from.",
}


class Outcome:
    """The observed elements of one array. `values` is NaN for one that is censored, or not yet seen.

    Where the data only tell which side of a threshold a `latent` node is on, that node is drawn anew too.
    """

    def __init__(self, graph: Graph, addresses: Array, latent: Array | None = None) -> None:
        order = np.argsort(addresses)
        self.graph, self.addresses, self.size = graph, addresses[order], len(addresses)
        self.array: Named = graph.cells.array_at(int(addresses[0]))
        self.name = self.array.name
        self.values = np.where(graph.kind[self.addresses] == CONSTANT, graph.cells.value[self.addresses], np.nan)
        self.generators = self._sources = generators(graph, self.addresses, as_data=True)
        self._sourced = self.addresses if latent is None else latent[order]
        reads = [self.addresses, self._sourced, *(at for each in self.generators for at in (each.reads, each.targets))]
        self._latent = None
        if latent is not None:
            self._latent = Simulation(graph, latent, np.concatenate(reads), as_data=True)
            self._sources = self._latent.generators
            reads += [self._latent.reads, *(each.reads for each in self._sources)]
        self.reads = distinct(np.concatenate(reads))
        self.work = sum(each.work for each in self.generators) + (self._latent.work if self._latent else 0)
        self.integer = all(each.integer for each in self.generators)
        codes = [each.categories for each in self.generators]
        self.categories = max(codes) if all(codes) else 0
        self._rows = self._places(self.generators, self.addresses), self._places(self._sources, self._sourced)

    @np.errstate(all="ignore")
    def draw(self, states: Array, rng: Random) -> Array:
        """Shaped (element, state)."""
        if self._latent:
            states, given = np.empty_like(states), states
            states[self.reads] = given[self.reads]
            self._latent.run(states, rng)
        return _joined([each.draw(states, rng) for each in self.generators], self._rows[0])

    @np.errstate(all="ignore")
    def scores(self, states: Array, rng: Random) -> Array:
        """The data's quantile residuals, in the same shape."""
        return _joined([each.scores(states, rng) for each in self._sources], self._rows[1])

    def fitted(self, states: Array) -> Array:
        return _joined([each.fitted(states) for each in self._sources], self._rows[1])

    @property
    def by_threshold(self) -> bool:
        return self._latent is not None

    @cached_property
    def is_known_in_part(self) -> bool:
        """A discrete state that is given wherever other data reveal it, as in capture–recapture, is no fair sample.

        Nor are ones beside other data, which only say that those cases were censored.
        """
        graph, at = self.graph, self.array.addresses
        if self.categories == 2 and self.size > 1 and (self.values == 1).all() and not self._latent:
            arrays = (graph.cells.arrays[s.name] for s in graph.statements if s.random and s.name != self.name)
            if any((graph.kind[array.addresses] == CONSTANT).any() for array in arrays):
                return True
        others = (ancestors(graph, s.name) for s in graph.statements if s.random and s.name != self.name)
        return self.integer and bool((graph.kind[at] == UNKNOWN).any()) and any(self.name in each for each in others)

    @cached_property
    def heaped_at_zero(self) -> bool:
        """Whether zeros are far commoner than rounding makes any other value."""
        zeros = int((self.values == 0).sum())
        return zeros >= 5 and zeros > 3 * np.unique(self.values[abs(self.values) > 0], return_counts=True)[1].max(
            initial=0
        )

    @staticmethod
    def _places(sources: list[Generator], addresses: Array) -> Array | None:
        targets = np.concatenate([each.targets for each in sources])
        order = np.argsort(targets)
        return None if np.array_equal(targets, addresses) else order[np.searchsorted(targets, addresses, sorter=order)]


def _joined(parts: list[Array], rows: Array | None) -> Array:
    whole = parts[0] if len(parts) == 1 else np.vstack(parts)
    return whole if rows is None else whole[rows]


@dataclass(frozen=True)
class Piece:
    """Some draws' states, and each outcome's replicates there. The next piece overwrites the states."""

    draws: slice
    states: Array
    replicated: dict[str, Array]


class Replicates:
    """`lacks` says why, for each observed array that has none."""

    def __init__(self, observations: Observations) -> None:
        self.observations, self.graph = observations, observations.graph
        self.outcomes: dict[str, Outcome] = {}
        self.lacks: dict[str, str] = {}
        by_name: dict[str, list[Part]] = {}
        for part in observations.parts:
            named = part.plate.statement if part.plate and part.kind in _LACKS else None
            by_name.setdefault((named or self.graph.cells.array_at(int(part.addresses[0]))).name, []).append(part)
        # An array that others depend on is a covariate with a model of its own.
        used = {name for s in self.graph.statements if s.value.value != "dinterval" for name in s.reads - {s.name}}
        for name in sorted(by_name, key=lambda name: (name in used, -sum(len(p.addresses) for p in by_name[name]))):
            try:
                self.outcomes[name] = self._outcome(name, by_name[name])
            except InputError as error:
                self.lacks[name] = error.cause
        if not observations.size:
            self.outcomes = {outcome.name: outcome for outcome in _unseen(self.graph)}

    def _outcome(self, name: str, parts: list[Part]) -> Outcome:
        if not (drawn := [part for part in parts if part.kind not in _LACKS]):
            raise InputError(_LACKS[parts[0].kind].format(name))
        addresses = np.concatenate([part.elements()[1] for part in drawn])
        own = np.concatenate([part.plate.targets if part.plate else part.elements()[1] for part in drawn])
        if drawn[0].kind is Kind.VECTOR:
            return Outcome(self.graph, addresses[self.graph.kind[addresses] == CONSTANT])
        return Outcome(self.graph, addresses, None if np.array_equal(own, addresses) else own)

    @property
    def work(self) -> int:
        """About how many numbers one replicate of all the data takes."""
        return sum(outcome.work for outcome in self.outcomes.values())

    @property
    def reads(self) -> Array:
        return np.flatnonzero(marking(self.graph, *(outcome.reads for outcome in self.outcomes.values())))

    def width(self, steps: int = 0) -> int:
        """Draws in a piece. It follows from the model alone, so the replicates do not depend on what is recorded."""
        fitting = max(_WORKED // max(self.work, 1), 16 * (steps - DEEP))
        width = min(fitting, _RESERVED // self.graph.cells.size, 1000)
        return width if width >= _NARROW else 1

    def posterior(
        self, kept: KeptStates, seed: int, also: Array = NOWHERE, progress: Progress = unwatched
    ) -> Iterator[Piece]:
        """One replicate for each draw. The states hold the nodes in `also` too."""
        return self.pieces(self._regrouped(kept, distinct(np.concatenate([self.reads, also])), progress), seed)

    def pieces(self, batches: Iterable[Array], seed: int) -> Iterator[Piece]:
        streams = {name: np.random.default_rng([seed, *name.encode()]) for name in self.outcomes}
        done = 0
        for states in batches:
            replicated = {name: outcome.draw(states, streams[name]) for name, outcome in self.outcomes.items()}
            yield Piece(slice(done, done := done + states.shape[1]), states, replicated)

    def _regrouped(self, kept: KeptStates, addresses: Array, progress: Progress) -> Iterator[Array]:
        width, filled = min(self.width(), kept.count), 0
        graph, states = self.graph, np.empty((self.graph.cells.size, width))
        fixed = (graph.kind[addresses] == CONSTANT) & ~np.isin(addresses, list(graph.parameters))
        states[addresses[fixed]], addresses = graph.cells.value[addresses[fixed], None], addresses[~fixed]
        for _, piece in kept.pieces(addresses, 0, progress):
            rest = piece[addresses]
            while count := min(rest.shape[1], width - filled):
                states[addresses, filled : filled + count], rest = rest[:, :count], rest[:, count:]
                if not (filled := (filled + count) % width):
                    yield states
        if filled:
            yield states[:, :filled]


def _unseen(graph: Graph) -> Iterator[Outcome]:
    """In a model that has no data yet, the nodes that depend on other unknowns and have nothing below them."""
    unknown = graph.drawn & (graph.kind == UNKNOWN)
    links = graph.written.where(graph.node_of[graph.written.parents] != graph.node_of[graph.written.children])
    inner = links.reach(links.children_of(graph.unknowns))[graph.node_of]
    read = {name for s in graph.statements if s.random for name in ancestors(graph, s.name) - {s.name}}
    for name, array in graph.cells.arrays.items() if graph.directed else ():
        if name not in read and (own := array.addresses[(unknown & inner)[array.addresses]]).size:
            with suppress(InputError):
                yield Outcome(graph, own)


def ancestors(graph: Graph, name: str) -> set[str]:
    """The names that an array's distribution is written in, at any remove, but not those that data are made from."""
    drawn = {s.name for s in graph.statements if s.random}
    statements = [s for s in graph.statements if s.random or s.name not in drawn]
    found, more = set[str](), {name}
    while more:
        more = set().union(*(s.value.names for s in statements if s.name in more)) - found
        found |= more
    return found
