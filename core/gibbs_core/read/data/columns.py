"""Columns of cells as numbers: amounts as they are, dates as days, yes and no as 1 and 0, and other text as codes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data import dates, numerals
from gibbs_core.read.data.factors import coded
from gibbs_core.read.data.file import Allowance, Found
from gibbs_core.read.data.grid import PLAIN, Column
from gibbs_core.read.data.headings import add_columns, is_indexed, name_of
from gibbs_core.read.data.sheet import Sheet
from gibbs_core.read.data.totals import check_labelled, check_unlabelled
from gibbs_core.read.typeset import plain

FEWEST_ROWS_FOR_A_SCALAR = 3
_CURRENCY = re.compile(r"\s?[$€£¥₹₩₽]\s?")
_ERROR = re.compile(r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|WERT!|BEZUG!|#{2,})|Err:\d+|=[A-Z]+[(\d].*")
_ANSWERS = (
    "no/yes n/y f/t false/true nein/ja nee/ja nej/ja non/oui no/si no/sí no/sì não/sim нет/да falsch/wahr faux/vrai"
)
_TRUTHS = [tuple(pair.split("/")) for pair in f"{_ANSWERS} falso/verdadero falso/vero".split()]


def read_columns(sheet: Sheet) -> Found:
    found = Found(notes=list(sheet.notes))
    named = [column for column in sheet.columns if column.heading]

    def check_labels(amounts: list[np.ndarray]) -> None:
        for column in (column for column in sheet.columns if column.used.size):
            check_labelled(column, amounts, lambda row: f"Row {sheet.row_numbers[row]}")

    try:
        values = column_values(named, found, sheet.separator, sheet.decimal)
    except InputError:
        check_labels([])  # 'Total' under a column of numbers is the likelier cause
        raise
    texts = found.labels.keys() | found.units.keys()
    amounts = [a for column, a in zip(named, values, strict=True) if not texts or name_of(column.heading) not in texts]
    check_labels(amounts)
    if named:
        found.notes += check_unlabelled(sheet.columns[0], amounts, sheet.row_numbers)
    for k, column in enumerate(named):
        is_lone = len(column.codes) >= FEWEST_ROWS_FOR_A_SCALAR and column.text(0) and not column.text(1)
        if is_lone and column.holds(lambda word: not word)[1:].all() and not is_indexed(column.heading):
            values[k] = np.array(values[k][0])
            found.notes.append(f"'{column.heading}' has a value only in its first row, so it is a single number.")
    add_columns([(column.heading, a) for column, a in zip(named, values, strict=True)], Allowance(), found)
    return found


def column_values(
    columns: Sequence[Column], found: Found, separator: str, decimal: str = ".", mixed: bool = False
) -> list[np.ndarray]:
    """`decimal` is as in Grid. With `mixed`, a number among text is a label, and no mistake."""
    spelled = [_numerals(column, mixed) for column in columns]
    numeric = [(column, cells) for column, cells in zip(columns, spelled, strict=True) if cells]
    proofs = {}
    if any(mark in cell for _, cells in numeric for cell in cells for mark in ".,"):
        fractions = ((column, np.flatnonzero(column.numbers % 1 > 0)) for column in columns)
        proofs = next(({decimal: (column, int(at[0]))} for column, at in fractions if at.size), {})
    mark = _decimal_mark(numeric, proofs, separator, found.notes)
    values, texts = {}, defaultdict(list)
    for k, (column, cells) in enumerate(zip(columns, spelled, strict=True)):
        if cells is None:
            texts[name_of(column.heading)].append(k)
            continue
        values[k] = column.filled(numerals.values(cells, mark)) if cells else column.numbers
        if "%" in "".join(cells):
            _check_percentages(column, values[k])
            found.notes.append(f"The percentages in '{column.heading}' were divided by 100.")
    if texts and (both := texts.keys() & {name_of(columns[k].heading) for k in values if (values[k] >= -np.inf).any()}):
        raise InputError(f"Some columns of '{min(both)}' are numbers, and others are text.")
    groups = _text_values({name: [columns[k] for k in group] for name, group in texts.items()}, found)
    values |= {k: a for name, group in texts.items() for k, a in zip(group, groups[name], strict=True)}
    return [values[k] for k in range(len(columns))]


def _numerals(column: Column, mixed: bool) -> list[str] | None:
    """The distinct words of a column of numbers, in plain signs and without their currency. None for text."""
    cells = column.distinct
    if not cells:
        return []
    joined = "\0".join(cells)
    if ("#" in joined or "=" in joined or "Err:" in joined) and (
        at := np.flatnonzero(column.holds(_ERROR.fullmatch))
    ).size:
        raise InputError(
            f"{column.where(at[0])} is '{column.text(at[0])[:40]}', which is a spreadsheet's error or formula. "
            "Write its value, or NA for a missing one."
        )
    if joined.count("\0") >= len(cells):
        raise InputError(f"'{column.heading}' is not text: it holds the character U+0000.")
    joined = plain(joined)
    if len({sign.strip() for sign in _CURRENCY.findall(joined)} if "$" in joined or not joined.isascii() else ()) == 1:
        joined = "\0".join(_CURRENCY.sub("", cell) or cell for cell in joined.split("\0"))
    cells = joined.split("\0")
    tests = list(map(numerals.is_number, numerals.samples(cells)))
    if all(tests):
        return cells
    kinds = [np.nan if cell in numerals.MISSING else any(tests) and numerals.is_number(cell) for cell in cells]
    each = np.where(column.codes == PLAIN, 1, column.filled(np.array(kinds, float)))
    is_word, is_number = each == 0, each == 1
    if mixed or not is_number.any():
        return None
    word, number = int(is_word.argmax()), int(is_number.argmax())
    if is_word.sum() > is_number.sum():
        raise InputError(
            f"{column.where(number)} is {column.text(number)}, but other cells are text, such as "
            f"'{column.text(word)[:40]}'. Make the column all numbers or all text, with NA for a missing value."
        )
    raise InputError(
        f"{column.where(word)} is '{column.text(word)[:40]}', which is not a number. "
        "Write a plain number, or NA for a missing value."
    )


def _check_percentages(column: Column, values: np.ndarray) -> None:
    if (bare := np.flatnonzero(~column.holds(lambda word: "%" in word) & (np.abs(values) > 1))).size:
        raise InputError(
            f"{column.where(bare[0])} is {column.text(bare[0])}, but other cells are percentages. Add its % sign."
        )


def _text_values(arrays: dict[str, list[Column]], found: Found) -> dict[str, list[np.ndarray]]:
    """The columns of one array share their codes, and all dates share their origin, so that they can be subtracted."""
    columns = {name: [_as_words(column) for column in group] for name, group in arrays.items()}
    meanings: dict[str, dict[str, float]] = {}
    moments: dict[str, tuple[list[str], np.ndarray]] = {}
    for name, group in columns.items():
        words = list(
            dict.fromkeys(word for column in group for word in column.distinct if word not in numerals.MISSING)
        )
        folded = {word.casefold() for word in words[:10]}
        if len(words) < 10 and (truth := next((pair for pair in _TRUTHS if folded <= {*pair}), None)):
            meanings[name] = {word: truth.index(word.casefold()) for word in words}
            found.units[name] = "1 for {1} and 0 for {0}".format(*(w.upper() if len(w) == 1 else w for w in truth))
        elif len(readings := dates.readings(words)) == 1:
            moments[name] = words, readings[0]
        else:
            codes, levels = coded(words)
            meanings[name] = dict(zip(words, codes.tolist(), strict=True))
            found.label(name, levels)
    origin = max(min((int(seconds.min() // dates.DAY) for _, seconds in moments.values()), default=1), 1)
    for name, (words, seconds) in moments.items():
        meanings[name] = dict(zip(words, ((seconds - origin * dates.DAY) / dates.DAY).tolist(), strict=True))
        found.units[name] = f"days since {date.fromordinal(origin)}"
    found.notes += [f"'{name}' was read as {found.units[name]}." for name in columns if name in found.units]
    return {
        name: [
            column.filled(np.array([meanings[name].get(word, np.nan) for word in column.distinct])) for column in group
        ]
        for name, group in columns.items()
    }


def _as_words(column: Column) -> Column:
    """Its numbers become labels too."""
    if not (at := np.flatnonzero(column.codes == PLAIN)).size:
        return column
    _, first, back = np.unique(column.numbers[at], return_index=True, return_inverse=True)
    codes = column.codes.copy()
    codes[at] = len(column.words) + back
    return Column(column.numbers, codes, [*column.words, *map(column.text, at[first])], column.heading, column.where)


def _decimal_mark(
    numeric: list[tuple[Column, list[str]]], known: dict[str, tuple[Column, int]], separator: str, notes: list[str]
) -> str:
    """The cells together decide, since 1,234 alone is a count in London and a decimal in Paris."""

    def where(cell: str) -> str:
        for column, spelled in numeric:
            if cell in spelled:
                return column.where(int(np.argmax(column.codes == column.used[spelled.index(cell)])))
        column, position = next(iter(known.values()))
        return column.where(position)

    cells = numerals.samples([cell for _, spelled in numeric for cell in spelled] or [""])
    proofs = numerals.decimal_marks(cells, plain_points=separator == ",")
    proofs |= {mark: column.text(position).replace(".", mark) for mark, (column, position) in known.items()}
    if len(proofs) > 1:
        raise InputError(
            f"{where(proofs[','])} is {proofs[',']}, with a decimal comma. {where(proofs['.'])} is {proofs['.']}. "
            "Use one decimal mark throughout."
        )
    decimal = next(iter(proofs), ".")
    doubtful = list(filter(numerals.is_ambiguous, cells))
    for cell in doubtful:
        if not proofs and ("," in cell or separator == ";"):
            raise numerals.ambiguity(cell, where(cell))
    if doubtful and not proofs:
        notes.append(f"The point in {doubtful[0]} was read as a decimal point.")
    elif grouped := [cell for cell in doubtful if decimal not in cell]:
        notes.append(
            f"{grouped[0]} was read as {re.sub('[.,]', '', grouped[0])}, "
            f"since {proofs[decimal]} shows the decimal mark."
        )
    return decimal
