"""Unknowns that integrate out in closed form, given the rest.

The deriver names their family. Its arguments are then read off the log density at a few points, and one more point
shows whether the family held, and whether the leaves were independent.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array

Along = Callable[[Array], Array]  # from values shaped (variable, probe, state), to logs shaped (probe, state)
_lgamma = np.vectorize(lambda x: math.lgamma(x) if 0 < x < 1e300 else math.nan, otypes=[float])  # SciPy is slow to load


@dataclass
class Fitted:
    """For each state: the log of the integral, NaN where it failed, and the leaves' conditional.

    `centre` and `spread` say where to probe next, and are `settled` if that is about where they were probed.
    """

    log_total: Array
    first: Array  # shaped (state, leaf)
    second: Array
    centre: Array
    spread: Array
    settled: Array


class Leaves(ABC):
    """`first` and `second` are the family's arguments, as in Fitted."""

    def __init__(self, members: Array) -> None:
        self.members = members

    @property
    @abstractmethod
    def probes(self) -> int: ...

    @abstractmethod
    def fit(self, f: Along, centre: Array, spread: Array) -> Fitted: ...

    @abstractmethod
    def moments(self, k: int, first: Array, second: Array) -> tuple[Array, Array]:
        """Leaf k's mean and variance at each state."""

    @abstractmethod
    def density(self, k: int, first: Array, second: Array, x: Array) -> Array:
        """Shaped (state, x)."""

    def covariance(self, j: int, k: int, second: Array) -> Array:
        return np.zeros(len(second))


class Normals(Leaves):
    """Jointly normal, with a mean and a covariance."""

    @property
    def probes(self) -> int:
        return (len(self.members) + 1) * (len(self.members) + 2) // 2 + 1

    def fit(self, f: Along, centre: Array, spread: Array) -> Fitted:
        size = len(self.members)
        test = np.cos(1.0 + np.arange(size))
        logs = f(offset(centre, spread, np.vstack([stencil(size), test])))
        slope, curvature = quadratic(logs[:-1], size)
        expected = logs[0] + slope @ test - curvature @ test @ test / 2
        sizes, axes = np.linalg.eigh(curvature)
        noise = 1e-14 * np.abs(logs).max(axis=0)[:, None] + 1e-30
        whitening = axes / np.sqrt(np.maximum(np.abs(sizes), noise))[:, None]
        step = np.einsum("sij,si->sj", whitening, slope)
        lost = sizes[:, -1] < 1e4 * noise[:, 0]  # so far from the mass that only wider probes can show the way
        whitening[lost], step[lost] = 1e3 * np.eye(size), 0
        root = spread @ whitening
        mean, rise = centre + np.einsum("sij,sj->si", root, step), (step**2).sum(axis=1) / 2
        total = logs[0] + rise + np.linalg.slogdet(root)[1]
        settled = (sizes[:, 0] > 1e-3) & (sizes[:, -1] < 1e3) & (rise < 1e3) & ~lost
        return Fitted(_checked(total, expected, logs), mean, root @ root.swapaxes(1, 2), mean, root, settled)

    def moments(self, k: int, first: Array, second: Array) -> tuple[Array, Array]:
        return first[:, k], second[:, k, k]

    def density(self, k: int, first: Array, second: Array, x: Array) -> Array:
        return normal_density(x, first[:, k, None], second[:, k, k, None])

    def covariance(self, j: int, k: int, second: Array) -> Array:
        return second[:, j, k]


