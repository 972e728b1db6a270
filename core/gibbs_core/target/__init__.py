"""A model at given parameter values: whether it is a density, and where its mass lies."""
