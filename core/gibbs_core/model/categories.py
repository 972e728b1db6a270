"""The labels that text in the data gives to the elements of arrays, and to the values of nodes.

In `a[site[i]]` the axis of `a` has the labels of `site`. From there they spread to whatever the model lines up with
that axis, as `z` in `a[j] <- sd * z[j]`, and to the nodes that choose along it, as `k` in `k ~ dcat(p[])`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gibbs_core.model.cells import Named
from gibbs_core.model.statements import Statement, Term

VALUES = -1  # in place of an axis
_ELEMENT = re.compile(r"([^\[\]]+)(?:\[(\d+(?:,\d+)*)\])?")
_ELEMENTWISE = {"+", "*", "^", "unary -", "unary /", "exp", "log", "sqrt", "abs", "pow", "ilogit", "logit", "phi"}
_SHAPED_BY_FIRST = {"ddirch", "ddirich", "dmulti", "dmnorm", "dmnorm.vcov", "dmt", "dwish", "inverse", "rank"}

Link = tuple[Hashable, Hashable, int]  # a code of the first is the same code of the second, plus a number


class Levels(NamedTuple):
    """The labels of the codes `first`, `first` + 1, ..."""

    labels: tuple[str, ...] = ()
    first: int = 1

    def of(self, code: float) -> str:
        """Empty for a number that is no code."""
        k = code - self.first
        return self.labels[int(k)] if 0 <= k < len(self.labels) and k == int(k) else ""

    def short(self, code: int) -> str:
        """Its label on one short line, or else its number."""
        return " ".join(self.of(code).split())[:30] or str(code)


@dataclass(frozen=True)
class Categories:
    """`levels` is keyed by an array's name and one of its axes, from 0, or VALUES. Labels are users' text."""

    levels: Mapping[Hashable, Levels] = field(default_factory=dict)

    def along(self, array: str, axis: int = 0) -> Levels:
        return self.levels.get((array, axis), Levels())

    def values(self, name: str) -> Levels:
        """Of an array, or of one of its elements."""
        found = _ELEMENT.fullmatch(name)
        return self.along(found[1], VALUES) if found else Levels()

    def label(self, name: str) -> str:
        """'Bern' for `a[3]`, 'Bern, 2' for `b[3,2]`, and nothing if no index has a label."""
        found = self.levels and _ELEMENT.fullmatch(name)
        if not found or not found[2]:
            return ""
        indices = found[2].split(",")
        labels = [" ".join(self.along(found[1], axis).of(int(i)).split()) for axis, i in enumerate(indices)]
        return ", ".join(label or i for label, i in zip(labels, indices, strict=True)) if any(labels) else ""

    def title(self, name: str) -> str:
        """'a[3] (Bern)'. The name stays in sight, since it is what a user types."""
        return f"{name} ({label})" if (label := self.label(name)) else name

    def spread(self, statements: Sequence[Statement], arrays: Mapping[str, Named]) -> Categories:
        """Nearest first. Where two sets of labels arrive together, neither is taken."""
        neighbours: dict[Hashable, list[tuple[Hashable, int]]] = defaultdict(list)
        for one, other, shift in _links(statements, arrays) if self.levels else ():
            neighbours[one].append((other, -shift))
            neighbours[other].append((one, shift))
        found, fresh = dict(self.levels), dict(self.levels)
        while fresh:
            offers: dict[Hashable, set[Levels]] = defaultdict(set)
            for slot, levels in fresh.items():
                for other, shift in neighbours[slot]:
                    if other not in found:
                        offers[other].add(Levels(levels.labels, levels.first + shift))
            fresh = {slot: next(iter(offered)) for slot, offered in offers.items() if len(offered) == 1}
            found |= dict.fromkeys(offers, Levels()) | fresh
        return Categories(found)


def _links(statements: Sequence[Statement], arrays: Mapping[str, Named]) -> Iterator[Link]:
    """A counter links axes within one statement only, since one loop may serve arrays that have nothing in common."""
    defining: dict[str, list[Statement]] = defaultdict(list)
    for s in statements:
        defining[s.name].append(s)
    for s in statements:
        counters = dict(s.loops)
        for term in (part for whole in (s.target, *s.terms) for part in whole.walk() if part.op == "element"):
            for axis, index in enumerate(term.args):
                read, shift = _shifted(index)
                if read.op == "name" and read.value in counters:
                    yield from [((term.value, axis), (s, read.value), 0)] if not shift else []
                elif read.op in ("name", "element"):
                    yield (term.value, axis), (read.value, VALUES), shift
        own = [[(s.name, VALUES)]] if s.value.value == "dcat" else list(_vectors(s.target, arrays))
        shaping = s.value.args[0] if s.value.value in (*_SHAPED_BY_FIRST, "dcat") and s.value.args else s.value
        for axes, theirs in ((axes, theirs) for axes in own for theirs in _vectors(shaping, arrays)):
            if len(axes) == len(theirs):
                yield from ((a, b, 0) for a, b in zip(axes, theirs, strict=True) if a and b)
        if s.value.value not in counters and all(other.value.op in ("name", "element") for other in defining[s.name]):
            yield (s.name, VALUES), (s.value.value, VALUES), 0
        if s.value.value == "dbern" and (chance := frozenset(s.value.names - counters.keys())):
            yield (s.name, VALUES), chance, 0  # a prediction of a yes or no has the same chance


def _shifted(index: Term) -> tuple[Term, int]:
    """`smoker[i] + 1` as `smoker[i]` and 1."""
    if index.value == "+" and len(index.args) == 2:
        for read, number in (index.args, index.args[::-1]):
            if number.op == "number":
                return read, int(number.value)
    return index, 0


def _vectors(term: Term, arrays: Mapping[str, Named]) -> Iterator[list[tuple[str, int] | None]]:
    """The open axes of each array that the term follows element by element. None is one that starts part of the way."""
    if term.op == "name" and term.value in arrays:
        yield [(term.value, axis) for axis in range(len(arrays[term.value].shape))]
    elif term.op == "element":
        yield [
            (term.value, axis) if index.op == "all" or index.args[0].value == 1 else None
            for axis, index in enumerate(term.args)
            if index.op == "all" or index.value == ":"
        ]
    elif term.op == "call" and term.value in _ELEMENTWISE:
        for arg in term.args:
            yield from _vectors(arg, arrays)
