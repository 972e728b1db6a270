"""Joint tables, in two-way or long form, from rows of cells."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.model.table import Table
from gibbs_core.read.amounts import Amounts, is_amount
from gibbs_core.read.cells import Rows, is_comment
from gibbs_core.read.summaries import STATISTICS, is_summary, kind_of
from gibbs_core.read.typeset import visible

MOST_TABLE_CELLS = 1_000_000
MOST_TABLE_VARIABLES = 20
MOST_LABELS = 1_000

_WEIGHT_HEADINGS = {"p", "prob", "probability", "count", "n", "freq", "frequency", "weight"}
_TOTAL = re.compile(
    r"((row|col|column|grand) )?(totals?|sums?)|marginal|margin|(p|pr|f)[ _]?\w?\(.+\)|Σ|∑|合計|合计|總計|总计|"
    r"gesamt|summe|итого",
    re.I,
)
Numbered = list[tuple[int, list[str]]]


def read_table(rows: Rows, pinned: bool = False) -> Table:
    """`pinned` is as in Source."""
    if pinned:
        rows = [[] if row and row[0].startswith("# ") else row for row in rows]
    else:
        rows = [row if "".join(row).isascii() else [normalize("NFC", visible(cell)) for cell in row] for row in rows]
    (line, header), *body = _block(rows)
    weights = [k for k, heading in enumerate(header) if heading.casefold() in _WEIGHT_HEADINGS]
    if len(weights) == 1 and weights[0] < len(header) - 1 and not all(map(is_amount, body[0][1][1:])):
        if weights[0]:
            raise InputError(
                f"Row {line}: the column '{header[weights[0]]}' must be the last. Move or remove those after it."
            )
        header, body = [*header[1:], header[0]], [(n, [*row[1:], row[0]]) for n, row in body]
    last = header[-1].casefold()
    two_way = re.search(r"[/\\]", header[0]) and len(header) > 2 and is_amount(body[0][1][1])
    is_long = (last in _WEIGHT_HEADINGS or _is_joint(last, header[:-1])) and header[0] and not two_way
    table = _long(header, body) if is_long else _two_way(header, body)
    for name in table.names:
        if not name:
            raise InputError(f"Row {line}: a column has no heading.")
        if table.names.count(name) > 1:
            raise InputError(f"Row {line}: two variables are named '{name}'.")
    if not table.weights.any():
        raise InputError("Every cell is zero, so the table is no distribution.")
    for axis in () if pinned else range(len(table.names)):
        _check_labels(table.labels[axis], table.names[axis], lambda label: normalize("NFKC", label).rstrip(".\0"))
        _check_summaries(table.names[axis], table.labels[axis], np.moveaxis(table.weights, axis, 0))
    return table


def _is_joint(heading: str, names: Sequence[str]) -> bool:
    """As in p(a, b, c), over the other columns. A margin's heading, p(a), leaves some out."""
    found = re.fullmatch(r"(?:p|pr|prob|f)\s*\((.+)\)", heading)
    return found is not None and sorted(map(str.strip, found[1].split(","))) == sorted(map(str.casefold, names))


def _check_summaries(name: str, labels: tuple[str, ...], weights: np.ndarray) -> None:
    """No label may stand for a total or a mean of the others, wherever it is and whatever it is called."""
    weights = weights.reshape(len(labels), -1) / weights.max()
    kinds = list(map(kind_of, labels))
    others = np.array([not kind for kind in kinds])
    for k, (label, kind) in enumerate(zip(labels, kinds, strict=True)):
        at_edge = not others[:k].any() or not others[k:].any()
        if kind and others.sum() > 1 and (at_edge or kind == "sum" or is_summary(label)):
            rests = [weights[others], weights[:k][others[:k]]]  # the second is for a subtotal
            is_wrong = any(
                len(rest) > 1
                and np.allclose(STATISTICS[kind](rest, axis=0), weights[k], rtol=0.02 if kind == "sum" else 1e-3)
                for rest in rests
            ) or (is_summary(label) and (kind != "sum" or (weights[k] >= weights[others]).all()))
            # In a table of equal cells, each row is the mean of the others.
            is_wrong &= bool(kind == "sum" or is_summary(label) or np.ptp(weights[others], axis=0).any())
        elif k in (0, len(labels) - 1) and len(labels) > 3 and weights.shape[1] > 1:
            # Where the variables are independent, one such sum by chance makes all the others.
            rest = np.delete(weights, k, axis=0)
            is_wrong = np.allclose(rest.sum(axis=0), weights[k], atol=0) and np.linalg.matrix_rank(rest, 1e-6) > 1
        else:
            continue
        if is_wrong and weights[k].any():
            raise InputError(
                f"The cells where {name} is '{label}' look like the {kind or 'sum'} of others. Delete them. If they "
                f"are cells like the rest, {'give them another label' if kind else 'move them away from the edge'}."
            )


def _block(rows: Rows) -> Numbered:
    """The table's own rows and columns, without titles, notes, comments and empty rows or columns."""
    filled = [(n, row) for n, row in enumerate(rows, 1) if any(row) and not is_comment(row)]
    if len(filled) > MOST_TABLE_CELLS + MOST_LABELS:
        raise InputError(f"A table may have at most {MOST_TABLE_CELLS:,} cells.")
    data = [i for i, (_, row) in enumerate(filled) if sum(map(bool, row)) > 1 and any(map(is_amount, row))]
    wide = [i for i, (_, row) in enumerate(filled) if sum(map(bool, row)) > 1]
    if not data or len(wide) < 2:
        raise InputError("No table was found. It needs a row of headings, then rows of labels and numbers.")
    # A title may spill into a second cell, but is still shorter than the rows of numbers.
    width = Counter(_width(filled[i][1]) for i in data).most_common(1)[0][0]
    first = next((i for i in wide[:-1] if _width(filled[i][1]) >= width - 1 and _width(filled[i][1]) > 2), wide[0])
    block = filled[first : wide[-1] + 1]
    used = sorted({k for _, row in block for k, cell in enumerate(row) if cell})
    if len(used) * len(block) > 4 * MOST_TABLE_CELLS:
        raise InputError(f"A table may have at most {MOST_TABLE_CELLS:,} cells.")
    return [(n, [row[k] if k < len(row) else "" for k in used]) for n, row in block]


