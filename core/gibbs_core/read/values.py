"""A model's data as a sheet that can be typed in: a column for each vector, and for each column of a matrix."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.bugs.document import read_around
from gibbs_core.read.bugs.grammar import read_both
from gibbs_core.read.cells import Rows, split_cells
from gibbs_core.read.data import DataFile, numerals
from gibbs_core.read.data.columns import column_values
from gibbs_core.read.data.file import Allowance, Found, same
from gibbs_core.read.data.grid import Column
from gibbs_core.read.data.headings import add_columns, is_indexed, name_of
from gibbs_core.read.density_text import own_data
from gibbs_core.read.edits import EDITS, in_force, without
from gibbs_core.read.models import Source
from gibbs_core.read.typeset import plain

MOST_TYPED = 50_000  # cells. Larger data is shown, and is changed in its file
MOST_COLUMNS = 2_000

Element = tuple[str, tuple[int, ...]]  # an array, and indices from 0
Changes = dict[tuple[int, int], str]  # by row and column. Row 0 has the headings


class Values:
    """`sizes` has, for each number that ends a loop, the arrays whose rows that loop counts."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.sizes: dict[str, set[str]] = {}
        own: list[DataFile] = []
        with suppress(InputError):  # the editor reports it, and the files' values can still be shown
            own = self._read_text()
        files = [*own, *(attachment.file() for attachment in source.data)]
        self.original = _joined([file for file in files if file.name != EDITS])
        self.data = _joined(in_force(files))
        self.edited = [name for file in files if file.name == EDITS for name in file.arrays]
        arrays = sorted(self.data.arrays.items(), key=lambda item: not item[1].ndim)
        every = ((name, index) for name, array in arrays for index in np.ndindex(array.shape[1:]))
        self._columns = list(islice(every, MOST_COLUMNS))
        self.whole = next(every, None) is None
        self.width = len(self._columns)
        self.height = 1 + max((len(np.atleast_1d(array)) for _, array in arrays), default=0)
        self.editable = self.whole and self.width * self.height <= MOST_TYPED

    def cell(self, row: int, column: int) -> str:
        if column >= self.width:
            return ""
        name, index = self._columns[column]
        array = self.data.arrays[name]
        if not row:
            inside = "".join(f",{i + 1}" for i in index)
            return f"{name}[{inside}]" if index or array.shape == (1,) else name
        if row > len(array := np.atleast_1d(array)):
            return ""
        if np.isnan(value := float(array[row - 1, *index])):
            return "NA"
        labels = self.data.labels.get(name)
        return labels[int(value) - 1] if labels else repr(value).removesuffix(".0")

    def rows(self) -> Rows:
        return [[self.cell(row, column) for column in range(self.width)] for row in range(self.height)]

    def typed(self, rows: Rows) -> Source:
        """The source whose data is this sheet."""
        arrays, found = _arrays_in(rows), Found()
        for name, columns in arrays.items():
            self._read_array(name, columns, found)
        gone = {name: np.zeros(0) for name, array in self.original.arrays.items() if name not in arrays and array.size}
        return self._with(DataFile(EDITS, found.arrays | gone, (), found.labels, found.units))

    def moved(self, values: Mapping[Element, float]) -> Source:
        """The source with these elements changed."""
        arrays = dict.fromkeys(self.edited, np.zeros(0)) | self.data.arrays
        for name in {name for name, _ in values}:
            if name not in self.data.arrays:
                raise InputError(f"{name} is worked out by the model, so its values cannot be changed.")
            arrays[name] = arrays[name].copy()
        for (name, index), value in values.items():
            arrays[name][index[: arrays[name].ndim]] = value
        return self._with(replace(self.data, arrays=arrays))

    def resized(self, before: Rows, after: Rows) -> Changes:
        """N follows the arrays that its loop counts, once they all have the same new length."""
        old, new = _lengths(before), _lengths(after)
        changes = {}
        for column, heading in enumerate(after[0] if len(after) > 1 else ()):
            counted = self.sizes.get(heading, set()) & new.keys()
            lengths, size = {new[name] for name in counted}, "".join(after[1][column : column + 1])
            if len(lengths) == 1 and any(str(old.get(name)) == size != str(new[name]) for name in counted):
                changes[1, column] = str(lengths.pop())
        return changes

    def _read_text(self) -> list[DataFile]:
        if self.source.kind != "bugs":
            return own_data(self.source.text) if self.source.kind == "density" else []
        readings = read_both(text := plain(self.source.text))
        for statement in readings.jags.statements:
            for counter, span in statement.loops:
                if len(span.args) == 2 and span.args[1].op == "name":
                    terms = (term for part in (statement.target, *statement.terms) for term in part.walk())
                    counted = {t.value for t in terms if t.op == "element" and t.args and t.args[0].value == counter}
                    self.sizes.setdefault(span.args[1].value, set()).update(counted)
        return read_around(text, readings.span, readings.jags)[0]

    def _read_array(self, name: str, columns: list[list[str]], found: Found) -> None:
        """Categories keep their codes, and a new one takes the next."""
        headings, cells = [column[0] for column in columns], [column[1:] for column in columns]
        words = dict.fromkeys(word for column in cells for word in column if word not in numerals.MISSING)
        known = self.original.labels.get(name, ())
        if words.keys() & known:
            labels = found.labels[name] = tuple(dict.fromkeys((*known, *words)))
            codes = {label: code for code, label in enumerate(labels, 1)}
            values = [np.array([codes.get(word, np.nan) for word in column], float) for column in cells]
        else:
            typed = [replace(Column.of(name, column), heading=h) for h, column in zip(headings, cells, strict=True)]
            values = column_values(typed, found, ",")
            if name in self.original.units and name not in found.labels:
                found.units.setdefault(name, self.original.units[name])
        if len(cells[0]) == 1 and not is_indexed(headings[0]):
            values[0] = np.array(values[0][0])
        add_columns(list(zip(headings, values, strict=True)), Allowance(), found)

    def _with(self, data: DataFile) -> Source:
        """Only the arrays that differ from the original ones are edits."""
        was = self.original
        kept = {
            name
            for name, array in data.arrays.items()
            if name in was.arrays and same(was.arrays[name], array) and was.labels.get(name) == data.labels.get(name)
        }
        edits, source = without(replace(data, name=EDITS), kept), unedited(self.source)
        return replace(source, data=(*source.data, Attachment.of(edits))) if edits.arrays else source


