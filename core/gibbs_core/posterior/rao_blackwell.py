"""A node's posterior as the mean of its conditionals over the draws (Gelfand and Smith, 1990).

Each conditional is taken at a kept state, which is a draw of the joint. So it does not matter which scheme made the
draws, whether that scheme ever drew from this conditional, or how the run is thinned.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.local import local_at
from gibbs_core.diagnose.trail import records_all
from gibbs_core.errors import InputError, Progress
from gibbs_core.export.draws import Draws
from gibbs_core.posterior.conditionals import Conditionals
from gibbs_core.posterior.subject import Subject
from gibbs_core.run.run import Run
from gibbs_core.run.walker import Walker
from gibbs_core.updates.schemes import SCHEMES

EARLIER = 8
_QUICK, _FULL = (400, 2_000_000), (5_000, 100_000_000)  # the most states, and numbers worked out for them all
_FEWEST = 20
_REPLAYED_CHAINS = 4
_REPLAYED_NUMBERS = 100_000_000

Place = tuple[Array, Array, int, Array]  # as `Walker.place` takes


@dataclass(frozen=True)
class Glimpse:
    """What only the run itself can tell, at one moment. `burn_in` is shaped (variable, chain, draw).

    `state` is the first chain's, in mid-sweep too. `starts` are where the first chains ended their burn-in.
    """

    burn_in: Array
    state: Array | None = None
    starts: tuple[Place, ...] = ()

    @classmethod
    def of(cls, steps: int, with_starts: bool, run: Run) -> Glimpse:
        sweep, burn_in, state, starts = steps // run.sampler.updates, run.settings.burn_in, None, []
        if with_starts and not records_all(run.target) and burn_in < sweep <= run.sweeps and run.replays_from(burn_in):
            for chain, key in enumerate(run.keys[:_REPLAYED_CHAINS]):
                walker = run.rewound(chain, burn_in)
                starts.append((key, walker.state.copy(), burn_in, walker.tuning.copy()))
        if run.replays_from(sweep) and steps <= run.sweeps * run.sampler.updates:
            walker = run.rewound(0, sweep)
            walker.skip(steps)
            state = walker.state.copy()
        rows = run.rows.upto(min(sweep, burn_in, run.sweeps))
        return cls(run.values[:, :, 1:rows], state, tuple(starts))


class RaoBlackwell:
    """Making one raises InputError, with the reason, for a subject that has no such estimate."""

    def __init__(self, draws: Draws, subject: Subject) -> None:
        target, address = draws.target, subject.address
        graph = target.model.graph
        derived = target.collapsed if SCHEMES[draws.settings.scheme].collapsed else target.nodes
        if address is None or not (local := local_at(graph, derived, address)):
            raise InputError("It is worked out from other nodes, so it has no conditionals.")
        self.conditionals = Conditionals(target, local)
        if not self.conditionals.known:
            raise InputError("Its own conditional has no family, so there is no Rao-Blackwell estimate.")
        variable = np.full(graph.cells.size, -1)
        variable[target.model.recorded] = np.arange(len(target.model.recorded))
        self._variables = variable[self.conditionals.unknowns]
        self.replays = bool((self._variables < 0).any())
        self._own = int(np.searchsorted(self.conditionals.unknowns, address))
        self._walkers: list[Walker] = []
        self._replayed: list[Array] = []  # for each draw, shaped (unknown, chain)

    def rows(self, draws: Draws, glimpse: Glimpse, full: bool, progress: Progress) -> tuple[Array, Array]:
        """The conditionals at evenly spaced states, and at the first chain's latest, as `Conditionals.rows` gives."""
        most, numbers = _FULL if full else _QUICK
        most = int(np.clip(numbers // self.conditionals.cost, _FEWEST, most))
        kept, variables = draws.kept, self._variables
        if self.replays:
            kept, variables = self._replay(draws, glimpse, progress), np.arange(len(variables))
        chains, length = kept.shape[1:]
        when, chain = np.divmod(np.unique(np.linspace(0, chains * length - 1, most).round().astype(int)), chains)
        latest = np.arange(max(length - 1 - EARLIER, 0), length - 1)
        states = kept[variables[:, None], np.append(chain, 0 * latest), np.append(when, latest)]
        rows, defined = self.conditionals.rows(states), np.isfinite(states[self._own])
        return rows[: len(when)][defined[: len(when)]], rows[len(when) :]

    def now(self, draws: Draws, glimpse: Glimpse) -> Array | None:
        """The row of the conditional given the first chain's present state."""
        if glimpse.state is not None:
            return self.conditionals.rows(glimpse.state[self.conditionals.unknowns, None])
        if self.replays or not draws.kept.size:
            return None
        return self.conditionals.rows(draws.kept[self._variables, 0, -1:])

    def _replay(self, draws: Draws, glimpse: Glimpse, progress: Progress) -> Array:
        """The run's own path again, as far as is affordable, for the unknowns that it did not record."""
        if not glimpse.starts:
            raise InputError("Its conditional needs nodes that were not recorded, and these draws cannot be replayed.")
        for place in glimpse.starts[len(self._walkers) :]:
            constants = draws.sampler.constants(draws.target, draws.settings)
            self._walkers.append(walker := Walker(draws.sampler, draws.target, constants))
            walker.place(*place)
        settings, unknowns = draws.settings, self.conditionals.unknowns
        affordable = _REPLAYED_NUMBERS // (draws.target.model.graph.cells.size * settings.thin)
        count = min(draws.kept.shape[2], int(np.clip(affordable, _FEWEST, _FULL[0])) // len(self._walkers))
        while len(self._replayed) < count:
            progress(None)
            for walker in self._walkers:
                walker.skip((walker.sweep + settings.thin) * draws.sampler.updates)
            self._replayed.append(np.transpose([walker.state[unknowns] for walker in self._walkers]))
        return np.stack(self._replayed[:count], axis=-1)
