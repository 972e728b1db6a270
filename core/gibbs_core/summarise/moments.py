"""Means, standard deviations and the correlation of a pair, over any range of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array

_BLOCK = 8192


@dataclass(frozen=True)
class Moments:
    """Of the draws that are defined. `undefined` is the share of the others, which are NaN or infinite."""

    means: tuple[float | None, float | None] = (None, None)
    sds: tuple[float | None, float | None] = (None, None)
    correlation: float | None = None
    undefined: tuple[float, float] = (0.0, 0.0)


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
            sums = _pooled([*self._over(whole), *(_sums(x, y, a, b) for a, b in ends if b > a)])
            n, (both, _, _, xx, yy, xy) = sums[:2, 0], sums[2]
            mean = np.where(n > 0, sums[[0, 1], [1, 2]], np.nan)
            sd = np.where(n > 1, np.sqrt(sums[[0, 1], [3, 4]] / (n - 1)), np.nan)
            correlation = xy / np.sqrt(xx) / np.sqrt(yy) if both > 2 and np.isfinite(xx + yy) else None
        gaps = (1 - n / (len(x) * len(rows))).tolist()
        return Moments(
            (finite(mean[0]), finite(mean[1])), (finite(sd[0]), finite(sd[1])), finite(correlation), (gaps[0], gaps[1])
        )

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
    """Three sets: over the draws where x is defined, where y is, and where both are."""
    a, b = x[:, start:stop].ravel(), y[:, start:stop].ravel()
    if np.isfinite(whole := _centred(a, b)).all():
        return np.array([whole] * 3)
    has_a, has_b = np.isfinite(a), np.isfinite(b)
    return np.array([_centred(u[k], v[k]) for u, v, k in ((a, a, has_a), (b, b, has_b), (a, b, has_a & has_b))])


def _centred(a: Array, b: Array) -> Array:
    mean_a, mean_b = a.sum() / max(a.size, 1), b.sum() / max(b.size, 1)
    a, b = a - mean_a, b - mean_b
    return np.array([a.size, mean_a, mean_b, a @ a, b @ b, a @ b])


def _pooled(sums: list[Array]) -> Array:
    parts = np.array(sums)
    n, centres = parts[..., :1], parts[..., 1:3]
    origin = centres[n[..., 0].argmax(axis=0), range(3)]
    mean = origin + (n * (centres - origin)).sum(axis=0) / np.maximum(n.sum(axis=0), 1)
    between = n * (centres - mean)[..., [0, 1, 0]] * (centres - mean)[..., [0, 1, 1]]
    return np.hstack([n.sum(axis=0), mean, (parts[..., 3:] + between).sum(axis=0)])
