"""Choosing how to get a target's exact answer."""

from __future__ import annotations

from gibbs_core.derive.blocks import normal_block
from gibbs_core.errors import Progress, unwatched
from gibbs_core.exact.answer import Exact, Unknown
from gibbs_core.exact.integrated import integrated
from gibbs_core.exact.normal import NormalExact
from gibbs_core.exact.summed import SummedExact
from gibbs_core.model.finite import cell_probabilities
from gibbs_core.target.target import Target


def solve(target: Target, progress: Progress = unwatched) -> Exact:
    model = target.model
    if not model.is_density:
        return Unknown()
    if cells := cell_probabilities(model, target.values):
        return SummedExact(target, *cells)
    if block := normal_block(target.conditionals):
        # The second pass, from the first one's mean, takes out the rounding error of a far-off state.
        moments = block.moments(model.at(target.values, target.valid_states[:, 0] * 0))
        moments = moments and block.moments(model.at(target.values, moments[0]))
        return NormalExact(target, *moments) if moments else Unknown(diverges=True)
    return integrated(target, progress) if len(model.variables) <= 2 else Unknown()
