"""Errors that a user can act on."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Place:
    """A stretch of text. Lines and columns count from 1."""

    line: int
    column: int = 1
    length: int = 1

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}"


class InputError(Exception):
    """Something that the user gave cannot be used. The message says what to change."""

    def __init__(self, cause: str, place: Place | None = None, source: str = "") -> None:
        super().__init__(cause, place, source)
        self.cause = cause
        self.place = place
        self.source = source

    def __str__(self) -> str:
        where = ", ".join(str(part) for part in (self.source, self.place) if part)
        return f"{where}: {self.cause}" if where else self.cause

    def within(self, source: str) -> InputError:
        """The same error, naming the file that it is in."""
        return InputError(self.cause, self.place, self.source or source)


class Cancelled(Exception):
    """The caller asked for long work to stop."""


# Long work calls this often, with the part done or else None. It raises Cancelled to stop the work.
Progress = Callable[[float | None], None]


def unwatched(_done: float | None) -> None:
    """The progress of work that nobody will stop."""


def suggestion(name: str, known: Iterable[str], likeness: float = 0.5) -> str:
    """' Did you mean ...?' for the nearest known name, or nothing."""
    by_fold = {other.casefold(): other for other in known}
    close = get_close_matches(name.casefold()[:80], by_fold, n=1, cutoff=likeness)
    return f" Did you mean '{by_fold[close[0]]}'?" if close else ""


def listing(words: Iterable[str], most: int = 8) -> str:
    """'a, b and c', cut short where there are many."""
    items = list(words)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
