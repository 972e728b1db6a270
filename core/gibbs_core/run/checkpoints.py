"""States from which any sweep of a run can be replayed."""

from __future__ import annotations

import bisect

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.run.walker import Walker

_MOST_NUMBERS = 8_000_000
_MOST_KEPT, _MOST_SAVED = 2_000, 6
_MUCH_TUNING, _CLOSEST = 2_000, 40  # values and sweeps. A full metric in every batch would swell saved work
_CLOSEST_LATTICES = 250  # sweeps. Copying a large lattice takes as long as some twenty


class Checkpoints:
    """Where every unknown is recorded, each stored row is one already, once tuning is over.

    Otherwise some states are kept.
    """

    def __init__(self, unknowns: Array, walkers: list[Walker]) -> None:
        self._unknowns, self._walkers = unknowns, walkers
        program = walkers[0].sampler.program
        self.rows_suffice = program.rows_suffice
        self.rows_serve = self.rows_suffice and bool(np.isin(unknowns, program.recorded).all())
        self.shape = len(walkers), len(unknowns) + program.tuning
        self._most = int(np.clip(_MOST_NUMBERS / np.prod(self.shape), 4, _MOST_KEPT))
        self.sweeps: list[int] = []
        self.states: list[Array] = []  # each shaped (chain, unknowns and then tuning)

    def begin(self) -> None:
        """Nothing is replayed from before where the walkers are now."""
        self.sweeps, self.states = [], []
        self.note()

    def note(self) -> None:
        """Of where the walkers are now. When there are too many, every other one of the older half goes."""
        sweep = self._walkers[0].sweep
        if self.sweeps and self.rows_serve and sweep >= TUNING_SWEEPS:
            return
        closest = _CLOSEST_LATTICES if self._walkers[0].sampler.program.totals else _CLOSEST
        if self.sweeps and self._walkers[0].tuning.size > _MUCH_TUNING and sweep < self.sweeps[-1] + closest:
            return
        self.states.append(np.array([self.packed(walker) for walker in self._walkers]))
        self.sweeps.append(sweep)
        if len(self.sweeps) > self._most:
            older = slice(1, len(self.sweeps) // 2 + 1, 2)
            del self.sweeps[older], self.states[older]

    def worth_saving(self, sweep: int) -> dict[int, Array]:
        """The states before this sweep. Those of a large lattice would swell a file, and are quickly made again."""
        count = bisect.bisect_left(self.sweeps, sweep)
        kept = list(range(count))
        if self._walkers[0].sampler.program.totals and count > _MOST_SAVED:
            kept = [
                bisect.bisect_right(self.sweeps, at) - 1 for at in np.linspace(self.sweeps[0], sweep - 1, _MOST_SAVED)
            ]
        return {self.sweeps[k]: self.states[k] for k in kept}

    def packed(self, walker: Walker) -> Array:
        return np.concatenate([walker.state[self._unknowns], walker.tuning])

    def before(self, chain: int, sweep: int, stored: int, row: Array) -> tuple[Array, int, Array]:
        """The state, sweep and tuning to replay from.

        `row` is the last one stored up to `sweep`, from sweep `stored`.
        """
        walker, k = self._walkers[chain], bisect.bisect_right(self.sweeps, sweep) - 1
        if k < 0:
            raise ValueError(f"Sweep {sweep} is not of this sampler's path, so it cannot be replayed.")
        if self.rows_serve and stored > self.sweeps[k] and (stored >= TUNING_SWEEPS or not walker.tuning.size):
            state = walker.state.copy()
            state[walker.sampler.program.recorded] = row
            return state, stored, walker.tuning
        return self.unpacked(chain, k)

    def unpacked(self, chain: int, k: int) -> tuple[Array, int, Array]:
        state = self._walkers[chain].state.copy()
        state[self._unknowns], tuning = np.split(self.states[k][chain], [len(self._unknowns)])
        return state, self.sweeps[k], tuning
