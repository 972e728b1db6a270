"""A joint density: its parameters, its variables and its factors."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate, evaluate_all, sum_of_logs
from gibbs_core.algebra.expr import INFINITY, Expr
from gibbs_core.algebra.printing import figure
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import InputError, Place, listing, suggestion


@dataclass(frozen=True)
class Domain:
    """An interval, or a range of integers. Its ends may mention parameters."""

    low: Expr = field(default_factory=lambda: -INFINITY)
    high: Expr = INFINITY
    integer: bool = False
    closed: tuple[bool, bool] = (False, False)

    def ends(self, values: Values) -> tuple[float, float]:
        low, high = evaluate_all((self.low, self.high), values)
        return (float(np.ceil(low)), float(np.floor(high))) if self.integer else (float(low), float(high))

    def holds(self, x: Any, values: Values) -> Any:
        low, high = self.ends(values)
        if self.integer:
            return (x >= low) & (x <= high) & (x == np.floor(x)) & np.isfinite(x)
        above = x >= low if self.closed[0] else x > low
        below = x <= high if self.closed[1] else x < high
        return above & below & np.isfinite(x)

    def in_words(self, values: Values) -> str:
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


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    variables: tuple[Variable, ...]
    factors: tuple[Factor, ...]
    parameters: tuple[Parameter, ...] = ()
    flaws: tuple[Flaw, ...] = ()
    guesses: tuple[Guess, ...] = ()
    arrays: Mapping[str, Array] = field(default_factory=dict)
    definitions: Mapping[str, Expr] = field(default_factory=dict)
    text: str = ""
    place: Place | None = None  # of the joint, for errors about it as a whole

    notes: tuple[str, ...] = ()  # how the input was taken, where the user might not expect it

    is_density: ClassVar[bool] = True  # or a table: its variables are all of its unknowns

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def facts(self) -> Facts:
        return facts_about([*self.parameters, *self.variables])

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @property
    def is_table(self) -> bool:
        return all(variable.labels for variable in self.variables)

    def index(self, name: str) -> int:
        if name not in self._indices:
            raise InputError(
                f"There is no variable '{name}'.{suggestion(name, self.names[:2000])} The variables are "
                f"{listing(self.names)}."
            )
        return self._indices[name]

    def bind(self, settings: Mapping[str, float] | None = None) -> dict[str, Any]:
        """The value of every name that is not a variable. Refuses a parameter outside its range."""
        values: dict[str, Any] = {p.name: p.default for p in self.parameters}
        for name, value in (settings or {}).items():
            if name not in values:
                known = f"The parameters are {listing(values)}." if values else "This model has none."
                raise InputError(f"There is no parameter '{name}'.{suggestion(name, values)} {known}")
            values[name] = value
        for p in self.parameters:
            if not p.domain.holds(values[p.name], values):
                raise InputError(
                    f"{p.name} = {figure(values[p.name], 10)} is not allowed: it must be {p.domain.in_words(values)}.",
                    None if p.name in (settings or {}) else p.place,
                )
        return values | dict(self.arrays)

    def at(self, values: Values, states: Any) -> dict[str, Any]:
        """`values`, with each variable set from the first axis of `states`."""
        return {**values, **dict(zip(self.names, states, strict=True))}

    def log_density(self, values: Values, states: Any) -> Any:
        """The log of the joint, less its constant factors. It is -inf outside the support."""
        varying = [f.log for f in self.factors if not f.log.names.isdisjoint(self.names)]
        logs = evaluate_all(varying, self.at(values, states))
        for variable, x in zip(self.variables, states, strict=True):
            logs.append(np.where(variable.domain.holds(x, values), 0.0, -np.inf))
        return sum_of_logs(logs)

    def declared_start(self, values: Values) -> dict[str, float]:
        return {v.name: float(evaluate(v.start, values)) for v in self.variables if v.start is not None}

    def describe(self, state: Any, names: Any = None) -> str:
        """'x = 1, y = 2', for the given names or for all."""
        pairs = zip(self.variables, state, strict=True)
        return listing(f"{v.name} = {v.show(x)}" for v, x in pairs if names is None or v.name in names)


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
