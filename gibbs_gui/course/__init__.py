"""Guided lessons in the window: setting their scenes, watching the student, and the cards that speak."""
