"""The table in a sheet, without the titles, empty rows and row names around it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from gibbs_core.errors import InputError, listing
from gibbs_core.read.cells import SAMPLE, check_cells, is_comment, read_cells, separated
from gibbs_core.read.data.grid import ABSENT, Column, Grid, text_grid
from gibbs_core.read.data.header import MOST_TITLE_ROWS, find_header
from gibbs_core.read.data.numerals import is_number
from gibbs_core.read.data.pieces import Block

_ONE_COLUMN = re.compile(r"\s*+[^,;\t\n]++\n(?>\s*+(?:[-+]?\d++(?:,\d++)?|NA)(?!\S))++\s*+")
_NOT_VALUES = ("# ", "```")  # a comment, and the fence around a table copied from a web page


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    row_numbers: np.ndarray
    notes: list[str]
    # What stands between the cells says something about the decimal mark. A workbook counts as commas.
    separator: str
    decimal: str  # as in Grid


def workbook_sheet(path: Path) -> Sheet:
    notes: list[str] = []
    return _sheet(Grid.of([Block.of(read_cells(path, notes))], "."), ",", notes)


def text_sheet(text: str) -> Sheet:
    text, separator = separated(text)
    head = text if len(text) < SAMPLE else text[:SAMPLE].rpartition("\n")[0] or text[:SAMPLE]
    if not separator and _has_spaced_headings(head):
        separator = " "
    elif separator == "," and _ONE_COLUMN.fullmatch(head):
        separator = ""
    return _sheet(text_grid(text, separator or "\t"), separator, [])


def _has_spaced_headings(head: str) -> bool:
    """In a file of one column, a cell such as `5 mg` has a space too."""
    lines = [line.split() for line in head.strip().split("\n")]
    headed = any(len(words) > 1 and not any(map(is_number, words)) for words in lines[:MOST_TITLE_ROWS])
    has_row_names = re.fullmatch(r'"[^"]*"', "".join(lines[-1][:1]))
    return len(lines[-1]) > 1 and bool(has_row_names or (headed and (len(lines[0]) > 1 or is_number(lines[-1][-1]))))


def _sheet(grid: Grid, separator: str, notes: list[str]) -> Sheet:
    rows = np.flatnonzero(grid.filled.any(axis=1) if grid.filled.shape[1] > 1 else grid.filled)
    odd = [code for code, word in enumerate(grid.words) if word.startswith(_NOT_VALUES)]
    marked = np.flatnonzero(np.isin(grid.codes[:, 0], odd)) if odd else rows[:0]
    rows = np.setdiff1d(rows, marked, assume_unique=True) if odd else rows
    if not rows.size:
        raise InputError("The sheet is empty.")
    most = max(min(MOST_TITLE_ROWS + 2, 20_000 // grid.codes.shape[1]), 6)
    at = find_header([(k + 1, grid.row(k)) for k in rows[:most].tolist()])
    headings, top, body = _rejoined(grid.row(rows[at])), rows[at], rows[at + 1 :]
    if at:
        notes.append(f"The headings are in row {top + 1}. The rows above were left out.")
    body, comments = _with_marked(grid, body, marked[marked > top], sum(map(bool, headings)), notes)
    if not body.size:
        raise InputError(f"There are no rows of values under the headings in row {top + 1}.")
    body = _without_remarks(grid, body, notes) if len(headings) > 1 else body
    check_cells(len(body) * len(headings), spare=0)
    if body[-1] - top > len(body):
        body = _with_empty(grid, body, np.setdiff1d(np.arange(top + 1, body[-1] + 1), comments), notes)
    chosen = slice(body[0], body[-1] + 1) if body[-1] - body[0] < len(body) else body
    numbers, codes = (array.T[:, chosen] for array in (grid.numbers, grid.codes))
    filled, row_numbers = grid.filled[chosen], body + 1

    def where(heading: str, position: int) -> str:
        return f"Row {row_numbers[position]}, column '{heading}'"

    def column(k: int, heading: str) -> Column:
        return Column(numbers[k], codes[k], grid.words, heading, partial(where, heading))

    extra = len(headings)
    is_shifted = len(codes) > extra and filled[:, extra].all() and (codes[extra + 1 :] == ABSENT).all()
    if is_shifted and _are_row_names(column(0, "")):
        headings = ["", *headings]  # R's write.table() leaves out the first heading and its separator
    columns = []
    for k, heading in enumerate(headings + [""] * (len(codes) - len(headings))):
        if heading and heading != "Unnamed: 0":
            columns.append(column(k, heading))
        elif k == 0 and filled[:, k].any():
            notes.append("The first column has no heading, so it was left out as row names.")
            columns.append(column(k, ""))
        elif (stray := body[filled[:, k]]).size:
            cell = grid.text(stray[0], k)[:40]
            raise InputError(f"Row {stray[0] + 1} has '{cell}' in column {k + 1}, which has no heading.")
    return Sheet(columns, row_numbers, notes, separator, grid.decimal)


def _with_marked(
    grid: Grid, body: np.ndarray, marked: np.ndarray, width: int, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of values, and the comments. `# 1` may be a label, and then its row is filled as the others are."""
    if not marked.size:
        return body, marked
    rows = {k: grid.row(k) for k in marked.tolist()}
    is_text = not body.size or not any(map(is_number, grid.row(body[0])[1:]))
    values = [
        k
        for k, row in rows.items()
        if not row[0].startswith("```")
        and (
            not is_comment(row)
            or (len(row) >= width > 1 and (re.fullmatch(r"# \S*\d\S*", row[0]) or (is_text and all(row))))
            or re.fullmatch(r"# \d+", row[0])
        )
    ]
    comments = np.setdiff1d(marked, values)
    if left_out := [str(k + 1) for k in comments.tolist() if rows[k][0].startswith("#")]:
        notes.append(f"Rows that begin with # and hold no values were left out: {listing(left_out)}.")
    if values:
        notes.append(f"Rows that begin with # and hold values were kept: {listing(str(k + 1) for k in values)}.")
    return np.union1d(body, np.array(values, int)), comments


