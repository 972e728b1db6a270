"""The states that a picture is worked out at: this step's, the latest draws', and a spread of the kept draws."""

from __future__ import annotations

import time

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.states import States
from gibbs_core.picture.picture import Moment, Picture, Summary
from gibbs_core.run.run import Run
from gibbs_core.summarise.snapshot import Snapshot

EARLIER = 12
MOST_DRAWS, _FEWEST_DRAWS = 1_000, 50
_MOST_NUMBERS = 2_000_000  # worked out for all the draws of a summary
_BATCH = 200_000  # and at one time
_MOST_LEVELS = 50  # of derived nodes. A kernel goes through a longer recursion far sooner than NumPy does
Key = tuple[int, int]  # a chain and a stored row


class Sample:
    """It reads the stored draws where they hold what the picture needs, and otherwise replays the run.

    Its cost does not grow with the run: it keeps to draws that are evenly spaced, and drops every other as they double.
    """

    def __init__(self, run: Run, picture: Picture) -> None:
        model, graph = run.target.model, run.target.model.graph
        self.run, self.picture = run, picture
        needs, extras = (np.concatenate([np.zeros(0, np.intp), *each]) for each in (picture.needs, picture.extras))
        both = np.concatenate([needs, extras])
        current = np.flatnonzero(graph.live | (graph.kind == UNKNOWN))  # what a kernel keeps up to date
        self._stored, self._replayed = States(model, both), States(model, both, current)
        self._rows_serve = not self._stored.lacking.size
        self._rows_help = self._rows_serve or not States(model, needs).lacking.size
        width = int(np.clip(min(_BATCH // picture.cost, _MOST_NUMBERS // graph.cells.size), 2, 250))
        self._states, self._step = (np.repeat(picture.structure.known[:, None], k, axis=1) for k in (width, 2))
        self._most = int(np.clip(_MOST_NUMBERS // picture.cost, _FEWEST_DRAWS, MOST_DRAWS))
        self._measured: dict[Key, tuple[Array, Array]] = {}
        self._summed: tuple[range, Summary | None] = range(0), None
        self._stepped: tuple[int, bool] | None = None
        self.complete = True

    @property
    def lacking(self) -> bool:
        """Whether some kept draws cannot be replayed, and were stored without all that the picture shows."""
        return not self._rows_serve and self.run.stored_until > self.run.settings.burn_in

    def moment(self, snapshot: Snapshot, seconds: float) -> Moment:
        """What cannot be replayed in about this long is left for the next call."""
        run, deadline = self.run, time.perf_counter() + seconds
        kept, last = run.kept_rows(snapshot.sweep), run.rows.upto(snapshot.sweep)
        if not self.picture.averages:
            kept, last = range(0), 0
        latest = [(0, row) for row in range(max(last - EARLIER, 0), last) if snapshot.view.steps]
        chains = range(min(run.settings.chains, self._most))
        rows = kept[:: 1 << max((len(kept) - 1) // (self._most // len(chains)), 0).bit_length()]
        old = self._summed[0]
        # While the run is hurrying, a few more draws are not worth sorting all the others again.
        if old and not snapshot.view.with_step and rows[: len(old)] == old and len(rows) < 1.1 * len(old):
            rows = old
        spread = [] if rows == old and self.complete else [(chain, row) for row in rows for chain in chains]
        self.complete = self._measure(latest + spread, deadline)
        if spread or not rows:
            self._summed = rows, self._summary(spread)
        if len(self._measured) > 2 * self._most + 4 * EARLIER:
            wanted = {*latest, *((chain, row) for row in rows for chain in chains)}
            self._measured = {key: each for key, each in self._measured.items() if key in wanted}
        latest = [key for key in latest if key in self._measured]
        states = self._around_step(snapshot)
        earlier = [self._measured[key][0] for key in latest]
        return Moment(
            states,
            snapshot.step.moved if snapshot.step else None,
            np.array(earlier) if earlier else self.picture.banded(self._step).T[:0],
            np.array([row >= kept.start for _, row in latest], bool),
            self._summed[1],
        )

    def _around_step(self, snapshot: Snapshot) -> Array | None:
        run, view, stepping = self.run, snapshot.view, snapshot.step is not None
        steps = view.steps + (view.in_flight and stepping)
        if self._stepped != (steps, stepping):
            for k, made in enumerate((steps - 1, steps) if stepping else (steps,)):
                if run.replays_from(sweep := made // run.sampler.updates):
                    walker = run.rewound(0, sweep)
                    walker.skip(made)
                    recipe, values = self._replayed, walker.state[self._replayed.drawn]
                elif self._rows_help:
                    self._step[self._stored.lacking] = np.nan
                    recipe, values = self._stored, run.values[self._stored.variables, 0, run.rows.upto(sweep) - 1]
                else:
                    return None
                self._step[recipe.drawn, k:] = values[:, None]
            run_schedule(recipe.schedule, self._step)
            self._stepped = steps, stepping
        return self._step

    def _measure(self, keys: list[Key], deadline: float) -> bool:
        """Returns whether it had time for them all. It passes over the draws that it has no way to work out."""
        run = self.run
        waiting = np.array([key for key in dict.fromkeys(keys) if key not in self._measured], np.intp).reshape(-1, 2)
        better = not self._rows_serve or len(self._stored.schedule) > _MOST_LEVELS
        replayed = (run.rows.sweeps(waiting[:, 1]) >= run.stored_until) & (better and not run.warm_up)
        for recipe, left in ((self._stored, waiting[~replayed & self._rows_help]), (self._replayed, waiting[replayed])):
            while len(left):
                count = self._load(recipe, left[: self._states.shape[1]], deadline)
                states, (done, left) = self._states[:, :count], np.split(left, [count])
                run_schedule(recipe.schedule, states)
                both = zip(self.picture.banded(states).T.copy(), self.picture.averaged(states).T.copy(), strict=True)
                self._measured.update(zip(map(tuple, done.tolist()), both, strict=True))
                if len(left) and time.perf_counter() > deadline:
                    return False
        return True

    def _load(self, recipe: States, keys: Array, deadline: float) -> int:
        """Returns how many of these draws it had time to put in the states."""
        run = self.run
        if recipe is self._stored:
            self._states[recipe.lacking] = np.nan
            self._states[recipe.drawn, : len(keys)] = run.values[recipe.variables[:, None], keys[:, 0], keys[:, 1]]
            return len(keys)
        for k, (chain, sweep) in enumerate(zip(keys[:, 0].tolist(), run.rows.sweeps(keys[:, 1]).tolist(), strict=True)):
            self._states[recipe.drawn, k] = run.rewound(chain, sweep).state[recipe.drawn]
            if time.perf_counter() > deadline:
                return k + 1
        return len(keys)

    def _summary(self, keys: list[Key]) -> Summary | None:
        measures = [self._measured[key] for key in keys if key in self._measured]
        if not measures:
            return None
        banded, averaged = (np.array(each) for each in zip(*measures, strict=True))
        ordered = np.sort(banded.T, axis=1)  # which is quicker than NumPy's quantiles, and puts NaN last
        last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
        band = [
            np.take_along_axis(ordered, np.rint(p * last).astype(np.intp)[:, None], 1)[:, 0] for p in (0.025, 0.975)
        ]
        return Summary(len(measures), np.array(band), banded.mean(axis=0), averaged.mean(axis=0))
