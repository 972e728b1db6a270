"""A stretch of one chain's path, update by update."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.run.run import Run
from gibbs_core.run.walker import Sampler


@dataclass(frozen=True)
class Moves:
    """`rejections` are segments out to the proposals that were turned down, in the moves numbered `rejected_at`."""

    path: Array
    rejections: Array
    rejected_at: Array


def moves_of(run: Run, chain: int, sweep: int, steps: int, pair: tuple[int, int]) -> Moves:
    """From the end of `sweep` until `steps` updates have been made in all."""
    walker = run.rewound(chain, sweep)
    origin = walker.recorded[list(pair)]
    log = walker.trace(steps, pair)
    proposal, points = log[:, 1], log[:, 2:]
    refused = np.zeros(points.shape, bool)
    if run.settings.scheme == "metropolis":
        own = np.column_stack([np.isin(log[:, 0], run.sampler.steps_of(i)) for i in pair])
        refused = own & (proposal[:, None] != points)
    at = np.flatnonzero(refused.any(axis=1))
    tips = np.where(refused[at], proposal[at, None], points[at])
    return Moves(np.vstack([origin, points]), np.stack([points[at], tips], axis=1), at)


def next_in_order(sampler: Sampler, steps: int, variables: Sequence[int]) -> int | None:
    """The number of the first update after `steps` that moves one of these, if sweeps keep to one order."""
    own = np.concatenate([sampler.steps_of(i) for i in variables])
    return int(steps + ((own - steps) % sampler.updates).min() + 1) if own.size else None


def next_at_random(steps: int, variables: Sequence[int], run: Run) -> int | None:
    """The same for a random scan, whose order only a replay can tell. It looks twenty sweeps ahead."""
    updates, own = run.sampler.updates, np.concatenate([run.sampler.steps_of(i) for i in variables])
    sweep = min(steps // updates, run.sweeps)
    which = run.rewound(0, sweep).trace(steps + 20 * updates, (0, 0))[steps - sweep * updates :, 0]
    return next((int(steps + k + 1) for k in np.flatnonzero(np.isin(which, own))), None)
