"""The conditional of a network's node: the product of the table entries that mention it."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array, normalised
from gibbs_core.algebra.printing import figure, latex_name
from gibbs_core.derive.formulas import listed_latex
from gibbs_core.derive.local import Local
from gibbs_core.model.graph import Graph

_MOST_STATES, _MOST_ENTRIES = 5, 6


def table_text(graph: Graph, node: int) -> str:
    parents = ", ".join(map(graph.cells.label, graph.tables[node].given))
    return f"p({graph.cells.label(node)} | {parents})" if parents else f"p({graph.cells.label(node)})"


def table_latex(graph: Graph, node: int) -> str:
    own, parents = latex_name(graph.cells.label(node)), [graph.cells.label(at) for at in graph.tables[node].given]
    return rf"p({own} \mid {listed_latex(parents)})" if parents else f"p({own})"


def entries_of(local: Local, state: Array) -> Array:
    """A row for each of its factors, and a column for each of its states."""
    tables = (local.graph.tables[node] for node in local.factors.tolist())
    return np.array(
        [
            table.probabilities[tuple(slice(None) if at == local.address else int(state[at]) for at in table.scope)]
            for table in tables
        ]
    )


def chances_of(entries: Array) -> Array:
    with np.errstate(divide="ignore"):
        return normalised(np.log(entries).sum(axis=0))


def worked_product(local: Local, state: Array) -> list[str]:
    """'yes: 0.8 × 0.99 = 0.792' for its likeliest states, and then the division by their total."""
    graph, entries = local.graph, entries_of(local, state)
    labels, chances, products = graph.tables[local.address].variable.labels, chances_of(entries), entries.prod(axis=0)
    shown = np.sort(np.argsort(-chances, kind="stable")[:_MOST_STATES]).tolist()
    lines = [f"Given {graph.describe(state, local.blanket, 6)}:"] if local.blanket.size else []
    shares = [f"P({labels[k]}) = {figure(chances[k])}" for k in shown] + (["…"] if len(shown) < len(labels) else [])
    if len(entries) == 1:
        return [*lines, *shares]
    for k in shown:
        factors = list(map(figure, entries[:, k].tolist()))
        factors = factors if len(factors) <= _MOST_ENTRIES else [*factors[: _MOST_ENTRIES - 1], "…"]
        lines.append(f"{labels[k]}: {' × '.join(factors)} = {figure(products[k])}")
    return [*lines, f"Divide by their total, {figure(products.sum())}:", ", ".join(shares)]
