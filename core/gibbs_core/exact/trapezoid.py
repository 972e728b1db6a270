"""Quadrature in a few dimensions, by the trapezoid rule on a grid that spreads from the mode until the mass ends.

For a smooth density the rule's error falls exponentially with the spacing (Trefethen and Weideman, 2014). The sums with
alternating signs are the errors at twice the spacing, so they bound it. Whatever cannot be shown accurate is declined.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.leaves import offset, quadratic, stencil
from gibbs_core.exact.reduced import Reduced
from gibbs_core.survey.quadrature import Intractable

ALIASING = 2e-4
_RIM = 4.0  # the outermost part of the mass, in logs
_CHEAP = 20_000  # the cost of a point, below which more climbs are made
_MOST_POINTS = 400_000
_FEWEST_POINTS = (1, 200, 1_200, 7_000, 70_000)  # by dimension, with the search for modes
_LENGTHS = np.array([0, 1, 4, 2, 0.4, 0.1, 1e-2, 1e-3, 1e-5])
_SCAN = np.outer([-1, 1], np.sinh(np.arange(1, 40) / 4) * 3).ravel()


@dataclass(frozen=True)
class Scale:
    """From t to a variable's range: through sinh, which draws in a heavy tail, and then a logit or a log."""

    low: float
    high: float
    centre: float = 0.0
    reach: float = 0.0  # where sinh begins to stretch. It is 0 for no sinh
    step: float = 1.0

    def at(self, t: Array) -> tuple[Array, Array]:
        """x, and the log of dx/dt."""
        u, slope = t, np.zeros(np.shape(t))
        if self.reach:
            z = t * self.step / self.reach
            u, slope = self.centre + self.reach * np.sinh(z), np.log(self.step * np.cosh(z))
        if np.isfinite(span := self.high - self.low):
            near = span / (1 + np.exp(np.abs(u)))
            x = np.where(u < 0, self.low + near, self.high - near)
            return x, slope + np.log(span) - np.logaddexp(0, u) - np.logaddexp(0, -u)
        if np.isfinite(self.low) or np.isfinite(self.high):
            return (self.low + np.exp(u), slope + u) if np.isfinite(self.low) else (self.high - np.exp(-u), slope - u)
        return u, slope

    def free(self, x: Array) -> Array:
        """u, which is x on the whole line."""
        ends = [sign * np.log(sign * (x - end)) for sign, end in ((1, self.low), (-1, self.high)) if np.isfinite(end)]
        return np.sum(ends, axis=0) if ends else x

    def place(self, u: Array) -> Array:
        return np.asarray(np.arcsinh((u - self.centre) / self.reach) * self.reach / self.step)


@dataclass(frozen=True)
class Grid:
    """Each state has whole `coordinates`, shaped (axis, state), and a `share` of the mass."""

    scales: list[Scale]
    coordinates: Array
    states: Array
    share: Array
    rim: Array

    @property
    def signs(self) -> Array:
        """Shaped (pattern, state): each way to alternate along some of the axes."""
        patterns = np.array(list(itertools.product((0, 1), repeat=len(self.scales))), np.int8)[1:]
        return np.asarray(1 - 2 * (patterns @ (self.coordinates % 2).astype(np.int8) % 2))

    def mean(self, values: Array) -> float | None:
        """None where the tails are too heavy for the mean to exist, or to be found."""
        terms = self.share * values
        size = np.abs(terms).sum()
        return float(terms.sum()) if np.isfinite(size) and np.abs(terms[self.rim]).sum() <= 1e-4 * size else None


