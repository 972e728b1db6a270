"""The median and the central intervals of each element of an array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress, unwatched

MOST_ELEMENTS = 1_000
LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)
_MOST_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Intervals:
    """`quantiles` is shaped (level, element). `draws` is how many of each element's draws they come from.

    The share `undefined` of each element's are NaN or infinite, and are left out.
    """

    variables: Array
    quantiles: Array
    draws: int
    undefined: Array


def intervals_of(
    kept: Array, variables: Sequence[int], by_median: bool = False, full: bool = False, progress: Progress = unwatched
) -> Intervals:
    """Of evenly spaced elements where there are very many, and unless `full`, of evenly spaced draws."""
    shown = np.array(variables[:: -(-len(variables) // MOST_ELEMENTS)])
    used = kept[:, :, :: 1 if full else -(-len(shown) * kept[0].size // _MOST_NUMBERS)]
    parts = []
    for some in np.array_split(shown, min(1 + len(shown) * used[0].size // _MOST_NUMBERS, len(shown))):
        progress(None)
        parts.append(_summed_up(used[some].reshape(len(some), -1)))
    table = np.hstack(parts)
    order = np.argsort(table[2], kind="stable") if by_median else slice(None)
    return Intervals(shown[order], table[:-1, order], used[0].size, table[-1, order])


@np.errstate(invalid="ignore", over="ignore")
def _summed_up(draws: Array) -> Array:
    """A column for each row of draws: its quantiles, and then its undefined share."""
    defined, quantiles = np.isfinite(draws), np.quantile(draws, LEVELS, axis=1)
    for i in np.flatnonzero(~defined.all(axis=1)):
        quantiles[:, i] = np.quantile(draws[i, defined[i]], LEVELS) if defined[i].any() else np.nan
    return np.vstack([quantiles, 1 - defined.mean(axis=1)])
