"""What the checks of a run have to go on, and what each gives back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.blankets import Blankets
from gibbs_core.derive.nodes import Nodes
from gibbs_core.diagnose.figures import FEWEST_DRAWS, Figures
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.diagnose.trail import Ends, Trail, records_all
from gibbs_core.errors import Progress, listing
from gibbs_core.exact.answer import Exact
from gibbs_core.model.graph import Graph
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import SCHEMES

LEAST_ESS = 400
_FEWEST_IN_ALL = 170  # ESS is at most n log₁₀ n, so fewer draws cannot reach LEAST_ESS


@dataclass(frozen=True)
class Finding:
    """`changes` to the settings carry out the `remedy`, where settings can. No longer run cures what is `lasting`."""

    reason: str
    remedy: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)
    lasting: bool = False
    title: str = ""  # for the verdict, where converging is beside the point

    @property
    def asks_for_longer(self) -> bool:
        return not self.changes.keys().isdisjoint({"draws", "burn_in"})


def too_brief(kept: Array) -> bool:
    """Whether the run must fail whatever its draws are, so that no search for faults is worth its time."""
    return kept.shape[2] < FEWEST_DRAWS or kept.shape[1] * kept.shape[2] < _FEWEST_IN_ALL


@dataclass(frozen=True)
class Evidence:
    """If `guessed`, the draws are from the user's own conditionals. If `relabelled`, label switching is undone."""

    target: Target
    settings: Settings
    exact: Exact
    kept: Array
    stride: int
    rows: Sequence[tuple[Quantity, Figures]]
    ends: Ends | None
    guessed: bool
    progress: Progress
    relabelled: bool = False

    @property
    def graph(self) -> Graph:
        return self.target.model.graph

    def draws(self, quantity: Quantity) -> Array:
        return quantity.draws(self.target, self.kept[:, :, :: self.stride])

    @cached_property
    def trail(self) -> Trail:
        graph = self.graph
        if records_all(self.target):
            return Trail(self.target.model.recorded, self.kept[:, :, :: self.stride], graph.cells.size)
        if not self.ends:
            raise ValueError("A run that records only some nodes cannot be judged without its chains' last states.")
        sweeps = self.kept.shape[2] * self.settings.thin
        draws = self.ends.onward(self.target, graph.unknowns, sweeps, self.progress)
        return Trail(graph.unknowns, draws, graph.cells.size)

    @cached_property
    def groups(self) -> list[Nodes]:
        """The conditionals that the scheme draws from, less those of the predictions that it leaves out."""
        derived = self.target.collapsed if SCHEMES[self.settings.scheme].collapsed else self.target.nodes
        return [nodes for nodes in derived if not nodes.forward]

    @cached_property
    def sampled(self) -> Array:
        """Marks the nodes of those groups."""
        marked = np.zeros(self.graph.cells.size, bool)
        for nodes in self.groups:
            marked[nodes.addresses] = True
        return marked

    @cached_property
    def blankets(self) -> Blankets:
        return Blankets(self.graph, self.groups)

    @cached_property
    def states(self) -> list[Array]:
        """Three whole states, from different chains and times."""
        return [self.state(k % self.trail.chains, (3 - k) * (self.trail.length - 1) // 3) for k in range(3)]

    def state(self, chain: int, draw: int) -> Array:
        graph, trail = self.graph, self.trail
        state = graph.blank_state(self.target.values)
        self.blankets.move(state, graph.unknowns, trail.draws[trail.row[graph.unknowns], chain, draw])
        return state

    def names(self, addresses: Array | Sequence[int]) -> str:
        labels = (self.graph.cells.label(int(at)).removeprefix("part of ") for at in addresses[:1000])
        return listing(dict.fromkeys(labels), 5)

    def prior(self, at: int) -> tuple[str, int]:
        """As the model writes it, and its line."""
        if named := next((plate.statement for plate in self.graph.priors if at in plate.targets), None):
            return named.text, named.value.place.line
        statement = self.graph.statement_at(at)
        assert statement is not None
        return f"{statement.value.value}({', '.join(arg.text for arg in statement.value.args)})", statement.place.line

    def listed(self, at: int) -> Array:
        """A variable's values, if it is declared in a set that has gaps."""
        return np.array(self.graph.declared[at].domain.values if at in self.graph.declared else (), float)

    def longer(self, draws: float) -> tuple[str, dict[str, int]]:
        wanted = round_up(draws)
        if wanted <= self.settings.draws:
            return "Let the run go on", {}
        return f"Run {wanted:,} draws", {"draws": wanted}


def round_up(n: float) -> int:
    unit = 10 ** int(math.log10(max(n, 1)))
    return next(k * unit for k in (1, 2, 3, 5, 10) if k * unit >= n)


def spaced(addresses: Array, most: int) -> Array:
    """A few that stand for many."""
    return addresses[np.linspace(0, len(addresses) - 1, min(most, len(addresses))).astype(int)]
