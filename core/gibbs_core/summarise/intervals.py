"""The median and the central intervals of each element of an array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array

MOST_ELEMENTS = 1_000
LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)
_MOST_NUMBERS = 4_000_000


@dataclass(frozen=True)
class Intervals:
    """`quantiles` is shaped (level, element). `draws` is how many of each element's draws they come from.

    The share `undefined` of each element's are NaN or infinite, and are left out.
    """

    variables: Array
    quantiles: Array
    draws: int
    undefined: Array


def intervals_of(kept: Array, variables: Sequence[int], by_median: bool = False) -> Intervals:
    """Of evenly spaced elements and draws, where there are very many."""
    shown = np.array(variables[:: -(-len(variables) // MOST_ELEMENTS)])
    stride = -(-len(shown) * kept[0].size // _MOST_NUMBERS)
    draws = kept[:, :, ::stride][shown].reshape(len(shown), -1)
    defined = np.isfinite(draws)
    with np.errstate(invalid="ignore", over="ignore"):
        quantiles = np.quantile(draws, LEVELS, axis=1)
        for i in np.flatnonzero(~defined.all(axis=1)):
            quantiles[:, i] = np.quantile(draws[i, defined[i]], LEVELS) if defined[i].any() else np.nan
    order = np.argsort(quantiles[2], kind="stable") if by_median else slice(None)
    return Intervals(shown[order], quantiles[:, order], draws.shape[1], 1 - defined.mean(axis=1)[order])
