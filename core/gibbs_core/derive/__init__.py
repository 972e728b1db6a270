"""Conditionals, read off the factors that mention each variable."""
