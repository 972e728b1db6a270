"""What a data file holds, and how much it may hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.factors import coding_note

MOST_VALUES = 10_000_000
MOST_DIMENSIONS = 16
MOST_NESTING = 32
MOST_PARTS = 300_000


@dataclass(frozen=True)
class DataFile:
    """Arrays of float64 with NaN for NA, and notes that tell the user what was interpreted.

    `labels` has the text that the codes 1, 2, ... of an array stand for. `units` describes the arrays whose text was
    turned into amounts: dates, and yes or no.
    """

    name: str
    arrays: dict[str, np.ndarray]
    notes: tuple[str, ...] = ()
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    winbugs: bool = False  # it is written as only WinBUGS's files are


@dataclass
class Found:
    """One set of arrays, while it is being read."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    winbugs: bool = False

    def add(self, name: str, array: np.ndarray) -> None:
        if name in self.arrays and not same(self.arrays[name], array):
            raise InputError(f"'{name}' is given twice, with different values. Remove one.")
        self.arrays[name] = np.asarray(array, dtype=np.float64, order="C")

    def label(self, name: str, levels: tuple[str, ...]) -> None:
        self.labels[name] = levels
        self.notes.append(coding_note(name, levels))

    def file(self, name: str) -> DataFile:
        return DataFile(name, self.arrays, tuple(self.notes), self.labels, self.units, self.winbugs)


class Allowance:
    """Counts a file's values before they are made, since a few characters can ask for very many."""

    def __init__(self) -> None:
        self.left: float = MOST_VALUES
        self.parts = 0

    def take_part(self) -> None:
        """A name, a call or a range costs as much as a hundred plain values."""
        self.parts += 1
        if self.parts > MOST_PARTS:
            raise InputError(f"A file may hold at most {MOST_PARTS:,} names, calls and ranges. Write plain values.")

    def take(self, count: float) -> None:
        if not count <= self.left:
            raise InputError(f"A file may hold at most {MOST_VALUES:,} values.")
        self.left -= max(count, 0)


def check_dimensions(count: int) -> None:
    if count > MOST_DIMENSIONS:
        raise InputError(f"An array may have at most {MOST_DIMENSIONS} dimensions.")


def element(name: str, shape: Sequence[int], position: int) -> str:
    """As a message names the value at a position of a flattened array."""
    return f"{name}[{', '.join(str(i + 1) for i in np.unravel_index(position, shape))}]" if shape else f"'{name}'"


def is_generator_setting(name: str) -> bool:
    """JAGS keeps the state of its random numbers among the inits."""
    return name in (".RNG.name", ".RNG.seed", ".RNG.state")


def same(one: np.ndarray, other: np.ndarray) -> bool:
    """R cannot tell a scalar from a vector of one value, so these count as equal."""
    return np.array_equal(np.atleast_1d(one), np.atleast_1d(other), equal_nan=True)