class GammasAndBetas(Leaves):
    """Independent, with the densities x^(a - 1) exp(-b x) and x^(a - 1) (1 - x)^(b - 1)."""

    def __init__(self, members: Array, beta: Array) -> None:
        super().__init__(members)
        self.beta = beta

    @property
    def probes(self) -> int:
        return 2 * len(self.members) + 2

    def fit(self, f: Along, centre: Array, spread: Array) -> Fitted:
        size, beta = len(self.members), self.beta
        factors = 2 ** np.vstack([stencil(size)[: 2 * size + 1], np.cos(1.0 + np.arange(size))])[:, None]
        x = centre * factors / np.where(beta, 1 - centre + centre * factors, 1)
        logs = f(x.transpose(2, 0, 1))
        one, two = np.log(x), np.where(beta, np.log1p(-x), -x)
        own = np.arange(size)
        (u1, u2, up), (d1, d2, down) = (
            ((one[at, :, own].T - one[0]), (two[at, :, own].T - two[0]), (logs[at] - logs[0]).T)
            for at in (1 + own, 1 + size + own)
        )
        power, other = (up * d2 - down * u2) / (u1 * d2 - d1 * u2), (u1 * down - d1 * up) / (u1 * d2 - d1 * u2)
        a, b = power + 1, other + beta
        expected = logs[0] + (power * (one[-1] - one[0]) + other * (two[-1] - two[0])).sum(axis=1)
        total = logs[0] + (_log_normaliser(a, b, beta) - power * one[0] - other * two[0]).sum(axis=1)
        a1, b1 = np.maximum(a, 0) + 1, np.abs(b) + beta
        middle = np.clip(a1 / (b1 + beta * a1), 1e-300, np.where(beta, 1 - 1e-15, 1e300))
        moved = np.log(middle / centre) - np.where(beta, np.log((1 - middle) / (1 - centre)), 0)
        return Fitted(_checked(total, expected, logs), a, b, middle, spread, (np.abs(moved) < 5).all(axis=1))

    def moments(self, k: int, first: Array, second: Array) -> tuple[Array, Array]:
        a, b = first[:, k], second[:, k]
        return (a / (a + b), a * b / (a + b) ** 2 / (a + b + 1)) if self.beta[k] else (a / b, a / b**2)

    def density(self, k: int, first: Array, second: Array, x: Array) -> Array:
        a, b = first[:, k, None], second[:, k, None]
        rest = (b - 1) * np.log1p(-x) if self.beta[k] else -b * x
        return np.nan_to_num(np.exp((a - 1) * np.log(x) + rest - _log_normaliser(a, b, self.beta[k])), posinf=0)


def normal_density(x: Array, mean: Array, variance: Array) -> Array:
    return np.asarray(np.exp(-((x - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance))


def stencil(size: int) -> Array:
    """The points that decide a quadratic: the origin, a step each way along each axis, and along each pair at once."""
    eye, (i, j) = np.eye(size), np.triu_indices(size, 1)
    return np.vstack([np.zeros(size), eye, -eye, eye[i] + eye[j]])


def offset(centre: Array, spread: Array, points: Array) -> Array:
    """centre + spread × point, shaped (variable, point, state)."""
    return np.asarray(centre.T[:, None] + np.einsum("sij,pj->ips", spread, points))


def quadratic(logs: Array, size: int) -> tuple[Array, Array]:
    """From the values on the stencil, the gradient and minus the Hessian. They are 0 where a value is not finite."""
    rises = np.where(np.isfinite(logs).all(axis=0), logs[1:] - logs[0], 0).T
    up, down, (i, j) = rises[:, :size], rises[:, size : 2 * size], np.triu_indices(size, 1)
    curvature = -(up + down)[:, :, None] * np.eye(size)
    curvature[:, i, j] = curvature[:, j, i] = up[:, i] + up[:, j] - rises[:, 2 * size :]
    return (up - down) / 2, curvature


def _log_normaliser(a: Array, b: Array, beta: Any) -> Array:
    return np.asarray(
        _lgamma(a) + (np.where(beta, _lgamma(b) - _lgamma(a + b), -a * np.log(b)) if np.any(beta) else -a * np.log(b))
    )


def _checked(total: Array, expected: Array, logs: Array) -> Array:
    held = np.abs(expected - logs[-1]) <= 1e-5 + 1e-12 * np.abs(logs).max(axis=0)
    return np.where((logs == -np.inf).all(axis=0), -np.inf, np.where(held & np.isfinite(total), total, np.nan))
