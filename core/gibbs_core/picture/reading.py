"""Expressions for chosen data, ready to be worked out at any states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, add, call, number, substitute, walk
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.model.inline import copied
from gibbs_core.model.plates import Columns, Plate

MOST_TERMS = 60
_MOST_CANDIDATES = 8
_MOST_PARTS = 3000


class Reading:
    """A number for each of `size` places. One that no expression is put at is NaN."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pieces: list[tuple[Array, Columns, Expr]] = []

    def put(self, places: Array, e: Expr, columns: Columns, rows: Array, held: Mapping[str, Array] = {}) -> None:
        """`e` in these rows of its columns, with other values for the `held` symbols."""
        own = columns.take(rows, e.names - held.keys())
        own.data |= {name: np.broadcast_to(values, len(rows)) for name, values in held.items()}
        self._pieces.append((places, own, e))

    @property
    def needs(self) -> Array:
        read = (addresses.ravel() for _, columns, e in self._pieces for _, addresses in columns.leaves([e]))
        return np.concatenate([np.zeros(0, np.intp), *read])

    def __call__(self, states: Array) -> Array:
        """`states` is shaped (cell, state), and the result (place, state)."""
        result = np.full((self.size, states.shape[1]), np.nan)
        for places, columns, e in self._pieces:
            result[places] = columns.evaluate([e], states)[0]
        return result


def varying(columns: Columns, exprs: Iterable[Expr]) -> dict[str, Array]:
    """The columns that these read, and that differ from row to row."""
    used = frozenset().union(*(e.names for e in exprs))
    return {name: c for name, c in (columns.slots | columns.data).items() if name in used and (c != c[0]).any()}


def alike(keys: Iterable[Array], size: int) -> tuple[Array, Array]:
    """The first row of each set that agrees in all these columns, and the set that each row is in."""
    sets = np.zeros(size, np.intp)
    for key in keys:
        if sets.max() < size - 1:
            sets = np.unique(sets * size + np.unique(key, return_inverse=True)[1], return_inverse=True)[1]
    return np.unique(sets, return_index=True)[1], sets


def written_out(graph: Graph, columns: Columns, exprs: Iterable[Expr]) -> tuple[Expr, ...]:
    """With the formulas of the stored nodes that each row has of its own, so that their covariates show.

    It adds to `columns`. A recursion is left as it is, since its rows do not all come from one formula.
    """
    exprs, seen = tuple(exprs), set[int]()
    while True:
        nodes = dict.fromkeys(node for e in exprs for node in walk(e))
        units = {node: _unit_of(graph, columns, node) for node in nodes}
        found = {node: _formula(graph, columns, node, k) for node, k in units.items() if k >= 0 and k not in seen}
        found |= {node: _cases(graph, columns, node) for node in nodes if node.op == "pick"}
        seen.update(units.values())
        longer = tuple(substitute(e, {node: value for node, value in found.items() if value}) for e in exprs)
        if longer == exprs or sum(e.size for e in longer) > _MOST_PARTS:
            return exprs
        exprs = longer


def column(graph: Graph, columns: Columns, addresses: Array) -> Expr:
    cells = graph.cells
    if (cells.kind[addresses] == CONSTANT).all():
        return columns.constant(cells.value[addresses], cells.label_many(addresses))
    return columns.slot(addresses, cells.label_many(addresses))


def _unit_of(graph: Graph, columns: Columns, node: Expr) -> int:
    addresses = columns.slots.get(node.value) if node.op == "sym" else None
    if addresses is None or not np.ptp(addresses) or np.ptp(graph.unit_of[addresses]):
        return -1
    return int(graph.unit_of[addresses[0]])


def _formula(graph: Graph, columns: Columns, node: Expr, k: int) -> Expr | None:
    unit, rows = graph.units[k], graph.row_of[columns.slots[node.value]]
    if isinstance(unit, Plate):
        if any((graph.unit_of[addresses] == k).any() for addresses in unit.columns.slots.values()):
            return None
        return substitute(unit.exprs[0], copied(unit.columns.take(rows), columns))
    lengths = np.diff(unit.starts)[rows]
    if unit.op != "sum" or unit.weights is None or np.ptp(lengths) or lengths[0] > MOST_TERMS:
        return None
    items = (unit.starts[rows] + j for j in range(lengths[0]))
    return add(*(column(graph, columns, unit.inputs[j]) * column(graph, columns, unit.weights[j]) for j in items))


def _cases(graph: Graph, columns: Columns, pick: Expr) -> Expr | None:
    """`mu[i, z[i]]`, as a term for each value of the index."""
    if not pick.args[1].names or len(pick.args) != 3 or pick.value[1][0][1] > _MOST_CANDIDATES:
        return None
    candidates = enumerate(columns.candidates(pick).T, 1)
    return add(*(call("==", pick.args[2], number(k)) * column(graph, columns, each) for k, each in candidates))
