"""Numerical looks at a density: where its mass lies, and its integrals along a line."""
