"""A small joint at given parameters: whether it is a density, and roughly where its mass lies."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate
from gibbs_core.algebra.logs import log_size
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.support import limits, tightest
from gibbs_core.errors import InputError, Place
from gibbs_core.model.joint import Joint
from gibbs_core.model.variables import Variable
from gibbs_core.survey.line import Axis
from gibbs_core.survey.probes import WALKERS, moves, probes, seek_support

_PROBES = 3000
_AROUND = np.array([-64, -8, -1, 0, 1, 8, 64])
Complaint = Callable[[str, Place | None], InputError]


class Survey:
    """`known` holds any states of positive density that are to hand, shaped (variable, state)."""

    def __init__(self, joint: Joint, values: Values, error: Complaint, known: Array | None = None) -> None:
        self.joint, self.values, self.error = joint, values, error
        self._known = np.zeros((len(joint.names), 0)) if known is None else known

    def check(self) -> None:
        """Checks, at thousands of states, that the joint is a density."""
        self._check_constants()
        if not self.valid_states.size:
            raise self.error(
                "The density is zero everywhere that was searched. "
                "Check the ranges and comparisons, or give each variable a start",
                None,
            )

    @cached_property
    def valid_states(self) -> Array:
        return np.hstack([self._known, self.states_with({})])

    @cached_property
    def declared_start(self) -> dict[str, float]:
        return {v.name: float(evaluate(v.start, self.values)) for v in self.joint.variables if v.start is not None}

    @cached_property
    def sections(self) -> tuple[Conditional, ...]:
        """The joint along each variable."""
        return tuple(_section(self.joint, variable) for variable in self.joint.variables)

    def log_density(self, states: Any) -> Any:
        return self.joint.log_density(self.values, states)

    def at(self, states: Any) -> dict[str, Any]:
        return self.joint.at(self.values, states)

    def states_with(self, fixed: Mapping[str, float]) -> Array:
        """States of positive density at which some variables have given values. There may be none."""
        joint, rng = self.joint, np.random.default_rng(0)
        states = probes(joint, self.values, rng, _PROBES)
        for name, value in self.declared_start.items():
            states[joint.names.index(name), 0] = value
        for name, value in fixed.items():
            states[joint.names.index(name)] = value
        if not (valid := self._valid(states)).size:
            free = [i for i, name in enumerate(joint.names) if name not in fixed]
            valid = self._valid(seek_support(joint, self.values, states[:, 1 : WALKERS + 1], free, rng))
        return valid

    def check_flaws(self, states: Array) -> None:
        joint = self.joint
        counts = self.log_density(states) != -np.inf if joint.flaws else False
        for flaw in joint.flaws:
            found = np.flatnonzero(counts & (evaluate(flaw.condition, self.at(states)) > 0))
            if found.size:
                state = joint.describe(states[:, found[0]], flaw.condition.names)
                where = f" at {state}. Narrow a variable's range, as in `var x in (0, inf)`, or change the formula"
                raise self.error(f"The density is {flaw.what}{where if state else ''}", flaw.place)

    @property
    def cloud(self) -> Array:
        """A rough sample, shaped (variable, walker), from scattered starts and so across separate modes.

        Each walker makes coarse Gibbs draws among candidates at every scale. It is not a right
        sample, and serves only to place starts and quadrature panels.
        """
        return self._wandered[0]

    @cached_property
    def _wandered(self) -> tuple[Array, Array]:
        """The cloud, and marks around each term of a mixture. Walkers leave a narrow one, and cannot find it again."""
        rng, other, found = np.random.default_rng(0), np.random.default_rng(1), self.valid_states
        sizes = np.abs(found - found[:, [min(1, found.shape[1] - 1)]]).max(axis=0)
        far = np.flatnonzero((sizes > 8) & (sizes < 60))[: WALKERS // 4]
        states = found[:, np.append(np.arange(WALKERS - len(far)) % found.shape[1], far)]
        work = sum(40 + sum(log.size for log in c.logs) for c in self.sections)
        rounds = int(np.clip(1e5 // work, 3, 48))
        for k, term in enumerate(self._mixture_terms):
            own = slice(k, WALKERS // 2, len(self._mixture_terms))
            states[:, own] = self._wander(states[:, own].copy(), term, rounds // 3, rng)
        terms = [
            self._wander(states[:, k : WALKERS // 2 : len(self._mixture_terms)].copy(), term, rounds, other)
            for k, term in enumerate(self._mixture_terms)
        ]
        self.check_flaws(self._wander(states, self.sections, rounds, rng))
        around = (x[:, :1] + np.ptp(x, axis=1, keepdims=True) * _AROUND for x in terms)
        return states, np.hstack([states[:, :0], *around])

    @cached_property
    def _mixture_terms(self) -> list[tuple[Conditional, ...]]:
        """The conditionals under each term of a sum alone, which lead to a mode however narrow or far off it is."""
        sums = [
            f for f in self.joint.factors if f.shown.op == "add" and f.log.op == "_log_add" and len(f.shown.args) <= 8
        ]
        return [
            tuple(
                replace(c, logs=tuple(log_size(term, self.joint.facts) if log == factor.log else log for log in c.logs))
                for c in self.sections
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
                logs = conditional.log_density(self.at(states[:, :, None]), candidates)
                usable = np.isfinite(logs) & (np.abs(candidates) < 1e30)
                best = np.where(usable, logs + np.log(stretch) + rng.gumbel(size=logs.shape), -np.inf).argmax(axis=1)
                states[i] = np.where(usable.any(axis=1), candidates[np.arange(len(best)), best], states[i])
        return states

    def axis(self, index: int) -> Axis:
        x = np.sort(self.cloud[index])
        quartiles, integer = (
            x[[WALKERS // 4, WALKERS // 2, 3 * WALKERS // 4]],
            self.joint.variables[index].domain.integer,
        )
        scale = max((quartiles[2] - quartiles[0]) / 1.35, 1e-15 * abs(quartiles[1]), float(integer), 1e-200)
        around = np.clip(self._wandered[1][index], *self.joint.variables[index].domain.ends(self.values))
        marks = np.append(x if self._mixture_terms else x[::3], around)
        return Axis(float(quartiles[1]), float(scale), integer, marks)

    def _valid(self, states: Array) -> Array:
        self.check_flaws(states)
        logs = self.log_density(states)
        infinite = np.flatnonzero(
            (logs == np.inf) & (np.abs(states).max(axis=0) < 5) & (np.abs(states) % 1 == 0).any(axis=0)
        )
        if infinite.size or (logs == np.inf).all():
            state = self.joint.describe(states[:, infinite[0] if infinite.size else 0])
            raise self.error(f"The density is infinite, or too large a number, at {state}", None)
        return states[:, np.isfinite(logs)]

    def _check_constants(self) -> None:
        joint = self.joint
        for variable in joint.variables:
            low, high = variable.domain.ends(self.values)
            if not (low <= high if variable.domain.integer else low < high):
                raise self.error(
                    f"The range of {variable.name}, from {figure(low)} to {figure(high)}, is empty",
                    variable.place,
                )
        for flaw in joint.flaws:
            if flaw.condition.names.isdisjoint(joint.names) and evaluate(flaw.condition, self.values) > 0:
                raise self.error(f"The density is {flaw.what}", flaw.place)
        for factor in joint.factors:
            if factor.log.names.isdisjoint(joint.names) and not np.isfinite(log := evaluate(factor.log, self.values)):
                raise self.error(
                    "The density is zero everywhere"
                    if log < 0
                    else "A number in the density is too large, or undefined",
                    None,
                )


def _section(joint: Joint, variable: Variable) -> Conditional:
    name, logs, lows, highs = variable.name, [], [variable.domain.low], [variable.domain.high]
    for factor in (factor for factor in joint.factors if name in factor.log.names):
        if cut := limits(factor.shown, name, joint.facts):
            lows.append(cut[0])
            highs.append(cut[1])
        else:
            logs.append(factor.log)
    return Conditional(variable, tuple(logs), tightest(lows, "max", joint.facts), tightest(highs, "min", joint.facts))
