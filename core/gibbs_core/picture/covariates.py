"""What the data can be plotted against."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.model.categories import Levels
from gibbs_core.model.cells import CONSTANT, Named
from gibbs_core.model.model import Model
from gibbs_core.picture.observed import given_arrays
from gibbs_core.picture.reading import MOST_TERMS
from gibbs_core.picture.scene import evenly

Function = Callable[[Array], Array]
_LINE: tuple[Function, int] = (np.positive, 1)
_CURVES: tuple[tuple[Function, int], ...] = ((np.positive, 2), (np.positive, 3), (np.log, 1), (np.sqrt, 1), (np.exp, 1))


@dataclass(frozen=True, eq=False)
class Covariate:
    """A value for each datum, NaN where it is missing. It is an index if it has an `axis` of the observed array."""

    name: str
    values: Array
    array: str = ""
    addresses: Array | None = None
    axis: int | None = None
    levels: Levels = field(default_factory=Levels)

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values[np.isfinite(self.values)])

    @cached_property
    def integer(self) -> bool:
        return bool((self.distinct == self.distinct.round()).all())

    @property
    def typical(self) -> float:
        """Its mean, to no more digits than its spread makes worth saying."""
        spread = np.nanstd(self.values) or 1.0
        return round(float(np.nanmean(self.values)), 1 - math.floor(math.log10(spread))) + 0.0

    def follows(self, other: Covariate) -> bool:
        return self is other or follows(self.values, other.values) is not None

    def show(self, value: float) -> str:
        return self.levels.of(value) or figure(value)


def _index_names(model: Model, array: Named) -> list[str]:
    count, letters = len(array.shape), dict(enumerate(model.graph.cells.letters.get(array.name, ())))
    plain = {1: ["index"], 2: ["row", "column"]}.get(count) or [f"index {k + 1}" for k in range(count)]
    return [letters.get(axis) or name for axis, name in enumerate(plain)]


def indices_of(model: Model, array: Named, addresses: Array) -> Iterator[Covariate]:
    indices = np.unravel_index(addresses - array.base, array.shape) if array.shape else ()
    for axis, (name, index) in enumerate(zip(_index_names(model, array), indices, strict=True)):
        if np.ptp(index):
            yield Covariate(name, index + 1.0, axis=axis, levels=model.categories.along(array.name, axis))


def aligned_with(model: Model, array: Named, addresses: Array) -> Iterator[Covariate]:
    """The arrays of data that lie along some of this one's axes, and the columns of a matrix that does."""
    cells, axes = model.graph.cells, range(len(array.shape))
    index = np.unravel_index(addresses - array.base, array.shape) if array.shape else ()
    names = _index_names(model, array)
    for other in (other for other in given_arrays(model.graph) if other is not array):
        table = other.addresses.reshape(other.shape)
        pieces = {other.name: table}
        if table.ndim > 1 and table.shape != array.shape and table.shape[-1] <= MOST_TERMS:
            pieces |= {f"{other.name}[{',' * (table.ndim - 1)}{k + 1}]": table[..., k] for k in range(table.shape[-1])}
        for name, piece in pieces.items():
            ways = [
                w for w in itertools.combinations(axes, piece.ndim) if piece.shape == tuple(array.shape[k] for k in w)
            ]
            for way in ways:
                own = piece[tuple(index[k] for k in way)]
                values = np.where(cells.kind[own] == CONSTANT, cells.value[own], np.nan)
                title = name if len(ways) == 1 else f"{name}[{','.join(names[k] for k in way)}]"
                covariate = Covariate(title, values, other.name, own, levels=model.categories.values(other.name))
                if len(covariate.distinct) > 1:
                    yield covariate


def follows(values: Array, x: Array, curved: bool = True) -> Function | None:
    """The function of x that these values are, if it is a simple one, as a centred or squared covariate is.

    The model holds only the numbers, since it works out what is constant as it is read.
    """
    if np.array_equal(values, x):
        return np.positive
    tried = evenly(len(x), 100)
    for inner, degree in (_LINE, *_CURVES) if curved else (_LINE,):
        with np.errstate(all="ignore"):
            u = inner(x[tried])
        enough = len(np.unique(u)) > degree + 1 or ((inner, degree) == _LINE and len(u) > 3 and np.ptp(u) > 0)
        if enough and (np.abs(u) < 1e100).all() and np.isfinite(values[tried]).all():
            function = _fitted(inner, degree, u, values[tried])
            tolerance = 1e-9 * np.ptp(values[tried]) + 1e-14 * np.abs(values[tried]).max()
            if all((np.abs(function(x[rows]) - values[rows]) <= tolerance).all() for rows in (tried, slice(None))):
                return function
    return None


def _fitted(inner: Function, degree: int, u: Array, values: Array) -> Function:
    middle, width = u.mean(), np.ptp(u)
    coefficients = np.linalg.lstsq(np.vander((u - middle) / width, degree + 1), values)[0]

    def function(x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(np.polyval(coefficients, (inner(x) - middle) / width))

    return function


def same_groups(first: Array, second: Array) -> bool:
    """Whether the two split the data in the same way."""
    one, other = (np.unique(values, return_inverse=True)[1] for values in (first, second))
    partner = np.zeros(one.max() + 1, np.intp)
    partner[one] = other
    return bool(one.max() == other.max() and (partner[one] == other).all())
