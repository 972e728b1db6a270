"""The data and inits files of BUGS and JAGS models. Nothing in a file is ever run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.columns import read_columns
from gibbs_core.read.data.corpus import is_corpus, read_corpus
from gibbs_core.read.data.file import DataFile, same
from gibbs_core.read.data.images import is_image, read_image
from gibbs_core.read.data.json_sets import read_json
from gibbs_core.read.data.objects import from_python
from gibbs_core.read.data.r_sets import looks_like_r, read_r
from gibbs_core.read.data.sheet import text_sheet, workbook_sheet
from gibbs_core.read.text import read_text

__all__ = ["DataFile", "from_python", "merge", "read_data", "read_inits"]


def read_data(path: Path) -> DataFile:
    """The arrays in an R dump, a WinBUGS file, JSON, a sheet of columns or a picture."""
    return _read(path, chains=False)[0]


def read_inits(path: Path) -> list[DataFile]:
    """The sets of starting values in a file, one for each chain."""
    return _read(path, chains=True)


def merge(files: Sequence[DataFile]) -> dict[str, np.ndarray]:
    """The arrays of all the files. Two files may share a name only if they agree on its values."""
    first: dict[str, DataFile] = {}
    for file in files:
        for name, array in file.arrays.items():
            earlier = first.setdefault(name, file)
            if earlier is not file and not same(earlier.arrays[name], array):
                raise InputError(
                    f"'{name}' has different values in {earlier.name} and in {file.name}. Remove it from one of them."
                )
    return {name: file.arrays[name] for name, file in first.items()}


def _read(path: Path, chains: bool) -> list[DataFile]:
    suffix = path.suffix.lower()
    notes: list[str] = []
    try:
        if suffix == ".xlsx":
            return [read_columns(workbook_sheet(path)).file(path.name)]
        if is_image(path.name):
            return [read_image(path).file(path.name)]
        text = read_text(path, notes)
        if not text or text.isspace():
            raise InputError("The file is empty.")
        is_sheet = suffix in (".csv", ".tsv")
        if suffix == ".json" or (not is_sheet and re.match(r"\s*+(\{|\[\s*+\{)", text)):
            sets = read_json(text, chains)
        elif not is_sheet and is_corpus(text):
            sets = [read_corpus(text)]
        elif not is_sheet and looks_like_r(text):
            sets = read_r(text, chains)
        else:
            sets = [read_columns(text_sheet(text))]
    except InputError as error:
        raise error.within(str(path)) from None
    sets[0].notes[:0] = notes
    if len(sets) == 1:
        return [sets[0].file(path.name)]
    return [found.file(f"{path.name}, set {number}") for number, found in enumerate(sets, 1)]
