"""Chains, and the draws stored from them."""

from __future__ import annotations

import bisect
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.run.checkpoints import Checkpoints
from gibbs_core.run.settings import Settings
from gibbs_core.run.starts import start_of
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.target.target import Target

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_POOL = ThreadPoolExecutor(CORES, "chain")


@dataclass(frozen=True)
class Rows:
    """Which sweeps are stored. Row 0 is the start, and the rest are `first`, `first` + `thin`, and so on."""

    first: int
    thin: int

    def upto(self, sweep: int) -> int:
        """How many rows hold sweeps up to this one."""
        return 1 + max(0, (sweep - self.first) // self.thin + 1)

    def sweeps(self, rows: Array) -> Array:
        return np.where(rows > 0, self.first + (rows - 1) * self.thin, 0)


@dataclass(frozen=True, eq=False)
class SavedRun:
    """`states[k]` holds each chain's unknowns and tuning after sweep `checkpoints[k]`.

    The last is where the run stands.
    """

    variables: tuple[str, ...]
    first_row: int
    seconds: float
    checkpoints: tuple[int, ...]
    states: Array
    values: Array


class Run:
    """`values` is shaped (variable, chain, row). A stored row never changes, so a view of some is safe to hand on."""

    def __init__(
        self,
        target: Target,
        sampler: Sampler,
        settings: Settings,
        store_burn_in: bool = True,
        saved: SavedRun | None = None,
    ) -> None:
        self.target, self.sampler, self.settings = target, sampler, settings
        first = settings.burn_in % settings.thin or settings.thin if store_burn_in else settings.burn_in + settings.thin
        self.rows = Rows(first, settings.thin)
        self.values = _allocate(
            len(target.model.variables), settings.chains, 1 if saved else self.rows.upto(settings.sweeps)
        )
        self.sweeps = 0
        self.seconds = 0.0
        self.failure: Exception | None = None
        self._constants = sampler.program.constants.bind(target.values)
        self._keys = [key_of(settings.seed, chain) for chain in range(settings.chains)]
        self._walkers = [self.walker() for _ in self._keys]
        self._replayer = self.walker()
        self._rate, self._most = 1e6, 8  # sweeps a second, and in one batch
        for chain, walker in enumerate(self._walkers):
            walker.place(self._keys[chain], start_of(target, settings, chain))
            self.values[:, chain, 0] = walker.recorded
        self._checkpoints = Checkpoints(target, self._walkers)
        if saved:
            self._restore(saved)

    def saved(self) -> SavedRun:
        kept = bisect.bisect_left(self._checkpoints.sweeps, self.sweeps)
        now = [self._checkpoints.packed(self.rewound(chain, self.sweeps)) for chain in range(self.settings.chains)]
        checkpoints, states = (
            (*self._checkpoints.sweeps[:kept], self.sweeps),
            np.array([*self._checkpoints.states[:kept], now]),
        )
        return SavedRun(
            self.target.model.names,
            self.rows.first,
            self.seconds,
            checkpoints,
            states,
            self.values[:, :, : self.rows.upto(self.sweeps)],
        )

    def _restore(self, saved: SavedRun) -> None:
        """A kernel checks no bounds, so every number that it could be given is checked here."""
        settings, sweeps, rows = self.settings, saved.checkpoints, Rows(saved.first_row, self.settings.thin)
        fitting = (
            saved.variables == self.target.model.names
            and sweeps[:1] == (0,)
            and list(sweeps) == sorted(set(sweeps))
            and rows.first > 0
            and (settings.burn_in - rows.first) % settings.thin == 0
            and saved.values.shape == (len(saved.variables), settings.chains, rows.upto(sweeps[-1]))
            and saved.states.shape == (len(sweeps), *self._checkpoints.states[0].shape)
        )
        if not (fitting and self._checkpoints.are_possible(saved.states, saved.values)):
            raise InputError("The saved draws do not fit the saved model, so the file is damaged.")
        self.rows, self.values, self.sweeps, self.seconds = rows, saved.values, sweeps[-1], saved.seconds
        self._checkpoints.sweeps, self._checkpoints.states = list(sweeps), list(saved.states)
        for chain, walker in enumerate(self._walkers):
            walker.place(self._keys[chain], *self._checkpoints.unpacked(chain, self.sweeps, saved.states[-1]))
        self.adopt(settings)

    def walker(self) -> Walker:
        return Walker(self.sampler, self.target, self._constants)

    def adopt(self, settings: Settings) -> bool:
        """Take on other draws or burn-in, if the stored rows still serve. Returns whether they do."""
        if not settings.same_path_as(self.settings) or (settings.burn_in - self.rows.first) % settings.thin:
            return False
        needed, filled = self.rows.upto(settings.sweeps), self.rows.upto(self.sweeps)
        if needed > self.values.shape[2]:
            larger = _allocate(len(self.values), settings.chains, needed)
            larger[:, :, :filled] = self.values[:, :, :filled]
            self.values = larger
        self.settings = settings
        return True

    def kept_rows(self, sweep: int | None = None) -> range:
        """The rows of the kept draws, up to a sweep or as far as the run has got."""
        last = min(self.sweeps, self.settings.sweeps, self.sweeps if sweep is None else sweep)
        first = self.rows.upto(self.settings.burn_in)
        return range(first, max(first, self.rows.upto(last)))

    def kept(self, sweep: int | None = None) -> Array:
        rows = self.kept_rows(sweep)
        return self.values[:, :, rows.start : rows.stop]

    def advance(self, until: int, seconds: float) -> None:
        """Sample towards sweep `until` for about this long. A chain that cannot go on sets `failure`."""
        until, began = min(until, self.settings.sweeps), time.perf_counter()
        now = began
        while self.sweeps < until and not self.failure and now - began < 0.7 * seconds:
            fitting = max(1, int(self._rate * min(began + seconds - now, seconds / 3)))
            count = min(fitting, self._most, until - self.sweeps)
            self._advance_all(self.sweeps + count)
            before, now = now, time.perf_counter()
            self._rate, self._most = count / max(now - before, 1e-7), max(self._most, 16 * count)
        self.seconds += now - began

    def finish(self, progress: Progress = unwatched) -> Run:
        while self.sweeps < self.settings.sweeps:
            self.advance(self.settings.sweeps, 0.1)
            if self.failure:
                raise self.failure
            progress(self.sweeps / self.settings.sweeps)
        return self

    def rewound(self, chain: int, sweep: int) -> Walker:
        """A spare walker, placed where this chain was after this sweep. It is reused by the next call."""
        row, walker = self.rows.upto(sweep) - 1, self._replayer
        stored = int(self.rows.sweeps(np.array(row)))
        walker.place(self._keys[chain], *self._checkpoints.before(chain, sweep, stored, self.values[:, chain, row]))
        walker.skip(sweep * self.sampler.updates)
        return walker

    def _advance_all(self, last: int) -> None:
        row = self.rows.upto(self.sweeps)
        next_stored = int(self.rows.sweeps(np.array(row)))

        def advance(chains: range) -> Exception | None:
            failure = None
            for chain in chains:
                try:
                    self._walkers[chain].advance(last, self.values[:, chain], row, next_stored, self.rows.thin)
                except InputError as error:
                    failure = failure or error
            return failure

        count = len(self._walkers)
        groups = [range(core, count, CORES) for core in range(min(CORES, count))]
        helpers = [_POOL.submit(advance, group) for group in groups[1:]]
        failures = [advance(groups[0]), *(helper.result() for helper in helpers)]
        self.failure = next(filter(None, failures), None)
        self.sweeps = min(walker.sweep for walker in self._walkers)
        if not self.failure:
            self._checkpoints.note()


def fits_in_memory(variables: int, chains: int, rows: int) -> bool:
    return bool(8 * variables * chains * rows < 0.7 * psutil.virtual_memory().available)


def _allocate(variables: int, chains: int, rows: int) -> Array:
    """With room to grow by an eighth. Pages cost nothing until they are written."""
    if fits_in_memory(variables, chains, rows):
        with suppress(MemoryError):
            return np.empty((variables, chains, (rows + rows // 8 + 8) | 1))
    needed, free = 8e-9 * variables * chains * rows, 1e-9 * psutil.virtual_memory().available
    raise InputError(
        f"This run would store {needed:,.1f} GB of draws, which is too much for the {free:,.1f} GB of free memory. "
        "Lower the draws or the chains. To run as long in less memory, raise the thinning as well."
    )
