"""Two columns of multivariate normal data against each other, with an ellipse for each label."""

from __future__ import annotations

import itertools
import math

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.plates import VECTOR_FUNCTIONS, Columns, Vector
from gibbs_core.picture.picture import Moment, Picture, Points
from gibbs_core.picture.reading import Reading, column, varying, written_out
from gibbs_core.picture.scene import Mark, Role, Scale, at, span
from gibbs_core.picture.structure import Structure

_MOST_COLUMNS = 8
_ANGLES = np.linspace(0, 2 * np.pi, 61)
_CIRCLE = math.sqrt(-2 * math.log(0.05)) * np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


class Pair(Picture):
    """It suits data whose rows have one distribution, or one for each label."""

    title = "Two columns"

    @staticmethod
    def options(structure: Structure) -> list[str]:
        return list(_pairs(structure))

    def __init__(self, structure: Structure, against: str) -> None:
        super().__init__(structure, against)
        observed, vector = self.observed, _vector(structure)
        assert vector is not None
        self.pair, self.order = list(_pairs(structure)[against]), vector.arguments[0].shape[1]
        across, up = np.searchsorted(observed.addresses, vector.elements.reshape(-1, self.order)[:, self.pair].T)
        places, sources = np.full((observed.size, 2), np.nan), np.full((observed.size, 2), -1)
        places[up], sources[up] = (at(each[across], each[up]) for each in (observed.values, observed.addresses))
        self.x, self.y = (Scale(_name(structure, k), *_roomy(places[:, axis])) for axis, k in enumerate(self.pair))
        self.points = Points(self, places, sources, 1, structure.sizes)
        self.arguments = self._read_arguments(vector, up)

    def banded(self, states: Array) -> Array:
        return self._ellipses(states).reshape(states.shape[1], -1).T

    def averaged(self, states: Array) -> Array:
        return self.points.shares(states)

    def marks(self, moment: Moment) -> list[Mark]:
        if not self.arguments:
            return self.points.marks(moment)
        earlier, words = moment.earlier[moment.kept == moment.kept.any()], "this draw's 95% ellipse"
        role: Role = "kept" if moment.kept.any() else "burn_in"
        marks = [Mark("earlier", "earlier draws", "faint", role, earlier.reshape(-1, len(_ANGLES), 2))]
        if moment.states is not None:
            before, after = self._ellipses(moment.states)
            if len(after) == 1:
                marks.append(Mark("mean", words, "lines", "current", after, before))
            else:
                marks.append(Mark("mean", words, "lines", "data"))
                marks += [Mark("mean", "", "lines", k, after[[k]], before[[k]]) for k in range(len(after))]
        return marks + self.points.marks(moment)

    def _read_arguments(self, vector: Vector, rows: Array) -> list[Reading]:
        """The mean and then the precision, for each label."""
        graph, label = self.structure.graph, self.structure.label
        columns = Columns(len(rows), graph.names)
        exprs = written_out(graph, columns, [column(graph, columns, at) for at in np.hstack(vector.arguments).T])
        own = [name for name, at in columns.slots.items() if label and np.array_equal(at, label.addresses[rows])]
        if varying(columns, exprs).keys() - own:
            self.notes.append("There is no ellipse, since the rows do not share a distribution.")
            return []
        readings = []
        for value in label.values if label and own else [np.nan]:
            readings.append(reading := Reading(len(exprs)))
            for k, e in enumerate(exprs):
                reading.put(np.array([k]), e, columns, np.zeros(1, np.intp), dict.fromkeys(own, np.array(value)))
            self.use(reading)
            self.cost += _CIRCLE.size
        return readings

    def _ellipses(self, states: Array) -> Array:
        """Shaped (state, label, point, 2)."""
        if not self.arguments:
            return np.zeros((states.shape[1], 0, len(_ANGLES), 2))
        means, flat = np.split(np.stack([each(states).T for each in self.arguments], axis=1), [self.order], axis=-1)
        inverse = VECTOR_FUNCTIONS["inverse"](flat).reshape(*flat.shape[:2], self.order, self.order)
        covariance = inverse[..., self.pair, :][..., self.pair].reshape(*flat.shape[:2], 4)
        root = VECTOR_FUNCTIONS["cholesky"](covariance).reshape(*flat.shape[:2], 2, 2)
        return np.asarray(means[..., None, self.pair] + (root @ _CIRCLE).swapaxes(-1, -2))


def _roomy(values: Array) -> tuple[float, float]:
    low, high = span(values)
    return low - 0.18 * (high - low), high + 0.18 * (high - low)


def _vector(structure: Structure) -> Vector | None:
    """The multivariate normal nodes that are the rows of the observed array."""
    observed = structure.observed
    found = (v for v in structure.graph.vectors if v.law == "dmnorm" and np.array_equal(v.elements, observed.addresses))
    vector = next(found, None)
    return vector if vector and observed.array.shape[1:] == vector.arguments[0].shape[1:] else None


def _pairs(structure: Structure) -> dict[str, tuple[int, int]]:
    count = min(structure.observed.array.shape[1], _MOST_COLUMNS) if _vector(structure) else 0
    pairs = itertools.combinations(range(count), 2)
    return {f"{_name(structure, a)} and {_name(structure, b)}": (a, b) for a, b in pairs}


def _name(structure: Structure, k: int) -> str:
    name = structure.observed.name
    return structure.model.categories.along(name, 1).of(k + 1) or f"{name}[,{k + 1}]"
