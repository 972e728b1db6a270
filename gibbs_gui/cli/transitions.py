"""`gibbs-gui explain --transitions`."""

from __future__ import annotations

import textwrap
from typing import Any

from gibbs_core.diagnose.transitions import HIDDEN, Transitions
from gibbs_core.errors import InputError, listing
from gibbs_core.target.guesses import with_guesses
from gibbs_core.target.target import Target
from gibbs_gui.cli.output import table

_MOST_PRINTED = 16  # states


def transitions_of(target: Target, guessed: bool, homework: bool) -> dict[str, Any]:
    """Of one systematic sweep, as JSON. If `guessed`, the sweep draws from the user's own conditionals."""
    if homework:
        raise InputError(HIDDEN)
    found = Transitions.of(with_guesses(target) if guessed else target)
    chain = found.sweep()
    return {
        "variables": list(found.variables),
        "order": [found.variables[axis] for axis in found.order],
        "states": [
            {name: found.label(axis, point[axis]) or int(point[axis]) for axis, name in enumerate(found.variables)}
            for point in found.points.tolist()
        ],
        "matrix": chain.matrix.tolist(),
        "second_eigenvalue": chain.rate,
        "stationary": None if chain.stationary is None else chain.stationary.tolist(),
        "joint": None if chain.joint is None else chain.joint.tolist(),
        "closed_classes": [own.tolist() for own in chain.closed_classes],
        "text": chain.finding(),
    }


def transitions_text(found: dict[str, Any]) -> str:
    names = [",".join(map(str, state.values())) for state in found["states"]]
    lead = f"One sweep draws {listing(found['order'], 12)}, in that order. "
    if len(names) > _MOST_PRINTED:
        return textwrap.fill(f"{lead}Add --json for the matrix of its {len(names):,} states. {found['text']}", 100)
    rows = [*zip(names, found["matrix"], strict=True), ("stationary", found["stationary"])]
    rows += [("joint", found["joint"])] if found["joint"] != found["stationary"] else []
    cells = [(name, *(f"{chance:.4f}" if chance else "0" for chance in chances)) for name, chances in rows if chances]
    lead += "Each row gives the chances of going from its state to that of each column."
    matrix = table([(",".join(found["variables"]), *names), *cells])
    return "\n\n".join([textwrap.fill(lead, 100), matrix, textwrap.fill(found["text"], 100)])
