"""What is measured of a chain, in the same way whichever program drew it. All times are processor seconds."""

from __future__ import annotations

import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.checks.mixing import MOST_RHAT
from gibbs_core.diagnose.evidence import LEAST_ESS
from gibbs_core.diagnose.figures import figures_of, figures_of_each
from gibbs_core.run.run import CORES
from gibbs_core.run.settings import Settings

# A chain stops when it has DRAWS worth AMPLE_ESS, or has sampled LONG seconds for ENOUGH_ESS, or at CAP seconds.
DRAWS, AMPLE_ESS, LONG, ENOUGH_ESS, CAP = 10_000, 1000, 10, 200, 30
FEWEST_ESS = 30  # below this, a Monte Carlo error is itself too uncertain to compare by


@dataclass(frozen=True)
class Chain:
    """A chain so far. `draws` is shaped (parameter, draw), and `preparing` is launching and compiling."""

    names: list[str]
    draws: Array
    preparing: float
    warming: float
    sampling: float


Chains = Generator[Chain]
"""A side: one chain, longer each time. It yields nothing if the side cannot run the model."""


def next_length(length: int, sweeps: int, seconds: float) -> int:
    """The draws at which to look again: about two seconds on, at the pace of these sweeps."""
    return length + min(max(20, int(2 * sweeps / max(seconds, 1e-3))), max(DRAWS - length, 0) or length // 2)


@dataclass(frozen=True)
class Posterior:
    """`spread` is the mean distance from the median, whose error is easier to estimate than an sd's."""

    mean: float
    sd: float
    mcse: float
    ess: float
    spread: float
    spread_mcse: float


@dataclass(frozen=True)
class Result:
    """`seconds` is warm-up and sampling. `wait` is what `whole_wait` works out."""

    posteriors: dict[str, Posterior]
    draws: int
    seconds: float
    preparing: float
    wait: float

    @classmethod
    def of(cls, chain: Chain) -> Result:
        draws = chain.draws[:, None]
        distances = figures_of_each(np.abs(draws - np.median(draws, axis=2, keepdims=True)))
        posteriors = {
            name: Posterior(*(x or 0 for x in (f.mean, f.sd, f.mcse, f.ess_bulk, distance.mean, distance.mcse)))
            for name, f, distance in zip(chain.names, figures_of_each(draws), distances, strict=True)
        }
        return cls(posteriors, draws.shape[2], chain.warming + chain.sampling, chain.preparing, whole_wait(chain))

    @property
    def ess(self) -> float:
        return min(posterior.ess for posterior in self.posteriors.values())

    @property
    def rate(self) -> float:
        return self.ess / self.seconds


def measure(chains: Chains, cap: float = CAP) -> Result | None:
    with closing(chains):
        for chain in chains:
            if chain.draws.shape[1] >= DRAWS or chain.sampling >= min(LONG, cap):
                wanted = AMPLE_ESS if chain.sampling < LONG else ENOUGH_ESS
                each = (figures_of(draws[None]).ess_bulk or 0 for draws in chain.draws)
                if chain.sampling >= cap or all(ess >= wanted for ess in each):
                    return Result.of(chain)
    return None


def whole_wait(chain: Chain) -> float:
    """Until the default four chains, sharing the cores, would reach the verdict's bars for ESS and R-hat.

    Their length comes from this chain's ESS, and grows while four pieces of this chain of that length fail the bars.
    """
    default, (parameters, drawn) = Settings(), chain.draws.shape
    ess = min(figures.ess or 1 for figures in figures_of_each(chain.draws[:, None]))
    length = max(default.draws, math.ceil(drawn * LEAST_ESS / ess / default.chains))
    while default.chains * length <= drawn:
        pieces = chain.draws[:, : default.chains * length].reshape(parameters, default.chains, length)
        if all((f.ess or 0) >= LEAST_ESS and (f.rhat or 1) <= MOST_RHAT for f in figures_of_each(pieces)):
            break
        length += length // 4
    return chain.preparing + math.ceil(default.chains / CORES) * (chain.warming + chain.sampling * length / drawn)


def disagreement(first: Result, second: Result) -> tuple[float, str]:
    """The largest gap between two posteriors' means or spreads, in Monte Carlo errors, and what it is in."""
    gaps = []
    for name in first.posteriors | second.posteriors:
        a, b = first.posteriors[name], second.posteriors[name]
        gaps.append((abs(a.mean - b.mean) / math.hypot(a.mcse, b.mcse), f"the mean of {name}"))
        gaps.append((abs(a.spread - b.spread) / math.hypot(a.spread_mcse, b.spread_mcse), f"the spread of {name}"))
    return max(gaps)
