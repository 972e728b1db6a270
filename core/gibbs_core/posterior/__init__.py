"""The posterior of one quantity: its draws, the prior behind it, and the mean of its conditionals."""
