"""A model in the making. Every reader fills one in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import DERIVED, Cells
from gibbs_core.model.plates import Names, Operation, Plate, Unit, Vector
from gibbs_core.model.statements import Statement
from gibbs_core.model.structure import NodeTable, Total
from gibbs_core.model.variables import Declared, Factor, Flaw, Parameter, Variable


@dataclass
class Assembly:
    statements: tuple[Statement, ...] = ()
    cells: Cells = field(default_factory=Cells)
    names: Names = field(default_factory=Names)
    units: list[Unit] = field(default_factory=list)
    random: list[Plate] = field(default_factory=list)
    factorised: list[Plate] = field(default_factory=list)  # plates that come with their factors, and no direction
    undirected: dict[int, Factor] = field(default_factory=dict)  # those of them that are formulas in named scalars
    priors: list[Plate] = field(default_factory=list)
    declared: Declared = field(default_factory=Declared)
    tables: dict[int, NodeTable] = field(default_factory=dict)  # of a network's nodes, whose plates are `factorised`
    parameters: dict[int, Parameter] = field(default_factory=dict)
    flaws: tuple[Flaw, ...] = ()
    script: Callable[[], tuple[Statement, ...]] | None = None  # the text as typed, where `statements` lack it
    vectors: list[Vector] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    drawn: list[Array] = field(default_factory=list)
    simplexes: dict[str, list[list[int]]] = field(default_factory=dict)  # the Dirichlet nodes in each array
    quotients: set[str] = field(default_factory=set)  # the arrays that a division defines
    shared: dict[object, int] = field(default_factory=dict)  # the node for each formula that several products read
    settled: bool = False  # every constant is known, so an index that is not one is random

    @property
    def scalars(self) -> dict[str, Parameter | Variable]:
        """The parameters, and the declared variables that are no arrays, by name."""
        items: list[Parameter | Variable] = [*self.parameters.values(), *self.declared.scalars]
        return {item.name: item for item in items}

    def add(self, unit: Unit) -> None:
        """What is constant already is worked out at once."""
        outputs = unit.outputs if isinstance(unit, Operation) else unit.targets
        self.cells.kind[outputs] = DERIVED
        if pending := self.evaluated(unit):
            self.units.append(pending)

    def evaluated(self, unit: Unit) -> Unit | None:
        """Works out the instances whose parents are all constant, and returns the rest."""
        cells, ready = self.cells, unit.ready(self.cells)
        if not ready.any():
            return unit if len(ready) else None
        rows = np.flatnonzero(ready)
        unit.compute(cells.value, rows)
        outputs = (unit.outputs if isinstance(unit, Operation) else unit.targets)[rows]
        cells.fix(outputs, cells.value[outputs])
        return None if ready.all() else unit.take(np.flatnonzero(~ready))
