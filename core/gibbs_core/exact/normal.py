"""A jointly normal joint, in closed form."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr
from gibbs_core.exact.answer import CONTOUR_MASSES, Exact, Marginal
from gibbs_core.exact.nested import average
from gibbs_core.survey.survey import Survey

_Z = np.linspace(-3.6, 3.6, 241)
_WIDE = np.linspace(-6, 6, 1201)
_CUMULATIVE = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _WIDE])


class NormalExact(Exact):
    def __init__(self, mean: Array, covariance: Array, survey: Callable[[], Survey | None]) -> None:
        self._survey = survey
        self.mean = mean
        self.covariance = covariance
        self.sd = np.sqrt(np.diag(covariance))

    def marginal(self, i: int) -> Marginal:
        mean, sd = float(self.mean[i]), float(self.sd[i])
        heights = np.exp(-(_Z**2) / 2) / (sd * math.sqrt(2 * math.pi))
        return Marginal(mean + sd * _Z, heights, mean + sd * _WIDE, _CUMULATIVE, False, mean, sd)

    def correlation(self, i: int, j: int) -> float:
        return float(self.covariance[i, j] / (self.sd[i] * self.sd[j]))

    def outlines(self, i: int, j: int) -> list[Array]:
        return ellipses(self.mean[[i, j]], self.covariance[np.ix_([i, j], [i, j])])

    def expectation(self, f: Expr) -> float | None:
        survey = self._survey()
        if survey and f.names.isdisjoint(survey.joint.names):
            return float(evaluate(f, survey.values))
        return average(survey, f) if survey and len(self.mean) <= 2 else None


def ellipses(mean: Array, covariance: Array) -> list[Array]:
    """The contours of a bivariate normal: the ellipse that holds a mass m has radius √(-2 log(1 - m))."""
    sd = np.sqrt(np.diag(covariance))
    rho = float(np.clip(covariance[0, 1] / sd.prod(), -1, 1))
    angle = np.linspace(0, 2 * np.pi, 121)
    ring = sd * np.column_stack([np.cos(angle), rho * np.cos(angle) + math.sqrt(1 - rho**2) * np.sin(angle)])
    return [mean + math.sqrt(-2 * math.log(1 - mass)) * ring for mass in CONTOUR_MASSES]
