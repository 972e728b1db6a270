"""A finite Markov chain: where its powers settle, and how fast."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import listing

ROUNDING = 1e-12  # a distance or an eigenvalue below this is taken for zero
_MOST_NAMED = 4  # classes, and states of each


@dataclass(frozen=True, eq=False)
class Chain:
    """`matrix[i, j]` is the chance of going from state i to state j. A state has a label for each of the `variables`.

    `joint` is the distribution that it is meant to settle on, if the model has one.
    """

    variables: tuple[str, ...]
    states: list[tuple[str, ...]]
    matrix: Array
    joint: Array | None
    _squares: list[Array] = field(default_factory=list)

    def name(self, state: int) -> str:
        return f"({', '.join(self.states[state])})" if len(self.variables) > 1 else self.states[state][0]

    @cached_property
    def closed_classes(self) -> list[Array]:
        """The sets of states that all lead to each other, and to no other."""
        from scipy.sparse.csgraph import connected_components

        possible = self.matrix > 0
        count, member = connected_components(possible, connection="strong")
        leaking = member[(possible & (member[:, None] != member)).any(axis=1)]
        return sorted((np.flatnonzero(member == k) for k in np.setdiff1d(range(count), leaking)), key=min)

    @cached_property
    def eigenvalue(self) -> complex:
        """The largest in modulus, after the first 1."""
        if len(self.closed_classes) > 1:
            return 1 + 0j
        every = np.linalg.eigvals(_merged(self.matrix))
        values = np.delete(every, np.abs(every - 1).argmin())
        found = complex(values[np.abs(values).argmax()]) if values.size else 0j
        # Rounding splits a repeated eigenvalue by about its own square root.
        return complex(round(found.real, 14) + 0.0, abs(found.imag) if abs(found.imag) > 1e-7 else 0.0)

    @property
    def rate(self) -> float:
        """The factor by which the distance from the limit shrinks at each move, in the long run."""
        return min(abs(self.eigenvalue), 1.0)

    @cached_property
    def keeps_joint(self) -> bool:
        return self.joint is not None and float(distance(self.joint @ self.matrix, self.joint)) < 1e-9

    @cached_property
    def stationary(self) -> Array | None:
        """None if there are many."""
        if len(self.closed_classes) > 1:
            return None
        if self.keeps_joint:
            return self.joint
        (own,), found = self.closed_classes, np.zeros(len(self.states))
        balance = self.matrix[np.ix_(own, own)].T - np.eye(len(own))
        balance[-1] = 1
        found[own] = np.linalg.solve(balance, np.eye(len(own))[-1]).clip(0)
        return found / found.sum()

    @property
    def target(self) -> Array | None:
        return self.stationary if self.joint is None else self.joint

    def power(self, t: int) -> Array:
        """By squaring. Not for two threads at once."""
        result = None
        for bit in range(t.bit_length()):
            if bit == len(self._squares):
                square = _flushed(self._squares[-1] @ self._squares[-1] if bit else self.matrix)
                self._squares.append(square / square.sum(axis=1, keepdims=True))  # or rounding would double each time
            if t >> bit & 1:
                result = self._squares[bit] if result is None else _flushed(result @ self._squares[bit])
        return np.eye(len(self.states)) if result is None else result

    def spread(self, start: int, moves: int) -> Array:
        """The distribution after each number of moves from a state, shaped (moves + 1, state)."""
        found = np.zeros((moves + 1, len(self.states)))
        found[0, start] = 1
        for t in range(moves):
            found[t + 1] = _flushed(found[t] @ self.matrix)
        return found

    def finding(self, move: str = "sweep") -> str:
        """What the second eigenvalue says, in words."""
        classes, value = self.closed_classes, self.eigenvalue
        if len(classes) > 1:
            named = [self._class_name(own) for own in classes]
            return (
                f"The second eigenvalue is 1: the chain is reducible, and never forgets its start. It cannot leave any "
                f"of its {len(classes):,} closed classes: {listing(named, _MOST_NAMED)}."
            )
        signed = figure(value.real)
        if value.imag:
            signed = f"{signed} ± {figure(value.imag)}i, of modulus {figure(self.rate)}"
        if self.rate < ROUNDING:
            meaning = f"0: the chain forgets its start outright, after finitely many {move}s"
        elif self.rate > 1 - ROUNDING and abs(value - 1) > 1e-6:
            meaning = f"{signed}: the chain is periodic, so its powers cycle and never settle"
        elif self.rate > 1 - ROUNDING:
            meaning = f"1 to within rounding: the chain would take over a million million {move}s to forget its start"
        else:
            signed = f"1 − {figure(1 - self.rate, 3)}" if signed == "1" else signed
            tenfold = figure(np.log(0.1) / np.log(self.rate), 2)
            meaning = f"{signed}: in the long run the distance from the limit falls tenfold every {tenfold} {move}s"
        return f"The second eigenvalue is {meaning}.{self._miss}"

    def _class_name(self, members: Array) -> str:
        """A large class goes by the values that its states share."""
        columns = zip(*(self.states[k] for k in members), strict=True)
        shared = [f"{name} = {own[0]}" for name, own in zip(self.variables, columns, strict=True) if len({*own}) == 1]
        if shared and len(members) > _MOST_NAMED:
            return f"{{{len(members):,} states with {listing(shared, _MOST_NAMED)}}}"
        return f"{{{listing(map(self.name, members), _MOST_NAMED)}}}"

    @property
    def _miss(self) -> str:
        if self.stationary is None or self.keeps_joint:
            return ""
        if self.joint is None:
            return " No one joint has these conditionals, so another order of the sweep may settle elsewhere."
        gap = float(distance(self.stationary, self.joint))
        return f" That limit is not the joint, but {figure(gap, 3)} away from it."


def distance(first: Array, second: Array) -> Array:
    """Total variation, along the last axis."""
    return np.asarray(np.abs(first - second).sum(axis=-1) / 2)


def _merged(matrix: Array) -> Array:
    """States with equal rows become one, which drops only eigenvalues of 0.

    A sweep forgets the variable that it draws first, so this at least halves the matrix.
    """
    while True:
        _, first, member = np.unique(matrix.round(15), axis=0, return_index=True, return_inverse=True)
        if len(first) == len(matrix):
            return matrix
        matrix = matrix[first] @ np.eye(len(first))[member.ravel()]


def _flushed(chances: Array) -> Array:
    """Products that underflow are a hundred times slower."""
    return np.where(chances > 1e-150, chances, 0.0)
