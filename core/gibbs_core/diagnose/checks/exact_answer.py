"""Comparing the draws with the exact answer, where there is one."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.checks.mixing import MOST_RHAT
from gibbs_core.diagnose.evidence import Evidence, Finding
from gibbs_core.diagnose.figures import FEWEST_DRAWS, Figures
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.model.joint import posterior_unknowns
from gibbs_core.updates.exchange import Exchange
from gibbs_core.updates.forward_backward import ForwardBackward
from gibbs_core.updates.schemes import SCHEMES, plan_for


def misses_exact(e: Evidence) -> Finding | None:
    """Compares shares below each twentieth of the exact distribution, which needs no moment to exist."""
    worst: tuple[float, Finding] | None = None
    bar = math.sqrt(2 * math.log(2e5 * len(e.rows)))
    for quantity, figures in e.rows if e.kept.shape[2] >= FEWEST_DRAWS else ():
        marginal = e.exact.marginal(quantity.variable or 0)
        if marginal is None or figures.undefined:
            continue
        draws = np.sort(e.draws(quantity).ravel())
        if quantity.label is None:
            at = np.minimum(np.searchsorted(marginal.cumulative, np.arange(1, 20) / 20 - 1e-3), len(marginal.cuts) - 1)
            cuts, true = marginal.cuts[at], marginal.cumulative[at]
        else:
            cuts, true = np.zeros(1), np.array([1 - (quantity.exact_mean(e.exact) or 0.0)])
        seen = np.searchsorted(draws, cuts, side="right") / len(draws)
        effective = min(figures.ess or len(draws), len(draws))
        gap = np.abs(seen - true) - bar * np.sqrt(np.abs(true * (1 - true)) / effective) - 0.004 - 4 / effective
        k = int(gap.argmax())
        if gap[k] > 0 and (worst is None or gap[k] > worst[0]):
            worst = gap[k], _describe_miss(e, quantity, figures, cuts[k], true[k], seen[k])
    if worst and e.graph.tables and not SCHEMES[e.settings.scheme].collapsed:
        return Finding(worst[1].reason, "Use the blocked scheme", {"scheme": "blocked"})
    return worst and worst[1]


def _describe_miss(e: Evidence, quantity: Quantity, figures: Figures, cut: float, true: float, seen: float) -> Finding:
    below = seen < true
    true, seen = (true, seen) if below else (1 - true, 1 - seen)
    if quantity.label is None:
        where = f"has {quantity.name} {'up to' if below else 'above'} {figure(cut, 3)}"
    else:
        where = f"is not {quantity.name}" if below else f"is {quantity.name}"
    fact = f"{true:.0%} of the exact distribution {where}, against {seen:.0%} of the draws"
    if seen > true / 5:
        return Finding(f"The draws do not match the exact answer: {fact}.")
    one = e.settings.chains == 1
    looks = (
        f"R-hat is {figures.rhat:.2f}" if figures.rhat and figures.rhat <= MOST_RHAT else "the trace may look settled"
    )
    reason = f"The {'chain is' if one else 'chains are'} stuck in one mode, although {looks}: {fact}."
    return (
        Finding(reason, "Run 4 chains to see it", {"chains": 4})
        if one
        else Finding(reason, "Running longer is unlikely to help")
    )


def in_pieces(e: Evidence) -> Finding | None:
    if e.settings.scheme == "direct" or (count := e.exact.pieces()) == 1:
        return None
    if any(isinstance(update, ForwardBackward | Exchange) for update in plan_for(e.settings.scheme, e.target).updates):
        return None  # it crosses between pieces, and the check of stuck nodes finds any that are left
    names = e.names(posterior_unknowns(e.graph))
    reason = (
        f"The support of {names} is in {count} pieces that share no row or column, so no chain can ever cross "
        "between them. Running longer will not help."
    )
    return Finding(
        reason, "Change the variables, so that one is worked out from the others, or sample each piece apart"
    )
