"""One value in R's notation."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import MOST_NESTING, Allowance
from gibbs_core.read.data.r_functions import FUNCTIONS, steps
from gibbs_core.read.data.r_values import NULL, Member, Value, Vector, number, numbers, vector
from gibbs_core.read.data.scanner import CONSTANTS, Scanner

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
            value = steps(first, last, allowance)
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
    if word in CONSTANTS:
        return Vector(np.array([float(CONSTANTS[word])]))
    if not scanner.skip("("):
        raise scanner.error(f"'{word[:40]}' is not a number or NA. {_ADVICE}", start)
    if word not in FUNCTIONS:
        raise scanner.error(f"{word[:40]}() cannot be read. {_ADVICE}", start)
    return FUNCTIONS[word](_arguments(scanner, allowance, depth + 1, word, start), allowance)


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