def unedited(source: Source) -> Source:
    return replace(source, data=tuple(file for file in source.data if file.name != EDITS))


def unreached(graph: Graph) -> list[str]:
    """The first value of each observed vector that lies past all those that are modelled, as when N is too small."""
    found = []
    for array in (graph.cells.arrays[name] for name in dict.fromkeys(s.name for s in graph.statements if s.random)):
        if len(array.shape) == 1 and (drawn := np.flatnonzero(graph.drawn[array.addresses])).size:
            beyond = array.addresses[drawn[-1] + 1 :]
            found += array.labels(beyond[graph.kind[beyond] == CONSTANT][:1])
    return found


def pasted(text: str, rows: Rows, top: int, left: int) -> Changes:
    """Columns with headings replace those of the same headings, or join them. A list of numbers runs downwards."""
    text = text.replace("\r\n", "\n").strip("\n")
    if listed := re.fullmatch(r"\s*(?:([\w.]+)\s*(?:<-|=)\s*)?(?:c\(([^()]*)\)|\[([^\[\]]*)\])\s*;?", text):
        words = [word.strip().strip("\"'") for word in (listed[2] or listed[3] or "").split(",")]
        block = [[word] for word in (*filter(None, [listed[1]]), *words)]
        top = 0 if listed[1] else top
    elif "\t" not in text and len(words := re.split(r"[,;]?\s+", text.strip())) > 1 and all(map(_is_value, words)):
        one_line = "\n" not in text.strip()
        block = [[word] for word in words] if one_line else [line.split() for line in text.split("\n")]
    else:
        block = split_cells(text, "\t" if "\t" in text or top or "\n" not in text else None)
    if sum(map(len, block)) > MOST_TYPED:
        raise InputError(f"At most {MOST_TYPED:,} cells can be pasted. Save them in a file, and add that.")
    headed = not top and len(block) > 1 and not any(map(_is_value, filter(None, block[0])))
    if not headed:
        top = max(top, 1) if block and any(map(_is_value, block[0])) else top
        return {(top + r, left + c): cell for r, row in enumerate(block) for c, cell in enumerate(row)}
    present = [column[0] for column in zip_longest(*rows, fillvalue="")]
    spare = max((c + 1 for row in rows for c, cell in enumerate(row) if cell), default=0)
    changes: Changes = {}
    for column in zip_longest(*block, fillvalue=""):
        if not column[0]:  # row names
            continue
        at = present.index(column[0]) if column[0] in present else spare
        spare = max(spare, at + 1)
        changes |= {(r, at): column[r] if r < len(column) else "" for r in range(max(len(column), len(rows)))}
    return changes


def _is_value(word: str) -> bool:
    return word == "NA" or numerals.is_number(word)


def _joined(files: Sequence[DataFile]) -> DataFile:
    return DataFile(
        "",
        {name: array for file in files for name, array in file.arrays.items()},
        labels={name: labels for file in files for name, labels in file.labels.items()},
        units={name: unit for file in files for name, unit in file.units.items()},
    )


def _arrays_in(rows: Rows) -> dict[str, list[list[str]]]:
    """Each array's columns, headings first. They end with its last value, and a heading alone is no array yet."""
    arrays: dict[str, list[tuple[str, ...]]] = {}
    for number, column in enumerate(zip_longest(*rows, fillvalue=""), 1):
        if column[0]:
            arrays.setdefault(name_of(column[0]), []).append(column)
        elif any(column):
            raise InputError(f"Column {number} has no heading. Type the model's name for it in the top row.")
    ends = {name: max(r for column in own for r, cell in enumerate(column) if cell) + 1 for name, own in arrays.items()}
    return {name: [list(column[: ends[name]]) for column in own] for name, own in arrays.items() if ends[name] > 1}


def _lengths(rows: Rows) -> dict[str, int]:
    with suppress(InputError):
        return {name: len(columns[0]) - 1 for name, columns in _arrays_in(rows).items()}
    return {}
