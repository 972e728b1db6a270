"""Delimited text, a piece at a time. Most pieces are read with no string made for each number."""

from __future__ import annotations

import csv
import struct
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import orjson

from gibbs_core.errors import InputError
from gibbs_core.read.cells import Rows, check_cells

_PIECE = 1 << 18  # characters at a time, which stay in the processor's cache
_FEW_DIGITS = 4
_NEWLINE, _SPACE, _QUOTE, _COMMA, _POINT, _MINUS, _ZERO, _NINE, _SPOILT = b'\n ",.-09?'


class Block(NamedTuple):
    """Some rows, laid end to end. The cells at the places `unread` among the `numbers` are in `texts` instead."""

    numbers: np.ndarray
    unread: np.ndarray
    texts: list[str]
    lengths: int | list[int]  # of every row, or of each

    @classmethod
    def of_texts(cls, texts: list[str], lengths: int | list[int]) -> Block:
        return cls(np.empty(len(texts)), np.arange(len(texts)), texts, lengths)

    @classmethod
    def of(cls, rows: Rows) -> Block:
        return cls.of_texts(list(chain.from_iterable(rows)), list(map(len, rows)))


def blocks(text: str, separator: str, decimal: str) -> Iterator[Block]:
    """Pieces whose rows are all alike are split at once, and the others by the csv module."""
    at, cells, size = 0, 0, _PIECE // 4
    worded: list[int] = []

    def lines() -> Iterator[str]:
        nonlocal at
        while at < len(text):
            start, at = at, text.find("\n", at) + 1 or len(text)
            yield text[start:at].strip(" \n") + "\n" if separator == " " else text[start:at]

    while at < len(text):
        end = text.find("\n", at + size) + 1 or len(text)
        if end - at > 10 * _PIECE:
            check_cells(text.count(separator, at, end))
        if block := _regular(text[at:end], separator, decimal, worded):
            at = end
        else:
            rows, start = [], at
            try:
                for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
                    rows.append(row or [""])
                    if at >= end:
                        break
            except csv.Error as error:
                line = text.count("\n", 0, start) + len(rows) + 1
                raise InputError(f"Line {line} cannot be read as a row of cells: {error}.") from None
            block = Block.of(rows)
        check_cells(cells := cells + len(block.numbers))
        size = _PIECE if len(block.texts) < len(block.numbers) else _PIECE // 4  # strings take more of the cache
        yield block


def _regular(piece: str, separator: str, decimal: str, worded: list[int]) -> Block | None:
    """The columns in `worded` are left as text. One joins them when a cell only looks like a number, as a date does."""
    signs = np.frombuffer(bytearray(piece, "utf-8"), np.uint8)
    if not (layout := _divide(signs, separator)):
        return None
    ends, width = layout
    lengths = np.diff(ends, prepend=-1) - 1
    first, last = signs.take(ends - lengths), signs.take(ends - 1)
    quoted = np.flatnonzero(first == _QUOTE)
    first[quoted], last[quoted] = signs[ends[quoted] - lengths[quoted] + 1], signs[ends[quoted] - 2]
    is_word = (first > _NINE) | (last - _ZERO > 9)
    is_word |= (first == _MINUS) & (last == _ZERO) & (lengths == 2)  # JSON would drop the sign of -0
    is_word.reshape(-1, width)[:, [k for k in worded if k < width]] = True
    unread = np.flatnonzero(is_word)
    if 2 * len(unread) < len(ends):
        texts, rest = _cut(signs, ends[unread], lengths[unread])
        lengths[unread] = 0
        try:
            numbers = _counts(rest, ends, lengths)
            return Block(_decimals(rest, ends, is_word, decimal) if numbers is None else numbers, unread, texts, width)
        except orjson.JSONDecodeError as error:
            worded.append(int(ends.searchsorted(error.pos - 1)) % width)
    return Block.of_texts(_texts(signs), width)


def _divide(signs: np.ndarray, separator: str) -> tuple[np.ndarray, int] | None:
    """Puts each cell on a line of its own. Gives where each ends, and how many make a row.

    Gives nothing unless every row has as many, and quotes do nothing but enclose whole cells.
    """
    if signs[-1] != _NEWLINE or not separator.isascii():
        return None
    breaks, quotes = signs == _NEWLINE, np.flatnonzero(signs == _QUOTE)
    marks = breaks | (signs == ord(separator))
    if quotes.size:
        marks &= np.repeat(np.arange(len(quotes) + 1) % 2 == 0, np.diff(quotes, prepend=0, append=len(signs)))
    ends = np.flatnonzero(marks)
    width = int(ends.searchsorted(breaks.argmax())) + 1
    alike = np.count_nonzero(breaks) * width == len(ends) and breaks[ends[width - 1 :: width]].all()
    padded = separator == " " and width > 1 and (marks & np.roll(marks, 1)).any()
    if padded or not (alike and marks[quotes[::2] - 1].all() and marks[quotes[1::2] + 1].all()):
        return None
    signs[ends] = _NEWLINE
    return ends, width


def _texts(signs: np.ndarray) -> list[str]:
    return str(signs.data, "utf-8").replace('"', "").split("\n")[:-1]


def _cut(signs: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The text of these cells, and a copy of the signs with spaces in the place of their lines."""
    at, rest = np.repeat(ends - np.cumsum(lengths + 1) + 1, lengths + 1), signs.copy()
    at += np.arange(len(at))
    rest[at] = _SPACE
    return _texts(signs[at]), rest


def _counts(signs: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> np.ndarray | None:
    """The number in each cell, if none has more than a few digits."""
    if (most := lengths.max()) > _FEW_DIGITS or np.count_nonzero((digits := signs - _ZERO) < 10) != lengths.sum():
        return None
    numbers = digits.take(ends - 1).astype(float)
    for place in range(1, most):
        numbers += digits.take(ends - 1 - place) * (lengths > place) * 10.0**place
    return numbers


def _decimals(signs: np.ndarray, ends: np.ndarray, cut: np.ndarray, decimal: str) -> np.ndarray:
    """The number in each cell that was not cut. orjson rounds correctly, and far sooner than NumPy's text readers."""
    if decimal != ".":
        signs[signs == _POINT] = _SPOILT
    signs[signs == _COMMA] = _POINT if decimal == "," else _SPOILT
    signs[ends[~cut]], signs[signs == _QUOTE] = _COMMA, _SPACE
    values, numbers = orjson.loads(b"".join((b"[", signs.data, b"0]"))), np.empty(len(ends))
    numbers[~cut] = _array(values)[:-1]
    return numbers


def _array(values: list[float]) -> np.ndarray:
    """In a quarter of the time that np.array takes."""
    try:
        return np.frombuffer(struct.Struct(f"{len(values)}q").pack(*values), np.int64)
    except struct.error:
        return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
