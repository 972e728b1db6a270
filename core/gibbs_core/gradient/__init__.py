"""The log density of a block of continuous nodes and its gradient, as a kernel's source, and what moves along it.

`objective` turns factors and stored nodes into `stages`, of which most are a `formula`. `coordinates` frees the nodes
of their bounds, `trajectory` is the No-U-Turn sampler, and `metric` and `tuning` fit it to the posterior.
"""
