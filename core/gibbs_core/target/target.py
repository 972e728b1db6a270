"""The distribution to be sampled: a model, its conditionals and its parameters' values."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.local import Local, local_at
from gibbs_core.derive.nodes import Nodes, derive_nodes
from gibbs_core.derive.vectors import has_whole_family, natural_parameter
from gibbs_core.errors import InputError, Place, listing
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.model import Model
from gibbs_core.model.statements import Statement
from gibbs_core.starts.descent import Descent
from gibbs_core.starts.flaws import check_plates
from gibbs_core.starts.scatter import scattered_start
from gibbs_core.starts.search import Search
from gibbs_core.starts.tolerant import search_for
from gibbs_core.survey.line import conditional_diverges
from gibbs_core.survey.survey import Survey


class Target:
    """Making one derives the conditionals and finds a start, so it raises whatever is wrong with the model.

    `nodes` are the textbook's conditionals, in which a prediction is one of its parents' factors if that is harmless.
    If `lenient`, a model that has no possible state is only marked `impossible`, so that saved draws can be shown.
    `values` are those of the graph's parameters. `parameters` has also each constant that the user has changed.
    """

    def __init__(self, model: Model, parameters: Mapping[str, float] | None = None, lenient: bool = False) -> None:
        self.impossible: InputError | None = None
        split: frozenset[Statement] = frozenset()
        model = model.with_constants(parameters or {})
        while True:
            self.nodes = derive_nodes(model.graph, model.graph.apart)
            awkward = {n.owner.statement for n in self.nodes if has_whole_family(n) and natural_parameter(n) is None}
            if not (awkward and model.rebuilt):
                break
            graph, guesses = model.rebuilt(split := split | awkward)
            model = replace(model, graph=graph, guesses=guesses)
        self.model, values = model, model.bind(None if model.reread else parameters)
        self.search: Search | None = None
        try:
            self._bind(values)
        except InputError as error:
            if not lenient:
                raise
            self.impossible = error

    def at(self, parameters: Mapping[str, float]) -> Target:
        """The same conditionals, and so the same samplers, at other values of the parameters.

        Other constants give another graph, which needs a `Sampler` of its own.
        """
        if self.model.reread:
            return Target(self.model, parameters)
        other = copy.copy(self)
        other.impossible = None
        other._bind(self.model.bind(parameters))
        return other

    def recording(self, monitor: tuple[str, ...]) -> Target:
        """Refuses a name that the model lacks."""
        if monitor == self.model.monitor:
            return self
        other = copy.copy(self)
        other.model = replace(self.model, monitor=monitor)
        _ = other.model.recorded
        return other

    def _bind(self, values: dict[str, float]) -> None:
        self.values, self.parameters = values, {**values, **self.model.changed}
        self._survey: Survey | None = None
        graph = self.model.graph
        if graph.declared and not graph.is_formula:
            check_plates(graph, Descent(graph, values), self.error)
        self.search = search_for(self.model, self.nodes, values) if graph.directed or not self.model.joint else None
        self.model = self.search.model if self.search else self.model
        if not self.search and (survey := self.survey):
            survey.check()
            # Gibbs sampling cannot even begin where a conditional has no finite integral.
            state = self.state_of(survey.valid_states[:, min(1, survey.valid_states.shape[1] - 1)])
            for local in (Local(self.model.graph, nodes, 0) for nodes in self.nodes if not nodes.reads_stored):
                conditional, values = local.nodes.conditional, local.values(state)
                if not conditional.holds(values) and conditional_diverges(conditional, values):
                    raise self.improper(local, state)

    @property
    def has_joint(self) -> bool:
        """Whether the graph's factors are the distribution that the conditionals sample."""
        return True

    @cached_property
    def collapsed(self) -> list[Nodes]:
        """The conditionals once every prediction is left out of its parents' factors."""
        graph = self.model.graph
        return derive_nodes(graph, graph.forward) if (graph.forward & ~graph.apart).any() else self.nodes

    @property
    def survey(self) -> Survey | None:
        """Of a model that is small enough to be written out."""
        if self._survey is None and not self.impossible and (joint := self.model.joint):
            starts = [self.search.start({}, 0, chain)[joint.addresses] for chain in range(4)] if self.search else []
            self._survey = Survey(joint, self.values, self.error, np.array(starts).T if starts else None)
        return self._survey

    def start(self, given: Mapping[str, float], seed: int, chain: int) -> Array:
        """The whole state. Chains count from 0. It depends on the seed and the chain, but not on how many there are."""
        if self.impossible:
            raise self.impossible
        if self.search:
            return self.search.start(given, seed, chain)
        assert self.survey is not None
        return self.state_of(scattered_start(self.model, self.survey, given, seed, chain))

    def state_of(self, point: Array) -> Array:
        """The whole state, from the values of the joint's variables."""
        graph = self.model.graph
        assert self.model.joint is not None
        state = graph.blank_state(self.values)
        state[self.model.joint.addresses] = point
        run_schedule(graph.live_schedule(), state)
        return state

    def local(self, address: int) -> Local | None:
        return local_at(self.model.graph, self.nodes, address)

    def error(self, what: str, place: Place | None = None) -> InputError:
        settings = listing(f"{name} = {figure(value)}" for name, value in self.parameters.items())
        where = place or self.model.place
        return InputError(what + (f" (with {settings})." if settings else "."), where, self.model.name)

    def improper(self, local: Local, state: Array) -> InputError:
        name, others = local.name, self.model.graph.describe(state, local.blanket)
        return self.error(
            f"The density has no finite integral over {name}{f' at {others}' if others else ''}, so "
            f"{name} cannot be drawn. Check the signs, or narrow the range of {name}",
            local.nodes.owner.statement.place,
        )
