"""Expressions: building, rewriting, evaluating and printing them."""
