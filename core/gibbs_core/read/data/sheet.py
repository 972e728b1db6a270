"""The table in a sheet, without the titles, empty rows and row names around it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path

from gibbs_core.errors import InputError, listing
from gibbs_core.read.cells import MOST_CELLS, Rows, read_cells, split_cells
from gibbs_core.read.data.header import Row, find_header
from gibbs_core.read.data.numerals import is_number

_ONE_COLUMN = re.compile(r"\s*+[^,;\t\n]++\n(?>\s*+(?:[-+]?\d++(?:,\d++)?|NA)(?!\S))++\s*+")
_NOT_VALUES = ("# ", "```")  # a comment, and the fence around a table copied from a web page
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    columns: list[tuple[str, list[str]]]
    row_numbers: list[int]
    notes: list[str]
    # What stands between the cells says something about the decimal mark. A workbook counts as commas.
    separator: str

    def where(self, heading: str, cells: list[str], cell: str) -> str:
        return f"Row {self.row_numbers[cells.index(cell)]}, column '{heading}'"


def workbook_sheet(path: Path) -> Sheet:
    return _sheet(read_cells(path), ",")


def text_sheet(text: str) -> Sheet:
    last = text.rstrip().rpartition("\n")[2]
    separator = next((mark for mark in "\t;|," if mark in text), "")
    if _ONE_COLUMN.fullmatch(text) or not (separator or " " in last.strip()):
        return _sheet(split_cells(text, ";"), "")
    if not separator:
        return _sheet(split_cells(text.replace(" \n", "\n"), " "), " ")
    return _sheet(split_cells(text), next((mark for mark in "\t;|," if mark in last), separator))


def _sheet(cells: Rows, separator: str) -> Sheet:
    rows = [(number, row) for number, row in enumerate(cells, 1) if any(row) and not row[0].startswith(_NOT_VALUES)]
    if not rows:
        raise InputError("The sheet is empty.")
    at = find_header(rows)
    headings, body = _rejoined(rows[at][1]), rows[at + 1 :]
    notes = [f"The headings are in row {rows[at][0]}. The rows above were left out."] if at else []
    if not body:
        raise InputError(f"There are no rows of values under the headings in row {rows[at][0]}.")
    body = _trimmed(body, len(headings), notes)
    if len(body) * max(len(row) for _, row in body) > 2 * MOST_CELLS or len(body) * len(headings) > 2 * MOST_CELLS:
        raise InputError(f"A sheet may have at most {MOST_CELLS:,} cells.")
    table = [list(column) for column in zip_longest(*(row for _, row in body), fillvalue="")]
    if len(table) == len(headings) + 1 and all(table[-1]) and _are_row_names(table[0]):
        headings = ["", *headings]  # R's write.table() leaves out the first heading and its separator
    table += [[""] * len(body) for _ in headings[len(table) :]]
    columns = []
    for position, (heading, column) in enumerate(zip_longest(headings, table, fillvalue="")):
        if heading and heading != "Unnamed: 0":
            columns.append((heading, list(column)))
        elif any(column) and position == 0:
            notes.append("The first column has no heading, so it was left out as row names.")
        elif any(column):
            number, cell = next((n, cell) for (n, _), cell in zip(body, column, strict=True) if cell)
            raise InputError(f"Row {number} has '{cell[:40]}' in column {position + 1}, which has no heading.")
    return Sheet(columns, [number for number, _ in body], notes, separator)


def _trimmed(body: list[Row], width: int, notes: list[str]) -> list[Row]:
    """Deals with the empty rows among the values, and with what follows the values."""
    end = len(body)
    while width > 1 and end > 1 and _is_remark(body[end - 1][1]):
        end -= 1
    if end < len(body) and body[end][0] > body[end - 1][0] + 1:
        notes.append(f"The text from row {body[end][0]} on was left out.")
        body = body[:end]
    elif end < len(body) and not any(_is_remark(row) for _, row in body[:end]):
        notes.append(f"Row {body[end][0]} has only text. It was read as an observation with missing values.")
    number, row = body[-1]
    label = next(filter(None, row))
    if _TOTAL.fullmatch(label) and sum(label in other for _, other in body) == 1:
        raise InputError(f"Row {number} is labelled '{label}', so it is not an observation. Delete it.")
    empty = [n for (above, _), (below, _) in pairwise(body) for n in range(above + 1, below)]
    if empty:
        notes.append(f"Empty rows were left out: {listing(map(str, empty))}. Write NA for a missing value.")
    return body


def _is_remark(row: list[str]) -> bool:
    return not is_number(row[0]) and not any(row[1:])


def _are_row_names(column: list[str]) -> bool:
    counting = all(cell == str(number) for number, cell in enumerate(column, 1))
    return counting or (len(set(column)) == len(column) and not any(map(is_number, column)))


def _rejoined(cells: list[str]) -> list[str]:
    """In a hand-typed CSV file, the comma of `Y[,1]` has split the heading."""
    headings: list[str] = []
    for cell in cells:
        if headings and re.fullmatch(r"[^\[]++\[[\d,]{0,200}", headings[-1]) and re.fullmatch(r"\d+ *\]?", cell):
            headings[-1] += "," + cell
        else:
            headings.append(cell)
    return headings
