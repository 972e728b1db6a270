"""Predictive checks: the data beside replicates from the posterior, or from the priors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.checks.prior import PriorStates
from gibbs_core.assess.checks.residuals import Residuals
from gibbs_core.assess.checks.statistic import Statistic, Typed, usual_statistics
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.observations import Kind, Observations
from gibbs_core.assess.replicates import NOWHERE, Outcome, Piece, Replicates
from gibbs_core.errors import InputError, Progress, listing, unwatched
from gibbs_core.model.model import Model
from gibbs_core.picture.scene import evenly
from gibbs_core.target.target import Target

OUTSIDE = 0.025  # of the replicates, on each side of an interval
# The fewest replicates, the most, and the numbers that may be made for those between.
_UNASKED, _TYPED = (100, 1000, 1_000_000), (200, 4000, 30_000_000)
_MOST_HELD = 250_000_000
_SCORED = (5, 50, 100_000)
_CURVES, _MOST_IN_A_CURVE, _MOST_INTERVALS = 40, 50_000, 600


def _affordable(budget: tuple[int, int, int], work: int) -> int:
    return int(np.clip(budget[2] // max(work, 1), *budget[:2]))


class Tally:
    """What is kept of one array's replicates as they go by. It does not grow with draws × observations.

    `curves` and `seen` have a few whole replicates, and the data at the same draws. `few` has every replicate of the
    `rows` that get an interval. All are shaped (datum, draw).
    """

    def __init__(self, model: Model, outcome: Outcome, count: int, seed: int | None, has_data: bool) -> None:
        """Residuals need a `seed`, and mean nothing under the priors."""
        self.model, self.outcome, self.count = model, outcome, count
        self.rows, self._some = evenly(outcome.size, _MOST_INTERVALS), evenly(outcome.size, _MOST_IN_A_CURVE)
        self.few = np.empty((len(self.rows), count))
        self._drawn, self._scored = evenly(count, _CURVES), evenly(count, _affordable(_SCORED, outcome.work))
        self._rng = None if seed is None else np.random.default_rng([seed, 0, *outcome.name.encode()])
        self._parts: dict[str, list[Array]] = {name: [] for name in ("curves", "seen", "scores", "fitted")}
        self._pairs: dict[tuple[str, str], list[Array]] = {}
        self._sides, self._undefined = np.zeros((2, outcome.size), np.int64), 0
        self.has_data, self._fixed = has_data, not has_data or np.isfinite(outcome.values).all()

    @np.errstate(all="ignore")
    def add(self, piece: Piece) -> None:
        outcome, draws, parts = self.outcome, piece.draws, self._parts
        y = piece.replicated[outcome.name]
        y = np.asfortranarray(y) if len(y) > y.shape[1] else y  # NumPy is slow along short rows
        seen = outcome.values[:, None] if self._fixed else piece.states[outcome.addresses]
        self.few[:, draws] = y[self.rows]
        self._undefined += int((~np.isfinite(y)).any(axis=0).sum())
        self._sides += (y < seen).sum(axis=1), (y > seen).sum(axis=1)
        for (topic, text, made), observed in zip(usual_statistics(outcome, y), self._observed(seen), strict=True):
            self._pairs.setdefault((topic, text), []).append(np.array(np.broadcast_arrays(observed, made)))
        drawn, scored = (
            at[(at >= draws.start) & (at < draws.stop)] - draws.start for at in (self._drawn, self._scored)
        )
        parts["curves"].append(y[:, drawn][self._some])
        if not self._fixed:
            parts["seen"].append(seen[:, drawn][self._some])
        if scored.size:
            states = np.empty((len(piece.states), len(scored)))
            states[outcome.reads] = piece.states[outcome.reads[:, None], scored]
            parts["fitted"].append(outcome.fitted(states))
            parts["scores"] += [outcome.scores(states, self._rng)] if self._rng else []

    def _observed(self, seen: Array) -> list[Array]:
        return self._of_data if self._fixed else [value for *_, value in usual_statistics(self.outcome, seen)]

    @cached_property
    def _of_data(self) -> list[Array]:
        return [value for *_, value in usual_statistics(self.outcome, self.outcome.values[:, None])]

    @cached_property
    def curves(self) -> Array:
        return np.hstack(self._parts.pop("curves"))

    @cached_property
    def seen(self) -> Array:
        return self.outcome.values[self._some, None] if self._fixed else np.hstack(self._parts.pop("seen"))

    @cached_property
    def fitted(self) -> Array:
        return np.hstack(self._parts.pop("fitted"))

    @cached_property
    def residuals(self) -> Residuals | None:
        found = self._rng and Residuals(self.model, self.outcome, np.hstack(self._parts.pop("scores")), self.fitted)
        return found if found and found.z.size else None

    @cached_property
    def statistics(self) -> list[tuple[str, Statistic]]:
        """Each with what it measures."""
        return [
            (topic, Statistic.of(text, np.hstack(pairs), self.has_data)) for (topic, text), pairs in self._pairs.items()
        ]

    @property
    def undefined(self) -> float:
        """The share of replicates in which some value is undefined or infinite."""
        return self._undefined / self.count

    @property
    def outside(self) -> Array:
        """Marks the data that lie beyond their 95% intervals."""
        return np.asarray(self.count - self._sides.max(axis=0) <= int(OUTSIDE * self.count))


class Predictive:
    """Replicates at the `kept` draws, or else from the priors. Raises InputError if there can be none."""

    def __init__(self, target: Target, seed: int, kept: KeptStates | None = None) -> None:
        self.target, self.model, self.seed, self.kept = target, target.model, seed, kept
        self.observations = Observations(self.model.graph)
        self.replicates = Replicates(self.observations)
        if not (self.replicates.outcomes and (self.observations.size or not kept)):
            lack = self.observations.excuse or " ".join(self.replicates.lacks.values())
            raise InputError(lack or "Nothing is observed, so there is nothing to check.")

    def tallies(self, progress: Progress = unwatched) -> dict[str, Tally]:
        count, pieces = self._pieces(_UNASKED, NOWHERE, progress)
        seed = self.seed if self.kept else None
        found = {
            name: Tally(self.model, outcome, count, seed, bool(self.observations.size))
            for name, outcome in self.replicates.outcomes.items()
        }
        for piece in pieces:
            for tally in found.values():
                tally.add(piece)
        return found

    def statistic(self, text: str, progress: Progress = unwatched) -> Statistic:
        typed = Typed(text, self.model, self.replicates)
        pairs = np.hstack([typed.pair(piece) for piece in self._pieces(_TYPED, typed.reads, progress)[1]])
        return Statistic.of(text, pairs, bool(self.observations.size))

    def replicated(self, name: str, progress: Progress = unwatched) -> Array:
        """Shaped (draw, ...), and NaN at the elements that are no data. There is one for each kept draw."""
        if not (outcome := self.replicates.outcomes.get(name)):
            known = f"There are no replicates of '{name}'. The data are {listing(self.replicates.outcomes)}."
            raise InputError(self.replicates.lacks.get(name, known))
        wanted, size = self.kept.count if self.kept else _UNASKED[1], math.prod(outcome.array.shape)
        if wanted * size > _MOST_HELD:
            raise InputError(
                f"{wanted:,} replicates of {name} are too many to hold. Save them as .nc, which goes in pieces."
            )
        count, pieces = self._pieces((wanted, wanted, 0), NOWHERE, progress)
        found = np.full((count, size), np.nan)
        for piece in pieces:
            found[piece.draws, outcome.addresses - outcome.array.base] = piece.replicated[name].T
        return found.reshape(count, *outcome.array.shape)

    def _pieces(self, budget: tuple[int, int, int], also: Array, progress: Progress) -> tuple[int, Iterator[Piece]]:
        replicates = self.replicates
        if self.kept:
            kept = self.kept.thinned(_affordable(budget, replicates.work))
            return kept.count, replicates.posterior(kept, self.seed, also, progress)
        prior = PriorStates(self.target, self.observations, np.concatenate([replicates.reads, also]))
        count = _affordable(budget, replicates.work + prior.simulation.work)
        width, rng = replicates.width(len(prior.simulation.steps)), np.random.default_rng([self.seed, 1])
        batches = map(self._at_limits, prior.batches(count, width, rng, progress))
        return count, replicates.pieces(batches, self.seed)

    def _at_limits(self, states: Array) -> Array:
        """With no posterior to fill it in, a censored value stands at its limit."""
        for part in self.observations.parts:
            if part.kind is Kind.CENSORED and part.plate:
                ends = np.array(part.plate.columns.evaluate(part.between, states))
                known = np.isfinite(ends)
                states[part.plate.targets] = np.where(known, ends, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        return states
