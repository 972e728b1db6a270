"""Figures and pictures of a run, as plain arrays."""
