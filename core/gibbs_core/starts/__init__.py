"""A first state for each chain."""
