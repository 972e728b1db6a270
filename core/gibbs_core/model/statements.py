"""A BUGS model as it is written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, final

from gibbs_core.errors import Place


@dataclass(frozen=True, eq=False)
class Term:
    """`op` is "number", "name", "element" (a name with indices), "all" (an empty index) or "call".

    Operators are calls, under their own signs.
    """

    op: str
    value: Any
    args: tuple[Term, ...]
    place: Place
    text: str = ""

    def walk(self) -> Iterator[Term]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def names(self) -> set[str]:
        return {term.value for term in self.walk() if term.op in ("name", "element")}


@final
@dataclass(frozen=True, eq=False)
class Statement:
    """`value` is a distribution's call if `random`. `limits` are those of T(,) if `renormalised`, and else of I(,)."""

    target: Term
    value: Term
    random: bool
    loops: tuple[tuple[str, Term], ...]
    text: str
    limits: tuple[Term | None, Term | None] = (None, None)
    renormalised: bool = False
    converted: tuple[tuple[str, Term], ...] = ()  # named arguments that those of `value` are worked out from

    @property
    def name(self) -> str:
        return str(self.target.value)

    @property
    def place(self) -> Place:
        return self.target.place

    @property
    def terms(self) -> list[Term]:
        """All that it reads."""
        return [self.value, *self.target.args, *filter(None, self.limits), *(span for _, span in self.loops)]

    @property
    def names(self) -> set[str]:
        return set().union(*(term.names for term in self.terms))

    @property
    def reads(self) -> set[str]:
        return self.names - {counter for counter, _ in self.loops}


@dataclass(frozen=True)
class Script:
    statements: tuple[Statement, ...]
    declared: tuple[Term, ...] = ()  # by `var`
    data_block: tuple[Statement, ...] = ()  # if it draws any nodes. Its formulas are among the `statements` too
