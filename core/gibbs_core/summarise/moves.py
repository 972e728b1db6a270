"""A stretch of one chain's path, update by update."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.run.run import Run
from gibbs_core.run.saved import Rows
from gibbs_core.run.walker import Sampler

PATH_SWEEPS = 20
_MOST_FOLLOWED = 20_000  # updates in a sweep


@dataclass(frozen=True)
class Moves:
    """`steps` updates had been made at each point of the `path`.

    `rejections` are segments out to the proposals that were turned down, in the moves numbered `rejected_at`.
    `state` is the whole state at the end, unless that cannot be replayed.
    """

    path: Array
    steps: Array
    rejections: Array
    rejected_at: Array
    state: Array | None = None


@dataclass(frozen=True)
class Stored:
    """The first sweeps of a run, `until` this one, cannot be replayed. A step there goes from row to row."""

    until: int
    rows: Rows
    updates: int

    def covers(self, steps: float) -> bool:
        return steps <= self.until * self.updates

    def after(self, steps: float) -> int:
        return min(self.rows.following(int(steps) // self.updates), self.until) * self.updates

    def before(self, steps: float) -> int:
        return self.rows.latest(int(steps - 1) // self.updates) * self.updates


def moves_of(run: Run, chain: int, sweep: int, steps: int, pair: tuple[int, int], hurried: bool = False) -> Moves:
    """From the end of `sweep` until `steps` updates have been made in all.

    Rows stand for what cannot be replayed, and in a hurry for long sweeps.
    """
    updates, until = run.sampler.updates, run.stored_until
    if (run.sampler.program.totals or (hurried and updates > _MOST_FOLLOWED)) and run.replays_from(steps // updates):
        return _by_rows(run, chain, steps, pair)
    if until and sweep <= until:
        rows = np.arange(run.rows.upto(sweep) - 1, run.rows.upto(min(steps // updates, until)))
        origin, made, sweep = run.values[np.array(pair), chain, rows[:, None]], run.rows.sweeps(rows) * updates, until
        if steps <= until * updates:
            return Moves(origin, made, np.zeros((0, 2, 2)), np.zeros(0, int))
        walker = run.rewound(chain, sweep)
    else:
        walker = run.rewound(chain, sweep)
        origin, made = walker.recorded[None, list(pair)], np.array([sweep * updates])
    log = walker.trace(steps, pair)
    proposal, points = log[:, 1], log[:, 2:]
    refused = np.zeros(points.shape, bool)
    if run.settings.scheme == "metropolis":
        own = np.column_stack([np.isin(log[:, 0], run.sampler.steps_of(i)) for i in pair])
        refused = own & (proposal[:, None] != points) & ~np.isnan(points)
    at = np.flatnonzero(refused.any(axis=1))
    tips = np.where(refused[at], proposal[at, None], points[at])
    made = np.append(made, sweep * updates + 1 + np.arange(len(log)))
    rejections = np.stack([points[at], tips], axis=1)
    return Moves(np.vstack([origin, points]), made, rejections, at + len(origin) - 1, walker.state.copy())


def _by_rows(run: Run, chain: int, steps: int, pair: tuple[int, int]) -> Moves:
    """For a sweep with far too many updates to follow, such as a large lattice's."""
    updates, last, state = run.sampler.updates, run.rows.upto(steps // run.sampler.updates), None
    if not chain:
        state = state_after(run, steps)
    rows = np.arange(max(last - PATH_SWEEPS, 0), last)
    path = run.values[np.array(pair), chain, rows[:, None]]
    return Moves(path, run.rows.sweeps(rows) * updates, np.zeros((0, 2, 2)), np.zeros(0, int), state)


def state_after(run: Run, steps: int) -> Array:
    """The first chain's, after this many updates."""
    sweep, more = divmod(steps, run.sampler.updates)
    if not more:
        return run.seen_at(0, sweep).still()
    walker = run.rewound(0, sweep)
    walker.skip(steps)
    return walker.state.copy()


def next_in_order(sampler: Sampler, steps: int, variables: Sequence[int]) -> int | None:
    """The number of the first update after `steps` that moves one of these, if sweeps keep to one order."""
    own = np.concatenate([sampler.steps_of(i) for i in variables])
    return int(steps + ((own - steps) % sampler.updates).min() + 1) if own.size else None


def next_at_random(steps: int, variables: Sequence[int], run: Run) -> int | None:
    """The same for a random scan, whose order only a replay can tell. It looks twenty sweeps ahead."""
    updates, own = run.sampler.updates, np.concatenate([run.sampler.steps_of(i) for i in variables])
    sweep = min(steps // updates, run.sweeps)
    if not run.replays_from(sweep):
        return None
    which = run.rewound(0, sweep).trace(steps + 20 * updates, (0, 0))[steps - sweep * updates :, 0]
    return next((int(steps + k + 1) for k in np.flatnonzero(np.isin(which, own))), None)
