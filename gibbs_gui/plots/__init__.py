"""Pictures of a run. They draw what `core` has worked out."""
