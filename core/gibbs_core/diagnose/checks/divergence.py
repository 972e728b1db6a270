"""Paths along the gradient that broke down, where the density bends too sharply for their step."""

from __future__ import annotations

from gibbs_core.diagnose.evidence import Evidence, Finding

_TOO_MANY = 0.05  # of the sweeps


def divergent(e: Evidence) -> Finding | None:
    """Where tuning met many, the nodes' own updates run so often that they reach what the paths cannot."""
    if not e.ends or e.ends.uncovered <= max(10, _TOO_MANY * e.ends.tuned):
        return None
    return Finding(
        f"{_count(e)}, where the density bends too sharply for the tuned step. The draws may miss that region.",
        "Run again with another seed, or with the systematic scheme, which follows no gradient",
    )


def some_diverged(e: Evidence) -> str:
    if not e.ends or not e.ends.diverged:
        return ""
    return f"{_count(e)}, at a sharp bend in the density. The nodes' own updates also run, and need no gradient."


def _count(e: Evidence) -> str:
    assert e.ends is not None
    return f"A gradient step diverged in {e.ends.diverged:,} of the {e.ends.tuned:,} sweeps after tuning"
