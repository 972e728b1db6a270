"""Whole states at a run's kept draws, a few at a time, whatever the run recorded."""

from __future__ import annotations

import bisect
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.meanwhile import Meanwhile
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.model.states import States
from gibbs_core.run.memory import fits_in_memory
from gibbs_core.run.run import CORES, Run
from gibbs_core.run.walker import Sampler, Walker
from gibbs_core.target.target import Target

_MOST_HELD = 8_000_000  # replayed numbers that are kept for the next pass
_AT_A_TIME = 1_000_000  # replayed numbers, where there are more


@dataclass(frozen=True, eq=False)
class _Path:
    """`packed` has each chain's unknowns and tuning after `sweep`. The draws are those from the `first` sweep on."""

    sampler: Sampler
    constants: tuple[Array, Array]
    keys: list[Array]
    packed: Array
    sweep: int
    first: int
    thin: int


@dataclass(eq=False)
class _Replay:
    """The unknowns at some draws, shaped (unknown, chain, draw). Whoever needs them first replays them for all."""

    unknowns: Array | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True, eq=False)
class KeptStates:
    """Made on the thread that owns the run, and then safe on any. Draws are numbered chain after chain.

    What the run does not record is replayed. Another sampler's sweeps cannot be, so as many `fresh` draws stand in.
    """

    target: Target
    kept: Array
    path: _Path
    fresh: bool = False
    _replay: _Replay = field(default_factory=_Replay)
    _whole: KeptStates | None = None  # what these were thinned from, if its replay can be held

    @classmethod
    def of(cls, run: Run, sweep: int | None = None) -> KeptStates:
        rows, thin = run.kept_rows(sweep), run.settings.thin
        if not rows:
            raise InputError("There are no kept draws yet. Let the run go past its burn-in.")
        if run.target.impossible:
            raise run.target.impossible
        first, checkpoints = int(run.rows.sweeps(np.array(rows.start))), run.checkpoints
        if fresh := not run.replays_from(first):
            packed, at = np.array([checkpoints.packed(walker) for walker in run.walkers]), run.walkers[0].sweep
            first = at + run.warm_up + thin
        else:
            k = bisect.bisect_right(checkpoints.sweeps, first) - 1
            packed, at = checkpoints.states[k], checkpoints.sweeps[k]
        path = _Path(run.sampler, run.constants, run.keys, packed, at, first, thin)
        return cls(run.target, run.kept(sweep), path, fresh)

    @property
    def chains(self) -> int:
        return int(self.kept.shape[1])

    @property
    def draws(self) -> int:
        """In each chain."""
        return int(self.kept.shape[2])

    @property
    def count(self) -> int:
        return self.chains * self.draws

    def thinned(self, most: int) -> KeptStates:
        """Evenly, to about this many draws in all."""
        stride = min(-(-self.count // most), self.draws)
        if stride == 1:
            return self
        path, whole = replace(self.path, thin=self.path.thin * stride), self if self._can_hold else None
        return replace(self, kept=self.kept[:, :, ::stride], path=path, _replay=_Replay(), _whole=whole)

    def lacks(self, addresses: Array) -> bool:
        """Whether the run does not record all that these nodes need."""
        return bool(States(self.target.model, addresses).lacking.size)

    def is_at_hand(self, addresses: Array) -> bool:
        """Whether a pass over these nodes can be repeated without sampling again."""
        return self._can_hold or not self.lacks(addresses)

    def pieces(self, addresses: Array, width: int = 0, progress: Progress = unwatched) -> Iterator[tuple[slice, Array]]:
        """Some draws, and their states shaped (address, draw). Each piece overwrites the last.

        Only these nodes and what they are worked out from are filled in. `width` is how many numbers the caller
        works out for each draw.
        """
        model = self.target.model
        states = States(model, addresses)
        stretches: Iterator[Array] = iter(self.kept.swapaxes(0, 1))
        if states.lacking.size:
            states, stretches = States(model, addresses, model.graph.unknowns), self._unknowns(progress)
        done = 0
        for draws in stretches:
            for part, state in states.batches(draws, self.target.parameters, width):
                progress((done + part.start) / self.count)
                yield slice(done + part.start, done + part.stop), state
            done += draws.shape[1]

    def values(self, addresses: Array, progress: Progress = unwatched, width: int = 0) -> Array:
        """A few nodes' draws, shaped (node, draw)."""
        return np.hstack([state[addresses] for _, state in self.pieces(addresses, width, progress)])

    @property
    def _can_hold(self) -> bool:
        return len(self.target.model.graph.unknowns) * self.count <= _MOST_HELD

    def _unknowns(self, progress: Progress) -> Iterator[Array]:
        """Stretches of one chain, each shaped (unknown, draw)."""
        if self._can_hold:
            return iter(self._held(progress).swapaxes(0, 1))
        return (stretch for chain in range(self.chains) for stretch in self._replayed(chain, progress))

    def _held(self, progress: Progress) -> Array:
        if self._whole:
            return self._whole._held(progress)[:, :, :: self.path.thin // self._whole.path.thin]
        with self._replay.lock:
            if self._replay.unknowns is None:
                held = np.empty((len(self.target.model.graph.unknowns), self.chains, self.draws))

                def fill(chain: int, watch: Progress) -> None:
                    np.concatenate(list(self._replayed(chain, watch)), axis=1, out=held[:, chain])

                for first in range(0, self.chains, CORES):
                    with ExitStack() as stack:
                        chains = range(first, min(first + CORES, self.chains))
                        for each in [stack.enter_context(Meanwhile(partial(fill, chain))) for chain in chains]:
                            each.result(progress)
                self._replay.unknowns = held
            return self._replay.unknowns

    def _replayed(self, chain: int, progress: Progress) -> Iterator[Array]:
        path, unknowns = self.path, self.target.model.graph.unknowns
        walker, length = Walker(path.sampler, self.target, path.constants), max(1, _AT_A_TIME // len(unknowns))
        state, packed = self.target.model.graph.blank_state(self.target.values), path.packed[chain]
        state[unknowns] = packed[: len(unknowns)]
        walker.place(path.keys[chain], state, path.sweep, packed[len(unknowns) :])
        for start in range(0, self.draws, length):
            stretch = np.empty((min(length, self.draws - start), len(unknowns)))
            for k, row in enumerate(stretch, start):
                progress(None)
                walker.skip((path.first + k * path.thin) * path.sampler.updates)
                walker.state.take(unknowns, out=row)
            yield stretch.T


def replayed_sites(states: KeptStates, name: str) -> Array:
    """The draws of a lattice that the run did not record, shaped (chain, draw, ...)."""
    graph = states.target.model.graph
    array = graph.cells.arrays[name]
    if states.fresh or not fits_in_memory(len(array.addresses), states.chains, states.draws):
        raise InputError(f"The draws of {name} were not recorded, and cannot be replayed here. Ask for their mean.")
    draws = np.empty((states.count, len(array.addresses)), np.int64 if graph.ranges.integer[array.base] else float)
    for part, state in states.pieces(array.addresses):
        draws[part] = state[array.addresses].T
    return draws.reshape(states.chains, states.draws, *array.shape)
