"""Label switching: chains that disagree only in how components are numbered, or in a sign."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.evidence import Evidence, Finding, spaced

_MOST_NODES, _MOST_PARTS = 2000, 20
_APART, _ALIKE = 3.0, 1.5  # in standard deviations
# For nodes with distributions, and for declared variables.
_ORDERING = "with sort() or with limits such as T(mu[1], )", "with a factor such as (mu[1] < mu[2])"
_POSITIVE = "as with T(0, )", "with a range such as (0, inf)"


def label_switching(e: Evidence) -> Finding | None:
    """For a run that has failed. Parts of chains are compared, since a chain may switch now and then."""
    graph = e.graph
    at = spaced(np.flatnonzero(e.sampled & ~graph.ranges.integer & ~graph.forward), _MOST_NODES)
    draws = e.trail.thinned(at, 300)
    if graph.is_formula or e.relabelled or not at.size or draws.shape[2] < 30:
        return None
    parts = np.concatenate(np.array_split(draws[:, :, : draws.shape[2] // 3 * 3], 3, axis=2), axis=1)
    lower, middle, upper = np.quantile(parts, [0.16, 0.5, 0.84], axis=2)
    spread = (upper - lower) / 2
    arrays = [graph.cells.array_at(one) for one in at.tolist()]
    # Components may also be scalars with the same prior, such as mu1 and mu2.
    kinds = np.array([array.name if array.shape else e.prior(array.base)[0] for array in arrays])
    votes: dict[bool, list[Array]] = {True: [], False: []}
    pairs = list(combinations(spaced(np.arange(parts.shape[1]), _MOST_PARTS).tolist(), 2))
    for a, b in pairs:
        sd = np.maximum(spread[:, a], spread[:, b])
        split = np.abs(middle[:, a] - middle[:, b]) > _APART * sd
        for kind in np.unique(kinds[split]):
            own = np.flatnonzero(split & (kinds == kind))
            first, second = middle[own, a], middle[own, b]
            if (np.abs(first + second) < _ALIKE * sd[own]).all() and not _permuted(first, second, sd[own]):
                votes[False].append(own)
            elif _permuted(first, second, sd[own]):
                votes[True].append(own)
    swapped = len(votes[True]) >= len(votes[False]) / 3
    if len(votes[swapped]) < 2:
        return None
    names = e.names(at[np.unique(np.concatenate(votes[swapped]))])
    if swapped:
        return Finding(
            f"This is label switching: the chains find the same values for {names}, in different orders.",
            f"Put the components in order, {_ORDERING[bool(graph.declared)]}, or record only what does not depend on "
            "their labels",
        )
    reason = f"This is label switching: the chains find the same sizes for {names}, with opposite signs."
    return Finding(reason, sign_remedy(e))


def sign_remedy(e: Evidence) -> str:
    how = _POSITIVE[bool(e.graph.declared)]
    return f"Fix the sign of one of them, {how}, or record only what does not depend on it"


def _permuted(first: Array, second: Array, sd: Array) -> bool:
    return len(first) > 1 and bool((np.abs(np.sort(first) - np.sort(second)) < _ALIKE * sd[np.argsort(first)]).all())
