"""The only joint that some conditionals can have, by Brook's lemma. Whether they do have it is decided later.

log p(x) = Σⱼ log p(xⱼ | a₁ … aⱼ₋₁, xⱼ₊₁ …) − log p(aⱼ | a₁ … aⱼ₋₁, xⱼ₊₁ …) + constant, for any anchor a.

Putting in an anchor may give way to any linear rule that leaves constants alone. So where a variable comes only in
factors such as x, 1/x and log x, the terms that hold it are simply dropped, which needs no state of positive density.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from gibbs_core.algebra.collect import collect, tidy
from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    coefficient_and_rest,
    factors_of,
    is_truth,
    is_whole_number,
    mul,
    substitute,
    symbol,
    terms_of,
    transform,
    walk,
)
from gibbs_core.algebra.logs import expand_logs, exponentiate, log_size, logistic
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import InputError, Place
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.guesses import KERNEL
from gibbs_core.model.inline import folded
from gibbs_core.model.undirected import statement_for
from gibbs_core.model.variables import Declared, Domain
from gibbs_core.read.arrays import Arrays, Fold
from gibbs_core.read.guesses import Typed

_SHORT, _LONG = 3, 100  # terms of a sum that is always written out, and of one that is if it must be
_MOST_TERMS, _FEW_ALIKE = 3000, 8
_PUBLIC: dict[str, Callable[..., Expr]] = {
    "_log_add": lambda a, b: call("log", call("exp", a) + call("exp", b)),
    "_log_sub": lambda a, b: call("log", call("abs", call("exp", a) - call("exp", b))),
    "lgamma": lambda a: call("log", call("gamma", a)),
    "_log_phi": lambda a: call("log", call("phi", a)),
    "_log1p": lambda a: call("log", 1 + a),
    "_expm1": lambda a: call("exp", a) - 1,
}


class _TooLong(Exception):
    """The joint cannot be written out."""


@dataclass(frozen=True)
class _Term:
    """A term of a log conditional, in some rows of its guess. `earlier` are the symbols that take their anchors."""

    e: Expr
    own: Expr
    earlier: tuple[Expr, ...]
    rows: Array


def candidate_joint(arrays: Arrays, declared: Declared, guesses: Sequence[Typed], place: Place) -> Expr | None:
    try:
        return _Brook(arrays, declared, guesses, place).joint()
    except (_TooLong, InputError):
        return None


class _Brook:
    def __init__(self, arrays: Arrays, declared: Declared, guesses: Sequence[Typed], place: Place) -> None:
        self.arrays, self.declared, self.place = arrays, declared, place
        # A long sum need not be written out if all that it reads comes later.
        self.guesses = sorted(guesses, key=lambda typed: -len(self._summed(typed.kernel)))
        order = np.concatenate([typed.guess.addresses for typed in self.guesses])
        self.rank = np.full(arrays.cells.size, -1)
        self.rank[order] = np.arange(len(order))

    def joint(self) -> Expr:
        terms, limits = list[_Term](), dict[object, tuple[Expr, int]]()
        for typed in self.guesses:
            kernel, own, count = self._written(typed), typed.own, len(typed.guess.addresses)
            facts, factors = self.arrays.facts(kernel), [f for f in factors_of(kernel) if own.value in f.names]
            for cut in (f for f in factors if is_truth(f) and not facts.prove(f)):
                limits.setdefault(_meaning(cut), (cut, count))
            log = _logs_apart(log_size(logistic(mul(*(f for f in factors if not is_truth(f)))), facts), facts)
            parts = [statistic * c for statistic, c in collect(log, own.value).items() if statistic != ONE]
            for term in terms_of(self._expanded(add(*parts))):
                terms += self._split(term, own, count) if own.value in term.names else ()
        anchored = {self._array(s) for term in terms for s in self._replaced(term) if not self._is_apart(s, term.e)}
        logs = self._gathered([row for term in terms for row in self._anchored(term, anchored)], "sum")
        cuts = self._gathered(list(limits.values()), "prod")
        log = transform(add(*logs), lambda e: _PUBLIC[e.op](*e.args) if e.op in _PUBLIC else e)
        return mul(exponentiate(self._merged(log)), *cuts)

    def _unknowns(self, e: Expr) -> list[Expr]:
        cells = (pair for pair in self.arrays.within(e) if pair[1].is_cells)
        return [node for node, leaf in cells if (self.arrays.cells.kind[leaf.table] == UNKNOWN).any()]

    def _summed(self, e: Expr) -> Array:
        """The unknowns that are read through a sum, or chosen by an index."""
        arrays = self.arrays
        read = [arrays.reads(node) for node, leaf in arrays.within(e) if leaf.fold]
        read += [arrays.cells.arrays[node.value[0]].addresses for node in walk(e) if node.op == "pick"]
        found = np.unique(np.concatenate([np.zeros(0, np.int64), *read]))
        return np.asarray(found[arrays.cells.kind[found] == UNKNOWN])

    def _written(self, typed: Typed) -> Expr:
        last = self.rank[typed.guess.addresses].max()
        if KERNEL not in typed.arguments and any(typed.own.value in e.names for e in typed.named.values()):
            typed = replace(typed, arguments={key: self._without(typed.own, e) for key, e in typed.named.items()})
        for longest in (_SHORT, _LONG):
            e = plain(self.arrays.unrolled(typed.kernel, longest))
            if any(node.op == "pick" for node in walk(e)):
                e = plain(self.arrays.written(e) or e)
            if (self.rank[self._summed(e)] > last).all():
                return e
        raise _TooLong

    def _without(self, own: Expr, e: Expr) -> Expr:
        """In sum(x) - x[i], the element cancels only as a number. So it is made 0 wherever it stands."""
        arrays, e = self.arrays, plain(self.arrays.unrolled(e, _LONG))
        mine = arrays.leaves[own.value].table
        return substitute(e, {s: s * arrays.numbers(arrays.leaves[s.value].table != mine) for s in self._unknowns(e)})

    def _varies(self, e: Expr) -> bool:
        return bool(self._unknowns(e))

    def _expanded(self, e: Expr) -> Expr:
        """Brackets of numbers and parameters alone stay whole."""
        if not self._varies(e):
            return e
        if e.op == "add":
            return add(*map(self._expanded, e.args))
        parts: list[Sequence[Expr]] = []
        for factor in factors_of(e):
            base, power = base_and_exponent(factor)
            opened = base.op == "add" and is_whole_number(power) and 0 < power.value <= 4 and self._varies(base)
            parts += [terms_of(self._expanded(base))] * int(power.value) if opened else [[factor]]
        if np.prod([len(part) for part in parts], dtype=float) > _MOST_TERMS:
            raise _TooLong
        return add(*(mul(*choice) for choice in product(*parts)))

    def _split(self, e: Expr, own: Expr, count: int) -> Iterator[_Term]:
        others = [s for s in self._unknowns(e) if s != own]
        ranks = [np.broadcast_to(self.rank[self.arrays.leaves[s.value].table[:, 0]], count) for s in (own, *others)]
        if min(map(np.min, ranks)) < 0:  # data in some rows
            raise _TooLong
        kinds, which = np.unique(np.array(ranks) < ranks[0], axis=1, return_inverse=True)
        for k, kind in enumerate(kinds[1:].T):
            yield _Term(e, own, tuple(s for s, on in zip(others, kind, strict=True) if on), np.flatnonzero(which == k))

    def _replaced(self, term: _Term) -> tuple[Expr, ...]:
        """Its own variable needs no anchor if that would leave a constant."""
        later = len(self._unknowns(term.e)) > 1 + len(term.earlier) or self._summed(term.e).size
        return (*term.earlier, term.own) if later else term.earlier

    def _array(self, s: Expr) -> str:
        return self.arrays.cells.array_at(self.arrays.leaves[s.value].table.flat[0]).name

    def _domain(self, s: Expr) -> Domain:
        return self.declared[int(self.arrays.leaves[s.value].table.flat[0])].domain

    def _is_apart(self, s: Expr, e: Expr) -> bool:
        """Whether s comes only in factors of which no sum is constant."""
        factors = [f for f in factors_of(e) if s.value in f.names]
        if self._domain(s).integer:
            return factors == [s]
        simple = (s, call("log", s), call("log", 1 - s))
        return all(base in simple and power.op == "num" for base, power in map(base_and_exponent, factors))

    def _anchor(self, s: Expr) -> Expr:
        domain = self._domain(s)
        low, high = domain.low, domain.high
        if low == -INFINITY:
            return ZERO if high == INFINITY else high - 1
        if domain.integer:
            return low
        return low + 1 if high == INFINITY else (low + high) / 2

    def _anchored(self, term: _Term, anchored: set[str]) -> Iterator[tuple[Expr, int]]:
        if all(self._array(s) in anchored for s in term.earlier):
            e = substitute(term.e, {s: self._anchor(s) for s in term.earlier})
            if term.own in self._replaced(term) and self._array(term.own) in anchored:
                e -= substitute(e, {term.own: self._anchor(term.own)})
            for part in terms_of(self._expanded(folded(plain(self.arrays.taken(e, term.rows))))):
                yield part, len(term.rows)

    def _gathered(self, parts: Sequence[tuple[Expr, int]], op: str) -> Iterator[Expr]:
        """Parts of one form are stacked, so that they make one plate."""
        arrays, alike = self.arrays, dict[Expr, list[tuple[Expr, int, list[Expr]]]]()
        for e, count in parts:
            leaves = [node for node, leaf in arrays.within(e) if not leaf.fold]
            marks = {s: symbol(f" {k} {arrays.leaves[s.value].is_cells}") for k, s in enumerate(leaves)}
            shared = any(leaf.fold and leaf.table.size > 1 for _, leaf in arrays.within(e))
            alike.setdefault(e if shared else substitute(e, marks), []).append((e, count, leaves))
        for form, same in alike.items():
            counts = [count for _, count, _ in same]
            if len(same) > _FEW_ALIKE and form != same[0][0]:
                stacked = {}
                for k, own in enumerate(zip(*(leaves for *_, leaves in same), strict=True)):
                    found = [arrays.leaves[s.value] for s in own]
                    tables = [np.broadcast_to(leaf.table, (n, 1)) for leaf, n in zip(found, counts, strict=True)]
                    stacked[symbol(f" {k} {found[0].is_cells}")] = arrays.leaf(np.vstack(tables))
                same = [(substitute(form, stacked), sum(counts), [])]
            for e, count, _ in same:
                fold = Fold(op, (e,), np.array([0, count]), statement_for("a factor", self.place, text="the joint"))
                yield e if count == 1 else arrays.folded(fold, (1, 1))

    def _merged(self, log: Expr) -> Expr:
        """With one coefficient for each function of the variables, and no constant."""
        alike: dict[Expr, list[Expr]] = {}
        for term in terms_of(log):
            varying = [f for f in factors_of(term) if self._varies(f) or self._summed(f).size]
            alike.setdefault(mul(*varying), []).append(mul(*(f for f in factors_of(term) if f not in varying)))
        return add(*(tidy(add(*own)) * varying for varying, own in alike.items() if varying != ONE))


def _meaning(cut: Expr) -> object:
    """The same for x < y as for y - x > 0."""
    if cut.op not in ("<", "<=", ">", ">="):
        return cut
    return (cut.args[0] - cut.args[1] if cut.op[0] == ">" else cut.args[1] - cut.args[0]), len(cut.op)


def _logs_apart(e: Expr, facts: Facts) -> Expr:
    """log(1 - x/y) is log(y - x) - log y, and log(1 + exp(-x)) is log(1 + exp(x)) - x, so that like terms can meet."""

    def rule(node: Expr) -> Expr:
        if node.op == "_log_add":
            first, second = node.args
            leading = min(map(coefficient_and_rest, terms_of(second - first)), key=lambda pair: repr(pair[1]))[0]
            first, second = (first, second) if leading > 0 else (second, first)
            return first + call(node.op, ZERO, second - first)
        inside = node.args[0] if node.op == "log" else ONE
        inside = inside.args[0] if inside.op == "abs" else inside
        powers = (base_and_exponent(f) for term in terms_of(inside) for f in factors_of(term))
        below = mul(*dict.fromkeys(base for base, power in powers if power == MINUS_ONE and base.names))
        if inside.op != "add" or below == ONE:
            return node
        return log_size(add(*(term * below for term in inside.args)), facts) - log_size(below, facts)

    return transform(expand_logs(e, facts), rule)
