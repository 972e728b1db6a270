"""How well one scheme does on a target, to be set beside another."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.diagnose.plots import autocorrelation
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.errors import Progress
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.summarise.moves import Moves, moves_of
from gibbs_core.target.target import Target

SWEEPS = 50_000
BURN_IN = 1_000
SHOWN_SWEEPS = 300
LAGS = 100


@dataclass(frozen=True)
class Trial:
    """`moves` are the first sweeps from the start. ESS is the least bulk ESS of the plotted pair."""

    scheme: str
    updates: int
    moves: Moves
    autocorrelation: Array
    ess_per_sweep: float | None
    ess_per_second: float | None


def try_scheme(target: Target, settings: Settings, scheme: str, pair: tuple[int, int], progress: Progress) -> Trial:
    sampler = Sampler.of(target, scheme, progress)
    sweeps = max(2_000, min(SWEEPS, 2_000_000 // len(target.model.variables)))
    run = Run(
        target, sampler, replace(settings, draws=sweeps, burn_in=BURN_IN, thin=1, chains=1, scheme=scheme)
    ).finish(progress)
    plotted = [q.draws(target, run.kept()) for q in quantities(target.model) if q.variable in pair][:20]
    ess = min((e for draws in plotted if (e := figures_of(draws).ess_bulk)), default=None)
    shown = max(1, min(SHOWN_SWEEPS, 20_000 // sampler.updates))
    moves = moves_of(run, 0, 0, shown * sampler.updates, pair)
    correlation = autocorrelation(plotted[0], LAGS) if np.ptp(plotted[0]) < 1e150 else np.ones(2)
    per_sweep = ess and ess / sweeps
    return Trial(
        scheme,
        sampler.updates,
        moves,
        correlation,
        per_sweep,
        per_sweep and per_sweep * run.sweeps / run.seconds,
    )
