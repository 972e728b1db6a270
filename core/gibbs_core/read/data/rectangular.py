"""WinBUGS's rectangular format: headings such as `x[] Y[,1] Y[,2]`, rows of numbers, and END."""

from __future__ import annotations

import re

import numpy as np

from gibbs_core.read.data.file import Allowance, Found
from gibbs_core.read.data.headings import add_columns
from gibbs_core.read.data.scanner import NAME, NUMBER, Scanner

HEADING = re.compile(rf"{NAME}[ \t]*+\[\s*+(?>,\s*+\d{{1,9}}\s*+)*+\]")
_LINE = re.compile(r"([^#\n]*+)[^\n]*+\n?")
_END = re.compile(r"\nEND\b")
_PIECE = 1 << 18
_CELLS = re.compile(rf"(?>\s*+(?:[-+]?{NUMBER}|NA)(?!\S))*+\s*+")


def read_rectangle(scanner: Scanner, allowance: Allowance, found: Found) -> None:
    start = scanner.start
    headings = []
    while heading := HEADING.match(scanner.text, scanner.start):
        headings.append(heading[0])
        scanner.move_to(heading.end())
    end = _END.search(scanner.text, scanner.start)
    stop, counted = end.start() if end else len(scanner.text), Allowance()
    for at in range(scanner.start, stop, _PIECE):
        counted.take(len(scanner.text[at : min(at + _PIECE, stop)].split()) - 1)
    found.winbugs = True
    words = _rows(scanner, len(headings), found)
    if not words:
        raise scanner.error("There are no rows of numbers under these headings.", start)
    table = np.array(words, float).reshape(-1, len(headings))
    with scanner.blaming(start):
        add_columns(list(zip(headings, table.T, strict=True)), allowance, found)


def _rows(scanner: Scanner, width: int, found: Found) -> list[str]:
    """A long row may run over several lines, but each row starts on a new one."""
    text = scanner.text
    words: list[str] = []
    row_start, row_opening, filled, end = scanner.start, 0, 0, len(text)
    for line in _LINE.finditer(text, scanner.start):
        cells = _CELLS.match(text, line.start(), line.end(1))
        assert cells
        row = cells[0].replace("NA", "nan").split()
        if not filled:
            row_start, row_opening = line.start(), len(row)
        words += row
        filled += len(row)
        if cells.end() < line.end(1):
            word = text[cells.end() : line.end(1)].split()[0]
            if word.upper() != "END":
                raise scanner.error(f"Expected a number, NA or END, but found '{word[:40]}'.", cells.end())
            end = cells.end() + len(word)
            break
        if filled > width:
            break
        filled %= width
    else:
        found.notes.append("The table has no END, so it was read to the end of the file.")
    if filled not in (0, width):
        raise scanner.error(f"There are {width} headings, but this row has {row_opening}.", row_start)
    scanner.move_to(end)
    return words
