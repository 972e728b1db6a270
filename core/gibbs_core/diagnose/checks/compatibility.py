"""Conditionals alone may have no joint, however well the chains agree."""

from __future__ import annotations

from gibbs_core.diagnose.evidence import Evidence, Finding
from gibbs_core.target.alone.target import TypedTarget


def no_joint(e: Evidence) -> Finding | None:
    """Or no single one, or none that could be shown."""
    if not isinstance(e.target, TypedTarget) or ((found := e.target.compatibility).compatible and found.unique):
        return None
    if found.witness:
        return Finding(
            found.text, "Where the draws settle depends on the order of the sweep", lasting=True, title="No joint"
        )
    title = {True: "No single joint", False: "No joint", None: "Undecided"}[found.compatible]
    return Finding(found.text, lasting=True, title=title)
