"""Columns as arrays: `x` or `x[]` is a vector, and `Y[,1]`, `Y[,2]` are the columns of a matrix."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.file import Allowance, Found, check_dimensions
from gibbs_core.read.typeset import plain_name

_INDEXED = re.compile(r"([^\[\]]++)\[\s*+((?>,\s*+\d{1,9}\s*+)*+)\]")


def is_indexed(heading: str) -> bool:
    return bool(_INDEXED.fullmatch(heading))


def name_of(heading: str) -> str:
    """The array that a column belongs to."""
    match = _INDEXED.fullmatch(heading)
    return valid_name(match[1].strip() if match else heading)


def add_columns(columns: Sequence[tuple[str, np.ndarray]], allowance: Allowance, found: Found) -> None:
    arrays: dict[str, dict[tuple[int, ...], np.ndarray]] = {}
    for heading, column in columns:
        match = _INDEXED.fullmatch(heading)
        written = match[1].strip() if match else heading
        index = tuple(int(part.strip()) for part in match[2].split(",")[1:]) if match else ()
        name = valid_name(written)
        if name != written and name not in arrays:
            found.notes.append(f"The column '{written}' is called {name} in the model.")
        parts = arrays.setdefault(name, {})
        if index in parts:
            raise InputError(f"Two columns are headed '{heading}', or come to that name. Rename one.")
        if len(index) != len(next(iter(parts), index)):
            raise InputError(f"'{heading}' has a different number of indices from other columns of {name}.")
        if 0 in index:
            raise InputError(f"'{heading}' has an index of 0, but indices count from 1.")
        check_dimensions(len(index) + 1)
        parts[index] = column
    for name, parts in arrays.items():
        sides = tuple(map(max, zip(*parts, strict=True)))
        shape = next(iter(parts.values())).shape + sides
        allowance.take(math.prod(shape))
        if not sides:
            found.add(name, parts[()])
            continue
        array: np.ndarray = np.full(shape, np.nan)
        for index, column in parts.items():
            array.T[tuple(i - 1 for i in reversed(index))] = column
        if len(parts) < math.prod(sides):
            found.notes.append(f"Some columns of '{name}' are not in the file, so their values are missing.")
        found.add(name, array)


def valid_name(heading: str) -> str:
    """As R's make.names(), except that a BUGS name cannot start with a dot."""
    heading = plain_name(heading)
    return ("" if heading[:1].isalpha() else "X") + re.sub(r"[^\w.]", ".", heading)
