"""A model's nodes and factors, checked and put in order."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, sum_of_logs
from gibbs_core.algebra.expr import ZERO, Expr, is_truth, walk
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError, listing
from gibbs_core.model.ancestry import Ancestry
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import CONSTANT, DERIVED, UNDEFINED, UNKNOWN, Named, never_defined
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.factors import Ranges, settled, with_factors
from gibbs_core.model.inline import Inliner
from gibbs_core.model.lattices import lattices_in
from gibbs_core.model.order import Links, distinct, runs
from gibbs_core.model.plates import Columns, Operation, Plate, Unit, Vector
from gibbs_core.model.statements import Statement
from gibbs_core.model.structure import Total
from gibbs_core.model.variables import Parameter, Variable, facts_about

Schedule = list[tuple[Unit, Array]]
_HEAVY_TAILED: tuple[str, ...] = ("dt", "dlnorm", "dpar", "dweib", "dscaled.gamma")
_HEAVY_TAILED += ("dnt", "df", "df.shifted", "dgen.gamma", "dgev", "dgpar")
T = TypeVar("T")


class Graph:
    """`units` work out the derived nodes, and `random` holds the factors.

    `written` links the nodes as the text does. `undirected` has the factors that are formulas in named scalars, each
    by the address of the hidden node that stands for it. `priors` has the named densities of declared variables, as
    plates of their distributions. Those are for showing, since terms in `random` hold the same factors.
    """

    def __init__(self, assembly: Assembly) -> None:
        self.statements, self.flaws, self.script = assembly.statements, assembly.flaws, assembly.script
        self.declared, self.parameters = assembly.declared, assembly.parameters
        self.parameter_names = frozenset(parameter.name for parameter in self.parameters.values())
        self.undirected = assembly.undirected
        self.priors, self.tables = assembly.priors, assembly.tables
        self.cells, self.names, self.vectors = assembly.cells, assembly.names, assembly.vectors
        cells, size = self.cells, self.cells.size
        self.totals = [total for total in assembly.totals if not total.counts]
        self.count_totals = [total for total in assembly.totals if total.counts]
        self.tied = _parts_of(self.totals, size)  # continuous, and held to a total
        self.drawn = np.zeros(size, bool)  # on the left of a '~'
        self.drawn[np.concatenate([np.zeros(0, np.int64), *assembly.drawn])] = True
        self.kind = cells.kind[:size]
        parts: list[Unit | Vector] = [*assembly.units, *assembly.random, *assembly.vectors, *assembly.factorised]
        for part in parts:
            self._check_defined(part)
        self.written = Links.of((pair for part in parts for pair in part.links()), size)
        self.level = self.written.levels()
        if (self.level < 0).any():
            raise self._cycle_error(parts)

        inliner = Inliner(cells, [unit for unit in assembly.units if isinstance(unit, Plate)])
        self.units: list[Unit] = [*inliner.formulas, *(unit for unit in assembly.units if isinstance(unit, Operation))]
        random = [variant for plate in assembly.random for variant in inliner.inlined(plate)]
        ordered = sorted([*self.units, *random], key=lambda part: self.level[part.targets].min())
        self.ranges = ranges_of(assembly, [*self.vectors, *ordered])
        self.units = [settled(unit, self.ranges) for unit in self.units]
        self.random = [with_factors(plate, self.ranges) for plate in random] + assembly.factorised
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

    @property
    def directed(self) -> bool:
        """Whether every factor is the distribution of a node, so that parents come before their children."""
        return not self.declared

    @property
    def declarations(self) -> list[Variable]:
        """As they were declared, with an array as one."""
        return list(self.declared.arrays.values())

    @cached_property
    def lattices(self) -> list[Named]:
        return lattices_in(self.declared, self.random)

    @property
    def is_formula(self) -> bool:
        """Whether the joint is only formulas in named scalars, so that it is written out already, however long."""
        return len(self.random) == len(self.declared.scalars) + len(self.undirected)

    @cached_property
    def factor_nodes(self) -> Array:
        """The node that each factor is known by."""
        owners = np.bincount(self.node_of[np.concatenate([plate.targets for plate in self.random])])
        owners[list(self.declared)] = 0
        return np.flatnonzero(owners)

    @cached_property
    def scalars(self) -> Columns:
        """The named scalars, under their own names."""
        named = {name: array.addresses for name, array in self.cells.arrays.items() if not array.shape}
        return Columns(1, self.names, named)

    @cached_property
    def forward(self) -> Array:
        """Marks the predictions: unknowns with no observed descendant, which can be drawn after their parents."""
        anchors = self.observed.copy()
        for plate in self.random:
            unnormalised = any(plate.statement.limits) and not plate.statement.renormalised  # I(,)
            law = DISTRIBUTIONS.get(plate.law)
            if plate.law != "term" and (unnormalised or not (law and law.proper)):
                anchors[plate.targets] = True
        for vector in (vector for vector in self.vectors if vector.field and not vector.field.drawable):
            anchors[vector.elements] = True
        anchors[self.node_of[anchors]] = True
        needed = self.written_up.reach(np.flatnonzero(anchors))
        return (self.kind == UNKNOWN) & ~needed[self.node_of]

    @cached_property
    def undefinable(self) -> Array:
        """Marks the predictions whose arguments may be invalid, and all below them. There they are NaN."""
        doubtful, wishart = np.zeros((2, self.cells.size), bool)
        for vector in self.vectors:
            wishart[vector.elements] = vector.law == "dwish"
        for plate in self.random:
            if plate.law != "term" and (conditions_of(plate) or any(end.names for end in plate.exprs[-2:])):
                doubtful[plate.targets] = True
        for vector in self.vectors:  # a normal's mean is free, and a Wishart is always positive definite
            limited = vector.arguments if vector.whole else vector.arguments[1:]
            if any(((self.kind[at] != CONSTANT) & ~wishart[at]).any() for at in limited):
                doubtful[vector.elements] = True
        return self.written.reach(np.flatnonzero(self.forward & doubtful[self.node_of]))

    @cached_property
    def apart(self) -> Array:
        """Marks the predictions that no scheme counts among their parents' factors.

        One that overflowed there would cut its parents' posterior short. So only a bounded count stays, or a plain
        node in a model that is all prior, to be Gibbs-sampled as in a textbook.
        """
        bounded = self.ranges.integer & (self.ranges.high < np.inf)
        wild = self.undefinable | (self.forward & ~bounded & ~self.forward[self.unknowns].all())
        for plate in self.random:
            stored = any(self.live[at].any() for _, at in plate.columns.leaves(plate.exprs[1:]))
            steep = any(node.op in ("exp", "gamma") for e in plate.exprs[1:] for node in walk(e))
            if plate.law != "term" and (plate.law in _HEAVY_TAILED or stored or steep):
                wild[plate.targets] = True
        return self.forward & self.written.reach(np.flatnonzero(wild))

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

    def without_observed_totals(self) -> Graph:
        """For the prior, in which only a field keeps its total."""
        graph, fields = copy.copy(self), {vector.statement for vector in self.vectors if vector.field}
        graph.totals = [total for total in self.totals if total.statement in fields]
        graph.tied = _parts_of(graph.totals, self.cells.size)
        return graph

    def blank_state(self, parameters: Values) -> Array:
        """It holds only the data and the parameters."""
        state = self.cells.value[: self.cells.size].copy()
        state[list(self.parameters)] = [parameters[parameter.name] for parameter in self.parameters.values()]
        return state

    def needed_for(self, addresses: Array) -> Array:
        """Marks the derived nodes among these and above them."""
        return self.feeds.reversed().reach(distinct(addresses)) & (self.kind == DERIVED)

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

    def live_schedule(self) -> Schedule:
        return self.schedule(np.flatnonzero(self.live))

    def log_factors(self, plate: Plate, state: Array, rows: Array | slice = slice(None)) -> Array:
        """The log density of each of a plate's instances."""
        return np.asarray(sum_of_logs(plate.columns.evaluate([f.log for f in plate.factors] or [ZERO], state, rows)))

    def show(self, address: int, value: float) -> str:
        return variable.show(value) if (variable := self.variable_at(address)) else figure(value)

    def variable_at(self, address: int) -> Variable | None:
        """If the text declares its range, or its states."""
        return self.tables[address].variable if address in self.tables else self.declared.get(address)

    def describe(self, state: Array, addresses: Array, most: int = 8) -> str:
        """'x = 1 and y = 2', cut short where there are many."""
        listed = addresses.tolist() if len(addresses) <= most else addresses[: most - 1].tolist()
        more = [f"{len(addresses) - len(listed):,} more"] if len(listed) < len(addresses) else []
        return listing([*(f"{self.cells.label(at)} = {self.show(at, state[at])}" for at in listed), *more])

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


