"""The verdict's checks, one kind to a file. `nearby` and `propagation` are their tools."""
