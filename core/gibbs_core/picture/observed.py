"""The arrays that a model has data for, with each datum's distribution."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, Expr, add, rebuild
from gibbs_core.model.cells import CONSTANT, UNKNOWN, Named
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns, Plate, Vector
from gibbs_core.picture.laws import Law, categorical_law, scalar_law
from gibbs_core.picture.reading import MOST_TERMS, Reading, column, written_out
from gibbs_core.picture.written import is_trick, written_laws

_LEAST_LATTICE = 3  # along each side
_LEAST_BARE = 5  # fewer numbers, with no distribution, are likely to be constants, such as a mixture's weights


@dataclass(eq=False)
class Part:
    """The data in `rows`, which share one formula for their distribution."""

    rows: Array
    columns: Columns
    law: Law


Formula = Callable[[Part], Expr | None]
SUPPORT: tuple[Formula, Formula] = lambda part: part.law.support[0], lambda part: part.law.support[1]
MIDDLE: tuple[Formula, Formula] = (
    lambda part: part.law.middle and part.law.middle[0],
    lambda part: part.law.middle and part.law.middle[1],
)


class Observed:
    """`values` is NaN for what is missing, censored or to be predicted. In a lattice, all of it is unknown."""

    def __init__(self, graph: Graph, array: Named, addresses: Array, lattice: bool = False) -> None:
        self.graph, self.array, self.name, self.lattice = graph, array, array.name, lattice
        self.addresses = addresses
        known = graph.kind[self.addresses] == CONSTANT
        self.values = np.where(known, graph.cells.value[self.addresses], np.nan)
        self.size = len(self.addresses)

    @cached_property
    def parts(self) -> list[Part]:
        """The one with the most data comes first."""
        graph = self.graph
        plates = [plate for plate in graph.random if plate.law in DISTRIBUTIONS and self._holds(plate)]
        statements = dict.fromkeys(plate.statement for plate in plates if plate.law == "dcat")
        categorical = ([plate for plate in plates if plate.statement is statement] for statement in statements)
        pieces = [
            *(_of_plate(graph, plate) for plate in plates if plate.law != "dcat"),
            *(piece for own in categorical for piece in _of_categories(graph, own)),
            *(piece for vector in graph.vectors if self._holds(vector) for piece in _of_vector(graph, vector)),
        ]
        pieces = pieces or ([] if self.lattice else list(written_laws(graph, self.array)))
        found = [Part(np.searchsorted(self.addresses, targets), columns, law) for targets, columns, law in pieces]
        return sorted(found, key=lambda part: (-np.isfinite(self.values[part.rows]).sum(), -len(part.rows)))

    @property
    def law(self) -> Law:
        return self.parts[0].law if self.parts else Law()

    @cached_property
    def integer(self) -> bool:
        known = self.values[np.isfinite(self.values)]
        return self.law.integer if self.parts else bool((known == known.round()).all())

    def reading(self, rows: Array, formula: Formula) -> Reading:
        reading = Reading(len(rows))
        for part in self.parts:
            own = np.full(self.size, -1)
            own[part.rows] = np.arange(len(part.rows))
            if (e := formula(part)) and (places := np.flatnonzero(own[rows] >= 0)).size:
                reading.put(places, e, part.columns, own[rows[places]])
        return reading

    def _holds(self, plate: Plate | Vector) -> bool:
        return not self.lattice and self.graph.cells.array_at(int(plate.targets[0])) is self.array


def pictured(graph: Graph) -> list[Observed]:
    """Lattices, then observed arrays, with the largest first, and then any other two-way arrays of unknowns."""
    if graph.tables:
        return []
    lattices = [Observed(graph, a, a.addresses, lattice=True) for a in graph.lattices if len(a.shape) in (2, 3)]
    return lattices + [each for each in _arrays(graph) if each.array not in graph.lattices]


def _arrays(graph: Graph) -> list[Observed]:
    modelled, data, lattices = _modelled(graph), [], []
    censored = np.zeros(len(modelled), bool)
    for vector in (vector for vector in graph.vectors if vector.law == "dinterval"):
        censored[vector.parents[0]] = True
    tricks = {plate.statement.name for plate in graph.random if is_trick(graph, plate)}
    for array in (array for name, array in graph.cells.arrays.items() if name not in tricks):
        own = array.addresses[modelled[array.addresses]]
        unknown = graph.kind[own] == UNKNOWN
        if (graph.kind[own] == CONSTANT).any() or (len(own) > 1 and censored[own].all()):
            data.append(Observed(graph, array, own))
        elif len(array.shape) == 2 and min(array.shape) >= _LEAST_LATTICE and unknown.sum() > max(array.shape):
            lattices.append(Observed(graph, array, array.addresses, lattice=True))
    # An array that others depend on is a covariate with a model of its own.
    used = {name for s in graph.statements if s.value.value != "dinterval" for name in s.reads - {s.name}}
    data.sort(key=lambda each: (each.name in used, -np.isfinite(each.values).sum()))
    lattices.sort(key=lambda each: -each.size)
    if graph.directed and not tricks:
        return data + lattices
    # A likelihood may be written out by hand, so any other array may be data too.
    given = [array for array in given_arrays(graph) if not modelled[array.addresses].any() and array.addresses.size > 1]
    others = [Observed(graph, array, array.addresses[graph.kind[array.addresses] == CONSTANT]) for array in given]
    data += [each for each in others if each.parts]
    return data + lattices if data else lattices + [each for each in others if each.size >= _LEAST_BARE]


def given_arrays(graph: Graph) -> list[Named]:
    """Those that the data supplies, at least in part."""
    worked_out = {statement.name for statement in graph.statements if not statement.random}
    arrays = (array for name, array in graph.cells.arrays.items() if array.shape and name not in worked_out)
    return [array for array in arrays if (graph.kind[array.addresses] == CONSTANT).any()]


def _modelled(graph: Graph) -> Array:
    """Marks the cells that have a distribution. One that only tells which interval holds another does not count."""
    marked = graph.drawn.copy()
    for vector in (vector for vector in graph.vectors if vector.law == "dinterval"):
        marked[vector.elements] = False
    return marked


def _of_plate(graph: Graph, plate: Plate) -> tuple[Array, Columns, Law]:
    columns = plate.columns.take(slice(None))
    *args, low, high = written_out(graph, columns, plate.exprs[1:])
    return plate.targets, columns, scalar_law(plate.law, tuple(args), (low, high), plate.statement.renormalised)


def _of_categories(graph: Graph, plates: list[Plate]) -> Iterator[tuple[Array, Columns, Law]]:
    """An observed category's factor reads only its own weight. The others lie beside that one in its array."""
    term, count, cells = plates[0].statement.value.args[0], plates[0].exprs[3], graph.cells
    array = cells.arrays.get(term.value) if term.op != "call" else None
    axes = [k for k, index in enumerate(term.args) if index.op == "all" or index.value == ":"] if term.args else [0]
    regular = count.op == "num" and count.value <= MOST_TERMS and all(plate.exprs[3] == count for plate in plates)
    offsets = np.zeros(0, np.intp)
    if array and regular and len(axes) == 1:
        offsets = math.prod(array.shape[axes[0] + 1 :]) * np.arange(int(count.value))
        targets = np.concatenate([plate.targets for plate in plates])
        if (first := _first_weights(graph, array, targets, offsets)) is not None:
            columns = Columns(len(targets), graph.names)
            weights = [column(graph, columns, first + offset) for offset in offsets]
            yield targets, columns, categorical_law(written_out(graph, columns, weights))
            return
    for plate in plates:
        columns, own, chosen = plate.columns.take(slice(None)), plate.exprs[1], cells.value[plate.targets]
        if offsets.size and own.op == "pick" and cells.kind[plate.targets[0]] == CONSTANT:  # as in p[z[i], ]
            first = columns.evaluate([own.args[1]], np.zeros(0))[0] - offsets[chosen.astype(np.intp) - 1]
            bases = (columns.constant(first + offset, "base") for offset in offsets)
            weights = [rebuild(own, (own.args[0], base, *own.args[2:])) for base in bases]
            yield plate.targets, columns, categorical_law(written_out(graph, columns, weights))
        else:
            yield plate.targets, columns, Law(support=(ONE, plate.exprs[3]), integer=True)


