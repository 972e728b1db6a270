"""What generated source calls. Importing a module makes its native functions known by name."""

from gibbs_core.compile.runtime import blocks, draws, maths, matrices, sweeps, truncated, unnamed, wide

__all__ = ["blocks", "draws", "maths", "matrices", "sweeps", "truncated", "unnamed", "wide"]
