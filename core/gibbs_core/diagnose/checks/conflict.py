"""Prior-data conflict: the data put a node where its prior all but forbids it to be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate_all
from gibbs_core.algebra.expr import INFINITY, ONE, call, symbol
from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.checks.nearby import LOG_ZERO, Nearby, OverBudget, scan
from gibbs_core.diagnose.evidence import Evidence, Finding
from gibbs_core.model.cells import CONSTANT, PARAMETER
from gibbs_core.model.distributions import DISTRIBUTIONS, mass_between
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import Plate

_TAIL = 1e-6  # of a prior: 4.75 standard deviations of a normal
_GAIN = 11.0  # in log likelihood, which is as many standard errors
_MOST_OF_A_KIND, _MOST_SCALES = 8, 3
_STEPS = np.outer([-1, 1], 4.0 ** np.arange(-1, 14)).ravel()
_REMEDY = "Widen that prior or rescale the data"


def has_tails(plate: Plate) -> bool:
    return plate.law in DISTRIBUTIONS and DISTRIBUTIONS[plate.law].tails is not None


def _roots(e: Evidence) -> Iterator[tuple[Plate, Array]]:
    """The nodes that have data below them and fixed priors, by plate and rows."""
    graph, known = e.graph, np.isin(e.graph.kind, (CONSTANT, PARAMETER))
    has_data = graph.directed or (graph.drawn & known).any()
    priors = (_within_range(graph, prior) for prior in graph.priors if has_data)
    for plate in filter(has_tails, (*graph.random, *filter(None, priors))):
        fixed = (e.sampled & ~graph.forward)[plate.targets]
        for _, addresses in plate.columns.leaves(plate.exprs[1:]):
            fixed &= known[addresses].all(axis=1)
        if fixed.any():
            yield plate, np.flatnonzero(fixed)


def _within_range(graph: Graph, prior: Plate) -> Plate | None:
    """A declared range cuts its variable's prior short, unless it moves with a parameter."""
    domain, (*exprs, low, high) = graph.declared[int(prior.targets[0])].domain, prior.exprs
    if domain.low.names or domain.high.names or domain.values:
        return None
    return replace(prior, exprs=(*exprs, folded(call("max", low, domain.low)), folded(call("min", high, domain.high))))


@np.errstate(all="ignore")
def prior_tails(plate: Plate, rows: Array, state: Array, x: Array) -> tuple[Array, Array]:
    """P(X ≤ x) and P(X ≥ x), within any limits. `x` has a row for each of the plate's `rows`."""
    law, (*_, first, last) = DISTRIBUTIONS[plate.law], plate.exprs
    names, args = (*law.arguments, "low", "high"), tuple(map(symbol, law.arguments))
    columns = plate.columns.evaluate(plate.exprs[1:], state, rows)
    values = {name: column.reshape(len(rows), -1) for name, column in zip(names, columns, strict=True)}
    low, high = first if first == -INFINITY else symbol("low"), last if last == INFINITY else symbol("high")
    masses = [mass_between(law, args, low, symbol("x")), mass_between(law, args, symbol("x"), high)]
    masses.append(ONE if (low, high) == (-INFINITY, INFINITY) else mass_between(law, args, low, high))
    below, above, total = evaluate_all(masses, values | {"x": np.clip(x, values["low"], values["high"])})
    return below / total, above / total


def conflict(e: Evidence) -> Finding | None:
    found = list(_roots(e))
    for at, median in chain(_far_scalars(e, found), _far_in_a_vector(e)):
        return _finding(e, at, f"is drawn near {figure(median, 3)}, far out in the tail of its prior")
    near = Nearby(e)
    with suppress(OverBudget):
        for plate, rows in sorted(found, key=lambda pair: len(pair[1])):
            if DISTRIBUTIONS[plate.law].integer:
                continue
            tails = np.minimum(*prior_tails(plate, rows, e.states[0], e.states[0][plate.targets[rows], None]))
            for row in rows[np.argsort(tails[:, 0])][: _MOST_OF_A_KIND if len(rows) <= _MOST_OF_A_KIND else 3]:
                pulls = (_pull(e, near, plate, row, state) for state in e.states)
                if (x := next(pulls)) is not None and any(other is not None for other in pulls):
                    what = f"is held back by its prior, while the data alone would put it near {figure(x, 3)}"
                    return _finding(e, plate.targets[row], what)
    return None


def _finding(e: Evidence, at: int, what: str) -> Finding:
    prior, line = e.prior(at)
    reason = f"The prior and the data conflict: {e.names([at])} {what}. That prior is {prior}, on line {line}."
    return Finding(reason, _REMEDY if at in e.graph.declared else f"{_REMEDY}, minding that dnorm takes a precision")


def _far_out(e: Evidence, plate: Plate, rows: Array, x: Array, level: float) -> Array:
    """A prior that is about flat has little mass near an end of its range too, but it does not pull away from there."""
    state, far, at = e.states[0], np.zeros(x.shape, bool), plate.targets[rows, None]
    ends = (e.graph.ranges.low[at], e.graph.ranges.high[at])
    for side, (tail, end) in enumerate(zip(prior_tails(plate, rows, state, x), ends, strict=True)):
        if (small := (tail < level) & (x != end)).any():
            nearer = prior_tails(plate, rows, state, np.where(np.isinf(end), x, x / 2 + end / 2))[side]
            far |= small & (np.isinf(end) | (nearer <= tail / 20))
    return far


