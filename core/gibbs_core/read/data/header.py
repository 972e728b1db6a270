"""Which row of a sheet holds the headings."""

from __future__ import annotations

import re

from gibbs_core.errors import InputError
from gibbs_core.read.data.numerals import MISSING, is_number

MOST_TITLE_ROWS = 50
_NAME = re.compile(r"[^\W\d](?!.*\s[-+]?[\d.,]+$).*")
Row = tuple[int, list[str]]


def find_header(rows: list[Row]) -> int:
    """The fullest row of text above the first full row that has numbers. No row may be empty."""
    top = rows[: MOST_TITLE_ROWS + 2]
    left = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in top)
    # Titles sit in the first column and R leaves its heading empty, so only the others are counted.
    widths = [sum(map(bool, cells[left + 1 :])) for _, cells in top]
    full = [index for index, width in enumerate(widths) if 2 * width >= max(widths)]
    worded: list[int] = []
    for index in full:
        filled = list(filter(None, top[index][1]))
        if MISSING.issuperset(filled):
            continue
        numbers = sum(map(is_number, filled))
        if not numbers:
            worded.append(index)
        elif worded:
            # An empty row parts a block of remarks from the table.
            starts = [i for i in worded if i and top[i][0] > top[i - 1][0] + 1 and i + 1 == index]
            if not max(widths):
                # In a single column, a first value such as `<0.5` must not pass for the heading under a title.
                return next((i for i in reversed(worded) if _NAME.fullmatch("".join(top[i][1]))), worded[0])
            return max(starts[-1:] + worded, key=lambda i: (widths[i], bool(top[i][1][left])))
        elif numbers > 1 or is_number(filled[0]):
            break
    number, cells = top[full[0]]
    if stray := next((cell for cell in cells if cell and is_number(cell)), ""):
        if full[0] == 1 and len(top[0][1]) == len(cells) - 1 and not any(map(is_number, top[0][1])):
            return 0
        raise InputError(
            f"Row {number} has {stray} where a heading should be. "
            "Put a name that starts with a letter at the top of each column."
        )
    return full[0]
