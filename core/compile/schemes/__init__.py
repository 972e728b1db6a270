"""Ways to sweep. Each turns the same derived conditionals into a plan, or says why it cannot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.compile.program import Plan
from core.compile.schemes import blocked, direct, gibbs, metropolis, overrelaxed
from core.derive.conditional import Conditional
from core.errors import InputError, listing, suggestion
from core.model.model import Model


@dataclass(frozen=True)
class Scheme:
    title: str
    summary: str
    plan: Callable[[Model, Sequence[Conditional]], Plan]


SCHEMES = {
    "systematic": Scheme("Systematic scan", "Draw each variable in turn from its conditional.", gibbs.systematic),
    "random": Scheme("Random scan", "Pick the variable to draw at random.", gibbs.random),
    "overrelaxed": Scheme("Overrelaxed", "Jump to the far side of each normal conditional.", overrelaxed.overrelaxed),
    "blocked": Scheme("Blocked", "Draw jointly normal variables together.", blocked.blocked),
    "metropolis": Scheme("Metropolis", "Propose a random step, and accept or reject it.", metropolis.metropolis),
    "direct": Scheme("Direct", "Draw from the joint itself, independently each time.", direct.direct),
}


def plan_for(scheme: str, model: Model, conditionals: Sequence[Conditional]) -> Plan:
    if scheme not in SCHEMES:
        raise InputError(
            f"There is no scheme '{scheme}'.{suggestion(scheme, SCHEMES)} The schemes are {listing(SCHEMES)}."
        )
    try:
        return SCHEMES[scheme].plan(model, conditionals)
    except InputError as error:
        raise InputError(f"The {scheme} scheme does not apply to this model: {error.cause}") from None
