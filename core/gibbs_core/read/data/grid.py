"""A sheet's cells as arrays, so that a million of them need no loop in Python."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.cells import SAMPLE, check_cells, unguarded
from gibbs_core.read.data import numerals
from gibbs_core.read.data.file import element
from gibbs_core.read.data.pieces import Block, blocks
from gibbs_core.read.typeset import visible

PLAIN, ABSENT = 0, 1  # the codes of a plain number, and of a cell past the end of its row


@dataclass(frozen=True)
class Cells:
    """Where a cell's code is PLAIN, it is in `numbers`. Otherwise its code is its place in `words`."""

    numbers: np.ndarray
    codes: np.ndarray
    words: list[str]

    def text(self, *at: int) -> str:
        return self._text(self.codes[at], float(self.numbers[at]))

    def _text(self, code: int, number: float) -> str:
        return self.words[code] if code else repr(number).removesuffix(".0")


@dataclass(frozen=True)
class Column(Cells):
    heading: str
    where: Callable[[int], str]  # names the cell at a position, to begin a message

    @classmethod
    def of(cls, name: str, cells: list[str], shape: tuple[int, ...] = ()) -> Column:
        grid, where = Grid.of([Block.of_texts(cells, 1)], "."), partial(element, name, shape or [len(cells)])
        return cls(grid.numbers[:, 0], grid.codes[:, 0], grid.words, name, where)

    @cached_property
    def used(self) -> np.ndarray:
        """The distinct codes of its words."""
        codes = self.codes[self.codes != PLAIN]
        if len(self.words) > 8 * codes.size > 0:
            return np.unique(codes)
        return np.flatnonzero(np.bincount(codes))

    @cached_property
    def distinct(self) -> list[str]:
        return [self.words[code] for code in self.used.tolist()]

    def holds(self, test: Callable[[str], object]) -> np.ndarray:
        """Which cells are words that pass the test."""
        passed = self.used[[bool(test(word)) for word in self.distinct]] if self.used.size else self.used
        return np.isin(self.codes, passed) if passed.size else np.zeros(len(self.codes), bool)

    def filled(self, values: np.ndarray) -> np.ndarray:
        """Its numbers, with a value for each of the distinct words."""
        if not self.used.size:
            return self.numbers
        table = np.empty(self.used[-1] + 1)
        table[self.used], table[PLAIN] = values, 0.0
        return np.where(self.codes == PLAIN, self.numbers, table[self.codes])


@dataclass(frozen=True)
class Grid(Cells):
    decimal: str  # the mark that its plain numbers were read with. With none, only whole numbers are plain

    @classmethod
    def of(cls, blocks: Iterable[Block], decimal: str) -> Grid:
        known: dict[str, int] = defaultdict(count(ABSENT + 1).__next__)
        parts = []
        for numbers, unread, texts, lengths in blocks:
            read, codes = numerals.plain_numbers(_as_python(texts, decimal)), np.zeros(len(numbers), np.int32)
            odd = np.flatnonzero(~np.isfinite(read))
            words = texts if odd.size == len(texts) else map(texts.__getitem__, odd.tolist())
            codes[unread[odd]], read[odd] = np.fromiter(map(known.__getitem__, words), np.int32, odd.size), np.nan
            numbers[unread] = read
            parts.append((numbers, codes, lengths))
        heights = [len(numbers) // n if isinstance(n, int) else len(n) for numbers, _, n in parts]
        width = max((n if isinstance(n, int) else max(n, default=1) for _, _, n in parts), default=1) or 1
        check_cells(sum(heights) * width // 2)  # short rows count for less
        shape = (sum(heights), width)
        all_numbers, all_codes, top = np.empty(shape, order="F"), np.empty(shape, np.int32, "F"), 0
        for (numbers, codes, lengths), height in zip(parts, heights, strict=True):
            for whole, part, absent in ((all_numbers, numbers, np.nan), (all_codes, codes, ABSENT)):
                rows = whole[top : top + height]
                if part.size == rows.size:
                    rows[:] = part.reshape(rows.shape)
                else:
                    rows[:] = absent
                    rows[np.arange(width) < np.broadcast_to(lengths, height)[:, None]] = part
            top += height
        return cls(all_numbers, all_codes, ["", "", *(unguarded(visible(word).strip()) for word in known)], decimal)

    def row(self, index: int) -> list[str]:
        codes = self.codes[index]
        return list(map(self._text, codes[codes != ABSENT].tolist(), self.numbers[index].tolist()))

    @cached_property
    def filled(self) -> np.ndarray:
        table = np.fromiter(map(bool, self.words), bool, len(self.words))
        table[PLAIN] = True
        return table[self.codes] if "" in self.words[ABSENT + 1 :] else self.codes != ABSENT


def text_grid(text: str, separator: str) -> Grid:
    decimal = "." if separator == "," or not ("." in text or "," in text) else _proven_mark(text, separator)
    return Grid.of(blocks(text, separator, decimal), decimal)


def _proven_mark(text: str, separator: str) -> str:
    """From the middle of a long text, well clear of its titles. A short one has time for each cell to be weighed."""
    if len(text) < 5 * SAMPLE:
        return ""
    cells = re.split(f"[\n{re.escape(separator)}]", text[len(text) // 2 :][:SAMPLE])[1:-1]
    marks = numerals.decimal_marks(filter(numerals.is_number, numerals.samples(cells or [""])), plain_points=False)
    return next(iter(marks)) if len(marks) == 1 and not any("," in cell and "." in cell for cell in cells) else ""


def _as_python(cells: list[str], decimal: str) -> list[str]:
    """In ASCII and with decimal points. A mark that is not known to be the decimal one spoils its number."""
    if (joined := "\0".join(cells)).isascii() and decimal == ".":
        return cells
    joined = joined.encode("ascii", "replace").decode()
    joined = joined if decimal == "." else joined.replace(".", "?").replace(",", "." if decimal else "?")
    spelled = joined.split("\0") if cells else []
    if len(spelled) != len(cells):
        raise InputError("This is not text: it holds the character U+0000.")
    return spelled
