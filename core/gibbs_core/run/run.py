"""Chains, and the draws stored from them."""

from __future__ import annotations

import bisect
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.run.checkpoints import Checkpoints
from gibbs_core.run.memory import allocate, paging_in
from gibbs_core.run.memory import fits_in_memory as fits_in_memory
from gibbs_core.run.naming import Naming
from gibbs_core.run.restore import restore
from gibbs_core.run.saved import Replay, Rows, SavedRun, Tally, arranged, fingerprint
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import check_joint

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_of(target: Target, settings: Settings, chain: int) -> Array:
    return target.start(settings.start(chain), settings.seed, chain)


class Run:
    """`values` is shaped (variable, chain, row). A stored row never changes, so a view of some is safe to hand on.

    The sweeps up to `stored_until` were another sampler's, and cannot be replayed. `notes` are for the user.
    Separate runs may be used in separate threads.
    """

    def __init__(
        self,
        target: Target,
        sampler: Sampler,
        settings: Settings,
        store_burn_in: bool = True,
        saved: SavedRun | None = None,
        starts: Sequence[Array] = (),
    ) -> None:
        """`starts` are those of the first chains, if they have been found already."""
        check_joint(settings.scheme, target)
        self.target, self.sampler, self.settings = target, sampler, settings
        first = settings.burn_in % settings.thin or settings.thin if store_burn_in else settings.burn_in + settings.thin
        self.rows = Rows(first, settings.thin)
        self.sweeps = self.stored_until = 0
        self.seconds = 0.0
        self.divergences = np.zeros(2, np.int64)  # see `protocol.DIVERGENCES`
        self.failure: Exception | None = None
        self.notes: list[str] = []
        self.constants = sampler.constants(target, settings)
        self.keys = [key_of(settings.seed, chain) for chain in range(settings.chains)]
        self.walkers = [self.walker() for _ in self.keys]
        self._replayer = self.walker()
        self._replayed: dict[int, Walker] = {}
        self._rate, self._most = 1e6, 1  # sweeps a second, and in one batch
        self._took = [0.0] * settings.chains  # seconds of each chain's last batch
        self.nodes = Naming(target)
        self.checkpoints = Checkpoints(self.nodes.unknowns, self.walkers)
        self._opened = saved
        self.values: Array
        self.warm_up = 0  # the unrecorded sweeps that must come before the next
        self.last_states: list[Array] | None = None  # to go back to after them
        if saved:
            restore(self, saved)
            self.adopt(settings)
        else:
            self.values = allocate(len(target.model.variables), settings.chains, self.rows.upto(settings.sweeps))
            self.begin([*starts, *(start_of(target, settings, k) for k in range(len(starts), settings.chains))], 0)

    def walker(self) -> Walker:
        return Walker(self.sampler, self.target, self.constants)

    def adopt(self, settings: Settings) -> bool:
        """Take on other draws or burn-in, if the stored rows still serve. Returns whether they do."""
        if not settings.same_path_as(self.settings) or (settings.burn_in - self.rows.first) % settings.thin:
            return False
        needed, filled = self.rows.upto(settings.sweeps), self.rows.upto(self.sweeps)
        if needed > self.values.shape[2]:
            larger = allocate(len(self.values), settings.chains, needed)
            larger[:, :, :filled] = self.values[:, :, :filled]
            self.values = larger
            vars(self).pop("beginning", None)  # these two would keep the smaller array alive
            if self._opened and self._opened.variables == self.target.model.names:
                self._opened = replace(self._opened, values=larger[:, :, : self._opened.values.shape[2]])
        self.settings = settings
        return True

    def carried_on(self, settings: Settings) -> Run:
        """With other draws, or a later burn-in, or thinned by a whole factor. It makes no sweep again.

        If other sweeps are to be stored, it is a new run. A burn-in that is still going on may also be cut short.
        """
        rows = self.rows.carried_on(settings.burn_in, settings.thin)
        if rows == self.rows and self.adopt(settings):
            return self
        return Run(self.target, self.sampler, settings, saved=self.saved().rearranged(self.rows.thin, rows))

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
            count = min(fitting, self._most, self.warm_up or until - self.sweeps)
            (self._warm if self.warm_up else self.sample)(count)
            before, now = now, time.perf_counter()
            self._rate, self._most = count / max(now - before, 1e-7), max(self._most, 16 * count)
        self.seconds += now - began

    def finish(self, progress: Progress = unwatched, until: int | None = None) -> Run:
        last = self.settings.sweeps if until is None else min(until, self.settings.sweeps)
        while self.sweeps < last:
            self.advance(last, 0.1)
            if self.failure:
                raise self.failure
            progress(self.sweeps / last)
        return self

    def replays_from(self, sweep: int) -> bool:
        return sweep >= self.stored_until and not self.warm_up

    def rewound(self, chain: int, sweep: int) -> Walker:
        """A spare walker, placed where this chain was after a sweep that it `replays_from`. The next call reuses it."""
        walker = self._replayer
        if self.sampler.program.totals:
            there = self.seen_at(chain, sweep)
            walker.place(self.keys[chain], there.state, sweep, there.tuning)
        else:
            self._replay(walker, chain, sweep)
        return walker

    def seen_at(self, chain: int, sweep: int) -> Walker:
        """The same, only to be read. It goes on from the last such call, since a large lattice has few checkpoints."""
        if self.walkers[chain].sweep == sweep and not self.failure:
            return self.walkers[chain]
        nearest = self.checkpoints.sweeps[bisect.bisect_right(self.checkpoints.sweeps, sweep) - 1]
        if (walker := self._replayed.get(chain)) and nearest <= walker.sweep <= sweep:
            walker.skip(sweep * self.sampler.updates)
        else:
            walker = self._replayed[chain] = walker or self.walker()
            self._replay(walker, chain, sweep)
        return walker

    def _replay(self, walker: Walker, chain: int, sweep: int) -> None:
        row = self.values[:, chain, self.rows.upto(sweep) - 1]
        walker.place(self.keys[chain], *self.checkpoints.before(chain, sweep, self.rows.latest(sweep), row))
        walker.skip(sweep * self.sampler.updates)

    def saved(self) -> SavedRun:
        opened = self._opened
        if opened and 0 < self.sweeps == self.stored_until:  # whichever sampler made it can still replay it
            return opened
        saved = self._up_to(self.sweeps)
        if not opened or not opened.sweeps or opened.variables == saved.variables:
            return saved
        variables = tuple(dict.fromkeys(opened.variables + saved.variables))
        values = arranged(saved.values, saved.variables, variables)
        values[: len(opened.variables), :, : opened.values.shape[2]] = opened.values
        return replace(saved, variables=variables, values=values)

    @cached_property
    def beginning(self) -> SavedRun | None:
        """What another run needs, besides the settings, to take this one's path."""
        if self._opened and self.warm_up:
            return self._opened
        return self._opened and self._up_to(self.stored_until)

    def stored_state(self, sweep: int) -> Array | None:
        """The first chain's `nodes.named` after a sweep that cannot be replayed. Only the last such is saved."""
        opened = self._opened
        if opened and sweep == opened.sweeps:
            state = arranged(opened.state, opened.nodes, self.nodes.names)[:, 0]
            return None if np.isnan(state).all() else state
        if self.checkpoints.sweeps[:1] == [sweep]:
            return self.checkpoints.unpacked(0, 0)[0][self.nodes.named]
        return None

    def stored_totals(self, name: str) -> dict[int, Array]:
        """A lattice's `Tally`, at some of the sweeps that cannot be replayed."""
        for tally in self._opened.tallies if self._opened else ():
            size = self.target.model.graph.cells.arrays[name].addresses.size
            if tally.array == name and tally.totals.shape == (len(tally.sweeps), len(self.keys), 1 + size):
                return {at: row for at, row in zip(tally.sweeps, tally.totals, strict=True) if at <= self.stored_until}
        return {}

    def _tally(self, name: str, states: dict[int, Array]) -> Tally:
        """What the earlier samplers added up, and then what this one has in its packed `states`."""
        begin = len(self.nodes.unknowns) + self.sampler.program.totals[name]
        part = slice(begin, begin + 1 + self.target.model.graph.cells.arrays[name].addresses.size)
        known = self.stored_totals(name)
        origin = self.checkpoints.states[0][:, part] - (known[max(known)] if known else 0.0)
        known |= {at: states[at][:, part] - origin for at in sorted(states)}
        return Tally(name, tuple(known), np.array(list(known.values())))

    def _up_to(self, sweep: int) -> SavedRun:
        checkpoints, packed, named = self.checkpoints, [], []
        for chain, live in enumerate(self.walkers):
            is_there = live.sweep == sweep and self.replays_from(sweep) and not self.failure
            walker = live if is_there else self.rewound(chain, sweep)
            packed.append(checkpoints.packed(walker))
            named.append(walker.state[self.nodes.named])
        kept, burn_in = checkpoints.worth_saving(sweep), self.settings.burn_in
        tallied = {**kept, sweep: np.array(packed)}
        if self.sampler.program.totals and self.stored_until < burn_in < sweep:
            there = [checkpoints.packed(self.seen_at(chain, burn_in)) for chain in range(len(packed))]
            tallied[burn_in] = np.array(there)
        return SavedRun(
            self.target.model.names,
            self.rows.first,
            sweep,
            self.seconds,
            self.values[:, :, : self.rows.upto(sweep)],
            self.nodes.names,
            np.transpose(named),
            Replay(self.fingerprint, (*kept, sweep), np.array([*kept.values(), packed])),
            tuple(self.divergences.tolist()),
            tuple(self._tally(name, tallied) for name in self.sampler.program.totals),
        )

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.sampler.program, self.sampler.kernel.digest, *self.constants, self.nodes.unknowns)

    def begin(self, states: list[Array], sweep: int) -> None:
        """This sampler takes over here, with whatever tuning it has done."""
        for walker, key, state in zip(self.walkers, self.keys, states, strict=True):
            walker.place(key, state, sweep, walker.tuning if sweep else 1.0)
        self.sweeps = self.stored_until = sweep
        self.checkpoints.begin()
        self._replayed = {}
        vars(self).pop("beginning", None)
        if not sweep:
            self.values[:, :, 0] = np.transpose([walker.recorded for walker in self.walkers])

    def sample(self, count: int) -> None:
        """One batch of sweeps."""
        last, before = self.sweeps + count, sum(walker.divergences for walker in self.walkers)
        with paging_in(self.values[:, :, self.rows.upto(self.sweeps) : self.rows.upto(last)], len(self.keys) < CORES):
            self._each_chain(lambda chain, walker: self.walk(walker, last, self.values[:, chain], 0))
        self.sweeps = min(walker.sweep for walker in self.walkers)
        self.divergences = self.divergences + sum(walker.divergences for walker in self.walkers) - before
        if all(walker.sweep == last for walker in self.walkers) and not self.failure:
            self.checkpoints.note()

    def walk(self, walker: Walker, last: int, out: Array, first_row: int) -> None:
        """To sweep `last`, into an array that begins at row `first_row`."""
        sweep = walker.sweep
        walker.advance(last, out, self.rows.upto(sweep) - first_row, self.rows.following(sweep), self.rows.thin)

    def _warm(self, count: int) -> None:
        steps = (min(walker.sweep for walker in self.walkers) + count) * self.sampler.updates
        self._each_chain(lambda _, walker: walker.skip(steps))
        if not self.failure:
            if count == self.warm_up:
                self.begin(self.last_states or [walker.state for walker in self.walkers], self.sweeps)
            self.warm_up -= count

    def _each_chain(self, job: Callable[[int, Walker], None]) -> None:
        """The threads last no longer than the call, so there is nothing for runs to share or for a fork to break.

        Tuning may leave one chain far slower than the rest. It goes first, so that no core is left waiting for it.
        """
        waiting, failures = iter(sorted(enumerate(self.walkers), key=lambda pair: -self._took[pair[0]])), {}

        def work() -> None:
            for chain, walker in waiting:
                began = time.perf_counter()
                try:
                    job(chain, walker)
                except Exception as error:
                    failures[walker.sweep, chain] = error
                self._took[chain] = time.perf_counter() - began

        threads = [threading.Thread(target=work, name="chain") for _ in range(min(CORES, len(self.walkers)) - 1)]
        for thread in threads:
            thread.start()
        try:
            work()
        finally:
            for thread in threads:
                thread.join()
        self.failure = failures[min(failures)] if failures else None
        if self.failure and not isinstance(self.failure, InputError):
            raise self.failure
