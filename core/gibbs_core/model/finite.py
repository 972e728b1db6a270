"""Every state of a joint that has finitely many."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.algebra.expr import INFINITY
from gibbs_core.model.model import Model

MOST_CELLS = 2_000_000


def is_finite(model: Model) -> bool:
    domains = [variable.domain for variable in model.variables]
    return all(d.integer and d.low != -INFINITY and d.high != INFINITY for d in domains)


def cell_probabilities(model: Model, values: Values) -> tuple[list[Array], Array] | None:
    """Each variable's values, and the probability of each combination. None if there are too many."""
    ends = [variable.domain.ends(values) for variable in model.variables]
    if not is_finite(model) or len(ends) > 30 or math.prod(high - low + 1 for low, high in ends) > MOST_CELLS:
        return None
    axes = [np.arange(low, high + 1) for low, high in ends]
    logs = model.log_density(values, np.meshgrid(*axes, indexing="ij", sparse=True))
    weights = np.nan_to_num(np.exp(logs - np.nanmax(logs)))
    return axes, weights / weights.sum()
