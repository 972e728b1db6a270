"""Colouring the elements of an array so that no two of one colour share a factor."""

from __future__ import annotations

import itertools

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.nodes import Nodes
from gibbs_core.model.graph import Graph


def neighbour_pairs(graph: Graph, nodes: Nodes) -> Array:
    """Places among the nodes of each two that share a factor, shaped (2, pair)."""
    place, pairs = np.full(graph.cells.size, -1), [np.zeros((2, 0), np.int64)]
    place[nodes.addresses] = np.arange(len(nodes.addresses))
    for plate in dict.fromkeys(children.plate for children in nodes.children):
        read = [place[column] for _, addresses in plate.columns.leaves(plate.exprs) for column in addresses.T]
        for one, other in itertools.combinations([column for column in read if column.max() >= 0], 2):
            linked = (one >= 0) & (other >= 0) & (one != other)
            pairs.append(np.array([one[linked], other[linked]]))
    return np.hstack(pairs)


def colouring(indices: Array, pairs: Array) -> Array:
    """From the nodes' indices, shaped (axis, node). Colours count from 0.

    It starts from a checkerboard, or from tiles of 2 × 2 where diagonals count. Of two neighbours that then clash, as
    across the seam of a torus of odd size, one moves to a new colour.
    """
    patterns = indices.sum(axis=0) % 2, 2 ** np.arange(len(indices))[::-1] @ (indices % 2)
    colours = min(patterns, key=lambda pattern: int((pattern[pairs[0]] == pattern[pairs[1]]).sum()))
    count, rank = colours.max() + 1, np.random.default_rng(0).permutation(len(colours))
    while (pairs := pairs[:, colours[pairs[0]] == colours[pairs[1]]]).size:
        colours[np.where(rank[pairs[0]] < rank[pairs[1]], *pairs)] += count
    return np.asarray(np.cumsum(np.bincount(colours) > 0)[colours] - 1)
