"""States to try, at every scale, and a search for ones at which the density is not zero."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate
from gibbs_core.algebra.expr import ZERO, Expr, add, call
from gibbs_core.model.joint import Joint
from gibbs_core.model.variables import Domain

WALKERS = 32
_MOVES = 48


def probes(joint: Joint, values: Values, rng: np.random.Generator, count: int) -> Array:
    """States inside the declared ranges, shaped (variable, state). Ordinary sizes come first."""
    widening = np.linspace(0, 1, count) ** 3
    shared = 0.3 + (0.5 + 9 * widening) * rng.uniform(-1, 1, count)
    return np.array(
        [
            _spread(v.domain, values, 10 ** (shared + 3 * widening * rng.normal(size=count)), rng)
            for v in joint.variables
        ]
    )


def _spread(domain: Domain, values: Values, size: Array, rng: np.random.Generator) -> Array:
    low, high = domain.ends(values)
    u, z = rng.random(len(size)), size * rng.normal(size=len(size))
    if high - low < 1e4:
        near_end = np.minimum(u * np.minimum(size, 1 / size) * 3, u)
        x = low + (high - low + domain.integer) * np.where(z > 0, 1 - near_end, near_end)
    else:
        origin = np.clip(0.0, low, high)
        x = origin + z
        x = np.where(x < low, 2 * low - x, np.where(x > high, 2 * high - x, x))
        if np.isfinite(high - low):
            x = np.where((x < low) | (x > high) | (u < 0.2), low + (high - low) * rng.random(len(u)), x)
    return domain.nearest(np.clip(np.floor(x), low, high)) if domain.integer else x


def moves(x: Array, integer: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each x, candidates at all distances on both sides, and the stretch of line that each stands for."""
    size = np.abs(x)[:, None]
    nearest = np.zeros(size.shape) if integer else np.log(np.maximum(size, 1e-6) * 1e-15)
    span = np.log(np.maximum(size, 1) * 2000) - nearest
    distance = np.exp(nearest + span * (np.arange(_MOVES) + rng.random((len(x), _MOVES))) / _MOVES)
    distance = np.floor(distance) if integer else distance
    offsets = np.hstack([-distance[:, ::-1], np.zeros(size.shape), distance])
    return x[:, None] + offsets, np.gradient(offsets, axis=1) + 1e-300


def seek_support(joint: Joint, values: Values, states: Array, free: list[int], rng: np.random.Generator) -> Array:
    """Move the `free` variables so as to satisfy the comparisons that make the density zero."""
    states = states.copy()
    shortfalls = [s for factor in joint.factors if (s := _shortfall(factor.shown)) != ZERO]
    for _ in range(60 if shortfalls else 0):
        for i in free:
            variable = joint.variables[i]
            total = add(*(s for s in shortfalls if variable.name in s.names))
            candidates, stretch = moves(states[i], variable.domain.integer, rng)
            cost = evaluate(total, joint.at(values, states[:, :, None]) | {variable.name: candidates})
            cost = np.where(variable.domain.holds(candidates, values), np.nan_to_num(cost, nan=1e300), np.inf)
            # Among equally good moves, one of about unit size leaves most room for the other variables.
            liking = rng.gumbel(size=cost.shape) - np.abs(np.log(stretch))
            best = np.where(cost == cost.min(axis=1, keepdims=True), liking, -np.inf).argmax(axis=1)
            states[i] = candidates[np.arange(len(best)), best]
        if np.isfinite(joint.log_density(values, states)).mean() > 0.25:
            break
    return states


def _shortfall(e: Expr) -> Expr:
    """How far a factor is from not being zero."""
    if e.op in ("<", "<=", ">", ">=", "=="):
        return (1 - e) * ((e.args[0] - e.args[1]) ** 2 + 1e-200)
    if e.op == "mul":
        return add(*map(_shortfall, e.args))
    if e.op in ("add", "or") and ZERO not in (parts := [_shortfall(arg) for arg in e.args]):
        return call("min", *parts)
    return ZERO