def _far_scalars(e: Evidence, roots: list[tuple[Plate, Array]]) -> Iterator[tuple[int, float]]:
    """Addresses, each with a chain's median that is far out in its prior."""
    for plate, rows in roots:
        medians = np.median(e.trail.thinned(plate.targets[rows], 21), axis=2)
        for k, which in np.argwhere(_far_out(e, plate, rows, medians, _TAIL / max(1, len(rows) / 10))):
            yield plate.targets[rows[k]], float(medians[k, which])


def _far_in_a_vector(e: Evidence) -> Iterator[tuple[int, float]]:
    graph = e.graph
    for vector in (vector for vector in graph.vectors if vector.law == "dmnorm"):
        at, (means, precisions) = vector.elements.reshape(vector.arguments[0].shape), vector.arguments
        fixed = (graph.kind[np.hstack([means, precisions])] == CONSTANT).all(axis=1)
        if (fixed := fixed & (e.sampled & ~graph.forward)[at].all(axis=1)).any():
            at, size, value = at[fixed].ravel(), at.shape[1], graph.cells.value
            variances = np.linalg.inv(value[precisions[fixed]].reshape(-1, size, size)).diagonal(0, 1, 2)
            medians = np.median(e.trail.thinned(at, 21), axis=2)
            squares = (medians - value[means[fixed]].reshape(-1, 1)) ** 2 / variances.reshape(-1, 1)
            if squares.max() > 2 * (_GAIN + np.log(max(1, len(at) / 10))):
                k, which = np.unravel_index(squares.argmax(), squares.shape)
                yield at[k], float(medians[k, which])


def _pull(e: Evidence, near: Nearby, plate: Plate, row: int, state: Array) -> float | None:
    """Where the likelihood peaks, if that is far outside the prior, and much higher than it is now.

    A prior that wins leaves a misfit, which some scale then grows to cover. So the scales are fitted again.
    """
    graph, blankets, at = e.graph, e.blankets, int(plate.targets[row])
    low, high, now = graph.ranges.low[at], graph.ranges.high[at], state[at]

    def likelihood(other: Plate, states: Array, rows: Array) -> Array:
        logs = near.measure(other, states, rows)
        if law := DISTRIBUTIONS.get(other.law):  # the factors leave out the conditions that the prior's range ensures
            for allowed in other.columns.evaluate(law.allowed(*other.exprs[1:-2]), states, rows):
                logs = np.where(allowed > 0, logs, LOG_ZERO)
        subjects = blankets.subject[blankets.first[other] + rows]
        return np.where((graph.forward[subjects] | (subjects == at))[:, None], 0, logs)

    x = np.unique([now, *(now + (np.ptp(e.trail.thinned(np.array([at]), 100)) or 1) * _STEPS)])
    factors = blankets.factors_in([at])
    # Only an end that the user chose can be in the wrong place. Beyond 0 or 1 a chance or a correlation means nothing,
    # though the formula that it is in may have a value, and a multivariate density has no conditions to tell.
    chosen, children = plate.law == "dunif" or any(plate.statement.limits), blankets.subject[factors]
    counts = graph.ranges.integer[children].any()
    vectors = any(np.isin(v.elements, children).any() for v in graph.vectors)
    x = x if chosen and not vectors and not (counts and low in (0, -1)) else x[x > low]
    x = x if chosen and not ((counts or vectors) and high in (0, 1)) else x[x < high]
    if len(x) < 3:
        return None

    def excluded(x: Array) -> bool:
        return bool(((x < low) | (x > high) | _far_out(e, plate, np.array([row]), x[None], _TAIL)[0]).any())

    line = near.along(state, at, likelihood)
    logs = line(x)
    best, present = int(logs.argmax()), logs[x == now].min(initial=-LOG_ZERO)
    # A likelihood that only levels off, as under separation, is one that the prior is there to tame.
    levels_off = np.isinf(high if x[best] > now else low) and logs[-1 if x[best] > now else 0] > logs[best] - 1
    if logs[best] < present + 0.2 or levels_off or not excluded(around := x[max(best - 1, 0) : best + 2]):
        return None
    found = scan(line, around, peaks=1)
    peak, gain = found.x[found.logs.argmax()], found.logs.max() - present
    if not excluded(np.array([peak])):
        return None
    others = blankets.members(factors, [at])
    others = others[~graph.ranges.integer[others]]
    scales = others[np.lexsort((-blankets.degrees(others), graph.ranges.low[others] < 0))][:_MOST_SCALES]
    there = near.moved(state, [at], [peak])
    for scale in scales.tolist() if gain < _GAIN else ():
        values = near.points(state, scale)
        before, after = (near.along(s, scale, likelihood)(values) for s in (state, there))
        current = values == state[scale]
        if gain + (after.max() - after[current][0]) - (before.max() - before[current][0]) > _GAIN:
            return float(peak)
    return float(peak) if gain >= _GAIN else None
