"""JSON: an object of numbers and rectangular lists, or a list of such objects, one for each chain."""

from __future__ import annotations

import json
import re
from itertools import chain
from typing import Any

import numpy as np

from gibbs_core.errors import InputError, Place
from gibbs_core.read.data.file import MOST_DIMENSIONS, Allowance, Found, check_dimensions, element, is_generator_setting
from gibbs_core.read.data.scanner import NUMBER, place_at

_QUOTED_NUMBER = re.compile(rf"-?{NUMBER}")
_WORDS = {"NA": np.nan, "NaN": np.nan, "Inf": np.inf, "-Inf": -np.inf}


def read_json(text: str, chains: bool) -> list[Found]:
    Allowance().take(max(text.count(mark) for mark in ",[{"))
    try:
        # Objects stay as pairs, since a dict would hide a name that is given twice.
        content = json.loads(text, parse_int=float, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise InputError(f"This is not valid JSON: {cause}.", Place(error.lineno, error.colno)) from None
    except RecursionError:
        raise InputError(f"An array may have at most {MOST_DIMENSIONS} dimensions.") from None
    objects = content if isinstance(content, list) else [content]
    if not objects or not all(isinstance(pairs, tuple) for pairs in objects) or (objects[1:] and not chains):
        raise InputError('Write one JSON object of names and values, such as {"N": 2, "y": [1.5, 3]}.')
    sets, allowance = [Found() for _ in objects], Allowance()
    seen: list[str] = []
    for pairs, found in zip(objects, sets, strict=True):
        for name, value in pairs:
            seen.append(name)
            try:
                if not is_generator_setting(name):
                    found.add(name, _array(name, value, allowance))
            except InputError as error:
                raise InputError(error.cause, _place(text, name, seen.count(name))) from None
    return sets


def _array(name: str, value: Any, allowance: Allowance) -> np.ndarray:
    """Flattens one level of lists at a time, checking each against the first of its level."""
    shape: list[int] = []
    cells = [value]
    while cells and isinstance(cells[0], list):
        length = len(cells[0])
        for position, cell in enumerate(cells):
            if not isinstance(cell, list) or len(cell) != length:
                has = f"has length {len(cell)}" if isinstance(cell, list) else "is not a list"
                raise InputError(
                    f"{element(name, shape, position)} {has}, but {element(name, shape, 0)} has length "
                    f"{length}. Fill short rows with null."
                )
        shape.append(length)
        check_dimensions(len(shape))
        cells = list(chain.from_iterable(cells))
    allowance.take(len(cells))
    for position, cell in enumerate(cells if {str, list, tuple} & set(map(type, cells)) else ()):
        if isinstance(cell, str) and cell in _WORDS:
            cells[position] = _WORDS[cell]
        elif isinstance(cell, str) and _QUOTED_NUMBER.fullmatch(cell):
            cells[position] = float(cell)
        elif isinstance(cell, (str, list, tuple)):
            kind = "a list" if isinstance(cell, list) else "an object"
            what = f'the text "{cell[:40]}"' if isinstance(cell, str) else kind
            raise InputError(f"{element(name, shape, position)} is {what}, where a number or null should be.")
    return np.array(cells, float).reshape(shape)


def _place(text: str, name: str, occurrence: int) -> Place | None:
    keys = list(re.finditer(rf'"{re.escape(name)}"\s*:', text))[occurrence - 1 : occurrence]
    return place_at(text, keys[0].start(), len(name) + 2) if keys else None