def _parts_of(totals: Sequence[Total], size: int) -> Array:
    marked = np.zeros(size, bool)
    for total in totals:
        marked[total.addresses] = True
    return marked


def once_a_graph(find: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """What it finds is kept for as long as the graph is."""
    found: WeakKeyDictionary[Graph, T] = WeakKeyDictionary()
    return lambda graph: found[graph] if graph in found else found.setdefault(graph, find(graph))


def ranges_of(assembly: Assembly, parts: Sequence[Unit | Vector]) -> Ranges:
    """From what is declared, and then from these parts, parents first."""
    items: list[Parameter | Variable] = [*assembly.parameters.values(), *assembly.declared.arrays.values()]
    ranges, known = Ranges.of(assembly.cells), facts_about(items)
    for item in items:
        at = assembly.cells.arrays[item.name].addresses
        ranges.low[at], ranges.high[at] = known.ranges[item.name]
        ranges.integer[at] = item.domain.integer
        ranges.nonzero[at] = isinstance(item, Variable) and not item.domain.integer
    for node, table in assembly.tables.items():
        if assembly.cells.kind[node] == UNKNOWN:
            ranges.low[node], ranges.high[node], ranges.integer[node] = 0, len(table.variable.labels) - 1, True
    for part in parts:
        ranges.learn(part)
    return ranges


def conditions_of(plate: Plate) -> list[Expr]:
    """What a random plate's arguments must meet, and the ranges could not prove."""
    return [f.shown for f in plate.factors if is_truth(f.shown) and f.shown.names.isdisjoint(plate.exprs[0].names)]


def run_schedule(schedule: Schedule, state: Array) -> None:
    for unit, rows in schedule:
        unit.compute(state, rows)
