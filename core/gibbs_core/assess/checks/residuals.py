"""Patterns in quantile residuals.

At any one draw from the posterior of a model that is right, they are independent standard normals (Johnson, 2007). So
each pattern has a known distribution there, and its median over the draws is at most twice as likely to pass a level.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import NormalDist

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.replicates import Outcome, ancestors
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.model import Model
from gibbs_core.picture.covariates import Covariate, aligned_with, indices_of

FITTED = "the fitted value"
_LEVEL = 0.002  # of each kind of pattern, shared among the covariates
_MOST_COVARIATES, _FEWEST = 16, 8
_SD_SIZE = math.sqrt(1 - 2 / math.pi)  # of the absolute value of a normal


@dataclass(frozen=True)
class Pattern:
    """`z` says how sure it is, as a normal score, and `size` how large, in its own terms."""

    kind: str
    z: float
    size: float
    along: str = ""
    row: int = 0


class Residuals:
    """`z` and `fitted` are shaped (datum, draw), and are of the outcome's `rows` that have a residual."""

    def __init__(self, model: Model, outcome: Outcome, z: Array, fitted: Array) -> None:
        self.model, self.outcome, self.rows = model, outcome, np.flatnonzero(~np.isnan(z).any(axis=1))
        self.z, fitted = (np.asfortranarray(x[self.rows]) for x in (z, fitted))  # NumPy is slow along short rows
        varies = fitted.size and np.isfinite(fitted).all() and np.ptp(fitted, axis=0).any()
        self.fitted = fitted if varies else None

    def patterns(self) -> list[Pattern]:
        """Those that chance does not explain and that are large enough to matter, with the surest first."""
        found = [] if self.outcome.categories or not self.z.size else list(self._shapes())
        if len(self.z) >= _FEWEST:
            found += [*self._trends(), *self._serial()]
        return sorted(found, key=lambda pattern: (pattern.along == FITTED) - pattern.z)

    @cached_property
    def covariates(self) -> list[Covariate]:
        return covariates_of(self.model, self.outcome)

    @cached_property
    def _tidy(self) -> Array:
        """Centred, and no wider than they should be, so that one fault does not look like all the others."""
        gaps = self.z - self.z.mean(axis=0)
        return np.asarray(gaps / np.maximum(gaps.std(axis=0), 1))

    @cached_property
    def _ordered(self) -> bool:
        """Whether the order of the rows may mean something. It does not if they were sorted by their values."""
        steps = np.diff(self.outcome.values)
        rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
        return not np.isnan(steps).any() and min(rises, falls) > max((rises + falls) // 8, 1)

    def _shapes(self) -> Iterator[Pattern]:
        z, n = self.z, len(self.z)
        variance = (z * z).mean(axis=0)
        sure, size = _median(_chi_square_score(n * variance, n)), math.sqrt(_median(variance))
        if abs(sure) > _bar(2) and abs(size - 1) > 0.03:
            yield Pattern("spread", abs(sure), size)
        row = int(np.abs(typical := np.median(z, axis=1)).argmax())
        if abs(typical[row]) > _bar(2 * n):
            yield Pattern("outlier", _bar(2), float(typical[row]), row=int(self.rows[row]))
            z, n = np.delete(z, row, axis=0), n - 1  # one point makes no shape
        if n < _FEWEST:
            return
        unit = (z - z.mean(axis=0)) / np.maximum(z.std(axis=0), 1e-9)
        squares = unit * unit
        skew, kurtosis = _median((squares * unit).mean(axis=0)), _median((squares * squares).mean(axis=0))
        # Heavy tails make any sample skewed one way or the other, but leave its median by its mean.
        leans = kurtosis < 4 + 1.5 * skew**2 or -np.sign(skew) * _median(np.median(unit, axis=0)) > 2 / math.sqrt(n)
        if (sure := abs(_skew_score(skew, n))) > _bar(2) and abs(skew) > 0.1 and leans:
            yield Pattern("skew", sure, skew)
        if n >= 20 and abs(sure := _kurtosis_score(kurtosis, n)) > _bar(2) and abs(kurtosis - 3) > 0.25:
            yield Pattern("tails", abs(sure), kurtosis - 3)

    def _trends(self) -> Iterator[Pattern]:
        z, n, ragged = self._tidy, len(self._tidy), len(self.outcome.array.shape) > 1
        along = [
            c for c in self.covariates if (c.axis is None or ragged or self._ordered) and not _is_partial(self.model, c)
        ]
        axes = [(c.name, c.values[self.rows, None], c.integer) for c in along]
        axes += [] if self.fitted is None else [(FITTED, self.fitted, False)]
        sizes = (np.abs(z) - np.abs(z).mean(axis=0)) / _SD_SIZE
        for name, x, integer in axes:
            if np.isnan(x).any():
                x = np.where(np.isnan(x), np.nanmedian(x), x)
            bar = _bar(len(axes) * (1 + integer))
            slopes = _polynomials(x)
            explained, freedom = sum(((p * z).sum(axis=0) ** 2 for p in slopes), np.zeros(1)), len(slopes)
            found = [Pattern("trend", _median(_chi_square_score(explained, freedom)), _median(explained) / n, name)]
            if integer and (groups := _group_squares(x[:, 0], z)):
                explained, freedom = groups
                share = (_median(explained) - freedom) / n
                found.append(Pattern("groups", _median(_chi_square_score(explained, freedom)), share, name))
            if (best := max(found, key=lambda pattern: (pattern.z, pattern.kind == "groups"))).z > bar:
                yield from [best] if best.size > 0.002 else []
            growth = _median((slopes[0] * sizes).sum(axis=0))
            if not self.outcome.categories and abs(growth) > max(_bar(2 * len(axes)), math.sqrt(0.002 * n)):
                yield Pattern("fan", abs(growth), growth / math.sqrt(n), name)

    def _serial(self) -> Iterator[Pattern]:
        array, z = self.outcome.array, self._tidy
        at = self.outcome.addresses[self.rows] - array.base
        indices = [c for c in self.covariates if c.axis is not None and (len(array.shape) > 1 or self._ordered)]
        for index in indices:
            assert index.axis is not None
            stride = math.prod(array.shape[index.axis + 1 :])
            later = np.searchsorted(at, at + stride).clip(max=len(at) - 1)
            pairs = np.flatnonzero((at[later] == at + stride) & (index.values[self.rows] < array.shape[index.axis]))
            if len(pairs) >= _FEWEST:
                r = _median((z[pairs] * z[later[pairs]]).mean(axis=0))
                if abs(r) > max(_bar(2 * len(indices)) / math.sqrt(len(pairs)), 0.05):
                    yield Pattern("serial", abs(r) * math.sqrt(len(pairs)), r, index.name)


def covariates_of(model: Model, outcome: Outcome) -> list[Covariate]:
    """The data that its distribution is written in, and then its indices. Others may be made from the outcome."""
    graph, place = model.graph, (model, outcome.array, outcome.addresses)
    used = ancestors(graph, outcome.name)
    given = (
        c
        for c in aligned_with(*place)
        if (c.array in used if graph.directed else not graph.drawn[graph.cells.arrays[c.array].addresses].any())
    )
    return [*islice(given, _MOST_COVARIATES), *indices_of(*place)]


def _is_partial(model: Model, covariate: Covariate) -> bool:
    """Which values of a modelled covariate are known may depend on the outcome."""
    return covariate.addresses is not None and bool((model.graph.kind[covariate.addresses] == UNKNOWN).any())


def _median(values: Array) -> float:
    return float(np.median(values))


def _bar(tests: int) -> float:
    """The score that any of so many one-sided tests must pass."""
    return -NormalDist().inv_cdf(_LEVEL / tests)


def _polynomials(x: Array) -> list[Array]:
    """Orthonormal, of degrees 1 to 3 in the ranks of each column. Ties share a rank."""
    ranks = np.empty_like(x, float)
    for column, own in zip(x.T, ranks.T, strict=True):
        _, back, counts = np.unique(column, return_inverse=True, return_counts=True)
        own[:] = (counts.cumsum() - counts / 2)[back] / len(x) - 0.5
    found, power = [np.full_like(ranks, len(x) ** -0.5)], ranks
    for _ in range(3):
        rest = power - sum(p * (p * power).sum(axis=0) for p in found)
        length = np.sqrt((rest * rest).sum(axis=0))
        if len(found) == 1 or (length > 1e-6).any():
            found.append(rest / np.where(length > 1e-6, length, np.inf))
        power = power * ranks
    return found[1:]


def _group_squares(x: Array, z: Array) -> tuple[Array, int] | None:
    """The sum of squares between groups and its degrees of freedom, if x has repeats enough to be a grouping."""
    order = np.argsort(x, kind="stable")
    firsts = np.flatnonzero(np.diff(x[order], prepend=-np.inf))
    if not 1 < len(firsts) <= len(x) / 2:
        return None
    sums = np.add.reduceat(z[order], firsts)
    return (sums * sums / np.diff(firsts, append=len(x))[:, None]).sum(axis=0), len(firsts) - 1


def _chi_square_score(x: Array, freedom: int) -> Array:
    """Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return np.asarray((np.cbrt(x / freedom) - 1 + variance) / math.sqrt(variance))


def _skew_score(skew: float, n: int) -> float:
    """D'Agostino (1970)."""
    y = skew * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    kurtosis = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w = math.sqrt(2 * (kurtosis - 1)) - 1
    return math.asinh(y * math.sqrt((w - 1) / 2)) / math.sqrt(math.log(w) / 2)


def _kurtosis_score(kurtosis: float, n: int) -> float:
    """Anscombe and Glynn (1983)."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    x = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) * math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    root = ((1 - 2 / a) / max(1 + x * math.sqrt(2 / (a - 4)), 0.01)) ** (1 / 3)
    return (1 - 2 / (9 * a) - root) / math.sqrt(2 / (9 * a))
