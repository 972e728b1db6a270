"""Rows of text cells, from a spreadsheet file or from pasted text."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from pathlib import Path

from gibbs_core.errors import InputError
from gibbs_core.read.text import MOST_BYTES, read_bytes, read_text

Rows = list[list[str]]
MOST_CELLS = 2_000_000
_TOO_MANY = f"A sheet may have at most {MOST_CELLS:,} cells."
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![-+\d.\s]*$)")


def read_cells(path: Path) -> Rows:
    return _workbook_cells(path) if path.suffix.lower() == ".xlsx" else split_cells(read_text(path))


def split_cells(text: str, separator: str | None = None) -> Rows:
    """Unless told, split at whichever of tab, semicolon, bar and comma divides the most lines."""
    if separator:
        return _split(text, separator)
    declared = re.match(r"sep=(.)\n", text)
    if declared:
        return [[], *_split(text[declared.end() :], declared[1])]
    sample = text[:20_000]
    separator = max("\t;|,", key=lambda s: sum(len(row) > 1 for row in _split(sample, s)))
    if separator not in sample:
        return [re.split(r"\s{2,}" if "  " in line.strip() else r"\s", line.strip()) for line in text.split("\n")]
    return _split(text, separator)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A leading apostrophe keeps it text."""
    return "'" + cell if _FORMULA.match(cell) else cell


def join_cells(rows: Rows, separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _split(text: str, separator: str) -> Rows:
    if text.count(separator) > MOST_CELLS:
        raise InputError(_TOO_MANY)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [[_unguarded(cell.strip()) for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read as a row of cells: {error}.") from None


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _workbook_cells(path: Path) -> Rows:
    """The first visible sheet that holds a table. Formulas give the values that were saved with them."""
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > 4 * MOST_BYTES:
            raise InputError(_TOO_MANY)
        sheets: list[Rows] = []
        cells = 0
        for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()
            sheets.append([])
            for row in sheet.iter_rows(values_only=True):
                if (cells := cells + len(row) + 1) > MOST_CELLS:
                    raise InputError(_TOO_MANY)
                sheets[-1].append(["" if cell is None else str(cell).strip() for cell in row])
            if sum(sum(map(bool, row)) > 1 for row in sheets[-1]) > 1:
                return sheets[-1]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways, in zipfile, the XML parser or openpyxl
        raise InputError(f"This is not a workbook that can be read ({error}). Save it again as .xlsx.") from None
    return sheets[0] if sheets else []
