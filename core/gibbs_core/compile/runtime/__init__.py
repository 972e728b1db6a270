"""What generated source calls. Importing a module makes its native functions known by name."""

from gibbs_core.compile.runtime import draws, maths, matrices, sweeps, truncated, wide

__all__ = ["draws", "maths", "matrices", "sweeps", "truncated", "wide"]
