"""Conditionals alone: sampling from them as they were typed, and deciding whether any joint has them."""
