"""What every update provides, and the draft of a sweep from which each takes its nodes."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.target.target import Target
from gibbs_core.updates.view import Moment, StepView


@dataclass
class Draft:
    """`free` holds those of the `nodes` that no update has taken yet. `forward` marks what their factors leave out.

    `led` marks the addresses of an update that may stand in for their own. See `Update.period`.
    `served` has, for nodes that a block moves, that block and each node's place in it. `made` has the updates so far.
    """

    target: Target
    nodes: Sequence[Nodes]
    forward: Array
    served: dict[Nodes, tuple[Update, Array]] = field(default_factory=dict)
    made: list[Update] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.graph, self.free = self.target.model.graph, list(self.nodes)
        self.led = np.zeros(self.graph.cells.size, bool)

    def take(self, taken: Sequence[Nodes]) -> None:
        self.free = [nodes for nodes in self.free if nodes not in taken]


class Update(ABC):
    """One kind of move. It has `count` instances, each of which is one step of a sweep."""

    @classmethod
    @abstractmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        """Wherever it applies. It takes from the draft the nodes that need no other update."""

    @abstractmethod
    def moves(self) -> tuple[Array, Array]:
        """Pairs of an instance and an address that it moves."""

    @abstractmethod
    def write(self, w: Writer, kernel: KernelWriter) -> None:
        """The code for instance `k`. It may return early with a status."""

    def write_range(self, w: Writer, kernel: KernelWriter) -> None:
        """The code for the instances from `first` up to `last`."""
        with w.block("for k in range(first, last)"):
            self.write(w, kernel)

    @abstractmethod
    def describe(self, moment: Moment) -> StepView: ...

    def period(self, kernel: KernelWriter) -> int | None:
        """If it may stand in for the other updates of its nodes: the cell that says how often those run."""
        return None

    @property
    def exactly_drawn(self) -> tuple[Nodes, ...]:
        """Those that it draws from their conditional, and so keeps the excess of. See `emit.writer.Spike`."""
        return ()

    @property
    def title(self) -> str:
        return re.sub("(?<=[a-z])(?=[A-Z])", " ", type(self).__name__).capitalize()

    @cached_property
    def count(self) -> int:
        return int(self.moves()[0].max()) + 1


@dataclass(frozen=True, eq=False)
class NodeUpdate(Update):
    """It draws from the conditional of `nodes`."""

    nodes: Nodes

    @property
    def exactly_drawn(self) -> tuple[Nodes, ...]:
        return (self.nodes,)


def all_at_once(addresses: ArrayLike) -> tuple[Array, Array]:
    """The moves of an update with one instance."""
    return np.zeros(np.size(addresses), np.int64), np.ravel(addresses)
