"""Opening and saving work, and keeping it from being lost."""