def _width(row: list[str]) -> int:
    return max(k for k, cell in enumerate(row) if cell) + 1


def _check_size(labels: list[list[str]]) -> None:
    if len(labels) > MOST_TABLE_VARIABLES:
        raise InputError(f"A table may have at most {MOST_TABLE_VARIABLES} variables.")
    if max(map(len, labels)) > MOST_LABELS:
        raise InputError(f"A variable may have at most {MOST_LABELS:,} labels.")
    if math.prod(map(len, labels)) > MOST_TABLE_CELLS:
        raise InputError(f"A table may have at most {MOST_TABLE_CELLS:,} cells.")


def _long(header: list[str], body: Numbered) -> Table:
    amounts = Amounts([row[-1] for _, row in body])
    names = header[:-1]
    spellings: list[dict[str, int]] = [{} for _ in names]
    cells: dict[tuple[int, ...], tuple[int, float]] = {}
    for line, row in body:
        where = f"Row {line} ({', '.join(filter(None, row[:-1]))})"
        if line == body[-1][0] and cells and all(not cell or _TOTAL.fullmatch(cell) for cell in row[:-1]):
            amounts.check_total(row[-1], [r[-1] for _, r in body[:-1]], f"Row {line}: the rows")
            break
        if "" in row[:-1]:
            raise InputError(f"{where} has no label for {names[row.index('')]}.")
        key = tuple(known.setdefault(label, len(known)) for known, label in zip(spellings, row, strict=False))
        if key in cells:
            raise InputError(f"{where} repeats row {cells[key][0]}. Give each combination once.")
        cells[key] = line, amounts.value(row[-1], where)
    labels = [list(known) for known in spellings]
    _check_size(labels)
    for name, known in zip(names, labels, strict=True):
        # In long form, labels that differ only in letter case are more likely a slip than two labels.
        _check_labels(known, name, lambda label: label.casefold() if len(label) > 2 else label)
    weights = np.zeros([len(known) for known in labels])
    for key, (_, weight) in cells.items():
        weights[key] = weight
    return Table(tuple(names), tuple(map(tuple, labels)), weights)


def _two_way(header: list[str], body: Numbered) -> Table:
    corner = [name.strip() for name in re.split(r"[/\\]", header[0], maxsplit=1)]
    row_name, column_name = corner[0] or "row", corner[-1] if len(corner) > 1 and corner[1] else "column"
    columns, rows = header[1:], [row[0] for _, row in body]
    _check_size([columns[:-1] or columns, rows[:-1] or rows])
    grid = [row[1:] for _, row in body]
    amounts = Amounts([cell for row in grid for cell in row])
    has_row_totals = len(columns) > 1 and _is_total(columns[-1])
    has_column_totals = len(rows) > 1 and _is_total(rows[-1])
    height, width = len(rows) - has_column_totals, len(columns) - has_row_totals
    _check_labels(columns[:width], column_name)
    if "" in rows[:height]:
        raise InputError(f"Row {body[rows.index('')][0]} has no label for {row_name} in its first column.")
    _check_labels(rows[:height], row_name)
    weights = np.array(
        [
            [
                amounts.value(cell, f"The cell in row {label}, column {column}")
                for column, cell in zip(columns[:width], row, strict=False)
            ]
            for label, row in zip(rows[:height], grid, strict=False)
        ]
    )
    if (
        min(weights.shape) > 2
        and not (has_row_totals or has_column_totals)
        and all(np.allclose(w[:-1].sum(axis=0), w[-1]) for w in (weights, weights.T))
    ):
        raise InputError(
            f"Row {rows[-1]} and column {columns[-1]} equal the sums of the others. If they are totals, label them "
            "'total'. If not, move one of them so that it is not the last."
        )
    if has_row_totals:
        for label, row in zip(rows[:height], grid, strict=False):
            amounts.check_total(row[-1], row[:-1], f"The cells of row {label}")
    if has_column_totals:
        for k, label in enumerate(columns[:width]):
            amounts.check_total(grid[-1][k], [row[k] for row in grid[:-1]], f"The cells of column {label}")
    if has_row_totals and has_column_totals:
        amounts.check_total(grid[-1][-1], [cell for row in grid[:-1] for cell in row[:-1]], "All the cells")
    return Table((row_name, column_name), (tuple(rows[:height]), tuple(columns[:width])), weights)


def _is_total(label: str) -> bool:
    return not label or bool(_TOTAL.fullmatch(label.rstrip(":")))


def _check_labels(labels: Sequence[str], name: str, gist: Callable[[str], str] = str) -> None:
    seen: dict[str, str] = {}
    for position, label in enumerate(labels, 1):
        if not label:
            raise InputError(f"Label {position} of {name} is empty.")
        key = gist(label)
        if key in seen:
            twice = f"'{label}' twice" if seen[key] == label else f"both '{seen[key]}' and '{label}'"
            raise InputError(f"{name} has the label {twice}. Give each label once, in one spelling.")
        seen[key] = label
