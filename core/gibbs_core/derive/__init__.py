"""Conditionals and blocks, read off the factors, once for all the nodes that share a form."""
