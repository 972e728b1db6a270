"""How well one scheme does on a target, to be set beside another."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.allocation import counts_of
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.diagnose.plots import autocorrelation
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.errors import Progress
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.summarise.acceptance import kept_acceptance
from gibbs_core.summarise.log_joint import log_joint_of
from gibbs_core.summarise.moves import Moves, moves_of
from gibbs_core.target.target import Target
from gibbs_core.updates.collapsed_labels import CollapsedLabels
from gibbs_core.updates.metropolis import Metropolis
from gibbs_core.updates.schemes import SCHEMES

SWEEPS = 50_000
BURN_IN = 1_000
SHOWN_SWEEPS = 300
LAGS = 100
_NODES_DRAWN, _FEWEST_SWEEPS = 20_000_000, 200  # in the trial of a large model
_MOST_SCORED = 5_000  # sweeps, where each one's joint is worked out


@dataclass(frozen=True)
class Trial:
    """`moves` are the first sweeps from the `start`, which is a run that holds hardly any draws, at `updates` a sweep.

    ESS is the least bulk ESS of the plotted pair, or that of the `subject` if one is named.
    """

    title: str
    updates: int
    start: Run
    moves: Moves
    subject: str
    autocorrelation: Array
    ess_per_sweep: float | None
    ess_per_second: float | None
    accepted: float | None  # the share of Metropolis's proposals
    walks: bool  # whether their steps have a size

    @property
    def scheme(self) -> str:
        return self.start.settings.scheme


def try_scheme(target: Target, settings: Settings, scheme: str, pair: tuple[int, int], progress: Progress) -> Trial:
    """Where labels may switch, it goes by the joint density, which their numbers do not affect."""
    sampler, title, subject = Sampler.of(target, scheme, progress), SCHEMES[scheme].title, ""
    start = Run(target, sampler, replace(settings, draws=1, burn_in=0, thin=1, chains=1, scheme=scheme))
    shares: list[float] = []
    if counts_of(target.model.graph):
        subject, log_joint = log_joint_of(target.model.graph)
        series, rate = _along_chain(start, log_joint, progress)
        collapsed = any(isinstance(update, CollapsedLabels) for update in sampler.program.plan.updates)
        title += " (collapsed)" if collapsed else " (plain)" if scheme == "systematic" else ""
    else:
        sweeps = max(2_000, min(SWEEPS, 2_000_000 // len(target.model.variables)))
        sweeps = min(sweeps, _affordable(target))
        run = Run(target, sampler, replace(start.settings, draws=sweeps, burn_in=min(BURN_IN, sweeps // 2)))
        run.finish(progress)
        series = [q.draws(target, run.kept()) for q in quantities(target.model) if q.variable in pair][:20]
        rate, shares = run.sweeps / run.seconds, [own["rate"] or 0.0 for own in kept_acceptance(run).values()]
    ess = min((e for draws in series if (e := figures_of(draws).ess_bulk)), default=None)
    updates, moves = _first_moves(start, pair, progress)
    correlation = autocorrelation(series[0], LAGS) if np.ptp(series[0]) < 1e150 else np.ones(2)
    per_sweep = ess and ess / series[0].size
    per_second, accepted = per_sweep and per_sweep * rate, float(np.mean(shares)) if shares else None
    walks = any(isinstance(own, Metropolis) and own.walks(target.model.graph) for own in sampler.program.plan.updates)
    return Trial(title, updates, start, moves, subject, correlation, per_sweep, per_second, accepted, walks)


def _first_moves(start: Run, pair: tuple[int, int], progress: Progress) -> tuple[int, Moves]:
    """How many make a sweep, and the moves. A lattice's are whole sweeps, since one site hardly moves its summaries."""
    updates = start.sampler.updates
    if not start.sampler.program.totals:
        return updates, moves_of(start, 0, 0, max(1, min(SHOWN_SWEEPS, 20_000 // updates)) * updates, pair)
    run = Run(start.target, start.sampler, replace(start.settings, draws=SHOWN_SWEEPS))
    run.finish(progress)
    rows = np.arange(SHOWN_SWEEPS + 1)
    path = run.values[np.array(pair), 0, rows[:, None]]
    return 1, Moves(path, rows * updates, np.zeros((0, 2, 2)), np.zeros(0, int))


def _affordable(target: Target) -> int:
    return max(_FEWEST_SWEEPS, _NODES_DRAWN // len(target.model.graph.unknowns))


def _along_chain(start: Run, f: Callable[[Array], float], progress: Progress) -> tuple[list[Array], float]:
    """A function of the whole state after each sweep, past a burn-in, and the sweeps a second in that burn-in."""
    walker, updates = start.rewound(0, 0), start.sampler.updates
    sweeps = min(_affordable(start.target), _MOST_SCORED)
    burn_in, values, began = sweeps // 2, np.empty((1, sweeps)), time.perf_counter()
    for sweep in np.linspace(0, burn_in, 11).astype(int).tolist():
        progress(None)
        walker.skip(sweep * updates)
    rate = burn_in / (time.perf_counter() - began)
    for k in range(sweeps):
        progress(k / sweeps)
        walker.skip((burn_in + k + 1) * updates)
        values[0, k] = f(walker.state)
    return [values], rate
