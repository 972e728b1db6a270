"""Where every unknown has been, whether or not the run records it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.errors import Progress
from gibbs_core.run.run import Run
from gibbs_core.run.saved import SavedRun
from gibbs_core.run.walker import Sampler, Walker
from gibbs_core.target.target import Target

MOST_CHAINS = 12
_MOST_NUMBERS = 4_000_000
_FEWEST, _MOST = 16, 250  # further states of each chain


@dataclass(frozen=True, eq=False)
class Ends:
    """Where the first chains stand: each one's key, state, sweep and tuning.

    `foreign` is the start of a run whose first kept draws are another sampler's. Of the `tuned` sweeps of all chains,
    some `diverged` along a gradient, and some of those were `uncovered` by other updates.
    """

    sampler: Sampler
    constants: tuple[Array, Array]
    places: list[tuple[Array, Array, int, Array]]
    foreign: SavedRun | None
    tuned: int = 0
    diverged: int = 0
    uncovered: int = 0

    @classmethod
    def of(cls, run: Run) -> Ends | None:
        """None where the stored draws say it all."""
        foreign = run.beginning if run.stored_until > run.settings.burn_in else None
        if not foreign and records_all(run.target) and not run.divergences.any():
            return None
        walkers = zip(run.keys[:MOST_CHAINS], run.walkers, strict=False)
        places = [(key, w.still(), w.sweep, w.tuning.copy()) for key, w in walkers]
        if run.failure:  # a kernel checks no bounds, so it must not be given the state that stopped it
            places = [(key, run.target.start({}, 0, 0), 0, np.ones(len(tuning))) for key, _, _, tuning in places]
        tuned = max(run.sweeps - TUNING_SWEEPS, 1) * len(run.keys)
        return cls(run.sampler, run.constants, places, foreign, tuned, *run.divergences.tolist())

    def onward(self, target: Target, addresses: Array, sweeps: int, progress: Progress) -> Array:
        """Some nodes as the chains go on, shaped (node, chain, draw). The run itself is left as it is.

        A large model goes less far. A sampler that has only just taken over has a burn-in first.
        """
        walker = Walker(self.sampler, target, self.constants)
        affordable = _MOST_NUMBERS * (10 if self.foreign else 1) // (len(walker.state) * len(self.places))
        sweeps = max(_FEWEST, min(sweeps, affordable))
        count, first = min(sweeps, _MOST), sweeps // 2 if self.foreign else 0
        draws = np.empty((len(addresses), len(self.places), count))
        for chain, place in enumerate(self.places):
            walker.place(*place)
            for k in range(count):
                progress(None)
                walker.skip((place[2] + first + k * (sweeps // count)) * self.sampler.updates)
                draws[:, chain, k] = walker.state[addresses]
        return draws


def records_all(target: Target) -> bool:
    unknowns, recorded = target.model.graph.unknowns, target.model.recorded
    return len(recorded) >= len(unknowns) and bool(np.isin(unknowns, recorded, kind="table").all())


class Trail:
    """`draws` is shaped (node, chain, draw), and has a row for each of `addresses`."""

    def __init__(self, addresses: Array, draws: Array, size: int) -> None:
        self.draws, self.row = draws, np.full(size, -1)
        self.row[addresses] = np.arange(len(addresses))
        self.chains, self.length = draws.shape[1:]

    def of(self, addresses: Array | int) -> Array:
        return np.asarray(self.draws[self.row[addresses]])

    @cached_property
    def least(self) -> Array:
        """Shaped (address, chain). It means nothing at an address that has no row."""
        return np.asarray(np.fmin.reduce(self.draws, axis=2)[self.row])

    @cached_property
    def most(self) -> Array:
        return np.asarray(np.fmax.reduce(self.draws, axis=2)[self.row])

    def thinned(self, addresses: Array, most: int) -> Array:
        return np.asarray(self.draws[:, :MOST_CHAINS, :: -(-self.length // most)][self.row[addresses]])
