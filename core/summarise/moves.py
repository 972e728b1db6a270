"""A stretch of one chain's path, update by update."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.algebra.evaluate import Array
from core.run.run import Run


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
