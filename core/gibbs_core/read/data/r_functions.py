"""The functions of R that a data file may call. None is R's own, and each counts its values before it makes them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import Allowance, check_dimensions
from gibbs_core.read.data.r_values import NULL, Member, Value, Vector, bind, count, counts, number, numbers, vector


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
        cells = _recycled(cells, count(given["length.out"], "'length.out' in rep()"), allowance)
    elif "times" in given:
        times = counts(given["times"], "'times' in rep()")
        if times.size == 1:
            cells = _recycled(cells, cells.size * int(times[0]), allowance)
        elif times.size == cells.size:
            allowance.take(int(times.sum()) - cells.size)
            cells = np.repeat(cells, times)
        else:
            raise InputError(f"rep() has {cells.size:,} values but {times.size:,} counts in 'times'.")
    return Vector(cells, source.integer)


def _recycled(cells: np.ndarray, size: int, allowance: Allowance) -> np.ndarray:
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
    shape = _dimensions(dims)
    if math.prod(shape) != value.cells.size:
        raise _misfit(value.cells.size, shape)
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
    shape = _dimensions(given["dim"]) if "dim" in given else (cells.size,)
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
        raise _misfit(cells.size, shape)
    return _recycled(cells, size, allowance)


def _named(members: list[Member], names: Value | None) -> list[Member]:
    if names is None:
        return members
    labels = vector(names, "The names").cells
    if labels.size != len(members):
        raise InputError(f"The list has {len(members):,} members but {labels.size:,} names.")
    return [member._replace(name=str(label)) for member, label in zip(members, labels, strict=True)]


def frame(arguments: list[Member], allowance: Allowance) -> Value:
    """Unlike a list, a data frame repeats its short columns."""
    columns = [m for m in arguments if m.name not in ("stringsAsFactors", "check.names", "row.names")]
    values = [vector(column.value, "A column") for column in columns]
    lengths = [value.shape[0] if value.shape else value.cells.size for value in values]
    rows = max(lengths, default=0)
    for index, (value, length) in enumerate(zip(values, lengths, strict=True)):
        if length == rows:
            continue
        if value.shape or not length or rows % length:
            raise InputError(f"'{columns[index].name}' has {length:,} rows, but the frame has {rows:,}.")
        filled = replace(value, cells=_recycled(value.cells, rows, allowance))
        columns[index] = columns[index]._replace(value=filled)
    return columns


def _dimensions(value: Value) -> tuple[int, ...]:
    shape = tuple(counts(value, "The dimensions").tolist())
    check_dimensions(len(shape))
    Allowance().take(math.prod(filter(None, shape)))
    return shape


def _misfit(size: int, shape: tuple[int, ...]) -> InputError:
    sides = " × ".join(map(str, shape))
    return InputError(f"An array of {sides} needs {math.prod(shape):,} values, but there are {size:,}.")


FUNCTIONS: dict[str, Callable[[list[Member], Allowance], Value]] = {
    "c": combine,
    "list": lambda arguments, _allowance: arguments,
    "data.frame": frame,
    "structure": structure,
    "matrix": matrix,
    "array": array,
    "rep": rep,
    "seq": seq,
    "as.integer": as_integer,
    **dict.fromkeys(["as.numeric", "as.double"], as_numeric),
    **dict.fromkeys(["integer", "numeric", "double", "logical", "character"], zeros),
}
