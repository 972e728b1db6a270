"""The values of a lesson file, checked as they are taken."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from gibbs_core.errors import InputError, listing, suggestion

T = TypeVar("T")
MOST_CHARACTERS = 500  # of one text, so that the card fits a small screen
_MOST_PARAGRAPHS, _MOST_ITEMS, _LARGEST = 4, 20, 10**15


@dataclass(frozen=True)
class Span:
    """The values from `low` to `high`."""

    low: float = -math.inf
    high: float = math.inf

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def first_of(self, *values: float) -> float:
        """The first that it holds. Failing that, its middle, or the one end that it has."""
        ends = [end for end in (self.low, self.high) if math.isfinite(end)] or [0.0]
        middle = ends[0] if ends[0] == ends[-1] else float(f"{ends[0] / 2 + ends[-1] / 2:.12g}")
        return next(filter(self.holds, values), middle)


@contextmanager
def at(where: str) -> Iterator[None]:
    """Errors inside say where they are, from the outside in: "Step 2, until, steps: …"."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.place, ", ".join(filter(None, (where, error.source)))) from None


def shown(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 40 else f"{text[:39]}…"


def one_of(value: Any, known: Collection[str], what: str) -> str:
    """In any case, and with a space or a hyphen for an underscore."""
    by_fold = {re.sub(r"[-_ ]", "", name.casefold()): name for name in known}
    if found := by_fold.get(re.sub(r"[-_ ]", "", words(value).casefold())):
        return found
    advice = suggestion(value, known, 0.6) or f" Choose from {listing(known, 30)}."
    raise InputError(f"There is no {what} {shown(value)}.{advice}")


def table(value: Any, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    """Each key is read by its own function."""
    if not isinstance(value, dict):
        raise InputError(f"It must be a table, such as {{ {next(iter(readers))} = … }}, not {shown(value)}.")
    found = {}
    for written, item in value.items():
        if (key := one_of(written, readers, "key")) in found:
            raise InputError(f"It gives {key} twice.")
        with at(key):
            found[key] = readers[key](item)
    return found


def named(value: Any, read: Callable[[Any], T]) -> dict[str, T]:
    if not isinstance(value, dict) or not 0 < len(value) <= _MOST_ITEMS:
        raise InputError(f"It must be a table of 1 to {_MOST_ITEMS} names, such as {{ x = 1 }}, not {shown(value)}.")
    found = {}
    for name, item in value.items():
        with at(name[:40]):
            found[name] = read(item)
    return found


def several(value: Any, read: Callable[[Any], T], most: int = _MOST_ITEMS) -> tuple[T, ...]:
    """One alone needs no brackets."""
    items = value if isinstance(value, list) else [value]
    if len(items) > most:
        raise InputError(f"It lists {len(items):,}, and the limit is {most}.")
    return tuple(map(read, items))


def words(value: Any, most: int = MOST_CHARACTERS) -> str:
    """Lines are joined, and a blank one begins a new paragraph."""
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"It must be some text in quotes, not {shown(value)}.")
    paragraphs = [" ".join(part.split()) for part in re.split(r"\n[^\S\n]*+\n\s*+", value.strip())]
    if len(text := "\n\n".join(paragraphs)) > most:
        raise InputError(f"It has {len(text):,} characters, and the limit is {most}.")
    if len(paragraphs) > _MOST_PARAGRAPHS:
        raise InputError(f"It has {len(paragraphs)} paragraphs, and the limit is {_MOST_PARAGRAPHS}.")
    return text


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"It must be true or false, with no quotes, not {shown(value)}.")
    return value


def number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise InputError(f"It must be a finite number, with no quotes, not {shown(value)}.")
    return float(value)


def count(value: Any) -> int:
    if not 0 <= (found := number(value)) <= _LARGEST or found % 1:
        raise InputError(f"It must be a whole number from 0 to 1e15, not {shown(value)}.")
    return int(found)


def exactly(value: Any, read: Callable[[Any], float] = number) -> Span:
    return Span(read(value), read(value))


def span(value: Any, read: Callable[[Any], float] = number) -> Span:
    if not isinstance(value, list):
        return exactly(value, read)
    ends = [end if end in (math.inf, -math.inf) else read(end) for end in value]
    if len(ends) != 2 or ends[0] > ends[1] or ends[0] == math.inf or ends[1] == -math.inf:
        raise InputError(f"A range is [least, most], such as [0.9, 1] or [20, inf], not {shown(value)}.")
    return Span(*ends)
