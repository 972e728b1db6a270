"""Thousands of chains from one start. How far their cloud is from the target is what burn-in means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress
from gibbs_core.exact.answer import Exact
from gibbs_core.run.run import Run, start_of
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.target.target import Target

_LEVELS = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True)
class Crowd:
    """`points` is shaped (sweep, chain, 2), and sweep 0 is the start.

    `distance` is the larger of the pair's two marginal distances from the target. For a number it is
    the mean gap between quantiles (Wasserstein's), in target standard deviations. For a label it is
    the total variation. Chance alone leaves about `noise`.

    Each of the pair moves in its `turns`: from and to these fractions of a sweep.
    """

    points: Array
    distance: Array
    noise: float
    exact: bool  # or else the target is stood in for by a long run
    turns: Array

    @cached_property
    def bounds(self) -> Array:
        """Each variable's range, over all sweeps, without the odd stray."""
        return np.quantile(self.points[:, :300].reshape(-1, 2), [0.001, 0.999], axis=0).T

    def at(self, sweep: float) -> Array:
        """The cloud in mid-sweep, on its way from one step to the next."""
        done = min(int(sweep), len(self.points) - 1)
        now, following = self.points[done], self.points[min(done + 1, len(self.points) - 1)]
        part = np.clip((sweep - done - self.turns[:, 0]) / (0.7 * np.diff(self.turns)[:, 0]), 0, 1)
        return np.where(part > 0, now + (following - now) * part**2 * (3 - 2 * part), now)

    def moments(self, sweep: float) -> tuple[Array, Array]:
        points = self.at(sweep)
        with np.errstate(all="ignore"):
            return points.mean(axis=0), (points - points[0]).std(axis=0, ddof=1)


def release(
    target: Target,
    sampler: Sampler,
    settings: Settings,
    exact: Exact,
    pair: tuple[int, int],
    chains: int,
    sweeps: int,
    progress: Progress,
) -> Crowd:
    start = start_of(target, settings, 0)
    walker = Walker(sampler, target, sampler.constants(target, settings))
    path, points = np.empty((len(sampler.program.recorded), sweeps + 1)), np.empty((sweeps + 1, chains, 2))
    for chain in range(chains):
        progress(chain / chains)
        walker.place(key_of(settings.seed, chain), start)
        path[:, 0] = walker.recorded
        walker.advance(sweeps, path, 1, 1, 1)
        points[:, chain] = path[list(pair)].T
    turns = np.array([_turn(sampler, i) for i in pair])
    marginals = [exact.marginal(i) for i in pair]
    known = all(marginals)
    if exact.diverges:
        return Crowd(points, np.full(sweeps + 1, np.nan), np.nan, False, turns)
    long_run = (
        None if known else Run(target, sampler, replace(settings, draws=20_000, burn_in=5_000, thin=1, chains=4), False)
    )
    reference = long_run.finish(progress).kept() if long_run else None
    distances = []
    for axis, (i, marginal) in enumerate(zip(pair, marginals, strict=True)):
        if marginal and target.model.variables[i].labels:
            true = np.diff(marginal.cumulative, prepend=0)
            seen = np.array([np.bincount(row.astype(int), minlength=len(true)) for row in points[:, :, axis]]) / chains
            distances.append(np.abs(seen - true).sum(axis=1) / 2)
        else:
            quantiles = marginal.quantile(_LEVELS) if marginal else np.quantile(reference[i], _LEVELS)  # type: ignore[index]
            seen = np.sort(points[:, :, axis], axis=1)[:, (_LEVELS * chains).astype(int)]
            distances.append(
                np.abs(seen - quantiles).mean(axis=1) / ((marginal and marginal.sd) or quantiles.std() or 1.0)
            )
    return Crowd(points, np.max(distances, axis=0), 1.5 / np.sqrt(chains), known, turns)


def _turn(sampler: Sampler, variable: int) -> tuple[float, float]:
    """The whole sweep, unless the same one step always moves the variable."""
    steps = sampler.steps_of(variable)
    if len(steps) != 1 or sampler.program.plan.shuffled:
        return 0.0, 1.0
    return steps[0] / sampler.updates, (steps[0] + 1) / sampler.updates