def _first_weights(graph: Graph, array: Named, targets: Array, offsets: Array) -> Array | None:
    """The address of each datum's first weight, unless a random index chooses among rows of them."""
    cells, links = graph.cells, graph.written
    inside, known = np.isin(links.parents, array.addresses, kind="table"), cells.kind[targets] == CONSTANT
    if (np.bincount(links.children[inside], minlength=cells.size)[targets] != np.where(known, 1, len(offsets))).any():
        return None
    least = np.full(cells.size, cells.size)
    np.minimum.at(least, links.children[inside], links.parents[inside])
    return np.asarray(least[targets] - offsets[np.where(known, cells.value[targets] - 1, 0).astype(np.intp)])


def _of_vector(graph: Graph, vector: Vector) -> Iterator[tuple[Array, Columns, Law]]:
    columns, lengths = Columns(len(vector.elements), graph.names), np.diff(vector.starts)
    if vector.law in ("dmnorm", "dmt", "car.proper", "spatial.exp"):
        (mean,) = written_out(graph, columns, [column(graph, columns, vector.arguments[0].ravel())])
        yield vector.elements, columns, Law(mean)
    elif vector.law == "dmulti" and not np.ptp(lengths) and lengths[0] <= MOST_TERMS:
        weights, trials = np.split(vector.parents[0], [columns.size])
        total = add(*(column(graph, columns, each.repeat(lengths)) for each in weights.reshape(len(lengths), -1).T))
        size = column(graph, columns, trials.repeat(lengths))
        mean = size * column(graph, columns, weights) / total
        yield vector.elements, columns, Law(mean, integer=True, trials=size, tied=True)
