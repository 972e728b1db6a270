"""Choosing how to get a target's exact answer. That depends on its structure and its size alone."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.blocks import gaussian_block
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.exact.answer import Exact, Unknown
from gibbs_core.exact.eliminated import eliminated
from gibbs_core.exact.integrated import integrated
from gibbs_core.exact.mixed import mixed
from gibbs_core.exact.nested import AMPLE
from gibbs_core.exact.normal import NormalExact
from gibbs_core.exact.recorded import Recorded
from gibbs_core.exact.summed import SummedExact
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.joint import MOST_CELLS, posterior_unknowns
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.target import Target

MODEST = 2.5e8  # a budget of some tenths of a second
SLIGHT = 5e7
_MOST_NORMAL = 200
_MOST_SUMMED = 2e8  # states × the size of the density


def solve(target: Target, progress: Progress = unwatched, budget: float = AMPLE) -> Exact:
    """`budget` is what each quadrature may cost, in points × the size of the density."""
    model = target.model
    addresses = posterior_unknowns(model.graph)
    try:
        exact = _of_conditionals(target) or _solve(target, addresses, progress, budget)
        lacking = target.has_joint and _lacks_answer(exact, addresses, target)
        if lacking and (whole := eliminated(target, exact, progress)):
            exact, addresses = whole, model.graph.unknowns
    except InputError:  # the survey met a state at which the density is infinite
        return Unknown()
    return exact if np.array_equal(addresses, model.recorded) else Recorded(exact, addresses, target)


def _lacks_answer(exact: Exact, addresses: Array, target: Target) -> bool:
    return isinstance(exact, Unknown) or len(addresses) < len(target.model.graph.unknowns)


def _of_conditionals(target: Target) -> Exact | None:
    """What was found in deciding whether conditionals alone have a joint. None if the graph is to be solved."""
    if not isinstance(target, TypedTarget):
        return None
    found = target.compatibility
    if found.moments:
        return NormalExact(*found.moments, lambda: target.survey if found.written else None)
    if found.table and target.survey:
        return SummedExact(target.survey, *found.table)
    return None if target.has_joint else Unknown()


def _solve(target: Target, addresses: Array, progress: Progress, budget: float) -> Exact:
    graph = target.model.graph
    if not addresses.size or graph.tables:
        return Unknown()
    few = len(addresses) <= _MOST_NORMAL
    if few and graph.ranges.integer[addresses].all() and (survey := target.survey):
        most = min(MOST_CELLS, _MOST_SUMMED / (1 + survey.joint.size)) if not graph.is_formula else MOST_CELLS
        if cells := survey.joint.cells(target.values, most):
            return SummedExact(survey, *cells)
    left_out = graph.forward.copy()
    left_out[addresses] = False
    derived = target.nodes if graph.forward[addresses].any() else target.collapsed
    derived = [nodes for nodes in derived if not left_out[nodes.addresses[0]]]
    if few and (block := gaussian_block(graph, derived, left_out)):
        state, stored = target.start({}, 0, 0).copy(), graph.live_schedule()
        for _ in range(2):  # the second pass, from the first one's mean, takes out the rounding of a far-off start
            if not (moments := block.moments(state)):
                return Unknown(diverges=True) if block.is_small else Unknown()
            mean, covariance = moments
            state[block.addresses] = mean
            run_schedule(stored, state)
        if block.sums and min(map(len, block.sums)) == 1:  # a node that its total fixes has no density
            return Unknown()
        order = np.argsort(block.addresses)
        return NormalExact(mean[order], covariance[np.ix_(order, order)], lambda: target.survey)

    # Nested quadrature copes with limits, corners and distant modes. A grid is far quicker, and reaches further.
    def nested() -> Exact | None:
        affordable = len(addresses) == 1 or (len(addresses) == 2 and budget >= MODEST)
        found = integrated(target.survey, progress, budget) if affordable and target.survey else None
        return found if found and (found.diverges or found.marginal(0)) else None

    def on_grid() -> Exact | None:
        return None if graph.is_formula else mixed(target, addresses, derived, progress, budget)

    first, second = (nested, on_grid) if len(addresses) == 1 and budget >= MODEST else (on_grid, nested)
    return first() or second() or Unknown()
