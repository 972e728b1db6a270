"""A plate's columns, as source that reads one row of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, call, hoist, transform
from gibbs_core.emit.writer import Writer, excess_of
from gibbs_core.model.cells import ONE_AT
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import STATE, Columns, Plate


def places_of(w: Writer, columns: Columns, row: str) -> dict[str, str | Callable[[], str]]:
    """A column reaches the constants only if it is read."""
    places: dict[str, str | Callable[[], str]] = {STATE.value: "s"}
    for name, addresses in columns.slots.items():
        if addresses.size and addresses[0] not in w.graph.parameters:  # what those alone decide is a constant
            places |= node_places(w, name, addresses, row)
            if addresses.max() < w.graph.cells.size and w.graph.undefinable[addresses].any():
                w.undefinable.add(name)
    for name, values in columns.data.items():
        places[name] = cache(partial(datum, w, values, row))
    return places


def node_places(w: Writer, name: str, addresses: Array, row: str) -> dict[str, Callable[[], str]]:
    cells = {excess_of(name, k): spike.cells[addresses] for k, spike in enumerate(w.spikes)}
    cells = {name: addresses} | {key: own for key, own in cells.items() if (own != ONE_AT).any()}
    return {key: cache(partial(cell, w, own, row)) for key, own in cells.items()}


def cell(w: Writer, addresses: Array, row: str) -> str:
    return f"s[{entry(w, addresses, row)}]"


def entry(w: Writer, addresses: Array, row: str) -> str:
    """Addresses that are all the same, or consecutive, need no table, and let the loop vectorise."""
    steps = np.diff(addresses)
    if not steps.any():
        return str(addresses[0]) if addresses[0] < first_array(w.graph) else w.integer(int(addresses[0]))
    if (steps == 1).all():
        return f"{w.integer(int(addresses[0]))} + {row}"
    return f"a[{w.addresses(addresses)} + {row}]"


def stretch(w: Writer, starts: Array, k: str) -> str:
    """Where the items of row k begin and end."""
    at = w.addresses(starts)
    return f"a[{at} + {k}], a[{at} + {k} + 1]"


def each_row(w: Writer, plate: Plate, vectorised: bool = False) -> AbstractContextManager[None]:
    """A loop over j, in which the plate's expressions have their values."""
    size = len(plate.targets)
    return w.loop(f"for j in range({w.integer(size)})", places_of(w, plate.columns, "j"), size if vectorised else 0)


def first_array(graph: Graph) -> int:
    """Addresses below this do not depend on the size of the data, so they can stand in the source."""
    return min((array.base for array in graph.cells.arrays.values() if array.shape), default=graph.cells.size)


def datum(w: Writer, values: Array, row: str) -> str:
    return f"p[{w.array(lambda _: values)} + {row}]"


def precomputed(e: Expr, columns: Columns) -> Expr:
    """Each part that only the data decides becomes a column of its own. Powers become exponentials, to share logs."""

    def in_logs(node: Expr) -> Expr:
        base, exponent = node.args if node.op == "pow" else (node, node)
        positive = (
            node.op == "pow" and exponent.names and base.value in columns.data and (columns.data[base.value] >= 0).all()
        )
        return call("exp", exponent * call("log", base)) if positive else node

    def column(part: Expr) -> Expr:
        values = columns.evaluate([part], np.zeros(0))[0]
        return columns.constant(values, "") if np.isfinite(values).all() else part

    e = transform(e, in_logs)
    return hoist(e, e.names - columns.data.keys(), column)
