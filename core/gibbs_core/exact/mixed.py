"""The answer from a grid: a mixture, over its states, of the conditionals of what was integrated out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr, terms_of
from gibbs_core.derive.nodes import Nodes
from gibbs_core.errors import Progress
from gibbs_core.exact.answer import Exact, Marginal, bulk, count_marginal
from gibbs_core.exact.leaves import Normals, normal_density
from gibbs_core.exact.nested import average
from gibbs_core.exact.outlines import outlines
from gibbs_core.exact.reduced import Reduced
from gibbs_core.exact.trapezoid import ALIASING, Grid, Scale, grid_of
from gibbs_core.survey.quadrature import Intractable
from gibbs_core.target.target import Target

_FINE = 600  # points along a marginal
_NEGLIGIBLE = 1e-10  # a state's share


@np.errstate(all="ignore")
def mixed(target: Target, addresses: Array, derived: list[Nodes], progress: Progress, budget: float) -> Exact | None:
    """None if it cannot be had accurately within the budget."""

    def starts() -> Array:
        return np.transpose([target.start({}, 0, chain)[reduced.addresses] for chain in range(4)])

    try:
        reduced = Reduced(target, addresses, derived, budget, progress)
        return MixedExact(target, addresses, reduced, grid_of(reduced, starts))
    except (Intractable, np.linalg.LinAlgError):
        return None


@dataclass(frozen=True)
class _Curve:
    """A marginal's mass at evenly spaced t."""

    scale: Scale
    t: Array
    mass: Array


