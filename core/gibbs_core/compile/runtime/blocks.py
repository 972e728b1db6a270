"""Steps for several unknowns at once, from a gradient g and a precision Q.

Q's lower triangle is stored by its profile: entry (i, j) is at s[q + a[offset + i] + j], for j from
a[first + i] to i. g is at s[g], and the step goes in the `size` places after it.
"""

import math

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.maths import plus
from gibbs_core.compile.runtime.native import Integers, Reals, Words, inline, native
from gibbs_core.compile.runtime.standard import (
    standard_exponential,
    standard_normal,
)


@inline
def clear(s: Reals, start: int, length: int) -> None:
    for i in range(start, start + length):
        s[i] = 0.0


@native
def factorise(s: Reals, a: Integers, size: int, first: int, offset: int, q: int, g: int) -> bool:
    """Replaces Q by L, where LLᵀ = Q, and g by L⁻¹g. Returns whether Q is positive definite."""
    for i in range(size):
        row, begin = q + a[offset + i], a[first + i]
        left, solved = s[row + i], s[g + i]
        for j in range(begin, i):
            other, total = q + a[offset + j], s[row + j]
            for k in range(max(begin, a[first + j]), j):
                total = plus(total, -s[row + k] * s[other + k])
            s[row + j] = entry = total / s[other + j]
            left -= entry * entry
            solved -= entry * s[g + j]
        if not 1e-15 * s[row + i] < left < math.inf:
            return False
        s[row + i] = math.sqrt(left)
        s[g + i] = solved / s[row + i]
    return True


@native
def draw_step(s: Reals, a: Integers, size: int, first: int, offset: int, q: int, g: int, rng: Words) -> None:
    """A step from N(Q⁻¹g, Q⁻¹)."""
    step = g + size
    for i in range(size):
        s[step + i] = s[g + i] + standard_normal(rng)
    for i in range(size - 1, -1, -1):
        row = q + a[offset + i]
        s[step + i] = here = s[step + i] / s[row + i]
        for j in range(a[first + i], i):
            s[step + j] -= s[row + j] * here


@native
def log_chance(s: Reals, a: Integers, size: int, first: int, offset: int, q: int, g: int, sign: float) -> float:
    """The log density with which `draw_step` gives `sign` times the stored step. It spoils g."""
    total = 0.0
    for i in range(size):
        row = q + a[offset + i]
        total += math.log(s[row + i])
        for j in range(a[first + i], i + 1):
            s[g + j] -= s[row + j] * sign * s[g + size + i]
    for i in range(size):
        total -= 0.5 * s[g + i] * s[g + i]
    return total


@native
def move(
    s: Reals, p: Reals, a: Integers, table: int, numbers: int, begin: int, end: int, step: int, saved: int
) -> bool:
    """Rows of (address, member) at a[table], and of (weight, low, high) at p[numbers]. Returns whether all
    stay in range.
    """
    inside = True
    for i in range(begin, end):
        address = a[table + 2 * i]
        s[saved + i - begin] = s[address]
        s[address] += p[numbers + 3 * i] * s[step + a[table + 2 * i + 1]]
        inside &= p[numbers + 3 * i + 1] < s[address] < p[numbers + 3 * i + 2]
    return inside


@native
def move_back(s: Reals, a: Integers, table: int, begin: int, end: int, saved: int) -> None:
    for i in range(begin, end):
        s[a[table + 2 * i]] = s[saved + i - begin]


@native
def judge_step(rng: Words, s: Reals, sweep: int, log_ratio: float, rejections: int) -> bool:
    """Metropolis and Hastings's rule. While tuning lasts, s[rejections] follows the share of steps rejected."""
    accepted = -standard_exponential(rng) <= log_ratio < math.inf
    if sweep <= TUNING_SWEEPS:
        s[rejections] += 0.04 * ((0.0 if accepted else 1.0) - s[rejections])
    return accepted


@inline
def add_outer(
    s: Reals,
    a: Integers,
    offset: int,
    q: int,
    ranks: int,
    values: int,
    first: int,
    last: int,
    begin: int,
    end: int,
    curvature: float,
) -> None:
    """Adds curvature × (entries first to last) × (entries begin to end)ᵀ to Q, where that is in its lower triangle."""
    for i in range(first, last):
        rank, scaled = a[ranks + i], curvature * s[values + i]
        row = q + a[offset + rank]
        for j in range(begin, end):
            if a[ranks + j] <= rank:
                s[row + a[ranks + j]] += scaled * s[values + j]
