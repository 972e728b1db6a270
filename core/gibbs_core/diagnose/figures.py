"""The figures for one quantity, by arviz-stats (Vehtari and others, 2021). What is not defined is None."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.summarise.moments import finite

LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)
FEWEST_DRAWS = 12  # per chain. Below this, the estimate of ESS says nothing about the draws


@dataclass(frozen=True)
class Figures:
    mean: float | None = None
    sd: float | None = None
    mcse: float | None = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    rhat: float | None = None
    quantiles: tuple[float, ...] | None = None  # at LEVELS
    frozen: bool = False  # no chain ever moved

    @property
    def ess(self) -> float | None:
        return min((ess for ess in (self.ess_bulk, self.ess_tail) if ess is not None), default=None)


def arviz() -> Any:
    """Imported late, because it takes most of a second."""
    from arviz_stats.base import array_stats

    return array_stats


def figures_of(draws: Array) -> Figures:
    """`draws` is shaped (chain, draw)."""
    if not draws.size or not np.isfinite(draws).all():
        return Figures()
    with np.errstate(all="ignore"):
        mean, sd = finite(draws.mean()), finite(draws.std(ddof=1)) if draws.size > 1 else None
    quantiles = tuple(map(float, np.quantile(draws, LEVELS)))
    frozen = bool((draws == draws[:, :1]).all())
    if frozen or draws.shape[1] < FEWEST_DRAWS:
        return Figures(mean, sd, quantiles=quantiles, frozen=frozen and draws.shape[1] > 1)
    stats = arviz()
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        has_tails = np.quantile(draws, 0.95) < draws.max()
        # arviz calls draws constant if they span less than 1e-15, and loses digits far from zero.
        standard = (draws - mean) / sd if mean is not None and sd else None
        return Figures(
            mean,
            sd,
            None if standard is None else finite(stats.mcse(standard, method="mean") * sd),
            finite(stats.ess(draws, method="bulk")),
            finite(stats.ess(draws, method="tail", prob=(0.05, 0.95))) if has_tails else None,
            _rhat(draws) if len(draws) > 1 else None,
            quantiles,
        )


def _rhat(draws: Array) -> float | None:
    """For two equally common values the folded R-hat is undefined, and the unfolded one stands alone."""
    return finite(arviz().rhat(draws, method="rank")) or finite(arviz().rhat(draws, method="z_scale"))
