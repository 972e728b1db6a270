"""Derivations as a teacher would write them: from the model's own text, with its names, indices and numbers.

The sampler's conditionals are over columns of addresses, which have lost all three. So this package derives each
conditional again, by the same table of families, and the tests check every line of it against the joint.
"""
