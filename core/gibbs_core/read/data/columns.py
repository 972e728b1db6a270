"""The columns of a sheet as numbers."""

from __future__ import annotations

import re

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data import numerals
from gibbs_core.read.data.factors import coded
from gibbs_core.read.data.file import Allowance, Found
from gibbs_core.read.data.headings import add_columns, is_indexed
from gibbs_core.read.data.sheet import Sheet

FEWEST_ROWS_FOR_A_SCALAR = 3
_MONEY = re.compile(r"[-(]?[$€£¥]\s?-?[\d.,\s]+\)?|-?[\d.,\s]+[$€£¥]")


def read_columns(sheet: Sheet) -> Found:
    found = Found(notes=list(sheet.notes))
    samples = [_numeric_samples(sheet, heading, cells) for heading, cells in sheet.columns]
    decimal = _decimal_mark(sheet, samples, found.notes)
    columns = []
    for (heading, cells), sample in zip(sheet.columns, samples, strict=True):
        if sample:
            column = numerals.values(cells, decimal)
            if any(cell.endswith("%") for cell in sample):
                found.notes.append(f"The percentages in '{heading}' were divided by 100.")
        else:
            column, note = coded(heading, [None if cell in ("", "NA") else cell for cell in cells])
            found.notes.append(note)
        if len(cells) >= FEWEST_ROWS_FOR_A_SCALAR and cells[0] and not any(cells[1:]) and not is_indexed(heading):
            column = np.array(column[0])
            found.notes.append(f"'{heading}' has a value only in its first row, so it is a single number.")
        columns.append((heading, column))
    add_columns(columns, Allowance(), found)
    return found


def _numeric_samples(sheet: Sheet, heading: str, cells: list[str]) -> list[str]:
    """Cells that stand for a column of numbers, or none for a column of text."""
    sample = numerals.samples(cells)
    if all(map(numerals.is_number, sample)):
        return sample
    filled = [cell for cell in cells if cell not in numerals.MISSING]
    words = [cell for cell in filled if not numerals.is_number(cell)]
    if 2 * len(words) > len(filled) and not all(map(_MONEY.fullmatch, words)):
        numbers = (cell for cell in filled if numerals.is_number(cell))
        if (number := next(numbers, None)) is None:
            return []
        raise InputError(
            f"{sheet.where(heading, cells, number)} is {number}, but other cells are text, such as "
            f"'{words[0][:40]}'. Make the column all numbers or all text, with NA for a missing value."
        )
    raise InputError(
        f"{sheet.where(heading, cells, words[0])} is '{words[0][:40]}', which is not a number. "
        "Write a plain number, or NA for a missing value."
    )


def _decimal_mark(sheet: Sheet, samples: list[list[str]], notes: list[str]) -> str:
    """The cells together decide, since 1,234 alone is a count in London and a decimal in Paris."""

    def where(cell: str) -> str:
        heading, cells = next(c for c, s in zip(sheet.columns, samples, strict=True) if cell in s)
        return sheet.where(heading, cells, cell)

    cells = numerals.samples([cell for sample in samples for cell in sample] or [""])
    proofs = numerals.decimal_marks(cells, plain_points=sheet.separator == ",")
    if len(proofs) > 1:
        raise InputError(
            f"{where(proofs[','])} is {proofs[',']} and r{where(proofs['.'])[1:]} is {proofs['.']}. "
            "Use one decimal mark throughout."
        )
    decimal = next(iter(proofs), ".")
    doubtful = list(filter(numerals.is_ambiguous, cells))
    for cell in doubtful:
        if not proofs and ("," in cell or sheet.separator == ";"):
            raise numerals.ambiguity(cell, where(cell))
    if doubtful and not proofs:
        notes.append(f"The point in {doubtful[0]} was read as a decimal point.")
    elif grouped := [cell for cell in doubtful if decimal not in cell]:
        notes.append(
            f"{grouped[0]} was read as {re.sub('[.,]', '', grouped[0])}, "
            f"since {proofs[decimal]} shows the decimal mark."
        )
    return decimal
