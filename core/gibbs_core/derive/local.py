"""One node of a graphical model: its blanket, its factors, and its conditional with the numbers of one state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array, sum_of_logs
from gibbs_core.algebra.expr import Expr
from gibbs_core.algebra.printing import LatexPrinter, Piece, TextPrinter, figure
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.ties import NOW, V
from gibbs_core.model.batches import batches, copies
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.plates import STATE, Plate


class _Labelled(TextPrinter):
    labels: Mapping[str, str]

    def symbol(self, name: str) -> Piece:
        return super().symbol(self.labels.get(name, name))


class _LabelledLatex(_Labelled, LatexPrinter):
    pass


@dataclass(frozen=True, eq=False)
class Local:
    graph: Graph
    nodes: Nodes
    k: int

    @property
    def address(self) -> int:
        return int(self.nodes.addresses[self.k])

    @property
    def name(self) -> str:
        return self.graph.cells.label(self.address)

    @cached_property
    def rows(self) -> list[tuple[Plate, Array]]:
        """The factors that mention the node."""
        found = [(c.plate, c.rows[c.starts[self.k] : c.starts[self.k + 1]]) for c in self.nodes.children]
        return [(plate, rows) for plate, rows in found if rows.size]

    @cached_property
    def factors(self) -> Array:
        """Each is known by the node whose distribution it is. The node's own comes first."""
        targets = np.concatenate([[self.address], *(plate.targets[rows] for plate, rows in self.rows)])
        owners = np.flatnonzero(np.bincount(self.graph.node_of[targets]))
        owners = owners[self.graph.kind[owners] != UNKNOWN] if self.graph.declared else owners
        return owners[np.argsort(owners != self.graph.node_of[self.address], kind="stable")]

    @cached_property
    def blanket(self) -> Array:
        """The other random nodes in those factors, observed or not."""
        graph = self.graph
        read = [at.ravel() for plate, rows in self.rows for _, at in plate.take(rows).columns.leaves(plate.exprs)]
        if not (c := self.nodes.conditional).derived and graph.declared:  # a guess reads what it likes
            read = [at.ravel() for _, at in self.nodes.columns.take([self.k]).leaves((*c.logs, c.low, c.high))]
        found = np.zeros(len(graph.kind), bool)
        found[np.concatenate([self.factors, *read])] = True
        found[graph.ancestry.above(np.flatnonzero(found))[1]] = True
        if c.derived or graph.directed:
            found |= graph.written_up.reach(self.factors, through=(graph.kind == DERIVED) & ~graph.drawn)
        found[self.address] = False
        return np.flatnonzero(found & graph.drawn)

    @property
    def blanket_labels(self) -> list[str]:
        """The first few, and the last."""
        return [self.graph.cells.label(at) for at in (*self.blanket[:20], *self.blanket[20:][-1:])]

    @property
    def written(self) -> list[Expr]:
        """Those of its factors that are formulas in their own right."""
        own = self.factors.tolist() if self.nodes.conditional.derived else []
        return [self.graph.undirected[at].shown for at in own if at in self.graph.undirected]

    def values(self, state: Array) -> dict[str, Any]:
        """For the conditional's expressions. Children run down the first axis, and many states along the last."""
        across = (None,) * (state.ndim - 1)
        values: dict[str, Any] = {V.value: state[self.address], NOW.value: state[self.address], STATE.value: state}
        parts: list[tuple[Any, Any]] = [(self.nodes.columns, self.k)]
        for children in self.nodes.children:
            begin, end = children.starts[self.k : self.k + 2]
            parts.append((children.columns, slice(begin, end)))
            values[children.marker.value] = np.ones(end - begin)[(..., *across)]
        for columns, rows in parts:
            values |= {name: state[at[rows]] for name, at in columns.slots.items()}
            values |= {name: column[(rows, *across)] for name, column in columns.data.items()}
        return values

    @np.errstate(all="ignore")
    def log_density(self, state: Array, x: Array) -> Array:
        """From the factors themselves, so that it needs nothing derived."""
        graph, points = self.graph, np.ravel(x)
        if not self.nodes.conditional.derived:
            return np.asarray(self.nodes.conditional.log_density(self.values(state), x))
        schedule = graph.schedule(graph.ancestry.below(np.array([self.address]))[1])
        totals = np.where(self.nodes.conditional.variable.domain.holds(points, self.values(state)), 0.0, -np.inf)
        for batch in batches(len(points), len(state)):
            states = copies(state, len(points[batch]))
            states[self.address] = points[batch]
            run_schedule(schedule, states)
            logs = (graph.log_factors(plate, states, rows).sum(axis=0) for plate, rows in self.rows)
            totals[batch] = sum_of_logs([totals[batch], *logs])
        return totals.reshape(np.shape(x))

    def printer(self, latex: bool = True) -> TextPrinter:
        """For the sampler's own expressions. It names the very nodes that this one reads."""
        cells, printer, columns = self.graph.cells, _LabelledLatex() if latex else _Labelled(), self.nodes.columns
        exact = {name: at[self.k] for name, at in columns.slots.items()}
        visible = {name: cells.label(at) for name, at in exact.items() if not cells.array_at(at).hidden}
        visible |= {name: self._element_label(name) for name in columns.data}
        printer.digits, printer.most_below = 6, 12  # its numbers may have been worked out from others
        printer.labels = self.graph.names.labels | visible | {V.value: self.name}
        return printer

    def _element_label(self, name: str) -> str:
        """Beside theta[3], the data y[i] is y[3] if that is where its value comes from, and else just its value."""
        label, value = self.graph.names.labels[name], self.nodes.columns.data[name][self.k]
        array, own = self.graph.cells.arrays.get(label.partition("[")[0]), self.graph.cells.array_at(self.address)
        if (
            array
            and array.shape == own.shape
            and self.graph.cells.value[at := array.base + self.address - own.base] == value
        ):
            return self.graph.cells.label(at)
        return label if "[" not in label else f"({figure(value)})" if value < 0 else figure(value)


def local_at(graph: Graph, derived: Sequence[Nodes], address: int) -> Local | None:
    found = (Local(graph, nodes, int(k)) for nodes in derived for k in np.flatnonzero(nodes.addresses == address))
    return next(found, None)
