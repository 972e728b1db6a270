"""Directions in which several counts can move together, read off the sums of counts that the factors mention.

Two counts with the same sign in a sum can trade. One with the opposite sign, as survivors have in the deaths N - S, can
follow the other, and so on down a cohort. A sum that an equality tests is then put right by moving further counts.
"""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, factors_of, mul, terms_of
from gibbs_core.derive.blocks import touched
from gibbs_core.derive.nodes import Nodes
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns, Plate

Sum = dict[int, int]  # whole coefficients, or steps, by address
Terms = list[tuple[str, Array]]  # a column of addresses, and its coefficient in each row

_MOST_ROWS = 40_000
_MOST_TERMS = 400_000
_DIRECTIONS = 12_000  # about as many as are sought, though each count has one of each kind
_PARTNERS, _COHORTS = 12, (2, 3, 4, 6, 9, 14, 20)
_MOST_REPAIRS = 12


@dataclass(frozen=True)
class Directions:
    """For each direction: the counts' `steps`, those of the stored sums that `follow`, and the `rows` that change.

    A row is a plate's number and a row of it. `opaque` marks the directions that reach any other stored node.
    """

    plates: list[Plate]
    steps: list[Sum]
    follow: list[Sum]
    rows: list[list[tuple[int, int]]]
    opaque: Array


class _TooLarge(Exception):
    pass


def directions_of(graph: Graph, derived: Sequence[Nodes], forward: Array) -> Directions | None:
    counts = np.zeros(graph.cells.size, bool)
    for nodes in derived:
        counts[nodes.addresses] = nodes.conditional.variable.domain.integer and not nodes.conditional.variable.labels
    if counts.sum() < 2:
        return None
    try:
        return _Finder(graph, counts, forward).directions()
    except _TooLarge:
        return None


def sums_in(e: Expr, columns: Columns, moving: Set[str], tested: bool = False) -> Iterator[tuple[Terms, bool]]:
    """The largest parts that are linear in the moving columns, and whether an equality tests each."""
    if e.names.isdisjoint(moving):
        return
    if e.op == "==":
        terms, rest = _linear(e.args[0] - e.args[1], columns, moving)
        tested = not rest
    else:
        terms, rest = _linear(e, columns, moving)
    if terms:
        yield terms, tested
    for part in (arg for term in rest for arg in term.args):
        yield from sums_in(part, columns, moving)


def _linear(e: Expr, columns: Columns, moving: Set[str]) -> tuple[Terms, list[Expr]]:
    """The terms that are whole multiples of a moving column, and the others that mention one."""
    terms, rest = [], []
    for term in (term for term in terms_of(e) if term.names & moving):
        own = [factor for factor in factors_of(term) if not factor.names <= columns.data.keys()]
        guarded = len(own) == 1 and own[0].op == "_given" and own[0].args[1].names.isdisjoint(moving)
        if guarded or (len(own) == 1 and own[0].op in ("sym", "add")):
            weights = columns.evaluate([mul(*(f for f in factors_of(term) if f != own[0]))], np.zeros(0))[0]
            if _are_whole(weights):
                part = own[0].args[0] if guarded else own[0]
                plain: Terms = [(part.value, np.ones(columns.size, np.int64))]
                inner, others = (plain, []) if part.op == "sym" else _linear(part, columns, moving)
                terms += [(name, weights.astype(np.int64) * n) for name, n in inner]
                rest += others
                continue
        rest.append(term)
    return terms, rest


def _are_whole(weights: Array) -> bool:
    return bool(((np.abs(weights) < 1e6) & (weights == np.round(weights))).all())