class MixedExact(Exact):
    def __init__(self, target: Target, addresses: Array, reduced: Reduced, grid: Grid) -> None:
        self.target, self.reduced, self.grid = target, reduced, grid
        self._addresses, self._marginals = addresses, dict[int, Marginal | None]()
        self._own = {int(i): k for k, i in enumerate(np.searchsorted(addresses, reduced.addresses))}
        self._axis = {int(k): axis for axis, k in enumerate(reduced.continuous)}
        self._leaf = {int(k): leaf for leaf, k in enumerate(reduced.leaves.members if reduced.leaves else ())}
        self._heavy = np.flatnonzero(grid.share > _NEGLIGIBLE)
        if 3 * _FINE * len(self._heavy) * len(self._leaf) > reduced.terms.budget:  # the cost of the leaves' marginals
            raise Intractable
        reduced.terms.budget = np.inf
        if reduced.leaves:
            self._fitted = reduced.fitted(grid.states)
        if reduced.labels.size:
            self._shares = reduced.terms.label_shares(grid.states[:, self._heavy], grid.share[self._heavy])

    @np.errstate(all="ignore")
    def marginal(self, i: int) -> Marginal | None:
        if i not in self._marginals:
            self._marginals[i] = self._marginal(self._own[i]) if i in self._own else self._label(i)
        return self._marginals[i]

    @np.errstate(all="ignore")
    def correlation(self, i: int, j: int) -> float | None:
        first, second = self.marginal(i), self.marginal(j)
        if not ({i, j} <= self._own.keys() and first and second and first.sd and second.sd):
            return None
        a, b = self._own[i], self._own[j]
        products = (self._moments(a)[0] - first.mean) * (self._moments(b)[0] - second.mean)
        if self.reduced.leaves and {a, b} <= self._leaf.keys():
            products = products + self.reduced.leaves.covariance(self._leaf[a], self._leaf[b], self._fitted.second)
        correlation = float(self.grid.share @ products) / (first.sd * second.sd)
        return 0.0 if abs(correlation) < 1e-7 else correlation

    def table(self, *kept: int) -> Array | None:
        own = [self._own.get(i, -1) for i in kept]
        if not np.isin(own, self.reduced.discrete).all():
            return None
        return self._tabulated(own)[1]

    @np.errstate(all="ignore")
    def outlines(self, i: int, j: int) -> list[Array]:
        if not ({i, j} <= self._own.keys() and (first := self.marginal(i)) and (second := self.marginal(j))):
            return []
        a, b = self._own[i], self._own[j]
        if a in self._leaf and b not in self._leaf:
            return [line[:, ::-1] for line in self.outlines(j, i)]
        share, y = self.grid.share[self._heavy], _plotted(second)
        if isinstance(self.reduced.leaves, Normals) and a in self._leaf:
            return self._normal_outlines(self._leaf[a], self._leaf[b], _plotted(first))
        if a in self._leaf:
            x = _plotted(first)
            density = (self._densities(a, x).T * share) @ self._densities(b, y)
        elif b in self._leaf:
            values, row = self._indexed(a)
            density = np.zeros((len(values), len(y)))
            np.add.at(density, row[self._heavy], share[:, None] * self._densities(b, y))
            x, density = self._refined(a, values, density)
        else:
            (across, down), density = self._tabulated([a, b])
            x, density = self._refined(a, across, density)
            y, density = self._refined(b, down, density.T)
            density = density.T
        return outlines(x, y, density, (first.integer, second.integer))

    @np.errstate(all="ignore")
    def expectation(self, f: Expr) -> float | None:
        """Of a sum of functions of one unknown each, or of any function where there are only two."""
        means = [self._expected(term) for term in terms_of(f)]
        if None not in means:
            return sum(mean or 0.0 for mean in means)
        return average(survey, f) if len(self._addresses) <= 2 and (survey := self.target.survey) else None

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {self.target.model.graph.cells.label(at): i for i, at in enumerate(self._addresses.tolist())}

    def _expected(self, f: Expr) -> float | None:
        names, values = list(f.names - self.target.values.keys()), self.target.values
        if not names:
            return float(evaluate(f, values))
        if names[1:] or names[0] not in self._numbers or not (marginal := self.marginal(i := self._numbers[names[0]])):
            return None
        if marginal.integer:
            share = np.diff(marginal.cumulative, prepend=0)
            mean = float(share[share > 0] @ evaluate(f, {**values, names[0]: marginal.cuts[share > 0]}))
            return mean if np.isfinite(mean) else None
        curve = self._curve(self._own[i])
        assert curve is not None
        held = curve.mass > 1e-9 * curve.mass.max()
        t = np.linspace(curve.t[held][0], curve.t[held][-1], 2**19)  # so many, since f may jump
        mass = _interpolated(curve.t, curve.mass[:, None], t[::64])[:, 0]
        mass = np.exp(np.interp(t, t[::64], np.log(mass)))
        terms = mass / mass.sum() * evaluate(f, {**values, names[0]: curve.scale.at(t)[0]})
        size = np.abs(terms).sum()
        doubt = max(np.abs(terms[mass < 1e-7 * mass.max()]).sum(), abs(terms[::2].sum() - terms[1::2].sum()))
        return float(terms.sum()) if np.isfinite(size) and doubt <= 1e-4 * size else None

    def _label(self, i: int) -> Marginal:
        share = self._shares[np.searchsorted(self.reduced.labels, self._addresses[i])]
        return _counted(self.reduced.label_values, share / share.sum())

    def _moments(self, k: int) -> tuple[Array, Array]:
        """At each state."""
        if self.reduced.leaves and k in self._leaf:
            return self.reduced.leaves.moments(self._leaf[k], self._fitted.first, self._fitted.second)
        return self.grid.states[k], np.zeros(1)

    def _densities(self, k: int, x: Array) -> Array:
        assert self.reduced.leaves is not None
        first, second = self._fitted.first[self._heavy], self._fitted.second[self._heavy]
        return self.reduced.leaves.density(self._leaf[k], first, second, x)

    def _indexed(self, k: int) -> tuple[Array, Array]:
        """An unknown's values or coordinates, and which of them each state has."""
        own = self.grid.coordinates[self._axis[k]] if k in self._axis else self.grid.states[k]
        low, high = (own.min(), own.max()) if k in self._axis else (self.reduced.low[k], self.reduced.high[k])
        return np.arange(low, high + 1), (own - low).astype(int)

    def _tabulated(self, own: list[int]) -> tuple[tuple[Array, ...], Array]:
        axes, indices = zip(*map(self._indexed, own), strict=True)
        table = np.zeros(list(map(len, axes)))
        np.add.at(table, indices, self.grid.share)
        return axes, table

    def _refined(self, k: int, t: Array, masses: Array) -> tuple[Array, Array]:
        """From masses at an unknown's coordinates, along the first axis, to densities at closer values."""
        if k not in self._axis:
            return t, masses
        held = t[masses.sum(axis=1) > 1e-6 * masses.sum(axis=1).max()]
        fine = np.linspace(held[0], held[-1], max(240, len(held)))
        x, slope = self.grid.scales[self._axis[k]].at(fine)
        distinct = np.diff(x, prepend=-np.inf) > 0
        return x[distinct], (_interpolated(t, masses, fine) / np.exp(slope)[:, None])[distinct]

    def _curve(self, k: int) -> _Curve | None:
        if k in self._axis:
            (t,), mass = self._tabulated([k])
            fine = np.linspace(t[0], t[-1], max(_FINE, 4 * len(t)))
            return _Curve(self.grid.scales[self._axis[k]], fine, _interpolated(t, mass[:, None], fine)[:, 0])
        (means, variances), share = self._moments(k), self.grid.share[self._heavy]
        plain = Scale(self.reduced.low[k], self.reduced.high[k])
        centres, ends = plain.free(means[self._heavy]), np.isfinite([plain.low, plain.high])
        widths = np.sqrt(variances[self._heavy]) / np.exp(plain.at(centres)[1])
        order, finest = np.argsort(centres), np.minimum(widths, 1) if ends.any() else widths
        centre = centres[order[np.searchsorted(share[order].cumsum(), 0.5)]]
        scale = Scale(plain.low, plain.high, centre, float(np.exp(share @ np.log(finest))))
        below, above = (8 * widths * (1 + 2 * widths * end) for end in ends)  # a small shape gives its log a long tail
        limits = (-690, 36 if ends[1] else 690) if ends[0] else (-np.inf, np.inf)
        first, last = scale.place(np.clip([(centres - below).min(), (centres + above).max()], *limits))
        t = np.linspace(first, last, _FINE)
        x, slope = scale.at(t)
        masses = self._densities(k, x) * np.exp(slope) * (t[1] - t[0])
        ripple = np.abs((self.grid.signs[:, self._heavy] * share) @ masses).sum(axis=1).max(initial=0)
        mass = share @ masses
        return _Curve(scale, t, mass) if abs(mass.sum() - 1) < ALIASING and ripple < 0.03 else None

    def _marginal(self, k: int) -> Marginal | None:
        if k in self.reduced.discrete:
            (x,), share = self._tabulated([k])
            return _counted(x, share)
        if not (curve := self._curve(k)):
            return None
        (means, variances), grid = self._moments(k), self.grid
        centre = means[grid.share.argmax()]
        offset = grid.mean(means - centre) if grid.mean(np.abs(means - centre) + np.sqrt(variances)) else None
        variance = None if offset is None else grid.mean((means - centre - offset) ** 2 + variances)
        mean, sd = None if offset is None else float(centre + offset), variance and variance**0.5
        step, share = curve.t[1] - curve.t[0], curve.mass / curve.mass.sum()
        (x, slope), cuts, cumulative = curve.scale.at(curve.t), curve.scale.at(curve.t + step / 2)[0], share.cumsum()
        low, high = bulk(cuts, cumulative)
        points = np.linspace(low - (high - low) / 25, high + (high - low) / 25, 241)
        heights = np.exp(np.interp(points, x, np.log(share / step + 1e-300) - slope, -np.inf, -np.inf))
        return Marginal(
            points, heights, cuts, cumulative, False, 0.0 if sd and abs(mean or 0) < 1e-7 * sd else mean, sd
        )

    def _normal_outlines(self, j: int, k: int, x: Array) -> list[Array]:
        """They are found with the slope of y on x taken out, so that a narrow ridge cannot slip through the grid."""
        share = self.grid.share[heavy := self._heavy[np.argsort(-self.grid.share[self._heavy])[:1500]]]
        (mx, my), covariance = self._fitted.first[heavy][:, [j, k]].T, self._fitted.second[heavy]
        vx, slopes = covariance[:, j, j], covariance[:, j, k] / covariance[:, j, j]
        left, slope = covariance[:, k, k] - slopes**2 * vx, float(share @ slopes)
        residual = my - slope * (mx - mx[0])
        spread = np.sqrt(left + (slopes - slope) ** 2 * vx)
        reach = 5 * np.exp(share @ np.log(spread)) + 4 * share @ np.abs(residual - share @ residual)
        x, y = x[::2], share @ residual + reach * np.sinh(np.linspace(-2.5, 2.5, 121)) / 4
        density = np.zeros((len(x), len(y)))
        for s in np.flatnonzero(share > 1e-6 * share[0]):
            middle = residual[s] + (slopes[s] - slope) * (x - mx[s])
            density += share[s] * normal_density(x, mx[s], vx[s])[:, None] * normal_density(y, middle[:, None], left[s])
        lines = outlines(x, y, density, (False, False)) if share.sum() > 0.999 else []
        return [line + np.outer(line[:, 0] - mx[0], [0, slope]) for line in lines]


def _counted(x: Array, share: Array) -> Marginal:
    mean = float(share @ x)
    return count_marginal(x, share, mean, float(np.sqrt(share @ (x - mean) ** 2)))


def _plotted(marginal: Marginal) -> Array:
    """Evenly spaced values, and more where the mass is."""
    low, high = marginal.points[[0, -1]]
    dense = marginal.quantile(np.linspace(0.002, 0.998, 80))
    return np.unique(np.concatenate([np.linspace(low - (high - low) / 10, high + (high - low) / 10, 160), dense]))


def _interpolated(t: Array, masses: Array, fine: Array) -> Array:
    """Along the first axis, by the polynomial through the logs at the six nearest of the evenly spaced t."""
    logs = np.log(np.maximum(masses, 1e-18 * masses.max()))
    place = (fine - t[0]) / (t[1] - t[0])
    first = np.clip(place.astype(int) - 2, 0, len(t) - 6)
    weights = [np.prod([(place - first - m) / (k - m) for m in range(6) if m != k], axis=0) for k in range(6)]
    return np.asarray(np.exp(sum(weight[:, None] * logs[first + k] for k, weight in enumerate(weights))))
