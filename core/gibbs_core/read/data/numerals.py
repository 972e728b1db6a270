"""The numbers in a sheet's cells, in any locale."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
from fastnumbers import try_array

from gibbs_core.errors import InputError
from gibbs_core.read.amounts import decimal_mark

MISSING = frozenset(
    ["", ".", "NA", "N/A", "N/a", "n/a", "n.a.", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "Null", "null"]
)
_WORDS = {
    **dict.fromkeys(MISSING, np.nan),
    **dict.fromkeys(["TRUE", "True", "true"], 1.0),
    **dict.fromkeys(["FALSE", "False", "false"], 0.0),
    **dict.fromkeys(["Inf", "inf", "Infinity"], np.inf),
    **dict.fromkeys(["-Inf", "-inf", "-Infinity"], -np.inf),
}
_NUMERAL = re.compile(
    r"'?[-+]?(?:\d++(?:[.,]\d*+)?|[.,]\d++"
    r"|[1-9]\d{0,2}(?P<group>[.,\s'’])(?:\d\d(?=,\d),)*\d{3}(?>(?P=group)\d{3})*+(?:(?!(?P=group))[.,]\d++)?)"
    r"(?:[eE][-+]?\d++)?(?:\s?%)?"
)
_EITHER_WAY = re.compile(r"'?[-+]?[1-9]\d{0,2}[.,]\d{3}(?:\s?%)?")
_SPACERS = re.compile(r"[\s'’%]")
_FORM = str.maketrans("23456789", "11111111")


def plain_numbers(cells: list[str]) -> np.ndarray:
    """NaN for each cell that is not written as Python writes a number. The cells must be ASCII, or Ⅳ would be 4."""
    return try_array(cells, on_fail=np.nan)


def is_number(cell: str) -> bool:
    """Whether the cell is a number, a logical value or a missing one."""
    return cell in _WORDS or bool(_NUMERAL.fullmatch(cell))


def samples(cells: list[str]) -> list[str]:
    """One cell of each pattern of digits and signs, so that a million cells need few checks."""
    forms = "\n".join(cells).translate(_FORM).split("\n")
    return list(dict(zip(forms if len(forms) == len(cells) else cells, cells, strict=True)).values())


def is_ambiguous(cell: str) -> bool:
    return bool(_EITHER_WAY.fullmatch(cell))


def decimal_marks(cells: Iterable[str], plain_points: bool) -> dict[str, str]:
    """Each decimal mark that the cells prove, with a cell that proves it."""
    proofs: dict[str, str] = {}
    for cell in cells:
        if is_ambiguous(cell):
            if plain_points and "." in cell:
                proofs.setdefault(".", cell)
        elif "." in cell or "," in cell:
            digits = re.sub(r"[^\d.,].*", "", _SPACERS.sub("", cell).lstrip("-+"))
            proofs.setdefault(decimal_mark(digits) or ("," if "," in digits else "."), cell)
    return proofs


def ambiguity(cell: str, where: str) -> InputError:
    return InputError(
        f"{where} is {cell}, which may be a whole number or a decimal. "
        f"Write {re.sub('[.,]', '', cell)} for the one, or {cell.rstrip('% ')}0 for the other."
    )


def values(cells: list[str], decimal: str) -> np.ndarray:
    """Every cell must be one that `is_number` accepts."""
    text = "\0".join(cells).replace("," if decimal == "." else ".", "").replace(",", ".")
    plain = _SPACERS.sub("", text).split("\0")
    numbers = np.array([_WORDS[cell] if cell in _WORDS else float(cell) for cell in plain])
    if "%" in text:
        numbers[[cell.endswith("%") for cell in cells]] /= 100
    return numbers