def _without_remarks(grid: Grid, body: np.ndarray, notes: list[str]) -> np.ndarray:
    end = len(body)
    while end > 1 and not grid.filled[body[end - 1], 1:].any() and not is_number(grid.text(body[end - 1], 0)):
        end -= 1
    if end < len(body) and body[end] > body[end - 1] + 1:
        notes.append(f"The text from row {body[end] + 1} on was left out.")
        return body[:end]
    if end < len(body) and grid.filled[body[:end], 1:].any(axis=1).all():
        notes.append(f"Row {body[end] + 1} has only text. It was read as an observation with missing values.")
    return body


def _with_empty(grid: Grid, body: np.ndarray, every: np.ndarray, notes: list[str]) -> np.ndarray:
    """With only one column, an empty row is how a missing value is saved, unless the whole file is double-spaced."""
    empty = np.setdiff1d(every, body, assume_unique=True)
    if not empty.size:
        return body
    numbers = listing(map(str, (empty + 1).tolist()))
    if grid.filled[body].any(axis=0).sum() == 1 and not np.array_equal(every[1::2], body):
        notes.append(f"Empty rows were read as missing values: {numbers}.")
        return every
    notes.append(f"Empty rows were left out: {numbers}. Write NA for a missing value.")
    return body


def _are_row_names(column: Column) -> bool:
    counting = np.array_equal(column.numbers, np.arange(1, len(column.numbers) + 1))
    return counting or (len(set(column.distinct)) == len(column.codes) and not any(map(is_number, column.distinct)))


def _rejoined(cells: list[str]) -> list[str]:
    """In a hand-typed CSV file, the comma of `Y[,1]` has split the heading."""
    headings: list[str] = []
    for cell in cells:
        if headings and re.fullmatch(r"[^\[]++\[[\d,]{0,200}", headings[-1]) and re.fullmatch(r"\d+ *\]?", cell):
            headings[-1] += "," + cell
        else:
            headings.append(cell)
    return headings
