"""The engine: read a model, derive its conditionals, compile them, run and summarise."""