class _Finder:
    def __init__(self, graph: Graph, counts: Array, forward: Array) -> None:
        self.graph, self.counts, self.changes = graph, counts, counts.copy()
        self.changes[graph.ancestry.below(np.flatnonzero(counts))[1]] = True
        self.plates = list(touched(graph, self.changes, forward))
        self.wide = counts & (graph.ranges.high > graph.ranges.low + 1)
        for plate in self.plates:
            self.wide[plate.targets] &= plate.law != "dcat"
        self.stored: dict[int, Sum | None] = {}  # None for one that is no sum of counts
        self.sums: dict[frozenset[tuple[int, int]], int] = {}
        self.readers: dict[int, list[tuple[int, int]]] = defaultdict(list)  # the rows that read each sum
        self.tested: set[int] = set()
        self.spent, self.rng = 0, random.Random(0)
        self._moving = cache(lambda plate: {n for n, at in plate.columns.slots.items() if self.changes[at].any()})
        self._formula = cache(lambda plate: _linear(plate.exprs[0], plate.columns, self._moving(plate)))

    def directions(self) -> Directions | None:
        found = [
            [each for factor in plate.factors for each in sums_in(factor.log, plate.columns, self._moving(plate))]
            for plate in self.plates
        ]
        if not any(self._may_tie(plate, *each) for plate, own in zip(self.plates, found, strict=True) for each in own):
            return None
        if sum(len(plate.targets) for plate in self.plates) > _MOST_ROWS:
            return None
        for at in self.graph.in_order(np.flatnonzero(self.changes & ~self.counts)).tolist():
            self.stored[at] = self._stored_sum(at)
        for number, (plate, own) in enumerate(zip(self.plates, found, strict=True)):
            self._read(number, plate, own)
        self.members = [dict(key) for key in self.sums]
        self.within: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for k, members in enumerate(self.members):
            for at, weight in members.items():
                self.within[at].append((k, weight))
        return self._laid_out(list(self._directions()))

    def _may_tie(self, plate: Plate, terms: Terms, tested: bool) -> bool:
        read = np.concatenate([plate.columns.slots[name] for name, _ in terms])
        above = self.graph.ancestry.above(np.unique(read))[1]
        return bool((len(terms) > 1 or above.size) and (tested or self.wide[read].any() or self.wide[above].any()))

    def _spend(self, terms: int) -> None:
        self.spent += terms
        if self.spent > _MOST_TERMS:
            raise _TooLarge

    def _stored_sum(self, at: int) -> Sum | None:
        graph = self.graph
        unit, row = graph.units[graph.unit_of[at]], graph.row_of[at]
        if isinstance(unit, Plate):
            terms, rest = self._formula(unit)
            if rest or any(leaf.op == "pick" for leaf, _ in unit.columns.leaves(unit.exprs)):
                return None
            pairs = [(int(unit.columns.slots[name][row]), int(weights[row])) for name, weights in terms]
        else:
            if unit.op != "sum" or unit.weights is None:
                return None
            items = slice(unit.starts[row], unit.starts[row + 1])
            inputs, weights = unit.inputs[items], unit.weights[items]
            inputs, weights = np.where(graph.kind[inputs] == CONSTANT, (weights, inputs), (inputs, weights))
            if (graph.kind[weights] != CONSTANT).any() or not _are_whole(graph.cells.value[weights]):
                return None
            pairs = list(zip(inputs.tolist(), graph.cells.value[weights].astype(int).tolist(), strict=True))
        total, others = self._expanded(pairs)
        return None if others else total

    def _expanded(self, pairs: list[tuple[int, int]]) -> tuple[Sum, list[int]]:
        """As a sum of counts, and the stored nodes in it that are none."""
        total, others = defaultdict[int, int](int), []
        for at, weight in pairs:
            if self.counts[at]:
                total[at] += weight
            elif (inner := self.stored.get(at)) is not None:
                for count, own in inner.items():
                    total[count] += weight * own
            elif self.changes[at]:
                others.append(at)
        self._spend(len(total) + 1)
        return {at: weight for at, weight in total.items() if weight}, others

    def _read(self, number: int, plate: Plate, found: list[tuple[Terms, bool]]) -> None:
        """A count that reaches a row in any other way is a sum by itself."""
        slots, seen = plate.columns.slots, set()
        picks = [at for leaf, at in plate.columns.leaves(f.log for f in plate.factors) if leaf.op == "pick"]
        loose: list[tuple[int, int]] = []
        for at in picks:
            self._spend(int(self.changes[at].sum()))
            loose += zip(at[self.changes[at]].tolist(), np.nonzero(self.changes[at])[0].tolist(), strict=True)
        for terms, tested in found:
            if (key := (tested, *((name, weights.tobytes()) for name, weights in terms))) not in seen:
                seen.add(key)
                table = np.array([(slots[name], weights) for name, weights in terms]).transpose(2, 0, 1).tolist()
                for row, pairs in enumerate(table):
                    total, others = self._expanded(pairs)
                    loose += [(at, row) for at in others]
                    self._note(total, (number, row), tested and not others)
        if loose:
            addresses, rows = np.array(loose).T
            which, above, _ = self.graph.ancestry.above(addresses)
            self._spend(len(above))
            for at, row in zip([*addresses.tolist(), *above.tolist()], [*rows, *rows[which]], strict=True):
                self._note({at: 1} if self.counts[at] else {}, (number, int(row)), False)

    def _note(self, total: Sum, row: tuple[int, int], tested: bool) -> None:
        if total:
            sign = 1 if total[min(total)] > 0 else -1
            k = self.sums.setdefault(frozenset((at, sign * weight) for at, weight in total.items()), len(self.sums))
            self.readers[k].append(row)
            if tested:
                self.tested.add(k)

    def _directions(self) -> Iterator[Sum]:
        ties = {
            at: [k for k, _ in own if len(self.members[k]) > 1 and (k in self.tested or self.wide[at])]
            for at, own in sorted(self.within.items())
        }
        listed, seen = [sorted(members) for members in self.members], set()
        share = max(1, _DIRECTIONS // (2 * len(ties)))
        for at, own in ties.items():
            starts = list(self._cohorts(at))[:share] if self.wide[at] else []
            for _ in range(min(_PARTNERS, share) if own else 0):
                members = self.members[k := self.rng.choice(own)]
                # Its neighbour is among its partners, so that trades join up the whole sum.
                near = listed[k][listed[k].index(at) - 1]
                for other in (near, self.rng.choice(listed[k])):
                    if other != at and (k in self.tested or self.wide[other]):
                        divisor = math.gcd(members[at], members[other])
                        starts.append({at: members[other] // divisor, other: -members[at] // divisor})
            for start in starts:
                if steps := self._repaired(start):
                    sign = 1 if steps[min(steps)] > 0 else -1
                    if (key := frozenset((each, sign * step) for each, step in steps.items())) not in seen:
                        seen.add(key)
                        yield dict(sorted(steps.items()))

    def _cohorts(self, at: int) -> Iterator[Sum]:
        """One more individual, who lives on for a few generations, or to the last."""
        steps, level = {at: 1}, self.graph.level
        while len(steps) < _COHORTS[-1]:
            later = (
                other
                for k, weight in self.within[at]
                if len(self.members[k]) <= _PARTNERS
                for other, own in sorted(self.members[k].items())
                if own == -weight and level[other] > level[at] and self.wide[other]
            )
            if (at := next(later, -1)) < 0:
                break
            steps[at] = 1
            if len(steps) in _COHORTS:
                yield dict(steps)
        if len(steps) > 1:
            yield steps

    def _changed(self, steps: Sum) -> Sum:
        changes = defaultdict[int, int](int)
        for at, step in steps.items():
            for k, weight in self.within[at]:
                changes[k] += step * weight
        return {k: change for k, change in changes.items() if change}

    def _repaired(self, steps: Sum) -> Sum | None:
        """Each further count is one that leaves the fewest tested sums changed, as a table's fourth corner does."""
        for _ in range(_MOST_REPAIRS):
            if not (
                broken := {k: n for k, n in self._changed(steps).items() if k in self.tested} if self.tested else {}
            ):
                return steps
            k, options = min(broken), []
            for at, weight in sorted(self.members[k].items()):
                if at not in steps:
                    own = [(j, w) for j, w in self.within[at] if j in self.tested]
                    harm = sum((broken.get(j, 0) * weight != broken[k] * w) - (j in broken) for j, w in own)
                    options.append((harm, self.rng.random(), at, weight))
            if not options:
                break
            self._spend(len(options) // 8)
            _, _, at, weight = min(options)
            scale = abs(weight) // math.gcd(weight, broken[k])
            steps = {each: scale * step for each, step in steps.items()} | {at: -scale * broken[k] // weight}
        return None

    def _laid_out(self, directions: list[Sum]) -> Directions | None:
        below, opaque = defaultdict(list), self.changes & ~self.counts
        for at, total in self.stored.items():
            opaque[at] = total is None
            for count, weight in (total or {}).items():
                below[count].append((at, weight))
        reaching = set(self.graph.ancestry.above(np.flatnonzero(opaque))[1].tolist())
        follow, rows = [], []
        for steps in directions:
            moved = defaultdict[int, int](int)
            for count, step in steps.items():
                for at, weight in below[count]:
                    moved[at] += step * weight
            follow.append({at: step for at, step in moved.items() if step})
            rows.append(sorted({row for k in self._changed(steps) for row in self.readers[k]}))
            self._spend((len(rows[-1]) + len(moved)) // 4)
        marks = np.array([not reaching.isdisjoint(steps) for steps in directions])
        return Directions(self.plates, directions, follow, rows, marks) if directions else None
