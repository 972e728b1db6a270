"""Zeros and near zeros in a network's tables, which hold up a chain that draws one node at a time."""

from __future__ import annotations

import numpy as np

from gibbs_core.derive.buckets import posterior_of
from gibbs_core.diagnose.evidence import Evidence, Finding
from gibbs_core.updates.schemes import SCHEMES

_NEARLY_ZERO = 0.002
_EXPECTED = 50  # visits to a state, by independent draws, from which to have made none is no chance
_LEAST_SHARE = 0.002


def is_independent(e: Evidence) -> bool:
    """Whether each sweep draws a whole network afresh."""
    return bool(e.graph.tables and SCHEMES[e.settings.scheme].collapsed and posterior_of(e.graph))


def is_vouched_for(e: Evidence) -> bool:
    """Whether a network's draws need no search for unseen states, since the exact answer would show any that matter."""
    every = len(e.kept) == len(e.graph.unknowns)
    return is_independent(e) or bool(e.graph.tables and every and all(map(e.exact.marginal, range(len(e.kept)))))


def held_by_zeros(e: Evidence) -> Finding | None:
    """A chain has never been in a state that the exact answer makes likely, and a table nearby says why."""
    if not e.graph.tables or is_independent(e):
        return None
    unseen = []
    for quantity, _ in e.rows:
        share = quantity.exact_mean(e.exact) or 0.0
        likely = share > max(_LEAST_SHARE, _EXPECTED / e.kept.shape[2])
        if likely and (never := int((~quantity.draws(e.target, e.kept).any(axis=1)).sum())):
            unseen.append((never, share, quantity))
    for never, share, quantity in sorted(unseen, key=lambda row: row[:2], reverse=True):
        at = int(e.target.model.recorded[quantity.variable])
        tables = [table for table in e.graph.tables.values() if at in table.scope and table.given]
        tightest = max(tables, key=lambda table: np.mean(table.probabilities < _NEARLY_ZERO), default=None)
        if tightest and (least := tightest.probabilities.min()) < _NEARLY_ZERO:
            chains = e.settings.chains
            some = f"{never} of the {chains} chains are" if never > 1 else "A chain is"
            who = "The chain is" if chains == 1 else "Every chain is" if never == chains else some
            reason = (
                f"{who} stuck, and never reached {quantity.name}, whose exact probability is {share:.3g}. The table of "
                f"{tightest.variable.name} has {'entries near zero' if least else 'zeros'}, so its nodes must change "
                "together."
            )
            if SCHEMES[e.settings.scheme].collapsed:
                return Finding(reason, "Observe fewer nodes, so that the rest can be drawn together")
            return Finding(reason, "Use the blocked scheme", {"scheme": "blocked"}, lasting=not least)
    return None
