"""Hashes by which rows that must have the same value are found, so that each is worked out once."""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import CONSTANT, items_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns, Plate


def hashed(*columns: Array | int) -> Array:
    """64 bits for each row, by SplitMix64. A sum of them stands for a collection in any order."""
    z = np.ones(1, np.uint64)
    for column in map(np.atleast_1d, columns):
        bits = (column + 0.0).view(np.uint64) if column.dtype == float else column.astype(np.uint64)
        z = (z ^ bits) + np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        z ^= z >> np.uint64(31)
    return z


def summed(owners: Array, hashes: Array, count: int) -> Array:
    totals = np.zeros(count, np.uint64)
    np.add.at(totals, owners, hashes)
    return totals


def alike(hashes: Array) -> tuple[Array, Array]:
    """The first row of each kind, in the order of the rows, and each row's kind."""
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[kinds]


def row_hashes(columns: Columns, names: Set[str], nodes: Array) -> Array:
    read = [nodes[at] for name, at in columns.slots.items() if name in names]
    read += [values for name, values in columns.data.items() if name in names]
    return hashed(np.zeros(columns.size), *read)


def node_hashes(graph: Graph) -> Array:
    """Stored nodes are alike if one formula makes them from like nodes, as it does for `phi[i, t] <- s[t]`."""
    size = graph.cells.size
    nodes = np.where(graph.kind == CONSTANT, hashed(0, graph.cells.value[:size]), hashed(1, np.arange(size)))
    for unit, rows in graph.live_schedule():
        number = 2 + graph.unit_of[unit.targets[0]]
        if isinstance(unit, Plate):
            nodes[unit.targets[rows]] = hashed(number, row_hashes(unit.columns.take(rows), unit.exprs[0].names, nodes))
        else:
            owner, items = items_of(unit.starts, rows)
            weights = 0 if unit.weights is None else nodes[unit.weights[items]]
            inputs = hashed(items - unit.starts[rows][owner], nodes[unit.inputs[items]], weights)
            outputs = np.arange(unit.outputs.shape[1])
            nodes[unit.outputs[rows]] = hashed(number, summed(owner, inputs, len(rows))[:, None], outputs)
    return nodes
