"""Conditionals and blocks for a graphical model, derived once for all the nodes that share a form."""
