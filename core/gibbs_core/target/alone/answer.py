"""Whether any joint has some conditionals, and the proof where none does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import listing
from gibbs_core.model.graph import Graph
from gibbs_core.target.alone.typed import Typed


@dataclass(frozen=True)
class Move:
    """Of one node. `ratio` is the log of its conditional density after the move, over that before it."""

    address: int
    formula: str
    ratio: float


@dataclass(frozen=True, eq=False)
class Witness:
    """`states` is shaped (cell, state). Move k leads from state k to the next, and the last one back to the first.

    With no moves there is one state, which one conditional allows and another does not.
    """

    states: Array
    nodes: tuple[int, ...]  # those that it is about
    moves: tuple[Move, ...] = ()
    rest: str = ""  # the values of the other nodes that matter

    @property
    def product(self) -> float:
        """Its log."""
        return sum(move.ratio for move in self.moves)

    @property
    def digits(self) -> int:
        """Enough to show that the product is not 1."""
        return int(np.clip(2 - math.floor(math.log10(abs(self.product) or 1)), 4, 14))

    def shown(self, log: float) -> str:
        return figure(math.exp(log), self.digits) if abs(log) < 9 else f"exp({figure(log, self.digits + 3)})"

    @property
    def lines(self) -> list[str]:
        ratios = [f"{move.formula} = {self.shown(move.ratio)}" for move in self.moves]
        return [*ratios, f"The product is {self.shown(self.product)}, and not 1."] if ratios else []


@dataclass(frozen=True, eq=False)
class Compatibility:
    """`compatible` is None where it could not be decided.

    If `written`, the graph's factors are the only joint that they could have. A small finite joint has its `table`, as
    each node's values and the chance of each combination. A normal one has its mean and covariance as `moments`.
    """

    compatible: bool | None
    why: str
    witness: Witness | None = None
    written: bool = False
    table: tuple[list[Array], Array] | None = None
    moments: tuple[Array, Array] | None = None
    unique: bool = True

    @property
    def heading(self) -> str:
        if self.compatible is None:
            return "Whether any joint distribution has these conditionals could not be decided."
        if self.compatible:
            return "These conditionals are compatible: a joint distribution has them."
        return "These conditionals are not compatible: no joint distribution has them."

    @property
    def text(self) -> str:
        return f"{self.heading} {self.why}"

    @property
    def improper(self) -> bool:
        """Whether their ratios agree, but the one function that could be the joint has no finite integral."""
        return self.compatible is False and not self.witness


def round_trip(typed: Typed, states: Array, moved: Sequence[int]) -> Compatibility:
    """From states round which the conditionals' ratios do not multiply to 1."""
    graph, own, count = typed.graph, np.array(moved), len(moved)
    before, after = (typed.logs(own, states, (np.arange(count) + k) % count).log for k in (0, 1))
    nodes, moves = tuple(dict.fromkeys(moved)), []
    for k, (one, other) in enumerate(pairwise([*states.T, states[:, 0]])):
        given = ", ".join(_value(graph, one, at) for at in nodes if at != moved[k])
        formula = " / ".join(f"p({_value(graph, state, moved[k])} | {given})" for state in (other, one))
        moves.append(Move(moved[k], formula, float(after[k] - before[k])))
    witness = Witness(states, nodes, tuple(moves), _rest(typed, states[:, 0], nodes))
    names = ", ".join(graph.cells.label(at) for at in sorted(nodes))
    corners = [f"({', '.join(figure(x, 12) for x in state[sorted(nodes)])})" for state in states.T]
    where = f", with {witness.rest}" if witness.rest else ""
    why = (
        f"Take ({names}) round {listing(corners, 12)}{where}. The ratios of the conditionals multiply to "
        f"{witness.shown(witness.product)}, and under a joint they would cancel to 1."
    )
    slight = " The gap is slight: if a number was rounded, type it as a formula, such as 1/3."
    return Compatibility(False, why + slight if abs(witness.product) < 1e-3 else why, witness)


def ruled_out(typed: Typed, state: Array, allowing: int, refusing: int) -> Compatibility:
    """From a state that one node's conditional can lead to, and that another's rules out."""
    graph, nodes = typed.graph, (allowing, refusing)
    first, second = map(graph.cells.label, nodes)
    witness = Witness(state[:, None], nodes, rest=_rest(typed, state, nodes))
    where = listing(filter(None, [*(_value(graph, state, at) for at in sorted(nodes)), witness.rest]))
    if np.isnan(typed.logs(np.array([refusing]), witness.states, np.zeros(1, int)).log[0]):
        why = (
            f"The conditional of {first} can lead to {_value(graph, state, allowing)}. {typed.fault(refusing, state)}."
        )
    else:
        why = (
            f"The conditional of {first} gives weight to the state {where}, and that of {second} gives it none. "
            "A joint cannot be both positive and zero there."
        )
    return Compatibility(False, why, witness)


def _value(graph: Graph, state: Array, at: int) -> str:
    return f"{graph.cells.label(at)} = {figure(state[at], 12)}"


def _rest(typed: Typed, state: Array, nodes: Sequence[int]) -> str:
    others = np.setdiff1d(typed.links[:, np.isin(typed.links, nodes).any(axis=0)], nodes)
    return listing((_value(typed.graph, state, at) for at in others[:1000]), 12)
