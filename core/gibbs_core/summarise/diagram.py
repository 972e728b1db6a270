"""A model as a picture: a node for each name, and a plate for each loop."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import name_parts
from gibbs_core.errors import InputError
from gibbs_core.model.cells import CONSTANT, DERIVED, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.statements import Statement, Term
from gibbs_core.summarise.layout import RADIUS, Box, Edge, Nest, bend_of, in_a_ring, in_layers
from gibbs_core.target.target import Target

MOST_NODES = 80
MOST_LETTERS = 14


@dataclass(frozen=True)
class Node:
    """`kind` is unknown, observed, partly observed, derived or constant. `addresses` are those that can be drawn."""

    name: str
    label: str
    kind: str
    addresses: Array

    @property
    def width(self) -> float:
        stem, subscript = name_parts(self.label)
        return max(2 * RADIUS, 0.17 + 0.105 * min(len(stem), MOST_LETTERS) + 0.06 * min(len(subscript), MOST_LETTERS))


@dataclass(frozen=True)
class Diagram:
    """`edges` gives each edge's control point. They are `directed` unless the model is only a joint."""

    nodes: tuple[Node, ...]
    points: Array
    edges: dict[Edge, Array]
    plates: tuple[tuple[str, Box], ...]
    directed: bool

    @property
    def bounds(self) -> Box:
        halves = np.array([[node.width / 2, RADIUS] for node in self.nodes])
        boxes = [np.reshape(box, (2, 2)) for _, box in self.plates]
        corners = np.vstack([self.points - halves, self.points + halves, *boxes, *self.edges.values()])
        return (*(corners.min(axis=0) - 0.15), *(corners.max(axis=0) + 0.15))


def diagram_of(target: Target) -> Diagram:
    graph = target.model.graph
    if not graph.is_formula:
        return _of_graph(graph) if graph.directed else _of_plates(graph)
    _check_size(len(graph.declared))
    nodes = tuple(Node(v.name, v.name, "unknown", np.array([at])) for at, v in graph.declared.items())
    points, number = in_a_ring(len(nodes)), {node.name: i for i, node in enumerate(nodes)}
    cliques = [sorted(number[name] for name in f.log.names & number.keys()) for f in graph.undirected.values()]
    pairs = sorted({pair for clique in cliques for pair in itertools.combinations(clique, 2)})
    return Diagram(nodes, points, {edge: points[list(edge)].mean(axis=0) for edge in pairs}, (), False)


def _of_plates(graph: Graph) -> Diagram:
    """A node for each array, joined to those that it shares a factor with. The data come last."""
    cells, cliques = graph.cells, []
    for plate in graph.random:
        read = [at.ravel() for _, at in plate.columns.leaves(plate.exprs)] + list(plate.columns.sources.values())
        read = [at for part in read for at in (part[:1], graph.ancestry.above(part[:1])[1])]
        cliques.append({cells.array_at(at) for at in np.concatenate([plate.targets[:1], *read]).tolist()})
    data = (a for a in cells.arrays.values() if graph.kind[a.base] == CONSTANT and any(a in c for c in cliques))
    arrays = [*graph.declared.arrays, *(array for array in data if array.shape or graph.drawn[array.base])]
    _check_size(len(arrays))
    nests: list[Nest] = [
        tuple(f"{i} in 1..{n}" for i, n in zip("ijklmnopqrstuvwx", a.shape, strict=False)) for a in arrays
    ]
    nodes = tuple(
        Node(a.name, cells.label_many(a.addresses), _kind(graph, a.addresses), _unknowns(graph, a.addresses))
        for a in arrays
    )
    pairs = (itertools.combinations([k for k, a in enumerate(arrays) if a in clique], 2) for clique in cliques)
    edges = {(a, b) for each in pairs for a, b in each if nodes[a].kind == "unknown"}
    return _layered(nodes, sorted(edges), nests, directed=False)


def _check_size(count: int) -> None:
    if count > MOST_NODES:
        raise InputError(f"This model has {count:,} names. A graph of more than {MOST_NODES} could not be read.")


def _of_graph(graph: Graph) -> Diagram:
    """Constants are drawn only where they vary along a plate, as covariates do."""
    arrays = graph.cells.arrays
    kinds = {name: _kind(graph, array.addresses) for name, array in arrays.items()}
    statements = [s for s in graph.statements if kinds.get(s.name, "constant") != "constant"]
    written = {s.name: (s.target.text, _nest(s)) for s in sorted(statements, key=lambda s: len(s.loops))}
    for statement in statements:
        counters = [counter for counter, _ in statement.loops]
        for term in (part for whole in _inputs(statement) for part in whole.walk()):
            used = [k for k, counter in enumerate(counters) if counter in term.names]
            if term.op == "element" and used and kinds.get(term.value) == "constant":
                written.setdefault(term.value, (term.text, _nest(statement)[: used[-1] + 1]))
    _check_size(len(written))
    number = {name: i for i, name in enumerate(written)}
    nodes = tuple(
        Node(name, _label(name, text), kinds[name], _unknowns(graph, arrays[name].addresses))
        for name, (text, _) in written.items()
    )
    edges = sorted(
        {
            (number[name], number[s.name])
            for s in statements
            for term in _inputs(s)
            for name in (term.names & s.reads & number.keys())
        }
    )
    return _layered(nodes, edges, [nest for _, nest in written.values()], directed=True)


def _layered(nodes: tuple[Node, ...], edges: list[Edge], nests: list[Nest], directed: bool) -> Diagram:
    captions = {nest[:k]: 0.075 * len(str(nest[k - 1])) for nest in nests for k in range(1, len(nest) + 1)}
    points, boxes = in_layers(edges, nests, [node.width for node in nodes], captions)
    plates = tuple((str(nest[-1]), box) for nest, box in boxes.items())
    return Diagram(nodes, points, {edge: bend_of(edge, points) for edge in edges}, plates, directed)


def _inputs(statement: Statement) -> list[Term]:
    return [statement.value, *filter(None, statement.limits)]


def _nest(statement: Statement) -> Nest:
    return tuple(f"{counter} in {span.text}"[:32] for counter, span in statement.loops)


def _label(name: str, text: str) -> str:
    """With its indices if they are simple."""
    indices = text.replace(" ", "").partition("[")[2][:-1].split(",")
    simple = [index if index.isidentifier() else "·" for index in indices]
    return f"{name}[{','.join(simple)}]" if set(simple) != {"·"} else name


def _unknowns(graph: Graph, addresses: Array) -> Array:
    return addresses[graph.drawn[addresses] & np.isin(graph.kind[addresses], (UNKNOWN, DERIVED))]


def _kind(graph: Graph, addresses: Array) -> str:
    seen = (graph.drawn[addresses] & (graph.kind[addresses] == CONSTANT)).any()
    if _unknowns(graph, addresses).size:
        return "partly observed" if seen else "unknown"
    return "observed" if seen else "derived" if (graph.kind[addresses] == DERIVED).any() else "constant"
