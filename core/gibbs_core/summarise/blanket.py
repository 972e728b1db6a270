"""What one draw needs to know: the Markov blanket, and the factors that make the conditional."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.board.derivation import derive
from gibbs_core.derive.board.lines import Board, table_line
from gibbs_core.derive.formulas import listed_latex
from gibbs_core.derive.local import Local
from gibbs_core.derive.product import table_latex
from gibbs_core.errors import listing
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.recorded import labelled_unknowns
from gibbs_core.target.target import Target


@dataclass(frozen=True)
class Blanket:
    """`centre` and `members` map each array to the label of its elements that take part.

    `entered` has the arrays whose incoming edges matter: the factors' own, and derived ones on the way to them.
    """

    title: str
    centre: Mapping[str, str]
    members: Mapping[str, str]
    entered: Mapping[str, str]
    used: int
    total: int
    product: tuple[str, ...]  # of the factors, in pieces of LaTeX

    @property
    def count(self) -> str:
        return f"{self.used:,} of {self.total:,} factor{'s' * (self.total != 1)}"


def unknowns_of(target: Target) -> tuple[tuple[str, ...], Array]:
    """The name and address of all that has a conditional, whether it is recorded or not."""
    found = labelled_unknowns(target.model.graph)
    return tuple(found), np.array(list(found.values()))


def blanket_of(target: Target, addresses: Array) -> Blanket:
    """Of one node, or of several that are drawn together."""
    graph = target.model.graph
    passing = (graph.kind == DERIVED) & ~graph.drawn
    own = addresses[graph.drawn[addresses]] if graph.drawn[addresses].any() else addresses
    own = np.flatnonzero(np.isin(graph.node_of, graph.node_of[own])) if len(own) > 1 else own
    local = target.local(int(own[0])) if len(own) == 1 else None
    if local or not graph.directed:
        each = [local] if local else [found for at in own.tolist() if (found := target.local(at))]
        factors = local.factors if local else np.unique(np.concatenate([found.factors for found in each]))
        members = local.blanket if local else np.setdiff1d(np.concatenate([found.blanket for found in each]), own)
        above = graph.written_up.reach(factors, through=passing)
    else:
        heads = _heads(graph, own)
        below = _heads(graph, graph.written.reach(own, through=passing) & graph.drawn)
        factors = np.concatenate([heads, _without(below, heads)])
        above = graph.written_up.reach(factors, through=passing)
        members = _without(np.flatnonzero(above & graph.drawn), own)
    centre, others = labels_by_array(graph, own), labels_by_array(graph, members)
    entered = centre | labels_by_array(graph, np.append(factors, np.flatnonzero(above & passing)))
    title = listing(centre.values(), 4)
    product = _product(target, own, local, list(centre.values()))
    return Blanket(title, centre, others, entered, len(factors), len(graph.factor_nodes), product)


def _heads(graph: Graph, chosen: Array) -> Array:
    """The nodes that these are elements of. `np.unique` would hold the interpreter lock, and stall the window."""
    return np.flatnonzero(np.bincount(graph.node_of[chosen]))


def _without(addresses: Array, others: Array) -> Array:
    return addresses[~np.isin(addresses, others, kind="table")]


def labels_by_array(graph: Graph, addresses: Array) -> dict[str, str]:
    found = {}
    for name, array in graph.cells.arrays.items():
        own = addresses[(addresses >= array.base) & (addresses < array.base + np.prod(array.shape))]
        if own.size:
            found[name] = graph.cells.label_many(own)
    return found


def _product(target: Target, own: Array, local: Local | None, centre: list[str]) -> tuple[str, ...]:
    graph = target.model.graph
    if local and target.model.is_table:
        return table_line(local).flowing
    if not np.ptp(graph.node_of[own]):
        return Board(derive(graph, int(own[0]))).factors.flowing
    left = rf"p({listed_latex(centre)} \mid \text{{rest}}) \propto"
    if graph.tables:
        return left, *(table_latex(graph, at) for at, table in graph.tables.items() if np.isin(table.scope, own).any())
    if target.model.is_table:
        return left, r"\text{the table}"
    return left, *Board(derive(graph, int(own[0]))).about(labels_by_array(graph, own))
