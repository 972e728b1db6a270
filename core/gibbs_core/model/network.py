"""A Bayesian network: labelled nodes, each with a table of probabilities given its parents."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array, Lookup
from gibbs_core.algebra.expr import INFINITY, Expr, add, call
from gibbs_core.errors import Place
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import UNKNOWN, ZERO_AT
from gibbs_core.model.distributions import TABLE
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Model
from gibbs_core.model.plates import Columns, Plate
from gibbs_core.model.statements import Statement, Term
from gibbs_core.model.structure import NodeTable
from gibbs_core.model.table import as_numbers
from gibbs_core.model.undirected import statement_for
from gibbs_core.model.variables import Factor, labelled_variable, states_observed


@dataclass(frozen=True, eq=False)
class Node:
    """`probabilities` has an axis for each parent, and then one for the node's own states."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    probabilities: Array
    place: Place

    @property
    def statement(self) -> Statement:
        own, *parents = (Term("name", name, (), self.place, name) for name in (self.name, *self.parents))
        text = f"{self.name} ~ {TABLE}({', '.join(self.parents)})"
        return Statement(own, Term("call", TABLE, tuple(parents), self.place), True, (), text)


@dataclass(frozen=True)
class Network:
    nodes: tuple[Node, ...]
    notes: tuple[str, ...] = ()

    def model(self, name: str, text: str = "", evidence: Iterable[tuple[str, str]] = ()) -> Model:
        """The unknowns are one plate and the evidence another, so the code that draws does not grow with them."""
        labelled = tuple(labelled_variable(node.name, node.states, node.place) for node in self.nodes)
        seen = states_observed(labelled, evidence)
        assembly = Assembly(tuple(node.statement for node in self.nodes))
        cells = assembly.cells
        at = {node.name: cells.allocate(node.name, (), hidden=False).base for node in self.nodes}
        for node, variable in zip(self.nodes, labelled, strict=True):
            given = tuple(at[parent] for parent in node.parents)
            assembly.tables[at[node.name]] = NodeTable(at[node.name], given, node.probabilities, variable)
        assembly.drawn.append(np.array(list(at.values())))
        cells.kind[assembly.drawn[0]] = UNKNOWN
        cells.fix(np.array([at[name] for name in seen], int), np.array(list(seen.values())))
        for observed in (False, True):
            if tables := [table for table in assembly.tables.values() if (table.variable.name in seen) == observed]:
                assembly.factorised.append(_plate(assembly, tables, observed))
        return Model(
            name,
            text,
            Graph(assembly),
            definitions=as_numbers(labelled, seen),
            notes=self.notes,
            audit=partial(self.audit, seen),
            labelled=labelled,
            evidence=seen,
        )

    def audit(self, seen: Mapping[str, int], state: Mapping[str, Array], _: Mapping[str, float]) -> str | None:
        known = {name: int(value) for name, value in state.items() if not np.isnan(value)} | dict(seen)
        for node in self.nodes:
            names = (*node.parents, node.name)
            if known.keys() >= set(names) and not node.probabilities[tuple(known[name] for name in names)]:
                return f"{node.name} = {node.states[known[node.name]]} has probability 0 given its parents"
        return None


def _plate(assembly: Assembly, tables: Sequence[NodeTable], observed: bool) -> Plate:
    """The tables lie end to end. A node with fewer parents than the others has the number 0 in their place."""
    columns, targets = Columns(len(tables), assembly.names), np.array([table.node for table in tables])
    sizes = np.array([table.probabilities.size for table in tables])
    steps = [columns.constant(sizes.cumsum() - sizes, "table")]
    for k in range(max(len(table.given) for table in tables)):
        parents = np.array([table.given[k] if k < len(table.given) else ZERO_AT for table in tables])
        strides = np.array([math.prod(table.probabilities.shape[k + 1 :]) for table in tables])
        steps.append(columns.slot(parents, "parent") * columns.constant(strides, "stride"))
    row, x = add(*steps), columns.slot(targets, "node")
    last = columns.constant(np.array([table.probabilities.shape[-1] - 1 for table in tables]), "last state")
    with np.errstate(divide="ignore"):
        log = Expr("cell", (row + x,), Lookup(np.log(np.concatenate([t.probabilities.ravel() for t in tables]))))
    factors = [Factor(call("exp", log), log)]
    if last.names and not observed:
        factors.append(Factor(within := call("<=", x, last), call("log", within)))
    statement = statement_for("a node", tables[0].variable.place or Place(1), random=True)
    return Plate(statement, targets, (x, row, last, -INFINITY, INFINITY), columns, TABLE, tuple(factors))


def rebalanced(row: Array, typed: Sequence[tuple[int, float]]) -> Array:
    """A row with these states' probabilities typed into it, the latest last, that still adds up to 1.

    The others share what is left, in proportion. The earliest of those typed join them if they must.
    """
    held = dict(typed)
    order = list(dict.fromkeys(state for state, _ in reversed(typed)))
    while len(order) > 1 and (len(order) == len(row) or sum(held[state] for state in order) > 1 + 1e-9):
        order.pop()
    if len(row) == 1:
        return np.ones(1)
    new, free = np.zeros(len(row)), np.setdiff1d(np.arange(len(row)), order)
    new[order] = [held[state] for state in order]
    shares = row[free] if row[free].any() else np.ones(len(free))
    new[free] = max(round(1 - new.sum(), 12), 0) * shares / shares.sum()
    new[free] = [float(f"{x:.6g}") for x in new[free]]
    return new
