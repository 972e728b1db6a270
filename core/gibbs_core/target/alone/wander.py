"""Rough sweeps through the typed conditionals, in NumPy. They find states to start from and to test at."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate
from gibbs_core.algebra.expr import ONE, ZERO, mul
from gibbs_core.derive.matching import Match
from gibbs_core.derive.ties import V
from gibbs_core.model.batches import copies
from gibbs_core.model.plates import STATE
from gibbs_core.survey.probes import moves
from gibbs_core.target.alone.typed import Group, Typed

_MOST_COLOURS, _MOST_LISTED = 24, 128
_SHARES = np.concatenate([0.5 ** np.arange(40, 4, -3), np.arange(1, 16) / 16, 1 - 0.5 ** np.arange(5, 40, 6)])
# For each family, a draw and a central value.
_FAMILIES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "normal": (lambda rng, m, v: rng.normal(m, v**0.5), lambda m, _: m),
    "log-normal": (lambda rng, m, v: rng.lognormal(m, v**0.5), lambda m, _: np.exp(m)),
    "exponential": (lambda rng, rate: rng.exponential(1 / rate), lambda rate: 1 / rate),
    "gamma": (lambda rng, a, rate: rng.gamma(a) / rate, np.divide),
    "inverse gamma": (lambda rng, a, scale: scale / rng.gamma(a), lambda a, scale: scale / a),
    "beta": (lambda rng, a, b: rng.beta(a, b), lambda a, b: a / (a + b)),
    "uniform": (lambda rng, low, high: low + (high - low) * rng.random(len(low)), lambda low, high: (low + high) / 2),
    "poisson": (lambda rng, mean: rng.poisson(mean), np.floor),
    "binomial": (lambda rng, n, p: rng.binomial(n.astype(int), p), lambda n, p: np.round(n * p)),
}


def plain_match(group: Group) -> Match | None:
    """Its family, if that is the whole of it."""
    c, match = group.stated.conditional, group.stated.conditional.match
    plain = match and not c.truncated and (match.shift, match.scale) == (ZERO, ONE)
    return match if match and plain and match.family.name in _FAMILIES else None


def scattered(typed: Typed, values: Values, count: int, rng: np.random.Generator) -> Array:
    """States of ordinary size within the ranges. Some are where the model says to start."""
    states = copies(typed.graph.blank_state(values), count)
    for group in typed.groups:
        variable = group.stated.conditional.variable
        domain, z = variable.domain, rng.normal(size=(len(group.addresses), count)) * np.resize([1, 0.3, 3], count)
        low, high = domain.ends(values)
        if np.isfinite(high - low):
            x = low + (high - low + domain.integer) / (1 + np.exp(-z))
        else:
            x = low + np.exp(z / 2) if np.isfinite(low) else high - np.exp(z / 2) if np.isfinite(high) else z
        x = domain.nearest(np.clip(np.floor(x), low, high)) if domain.integer else x
        if variable.start:
            x[:, ::4] = evaluate(variable.start, values)
        states[group.addresses] = x
    return typed.refreshed(states)


def stages_of(typed: Typed) -> list[Array]:
    """Nodes that can be drawn together, since none reads another. Past a limit that is only roughly so."""
    first, second = typed.links[:, typed.group_of[typed.links[0]] == typed.group_of[typed.links[1]]]
    colour = np.zeros(typed.graph.cells.size, np.int64)
    order = np.argsort(second, kind="stable")
    nodes, begins = np.unique(second[order], return_index=True)
    for at, earlier in zip(nodes.tolist(), np.split(first[order], begins[1:]), strict=False):
        taken = set(colour[earlier[earlier != at]].tolist())
        colour[at] = next((k for k in range(_MOST_COLOURS) if k not in taken), at % _MOST_COLOURS)
    return [g.addresses[colour[g.addresses] == k] for g in typed.groups for k in np.unique(colour[g.addresses])]


def swept(
    typed: Typed, stages: list[Array], states: Array, sweeps: int, rng: np.random.Generator, **options: Any
) -> Array:
    """`held` marks cells that stay as they are, in each state. The other options are those of `drawn`."""
    states, count = states.copy(), states.shape[1]
    held = np.broadcast_to(options.pop("held", False), states.shape)
    for nodes in stages * sweeps:
        own, which = np.repeat(nodes, count), np.tile(np.arange(count), len(nodes))
        x = typed.mapped(lambda group, values: drawn(group, values, rng, **options), own, states, which)
        states[own, which] = np.where(held[own, which], states[own, which], x)
        typed.refreshed(states)
    return states


@np.errstate(all="ignore")
def drawn(group: Group, values: Values, rng: np.random.Generator, central: bool = False, most: float = 1e12) -> Array:
    """A draw for each row, or a `central` value. It stays as it is where there is none, or none below `most`."""
    here = values[V.value]
    if match := plain_match(group):
        valid = mul(group.stated.needs, *match.family.conditions(*match.arguments))
        needs, *arguments = np.broadcast_arrays(*group.evaluate((valid, *match.arguments), values), here)[:-1]
        usable = (needs > 0) & (np.abs(arguments) < (np.inf if central else 1e15)).all(axis=0)
        draw, centre = _FAMILIES[match.family.name]
        x, kept = here.copy(), [argument[usable] for argument in arguments]
        x[usable] = centre(*kept) if central else draw(rng, *kept)
    else:
        x = _weighed(group, values, rng, central)
    return np.where(np.isfinite(group.logs(values, x, checked=False).log) & (np.abs(x) < most), x, here)


def _weighed(group: Group, values: Values, rng: np.random.Generator, central: bool) -> Array:
    """Among all the values if they are few, and otherwise among some at every scale."""
    c, here = group.stated.conditional, values[V.value]
    domain = c.variable.domain
    low, high = (np.broadcast_to(end, here.shape)[:, None] for end in group.evaluate((c.low, c.high), values))
    span = np.max(high - low, initial=0, where=high >= low)
    if domain.values or (domain.integer and span < _MOST_LISTED):
        x = (
            np.tile(np.array(domain.values, float), (len(here), 1))
            if domain.values
            else np.ceil(low) + np.r_[: span + 1]
        )
        widths = np.ones(x.shape)
    else:
        outwards = _SHARES / (1 - _SHARES)
        ends = np.where(np.isfinite(low), low + outwards, high - outwards)
        between = np.where(np.isfinite(high - low), low + (high - low) * _SHARES, ends)
        x = np.hstack([moves(here, domain.integer, rng)[0], np.where(np.isfinite(between), between, here[:, None])])
        x = np.sort(np.clip(np.floor(x), np.ceil(low) - 1, high + 1) if domain.integer else np.clip(x, low, high))
        widths = np.gradient(x, axis=1)
    across = {name: v if name == STATE.value else v[:, None] for name, v in values.items()}
    logs = group.logs(across, x, checked=False).log + np.log(widths)
    logs = np.where(np.isfinite(logs), logs, -np.inf)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
    level = 0.5 if central else rng.random((len(x), 1))
    return np.asarray(x[np.arange(len(x)), (shares >= level * shares[:, -1:]).argmax(axis=1)])


@np.errstate(all="ignore")
def rounded(x: Array, spread: Array | float) -> Array:
    """To about a digit of the spread."""
    unit = 10 ** np.floor(np.log10(np.maximum(spread, 1e-200)))
    return np.asarray(np.where(unit < 1, np.round(x / unit) / np.round(1 / unit), np.round(x / unit) * unit) + 0.0)