def grid_of(reduced: Reduced, starts: Callable[[], Array]) -> Grid:
    """`starts` gives scattered states, shaped (unknown, state)."""
    size = len(reduced.continuous)
    if reduced.cost * _FEWEST_POINTS[size] > reduced.terms.budget:
        raise Intractable
    scales = [Scale(reduced.low[k], reduced.high[k]) for k in reduced.continuous]
    if not size:
        return _weighed(reduced, scales, np.zeros((0, 1), int), _log_masses(reduced, scales, np.zeros((0, 1))), np.inf)

    def height(u: Array) -> Array:
        logs = _total(_log_masses(reduced, scales, u.reshape(size, -1)))
        return np.where(np.isnan(logs), -np.inf, logs).reshape(u.shape[1:])

    begun = np.array([scale.free(x) for scale, x in zip(scales, starts()[reduced.continuous], strict=True)]).T
    peaks, roots, heights = _climbed(height, begun[:1])
    reduced.centre_on(np.array([scale.at(u)[0] for scale, u in zip(scales, peaks[0], strict=True)]))
    scan = _scan(scales, peaks[0], roots[0])
    rises = np.pad(height(scan.T).reshape(2 * size, -1), ((0, 0), (1, 0)), constant_values=np.inf)
    bumps = scan[((rises[:, 1:] > rises[:, :-1]) & (rises[:, 1:] > heights[0] - 200)).ravel()]
    others = np.vstack([begun[1:], _reflected(scales, peaks[0]), bumps[:: 1 + len(bumps) // 6]])
    if reduced.cost < _CHEAP:
        noise = np.random.default_rng(0).normal(size=(2, 8, size))
        others = np.vstack([others, peaks[0] + 15 * noise[0] @ roots[0].T, 3 * noise[1]])
    found = _climbed(height, others, (peaks[0], roots[0]))
    peaks, roots, heights = (np.concatenate(pair) for pair in zip((peaks, roots, heights), found, strict=True))
    masses = heights + np.minimum(np.linalg.slogdet(roots)[1], np.linalg.slogdet(roots[heights.argmax()])[1] + 10)
    if not np.isfinite(masses[best := heights.argmax()]):
        raise Intractable
    peak, peaks = peaks[best], peaks[masses > masses[best] - 14]
    witnesses = np.vstack([peaks, scan[rises[:, 1:].ravel() > heights[best] - 14]])

    # The spacing must suit a conditional's width, and the stretch begin well beyond a marginal's.
    widths, reaches = 1 / np.linalg.norm(np.linalg.inv(roots[best]), axis=0), 5 * np.linalg.norm(roots[best], axis=1)
    depth = 36 if size <= 2 else 21
    for spacing in (0.4, 0.2, 0.1, 0.04) if size <= 2 else (0.65, 0.45, 0.3):
        stretched = [
            replace(scale, centre=centre, reach=reach, step=spacing * width)
            for scale, centre, reach, width in zip(scales, peak, reaches, widths, strict=True)
        ]
        coordinates, logs = _flooded(reduced, stretched, depth)
        nearest = np.round([scale.place(u) for scale, u in zip(stretched, witnesses.T, strict=True)])
        inside = _keys(coordinates)[_total(logs) > np.nanmax(_total(logs)) - depth]
        if not np.isin(_keys(np.clip(nearest, -16_000, 16_000).astype(int)), inside).all():
            raise Intractable  # there is mass beyond a valley
        places = np.array([scale.place(u) for scale, u in zip(stretched, peaks.T, strict=True)])
        on, off = (_total(_log_masses(reduced, stretched, t)) for t in (places, np.round(places)))
        missed = on - off > 3  # a far peak, narrower than the spacing there
        grid = _weighed(reduced, stretched, coordinates, logs, depth)
        if not missed.any() and np.abs(grid.signs @ grid.share).max() < ALIASING:
            return grid
    raise Intractable


def _log_masses(reduced: Reduced, scales: list[Scale], t: Array) -> Array:
    pairs = np.array([scale.at(row) for scale, row in zip(scales, t, strict=True)])
    x, slopes = pairs.reshape(len(scales), 2, t.shape[1]).swapaxes(0, 1)
    return np.asarray(reduced.log_density(x) + slopes.sum(axis=0)[:, None])


def _total(logs: Array) -> Array:
    return np.asarray(np.logaddexp.reduce(logs, axis=1))


def _climbed(
    height: Callable[[Array], Array], starts: Array, known: tuple[Array, Array] | None = None
) -> tuple[Array, Array, Array]:
    """Newton's method from each start: its peak, the root of the covariance there, and its height.

    A climb ends early once it is on the slopes of the `known` peak.
    """
    peaks, size = starts[np.isfinite(starts).all(axis=1)].copy(), starts.shape[1]
    roots, heights = np.tile(np.eye(size), (len(peaks), 1, 1)), np.full(len(peaks), -np.inf)
    todo = np.arange(len(peaks))
    for _ in range(60):
        if not todo.size:
            break
        slope, curvature = quadratic(height(offset(peaks[todo], roots[todo], stencil(size) / 20)), size)
        sizes, axes = np.linalg.eigh(400 * curvature)
        whitening = axes / np.sqrt(np.clip(np.abs(sizes), 0.05, None))[:, None]
        whitening[~curvature.any(axis=(1, 2))] /= 100  # a probe left the support
        step, roots[todo] = np.einsum("sij,si->sj", whitening, 20 * slope), roots[todo] @ whitening
        tried = peaks[todo].T[:, None] + np.einsum("sij,sj->is", roots[todo], step)[:, None] * _LENGTHS[:, None]
        logs = height(tried)
        gain, best = logs.max(axis=0) - logs[0], logs.argmax(axis=0)
        peaks[todo], heights[todo] = tried[:, best, np.arange(len(todo))].T, logs.max(axis=0)
        going = (gain > 1e-3) | ((np.abs(np.log(np.abs(sizes))).max(axis=1) > 1) & (heights[todo] > -np.inf))
        if known:
            going &= np.linalg.norm(np.linalg.solve(known[1], (peaks[todo] - known[0]).T), axis=0) > 3
        todo = todo[going]
    return peaks, roots, heights


def _scan(scales: list[Scale], peak: Array, root: Array) -> Array:
    """Points each way along each axis, out to where rounding would take over."""
    far = [1e300 if np.isinf(scale.low) and np.isinf(scale.high) else 20 for scale in scales]
    steps = [np.clip(_SCAN * np.linalg.norm(row), -most, most) for row, most in zip(root, far, strict=True)]
    return np.vstack([peak + np.outer(step, axis) for step, axis in zip(steps, np.eye(len(peak)), strict=True)])


def _reflected(scales: list[Scale], peak: Array) -> Array:
    """Where a symmetry would put another peak: with signs changed, and with like variables swapped."""
    images = [
        peak * signs for signs in itertools.product((1, -1), repeat=len(peak)) if signs.count(-1) in (1, 2, len(peak))
    ]
    for i, j in itertools.combinations(range(len(peak)), 2):
        if scales[i] == scales[j]:
            images.append(peak.copy())
            images[-1][[i, j]] = peak[[j, i]]
    return np.array(images)


def _keys(coordinates: Array) -> Array:
    return np.asarray((2**15) ** np.arange(len(coordinates), dtype=np.int64) @ coordinates)


def _flooded(reduced: Reduced, scales: list[Scale], depth: float) -> tuple[Array, Array]:
    """Every point within `depth` of the top that can be reached from the mode, with its neighbours."""
    size = len(scales)
    strides = np.arange(1, {1: 24, 2: 4}.get(size, 1) + 1)
    moves = np.hstack([sign * stride * np.eye(size, dtype=int) for stride in strides for sign in (1, -1)])
    fresh, seen, top = np.zeros((size, 1), int), {0}, -np.inf
    coordinates, masses = [], []
    while fresh.size:
        if len(seen) * reduced.combinations.shape[1] > _MOST_POINTS or np.abs(fresh).max() > 15_000:
            raise Intractable
        coordinates.append(fresh)
        masses.append(_log_masses(reduced, scales, fresh))
        logs = _total(masses[-1])
        top = np.fmax(top, np.fmax.reduce(logs))
        around = (fresh[:, logs > top - depth, None] + moves[:, None]).reshape(size, -1)
        keys, firsts = np.unique(_keys(around), return_index=True)
        fresh = around[:, firsts[[key not in seen for key in keys.tolist()]]]
        seen.update(keys.tolist())
    points, logs = np.hstack(coordinates), np.vstack(masses)
    total = _total(logs)
    cliff = (points[:, ~np.isfinite(total), None] + moves[:, None, : 2 * size]).reshape(size, -1)
    if not np.isfinite(top) or (total[np.isin(_keys(points), _keys(cliff))] > top - 13).any():
        raise Intractable  # the mass is cut off, by a limit or by rounding
    return points, logs


def _weighed(reduced: Reduced, scales: list[Scale], coordinates: Array, logs: Array, depth: float) -> Grid:
    total = _total(logs)
    if not np.isfinite(total).any():
        raise Intractable
    below = np.nanmax(total) - total
    points = np.flatnonzero(below < depth + _RIM)
    share = np.exp(logs[points] - np.nanmax(total)).ravel()
    x = np.reshape(
        [scale.at(t)[0] for scale, t in zip(scales, coordinates[:, points], strict=True)],
        (-1 if scales else 0, len(points)),
    )
    point, kept = np.repeat(points, logs.shape[1]), share > 0
    return Grid(
        scales,
        coordinates[:, point[kept]],
        reduced.states(x)[:, kept],
        share[kept] / share.sum(),
        below[point[kept]] > depth - _RIM,
    )
