"""Some factors of a joint with no direction, as they would be written: each by itself, or many under a product sign."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, mul, substitute, symbol
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import DECLARED, Plate, exactly

_MOST_APART = 2


@dataclass(frozen=True)
class Product:
    """`labels` says how to show the symbols of `e`. If `many`, it is the general term of a product over elements."""

    e: Expr
    labels: Mapping[str, str]
    many: bool = False


def products(graph: Graph, factors: Array) -> Iterator[Product]:
    """`factors` are the addresses that they are known by. They come in the order of the text."""
    for plate in (plate for plate in graph.random if plate.law != DECLARED):
        rows = np.flatnonzero(np.isin(plate.targets, factors))
        if int(plate.targets[0]) in graph.undirected:
            yield from (Product(plate.factors[0].shown, {}) for _ in rows)
            continue
        shown = mul(*(f.shown for f in plate.factors if f.shown.names - plate.columns.data.keys()))
        if len(rows) > _MOST_APART:
            yield Product(shown, graph.names.labels, many=True)
        else:
            yield from (_row(graph, plate, shown, row) for row in rows.tolist())


def _row(graph: Graph, plate: Plate, shown: Expr, row: int) -> Product:
    columns, cells = plate.columns, graph.cells
    read = {name: int(at[row]) for name, at in (columns.slots | columns.sources).items()}
    labels = {name: cells.label(at) for name, at in read.items() if not cells.array_at(at).hidden}
    numbers = {symbol(name): exactly(values[row]) for name, values in columns.data.items() if name not in labels}
    return Product(substitute(shown, numbers), graph.names.labels | labels)
