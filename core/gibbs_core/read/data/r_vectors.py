"""R's ways of writing a vector: c, a:b, seq, rep and the like."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import Allowance
from gibbs_core.read.data.r_values import NULL, Member, Vector, bind, count, counts, number, numbers, vector


def combine(arguments: list[Member], _allowance: Allowance) -> Vector:
    parts = [vector(argument.value, "A part of c()") for argument in arguments] or [NULL]
    if any(len(part.shape) > 1 for part in parts):
        raise InputError("c() cannot hold an array here. Write its values out.")
    return Vector(np.concatenate([part.cells for part in parts]), all(part.integer for part in parts))


def steps(first: float, last: float, allowance: Allowance, by: float | None = None) -> Vector:
    step = by if by is not None else 1.0 if last >= first else -1.0
    if first != last and (step == 0 or (last - first) / step < 0):
        raise InputError(f"Steps of {step:g} do not lead from {first:g} to {last:g}.")
    span = (last - first) / step + 1e-10 if first != last else 0.0  # R's allowance for rounding
    allowance.take(span // 1 + 1)
    return Vector(first + step * np.arange(math.floor(span) + 1), by is None and first.is_integer())


def seq(arguments: list[Member], allowance: Allowance) -> Vector:
    bound = bind("seq", arguments, "from to by length.out")
    given = {name: number(value, f"'{name}' in seq()") for name, value in bound.items()}
    if set(given) == {"from"}:
        return steps(1.0, given["from"], allowance)
    first = given.get("from", 1.0)
    if "length.out" not in given and "to" in given:
        return steps(first, given["to"], allowance, given.get("by"))
    if "length.out" not in given or len(given) == 4:
        raise InputError("Write seq(from, to, by) or seq(from, to, length.out = n).")
    length = count(bound["length.out"], "'length.out' in seq()")
    allowance.take(length)
    with np.errstate(all="ignore"):
        if "from" in given and "to" in given:
            return Vector(np.linspace(first, given["to"], length))
        cells = given.get("by", 1.0) * np.arange(length)
        return Vector(given["to"] - cells[::-1] if "to" in given else first + cells)


def rep(arguments: list[Member], allowance: Allowance) -> Vector:
    given = bind("rep", arguments, "x times length.out each", required=1)
    source = vector(given["x"], "What rep() repeats")
    cells = source.cells
    if len(source.shape) > 1:
        raise InputError("rep() cannot repeat an array here. Write its values out.")
    if "each" in given:
        each = count(given["each"], "'each' in rep()")
        allowance.take(cells.size * (each - 1))
        cells = np.repeat(cells, each)
    if "length.out" in given:
        cells = recycled(cells, count(given["length.out"], "'length.out' in rep()"), allowance)
    elif "times" in given:
        times = counts(given["times"], "'times' in rep()")
        if times.size == 1:
            cells = recycled(cells, cells.size * int(times[0]), allowance)
        elif times.size == cells.size:
            allowance.take(int(times.sum()) - cells.size)
            cells = np.repeat(cells, times)
        else:
            raise InputError(f"rep() has {cells.size:,} values but {times.size:,} counts in 'times'.")
    return Vector(cells, source.integer)


def recycled(cells: np.ndarray, size: int, allowance: Allowance) -> np.ndarray:
    allowance.take(size - cells.size)
    return np.tile(cells, -(-size // cells.size))[:size] if cells.size else np.full(size, np.nan)


def zeros(arguments: list[Member], allowance: Allowance) -> Vector:
    given = bind("numeric", arguments, "length")
    length = count(given["length"], "The length") if given else 0
    allowance.take(length)
    return Vector(np.zeros(length))


def as_numeric(arguments: list[Member], _allowance: Allowance) -> Vector:
    value = vector(bind("as.numeric", arguments, "x", required=1)["x"], "What is converted")
    if len(value.shape) > 1:
        raise InputError("An array cannot be converted here. Write its values out.")
    return Vector(numbers(value, "What is converted"))


def as_integer(arguments: list[Member], allowance: Allowance) -> Vector:
    value = as_numeric(arguments, allowance)
    return replace(value, cells=np.trunc(value.cells), integer=True)
