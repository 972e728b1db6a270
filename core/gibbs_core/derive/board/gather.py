"""The factors that mention one unknown, with V in its place.

A factor that reads theta[g[i]] becomes a product over the i for which g[i] = k. One that reads x[t] and x[t - 1]
becomes two factors, at t = k and at t = k + 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.evaluate import Lookup
from gibbs_core.algebra.expr import (
    COMPARISONS,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    factors_of,
    mul,
    number,
    substitute,
    transform,
)
from gibbs_core.derive.board.facts import IndexedFacts, Rows, rows_where
from gibbs_core.derive.board.indexed import (
    Loops,
    Over,
    Unwritable,
    V,
    array_and_indices,
    element,
    free_counters,
    negation,
    span,
)
from gibbs_core.derive.board.transcript import Transcript, Written, between
from gibbs_core.model.cells import CONSTANT

# How far to go in writing V in. What is left is shown by its name, and counts as changing with V.
DEFINITIONS, ELEMENTS, NOTHING = range(3)
_MOST_STEPS, _MOST_CASES, _MOST_PARTS, _MOST_DEPTH = 150, 12, 2000, 60


@dataclass
class Gatherer:
    """For the array `name` at `indices`, of which spans are the axes of a vector and the rest are letters or numbers.

    What depends on the letters alone is decided for the element `at`, and listed in `decided`. `left_out` marks the
    predictions that do not count.
    """

    transcript: Transcript
    name: str
    indices: tuple[Expr, ...]
    at: Rows
    left_out: Lookup
    effort: int = DEFINITIONS
    decided: dict[Expr, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.data, self.scribe = self.transcript.data, self.transcript.scribe
        self.below, self.steps = self.transcript.below(self.name), 0
        self.vector = element(V, [index for index in self.indices if index.op == "span"])
        self.assumed: set[Expr] = set()  # the conditions of the products round the sum that is being split
        self.has_shortened = False  # a loop, by leaving out predictions
        self.has_split = False  # by the definitions of a derived node

    def pieces(self, written: Written, is_left_out: bool) -> list[Over]:
        """Of one factor. They may include some that are free of V."""
        over, self.steps = written.over, 0
        if over.body.op == "law" and written.statement.name in self.transcript.arrays:
            x = over.body.args[0]
            name, indices = array_and_indices(x)
            if is_left_out:  # so is all below it
                if name != self.name:
                    return []
                over = over.where(self._same(indices))
            elif self.left_out.array[self.transcript.arrays[name].addresses].any():
                first = self.scribe.at(x, [ZERO] * len(self.scribe.extents(x)))
                own = self.transcript.arrays[name].addresses
                word = "observed" if (self.left_out.array[own] == (self.data.kind[own] > CONSTANT)).all() else "needed"
                over = over.where(Expr("kept", array_and_indices(first)[1], (self.left_out, name, word)))
        found = [piece for start in self.restricted(over, ()) for piece in self.resolved(start, ())]
        if len(found) > _MOST_CASES:
            raise Unwritable
        return found

    def resolved(self, over: Over, outer: Loops) -> Iterator[Over]:
        """Split into cases, until no name in it may be V or follow from V."""
        self.steps += 1
        large = over.body.size > _MOST_PARTS or over.body.depth > _MOST_DEPTH
        if self.steps > _MOST_STEPS or (large and self.effort != NOTHING):
            raise Unwritable
        node = next(filter(None, map(self._pending, (*over.frame, over.body))), None)
        if node is None:
            yield over
            return
        inside = outer + over.loops
        if node.op == "over":
            before, self.assumed = self.assumed, self.assumed | set(factors_of(over.condition))
            parts = [part.fold(node.value) for part in self.resolved(Over.of(node), inside)]
            self.assumed = before
            join = {"sum": add, "prod": mul}.get(node.value)
            value = join(*parts) if join else parts[0] if len(parts) == 1 else Expr("after", (node, V))
            cases = [over.substituted({node: value})]
        else:
            cases = [
                case
                for condition, value in self._cases(node)
                for case in self.restricted(over.substituted({node: value}).where(condition), outer)
            ]
            if len(cases) > 1 and array_and_indices(node)[0] != self.name:
                self.has_split = self.effort == DEFINITIONS
                cases = cases if self.has_split else [over.substituted({node: Expr("after", (node, V))})]
        for case in cases:
            yield from self.resolved(case, outer)

    def _pending(self, e: Expr) -> Expr | None:
        """The innermost such name, or the sum whose counter it reads."""
        if e.op in ("other", "after") or e.names.isdisjoint(self.below):
            return None
        name, indices = array_and_indices(e)
        for arg in indices if name else e.args:
            if found := self._pending(arg):
                return e if e.op == "over" and found.names & Over.of(e).counters else found
        return e if name in self.below else None

    def _same(self, indices: tuple[Expr, ...]) -> Expr:
        pairs = zip(indices, self.indices, strict=True)
        return mul(*(call("==", a, b) for a, b in pairs if b.op != "span" and a != b))

    def _cases(self, node: Expr) -> list[tuple[Expr, Expr]]:
        """Conditions that exclude each other, and the node's value under each."""
        (name, indices), transcript = array_and_indices(node), self.transcript
        unresolved, cases = [(ONE, Expr("after", (node, V)))], []
        array = transcript.arrays.get(name)
        if name == self.name and not self.indices:
            return [(ONE, V)]
        if self.effort == NOTHING or len(indices) != len(array.shape if array else ()):
            return unresolved
        if name == self.name:
            along = [a for a, b in zip(indices, self.indices, strict=True) if b.op == "span"]
            fixed = [a for a, b in zip(indices, self.indices, strict=True) if b.op != "span"]
            if any(V.value in index.names or self.scribe.extents(index) for index in fixed):
                return unresolved
            whole = all(index.op == "span" and index.value for index in along)
            cases.append((self._same(indices), self.vector if whole else element(V, along)))
        try:
            definitions = [own for own in transcript.definitions(name) if own.may_define(indices)]
            changing = [own for own in definitions if own.over.body.names & self.below]
            recursive = name in transcript.above(name) and any(own.over.loops for own in changing)
            if changing and (V.value in node.names or self.scribe.extents(node)):
                return unresolved
            for when, value in (own.at(indices) for own in changing):
                cases.append((when, unresolved[0][1] if recursive else transcript.written_in(value)))
            if changing == definitions and cases and transcript.is_covered(name):
                return cases if len(cases) > 1 else [(ONE, cases[0][1])]
        except Unwritable:
            return unresolved
        return [*cases, (mul(*(negation(when) for when, _ in cases)), Expr("other", (node,)))]

    def restricted(self, over: Over, outer: Loops) -> list[Over]:
        """With each counter that its condition fixes taken out, and what can be decided left out. Empty if it fails."""
        while solved := self._solution(over):
            name, value = solved
            over = over.where(*between(name, dict(over.loops)[name])).substituted({name: value})
        kept = []
        for condition in factors_of(over.condition):
            if (holds := self._decide(condition)) is None:
                kept.append(condition)
            elif not holds:
                return []
        for condition in [c for c in kept if self.data.decides(c)]:
            with suppress(Unwritable):
                others = [c for c in kept if c is not condition]
                truths = self._truths(condition, others, outer + over.loops)
                if truths.size and not truths.any():
                    return []
                kept = others if truths.size and truths.all() else kept
        return [self._simplest(Over(over.body, over.loops, mul(*kept)))]

    def _simplest(self, over: Over) -> Over:
        """A group with one member is that member. Predictions at the end of a loop only shorten it."""
        if not (over.loops and over.condition.op in ("==", "kept") and self.data.decides(over.condition)):
            return over
        with suppress(Unwritable):
            rows = self.data.passes(over.loops)
            chosen, (name, extent) = np.flatnonzero(self.data.value(over.condition, rows)), over.loops[0]
            if len(chosen) == 1:
                places = {own: number(int(rows[own.value][chosen[0]])) for own, _ in over.loops}
                return Over(substitute(over.body, places))
            if over.condition.op == "kept" and len(over.loops) == 1 and chosen.size and chosen[-1] < len(chosen):
                self.has_shortened = True
                return Over(over.body, ((name, span(extent.args[0], extent.args[1] - len(rows[""]) + len(chosen))),))
        return over

    def _solution(self, over: Over) -> tuple[Expr, Expr] | None:
        for condition in factors_of(over.condition):
            if condition.op == "==" and self.data.decides(condition):
                for k, (name, _) in enumerate(over.loops):
                    later = {other.value for other, _ in over.loops[k:]}
                    for a, b in (condition.args, condition.args[::-1]):
                        value = add(b, name, -a)
                        if name.value in a.names and not value.names & later and IndexedFacts(self.data).integer(value):
                            return name, value
        return None

    def _decide(self, condition: Expr) -> bool | None:
        if condition in self.assumed or negation(condition) in self.assumed:
            return condition in self.assumed
        if condition.op in COMPARISONS and (gap := condition.args[0] - condition.args[1]).op == "num":
            condition = call(condition.op, gap, ZERO)
        letters = free_counters(condition)
        if not (letters <= self.at.keys() and self.data.decides(condition)):
            return None
        try:
            holds = bool(self.data.value(condition, self.at)[0])
        except Unwritable:
            return None
        if letters:
            self.decided[condition] = holds
        return holds

    def _truths(self, condition: Expr, given: list[Expr], loops: Loops) -> np.ndarray:
        """In each pass that the other conditions allow, whichever element the letters stand for."""
        rows = self.data.passes(loops)
        given = [c for c in given if self.data.decides(c)]
        for other in (c for c in given if c.op == "==" and c.args[1].op == "sym"):
            if other.args[1].value in self.at.keys() - rows.keys():
                rows[other.args[1].value] = self.data.value(other.args[0], rows)
        for other in (c for c in given if free_counters(c) <= rows.keys()):
            rows = rows_where(rows, self.data.value(other, rows) != 0)
        return self.data.value(condition, rows) != 0


def unmarked(over: Over) -> Over:
    """Without the marks on what is known not to be V. Where z[i] is k, tau[z[i]] is tau[k]."""

    def plain(e: Expr) -> Expr:
        return transform(e, lambda node: node.args[0] if node.op == "other" else node)

    condition = plain(over.condition)
    equal = (c.args for c in factors_of(condition) if c.op == "==")
    known = {a: b for a, b in equal if a.op == "element" and a.names & over.counters and not b.args}
    return Over(substitute(plain(over.body), known), tuple((name, plain(e)) for name, e in over.loops), condition)
