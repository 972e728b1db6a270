"""Means, standard deviations and the correlation of a pair, over any range of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array

_BLOCK = 8192


@dataclass(frozen=True)
class Moments:
    means: tuple[float | None, float | None] = (None, None)
    sds: tuple[float | None, float | None] = (None, None)
    correlation: float | None = None


def finite(value: object) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None  # type: ignore[arg-type,call-overload]


class PairMoments:
    """Keeps centred sums for each full block of rows, and pools them (Chan, Golub and LeVeque 1979).

    Nothing is ever subtracted, so a start at 1e9 leaves no trace once it is out of the range.
    """

    def __init__(self) -> None:
        self._blocks: list[Array] = []
        self._middle: tuple[range, list[Array]] = range(0), []  # the blocks last pooled, and their sums

    def over(self, x: Array, y: Array, rows: range) -> Moments:
        if not rows:
            return Moments()
        size = max(16, _BLOCK // len(x))
        whole = range(-(-rows.start // size), rows.stop // size)
        ends = (
            [(rows.start, whole.start * size), (whole.stop * size, rows.stop)] if whole else [(rows.start, rows.stop)]
        )
        with np.errstate(all="ignore"):
            self._blocks += [_sums(x, y, b * size, (b + 1) * size) for b in range(len(self._blocks), whole.stop)]
            n, *mean, xx, yy, xy = _pooled([*self._over(whole), *(_sums(x, y, a, b) for a, b in ends if b > a)])
            sd = np.sqrt(np.array([xx, yy]) / (n - 1))
            correlation = xy / np.sqrt(xx) / np.sqrt(yy) if n > 2 and np.isfinite(xx + yy) else None
        return Moments((finite(mean[0]), finite(mean[1])), (finite(sd[0]), finite(sd[1])), finite(correlation))

    def _over(self, blocks: range) -> list[Array]:
        """A range that has only grown costs only its new blocks."""
        old, sums = self._middle
        if old.start != blocks.start or old.stop > blocks.stop or not old:
            old, sums = range(blocks.start, blocks.start), []
        if new := self._blocks[old.stop : blocks.stop]:
            sums = [_pooled(sums + new)]
        self._middle = blocks, sums
        return sums


def _sums(x: Array, y: Array, start: int, stop: int) -> Array:
    a, b = x[:, start:stop].ravel(), y[:, start:stop].ravel()
    mean_a, mean_b = a.mean(), b.mean()
    a, b = a - mean_a, b - mean_b
    return np.array([a.size, mean_a, mean_b, a @ a, b @ b, a @ b])


def _pooled(sums: list[Array]) -> Array:
    parts = np.array(sums)
    n, centres = parts[:, 0], parts[:, 1:3]
    mean = centres[0] + n @ (centres - centres[0]) / n.sum()
    dx, dy = (centres - mean).T
    return np.array([n.sum(), *mean, *(parts[:, 3:].sum(axis=0) + np.array([dx * dx, dy * dy, dx * dy]) @ n)])
