"""The answer for the unknowns, by the numbers of the variables that a run records."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr, substitute, symbol
from gibbs_core.exact.answer import Exact, Marginal
from gibbs_core.model.plates import STATE, Plate, exactly
from gibbs_core.target.target import Target

_MOST_DERIVED = 8


class Recorded(Exact):
    """A derived node has an answer too if it rises or falls with one unknown, as sigma does with tau."""

    def __init__(self, exact: Exact, addresses: Array, target: Target) -> None:
        self.exact, self.diverges, self.discrete, self._values = exact, exact.diverges, exact.discrete, target.values
        graph, recorded = target.model.graph, target.model.recorded
        self._own = {
            int(i): int(np.searchsorted(addresses, recorded[i])) for i in np.flatnonzero(np.isin(recorded, addresses))
        }
        self._known = {target.model.names[i] for i in self._own} | target.values.keys()
        self._derived: dict[int, tuple[int, str, Expr]] = {}  # the unknown's number and name, and the formula
        self._marginals: dict[int, Marginal | None] = {}
        self._formulas: dict[Expr, Expr] = {}
        derived = np.flatnonzero(graph.unit_of[recorded] >= 0)
        few = derived[np.bincount(graph.unit_of[recorded[derived]])[graph.unit_of[recorded[derived]]] <= _MOST_DERIVED]
        for i in few[:_MOST_DERIVED].tolist():
            unit = graph.units[graph.unit_of[recorded[i]]]
            if isinstance(unit, Plate) and STATE.value not in unit.exprs[0].names:
                row = unit.columns.take([graph.row_of[recorded[i]]], unit.exprs[0].names)
                read = {int(at[0]) for at in row.slots.values()}
                if len(read) == 1 and read <= {*addresses} and np.isfinite([*row.data.values()]).all():
                    name = graph.cells.label(at := read.pop())
                    filled = {symbol(key): exactly(column[0]) for key, column in row.data.items()}
                    f = substitute(unit.exprs[0], filled | {symbol(key): symbol(name) for key in row.slots})
                    self._derived[i] = int(np.searchsorted(addresses, at)), name, f
                    self._formulas[symbol(target.model.names[i])] = f
                    self._known.add(name)

    def marginal(self, i: int) -> Marginal | None:
        if i in self._derived and i not in self._marginals:
            self._marginals[i] = self._carried(i)
        return self.exact.marginal(self._own[i]) if i in self._own else self._marginals.get(i)

    def correlation(self, i: int, j: int) -> float | None:
        return self.exact.correlation(self._own[i], self._own[j]) if {i, j} <= self._own.keys() else None

    def outlines(self, i: int, j: int) -> list[Array]:
        """Carried over to a derived node, each still holds its share of the mass."""
        if not all(k in self._own or self.marginal(k) for k in (i, j)):
            return []
        a, b = (self._own[k] if k in self._own else self._derived[k][0] for k in (i, j))
        lines = self.exact.outlines(a, b) if a != b else []
        return [np.column_stack([self._at(i, line[:, 0]), self._at(j, line[:, 1])]) for line in lines]

    def expectation(self, f: Expr) -> float | None:
        f = substitute(f, self._formulas)
        return self.exact.expectation(f) if f.names <= self._known else None

    def table(self, *kept: int) -> Array | None:
        return self.exact.table(*(self._own[i] for i in kept)) if set(kept) <= self._own.keys() else None

    def pieces(self) -> int:
        return self.exact.pieces()

    def _at(self, i: int, x: Array) -> Array:
        return (
            x if i in self._own else np.broadcast_to(evaluate(self._derived[i][2], {self._derived[i][1]: x}), x.shape)
        )

    @np.errstate(all="ignore")
    def _carried(self, i: int) -> Marginal | None:
        unknown, _, f = self._derived[i]
        if not (old := self.exact.marginal(unknown)):
            return None
        held = np.isfinite(cuts := self._at(i, old.cuts)) & ((np.abs(old.cumulative - 0.5) < 0.5 - 1e-9) | old.integer)
        steps = np.diff(cuts[held])
        rising, lost = (steps > 0).all(), np.diff(old.cumulative, prepend=0)[~held].sum()
        if not steps.size or not (rising or (steps < 0).all()) or lost > 1e-6:
            return None
        if old.integer and not (rising and (steps == 1).all() and cuts[held][0] % 1 == 0):
            return None
        mean = self.exact.expectation(f)
        variance = None if mean is None else self.exact.expectation((f - exactly(mean)) ** 2)
        if mean is None or variance == 0:
            return None
        shown = (old.points >= old.cuts[held][0]) & (old.points <= old.cuts[held][-1])
        x, order = old.points[shown], slice(None, None, 1 if rising else -1)
        h = 1.0 if old.integer else 1e-6 * np.ptp(x)
        heights = np.nan_to_num(old.heights[shown] * h / np.abs(self._at(i, x + h) - self._at(i, x)))
        cumulative = old.cumulative[held] if rising else 1 - old.cumulative[held]
        return Marginal(
            self._at(i, x)[order],
            heights[order],
            cuts[held][order],
            cumulative[order],
            old.integer,
            mean,
            variance and variance**0.5,
        )
