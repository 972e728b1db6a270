"""A joint with finitely many states, by adding them up."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate
from gibbs_core.algebra.expr import Expr
from gibbs_core.exact.answer import Exact, Marginal, count_marginal
from gibbs_core.exact.outlines import outlines
from gibbs_core.exact.pieces import count_pieces
from gibbs_core.survey.survey import Survey


class SummedExact(Exact):
    discrete = True

    def __init__(self, survey: Survey, axes: list[Array], cells: Array) -> None:
        self.survey = survey
        self.axes = axes
        self.cells = cells

    def table(self, *kept: int) -> Array:
        return np.einsum(self.cells, list(range(self.cells.ndim)), list(kept))

    def marginal(self, i: int) -> Marginal:
        return marginal_of(self.axes[i], self.table(i))

    def correlation(self, i: int, j: int) -> float | None:
        return correlation_of(self.axes[i], self.axes[j], self.table(i, j))

    def outlines(self, i: int, j: int) -> list[Array]:
        return outlines(self.axes[i], self.axes[j], self.table(i, j), (True, True))

    def expectation(self, f: Expr) -> float | None:
        states = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        return mean_of(f, self.survey.at(states), self.cells)

    def pieces(self) -> int:
        return count_pieces(self.cells > 0)


def marginal_of(x: Array, share: Array) -> Marginal:
    mean = float(share @ x)
    return count_marginal(x, share, mean, float(np.sqrt(share @ (x - mean) ** 2)))


def correlation_of(x: Array, y: Array, cells: Array) -> float | None:
    down, across = cells.sum(axis=1), cells.sum(axis=0)
    x, y = x - down @ x, y - across @ y
    spread = np.sqrt((down @ x**2) * (across @ y**2))
    return float(x @ cells @ y / spread) if spread > 1e-12 else None


@np.errstate(all="ignore")
def mean_of(f: Expr, values: Values, cells: Array) -> float | None:
    mean = float(np.where(cells > 0, cells * evaluate(f, values), 0).sum())
    return mean if np.isfinite(mean) else None
