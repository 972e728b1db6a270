"""Exact answers against the oracle's brute force, which shares no code with them."""

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.exact.solve import MODEST, solve
from gibbs_core.target.target import Target
from gibbs_gui.api.arguments import read_arguments
from tests.oracle.generate import generate
from tests.oracle.quadrature import Unsure, truth


def misses(number):
    """The shares that are wrong. None if either side declines."""
    model = generate(number)
    work, request, _ = read_arguments(model.text, model.data or None, None, None)
    try:
        target = Target(request.applied_to(work).source.read()).recording(tuple(model.watched))
        exact = solve(target, budget=MODEST)
        marginals = {name: m for i, name in enumerate(target.model.names) if (m := exact.marginal(i))}
        shares = [share for share in truth(model) if share.node in marginals] if marginals else []
    except (InputError, Unsure, OverflowError):
        return None
    wrong = []
    for share in shares:
        m = marginals[share.node]
        steps = np.append(0, m.cumulative)[np.searchsorted(m.cuts, share.cut, side="right")]
        found = 0.0 if np.isnan(share.cut) else steps if m.integer else np.interp(share.cut, m.cuts, m.cumulative)
        if abs(found - share.p) > 6 * share.error + 1e-3:
            wrong.append(f"Model {number}: {share} is {share.p:.4f}, not {found:.4f}")
    return wrong if shares else None


def test_generated_models():
    compared = [wrong for wrong in map(misses, [*range(15), 118]) if wrong is not None]
    assert len(compared) >= 6 and not any(compared), compared
