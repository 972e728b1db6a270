"""What conditionals alone settle on under each order of the sweep. With a joint, the order makes no difference."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from gibbs_core.algebra.evaluate import Array, normalised
from gibbs_core.diagnose.figures import figures_of_each
from gibbs_core.diagnose.table import UNDEFINED, rounded
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.alone.finite import listed_states
from gibbs_core.target.alone.mass import Linear
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.guessing import some_of

NEVER_SETTLES = "never settles"
_MOST_SWEEPS, _FEWEST_SWEEPS, _MOST_STEPS = 40_000, 400, 4_000_000
_BATCHES, _DOTS, _LEAST_ESS = 20, 1500, 40
_MOST_NORMALS, _MOST_STATES, _MOST_POWERS = 12, 4096, 1000


@dataclass(frozen=True)
class Limit:
    """Of one order. `found`, its `errors` and `exact` each have a pair's means, their sds and their correlation.

    There are none if the chain does not settle. `dots` are some draws, and `trace` is the first variable by sweep.
    """

    title: str
    dots: Array
    trace: Array
    found: Array | None = None
    errors: Array | None = None
    exact: Array | None = None

    def cell(self, k: int, error: float) -> str:
        """Rounded to the first digit of `error`, so that a row's figures line up."""
        if self.found is None or self.errors is None:
            return UNDEFINED if k else NEVER_SETTLES
        if not np.isfinite([self.found[k], self.errors[k]]).all():
            return UNDEFINED
        exact = "" if self.exact is None else f" ({rounded(self.exact[k], error, 1)})"
        return f"{rounded(self.found[k], error, 1)} ± {rounded(self.errors[k], error, 1)}{exact}"


