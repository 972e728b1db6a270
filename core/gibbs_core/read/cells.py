"""Rows of text cells, from a spreadsheet file or from pasted text."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path

from gibbs_core.errors import InputError
from gibbs_core.read.text import read_text

Rows = list[list[str]]
MOST_CELLS = 2_000_000
SAMPLE = 20_000  # characters that show how a text is laid out
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![-+\d.\s]*$)")


def read_cells(path: Path, notes: list[str] | None = None) -> Rows:
    if path.suffix.lower() != ".xlsx":
        return split_cells(read_text(path, notes))
    from gibbs_core.read.workbook import workbook_cells

    return workbook_cells(path, [] if notes is None else notes)


def check_cells(count: int, spare: int = MOST_CELLS // 10) -> None:
    """`spare` allows for the headings and titles, until they are known."""
    if count > MOST_CELLS + spare:
        raise InputError(f"A sheet may have at most {MOST_CELLS:,} cells.")


def split_cells(text: str, separator: str | None = None) -> Rows:
    check_cells(text.count("\n"))
    if not separator:
        text, separator = separated(text)
    if separator:
        return _split(text, separator)
    check_cells(text.count(" "))
    return [re.split(r"\s{2,}" if "  " in line.strip() else r"\s", line.strip()) for line in text.split("\n")]


def separated(text: str) -> tuple[str, str]:
    """The text without Excel's `sep=;`, and whichever of tab, semicolon, bar and comma divides the most lines."""
    if declared := re.match(r"sep=(.)\n", text):
        return text[declared.end(1) :], declared[1]
    sample = text[:SAMPLE]
    marks = [mark for mark in "\t;|," if mark in sample]
    if len(marks) == 1:
        return text, marks[0]
    return text, max(marks, key=lambda mark: sum(len(row) > 1 for row in _split(sample, mark)), default="")


def is_comment(row: list[str]) -> bool:
    """A label may begin with # too, but then there are numbers beside it."""
    return row[0].startswith("# ") and not any(re.fullmatch(r"[-+−]?[\d.,/ ]+([eE][-+]?\d+|%)?", c) for c in row[1:])


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A leading apostrophe keeps it text."""
    return "'" + cell if _FORMULA.match(cell) else cell


def join_cells(rows: Rows, separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _split(text: str, separator: str) -> Rows:
    check_cells(text.count(separator))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [[unguarded(cell.strip()) for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read as a row of cells: {error}.") from None


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
