"""Which rows of a plate are alike, as far as one expression can tell."""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, substitute, symbol, walk
from gibbs_core.emit.writer import UNBOUNDED
from gibbs_core.model.plates import Columns


class Alike:
    """Value numbering across rows. Kinds of row are numbered in the order in which they first appear."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._known: dict[frozenset[str], tuple[Array, Array]] = {}

    def __call__(self, names: Set[str]) -> tuple[Array, Array]:
        """The first row of each kind, and each row's kind."""
        tables = self.columns.slots | self.columns.data
        key = frozenset(names & tables.keys())
        if key not in self._known:
            if len(key) > 1:
                parts = sorted((self({name}) for name in key), key=lambda part: -len(part[0]))
                first, kinds = parts[0]
                for others, theirs in parts[1:]:
                    if len(first) < self.columns.size and len(others) > 1:
                        first, kinds = _numbered(kinds * len(others) + theirs)
                self._known[key] = first, kinds
            else:
                self._known[key] = _numbered(tables[min(key)] if key else np.zeros(self.columns.size))
        return self._known[key]

    def count(self, names: Set[str]) -> int:
        return len(self(names)[0])


def _numbered(column: Array) -> tuple[Array, Array]:
    if (column == column[0]).all():
        return np.zeros(1, np.int64), np.zeros(len(column), np.int64)
    _, first, kinds = np.unique(column, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[kinds]


def in_standard_names(e: Expr, columns: Columns, moving: Set[str]) -> tuple[Expr, Columns]:
    """With its variables named by their order and kind, so that the same form in two plates is one expression."""
    own, renamed = Columns(columns.size, columns.names), dict[Expr, Expr]()
    for node in walk(e):
        for kind, source, table in (("slot", columns.slots, own.slots), ("datum", columns.data, own.data)):
            if node.op == "sym" and node.value in source:
                prefix = UNBOUNDED if node.value.startswith(UNBOUNDED) else ""
                name = f"{prefix} {'moving' if node.value in moving else kind} {len(renamed)}"
                renamed[node], table[name] = symbol(name), source[node.value]
    return substitute(e, renamed), own


def stacked(parts: list[Columns]) -> Columns:
    """The rows of several plates that have the same names."""
    slots = {name: np.concatenate([part.slots[name] for part in parts]) for name in parts[0].slots}
    data = {name: np.concatenate([part.data[name] for part in parts]) for name in parts[0].data}
    return Columns(sum(part.size for part in parts), parts[0].names, slots, data)