@dataclass(frozen=True)
class Orders:
    names: tuple[str, str]
    limits: list[Limit]
    sweeps: int

    @property
    def settle(self) -> bool:
        return any(limit.found is not None for limit in self.limits)

    @property
    def statistics(self) -> list[str]:
        return [*(f"{what} of {name}" for what in ("mean", "sd") for name in self.names), "correlation"]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The first has the headings. The correlation comes next, since the order may change nothing else."""
        errors = np.array([np.full(5, np.inf), *(x.errors for x in self.limits if x.errors is not None)])
        least = np.where(errors > 0, errors, np.inf).min(axis=0)
        cells = ([limit.cell(k, e if e < np.inf else 0.001) for limit in self.limits] for k, e in enumerate(least))
        *rows, correlation = ((name, *own) for name, own in zip(self.statistics, cells, strict=True))
        return [("", *(limit.title for limit in self.limits)), correlation, *rows]

    @property
    def note(self) -> str:
        if not self.settle:
            return "The chains wander, and there are no means or sds for them to settle on."
        exact = " Its exact limit is in brackets." if any(x.exact is not None for x in self.limits) else ""
        return f"Each order ran {self.sweeps:,} sweeps; ± is the Monte Carlo error.{exact}"


def telling_pair(target: TypedTarget) -> tuple[int, int]:
    """The variables that the proof is about, or else the first two."""
    witness, recorded = target.compatibility.witness, target.model.recorded.tolist()
    about = [recorded.index(at) for at in sorted(witness.nodes if witness else ()) if at in recorded]
    first, second, *_ = (*dict.fromkeys([*about, *range(min(2, len(recorded)))]), 0)
    return first, second


def compare_orders(target: TypedTarget, pair: tuple[int, int], seed: int, progress: Progress = unwatched) -> Orders:
    model, graph = target.model, target.model.graph
    names, addresses = (model.names[pair[0]], model.names[pair[1]]), model.recorded[list(pair)]
    forwards, backwards = (copy.copy(target.recording(tuple(dict.fromkeys(names)))) for _ in range(2))
    backwards.nodes = [some_of(nodes, np.arange(len(nodes.addresses))[::-1]) for nodes in target.nodes[::-1]]
    order = np.concatenate([nodes.addresses for nodes in target.nodes])
    labels = [graph.cells.label(at) for at in order[:4]]
    titles = [" then ".join(labels[::way]) for way in (1, -1)] if len(order) <= 3 else ["as typed", "in reverse"]
    sweeps, steps = (
        int(np.clip(_MOST_STEPS // len(order), _FEWEST_SWEEPS, _MOST_SWEEPS)),
        graph.unknowns.searchsorted(order),
    )
    limits = list[Limit]()
    for title, own, turns in zip(
        (*titles, "at random"), (forwards, backwards, forwards), (steps, steps[::-1], None), strict=True
    ):
        settings = Settings(
            sweeps, sweeps // 10, chains=1, seed=seed + len(limits), scheme="random" if turns is None else "systematic"
        )
        run = Run(own, Sampler.of(own, settings.scheme, progress), settings)
        with suppress(InputError):  # the chain may leave the range of numbers
            run.finish(progress)
        path, draws = run.values[0, 0, : run.sweeps + 1], run.kept()[[0, -1], 0]
        trace = np.column_stack([np.arange(len(path)), path])[:: 1 + len(path) // _DOTS]
        limit = Limit(title, draws[:, :: max(1, sweeps // _DOTS)].T, trace)
        if run.failure:
            limits.append(limit)
            continue
        exact = _exact(target, turns, graph.unknowns.searchsorted(addresses))
        mixed = all(f.frozen or (f.ess_bulk or 0) > _LEAST_ESS for f in figures_of_each(draws[:, None]))
        if not target.compatibility.improper and (mixed or exact is not None or target.compatibility.compatible):
            batches = np.array([_statistics(part) for part in np.array_split(draws, _BATCHES, axis=1)])
            errors = batches.std(axis=0, ddof=1) / _BATCHES**0.5
            limit = replace(limit, found=_statistics(draws), errors=errors, exact=exact)
        limits.append(limit)
    return Orders(names, limits, sweeps)


@np.errstate(all="ignore")
def _statistics(points: Array, weights: Array | None = None) -> Array:
    return _summed_up(np.average(points, axis=1, weights=weights), np.cov(points, bias=True, aweights=weights))


@np.errstate(all="ignore")
def _summed_up(means: Array, covariance: Array) -> Array:
    sds = np.sqrt(np.diag(covariance))
    return np.array([*means, *sds, covariance[0, 1] / sds.prod()])


def _exact(target: TypedTarget, turns: Array | None, pair: Array) -> Array | None:
    """`turns` are the nodes of a sweep, counted among the unknowns. A random scan has none."""
    if target.linear and len(target.linear.constant) <= _MOST_NORMALS:
        return _of_normals(target.linear, turns, pair)
    listed = listed_states(target.typed, target.values)
    return _of_states(target, *listed, turns, pair) if listed and listed[1].shape[1] <= _MOST_STATES else None


def _of_normals(form: Linear, turns: Array | None, pair: Array) -> Array | None:
    """A step is linear in the covariance, whose fixed point is solved for. The means are the same in any order."""
    size, slopes = len(form.constant), form.matrix
    steps = np.tile(np.eye(size**2 + 1), (size, 1, 1))
    for i, step in enumerate(steps):
        move = np.eye(size)
        move[i] = slopes[i]
        step[:-1, :-1], step[i * size + i, -1] = np.kron(move, move), form.variance[i]
    sweep = steps.mean(axis=0) if turns is None else reduce(np.matmul, steps[turns[::-1]])
    if np.abs(np.linalg.eigvals(sweep[:-1, :-1])).max() > 1 - 1e-9:
        return None
    covariance = np.linalg.solve(np.eye(size**2) - sweep[:-1, :-1], sweep[:-1, -1]).reshape(size, size)
    return _summed_up(np.linalg.solve(np.eye(size) - slopes, form.constant)[pair], covariance[np.ix_(pair, pair)])


@np.errstate(all="ignore")
def _of_states(
    target: TypedTarget, axes: Sequence[Array], states: Array, turns: Array | None, pair: Array
) -> Array | None:
    """By sweeping the chances of all the states, from the start, until they stop changing."""
    shape, points = tuple(map(len, axes)), states[target.model.graph.unknowns]
    logs = target.typed.all_logs(states).reshape(-1, *shape)
    conditionals = [np.nan_to_num(normalised(own, k)) for k, own in enumerate(logs)]

    def step(chances: Array, k: int) -> Array:
        return np.asarray(chances.sum(axis=k, keepdims=True) * conditionals[k])

    chances = (target.start({}, 0, 0)[target.model.graph.unknowns] == points.T).all(axis=1).reshape(shape) * 1.0
    for _ in range(_MOST_POWERS):
        before, each = chances, range(len(axes))
        chances = np.mean([step(chances, k) for k in each], axis=0) if turns is None else reduce(step, turns, chances)
        if np.abs(chances - before).sum() < 1e-11:
            return _statistics(points[pair], chances.ravel()) if chances.sum() > 1 - 1e-6 else None
    return None
