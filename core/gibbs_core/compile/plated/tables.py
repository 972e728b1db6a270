"""A plate's columns, as source that reads one row of them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, call, hoist, transform
from gibbs_core.compile.writer import Writer
from gibbs_core.model.plates import STATE, Columns


def places_of(w: Writer, columns: Columns, row: str) -> dict[str, str | Callable[[], str]]:
    """A column reaches the constants only if it is read."""
    places: dict[str, str | Callable[[], str]] = {STATE.value: "s"}
    for name, addresses in columns.slots.items():
        places[name] = cache(partial(_node, w, addresses, row))
    for name, values in columns.data.items():
        places[name] = cache(partial(datum, w, values, row))
    return places


def _node(w: Writer, addresses: Array, row: str) -> str:
    return f"s[{entry(w, addresses, row)}]"


def entry(w: Writer, addresses: Array, row: str) -> str:
    """Addresses that are all the same, or consecutive, need no table, and let the loop vectorise."""
    steps = np.diff(addresses)
    if not steps.any():
        return w.integer(int(addresses[0]))
    if (steps == 1).all():
        return f"{w.integer(int(addresses[0]))} + {row}"
    return f"a[{w.addresses(addresses)} + {row}]"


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
