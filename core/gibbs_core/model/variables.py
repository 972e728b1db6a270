"""What a model declares: parameters, variables, factors and guesses."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate_all
from gibbs_core.algebra.expr import INFINITY, ZERO, Expr, number
from gibbs_core.algebra.printing import figure
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import InputError, Place, listing, suggestion
from gibbs_core.model.cells import Named


@dataclass(frozen=True)
class Domain:
    """An interval, or a range of integers. Its ends may mention parameters. `values` lists a set that has gaps."""

    low: Expr = field(default_factory=lambda: -INFINITY)
    high: Expr = INFINITY
    integer: bool = False
    closed: tuple[bool, bool] = (False, False)
    values: tuple[int, ...] = ()

    def ends(self, values: Values) -> tuple[float, float]:
        low, high = evaluate_all((self.low, self.high), values)
        return (float(np.ceil(low)), float(np.floor(high))) if self.integer else (float(low), float(high))

    def count(self, values: Values) -> float:
        """Of the values that it holds, which may be infinite."""
        low, high = self.ends(values)
        return len(self.values) or (high - low + 1 if self.integer else math.inf)

    def listed(self, values: Values) -> Array:
        """All of them, once `count` has shown that they are few."""
        low, high = self.ends(values)
        return np.array(self.values, float) if self.values else np.arange(low, high + 1)

    def holds(self, x: Any, values: Values) -> Any:
        low, high = self.ends(values)
        if self.values:
            return np.isin(x, self.values)
        if self.integer:
            return (x >= low) & (x <= high) & (x == np.floor(x)) & np.isfinite(x)
        above = x >= low if self.closed[0] else x > low
        below = x <= high if self.closed[1] else x < high
        return above & below & np.isfinite(x)

    def nearest(self, x: Any) -> Any:
        """The listed value that is nearest to each x, or x itself if there is no list."""
        listed = np.array(self.values, float)
        return listed[np.searchsorted((listed[1:] + listed[:-1]) / 2, x)] if self.values else x

    def in_words(self, values: Values) -> str:
        if self.values:
            return f"one of {listing(map(str, self.values))}"
        low, high = self.ends(values)
        limits = []
        if math.isfinite(low):
            limits.append(f"{'at least' if self.closed[0] else 'greater than'} {figure(low, 10)}")
        if math.isfinite(high):
            limits.append(f"{'at most' if self.closed[1] else 'less than'} {figure(high, 10)}")
        if self.integer:
            return "a whole number" + (", " + " and ".join(limits) if limits else "")
        return " and ".join(limits) or "a finite number"


@dataclass(frozen=True)
class Parameter:
    name: str
    default: float
    domain: Domain
    place: Place | None = None


@dataclass(frozen=True)
class Variable:
    """A labelled variable is held as the integers 0, 1, ..., one for each label."""

    name: str
    domain: Domain
    start: Expr | None = None
    labels: tuple[str, ...] = ()
    place: Place | None = None
    shape: tuple[int, ...] = ()

    def show(self, value: float, digits: int = 4) -> str:
        return self.labels[int(value)] if self.labels else figure(value, digits)

    def parse(self, text: str) -> float:
        """A value as a user types it."""
        if not self.labels:
            return parse_number(text, self.name)
        for fold in (str, str.casefold):
            matches = [i for i, label in enumerate(self.labels) if fold(label) == fold(text.strip())]
            if len(matches) == 1:
                return float(matches[0])
        raise InputError(f"{self.name} has no label '{text}'. Its labels are {listing(self.labels)}.")


class Declared(Mapping[int, Variable]):
    """The unknowns that have only a range, by address. Each element of an array is a variable, made on demand."""

    def __init__(self) -> None:
        self.arrays: dict[Named, Variable] = {}
        self._owners: dict[int, Named] = {}

    def add(self, array: Named, variable: Variable) -> None:
        self.arrays[array] = variable
        self._owners |= dict.fromkeys(array.addresses.tolist(), array)

    @property
    def scalars(self) -> list[Variable]:
        return [variable for variable in self.arrays.values() if not variable.shape]

    def __getitem__(self, address: int) -> Variable:
        variable = self.arrays[array := self._owners[address]]
        return replace(variable, name=array.labels(np.array([address]))[0], shape=()) if array.shape else variable

    def __contains__(self, address: object) -> bool:
        return address in self._owners

    def __iter__(self) -> Iterator[int]:
        return iter(self._owners)

    def __len__(self) -> int:
        return len(self._owners)


@dataclass(frozen=True)
class Factor:
    """One factor of the joint: as it is shown, and its log, which is what is computed."""

    shown: Expr
    log: Expr


@dataclass(frozen=True)
class Flaw:
    """A condition under which the joint is no density, and which could not be ruled out in advance."""

    condition: Expr
    what: str
    place: Place | None = None


@dataclass(frozen=True)
class Guess:
    """The user's own version of a conditional, with its arguments under the names that they used."""

    variable: str
    family: str
    arguments: Mapping[str, Expr]
    place: Place


def labelled_variable(name: str, labels: tuple[str, ...], place: Place | None = None) -> Variable:
    return Variable(name, Domain(ZERO, number(len(labels) - 1), True, (True, True)), None, labels, place)


def states_observed(variables: Sequence[Variable], evidence: Iterable[tuple[str, str]]) -> dict[str, int]:
    """The number of each state that is named."""
    known = {variable.name: variable for variable in variables}
    found: dict[str, int] = {}
    for name, text in evidence:
        if name not in known:
            raise InputError(f"There is no variable '{name}' to observe.{suggestion(name, known)}")
        if found.setdefault(name, state := int(known[name].parse(text))) != state:
            raise InputError(f"{name} is observed twice, in different states.")
    if len(found) == len(known):
        raise InputError("Every variable would be observed, which leaves nothing to sample.")
    return found


def facts_about(declared: list[Parameter | Variable]) -> Facts:
    ranges: dict[str, tuple[float, float]] = {}
    for item in declared:
        so_far = Facts(ranges, set())
        ranges[item.name] = so_far.range(item.domain.low)[0], so_far.range(item.domain.high)[1]
    return Facts(ranges, {item.name for item in declared if item.domain.integer})


def parse_number(text: str, what: str) -> float:
    try:
        value = float(text.strip().replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} must be a number such as 0.5 or -2, not '{text}'.")
    return value
