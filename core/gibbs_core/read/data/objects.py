"""Data held in Python: mappings of numbers, lists and arrays, and data frames."""

from __future__ import annotations

import math
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.columns import column_values
from gibbs_core.read.data.file import (
    MOST_DIMENSIONS,
    Allowance,
    DataFile,
    Found,
    check_dimensions,
    is_generator_setting,
)
from gibbs_core.read.data.grid import Column
from gibbs_core.read.data.headings import add_columns, name_of
from gibbs_core.read.data.images import grey_levels
from gibbs_core.read.data.totals import check_labelled

_NUMBER = (Real, Decimal, np.bool_)


def from_python(value: Any, name: str = "data") -> DataFile:
    """A copy of a mapping or a data frame. None, NaN and a mask mean missing. Text is read as a sheet's is."""
    try:
        return _read(value).file(name)
    except InputError as error:
        raise error.within(name) from None


def _read(value: Any) -> Found:
    found, allowance = Found(), Allowance()
    headings = getattr(getattr(value, "dtype", None), "names", None)  # of a structured array
    for attribute in ("columns", "column_names"):
        headings = getattr(value, attribute, headings)
    is_frame = headings is not None and not isinstance(value, Mapping)
    if not is_frame and not hasattr(value, "keys"):
        raise InputError(f"Give a mapping of names to values, or a data frame, and not a {type(value).__name__}.")
    keys = list(headings if is_frame else value.keys())  # type: ignore[arg-type]
    if odd := [key for key in keys if not isinstance(key, str) or not key]:
        raise InputError(f"Each name must be text, but one is {odd[0]!r}.")
    if len(set(keys)) < len(keys):
        raise InputError(f"Two columns are headed '{next(key for key in keys if keys.count(key) > 1)}'. Rename one.")
    arrays, texts = {}, []
    for key in (key for key in keys if not is_generator_setting(key)):
        name, given = name_of(key) if is_frame else key, value[key]
        if type(given).__module__.startswith("PIL."):
            given = grey_levels(given, found.notes)
        if (codes := _categories(name, given, found)) is None:
            codes = _array(key, given, allowance)
        arrays[key] = codes
        if codes.dtype == object:
            texts.append(Column.of(key, codes.ravel().tolist(), codes.shape))
    for column in texts if is_frame else ():
        check_labelled(column, [], lambda row: f"Row {row + 1}")
    for column, numbers in zip(texts, column_values(texts, found, ","), strict=True):
        arrays[column.heading] = numbers.reshape(arrays[column.heading].shape)
    if is_frame:
        add_columns(list(arrays.items()), Allowance(), found)
    else:
        for key, array in arrays.items():
            found.add(key, array)
    return found


def _categories(name: str, value: Any, found: Found) -> np.ndarray | None:
    """A categorical of text keeps its own order of levels, as R's factors do. Any other is read by its values."""
    held = getattr(value, "array", value)
    if not (hasattr(held, "categories") and hasattr(held, "codes")):
        return None
    levels = tuple(held.categories)
    if not levels or not all(isinstance(level, str) for level in levels):
        return None
    alone = Found()
    column_values([Column.of(name, list(levels))], alone, ",", mixed=True)
    if not alone.labels:
        return None
    found.label(name, levels)
    codes = np.asarray(held.codes)
    return np.where(codes < 0, np.nan, codes + 1.0)


def _array(name: str, value: Any, allowance: Allowance) -> np.ndarray:
    """Floats, or else the text of every cell."""
    if isinstance(value, Mapping | set | frozenset | bytes):
        raise InputError(f"'{name}' is a {type(value).__name__}, where a number, a list or an array should be.")
    allowance.take(size := _size(value))
    if isinstance(value, list | tuple) and np.ma.MaskedArray in set(map(type, value)):  # NumPy would drop their masks
        value = [np.ma.asarray(item).tolist() for item in value]
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise InputError(f"The rows of '{name}' differ in length. Fill short rows with None.") from None
    allowance.take(array.size - size)
    check_dimensions(array.ndim)
    if array.dtype.kind in "biuf":
        array = array.astype(float)
    elif array.dtype.kind == "m":
        raise InputError(f"'{name}' holds lengths of time. Give them as numbers, in the unit that the model needs.")
    else:
        array = array.astype(str) if array.dtype.kind == "M" else np.asarray(value, object)
        cells = [_cell(name, cell) for cell in array.ravel().tolist()]
        if str in set(map(type, cells)):
            cells = [cell if isinstance(cell, str) else repr(cell) for cell in cells]
            array = np.array(cells, object).reshape(array.shape)
        else:
            array = np.array(cells, float).reshape(array.shape)
    if np.ma.isMaskedArray(value):
        array[np.ma.getmaskarray(value)] = "NA" if array.dtype == object else np.nan
    return array


def _size(value: Any) -> int:
    """Going by the first row, before NumPy lays it out."""
    size = 1
    for _ in range(MOST_DIMENSIONS):
        if isinstance(value, list | tuple | range) and value:
            size, value = size * len(value), value[0]
    return size * math.prod(getattr(value, "shape", ()))


def _cell(name: str, cell: Any) -> float | str:
    if isinstance(cell, str):
        return str(cell)
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        return math.nan
    if isinstance(cell, date | np.datetime64):
        return str(cell)
    if isinstance(cell, _NUMBER) and not isinstance(cell, np.timedelta64):
        try:
            return float(cell)
        except OverflowError:
            raise InputError(f"'{name}' holds a number that is too large: the limit is about 1e308.") from None
    cure = "Give it in the unit that the model needs" if isinstance(cell, timedelta) else "Give numbers, text or None"
    raise InputError(f"'{name}' holds a {type(cell).__name__}. {cure}.")
