"""Means, standard deviations and the correlation of a pair, over any range of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.algebra.evaluate import Array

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
        self._blocks = np.empty((0, 6))

    def over(self, x: Array, y: Array, rows: range) -> Moments:
        if not rows:
            return Moments()
        size = max(16, _BLOCK // len(x))
        first, last = -(-rows.start // size), rows.stop // size
        with np.errstate(all="ignore"):
            if last > len(self._blocks):
                new = [_sums(x, y, b * size, (b + 1) * size) for b in range(len(self._blocks), last)]
                self._blocks = np.vstack([self._blocks, *new])
            ends = (
                [(rows.start, first * size), (last * size, rows.stop)] if first <= last else [(rows.start, rows.stop)]
            )
            parts = np.vstack([self._blocks[first:last], *(_sums(x, y, a, b) for a, b in ends if b > a)])
            n, centres = parts[:, 0], parts[:, 1:3]
            mean = centres[0] + n @ (centres - centres[0]) / n.sum()
            dx, dy = (centres - mean).T
            xx, yy, xy = parts[:, 3:].sum(axis=0) + np.array([dx * dx, dy * dy, dx * dy]) @ n
            sd = np.sqrt(np.array([xx, yy]) / (n.sum() - 1))
            correlation = xy / np.sqrt(xx) / np.sqrt(yy) if n.sum() > 2 and np.isfinite(xx + yy) else None
        return Moments((finite(mean[0]), finite(mean[1])), (finite(sd[0]), finite(sd[1])), finite(correlation))


def _sums(x: Array, y: Array, start: int, stop: int) -> list[float]:
    a, b = x[:, start:stop].ravel(), y[:, start:stop].ravel()
    mean_a, mean_b = a.mean(), b.mean()
    a, b = a - mean_a, b - mean_b
    return [a.size, mean_a, mean_b, a @ a, b @ b, a @ b]
