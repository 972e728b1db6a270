"""Rows of a sheet that are totals or averages of the others, and so are no observations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.grid import Column
from gibbs_core.read.summaries import any_kind, is_summary, kind_of, last_place, restates

MOST_ROWS_TRIED = 20


def check_labelled(column: Column, amounts: Sequence[np.ndarray], name: Callable[[int], str]) -> None:
    """A row whose label in this column announces a statistic. Most such labels must be borne out by the numbers."""
    if not any_kind(column.distinct):
        return
    marked = column.holds(kind_of)
    rows = np.flatnonzero(marked)
    if marked.all():
        return
    tried = rows[-MOST_ROWS_TRIED:].tolist()
    sure, borne = [], []
    for row in tried:
        label = column.text(row)
        kind = kind_of(label)
        if is_summary(label) and np.count_nonzero(column.codes == column.codes[row]) == 1:
            sure.append(row)
        parts = [_above(row, marked), np.flatnonzero(~marked[:row] if row else ~marked)]
        if kind == "sum":
            parts.append(len(marked) - 1 - _above(len(marked) - 1 - row, marked[::-1]))
        rounding = 0.0 if kind == "sum" else 0.5
        if any(restates(a[row], a[part], kind, last_place(a[row]) or rounding) for part in parts for a in amounts):
            borne.append(row)
    if found := sure or (borne if 2 * len(borne) > len(tried) else []):
        raise InputError(
            f"{name(found[0])} is labelled '{column.text(found[0])[:40]}', so it is not an observation. "
            "Delete it, or else give it another label."
        )


def check_unlabelled(first: Column, amounts: Sequence[np.ndarray], row_numbers: np.ndarray) -> list[str]:
    """A row whose numbers are all the sums or the means of others. An empty first cell makes chance less likely.

    Returns a note for each that may well be so by chance.
    """
    size, notes = len(row_numbers), []
    if size < 3 or not amounts:
        return []

    def kind_at(row: int, others: np.ndarray | slice, kinds: Sequence[str], rounded: bool = True) -> str:
        kind, varied = "", False
        for a in (a for a in amounts if not np.isnan(a[row])):
            rounding = last_place(a[row]) / 2 if rounded else 0.0
            if not (kind := next((k for k in kinds if restates(a[row], a[others], k, rounding)), "")):
                return ""
            varied = varied or np.nanmin(a[others]) < np.nanmax(a[others])
        return kind if varied or kind == "sum" else ""

    def refuse(row: int, kind: str, cure: str) -> None:
        if kind:
            raise InputError(
                f"Row {row_numbers[row]} holds the {kind} of other rows. Delete it. If it is an observation, {cure}."
            )

    blank = first.holds(lambda word: not word)
    gaps = np.flatnonzero(blank)
    if gaps.size and 2 * gaps.size < size + 2 and not blank[1:].all():
        cure = "write NA in its empty cell"
        for row in (row for row in (0, size - 3, size - 2, size - 1) if blank[row] and (not row or blank[row:].all())):
            refuse(row, kind_at(row, ~blank, ("sum", "mean")), cure)
        tried = gaps[:3].tolist()
        kinds = [kind_at(row, _above(row, blank), ("sum", "mean")[: len(tried)]) for row in tried]
        if all(kinds) and (len(tried) > 1 or tried[0] > 2):
            refuse(tried[0], kinds[0], cure)
    # A row with no mark must match too closely for chance: a few small counts often add up to the next.
    cure, shown = "add a column that numbers the rows", amounts[:10]
    for row, others in ((size - 1, slice(-1)), (0, slice(1, None))):
        if not any(np.count_nonzero(np.nan_to_num(a[others][:1000])) > 2 for a in shown):
            continue
        if row and (row_numbers[row] > row_numbers[row - 1] + 1 or (blank[row - 1] and len(amounts) == 1)):
            refuse(row, kind_at(row, others, ("sum", "mean")), cure)
        filled = [a for a in shown if np.isfinite(a[row])]
        steps = [last_place(a[row]) for a in filled]
        if len(filled) > 1 or any(
            0 < step < 0.05 or ((step or not _is_small_count(a, row)) and not (a < 0).any())
            for a, step in zip(filled, steps, strict=True)
        ):
            refuse(row, kind_at(row, others, ("sum",), rounded=False), cure)
        elif any(a[row] >= 10 for a in filled) and kind_at(row, others, ("sum",), rounded=False):
            notes.append(f"Row {row_numbers[row]} equals the sum of the others, and was read as an observation.")
        if row and any(_is_finer(a) for a in filled):
            refuse(row, kind_at(row, others, ("mean",)), cure)
    return notes


def _is_small_count(values: np.ndarray, row: int) -> bool:
    """Small enough, beside the others, to be one more of them."""
    return bool(values[row] < 10 or (values[row] < 20 and values[row] <= 3 * np.nanmax(np.delete(values, row))))


def _is_finer(values: np.ndarray) -> bool:
    """Whether the last has two more decimals than the first few, as a mean that was worked out has."""
    last = last_place(values[-1])
    return all(0 < last < (last_place(value) or 1.0) / 50 for value in values[:-1][:50].tolist())


def _above(row: int, marked: np.ndarray) -> np.ndarray:
    """The rows since the last marked one. A sum and a mean may follow each other."""
    while row and marked[row - 1]:
        row -= 1
    return np.arange(np.flatnonzero(marked[:row]).max(initial=-1) + 1, row)
