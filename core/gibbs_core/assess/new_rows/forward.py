"""Drawing the new rows from each kept draw, a few rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array, normalised
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.new_rows.rows import Extended
from gibbs_core.errors import InputError, Progress
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.plates import Plate
from gibbs_core.read.bugs.forward.generators import Generator, Intervals, Normals, Scalars
from gibbs_core.read.bugs.forward.simulate import Simulation, generators, marking

_HELD, _RESERVED = 1 << 21, 1 << 23  # numbers in a piece, and in the states that it is made in


@dataclass(frozen=True)
class Piece:
    """One response's `elements` in some rows. `expected` is shaped (element, category or 1, draw)."""

    name: str
    elements: Array
    predicted: Array
    expected: Array


class Forward:
    """`codes` has the categories of each response that is one. Those in `counted` have no formula for their chances."""

    def __init__(self, extended: Extended, kept: KeptStates, seed: int) -> None:
        self.extended, self.graph, self.kept, self.seed = extended, extended.graph, kept, seed
        self.codes: dict[str, range] = {}
        self.counted: set[str] = set()
        self._chained: set[str] = set()  # an unseen multinomial is a chain of binomials
        self._check_unchanged()
        for name, at in extended.targets.items():
            own = generators(self.graph, at[(at >= 0) & extended.fresh[at]], as_data=False)
            if not own:  # which side of some cuts a value lies on is worked out from it
                self.codes[name] = range(_sides(kept.target.model.graph, name))
                self.counted.add(name)
            elif (self.graph.kind[at[at >= 0]] == DERIVED).any():
                self._chained.add(name)
            elif all(each.categories and not _is_count(each) for each in own):
                self.codes[name] = range(1, max(each.categories for each in own) + 1)

    def _check_unchanged(self) -> None:
        """The draws serve only if the new rows leave the fitted nodes' distributions as they were."""
        graph, fitted, old = self.graph, self.kept.target.model.graph, self.extended.old
        before, after = (each.blank_state(self.kept.target.values) for each in (fitted, graph))
        before[fitted.unknowns] = self.kept.path.packed[0][: len(fitted.unknowns)]
        mapped = np.flatnonzero(old >= 0)
        after[graph.unknowns] = np.where(old[graph.unknowns] >= 0, before[old[graph.unknowns]], np.nan)
        then, now = _arguments(fitted, before)[old[mapped]], _arguments(graph, after)[mapped]
        for at in mapped[np.isfinite(then) & graph.drawn[mapped] & ~np.isclose(then, now, 1e-7, 1e-9)][:1]:
            raise InputError(
                f"New rows would change the distribution of {graph.cells.label(at)}, so these draws cannot predict "
                "them. Add them to the data with NA for the response, and sample again."
            )

    def _plan(self) -> list[tuple[slice, Simulation, dict[str, list[Plate]]]]:
        """A node that several pieces need is drawn in the first of them."""
        extended, graph, plan = self.extended, self.graph, []
        width = sum(at[0].size * (1 + len(self.codes.get(name, [0]))) for name, at in extended.targets.items())
        step, known = max(1, _HELD // (width * self.kept.count)), np.zeros(graph.cells.size, bool)
        for rows in (slice(first, first + step) for first in range(0, extended.count, step)):
            own = {name: at[rows][at[rows] >= 0] for name, at in extended.targets.items()}
            wanted = np.concatenate(list(own.values()))
            plates = {name: list(_plates(graph, own[name])) for name in self.codes.keys() - self.counted}
            read = [at.ravel() for each in plates.values() for p in each for _, at in p.columns.leaves(p.exprs)]
            drawn = np.flatnonzero(extended.above(wanted, known))
            plan.append((rows, simulation := Simulation(graph, drawn, np.concatenate([wanted, *read])), plates))
            for each in simulation.generators:
                known[each.targets] = True
        return plan

    def pieces(self, progress: Progress) -> Iterator[Piece]:
        """The same each time."""
        extended, graph, kept, plan = self.extended, self.graph, self.kept, self._plan()
        reads = np.flatnonzero(marking(graph, *(simulation.reads for _, simulation, _ in plan)))
        shared = reads[extended.fresh[reads]]
        held = np.empty((len(shared), kept.count))
        fitted = reads[~extended.fresh[reads] & (graph.kind[reads] == UNKNOWN)]
        at_hand = len(fitted) * kept.count > _RESERVED and kept.is_at_hand(extended.old[fitted])
        every = None if at_hand else self._draws(fitted)
        blank, width = graph.blank_state(kept.target.values), max(1, min(_RESERVED // graph.cells.size, kept.count))
        whole, place = np.empty((graph.cells.size, width)), np.full(graph.cells.size, -1)
        for done, (rows, simulation, plates) in enumerate(plan):
            rng, own = np.random.default_rng([self.seed, done]), np.intersect1d(simulation.reads, fitted, True)
            draws = self._draws(own) if every is None else every[np.searchsorted(fitted, own)]
            taken = np.isin(shared, simulation.reads)
            made = np.isin(shared, np.concatenate([np.zeros(0, np.int64), *(g.targets for g in simulation.generators)]))
            found = []
            for name, at in extended.targets.items():
                elements = np.flatnonzero(at[rows] >= 0) + rows.start * at[0].size
                shape, targets = (len(elements), len(self.codes.get(name, [0])), kept.count), at.ravel()[elements]
                place[targets] = np.arange(len(targets))
                sources = [each for each in simulation.generators if graph.cells.array_at(each.targets[0]).name == name]
                found.append((Piece(name, elements, np.empty(shape[::2]), np.full(shape, np.nan)), targets, sources))
            whole[simulation.reads] = blank[simulation.reads, None]
            for first in range(0, kept.count, width):
                progress((done + first / kept.count) / len(plan))
                part, states = slice(first, first + width), whole[:, : min(width, kept.count - first)]
                states[own], states[shared[taken]] = draws[:, part], held[taken, part]
                simulation.run(states, rng)
                held[made, part] = states[shared[made]]
                for piece, targets, sources in found:
                    piece.predicted[:, part] = states[targets]
                    if piece.name in self.counted:
                        piece.expected[:, :, part] = states[targets][:, None] == np.c_[self.codes[piece.name]]
                    for plate in plates.get(piece.name, ()):
                        piece.expected[place[plate.targets], :, part] = self._chances(piece.name, plate, states)
                    for each in sources if piece.name not in self.codes else ():
                        piece.expected[place[each.targets], 0, part] = _mean(each, states)
                for piece, targets, sources in (each for each in found if each[0].name in self._chained):
                    _run_means(simulation, sources, states)
                    piece.expected[:, 0, part] = states[targets]
            yield from (piece for piece, _, _ in found if piece.elements.size)

    def _draws(self, addresses: Array) -> Array:
        return self.kept.values(self.extended.old[addresses]) if addresses.size else np.zeros((0, self.kept.count))

    @np.errstate(all="ignore")
    def _chances(self, name: str, plate: Plate, states: Array) -> Array:
        drawn, logs = states[plate.targets], []
        for code in self.codes[name]:
            states[plate.targets] = code
            logs.append(np.broadcast_to(self.graph.log_factors(plate, states), drawn.shape))
        states[plate.targets] = drawn
        return normalised(np.stack(logs, axis=1), 1)


@np.errstate(all="ignore")
def _arguments(graph: Graph, state: Array) -> Array:
    """For each scalar node, a weighted sum of its distribution's arguments."""
    run_schedule(graph.schedule(np.flatnonzero(graph.kind == DERIVED)), state)
    found = np.full(graph.cells.size, np.nan)
    for plate in (plate for plate in graph.random if plate.law in DISTRIBUTIONS):
        values = plate.columns.evaluate(plate.exprs[1:-2], state)
        found[plate.targets] = sum(k * each for k, each in enumerate(values, 1))
    return found


@np.errstate(all="ignore")
def _run_means(simulation: Simulation, sources: list[Generator], states: Array) -> None:
    """Each binomial's mean is linear in the counts before it, so their means may stand in for them."""
    for step in simulation.steps:
        if not isinstance(step, Generator):
            step[0](states, step[1])
        elif step in sources:
            states[step.targets] = step.fitted(states)


def _sides(graph: Graph, name: str) -> int:
    at = graph.cells.arrays[name].addresses
    own = generators(graph, at[graph.observed[at]], as_data=True)
    return max((each.parents.shape[1] for each in own if isinstance(each, Intervals)), default=2)


def _is_count(generator: Generator) -> bool:
    return isinstance(generator, Scalars) and generator.plate.law in ("dbern", "dbin")


def _plates(graph: Graph, addresses: Array) -> Iterator[Plate]:
    wanted = marking(graph, addresses)
    for plate in (plate for plate in graph.random if plate.law != "term"):
        if (rows := np.flatnonzero(wanted[plate.targets])).size:
            yield plate.take(rows)


@np.errstate(all="ignore")
def _mean(generator: Generator, states: Array) -> Array | float:
    if isinstance(generator, Normals):
        return np.asarray(states[generator.vector.arguments[0][generator.rows].ravel()])
    return np.nan if isinstance(generator, Scalars) and generator.limited else generator.fitted(states)
