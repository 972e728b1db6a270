"""The labels that data files hold."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from gibbs_core.model.categories import VALUES, Categories, Levels
from gibbs_core.read.data import DataFile


def categories_in(files: Sequence[DataFile], recoded: Mapping[str, np.ndarray]) -> Categories:
    """`recoded` holds the dates, and the yeses and noes, that the model takes as codes from 1."""
    levels: dict[Hashable, Levels] = {}
    for file in files:
        for name, labels in file.labels.items():
            if any(label != str(code) for code, label in enumerate(labels, 1)):
                levels[name, VALUES] = Levels(tuple(labels))
        for name, unit in file.units.items():
            if answers := re.fullmatch(r"1 for (.+) and 0 for (.+)", unit):
                levels[name, VALUES] = Levels((answers[2], answers[1]), int(name in recoded))
            elif name in recoded:
                days = np.unique(file.arrays[name][~np.isnan(file.arrays[name])])
                moments = np.datetime64(unit.rpartition(" ")[2]) + (days * 86400).round().astype("timedelta64[s]")
                levels[name, VALUES] = Levels(tuple(np.datetime_as_string(moments, "auto").tolist()))
        if rows := _row_names(file, levels):
            levels |= {(name, 0): rows for name, array in file.arrays.items() if array.size > 1}
    return Categories(levels)


def _row_names(file: DataFile, levels: Mapping[Hashable, Levels]) -> Levels | None:
    """In a sheet, the first column of text that differs in every row."""
    lengths = {len(array) for array in file.arrays.values() if array.size > 1}
    for name in file.labels if len(lengths) == 1 else ():
        codes, own = file.arrays[name], levels.get((name, VALUES))
        if own and codes.ndim == 1 and 1 < len(codes) == len(np.unique(codes[~np.isnan(codes)])):
            return Levels(tuple(map(own.of, codes.tolist())))
    return None
