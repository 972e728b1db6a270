"""One number from the data, beside the same number from each replicate."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.assess.replicates import Outcome, Piece, Replicates, ancestors
from gibbs_core.diagnose.table import percent, rounded
from gibbs_core.errors import InputError, listing
from gibbs_core.model.cells import CONSTANT, UNDEFINED, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Model
from gibbs_core.read.bugs.forward.simulate import marking
from gibbs_core.read.formula import formula_of
from gibbs_core.summarise.moments import finite

_SAME = 1e-11  # relative. Sums of the same numbers in another order differ by less
_AT_A_TIME = 1 << 21
_MOST_CATEGORIES = 12


@dataclass(frozen=True, eq=False)
class Statistic:
    """Both have a value for each draw in which it is defined.

    `observed` varies if it reads an unknown, and is empty if there are no data yet.
    """

    text: str
    observed: Array
    replicated: Array
    undefined: float = 0.0

    @classmethod
    def of(cls, text: str, pairs: Array, has_data: bool = True) -> Statistic:
        """`pairs` is shaped (2, draw)."""
        defined = ~np.isnan(pairs if has_data else pairs[1:]).any(axis=0)
        observed, replicated = pairs[:, defined]
        return cls(text, observed if has_data else observed[:0], replicated, 1 - float(defined.mean()))

    @property
    def count(self) -> int:
        return len(self.replicated)

    @cached_property
    def shares(self) -> tuple[float, float, float]:
        """Of the replicates that are below the data, equal to them and above them."""
        if not self.observed.size:
            return 0.0, 1.0, 0.0
        tied = np.isclose(self.replicated, self.observed, rtol=_SAME, atol=0)
        sides = (~tied & (self.replicated < self.observed), tied, ~tied & (self.replicated > self.observed))
        below, equal, above = (float(side.mean()) for side in sides)
        return below, equal, above

    @property
    def p(self) -> float:
        """The chance that a replicate is above the data. A tie counts as half."""
        return self.shares[2] + self.shares[1] / 2

    @property
    def tail(self) -> float:
        """The chance that a replicate is at least as far out, on the nearer side."""
        return min(self.shares[0], self.shares[2]) + self.shares[1]

    @property
    def varies(self) -> bool:
        return not np.allclose(self.observed, self.observed[:1], rtol=_SAME, atol=0)

    @property
    def typical(self) -> float:
        return float(middle(self.observed, (0.5,))[0])

    @property
    def versus(self) -> str:
        low, high, typical = brief(*middle(self.replicated), self.typical)
        made = f"{low} in nearly all replicates" if low == high else f"{low} to {high} in 95% of replicates"
        if not self.observed.size:
            return made
        return f"about {typical} in the data, and {made}" if self.varies else f"{typical} in the data, and {made}"

    @property
    def sentence(self) -> str:
        return f"{self.text} is {self.versus if self.count else 'undefined in every draw'}."

    @property
    def evidence(self) -> str:
        said = []
        if self.observed.size:
            (_, equal, above), step = self.shares, float(f"{1 / self.count:.1g}")
            p = {0.0: f"p < {step:g}", 1.0: f"p > {1 - step:g}"}.get(self.p, f"p = {_chance(self.p)}")
            ties = f", and {percent(equal)} equal them" if equal else ""
            said.append(f"Of the replicates, {percent(above)} are above the data{ties}: {p}.")
        if self.undefined and self.count:
            said.append(f"It is undefined in {percent(self.undefined)} of draws.")
        return " ".join(said)

    def as_json(self) -> dict[str, Any]:
        quantiles = map(finite, middle(self.replicated, (0.025, 0.5, 0.975)))
        chances = {"p": self.p, "above": self.shares[2], "equal": self.shares[1]}
        return {
            "observed": finite(self.typical),
            "replicated": dict(zip(("2.5%", "50%", "97.5%"), quantiles, strict=True)),
            **(chances if self.observed.size else dict.fromkeys(chances)),
            "replicates": self.count,
        }


def middle(values: Array, levels: tuple[float, ...] = (0.025, 0.975)) -> Array:
    """Quantiles that are among the values, so that a count's are whole and infinite ones do no harm."""
    ordered = np.sort(values[~np.isnan(values)])
    return ordered[(np.array(levels) * len(ordered)).astype(int)] if ordered.size else np.full(len(levels), np.nan)


def brief(*values: float) -> list[str]:
    """Each to three digits, or to as many more as it takes to tell them apart."""
    known = [float(value) for value in values if np.isfinite(value)]
    spread = max(known, default=0) - min(known, default=0)

    def one(value: float) -> str:
        if 0 < 20 * spread < abs(value) < np.inf:
            return rounded(value, spread, 2)
        if 1000 <= abs(value) < 1e9:
            return f"{value:,.0f}".replace("-", "−")
        return (
            figure(value, 3)
            if 1e-9 < abs(value) < 1e9 or not np.isfinite(value)
            else f"{value:.2g}".replace("e+", "e").replace("-", "−")
        )

    return [one(value) for value in values]


def _chance(p: float) -> str:
    return f"{p:.2f}" if 0.01 <= p <= 0.99 else f"{p:.4f}".rstrip("0")


