"""The distribution to be sampled: a model, its conditionals and its parameters' values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.logs import log_size
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.conditional import Conditional, derive
from gibbs_core.errors import InputError, Place, listing
from gibbs_core.model.model import Model
from gibbs_core.target.line import Axis, Line, conditional_diverges, conditional_line
from gibbs_core.target.probes import WALKERS, moves, probes, seek_support
from gibbs_core.target.quadrature import Intractable

_PROBES = 3000


class Target:
    """Making one checks, at thousands of states, that the model is a density at these parameters."""

    def __init__(
        self,
        model: Model,
        parameters: Mapping[str, float] | None = None,
        conditionals: tuple[Conditional, ...] | None = None,
    ) -> None:
        self.model = model
        self.values = model.bind(parameters)
        self.parameters = {p.name: self.values[p.name] for p in model.parameters}
        self.conditionals = conditionals or derive(model)
        self._check_constants()
        self.valid_states = self.states_with({})
        if not self.valid_states.size:
            raise self.error(
                "The density is zero everywhere that was searched. "
                "Check the ranges and comparisons, or give each variable a start"
            )
        self._check_integrals()

    def error(self, what: str, place: Place | None = None) -> InputError:
        settings = listing(f"{name} = {figure(value)}" for name, value in self.parameters.items())
        where = place or self.model.place
        return InputError(what + (f" (with {settings})." if settings else "."), where, self.model.name)

    def states_with(self, fixed: Mapping[str, float]) -> Array:
        """States of positive density at which some variables have given values. There may be none."""
        model, rng = self.model, np.random.default_rng(0)
        states = probes(model, self.values, rng, _PROBES)
        for name, value in model.declared_start(self.values).items():
            states[model.index(name), 0] = value
        for name, value in fixed.items():
            states[model.index(name)] = value
        if not (valid := self._valid(states)).size:
            free = [i for i, name in enumerate(model.names) if name not in fixed]
            valid = self._valid(seek_support(model, self.values, states[:, 1 : WALKERS + 1], free, rng))
        return valid

    def check_flaws(self, states: Array) -> None:
        model = self.model
        counts = model.log_density(self.values, states) != -np.inf if model.flaws else False
        for flaw in model.flaws:
            found = np.flatnonzero(counts & (evaluate(flaw.condition, model.at(self.values, states)) > 0))
            if found.size:
                state = model.describe(states[:, found[0]], flaw.condition.names)
                where = f" at {state}. Narrow a variable's range, as in `var x in (0, inf)`, or change the formula"
                raise self.error(f"The density is {flaw.what}{where if state else ''}", flaw.place)

    @cached_property
    def cloud(self) -> Array:
        """A rough sample, shaped (variable, walker), from scattered starts and so across separate modes.

        Each walker makes coarse Gibbs draws among candidates at every scale. It is not a right
        sample, and serves only to place starts and quadrature panels.
        """
        rng, found = np.random.default_rng(0), self.valid_states
        sizes = np.abs(found - found[:, [min(1, found.shape[1] - 1)]]).max(axis=0)
        far = np.flatnonzero((sizes > 8) & (sizes < 60))[: WALKERS // 4]
        states = found[:, np.append(np.arange(WALKERS - len(far)) % found.shape[1], far)]
        work = sum(40 + sum(log.size for log in c.logs) for c in self.conditionals)
        rounds = int(np.clip(1e5 // work, 3, 48))
        for k, term in enumerate(self._mixture_terms):
            own = slice(k, WALKERS // 2, len(self._mixture_terms))
            states[:, own] = self._wander(states[:, own].copy(), term, rounds // 3, rng)
        self.check_flaws(self._wander(states, self.conditionals, rounds, rng))
        return states

    @cached_property
    def _mixture_terms(self) -> list[tuple[Conditional, ...]]:
        """The conditionals under each term of a sum alone, which lead to a mode however narrow or far off it is."""
        sums = [
            f for f in self.model.factors if f.shown.op == "add" and f.log.op == "_log_add" and len(f.shown.args) <= 8
        ]
        return [
            tuple(
                replace(c, logs=tuple(log_size(term, self.model.facts) if log == factor.log else log for log in c.logs))
                for c in self.conditionals
            )
            for factor in sums[:1]
            for term in factor.shown.args
        ]

    def _wander(
        self, states: Array, conditionals: tuple[Conditional, ...], rounds: int, rng: np.random.Generator
    ) -> Array:
        for _ in range(rounds):
            for i, conditional in enumerate(conditionals):
                candidates, stretch = moves(states[i], conditional.variable.domain.integer, rng)
                logs = conditional.log_density(self.model.at(self.values, states[:, :, None]), candidates)
                usable = np.isfinite(logs) & (np.abs(candidates) < 1e30)
                best = np.where(usable, logs + np.log(stretch) + rng.gumbel(size=logs.shape), -np.inf).argmax(axis=1)
                states[i] = np.where(usable.any(axis=1), candidates[np.arange(len(best)), best], states[i])
        return states

    def axis(self, index: int) -> Axis:
        x = np.sort(self.cloud[index])
        quartiles, integer = (
            x[[WALKERS // 4, WALKERS // 2, 3 * WALKERS // 4]],
            self.model.variables[index].domain.integer,
        )
        scale = max((quartiles[2] - quartiles[0]) / 1.35, 1e-15 * abs(quartiles[1]), float(integer), 1e-200)
        return Axis(float(quartiles[1]), float(scale), integer, x if self._mixture_terms else x[::3])

    def line(self, conditional: Conditional, state: Array) -> Line | None:
        """A conditional at one state, or None where it resists quadrature."""
        try:
            return conditional_line(conditional, self.model.at(self.values, state))
        except Intractable:
            return None

    def _valid(self, states: Array) -> Array:
        self.check_flaws(states)
        logs = self.model.log_density(self.values, states)
        infinite = np.flatnonzero(
            (logs == np.inf) & (np.abs(states).max(axis=0) < 5) & (np.abs(states) % 1 == 0).any(axis=0)
        )
        if infinite.size or (logs == np.inf).all():
            state = self.model.describe(states[:, infinite[0] if infinite.size else 0])
            raise self.error(f"The density is infinite, or too large a number, at {state}")
        return states[:, np.isfinite(logs)]

    def _check_constants(self) -> None:
        model = self.model
        for variable in model.variables:
            low, high = variable.domain.ends(self.values)
            if not (low <= high if variable.domain.integer else low < high):
                raise self.error(
                    f"The range of {variable.name}, from {figure(low)} to {figure(high)}, is empty",
                    variable.place,
                )
        for flaw in model.flaws:
            if flaw.condition.names.isdisjoint(model.names) and evaluate(flaw.condition, self.values) > 0:
                raise self.error(f"The density is {flaw.what}", flaw.place)
        for factor in model.factors:
            if factor.log.names.isdisjoint(model.names) and not np.isfinite(log := evaluate(factor.log, self.values)):
                raise self.error(
                    "The density is zero everywhere"
                    if log < 0
                    else "A number in the density is too large, or undefined"
                )

    def _check_integrals(self) -> None:
        """Gibbs sampling cannot even begin where a conditional has no finite integral."""
        state = self.valid_states[:, min(1, self.valid_states.shape[1] - 1)]
        values = self.model.at(self.values, state)
        for conditional in self.conditionals:
            if not conditional.holds(values) and conditional_diverges(conditional, values):
                raise self.improper(conditional, state)

    def improper(self, conditional: Conditional, state: Array) -> InputError:
        others = self.model.describe(state, conditional.blanket)
        return self.error(
            f"The density has no finite integral over {conditional.name}{f' at {others}' if others else ''}, so "
            f"{conditional.name} cannot be drawn. Check the signs, or narrow the range of {conditional.name}",
            conditional.variable.place,
        )
