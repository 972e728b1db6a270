"""States from which any sweep of a run can be replayed."""

from __future__ import annotations

import bisect

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.model.recorded import GraphModel
from gibbs_core.run.walker import Walker
from gibbs_core.target.target import Target

_MOST_NUMBERS = 8_000_000
_MOST_KEPT = 2_000


class Checkpoints:
    """Where every unknown is recorded, each stored row is one already, once tuning is over.

    Otherwise some states are kept.
    """

    def __init__(self, target: Target, walkers: list[Walker]) -> None:
        self._walkers = walkers
        recorded = walkers[0].sampler.program.recorded
        self._unknowns = target.model.graph.unknowns if isinstance(target.model, GraphModel) else recorded
        self._rows_serve = bool(np.isin(self._unknowns, recorded).all())
        self._most = int(
            np.clip(_MOST_NUMBERS / len(walkers) / (len(self._unknowns) + len(walkers[0].tuning)), 4, _MOST_KEPT)
        )
        self.sweeps: list[int] = []
        self.states: list[Array] = []  # each shaped (chain, unknowns and then tuning)
        self.note()

    def note(self) -> None:
        """Of where the walkers are now. When there are too many, every other one of the older half goes."""
        sweep = self._walkers[0].sweep
        if self._rows_serve and sweep >= TUNING_SWEEPS:
            return
        self.sweeps.append(sweep)
        self.states.append(np.array([self.packed(walker) for walker in self._walkers]))
        if len(self.sweeps) > self._most:
            older = slice(1, len(self.sweeps) // 2 + 1, 2)
            del self.sweeps[older], self.states[older]

    def packed(self, walker: Walker) -> Array:
        return np.concatenate([walker.state[self._unknowns], walker.tuning])

    def are_possible(self, states: Array, values: Array) -> bool:
        """Whether saved states, and the stored rows of the unknowns, are all in range."""
        target, recorded = self._walkers[0].target, self._walkers[0].sampler.program.recorded
        if isinstance(target.model, GraphModel):
            low, high = target.model.graph.ranges.low, target.model.graph.ranges.high
        else:
            low, high = np.array([variable.domain.ends(target.values) for variable in target.model.variables]).T
        unknown = np.isin(recorded, self._unknowns)
        extremes = [(self._unknowns, f(states, axis=(0, 1))[: len(self._unknowns)]) for f in (np.min, np.max)]
        extremes += [(recorded[unknown], f(values, axis=(1, 2))[unknown]) for f in (np.min, np.max)]
        return bool(np.isfinite(states).all()) and all(
            ((low[at] <= x) & (x <= high[at]) & np.isfinite(x)).all() for at, x in extremes
        )

    def before(self, chain: int, sweep: int, stored: int, row: Array) -> tuple[Array, int, Array]:
        """The state, sweep and tuning to replay from.

        `row` is the last one stored up to `sweep`, from sweep `stored`.
        """
        walker = self._walkers[chain]
        if self._rows_serve and (stored >= TUNING_SWEEPS or not walker.tuning.size):
            state = walker.state.copy()
            state[walker.sampler.program.recorded] = row
            return state, stored, walker.tuning
        k = bisect.bisect_right(self.sweeps, sweep) - 1
        return self.unpacked(chain, self.sweeps[k], self.states[k])

    def unpacked(self, chain: int, sweep: int, states: Array) -> tuple[Array, int, Array]:
        state = self._walkers[chain].state.copy()
        state[self._unknowns], tuning = np.split(states[chain], [len(self._unknowns)])
        return state, sweep, tuning
