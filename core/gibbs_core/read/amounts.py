"""Probabilities, percentages and counts, as spreadsheets in any locale write them."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError

_SPACERS = re.compile(r"(?<=\d)[\s'’](?=\d{3})|\s")
_NARROW = str.maketrans("０１２３４５６７８９．，％／＋－−", "0123456789.,%/+--")  # as typed on an East Asian keyboard
_AMOUNT = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?(/\d+|%)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a count in London and a decimal in Paris


@lru_cache(maxsize=4096)  # each cell is looked at several times, and many are alike
def _plain(cell: str) -> str:
    return _SPACERS.sub("", cell.translate(_NARROW)).lstrip("'")


def is_amount(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(_plain(cell)))


class Amounts:
    """Reads the cells of one table. The cells together decide which mark is the decimal point."""

    def __init__(self, cells: list[str]) -> None:
        cells = list(dict.fromkeys(cells))
        self._known: dict[str, float] = {}
        digits = [re.sub(r"[eE/%].*|^[-+]", "", _plain(cell)) for cell in cells if is_amount(cell)]
        decimals = {mark for number in digits if (mark := decimal_mark(number))}
        if len(decimals) > 1:
            comma, point = (next(d for d in digits if decimal_mark(d) == mark) for mark in ",.")
            raise InputError(f"The cells mix two decimal marks, as in {comma} and {point}. Use one.")
        self.doubt = not decimals and any(number.isdigit() and int(number[:9]) for number in digits)
        self.decimal = decimals.pop() if decimals else "," if any("," in d for d in digits) else "."
        self.percentages = any("%" in _plain(cell) for cell in cells)

    def value(self, cell: str, where: str) -> float:
        if cell not in self._known:
            self._known[cell] = self._read(cell, where)
        return self._known[cell]

    def _read(self, cell: str, where: str) -> float:
        if not cell:
            raise InputError(f"{where} is empty. Write 0 for a combination that cannot occur.")
        text = _plain(cell)
        if not is_amount(cell):
            raise InputError(f"{where} is '{cell[:40]}', which is not a number.")
        if self.doubt and _EITHER_WAY.fullmatch(text):
            raise InputError(
                f"{where} is {cell}, which may be a count or a decimal. "
                f"Write {re.sub('[.,]', '', text)} for the one, or {text}0 for the other."
            )
        thousands = "," if self.decimal == "." else "."
        number, _, below = text.rstrip("%").replace(thousands, "").replace(",", ".").partition("/")
        try:
            value = float(number) / float(below or 1)
        except (ValueError, ZeroDivisionError):
            raise InputError(f"{where} is '{cell[:40]}', which is not a number.") from None
        if value < 0:
            raise InputError(f"{where} is {cell}. A probability or a count cannot be negative.")
        if not value < 1e300:
            raise InputError(f"{where} is too large.")
        if self.percentages and "%" not in text and value > 1:
            raise InputError(f"{where} is {cell}, but other cells are percentages. Add its % sign.")
        return value / 100 if text.endswith("%") else value

    def check_total(self, total: str, cells: list[str], what: str) -> None:
        """A total may differ from its cells by as much as their rounding explains."""
        if not total:
            return
        stated = self.value(total, f"{what} have a total that")
        added = math.fsum(self.value(cell, what) for cell in cells)
        steps = [self._last_place(_plain(cell)) for cell in (*cells, total)]
        step = min((s for s in steps if s), default=0.0)
        if abs(stated - added) > step * min(len(steps) / 2, 1 + math.sqrt(len(cells))) + 1e-9 * added:
            scale, unit = (100, "%") if "%" in _plain(total) else (1, "")
            raise InputError(f"{what} add up to {figure(added * scale, 10)}{unit}, but their total says {total}.")

    def _last_place(self, cell: str) -> float:
        decimals = re.search(rf"[{self.decimal}](\d+)", cell)
        step = 10.0 ** -len(decimals[1]) if decimals else float("%" in cell)
        return step / 100 if "%" in cell else step


def decimal_mark(number: str) -> str:
    """The decimal mark that this number proves, if it proves one."""
    marks = re.findall("[.,]", number)
    if not marks or _EITHER_WAY.fullmatch(number):
        return ""
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    return marks[-1]
