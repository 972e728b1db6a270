"""Functions that generated sweeps call. Only the compiler process imports these."""
