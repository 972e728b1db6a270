"""Mass that the chains never reached, although a node's own conditional or prior shows it."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate_all
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.local import Local
from gibbs_core.derive.vectors import is_whole
from gibbs_core.diagnose.checks.conflict import has_tails, prior_tails
from gibbs_core.diagnose.checks.nearby import LOG_ZERO, Nearby, OverBudget
from gibbs_core.diagnose.evidence import Evidence, Finding, spaced
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.model.batches import copies
from gibbs_core.survey.line import corners_of

_MOST_NODES = 12


def beyond_a_gap(e: Evidence) -> Finding | None:
    """Slice sampling and Metropolis's rule may never cross a stretch where the density is zero, or nearly so."""
    if e.settings.scheme == "direct" or e.guessed:
        return None
    stepped = e.settings.scheme == "metropolis"
    doubtful = [n for n in e.groups if not is_whole(n) and (stepped or not n.conditional.match)]
    doubtful = [n for n in doubtful if not n.conditional.variable.domain.values]  # every scheme tries each of those
    near, each = Nearby(e), max(2, _MOST_NODES // (len(doubtful) or 1))
    with suppress(OverBudget):
        for nodes in sorted(doubtful, key=lambda nodes: len(nodes.addresses))[:_MOST_NODES]:
            for k in spaced(np.arange(len(nodes.addresses)), each if len(nodes.addresses) <= each else 2).tolist():
                local = Local(e.graph, nodes, k)
                if (finding := _gap(e, near, local, e.states[0])) and any(
                    _gap(e, near, local, s) for s in e.states[1:]
                ):
                    return finding
    return None


def _gap(e: Evidence, near: Nearby, local: Local, state: Array) -> Finding | None:
    at, c, trail = local.address, local.nodes.conditional, e.trail
    corners = np.unique(
        np.concatenate([[], *map(np.ravel, evaluate_all(corners_of(c.logs, c.name), local.values(state)))])
    )
    corners = spaced(corners[np.isfinite(corners)], 20)
    beside = np.outer(corners, [1 - 1e-6, 1 + 1e-6]).ravel()
    found = near.conditional(state, at, np.concatenate([beside, corners[:-1] + np.diff(corners) / 2]))
    low, high = trail.least[at].min(), trail.most[at].max()
    unseen = (found.x < low) | (found.x > high)
    if c.variable.domain.integer and high - low < 300:
        unseen = ~np.isin(found.x, trail.of(at))
    # What lies beyond a valley, as seen from the present value.
    here, floor = int(np.searchsorted(found.x, state[at])), np.empty(len(found.x))
    floor[here:], floor[here::-1] = (np.minimum.accumulate(side) for side in (found.logs[here:], found.logs[here::-1]))
    apart = unseen & (floor < found.logs - 5) & (found.logs > LOG_ZERO / 2)
    for end in (e.graph.ranges.low[at], e.graph.ranges.high[at]) if not c.variable.domain.integer else ():
        apart &= (np.abs(found.x - end) > 1e-6 * (high - low)) | (floor < LOG_ZERO / 2)  # a spike at an end is no mode
    share = np.exp(found.masses[apart] - found.total).sum()
    if share < max(0.01, 10 / (trail.chains * trail.length)):
        return None
    best = np.flatnonzero(apart)[found.masses[apart].argmax()]
    where = f"the conditional of {local.name} has mass near {figure(found.x[best], 3)}, where no chain has been."
    lead = "The support is in pieces" if floor[best] < LOG_ZERO / 2 else "The chains have missed a mode"
    return Finding(f"{lead}: {where}", "Give the side that it is on a node of its own, or sample each side apart")


def short_of_prior(e: Evidence) -> Finding | None:
    """A prediction that is drawn given its children must still be uniform under its own distribution function."""
    graph, trail = e.graph, e.trail
    if not (wanted := e.sampled & graph.forward & ~graph.ranges.integer).any():
        return None
    draws = trail.thinned(graph.unknowns, int(np.clip(1e6 // graph.cells.size, 20, 1000)))
    states = copies(e.states[0], draws[0].size)
    e.blankets.move(states, graph.unknowns, draws.reshape(len(draws), -1))
    for plate in (plate for plate in graph.random if has_tails(plate)):
        for row in spaced(np.flatnonzero(wanted[plate.targets]), 4)[:, None]:
            at, twentieths = plate.targets[row], np.arange(1, 20) / 20
            levels = prior_tails(plate, row, states, states[at])[0].reshape(draws[0].shape)
            gap = np.abs((levels.reshape(-1, 1) <= twentieths).mean(axis=0) - twentieths).max()
            rounded = ((states[at] >= 0) & (states[at] < 1e-300)) | np.isclose(
                states[at], graph.ranges.high[at], 1e-14, 0
            )
            if not rounded.any() and gap > 0.004 + 2.7 / (figures_of(levels).ess_bulk or 1) ** 0.5:
                reason = f"No data bear on {e.names(at)}, yet its draws do not follow its prior."
                return Finding(reason, "Use the blocked scheme, which draws predictions directly")
    return None
