"""Conditionals alone, at given parameters."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes, derive_nodes
from gibbs_core.errors import InputError
from gibbs_core.model.guesses import OWN, Conditionals
from gibbs_core.starts.inits import placed
from gibbs_core.survey.line import conditional_diverges
from gibbs_core.survey.survey import Survey
from gibbs_core.target.alone.answer import Compatibility
from gibbs_core.target.alone.finite import by_listing, listed_states
from gibbs_core.target.alone.mass import Linear, by_tails, linear_form, of_normals
from gibbs_core.target.alone.poles import inner_pole
from gibbs_core.target.alone.ratios import Trials
from gibbs_core.target.alone.typed import Typed, usable
from gibbs_core.target.alone.wander import rounded, scattered, stages_of, swept
from gibbs_core.target.guessing import Guessing
from gibbs_core.target.target import Target

_MOST_WALKERS, _FEWEST_WALKERS, _MOST_CELLS = 48, 4, 100_000
_EARLY, _LATER = 2, 10  # sweeps. Starts come early, before a chain with no joint has gone far
_TRIED = "It fits them at every state that was tried, and its integral is finite."


class TypedTarget(Target):
    """Its `nodes` are the conditionals as typed, in that order. Only `collapsed` has those of the implied joint."""

    def __init__(self, model: Conditionals, parameters: Mapping[str, float] | None = None) -> None:
        self.model, self.impossible, self.search = model, None, None
        self.nodes = self._derived = derive_nodes(model.graph, model.graph.apart)
        guessing = Guessing(self)
        drawing = guessing.drawing()
        graph = drawing.model.graph  # a copy, so that it can forget the flaws of a joint that may not exist
        graph.flaws, graph.random = (), [replace(p, flaws=()) if p.flaws else p for p in graph.random]
        self.model, self.candidate, self.typed = drawing.model, model.candidate, Typed(graph, guessing.stated)
        self.nodes = sorted(drawing.nodes, key=lambda nodes: self.typed.group_of[nodes.addresses[0]])
        self._stages = stages_of(self.typed)
        self._bind(model.bind(parameters))
        self._check_self_reference()

    def _bind(self, values: dict[str, float]) -> None:
        self.values, self.parameters, self._survey = values, values, None
        self._deciding = threading.RLock()
        for name in ("_compatibility", "linear", "_trials"):
            vars(self).pop(name, None)
        typed, graph, rng = self.typed, self.model.graph, np.random.default_rng(0)
        for variable in graph.declarations:
            low, high = variable.domain.ends(values)
            if not (low <= high if variable.domain.integer else low < high):
                raise self.error(f"The range of {variable.name} is empty", variable.place)
        count = int(np.clip(_MOST_CELLS // typed.work, _FEWEST_WALKERS, _MOST_WALKERS))
        self._early = swept(typed, self._stages, scattered(typed, values, count, rng), _EARLY, rng)
        self._starts = self._usable(self._early)
        for local in (Local(graph, nodes, 0) for nodes in self.nodes):
            conditional, here = local.nodes.conditional, local.values(self._starts[:, 0])
            if not conditional.holds(here) and conditional_diverges(conditional, here):
                raise self.improper(local, self._starts[:, 0])

    def _usable(self, states: Array) -> Array:
        if (good := usable(logs := self.typed.all_logs(states))).any():
            return states[:, good]
        at = int(self.model.graph.unknowns[np.isnan(logs[:, 0]).argmax()])
        raise self.error(self.typed.fault(at, states[:, 0]), self.typed.place_of(at))

    def _check_self_reference(self) -> None:
        """An element may be read through a sum, as in sum(x) - x[i], so long as it cancels."""
        typed, states = self.typed, self._starts
        own = typed.links[0, typed.links[0] == typed.links[1]][:200]
        here = states[own, 0]
        moved = [(own, np.where(states[own, -1] == here, here + 1, states[own, -1]))]
        both = (typed.each(own, states, 0 * own, changes) for changes in ([(own, here)], moved))
        for (group, found, before), (*_, after) in zip(*both, strict=True):
            guess = group.stated.guess
            after |= {guess.arguments[OWN].value: here[found]} if OWN in guess.arguments else {}
            first, second = (group.evaluate(list(guess.arguments.values()), values) for values in (before, after))
            for one, other in zip(first, second, strict=True):
                for at in own[found][~np.isclose(one + 0 * found, other, 1e-7, 1e-12, equal_nan=True)][:1]:
                    name = self.model.graph.cells.label(at)
                    cause = f"The conditional of {name} cannot depend on {name} itself through a sum or an index."
                    raise InputError(cause, guess.place, self.model.name)

    @cached_property
    def _trials(self) -> Trials:
        later = swept(self.typed, self._stages, self._early, _LATER, np.random.default_rng(1))
        return Trials(self.typed, self.values, np.hstack([self._early, later]))

    @cached_property
    def linear(self) -> Linear | None:
        states = self._trials.states
        return linear_form(self.typed, states) if states.size else None

    @property
    def compatibility(self) -> Compatibility:
        """Worked out when it is first wanted, which several threads may do at once."""
        with self._deciding:
            return self._compatibility

    @cached_property
    def _compatibility(self) -> Compatibility:
        trials, listed = self._trials, listed_states(self.typed, self.values)
        pairs = self.model.graph.unknowns[self.linear.least_symmetric] if self.linear else trials.pairs
        if found := (None if listed else trials.ruled_out()) or trials.rectangle(pairs):
            return found
        if listed:
            found = by_listing(self.typed, *listed)
            return replace(found, written=bool(found.table) and trials.fit_the_graph())
        written = trials.fit_the_graph()
        finite = self.model.joint.finite if self.model.joint else all(n.conditional.finite for n in self.nodes)
        if self.linear:
            found = of_normals(self.typed, self.linear)
        elif finite and (written or not trials.zeros):
            found = Compatibility(True, "Their ratios agree round every rectangle that was tried.")
        elif written:
            found = by_tails(self.typed, self._stages, self.values, self._starts)
            found = (found.compatible and inner_pole(self.typed, self.values, self._starts)) or found
        else:
            found = Compatibility(None, "No contradiction was found, but the joint could not be written out to check.")
        return replace(found, why=found.why or _TRIED, written=written)

    @property
    def has_joint(self) -> bool:
        return bool(self.compatibility.compatible and self.compatibility.written)

    @property
    def formula(self) -> Expr | None:
        """The joint, or the function that would be the joint if its integral were finite, where that is short."""
        return self.candidate if self.compatibility.written and self.candidate and self.candidate.size < 200 else None

    @property
    def collapsed(self) -> list[Nodes]:
        return self._derived

    @property
    def survey(self) -> Survey | None:
        if self._survey is None and (joint := self.model.joint) and self.compatibility.compatible:
            self._survey = Survey(joint, self.values, self.error, self._trials.states[joint.addresses])
        return self._survey

    def start(self, given: Mapping[str, float], seed: int, chain: int) -> Array:
        typed, graph, rng = self.typed, self.model.graph, np.random.default_rng([seed, chain] if chain else 0)
        fixed, states = placed(self.model, given, chain), self._starts
        for array, variable in graph.declared.arrays.items():
            x = fixed[array.addresses]
            if variable.start and not chain:
                x = fixed[array.addresses] = np.where(np.isnan(x), evaluate(variable.start, self.values), x)
            for k in np.flatnonzero(~np.isnan(x) & ~variable.domain.holds(x, self.values))[:1]:
                name = graph.cells.label(array.addresses[k])
                raise InputError(
                    f"The start {name} = {variable.show(x[k], 10)} is outside the support: "
                    f"{name} must be {variable.domain.in_words(self.values)}."
                )
        if chain:
            states = np.roll(states, -(chain + seed % states.shape[1]), axis=1)[:, :8]
        else:
            plain, nodes = states.copy(), graph.unknowns
            plain[nodes] = rounded(states[nodes], np.ptp(states[nodes], axis=1, keepdims=True) / 20)
            states = np.hstack([typed.allowed(typed.refreshed(plain)), states])
        if (held := ~np.isnan(fixed)[:, None]).any():
            states = typed.refreshed(np.where(held, fixed[:, None], states))
            states = self._usable(np.hstack([states, swept(typed, self._stages, states, _EARLY, rng, held=held)]))
        return states[:, 0].copy()


def lacks_joint(target: Target) -> bool:
    return isinstance(target, TypedTarget) and target.compatibility.compatible is False
