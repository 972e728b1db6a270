"""Kernels for graphical models. The source has a loop for each statement, whatever the size of the data."""
