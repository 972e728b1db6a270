"""Coordinates for random effects that take the funnel out, whether the data say little about them or much.

An effect x has the prior mean m and precision τ. If its data are taken for a normal of precision I about y, then given
m and τ it is normal, and its coordinate is its place in that normal (Kleppe 2019). So it is non-centred where τ is
large beside I, and centred where τ is small. With τ's usual value τ₀, c = I/(I + τ₀) and b = c y:

    x = m + (b - c m)/q + z/√q,   where q = c + (1 - c) τ/τ₀.

That keeps z on the scale of x. Any c, b and τ₀ give a valid sampler, and tuning fits them for each effect.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import HALF, Expr, call, number, walk
from gibbs_core.compile.runtime.native import Reals, native, shifted
from gibbs_core.model.plates import Columns, Plate

SETTINGS = 3  # vectors: c, b + 1 and τ₀, which all start at 1
# The moments of each effect. Its pull is the slope of its own factor, and its score that of all else.
_COUNT, _X, _SCORE, _PULL, _LOG_PRECISION, _XX, _SQUARES, _MOMENTS = range(8)
TUNED = SETTINGS + _MOMENTS  # numbers for each effect
_TIGHT = 9.0  # times the usual precision


@dataclass(frozen=True, eq=False)
class Effects:
    """`settings` are places in `v`."""

    plate: Plate
    pull: Expr
    settings: Array


def deviations_in(precision: Expr, columns: Columns) -> Array:
    """The addresses of the standard deviations that it is made from."""
    bases = (e.args[0] for e in walk(precision) if e.op == "pow" and e.args[1] == number(-2))
    return np.concatenate([np.zeros(0, np.int64), *(columns.slots[e.value] for e in bases if e.value in columns.slots)])


def standardised(x: Expr, z: Expr, mean: Expr, precision: Expr, c: Expr, b: Expr, usual: Expr) -> tuple[Expr, ...]:
    """x from z, z from x, and the log of the Jacobian."""
    q = c + (1 - c) / usual * precision
    middle = mean + (b - 1 - c * mean) / q
    return middle + z * q**-HALF, (x - middle) * q**HALF, -call("log", q) / 2


@native
def watch_effect(t: Reals, size: int, i: int, x: float, slope: float, pull: float, precision: float) -> None:
    """`t` has the tuned values of a plate of this `size`."""
    own, score = shifted(t, SETTINGS * size + _MOMENTS * i), slope - pull
    if not math.isfinite(score):
        return
    if own[_COUNT] == 1.0:  # it holds 1 more than the count
        for k in range(1, _MOMENTS):
            own[k] = 0.0
    share, gap = 1.0 / own[_COUNT], score - own[_SCORE]
    own[_COUNT] += 1.0
    own[_XX] += (1.0 - share) * (x - own[_X]) * (x - own[_X])
    own[_X] += share * (x - own[_X])
    own[_SCORE] += share * gap
    own[_LOG_PRECISION] += share * (math.log(precision) - own[_LOG_PRECISION])
    # Deep in a funnel one pull would outweigh all the rest. The slope has a mean of 0 at any precision, so it can go.
    trust = min(1.0, _TIGHT * math.exp(own[_LOG_PRECISION]) / precision)
    own[_PULL] += share * (trust * slope - score - own[_PULL])
    own[_SQUARES] += (1.0 - share) * gap * gap


@native
def fit_effects(t: Reals, size: int, afresh: bool) -> None:
    """I is the spread of the score over that of the effect.

    That is too low for effects that the data tie to each other, and moving those apart would bend a ridge. So where the
    data lead, I comes from the variance of the score alone, I²/(I + τ).
    """
    for i in range(size):
        own = shifted(t, SETTINGS * size + _MOMENTS * i)
        half, usual = 0.5 * own[_SQUARES] / own[_COUNT], math.exp(own[_LOG_PRECISION])
        information = math.sqrt(own[_SQUARES] / own[_XX])
        if information > 2.0 * usual:
            information = half + math.sqrt(half * (half + 2.0 * usual))
        c = information / (information + usual)
        # The score and the pull cancel on average, and the weaker of the two is the less noisy.
        b = c * own[_X] + ((1.0 - c) * own[_SCORE] - c * own[_PULL]) / (information + usual)
        if own[_COUNT] > 20.0 and math.isfinite(b):
            t[i], t[size + i], t[2 * size + i] = c, b + 1.0, usual
        if afresh:
            own[_COUNT] = 1.0