def usual_statistics(outcome: Outcome, y: Array) -> Iterator[tuple[str, str, Array]]:
    """What each measures, how it would be typed, and its value for each column of y."""
    name, categories = outcome.name, outcome.categories
    undefined = np.where(np.isnan(y).any(axis=0), np.nan, 0)
    if categories > 2:
        for k in range(1, min(categories, _MOST_CATEGORIES) + 1):
            yield "category", f"sum({name} == {k})", (y == k).sum(axis=0) + undefined
        return
    yield "mean", f"mean({name})", (mean := y.mean(axis=0))
    if categories or len(y) < 2:
        return
    if outcome.integer or outcome.heaped_at_zero:
        yield "zeros", f"sum({name} == 0)", (y == 0).sum(axis=0) + undefined
    squares = (gaps := y - mean) * gaps
    yield "spread", f"sd({name})", (sd := np.sqrt(squares.sum(axis=0) / (len(y) - 1)))
    if len(y) > 2:
        skew = np.einsum("ij,ij->j", squares, gaps / sd) / len(y) / sd**2
        yield "skew", f"mean(({name} - mean({name}))^3) / sd({name})^3", skew
    yield "greatest", f"max({name})", y.max(axis=0)
    yield "least", f"min({name})", y.min(axis=0)


class Typed:
    """A user's statistic. An observed array's name stands for its observed elements, and then for their replicates."""

    def __init__(self, text: str, model: Model, replicates: Replicates) -> None:
        graph, outcomes = model.graph, replicates.outcomes.values()
        try:
            loose = replace(model, graph=_loosened(graph, replicates))
            self.formula = formula_of(text, loose, _counted(graph, replicates))
            self.reads = self.formula.arrays.reads(self.formula.e)
            self.outcomes = [outcome for outcome in outcomes if np.isin(outcome.addresses, self.reads).any()]
            self._check(graph, replicates)
        except InputError as error:
            raise error.within(f"The statistic '{text[:60]}'") from None
        widest = max(leaf.fold.starts[-1] if leaf.fold else 1 for leaf in self.formula.arrays.leaves.values())
        self._width = max(1, _AT_A_TIME // max(int(widest), 1))

    def _check(self, graph: Graph, replicates: Replicates) -> None:
        """The model has the data written into its derived nodes, so those do not follow a replicate."""
        formulas = [s for s in graph.statements if not s.random]
        for outcome in replicates.outcomes.values():
            below, parents = {outcome.name}, ancestors(graph, outcome.name)
            while more := {s.name for s in formulas if s.reads & below} - below - parents:
                below |= more
            for name in sorted(below - replicates.outcomes.keys()):
                if name in graph.cells.arrays and np.isin(graph.cells.arrays[name].addresses, self.reads).any():
                    raise InputError(
                        f"{name} is worked out from the {outcome.name} that was seen. Write out its formula."
                    )
        if not self.outcomes:
            name = next(iter(replicates.outcomes))
            raise InputError(f"It must use the data ({listing(replicates.outcomes, 4)}), as max({name}) does.")

    def pair(self, piece: Piece) -> Array:
        """Of the data and of the replicates, shaped (2, draw)."""
        states, seen = piece.states, [piece.states[outcome.addresses] for outcome in self.outcomes]
        observed = self._of(states)
        for outcome in self.outcomes:
            states[outcome.addresses] = piece.replicated[outcome.name]
        replicated = self._of(states)
        for outcome, values in zip(self.outcomes, seen, strict=True):
            replicated[np.isnan(states[outcome.addresses]).any(axis=0)] = np.nan
            states[outcome.addresses] = values
        return np.array([observed, replicated])

    def _of(self, states: Array) -> Array:
        firsts = range(0, states.shape[1], self._width)
        return np.concatenate([self.formula.of(states[:, first : first + self._width]) for first in firsts])


def _counted(graph: Graph, replicates: Replicates) -> dict[str, Array]:
    """The elements that are data, in each array that has others. Its means and covariates are cut to the same."""
    known = marking(graph, *(outcome.addresses for outcome in replicates.outcomes.values())) | (graph.kind == CONSTANT)
    own = {name: known[outcome.array.addresses] for name, outcome in replicates.outcomes.items()}
    found: dict[str, Array] = {}
    for name, outcome in replicates.outcomes.items():
        for other, array in graph.cells.arrays.items() if not own[name].all() else ():
            if other == name or (array.shape == outcome.array.shape and other not in own):
                found.setdefault(other, own[name])
    return found


def _loosened(graph: Graph, replicates: Replicates) -> Graph:
    """In which the data may be anything, so that nothing about them is worked out as the formula is read."""
    loose, cells = copy.copy(graph), copy.copy(graph.cells)
    loose.cells, cells.kind = cells, cells.kind.copy()
    ranges = loose.ranges = copy.deepcopy(graph.ranges, {id(graph.cells): cells})
    for outcome in replicates.outcomes.values():
        at = outcome.array.addresses
        cells.kind[at], ranges.low[at], ranges.high[at] = UNKNOWN, -np.inf, np.inf
        ranges.integer[at], ranges.nonzero[at] = outcome.integer, False
        for alike in (array.addresses for array in cells.arrays.values() if array.shape == outcome.array.shape):
            cells.kind[alike[cells.kind[alike] == UNDEFINED]] = UNKNOWN  # a ragged array's mean is ragged too
    return loose
