"""The mean of every site of a lattice, up to any sweep, whether or not its draws are recorded."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, listing
from gibbs_core.model.cells import Named
from gibbs_core.model.model import Model
from gibbs_core.run.run import Run

_REPLAYING = threading.Lock()  # threads may share a finished run, and so the walkers that replay it


class RunningMean:
    """Of stored draws where there are any, and otherwise of every sweep, from the kernel's totals.

    It remembers enough that a later sweep costs only what has changed.
    """

    def __init__(self, run: Run, array: Named, chains: Sequence[int]) -> None:
        self.run, self.array, self.chains = run, array, chains
        self._place = run.sampler.program.totals.get(array.name)
        self._size, self._known = math.prod(array.shape), dict[int, Array]()

    def between(self, first: int, last: int) -> tuple[Array | None, int]:
        """The mean after sweep `first` and up to `last`, and how many states it is of."""
        totals = np.zeros(1 + self._size)
        if self._place is not None:
            totals += self._stored(first, last)
            first = last if self.run.warm_up else max(first, self.run.stored_until)
        if first < last:
            self._known = {sweep: self._totals(sweep) for sweep in (first, last)}
            totals += self._known[last]
            totals -= self._known[first]
        return (totals[1:] / totals[0]).reshape(self.array.shape) if totals[0] else None, int(totals[0])

    def _stored(self, first: int, last: int) -> Array | float:
        """Of the sweeps that cannot be replayed, those between the totals that were saved with them."""
        totals = self.run.stored_totals(self.array.name)
        if len(within := [sweep for sweep in totals if first <= sweep <= last]) < 2:
            return 0.0
        return np.asarray((totals[max(within)] - totals[min(within)])[list(self.chains)].sum(axis=0))

    def _totals(self, sweep: int) -> Array:
        """The count and then each site's total, from some origin."""
        run, size = self.run, self._size
        if sweep in self._known:
            return self._known[sweep]
        if self._place is not None:
            part = slice(self._place, self._place + 1 + size)
            return np.asarray(sum(run.seen_at(chain, sweep).tuning[part] for chain in self.chains))
        nearest = min(self._known, key=lambda known: abs(known - sweep), default=sweep)
        known = self._known.setdefault(nearest, np.zeros(1 + size))
        low, high = sorted(map(run.rows.upto, (nearest, sweep)))
        model = run.target.model
        own = np.array(model.arrays_recorded[self.array.name])
        sums = sum(run.values[:, chain, low:high].sum(axis=1) for chain in self.chains)
        added = np.append((high - low) * len(self.chains), sums[own[np.argsort(model.recorded[own])]])  # type: ignore[index]
        return known + added if sweep > nearest else known - added


def lattice_named(model: Model, name: str = "") -> Named:
    """By default, the largest."""
    lattices = {array.name: array for array in model.graph.lattices}
    if not lattices:
        raise InputError(f"{model.name} has no lattice: an array of unknowns that share factors with their neighbours.")
    if name and name not in lattices:
        raise InputError(f"'{name}' is not a lattice. Choose from {listing(lattices)}.")
    return lattices[name or next(iter(lattices))]


def kept_mean(run: Run, name: str = "") -> Array:
    """Over all the chains, after the burn-in, in the lattice's shape."""
    array, settings = lattice_named(run.target.model, name), run.settings
    running = RunningMean(run, array, range(settings.chains))
    with _REPLAYING:
        mean, _ = running.between(settings.burn_in, min(run.sweeps, settings.sweeps))
    if mean is None:
        raise InputError(f"There is no mean of {array.name} yet. Let the run go on, past its burn-in.")
    return mean
