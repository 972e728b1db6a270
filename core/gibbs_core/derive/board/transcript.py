"""A model's joint as it is written: factors under product signs, and the definitions that they use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from gibbs_core.algebra.collect import exponent_terms
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    call,
    factors_of,
    is_truth,
    mul,
    number,
    substitute,
    symbol,
    transform,
)
from gibbs_core.algebra.logs import exponentiate
from gibbs_core.derive.board.facts import Data
from gibbs_core.derive.board.fields import INTRINSIC
from gibbs_core.derive.board.indexed import Loops, Over, Unwritable, array_and_indices, function, length
from gibbs_core.derive.board.scribe import Counters, Scribe
from gibbs_core.model.cells import UNDEFINED
from gibbs_core.model.distributions import ALIASES, DISTRIBUTIONS, OBSERVABLE, SIZED
from gibbs_core.model.graph import Graph, once_a_graph
from gibbs_core.model.statements import Statement

_MOST_WRITTEN_IN = 120  # parts of a definition that takes the place of its name
_MOST_ABOVE = 12  # derived nodes that such a definition may rest on


@dataclass(frozen=True, eq=False)
class Written:
    """A factor. The body of one that is a node's distribution is a "law" of the node, its arguments and its limits.

    One that cannot be written out is a "p" of the node and its parents.
    """

    over: Over
    statement: Statement


@dataclass(frozen=True, eq=False)
class Definition:
    """The elements at `indices`, for each pass of the loops, have the value `over.body`."""

    indices: tuple[Expr, ...]
    over: Over

    def may_define(self, indices: Sequence[Expr]) -> bool:
        return not any(a.op == b.op == "num" and a != b for a, b in zip(indices, self.indices, strict=True))

    def at(self, indices: Sequence[Expr]) -> tuple[Expr, Expr]:
        """The condition for an element to be one of these, and then its value."""
        solved: dict[Expr, Expr] = {}
        for name, _ in self.over.loops:
            axis = next((k for k, own in enumerate(self.indices) if name.value not in (own - name).names), None)
            if axis is None or (self.indices[axis] - name).names & self.over.counters - {c.value for c in solved}:
                raise Unwritable
            solved[name] = indices[axis] - substitute(self.indices[axis] - name, solved)
        pairs = ((index, substitute(own, solved)) for index, own in zip(indices, self.indices, strict=True))
        conditions = [call("==", index, own) for index, own in pairs if index != own]
        for name, extent in self.over.loops:
            conditions += between(solved[name], substitute(extent, solved))
        return mul(*conditions), substitute(self.over.body, solved)


def between(e: Expr, extent: Expr) -> list[Expr]:
    return [call(">=", e, extent.args[0]), call("<=", e, extent.args[1])]


@once_a_graph
def transcript_of(graph: Graph) -> Transcript:
    return Transcript(graph)


class Transcript:
    """`reads` has, for each derived name that changes, the names in its definitions."""

    def __init__(self, graph: Graph) -> None:
        self._has_lattice = bool(graph.lattices)
        statements = graph.script() if graph.script else graph.statements
        self.data, self.arrays = Data(graph), graph.cells.arrays
        self.scribe = Scribe(self.data, statements)
        self.random = {name for name, array in self.arrays.items() if graph.drawn[array.addresses].any()}
        self.statements: dict[str, list[Statement]] = {}
        for s in statements:
            if not s.random or (s.value.value in (*OBSERVABLE, "dsum", "sum") and not self.data.is_constant(s.name)):
                self.statements.setdefault(s.name, []).append(s)
        self.definitions, self.is_covered = cache(self._definitions), cache(self._is_covered)
        self.above, self.below, self._reads = cache(self._above), cache(self._below), cache(lambda s: s.reads)
        for name in (name for name in self.statements if name not in self.arrays and name not in self.data.constants):
            with suppress(Unwritable):
                if self.data.decides(value := self.written_in(self.definitions(name)[0].over.body)):
                    self.data.constants[name] = value
        self.reads = {
            name: set().union(*(s.reads for s in own))
            for name, own in self.statements.items()
            if not self.data.is_constant(name)
        }
        self.factors_of = cache(self._factors_of)
        self.joint = [s for s in statements if s.random]
        doubtful = {p.statement for p in graph.random if any(is_truth(f.shown) for f in p.factors)}
        self.sure = set(graph.statements) - doubtful  # the graph has proved their arguments valid
        self.cards: dict[object, tuple[str, ...]] = {}
        self.laws: dict[Statement, set[str]] = {}
        for plate in graph.random:
            self.laws.setdefault(plate.statement, set()).add(plate.law)
        self.fields: dict[Statement, set[tuple[int, int]]] = {}  # each one's rank, and whether it adds up to 0
        for statement, field in ((v.statement, v.field) for v in graph.vectors if v.field):
            self.fields.setdefault(statement, set()).add((field.rank, int(field.centred)))
        self.totals = {p.statement: p.exprs[2] for p in graph.random if p.law == "dcat"}

    def factors(self, name: str = "") -> list[Written]:
        """All of them, or those that may mention a name. Only those are written out."""
        if not name:
            return [f for s in self.joint for f in self.factors_of(s)]
        near = self.below(name)
        own = (s for s in self.joint if s.name in near or not near.isdisjoint(self._reads(s)))
        return [f for s in own for f in self.factors_of(s) if any(e.names & near for e in (f.over.body, *f.over.frame))]

    def _above(self, name: str) -> set[str]:
        """The names that its definitions read, at any remove."""
        found: set[str] = set()
        fresh = {name}
        while fresh := {n for other in fresh for s in self.statements.get(other, ()) for n in self._reads(s)} - found:
            found |= fresh
        return found

    def _below(self, name: str) -> set[str]:
        """The name, and the derived ones that follow from it."""
        return {name, *(other for other in self.reads if name in self.above(other))}

    def _definitions(self, name: str) -> list[Definition]:
        found = []
        for s in self.statements.get(name, ()):
            over, counters = self.scribe.loops(s.loops, {})
            pair = self.scribe.spread(Expr("pair", (self._node(s, counters), self.scribe.expr(s.value, counters))))
            node, value = pair.body.args
            if pair.condition != ONE:
                raise Unwritable
            found.append(Definition(array_and_indices(node)[1], pair.within(over).holding(value)))
        return found

    def _node(self, statement: Statement, counters: Counters) -> Expr:
        return self.scribe.expr(statement.target, {k: v for k, v in counters.items() if k != statement.name})

    def _is_covered(self, name: str) -> bool:
        """Whether its definitions give every element that it has."""
        if name not in self.arrays or name in self.random:
            return name not in self.random
        defined = sum(len(self.data.passes(own.over.loops)[""]) for own in self.definitions(name))
        return bool(defined == (self.data.kind[self.arrays[name].addresses] != UNDEFINED).sum())

    def written_in(self, e: Expr, loops: Loops = ()) -> Expr:
        """With the value of each derived node that changes, and that one short statement defines.

        One that is defined in the same pass of the same `loops` needs no solving for its counters.
        """

        def rule(node: Expr) -> Expr:
            name, indices = array_and_indices(node)
            if len(self.statements.get(name, ())) != 1 or self.data.is_constant(name) or name in self.above(name):
                return node
            if len(self.above(name) & self.statements.keys()) > _MOST_ABOVE:
                return node
            if self._has_lattice and indices and not self.above(name) & self.random:  # a picture that a slider prepares
                return node
            with suppress(Unwritable):
                whole = len(indices) == len(self.arrays[name].shape if name in self.arrays else ())
                if whole and not self.scribe.extents(node) and self.is_covered(name):
                    (own,) = self.definitions(name)
                    beside = own.indices == indices and own.over.loops == loops[: len(own.over.loops)]
                    value = self.written_in(own.over.body if beside else own.at(indices)[1], loops)
                    return value if value.size <= _MOST_WRITTEN_IN else node
            return node

        return transform(e, rule)

    def _factors_of(self, statement: Statement) -> list[Written]:
        try:
            over, counters = self.scribe.loops(statement.loops, {})
            if statement.name in self.arrays:
                parts = [part.within(over) for part in self._law(statement, counters)]
                parts = [] if self.data.number(over.fold("sum")) == 0 else parts
                return [Written(part.holding(self.written_in(part.body, over.loops)), statement) for part in parts]
            whole = Over(self.written_in(self.scribe.expr(statement.value, counters)))
            return [Written(part, statement) for part in self._split(whole)]
        except Unwritable:
            return [Written(Over(self.by_names(statement)), statement)]

    def by_names(self, statement: Statement) -> Expr:
        """p(y | a, b), of whole arrays."""
        read = statement.reads | {name for other in statement.reads for name in self.above(other)}
        parents = (name for name in self.arrays if name in read & self.random and name != statement.name)
        return Expr("p", tuple(map(symbol, (statement.name, *parents))))

    def _law(self, statement: Statement, counters: Counters) -> list[Over]:
        scribe, law = self.scribe, ALIASES.get(statement.value.value, statement.value.value)
        x, args = self._node(statement, counters), [scribe.argument(arg, counters) for arg in statement.value.args]
        if law == "dinterval":
            return self._interval(x, *args)
        if law in ("dcat", "dmulti"):
            weights = args.pop(0)
            least = scribe.spread(weights)
            whole = self.totals.get(statement, x) == ONE or self._is_simplex(weights)
            chosen = scribe.at(weights, [x - 1]) if law == "dcat" else weights
            total = ONE if whole else least.summed()
            signs = least.holding(call(">=", least.body, ZERO)).fold("prod")
            args = [chosen, total, ONE if statement in self.sure or self._is_simplex(weights) else signs, *args]
        if law in SIZED:
            law, args = self._sized(statement, SIZED[law].scalars, args)
        if law in INTRINSIC:
            if len(own := self.fields.get(statement, ())) != 1:
                raise Unwritable
            args = [args[0 if law == "drw1" else 3], *map(number, *own)]
        if law == "dmnorm.vcov":
            law, args[1] = "dmnorm", function("inverse", args[1])
        if law not in DISTRIBUTIONS or law == "dcat":
            return [Over(Expr("law", (x, *args), law))]
        unlimited = (-INFINITY, INFINITY)
        ends = [scribe.argument(end, counters) if end else unlimited[k] for k, end in enumerate(statement.limits)]
        if statement.renormalised or not any(statement.limits):
            return [Over(Expr("law", (x, *args, *ends), law))]
        inside = mul(*(c for c in between(x, Expr("span", tuple(ends))) if c.args[1] not in unlimited))
        return [Over(Expr("law", (x, *args, *unlimited), law)), Over(Expr("law", (x, inside), "limits"))]

    def _sized(self, statement: Statement, scalars: int, args: list[Expr]) -> tuple[str, list[Expr]]:
        """With each element of its vectors as an argument."""
        law, *others = self.laws.get(statement) or ("", "")
        if others:
            raise Unwritable
        offsets = [number(k) for k in range(int(law.split()[1]))]
        return law, [*args[:scalars], *(self.scribe.at(arg, [k]) for arg in args[scalars:] for k in offsets)]

    def _is_simplex(self, weights: Expr) -> bool:
        """Whether it is all of a Dirichlet node."""
        name, indices = array_and_indices(weights)
        own = [s for s in self.joint if s.name == name]
        if len(own) != 1 or name in self.statements or own[0].value.value not in ("ddirch", "ddirich"):
            return False
        theirs = array_and_indices(self._node(own[0], self.scribe.loops(own[0].loops, {})[1]))[1]
        return all(
            a.op == b.op == "span" and a.value and b.value
            for a, b in zip(indices, theirs, strict=False)
            if "span" in (a.op, b.op)
        )

    def _interval(self, x: Expr, t: Expr, cuts: Expr) -> list[Over]:
        count = mul(*map(length, self.scribe.extents(cuts)))
        below, above = (self.scribe.at(cuts, [offset]) for offset in (x - 1, x))
        return [
            Over(Expr("law", (x, call(">", t, below)), "dinterval"), (), call(">", x, ZERO)),
            Over(Expr("law", (x, call("<=", t, above)), "dinterval"), (), call("<", x, count)),
        ]

    def _split(self, whole: Over) -> Iterator[Over]:
        """A formula's factors. A sum in an exponent is a product of exponentials."""
        for factor in factors_of(whole.body):
            base, exponent = factor.args if factor.op == "pow" else (factor, ONE)
            if base.op == "over" and base.value == "prod":
                inner = Over.of(base)
                yield from self._split(inner.holding(inner.body**exponent).within(whole))
            elif factor.op == "exp":
                varying = {name for name in factor.names if name in self.random and not self.data.is_constant(name)}
                for term in exponent_terms(factor.args[0], varying):
                    sums = [f for f in factors_of(term) if f.op == "over" and f.names & varying]
                    if len(sums) == 1 and sums[0].value == "sum":
                        inner = Over.of(sums[0])
                        yield from self._split(inner.holding(call("exp", term / sums[0] * inner.body)).within(whole))
                    else:
                        yield whole.holding(exponentiate(term))
            elif factor != ONE:
                yield whole.holding(factor)
