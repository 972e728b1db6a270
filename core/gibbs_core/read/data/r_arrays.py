"""R's ways of giving a vector a shape: structure, matrix and array."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import Allowance
from gibbs_core.read.data.r_values import Member, Value, Vector, bind, count, dimensions, misfit, number, vector
from gibbs_core.read.data.r_vectors import recycled


def structure(arguments: list[Member], _allowance: Allowance) -> Value:
    given = {argument.name: argument.value for argument in arguments}
    if len(given) < len(arguments) or ("" in given) == (".Data" in given):
        raise InputError("Write structure(values, .Dim = c(...)), with all the values in one c(...).")
    value = given[".Data" if ".Data" in given else ""]
    if isinstance(value, list):
        return _named(value, given.get(".Names", given.get("names")))
    if (levels := given.get(".Label", given.get("levels"))) is not None:
        value = replace(value, levels=tuple(map(str, vector(levels, "The levels").cells)))
    if (dims := given.get(".Dim", given.get("dim"))) is None:
        if misspelt := [name for name in given if name.lower().strip(".") in ("dim", "dims")]:
            raise InputError(f"Write .Dim in place of {misspelt[0]}.")
        return value
    shape = dimensions(dims)
    if math.prod(shape) != value.cells.size:
        raise misfit(value.cells.size, shape)
    r_mark = "dim" in given or vector(dims, "The dimensions").integer
    return replace(value, shape=shape, winbugs_mark=".Data" in given, r_mark=r_mark)


def matrix(arguments: list[Member], allowance: Allowance) -> Vector:
    given = bind("matrix", arguments, "data nrow ncol byrow dimnames")
    cells = _data(given)
    sides = {side: count(given[side], f"'{side}' in matrix()") for side in ("nrow", "ncol") if side in given}
    rows = sides.get("nrow", math.ceil(cells.size / (sides.get("ncol") or 1)))
    shape = (rows, sides.get("ncol", math.ceil(cells.size / (rows or 1))))
    cells = _filling(cells, shape, allowance)
    if "byrow" in given and number(given["byrow"], "'byrow' in matrix()"):
        cells = cells.reshape(shape).ravel(order="F")
    return Vector(cells, shape=shape, r_mark=True)


def array(arguments: list[Member], allowance: Allowance) -> Vector:
    given = bind("array", arguments, "data dim dimnames")
    cells = _data(given)
    shape = dimensions(given["dim"]) if "dim" in given else (cells.size,)
    return Vector(_filling(cells, shape, allowance), shape=shape, r_mark=True)


def _data(given: dict[str, Value]) -> np.ndarray:
    data = vector(given["data"], "The values of an array") if "data" in given else Vector(np.array([np.nan]))
    if data.winbugs_mark:
        raise InputError("Give the values as a plain c(...), without structure(.Data = ...).")
    return data.cells


def _filling(cells: np.ndarray, shape: tuple[int, ...], allowance: Allowance) -> np.ndarray:
    """R would recycle or drop any number of values. An uneven number is nearly always a slip."""
    size = math.prod(shape)
    if cells.size > 1 and (size < cells.size or size % cells.size):
        raise misfit(cells.size, shape)
    return recycled(cells, size, allowance)


def _named(members: list[Member], names: Value | None) -> list[Member]:
    if names is None:
        return members
    labels = vector(names, "The names").cells
    if labels.size != len(members):
        raise InputError(f"The list has {len(members):,} members but {labels.size:,} names.")
    return [member._replace(name=str(label)) for member, label in zip(members, labels, strict=True)]
