"""What is known exactly about a target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import final

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr

CONTOUR_MASSES = (0.5, 0.8, 0.95, 0.99)
TAIL = 0.0005


@final
@dataclass(frozen=True)
class Marginal:
    """`heights` at `points` is the density, or an integer's probabilities, over all but the far tails.

    `cumulative` is the distribution function at `cuts`. A figure that does not exist, or that could
    not be had accurately, is None.
    """

    points: Array
    heights: Array
    cuts: Array
    cumulative: Array
    integer: bool
    mean: float | None
    sd: float | None

    def quantile(self, levels: Array) -> Array:
        if self.integer:
            return self.cuts[np.minimum(np.searchsorted(self.cumulative, levels), len(self.cuts) - 1)]
        return np.interp(levels, self.cumulative, self.cuts)


class Exact(ABC):
    """Variables are given by their index in the model."""

    diverges = False  # the density was found to have no finite integral
    discrete = False  # every state was summed, so `pieces` is beyond doubt

    @abstractmethod
    def marginal(self, i: int) -> Marginal | None: ...

    @abstractmethod
    def correlation(self, i: int, j: int) -> float | None: ...

    @abstractmethod
    def outlines(self, i: int, j: int) -> list[Array]:
        """Lines that show the joint of a pair, each shaped (point, 2)."""

    @abstractmethod
    def expectation(self, f: Expr) -> float | None: ...

    def table(self, *kept: int) -> Array | None:
        """The joint probabilities of some finite variables, with its axes in the order asked for."""
        return None

    def pieces(self) -> int:
        """Into how many parts the support is found to fall, if a move may change only one variable."""
        return 1


class Unknown(Exact):
    def __init__(self, diverges: bool = False) -> None:
        self.diverges = diverges

    def marginal(self, i: int) -> None:
        return None

    def correlation(self, i: int, j: int) -> None:
        return None

    def outlines(self, i: int, j: int) -> list[Array]:
        return []

    def expectation(self, f: Expr) -> None:
        return None


def bulk(cuts: Array, cumulative: Array) -> tuple[float, float]:
    """The range to plot: all but the far tails, and less of a heavy tail."""
    low, lower, upper, high = cuts[np.minimum(np.searchsorted(cumulative, [TAIL, 0.05, 0.95, 1 - TAIL]), len(cuts) - 1)]
    reach = 1.5 * (upper - lower) or np.inf
    return float(max(low, lower - reach)), float(min(high, upper + reach))


def count_marginal(x: Array, share: Array, mean: float | None, sd: float | None) -> Marginal:
    cumulative = share.cumsum()
    low, high = bulk(x, cumulative) if len(x) > 30 else (x[0], x[-1])
    shown = (x >= low) & (x <= high)
    return Marginal(x[shown], share[shown], x, cumulative, True, mean, sd)
