"""Functions of a matrix or a vector that has been copied to s[m], row by row. Each leaves its result there."""

import math

from gibbs_core.compile.runtime.draws import TINY
from gibbs_core.compile.runtime.native import Reals, Words, native
from gibbs_core.compile.runtime.standard import (
    standard_gamma,
    standard_normal,
)


@native
def of_cholesky(s: Reals, m: int, length: int) -> int:
    """NaN throughout if the matrix is not positive definite. Returns its side."""
    n = int(math.sqrt(length) + 0.5)
    for i in range(n):
        for j in range(i + 1):
            total = s[m + i * n + j]
            for k in range(j):
                total -= s[m + i * n + k] * s[m + j * n + k]
            s[m + j * n + i] = 0.0
            s[m + i * n + j] = math.sqrt(total) if j == i else total / s[m + j * n + j]
    if not s[m + length - 1] > 0.0:
        for i in range(length):
            s[m + i] = math.nan
    return n


@native
def of_logdet(s: Reals, m: int, length: int) -> None:
    n, total = of_cholesky(s, m, length), 0.0
    for i in range(n):
        total += 2.0 * math.log(s[m + i * n + i])
    s[m] = total


@native
def _solve_and_square(s: Reals, m: int, n: int, b: int) -> None:
    """With L at s[m] and B at s[b], leaves (L⁻ᵀB)(L⁻ᵀB)ᵀ at s[m]."""
    for column in range(n):
        for i in range(n - 1, -1, -1):
            total = s[b + i * n + column]
            for k in range(i + 1, n):
                total -= s[m + k * n + i] * s[b + k * n + column]
            s[b + i * n + column] = total / s[m + i * n + i]
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for k in range(n):
                total += s[b + i * n + k] * s[b + j * n + k]
            s[m + i * n + j] = s[m + j * n + i] = total


@native
def of_inverse(s: Reals, m: int, length: int) -> None:
    n = of_cholesky(s, m, length)
    for i in range(length):
        s[m + length + i] = 1.0 if i % (n + 1) == 0 else 0.0
    _solve_and_square(s, m, n, m + length)


@native
def of_rank(s: Reals, m: int, length: int) -> None:
    """Leaves the values themselves after the ranks. Ties keep their order."""
    for i in range(length):
        s[m + length + i] = s[m + i]
    for i in range(length):
        mine, rank = s[m + length + i], 1.0
        for j in range(length):
            rank += (s[m + length + j] < mine) | ((s[m + length + j] == mine) & (j < i))
        s[m + i] = rank


@native
def of_order(s: Reals, m: int, length: int) -> None:
    of_rank(s, m, length)
    for i in range(length):
        s[m + 2 * length + i] = s[m + i]
    for i in range(length):
        s[m + int(s[m + 2 * length + i]) - 1] = i + 1.0


@native
def of_sort(s: Reals, m: int, length: int) -> None:
    of_order(s, m, length)
    for i in range(length):
        s[m + i] = s[m + length + int(s[m + i]) - 1]


@native
def draw_wishart(rng: Words, s: Reals, m: int, length: int) -> None:
    """From the coefficients of the elements and, last, of the log determinant, by Bartlett's decomposition."""
    cells = length - 1
    n = int(math.sqrt(cells) + 0.5)
    freedom, b, log_determinant = 2.0 * s[m + cells] + n + 1.0, m + length, 0.0
    for i in range(n):
        for j in range(i + 1):
            s[m + i * n + j] = -(s[m + i * n + j] + s[m + j * n + i])
    of_cholesky(s, m, cells)
    for i in range(n):
        for j in range(n):
            s[b + i * n + j] = standard_normal(rng) if j < i else 0.0
        s[b + i * n + i] = math.sqrt(2.0 * standard_gamma(rng, 0.5 * (freedom - i)) + TINY) if freedom > i else math.nan
        log_determinant += 2.0 * math.log(s[b + i * n + i] / s[m + i * n + i])
    _solve_and_square(s, m, n, b)
    s[m + cells] = log_determinant
