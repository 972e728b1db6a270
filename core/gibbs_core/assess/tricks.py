"""The zeros and ones tricks, by which a BUGS model gives a likelihood that has no name.

A Poisson zero with the mean C - log L has the chance L exp(-C), and a Bernoulli one with the chance L / C.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, ZERO, walk
from gibbs_core.model.cells import CONSTANT, DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Plate
from gibbs_core.model.statements import Term

_DEEPEST = 8  # definitions between a trick and its constant or its data
_LARGE = 5.0  # on the log scale, where no density has so large a constant of its own
_TELLING = 10  # a constant this large, or this many zeros with no other count, are not met in real data

# A term, its sign or power, and whether it is in the log of the chance rather than in the chance itself.
_Piece = tuple[Term, int, bool]


@dataclass(frozen=True, eq=False)
class Trick:
    """`offset` is what the constant takes from each log likelihood.

    `data` has, for each array that may be the response, some rows of the trick and the addresses that they read.
    """

    offset: float
    data: list[tuple[Array, Array]]


def trick_of(graph: Graph, plate: Plate) -> Trick | None:
    """None for data that only happen to be all zeros or all ones."""
    law, (x, *args), statement = plate.law, plate.exprs, plate.statement
    if law == "dloglik":
        return Trick(0.0, _data(graph, plate.targets))
    if (law, x) not in (("dpois", ZERO), ("dbern", ONE)) and (law, x, args[1:2]) != ("dbin", ONE, [ONE]):
        return None
    own = graph.cells.array_at(int(plate.targets[0])).addresses
    if np.ptp(graph.cells.value[own[graph.kind[own] == CONSTANT]]):
        return None
    zeros = law == "dpois"
    trick = Trick(_offset(graph, (statement.value.args[0], -1 if zeros else 1, zeros)), _data(graph, plate.targets))
    made = any(s.name == statement.name and not s.random and s.value.op == "number" for s in graph.statements)
    large = trick.offset >= (_TELLING if zeros else math.log(_TELLING))
    logged = zeros and any(node.op in ("log", "lgamma") for node in walk(args[0]))
    return trick if made or large or logged or (trick.data and len(own) >= _TELLING) else None


def _offset(graph: Graph, top: _Piece) -> float:
    """The greatest plain number that lowers the chance, in the first definition that has one.

    Any other, such as log(2π)/2, belongs to the likelihood. So does a small one that is not round, such as π.
    """
    pieces = [top]
    for _ in range(_DEEPEST):
        pieces = [leaf for piece in pieces for leaf in _leaves(graph, *piece)]
        sizes = [
            -sign * (value if in_log else math.log(value))
            for term, sign, in_log in pieces
            if (value := _plain_number(graph, term)) is not None and (in_log or value > 0)
        ]
        sizes = [size for size in sizes if size >= _LARGE or _is_whole(size) or _is_whole(math.exp(min(size, _LARGE)))]
        if max(sizes, default=0) >= 1:
            return max(sizes)
        definitions = ((s, piece) for piece in pieces for s in graph.statements if not s.random)
        pieces = [(s.value, *piece[1:]) for s, piece in definitions if s.name == piece[0].value][:100]
    return 0.0


def _is_whole(x: float) -> bool:
    return math.isclose(x, round(x))


def _leaves(graph: Graph, term: Term, sign: int, in_log: bool) -> Iterator[_Piece]:
    """The terms of a sum, or the factors of a product. A guard such as max(..., 0) is looked through."""
    joins, parts, unary = ("+", "-", "unary -") if in_log else ("*", "/", "unary /")
    name = term.value if term.op == "call" else None
    numbers = [_plain_number(graph, arg) for arg in term.args] if name in ("*", "max", "min") else []
    if name in (joins, parts, unary):
        for k, arg in enumerate(term.args):
            yield from _leaves(graph, arg, -sign if name == unary or (name == parts and k) else sign, in_log)
    elif name == "exp" and not in_log:
        yield from _leaves(graph, term.args[0], sign, True)
    elif numbers.count(None) == 1 and (name != "*" or set(numbers) == {None, -1}):
        yield from _leaves(graph, term.args[numbers.index(None)], -sign if name == "*" else sign, in_log)
    else:
        yield term, sign, in_log


def _plain_number(graph: Graph, term: Term) -> float | None:
    """One that is typed or named, or its negative, a power of it, or its log if that is large."""
    if term.op == "number":
        return float(term.value)
    if term.op == "call":
        match term.value, [_plain_number(graph, arg) for arg in term.args]:
            case "^" | "pow", [float(base), float(exponent)]:
                return float(np.power(base, exponent))
            case "unary -", [float(x)]:
                return -x
            case "log", [float(x)] if x >= 100:
                return math.log(x)
        return None
    array = graph.cells.arrays.get(term.value)
    if not array or (graph.kind[array.addresses] != CONSTANT).any() or np.ptp(graph.cells.value[array.addresses]):
        return None
    return float(graph.cells.value[array.base])


def _data(graph: Graph, targets: Array) -> list[tuple[Array, Array]]:
    """The nearest arrays of data above these nodes. One that only multiplies an unknown is taken for a covariate."""
    cells, rows, nodes = graph.cells, np.arange(len(targets)), targets
    varied = {
        name: array.addresses
        for name, array in cells.arrays.items()
        if len(distinct(cells.value[array.addresses[graph.kind[array.addresses] == CONSTANT]])) > 1
    }
    for _ in range(_DEEPEST):
        owner, nodes = graph.written_up.pairs_from(nodes)
        rows, nodes = np.divmod(distinct(rows[owner] * cells.size + nodes), cells.size)
        read = {name: np.isin(nodes, at) & (graph.kind[nodes] == CONSTANT) for name, at in varied.items()}
        if names := sorted(name for name, marked in read.items() if marked.any()):
            responses = [name for name in names if not _only_multiplies(graph, name)] or names
            return [(rows[read[name]], nodes[read[name]]) for name in responses]
        rows, nodes = rows[graph.kind[nodes] == DERIVED], nodes[graph.kind[nodes] == DERIVED]
    return []


def _only_multiplies(graph: Graph, name: str) -> bool:
    random = {s.name for s in graph.statements if s.random}
    calls = (term for s in graph.statements for term in s.value.walk() if term.op == "call")
    uses = [term for term in calls if any(arg.op == "element" and arg.value == name for arg in term.args)]
    return all(term.value == "*" and any(arg.value in random for arg in term.args) for term in uses)
