"""The numbers behind the diagnostic plots, for one quantity. `draws` is shaped (chain, draw)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.figures import FEWEST_DRAWS, autocovariance, figures_of
from gibbs_core.summarise.trace import MOST_CHAINS_SHOWN

RANK_BINS = 20
_MOST_DRAWS = 50_000


@dataclass(frozen=True)
class Plots:
    """`errors` is the half-width of the running mean's 95% band, and NaN where it is not defined."""

    autocorrelation: Array
    ranks: Array  # each chain's share of each bin, times the number of bins: 1 where chains agree
    counts: Array
    means: Array
    errors: Array


def plots_of(draws: Array) -> Plots | None:
    if draws.shape[1] < FEWEST_DRAWS or not np.isfinite(draws).all() or not 0 < np.ptp(draws) < 1e150:
        return None
    return Plots(autocorrelation(draws), _ranks(draws), *_running_mean(draws))


def autocorrelation(draws: Array, lags: int | None = None) -> Array:
    """Averaged over the chains that moved, from lag 0 to a little beyond where it dies away."""
    recent = draws[:MOST_CHAINS_SHOWN, -10 * _MOST_DRAWS // min(len(draws), MOST_CHAINS_SHOWN) :]
    moving = recent[np.ptp(recent, axis=1) > 0]
    if not moving.size:
        return np.ones(2)
    scaled = (moving - moving.mean(axis=1, keepdims=True)) / np.ptp(moving, axis=1, keepdims=True)
    correlation = autocovariance(scaled / scaled.std(axis=1, keepdims=True))[: max(2, moving.shape[1] // 4)]
    small = np.flatnonzero(np.abs(correlation) < 0.05)
    return correlation[: 1 + (lags or int(np.clip(2 * small[0] if small.size else 500, 20, 500)))]


def _ranks(draws: Array) -> Array:
    used = draws[:, :: 1 + draws.size // _MOST_DRAWS]
    # Ties, which counts are full of, are broken at random, so that agreeing chains still look flat.
    order = np.lexsort((np.random.default_rng(0).random(used.size), used.ravel()))
    bins = (np.argsort(order) * RANK_BINS // used.size).reshape(used.shape)[:MOST_CHAINS_SHOWN]
    return np.array([np.bincount(chain, minlength=RANK_BINS) for chain in bins]) * RANK_BINS / used.shape[1]


def _running_mean(draws: Array) -> tuple[Array, Array, Array]:
    """The band scales the error of the mean of the latest draws by 1/√n."""
    length = draws.shape[1]
    counts = np.unique(np.geomspace(1, length, 300).round().astype(int))
    centre = draws[0, -1]
    sums = [(draws[:, a:b] - centre).sum() for a, b in zip([0, *counts[:-1]], counts, strict=True)]
    recent = draws[:, -max(_MOST_DRAWS // len(draws), FEWEST_DRAWS) :]
    error = figures_of(recent).mcse or np.nan
    return (
        counts,
        centre + np.cumsum(sums) / (counts * len(draws)),
        1.96 * error * np.sqrt(recent.shape[1] / counts),
    )
