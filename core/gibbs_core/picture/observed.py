"""The arrays that a model has data for, with each datum's distribution."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, Expr, add
from gibbs_core.model.cells import CONSTANT, UNKNOWN, Named
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns, Plate, Vector
from gibbs_core.picture.laws import Law, categorical_law, scalar_law
from gibbs_core.picture.reading import MOST_TERMS, Reading, column, written_out

_LEAST_LATTICE = 3  # along each side


@dataclass(eq=False)
class Part:
    """The data in `rows`, which share one formula for their distribution."""

    rows: Array
    columns: Columns
    law: Law


class Observed:
    """`values` is NaN for what is missing, censored or to be predicted. In a lattice, all of it is unknown."""

    def __init__(self, graph: Graph, array: Named, lattice: bool) -> None:
        self.graph, self.array, self.name, self.lattice = graph, array, array.name, lattice
        self.addresses = array.addresses if lattice else array.addresses[_modelled(graph)[array.addresses]]
        known = graph.kind[self.addresses] == CONSTANT
        self.values = np.where(known, graph.cells.value[self.addresses], np.nan)
        self.size = len(self.addresses)

    @cached_property
    def parts(self) -> list[Part]:
        """The one with the most data comes first."""
        graph, found = self.graph, []
        pieces = [
            *(_of_plate(graph, plate) for plate in graph.random if self._holds(plate) and plate.law in DISTRIBUTIONS),
            *(piece for vector in graph.vectors if self._holds(vector) for piece in _of_vector(graph, vector)),
        ]
        for targets, columns, law in pieces:
            found.append(Part(np.searchsorted(self.addresses, targets), columns, law))
        return sorted(found, key=lambda part: (-np.isfinite(self.values[part.rows]).sum(), -len(part.rows)))

    @property
    def law(self) -> Law:
        return self.parts[0].law if self.parts else Law()

    @cached_property
    def integer(self) -> bool:
        known = self.values[np.isfinite(self.values)]
        return self.law.integer if self.parts else bool((known == known.round()).all())

    def reading(self, rows: Array, formula: Callable[[Part], Expr | None]) -> Reading:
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
    """Observed arrays, with the largest first, and then the two-way arrays of unknowns."""
    modelled, data, lattices = _modelled(graph), [], []
    censored = np.zeros(len(modelled), bool)
    for vector in (vector for vector in graph.vectors if vector.law == "dinterval"):
        censored[vector.parents[0]] = True
    for array in graph.cells.arrays.values():
        own = array.addresses[modelled[array.addresses]]
        unknown = graph.kind[own] == UNKNOWN
        if (graph.kind[own] == CONSTANT).any() or (len(own) > 1 and censored[own].all()):
            data.append(Observed(graph, array, False))
        elif len(array.shape) == 2 and min(array.shape) >= _LEAST_LATTICE and unknown.sum() > max(array.shape):
            lattices.append(Observed(graph, array, True))
    # An array that others depend on is a covariate with a model of its own.
    used = {name for s in graph.statements if s.value.value != "dinterval" for name in s.reads - {s.name}}
    data.sort(key=lambda each: (each.name in used, -np.isfinite(each.values).sum()))
    return [each for each in data if not _is_trick(each)] + sorted(lattices, key=lambda each: -each.size)


def _modelled(graph: Graph) -> Array:
    """Marks the cells that have a distribution. One that only tells which interval holds another does not count."""
    marked = graph.drawn.copy()
    for vector in (vector for vector in graph.vectors if vector.law == "dinterval"):
        marked[vector.elements] = False
    return marked


def _is_trick(observed: Observed) -> bool:
    """Zeros or ones that the model makes for itself carry a likelihood, and are no data."""
    made = any(s.name == observed.name and not s.random for s in observed.graph.statements)
    return made and observed.values[0] in (0, 1) and not np.ptp(observed.values)


def _of_plate(graph: Graph, plate: Plate) -> tuple[Array, Columns, Law]:
    columns = plate.columns.take(slice(None))
    if plate.law == "dcat":
        weights = written_out(graph, columns, _weights(graph, plate, columns))
        law = categorical_law(list(weights)) if weights else Law(support=(ONE, plate.exprs[3]), integer=True)
        return plate.targets, columns, law
    *args, low, high = written_out(graph, columns, plate.exprs[1:])
    return plate.targets, columns, scalar_law(plate.law, tuple(args), (low, high), plate.statement.renormalised)


def _weights(graph: Graph, plate: Plate, columns: Columns) -> list[Expr]:
    """An observed category's factor reads only its own weight. The others lie beside that one in its array."""
    term, cells, links = plate.statement.value.args[0], graph.cells, graph.written
    array, count = cells.arrays.get(term.value) if term.op in ("name", "element") else None, plate.exprs[3]
    if array is None or count.op != "num" or count.value > MOST_TERMS or cells.kind[plate.targets[0]] != CONSTANT:
        return []
    axes = [k for k, index in enumerate(term.args) if index.op == "all" or index.value == ":"] if term.args else [0]
    inside = (links.parents >= array.base) & (links.parents <= array.addresses[-1])
    chosen = np.full(cells.size, -1)
    chosen[links.children[inside]] = links.parents[inside]
    if len(axes) != 1 or (np.bincount(links.children[inside], minlength=cells.size)[plate.targets] != 1).any():
        return []
    stride = int(np.prod(array.shape[axes[0] + 1 :]))
    first = chosen[plate.targets] - stride * (cells.value[plate.targets].astype(np.intp) - 1)
    return [column(graph, columns, first + stride * k) for k in range(int(count.value))]


def _of_vector(graph: Graph, vector: Vector) -> Iterator[tuple[Array, Columns, Law]]:
    columns, lengths = Columns(len(vector.elements), graph.names), np.diff(vector.starts)
    if vector.law == "dmnorm":
        (mean,) = written_out(graph, columns, [column(graph, columns, vector.arguments[0].ravel())])
        yield vector.elements, columns, Law(mean)
    elif vector.law == "dmulti" and not np.ptp(lengths) and lengths[0] <= MOST_TERMS:
        weights, trials = np.split(vector.parents[0], [columns.size])
        total = add(*(column(graph, columns, each.repeat(lengths)) for each in weights.reshape(len(lengths), -1).T))
        mean = column(graph, columns, trials.repeat(lengths)) * column(graph, columns, weights) / total
        yield vector.elements, columns, Law(mean, integer=True, tied=True)
