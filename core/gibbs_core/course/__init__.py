"""Guided lessons: their files, their scenes, and judging what a student answers and does."""
