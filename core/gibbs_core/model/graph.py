"""A model's nodes and factors, checked and put in order."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, sum_of_logs
from gibbs_core.algebra.expr import ZERO
from gibbs_core.errors import InputError
from gibbs_core.model.ancestry import Ancestry
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import DERIVED, UNDEFINED, UNKNOWN, never_defined
from gibbs_core.model.factors import Ranges, with_factors
from gibbs_core.model.inline import Inliner
from gibbs_core.model.order import Links, runs
from gibbs_core.model.plates import Operation, Plate, Unit, Vector
from gibbs_core.model.statements import Statement

Schedule = list[tuple[Unit, Array]]


class Graph:
    """`units` work out the derived nodes, and `random` holds the factors.

    `written` links the nodes as the text does.
    """

    def __init__(self, assembly: Assembly) -> None:
        self.statements = assembly.statements
        self.cells, self.names, self.vectors = assembly.cells, assembly.names, assembly.vectors
        cells, size = self.cells, self.cells.size
        self.drawn = np.zeros(size, bool)  # on the left of a '~'
        self.drawn[np.concatenate([np.zeros(0, np.int64), *assembly.drawn])] = True
        self.kind = cells.kind[:size]
        parts: list[Unit | Vector] = [*assembly.units, *assembly.random, *assembly.vectors]
        for part in parts:
            self._check_defined(part)
        self.written = Links.of((pair for part in parts for pair in part.links()), size)
        self.level = self.written.levels()
        if (self.level < 0).any():
            raise self._cycle_error(parts)

        inliner = Inliner(cells, [unit for unit in assembly.units if isinstance(unit, Plate)])
        self.units: list[Unit] = [*inliner.formulas, *(unit for unit in assembly.units if isinstance(unit, Operation))]
        random = [variant for plate in assembly.random for variant in inliner.inlined(plate)]
        self.ranges = Ranges.of(cells)
        for part in [*self.vectors, *sorted([*self.units, *random], key=lambda part: self.level[part.targets].min())]:
            self.ranges.learn(part)
        self.random = [with_factors(plate, self.ranges) for plate in random]
        self.unknowns = np.flatnonzero(self.kind == UNKNOWN)
        if not self.unknowns.size:
            raise InputError("There is nothing to sample: every node is observed, or worked out from the data.")

        self.unit_of, self.row_of = np.full(size, -1), np.zeros(size, np.int64)
        for k, unit in enumerate(self.units):
            self.unit_of[unit.targets], self.row_of[unit.targets] = k, np.arange(len(unit.targets))
        # The node that each address is an element of, named by its first element.
        self.node_of = np.arange(size)
        for vector in self.vectors:
            self.node_of[vector.elements] = np.repeat(vector.elements[vector.starts[:-1]], np.diff(vector.starts))

    @cached_property
    def feeds(self) -> Links:
        """Into the derived nodes, from what they read once others have been written in."""
        return Links.of((pair for unit in self.units for pair in unit.links()), self.cells.size)

    @cached_property
    def written_up(self) -> Links:
        """From each node to its parents."""
        return self.written.reversed()

    @cached_property
    def factor_count(self) -> int:
        return len(np.unique(self.node_of[np.concatenate([plate.targets for plate in self.random])]))

    @cached_property
    def live(self) -> Array:
        """The derived nodes that some factor reads, which must be kept up to date."""
        read = [at.ravel() for plate in self.random for _, at in plate.columns.leaves(f.log for f in plate.factors)]
        return self.needed_for(np.concatenate([self.unknowns, *read]))

    @cached_property
    def observed(self) -> Array:
        marked = np.zeros(self.cells.size, bool)
        for addresses in (*(plate.targets for plate in self.random), *(vector.elements for vector in self.vectors)):
            marked[addresses] = self.kind[addresses] != UNKNOWN
        return marked

    @cached_property
    def ancestry(self) -> Ancestry:
        return Ancestry(self.units, self.live, self.kind == UNKNOWN, self.level)

    def needed_for(self, addresses: Array) -> Array:
        """Marks the derived nodes among these and above them."""
        return self.feeds.reversed().reach(np.unique(addresses)) & (self.kind == DERIVED)

    def kept_for(self, recorded: Array) -> Array:
        """The derived nodes that a run keeps up to date, if it records these."""
        return np.flatnonzero(self.live | self.needed_for(recorded))

    def in_order(self, addresses: Array) -> Array:
        """Those that a unit's instance is known by, parents first."""
        heads = addresses[self.unit_of[addresses] >= 0]
        return heads[np.lexsort((self.unit_of[heads], self.level[heads]))]

    def schedule(self, addresses: Array) -> Schedule:
        heads = self.in_order(addresses)
        return [
            (self.units[self.unit_of[heads[run][0]]], self.row_of[heads[run]])
            for run in runs(self.level[heads], self.unit_of[heads])
        ]

    def log_factors(self, plate: Plate, state: Array, rows: Array | slice = slice(None)) -> Array:
        """The log density of each of a plate's instances."""
        return np.asarray(sum_of_logs(plate.columns.evaluate([f.log for f in plate.factors] or [ZERO], state, rows)))

    def statement_at(self, address: int) -> Statement | None:
        parts: list[Unit | Vector] = [*self.vectors, *self.random, *self.units]
        return next((part.statement for part in parts if address in part.targets), None)

    def _check_defined(self, part: Unit | Vector) -> None:
        if isinstance(part, Plate):
            read = list(part.columns.slots.values())
        else:
            read = [parents for parents, _ in part.links()]
        for addresses in read:
            if (missing := addresses[self.kind[addresses] == UNDEFINED]).size:
                raise InputError(never_defined(self.cells.label(missing[0])), part.statement.place)

    def _cycle_error(self, parts: list[Unit | Vector]) -> InputError:
        cycle = [at for at in self.written.cycle(self.level) if not self.cells.array_at(at).hidden]
        place = next(part.statement.place for part in parts if cycle[0] in part.targets)
        labels = [self.cells.label(at) for at in cycle[:6]] + ["…"] * (len(cycle) > 6)
        return InputError(f"The model has a cycle: {' depends on '.join([*labels, labels[0]])}.", place)


def run_schedule(schedule: Schedule, state: Array) -> None:
    for unit, rows in schedule:
        unit.compute(state, rows)
