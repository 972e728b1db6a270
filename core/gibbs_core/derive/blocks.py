"""Variables that are jointly normal, given the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.collect import polynomial
from gibbs_core.algebra.evaluate import Array, Values, evaluate_all
from gibbs_core.algebra.expr import ZERO, Expr, symbol
from gibbs_core.derive.conditional import Conditional

MOST_IN_BLOCK = 40


@dataclass(frozen=True)
class NormalBlock:
    """With conditionals x_i ~ N(m_i, v_i), the precision is Q_ii = 1/v_i and Q_ij = -(∂m_i/∂x_j)/v_i.

    The block's mean is x + Q⁻¹g, where g_i = (m_i - x_i)/v_i. Working from the current x keeps it
    precise far from zero.
    """

    members: tuple[Conditional, ...]
    precision: tuple[tuple[Expr, ...], ...]  # the lower triangle, by rows
    gradient: tuple[Expr, ...]

    def moments(self, values: Values) -> tuple[Array, Array] | None:
        """The mean and the covariance, or None where the precision is not positive definite."""
        size = len(self.members)
        precision = np.zeros((size, size))
        precision[np.tril_indices(size)] = evaluate_all((q for row in self.precision for q in row), values)
        try:
            factor = np.linalg.cholesky(precision)
        except np.linalg.LinAlgError:
            return None
        if not (np.diag(factor) ** 2 > 4e-15 * np.diag(precision)).all():  # singular, but for rounding
            return None
        root = np.linalg.inv(factor)
        covariance = root.T @ root
        here = np.array([values[member.name] for member in self.members])
        return here + covariance @ np.array(evaluate_all(self.gradient, values)), covariance


def normal_block(members: Sequence[Conditional]) -> NormalBlock | None:
    names = {member.name for member in members}
    if len(members) > MOST_IN_BLOCK or not all(member.is_plain_normal for member in members):
        return None
    precision, gradient = [], []
    for i, member in enumerate(members):
        assert member.match is not None
        mean, variance = member.match.arguments
        lines = [polynomial(mean, other.name, 1) for other in members[:i]]
        if variance.names & names or any(line is None or line[1].names & names for line in lines):
            return None
        precision.append((*(-line[1] / variance if line else ZERO for line in lines), 1 / variance))
        gradient.append((mean - symbol(member.name)) / variance)
    return NormalBlock(tuple(members), tuple(precision), tuple(gradient))


def normal_blocks(conditionals: Sequence[Conditional]) -> list[NormalBlock]:
    """Groups of two or more linked variables, each grown for as long as it stays jointly normal."""
    free = [c for c in conditionals if c.is_plain_normal]
    blocks = []
    while free:
        group, block = [free.pop(0)], None
        for member in group:
            for neighbour in [c for c in free if c.name in member.blanket]:
                if larger := normal_block([*group, neighbour]):
                    group.append(neighbour)
                    free.remove(neighbour)
                    block = larger
        if block:
            blocks.append(block)
    return blocks
