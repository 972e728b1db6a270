"""One value in R's notation. Only the functions in this table are understood, and none is R's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data import r_arrays, r_vectors
from gibbs_core.read.data.file import MOST_NESTING, Allowance
from gibbs_core.read.data.r_values import NULL, Member, Value, Vector, number, numbers, vector
from gibbs_core.read.data.scanner import Scanner


def _members(arguments: list[Member], _allowance: Allowance) -> Value:
    return arguments


def _frame(arguments: list[Member], allowance: Allowance) -> Value:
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
        filled = replace(value, cells=r_vectors.recycled(value.cells, rows, allowance))
        columns[index] = columns[index]._replace(value=filled)
    return columns


_FUNCTIONS: dict[str, Callable[[list[Member], Allowance], Value]] = {
    "c": r_vectors.combine,
    "list": _members,
    "data.frame": _frame,
    "structure": r_arrays.structure,
    "matrix": r_arrays.matrix,
    "array": r_arrays.array,
    "rep": r_vectors.rep,
    "seq": r_vectors.seq,
    "as.integer": r_vectors.as_integer,
    **dict.fromkeys(["as.numeric", "as.double"], r_vectors.as_numeric),
    **dict.fromkeys(["integer", "numeric", "double", "logical", "character"], r_vectors.zeros),
}
_CONSTANTS = {
    **dict.fromkeys(["NA", "NA_real_", "NA_integer_", "NA_character_", "NaN"], np.nan),
    "TRUE": 1.0,
    "T": 1.0,
    "FALSE": 0.0,
    "F": 0.0,
    "Inf": np.inf,
}
_ADVICE = "Nothing in a data file is run, so write the values out, or save them from R with dump()."


def parse_value(scanner: Scanner, allowance: Allowance, depth: int = 0) -> Value:
    start = scanner.start
    allowance.take_part()
    if depth > MOST_NESTING:
        raise scanner.error(f"Brackets may be nested at most {MOST_NESTING} deep.")
    try:
        value = _signed(scanner, allowance, depth)
        if scanner.skip(":"):
            first, last = (number(end, "Each end of a:b") for end in (value, _signed(scanner, allowance, depth)))
            value = r_vectors.steps(first, last, allowance)
    except InputError as error:
        raise (error if error.place else scanner.error(error.cause, start)) from None
    if isinstance(value, Vector) and scanner.word in ("+", "*", "/", "^"):
        raise scanner.error(f"Arithmetic cannot be read. {_ADVICE}")
    return value


def _signed(scanner: Scanner, allowance: Allowance, depth: int) -> Value:
    if scanner.word not in ("-", "+"):
        return _atom(scanner, allowance, depth)
    sign = -1.0 if scanner.take() == "-" else 1.0
    value = vector(_atom(scanner, allowance, depth), "What follows a sign")
    return replace(value, cells=sign * numbers(value, "What follows a sign"))


def _atom(scanner: Scanner, allowance: Allowance, depth: int) -> Value:
    kind, start = scanner.kind, scanner.start
    if scanner.skip("("):
        value = parse_value(scanner, allowance, depth + 1)
        if not scanner.skip(")"):
            raise scanner.expected("')'")
        return value
    if kind in ("sign", "end"):
        raise scanner.expected("a value")
    word = scanner.take()
    if kind == "number":
        return Vector(np.array([float(word.rstrip("L"))]), word.endswith("L"))
    if kind == "text":
        return Vector(np.array([word[1:-1]], object))
    if kind == "pointer" or word == "NULL":
        return NULL
    if word in _CONSTANTS:
        return Vector(np.array([_CONSTANTS[word]]))
    if not scanner.skip("("):
        raise scanner.error(f"'{word[:40]}' is not a number or NA. {_ADVICE}", start)
    if word not in _FUNCTIONS:
        raise scanner.error(f"{word[:40]}() cannot be read. {_ADVICE}", start)
    return _FUNCTIONS[word](_arguments(scanner, allowance, depth + 1, word, start), allowance)


def _arguments(scanner: Scanner, allowance: Allowance, depth: int, function: str, start: int) -> list[Member]:
    arguments = []
    while not scanner.skip(")"):
        offset = scanner.start
        if scanner.kind == "end":
            raise scanner.error(f"This {function}( has no closing bracket.", start)
        if function == "c" and (run := scanner.run()) is not None:
            allowance.take(run.size)
            arguments.append(Member("", Vector(run, "L" in scanner.text[offset : scanner.start]), offset))
            continue
        arguments.append(Member(scanner.label(), parse_value(scanner, allowance, depth), offset))
        if not scanner.skip(",") and scanner.word != ")" and scanner.kind != "end":
            raise scanner.expected("',' or ')'")
    return arguments
