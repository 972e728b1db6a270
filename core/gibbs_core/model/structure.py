"""What ties several nodes together: a total that they must keep, a Markov random field, or a node's table."""

from __future__ import annotations

from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.statements import Statement
from gibbs_core.model.variables import Variable


@dataclass(frozen=True, eq=False)
class Total:
    """Σ `weights` × the unknowns at `addresses` is always `value`.

    If they are `counts`, a factor says so too. Otherwise none does: they start on it, and only move along it.
    """

    statement: Statement
    addresses: Array
    weights: Array
    value: float
    counts: bool = False


@dataclass(frozen=True, eq=False)
class Field:
    """Each pair of neighbours once, by their places in a node, and its weight w.

    An intrinsic field has the precision τ Σ w (eᵢ − eⱼ)(eᵢ − eⱼ)ᵀ. One with a `diagonal` D has τ (D − γ W).
    The first has a `rank`, and adds up to 0 if it is `centred`. Either is `drawable` if it is normal and proper.
    """

    first: Array
    second: Array
    weights: Array
    diagonal: Array | None = None
    rank: int = 0
    centred: bool = False
    drawable: bool = True


@dataclass(frozen=True, eq=False)
class Chances:
    """A node's probabilities, along the last axis, at each combination of the states of those that it is `given`."""

    node: int
    given: tuple[int, ...]
    probabilities: Array

    @property
    def scope(self) -> tuple[int, ...]:
        return *self.given, self.node


@dataclass(frozen=True, eq=False)
class NodeTable(Chances):
    """A node of a Bayesian network, given its parents."""

    variable: Variable
