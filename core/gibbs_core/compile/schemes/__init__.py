"""Ways to sweep. Each turns the same derived conditionals into a plan, or says why it cannot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gibbs_core.compile.program import Plan
from gibbs_core.compile.schemes import blocked, direct, scans
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.target.target import Target


@dataclass(frozen=True)
class Scheme:
    title: str
    summary: str
    plan: Callable[[Target], Plan]


SCHEMES = {
    "systematic": Scheme("Systematic scan", "Draw each variable in turn from its conditional.", scans.systematic),
    "random": Scheme("Random scan", "Pick the variable to draw at random.", scans.random),
    "overrelaxed": Scheme("Overrelaxed", "Jump to the far side of each normal conditional.", scans.overrelaxed),
    "blocked": Scheme("Blocked", "Draw linked variables together.", blocked.blocked),
    "metropolis": Scheme("Metropolis", "Propose a random step, and accept or reject it.", scans.metropolis),
    "direct": Scheme("Direct", "Draw from the joint itself, independently each time.", direct.direct),
}


def default_scheme(target: Target) -> str:
    return "systematic" if target.model.is_density else "blocked"


def plan_for(scheme: str, target: Target) -> Plan:
    if scheme not in SCHEMES:
        raise InputError(
            f"There is no scheme '{scheme}'.{suggestion(scheme, SCHEMES)} The schemes are {listing(SCHEMES)}."
        )
    try:
        return SCHEMES[scheme].plan(target)
    except InputError as error:
        raise InputError(f"The {scheme} scheme does not apply to this model: {error.cause}") from None
