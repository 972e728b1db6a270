"""The textbook sampler: each variable is drawn from its conditional."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from core.algebra.expr import INFINITY, ONE, ZERO
from core.compile.program import KernelWriter, Plan, Update
from core.compile.protocol import IMPROPER, OVERFLOW, STUCK
from core.compile.writer import Writer
from core.derive import families
from core.derive.conditional import MOST_ENUMERATED, Conditional
from core.model.model import Model


def systematic(model: Model, conditionals: Sequence[Conditional]) -> Plan:
    return Plan(tuple(Draw((c,)) for c in conditionals))


def random(model: Model, conditionals: Sequence[Conditional]) -> Plan:
    return Plan(systematic(model, conditionals).updates, shuffled=True)


@dataclass(frozen=True)
class Draw(Update):
    """From the family if there is one, by enumeration if the support is small, and else by slice sampling."""

    conditionals: tuple[Conditional]

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        (c,) = self.conditionals
        if c.match:
            with w.block(f"if {w.value(c.valid)} > 0.0"):
                self._write_family(w, c)
            with w.block("else"):
                if c.truncated or c.match.family is families.BINOMIAL or (c.low, c.high) != c.match.support:
                    self._write_unnamed(w, kernel, c)
                else:
                    w.line(f"return {IMPROPER}")
        else:
            self._write_unnamed(w, kernel, c)
        store(w, kernel, c, "x")

    def _write_family(self, w: Writer, c: Conditional) -> None:
        assert c.match is not None
        family, shift, scale = c.match.family, c.match.shift, c.match.scale
        arguments = [w.value(argument) for argument in c.match.arguments]
        if c.truncated:
            ends = [end if end in (INFINITY, -INFINITY) else (end - shift) / scale for end in (c.low, c.high)]
            w.line(f"x = truncated_{family.identifier}(rng, {', '.join([*arguments, *map(w.value, ends)])})")
        else:
            w.line(f"x = draw_{family.identifier}(rng, {', '.join(arguments)})")
        moved = (shift, scale) != (ZERO, ONE)
        if moved:
            w.line(f"x = {w.value(shift)} + {w.value(scale)} * x")
        if not family.integer and (moved or c.truncated or family is families.UNIFORM):
            w.line(f"x = inside(x, {w.value(c.low)}, {w.value(c.high)})")

    def _write_unnamed(self, w: Writer, kernel: KernelWriter, c: Conditional) -> None:
        low, high = w.value(c.low), w.value(c.high)
        common = f"log_conditional, {index(kernel.log_density(c))}, s, p, a, rng"
        integer = flag(c.variable.domain.integer)
        here, tuning = kernel.places[c.name], index(kernel.tuning(c))
        by_slice = f"x = draw_slice({common}, sweep, {here}, {low}, {high}, {integer}, {tuning})"
        by_weighing = f"x = draw_finite({common}, {low}, {high}, {index(kernel.scratch(MOST_ENUMERATED * c.finite))})"
        if not c.finite:
            w.line(by_slice)
        elif kernel.model.facts.range(c.high - c.low)[1] < MOST_ENUMERATED:
            w.line(by_weighing)
        else:
            with w.block(f"if {high} - {low} < {MOST_ENUMERATED}"):
                w.line(by_weighing)
            with w.block("else"):
                w.line(by_slice)
        with w.block("if x != x"):
            w.line(f"return {STUCK}")


def index(value: int) -> str:
    """numba would compile a function again for each literal that it is called with."""
    return f"np.int64({value})"


def flag(value: bool) -> str:
    return f"np.bool_({value})"


def store(w: Writer, kernel: KernelWriter, c: Conditional, value: str) -> None:
    with w.block(f"if not abs({value}) <= 1.1e300"):
        w.line(f"return {OVERFLOW}")
    w.line(f"{kernel.places[c.name]} = {value}")
