"""A graphical model's posterior, as something to sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.plated.forward import forward_nodes
from gibbs_core.derive.plated.nodes import Nodes, derive_nodes
from gibbs_core.derive.plated.vectors import is_whole, natural_parameter
from gibbs_core.errors import InputError, Place
from gibbs_core.model.recorded import GraphModel
from gibbs_core.model.statements import Statement
from gibbs_core.starts.search import Search
from gibbs_core.target.target import Target


class GraphTarget(Target):
    """Making one derives the conditionals and finds a start, so it raises whatever is wrong with the model
    or its data.
    """

    model: GraphModel

    def __init__(
        self, model: GraphModel, parameters: Mapping[str, float] | None = None, monitor: Sequence[str] = ()
    ) -> None:
        self.values, self.parameters = model.bind(parameters), {}
        graph, split = model.graph, frozenset[Statement]()
        while True:
            self.nodes = derive_nodes(graph, np.zeros(graph.cells.size, bool))
            awkward = {
                nodes.owner.statement for nodes in self.nodes if is_whole(nodes) and natural_parameter(nodes) is None
            }
            if not awkward:
                break
            graph = model.rebuilt(split := split | awkward)
        same = graph is model.graph and not monitor
        self.model = (
            model
            if same
            else GraphModel.of(model.name, model.text, graph, monitor, model.inits, model.notes, model.rebuilt)
        )
        self.conditionals = tuple(nodes.conditional for nodes in self.nodes)
        self.starts = Search(self.model, self.nodes)
        self.repairer = self.starts.repairer

    @cached_property
    def with_forward(self) -> tuple[Array, list[Nodes]]:
        """The nodes that can be simulated forward, and the conditionals once their factors are left out."""
        forward = forward_nodes(self.model.graph)
        return forward, derive_nodes(self.model.graph, forward) if forward.any() else self.nodes

    def error(self, what: str, place: Place | None = None) -> InputError:
        return InputError(f"{what}.", place, self.model.name)

    def start(self, given: Mapping[str, float], seed: int, chain: int) -> Array:
        """The whole state."""
        return self.starts.start(given, seed, chain)
