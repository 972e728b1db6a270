"""Gathering elements such as `theta[2]` and `W[1,2]` into one array a name."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError
from gibbs_core.export.draws import is_whole
from gibbs_core.model.model import Model

MOST_CELLS = 10_000_000
_NUMBERS_AT_ONCE = 1 << 16
_ELEMENT = re.compile(r"([^\[\]]+)\[([1-9][0-9]*(?:,[1-9][0-9]*)*)\]")


@dataclass(frozen=True)
class Gathered:
    """A scalar, whose shape is (), or an array. Variable `variables[k]` fills cell `cells[k]` of the flat array."""

    name: str
    shape: tuple[int, ...]
    variables: Array
    cells: Array
    labels: Array
    dtype: np.dtype

    def chunks(self, values: Array, indicators: bool = False) -> Iterator[tuple[int, int, Array]]:
        """From `values` shaped (variable, chain, draw): a chain, a first draw, and a piece shaped (draw, ...).

        With `indicators`, a label becomes a 1 among 0s, along one more axis.
        """
        size, shares = math.prod(self.shape), self.labels.size if indicators else 0
        step = max(1, _NUMBERS_AT_ONCE // (size * (shares or 1)))
        for chain in range(values.shape[1]):
            for at in range(0, values.shape[2], step):
                own = values[self.variables, chain, at : at + step].T
                piece = np.full((len(own), size), np.nan)
                piece[:, self.cells] = own
                if shares:
                    yield chain, at, (piece == np.arange(shares)).astype(np.int8)
                    continue
                piece = self.labels[piece.astype(np.intp)] if self.labels.size else piece
                yield chain, at, piece.astype(self.dtype, copy=False).reshape(-1, *self.shape)

    def whole(self, values: Array) -> Array:
        """A new array, shaped (chain, draw, ...)."""
        array = np.empty((*values.shape[1:], *self.shape), self.dtype)
        for chain, at, piece in self.chunks(values):
            array[chain, at : at + len(piece)] = piece
        return array


def gather(model: Model, *values: Array) -> list[Gathered]:
    """Elements stay apart if they cannot make one array, as with `a[1]` beside `a` or `a[1,1]`.

    An array is of integers only if they can hold all its `values`, each of which is shaped (variable, chain, draw).
    """
    members: dict[str, dict[int, tuple[int, ...]]] = {}
    is_table = model.is_table
    for i, variable in enumerate(model.variables):
        found = None if is_table or variable.labels else _ELEMENT.fullmatch(variable.name)
        name, index = (found[1], tuple(map(int, found[2].split(",")))) if found else (variable.name, ())
        members.setdefault(name, {})[i] = index
    gathered = []
    for name, indices in members.items():
        if len(set(map(len, indices.values()))) == 1:
            gathered.append(array_of(model, name, indices, values))
        else:
            gathered += [array_of(model, model.names[i], {i: ()}, values) for i in indices]
    return gathered


def array_of(model: Model, name: str, indices: dict[int, tuple[int, ...]], values: Sequence[Array]) -> Gathered:
    shape = tuple(map(max, zip(*indices.values(), strict=True)))
    size = math.prod(shape)
    if size > MOST_CELLS:
        raise InputError(f"As an array, {name} would have {size:,} cells in every draw. Export as .csv or .coda.")
    cells = np.ravel_multi_index(tuple(np.array(list(indices.values())).T - 1), shape) if shape else [0]
    variables = [model.variables[i] for i in indices]
    labels = np.array(variables[0].labels, str)
    integer = len(indices) == size and all(v.domain.integer for v in variables)  # a gap is NaN, which is no integer
    integer = integer and all(is_whole(part[i]).all() for part in values for i in indices)
    dtype = labels.dtype if labels.size else np.dtype("<i8" if integer else "<f8")
    return Gathered(name, shape, np.array(list(indices)), np.array(cells), labels, dtype)
