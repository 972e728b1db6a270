"""One node's derivation, line by line, and the elements of its array that it holds for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, Lookup
from gibbs_core.algebra.expr import ONE, Expr, add, call, factors_of, mul, number, symbol, walk
from gibbs_core.derive.board.facts import IndexedFacts, Rows
from gibbs_core.derive.board.gather import DEFINITIONS, ELEMENTS, NOTHING, Gatherer, unmarked
from gibbs_core.derive.board.indexed import (
    DOTS,
    Over,
    Unwritable,
    V,
    array_and_indices,
    counter,
    element,
    span,
)
from gibbs_core.derive.board.kernel import Formulas, mentions
from gibbs_core.derive.board.scalars import Scalar, Step, as_product, opened
from gibbs_core.derive.board.transcript import Transcript, Written, transcript_of
from gibbs_core.derive.board.vectors import Conjugate, conjugate
from gibbs_core.derive.conditional import Conditional
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import exactly
from gibbs_core.model.variables import Domain, Variable

MOST_FORMS = 30
_SHORT = 45  # parts of a kernel that is worth writing out case by case, though it has no family


@dataclass(frozen=True)
class Marginal:
    """The density of the `other` unknown, once the node has been integrated out, and its family if it has one."""

    other: str
    density: Expr
    named: Conditional | None


@dataclass
class Derivation:
    """`node` is what V stands for. `factors` are those that mention it, by name, and `kernel` has their formulas."""

    node: Expr
    gatherer: Gatherer
    facts: IndexedFacts
    used: set[Written] = field(default_factory=set)
    factors: list[Expr] = field(default_factory=list)
    kernel: list[Over] = field(default_factory=list)
    scalar: Scalar | None = None
    vector: Conjugate | None = None
    values: tuple[float, ...] = ()  # its two values, if it has only two

    @property
    def transcript(self) -> Transcript:
        return self.gatherer.transcript

    @property
    def conditional(self) -> Conditional | None:
        """If it is a scalar with a family."""
        return self.scalar.conditional if self.scalar and self.scalar.conditional.match else None

    @property
    def is_vector(self) -> bool:
        return self.gatherer.vector != V

    @property
    def is_named(self) -> bool:
        return bool(self.conditional or self.vector)

    @cached_property
    def steps(self) -> list[Step]:
        return self.vector.steps if self.vector else self.scalar.steps() if self.scalar else []

    @cached_property
    def odds(self) -> Expr | None:
        return self.scalar.odds(*self.values) if self.scalar and self.values and not self.is_named else None

    def joint(self, most: int) -> list[tuple[Expr, bool]]:
        """Its factors, and whether each mentions the node. Of too many, those that do not are left as dots."""
        every = self.transcript.factors()
        if len(every) <= most:
            return [(named(self, f.over), f in self.used) for f in every]
        return [*((named(self, f.over), True) for f in [f for f in every if f in self.used][:most]), (DOTS, False)]


def derive(
    graph: Graph, address: int, general: bool = False, left_out: Array | None = None, brief: bool = False
) -> Derivation:
    """For the node at an address, or in `general` for any element of its array that is like it.

    If `brief`, a derived node with several definitions keeps its name, even where that hides a family.
    """
    transcript, array = transcript_of(graph), graph.cells.array_at(address)
    place = np.unravel_index(address - array.base, array.shape) if array.shape else ()
    law, axes = _vector_axes(graph, address)
    letters = [*graph.cells.letters.get(array.name, ()), *[""] * len(place)]
    indices = tuple(
        span(ONE, transcript.scribe.size(array.name, axis), whole=True)
        if axis in axes
        else counter(letters[axis])
        if general and array.shape[axis] > 1
        else number(int(k) + 1)
        for axis, k in enumerate(place)
    )
    at = {index.value: np.array([k + 1.0]) for index, k in zip(indices, place, strict=True) if index.op == "sym"}
    marks, found = Lookup(_left_out(graph, graph.apart if left_out is None else left_out)), None
    for effort in range(ELEMENTS if brief else DEFINITIONS, NOTHING + 1):
        gatherer = Gatherer(transcript, array.name, indices, at | {"": np.zeros(1)}, marks, effort)
        with suppress(Unwritable):
            found = _attempt(graph, address, law, gatherer)
            short = sum(over.body.size for over in found.kernel) < _SHORT or not any(
                over.loops for over in found.kernel
            )
            if found.is_named or short or not gatherer.has_split:
                break
    assert found is not None
    return found


def forms(graph: Graph, addresses: Array) -> Iterator[tuple[Derivation, Array]]:
    """A derivation for each form that these elements of one array have, and the elements that have it."""
    array, ranges = graph.cells.array_at(int(addresses[0])), graph.ranges
    in_vectors = np.zeros(len(graph.kind), bool)
    for vector in graph.vectors:
        in_vectors[vector.elements] = True
    for _ in range(MOST_FORMS):
        if not addresses.size:
            return
        first = int(addresses[0])
        derivation = derive(graph, first, general=True)
        gatherer, places = derivation.gatherer, np.unravel_index(addresses - array.base, array.shape or (1,))
        rows: Rows = {i.value: k + 1.0 for i, k in zip(gatherer.indices, places, strict=False) if i.op == "sym"}
        marks = [gatherer.left_out.array, *([] if derivation.is_vector else [ranges.low, ranges.high, ranges.integer])]
        marks.append(in_vectors)
        alike = np.all([mark[addresses] == mark[first] for mark in marks], axis=0)
        for condition, holds in gatherer.decided.items():
            alike &= (gatherer.data.value(condition, rows | {"": addresses}) != 0) == holds
        own, addresses = addresses[alike], addresses[~alike]
        if derivation.is_vector:  # each goes by its first element
            own = own[np.unique([np.zeros(len(own)), *(k[alike] for k in rows.values())], axis=1, return_index=True)[1]]
        yield (derive(graph, first) if len(own) == 1 and rows else derivation), own


def _vector_axes(graph: Graph, address: int) -> tuple[str, list[int]]:
    """The law of a node that is drawn whole, and the axes that it takes up. It must take up all of each."""
    transcript, array = transcript_of(graph), graph.cells.array_at(address)
    own = [s for s in transcript.joint if s.name == array.name]
    statement = own[0] if len(own) == 1 else graph.statement_at(address) if own else None
    for written in transcript.factors_of(statement) if statement in own else ():
        indices = array_and_indices(written.over.body.args[0])[1]
        axes = [axis for axis, index in enumerate(indices) if index.op == "span"]
        known = graph.kind[graph.node_of == graph.node_of[address]]
        if axes and all(indices[axis].value for axis in axes) and np.isin(known, (UNKNOWN, DERIVED)).all():
            return str(written.over.body.value), axes
    return "", []


def _left_out(graph: Graph, marked: Array) -> Array:
    """Also the nodes that are rebuilt from such predictions, and those that dinterval only works out."""
    marked = marked.copy()
    rebuilt = graph.drawn & (graph.kind == DERIVED)
    for s in (s for s in graph.statements if s.random) if rebuilt.any() else ():
        at = graph.cells.arrays[s.name].addresses
        hidden = [p.targets for p in graph.random if p.statement is s and p.law != "term"]
        marked[at] |= rebuilt[at] & all(marked[own].all() for own in hidden)
    return marked


def _attempt(graph: Graph, address: int, law: str, gatherer: Gatherer, whole: bool = False) -> Derivation:
    transcript, name = gatherer.transcript, gatherer.name
    own = np.flatnonzero(graph.node_of == graph.node_of[address]) if law else np.array([address])
    facts = IndexedFacts(transcript.data, transcript.data.summary_at(own))
    found, laws = Derivation(element(symbol(name), gatherer.indices), gatherer, facts), []
    formulas, is_left_out = Formulas(gatherer, facts, whole), bool(gatherer.left_out.array[address])
    for written in sorted(transcript.factors("" if whole else name), key=lambda f: f.statement.name != name):
        try:
            pieces = [unmarked(piece) for piece in gatherer.pieces(written, is_left_out)]
            pieces = [piece for piece in pieces if whole or mentions(piece)]
            parts = pieces
            if pieces and not law and (scalars := formulas.by_elements(written.over)):
                parts = list(map(unmarked, gatherer.pieces(replace(written, over=scalars), is_left_out)))
            kernel = [over for piece in parts for over in formulas.of(piece, written.statement in transcript.sure)]
        except Unwritable:
            if gatherer.effort != NOTHING:
                raise
            pieces = kernel = [Over(Expr("after", (transcript.by_names(written.statement), V)))]
        if pieces:
            found.used.add(written)
            found.factors += [named(found, piece) for piece in pieces]
            found.kernel += kernel
            laws += pieces
    found.factors = list(dict.fromkeys(found.factors))
    if law:
        found.vector = conjugate(law, gatherer, laws, found.kernel)
        return found
    (low, high), integer, _ = facts.own
    variable = graph.declared.get(address) or Variable("", Domain(exactly(low), exactly(high), integer))
    weighted = any(piece.loops or piece.body.op == "law" for piece in laws)
    found.scalar = Scalar(replace(variable, name=V.value), found.kernel, facts, weighted)
    two = variable.domain.values or ((low, high) if integer and high - low == 1 else ())
    found.values = two if len(two) == 2 else ()
    return found


def named(derivation: Derivation, piece: Over) -> Expr:
    """A distribution as p(y | its parents). Any other factor is its formula."""
    body, transcript = piece.body, derivation.transcript
    if body.op == "law" and array_and_indices(_bare(body.args[0]))[0]:
        x = body.args[0]
        args = body.args[1:2] if body.value == "dcat" else body.args[1:]
        parents = [e for arg in args for e in _nodes(arg, transcript, set()) if e != x]
        if body.value == "dcat":  # it has picked its weight by its own value
            parents = [_without(e, x) for e in parents]
        if body.value == "limits":
            return piece.holding(body.args[1]).fold("prod")
        return piece.holding(Expr("p", (x, *dict.fromkeys(parents)))).fold("prod")
    if any(node.op == "law" for node in walk(body)):
        with suppress(Unwritable):
            formulas = Formulas(derivation.gatherer, derivation.facts, whole=True)
            return mul(*(shown(over) for over in formulas.of(piece)))
    return shown(piece)


def shown(over: Over) -> Expr:
    """A product of exponentials is the exponential of a sum."""
    if over.loops and over.body.op == "exp":
        return call("exp", over.holding(over.body.args[0]).summed())
    return over.fold("prod")


def _bare(e: Expr) -> Expr:
    return e.args[0] if e.op == "after" else e


def _nodes(e: Expr, transcript: Transcript, bound: set[str]) -> Iterator[Expr]:
    """The random and derived nodes in it. One that a sum runs over is known by its array."""
    name, indices = array_and_indices(e)
    if name in (V.value, *transcript.random, *transcript.reads):
        yield symbol(name) if e.names & bound else e
        return
    for arg in indices if name else e.args[:1] if e.op == "after" else e.args:
        yield from _nodes(arg, transcript, bound | Over.of(e).counters if e.op == "over" else bound)


def _without(e: Expr, index: Expr) -> Expr:
    name, indices = array_and_indices(e)
    if not any(index in walk(own) for own in indices):
        return e
    return element(symbol(name), [span(ONE, ONE, whole=True) if index in walk(own) else own for own in indices])


def marginal(graph: Graph, derivation: Derivation) -> Marginal | None:
    """Where there is just one other unknown, and the node's family gives its integral."""
    unknowns = graph.unknowns[~derivation.gatherer.left_out.array[graph.unknowns]]
    arrays = [graph.cells.array_at(at) for at in unknowns[:3].tolist()]
    name = derivation.gatherer.name
    others = [array.name for array in arrays if array.name != name]
    if not derivation.conditional or (len(arrays), len(others)) != (2, 1) or any(a.shape or a.hidden for a in arrays):
        return None
    try:
        whole = _attempt(graph, graph.cells.arrays[name].base, "", replace(derivation.gatherer), whole=True)
    except Unwritable:
        return None
    if not whole.scalar or (log := whole.scalar.integral()) is None:
        return None
    below = derivation.transcript.below(others[0])
    density = as_product(add(*(term for term in opened(log) if term.names & below)))
    return Marginal(others[0], density, _family(graph, others[0], density)) if density else None


def _family(graph: Graph, name: str, density: Expr) -> Conditional | None:
    transcript, address = transcript_of(graph), graph.cells.arrays[name].base
    if density.names & transcript.reads.keys():
        return None
    facts = IndexedFacts(transcript.data, transcript.data.summary(name))
    (low, high), integer, _ = facts.own
    variable = graph.declared.get(address) or Variable("", Domain(exactly(low), exactly(high), integer))
    kernel = [Over(factor).substituted({symbol(name): V}) for factor in factors_of(density)]
    found = Scalar(replace(variable, name=V.value), kernel, facts, False).conditional
    return found if found.match else None
