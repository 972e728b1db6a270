"""Answers that need no sampling: closed forms, summation and quadrature."""
