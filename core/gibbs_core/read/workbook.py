"""Rows of text cells from an .xlsx workbook."""

from __future__ import annotations

import io
import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.utils import range_boundaries

from gibbs_core.errors import InputError, listing
from gibbs_core.read.cells import Rows, check_cells
from gibbs_core.read.text import MOST_BYTES, read_bytes

MOST_UNPACKED = 3 * MOST_BYTES
_ITEM = re.compile(rb"<(?:\w++:)?+(?:c|si)[\s>/]")
_UNREAD = re.compile(r"xl/(?:media|pivotCache|externalLinks)/")
_PIECE = 1 << 20


def workbook_cells(path: Path, notes: list[str]) -> Rows:
    """The first visible sheet that holds a table. Formulas give the values that were saved with them."""
    content = io.BytesIO(read_bytes(path))
    try:
        archive = zipfile.ZipFile(content)
        _check_size(archive)
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
        # Programs that cannot work a formula out store 0 for it, and ask Excel to do the work.
        unworked = "xl/workbook.xml" in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        read: list[tuple[Any, Rows, list[str]]] = []
        for sheet in sheets:
            rows = _rows(sheet, sum(len(row) + 1 for _, earlier, _ in read for row in earlier))
            read.append((sheet, rows, _merged_ranges(archive.open(sheet._worksheet_path), sheet.title, unworked)))
            if sum(sum(map(bool, row)) > 1 for row in rows) > 1 or sum(_is_number("".join(row)) for row in rows) > 2:
                break
        else:
            read = sorted(read, key=lambda one: not any(map(any, one[1])))[:1]
        sheet, rows, merged = read[-1]
        filled = _fill_merged(rows, merged)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways, in zipfile, the XML parser or openpyxl
        raise InputError(f"This is not a workbook that can be read ({error}). Save it again as .xlsx.") from None
    if len(sheets) > 1:
        notes.append(f"Of the workbook's {len(sheets)} sheets, '{sheet.title}' was read.")
    if filled:
        notes.append(f"The value of a merged cell was repeated throughout it: {listing(filled)}.")
    return rows


def _check_size(archive: zipfile.ZipFile) -> None:
    """Before openpyxl sees it, which takes a hundred times as long and keeps much of it in memory."""
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > MOST_UNPACKED or any(
        part.file_size > 5 * _PIECE + 100 * part.compress_size for part in parts
    ):
        raise InputError(
            f"A workbook may unpack to at most {MOST_UNPACKED // 10**6} MB, and to 100 times its size. "
            "Save the sheet as CSV."
        )
    for part in (part for part in parts if part.file_size > 5 * _PIECE and not _UNREAD.match(part.filename)):
        items = tags = 0
        with archive.open(part) as xml:
            while piece := xml.read(_PIECE):
                items, tags = items + len(_ITEM.findall(piece)), tags + piece.count(b"<")
                check_cells(max(items, (tags - 8 * items) * 4))


def _rows(sheet: Any, cells: int) -> Rows:
    sheet.reset_dimensions()
    rows = []
    for row in sheet.iter_rows():
        check_cells(cells := cells + (len(row) or 1))
        if wrong := next((cell for cell in row if cell.data_type == "e" and cell.value != "#N/A"), None):
            raise InputError(
                f"Cell {wrong.coordinate} of '{sheet.title}' holds the error {wrong.value}. "
                "Put it right, or write NA for a missing value."
            )
        rows.append(["" if cell.value is None else str(cell.value).strip().removesuffix(" 00:00:00") for cell in row])
    return rows


def _merged_ranges(xml: Any, title: str, unworked: bool) -> list[str]:
    """Also refuses a formula with no value. openpyxl tells of neither without loading the whole workbook."""
    merged = []
    for _, element in iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            merged.append(element.attrib["ref"])
        elif tag == "row":
            element.clear()
        elif tag == "c" and len(element) and element[0].tag.endswith("}f"):
            value = element.findtext("{*}v")
            if value is None or (not value and element.get("t") != "str") or (unworked and value == "0"):
                raise InputError(
                    f"Cell {element.get('r', '')} of '{title}' is a formula with no stored value. "
                    "Open the workbook in a spreadsheet program and save it, so that its formulas are worked out."
                )
    return merged


def _fill_merged(rows: Rows, ranges: list[str]) -> list[str]:
    """A merged cell shows its value in each of its rows. Text across columns is a title, and stays in the first."""
    filled, cells = [], 0
    used = [any(row) for row in rows]
    for name in ranges:
        left, top, right, bottom = range_boundaries(name)
        if not (value := "".join(rows[top - 1][left - 1 : left]) if top <= len(rows) else ""):
            continue
        right = right if _is_number(value) and any(rows[top - 1][: left - 1]) else left
        spanned = [rows[k] for k in range(top - 1, min(bottom, len(rows))) if used[k]]
        check_cells(cells := cells + len(spanned) * (right - left + 1))
        for row in spanned:
            row += [""] * (right - len(row))
            row[left - 1 : right] = [value] * (right - left + 1)
        if len(spanned) > 1 or right > left:
            filled.append(name)
    return filled


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", cell))
