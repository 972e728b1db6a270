"""A joint with finitely many states, by adding them up."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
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
        x, share = self.axes[i], self.table(i)
        mean = float(share @ x)
        return count_marginal(x, share, mean, float(np.sqrt(share @ (x - mean) ** 2)))

    def correlation(self, i: int, j: int) -> float | None:
        x, y = (self.axes[k] - self.table(k) @ self.axes[k] for k in (i, j))
        spread = np.sqrt((self.table(i) @ x**2) * (self.table(j) @ y**2))
        return float(x @ self.table(i, j) @ y / spread) if spread > 1e-12 else None

    def outlines(self, i: int, j: int) -> list[Array]:
        return outlines(self.axes[i], self.axes[j], self.table(i, j), (True, True))

    def expectation(self, f: Expr) -> float | None:
        states = np.meshgrid(*self.axes, indexing="ij", sparse=True)
        with np.errstate(all="ignore"):
            terms = self.cells * evaluate(f, self.survey.at(states))
            mean = float(terms[self.cells > 0].sum())
        return mean if np.isfinite(mean) else None

    def pieces(self) -> int:
        return count_pieces(self.cells > 0)
