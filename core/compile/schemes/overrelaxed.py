"""Adler's (1981) overrelaxation: a normal variable jumps to the far side of its conditional's mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from core.compile.program import KernelWriter, Plan, Update
from core.compile.protocol import IMPROPER
from core.compile.schemes.gibbs import Draw, store
from core.compile.writer import Writer
from core.derive.conditional import Conditional
from core.errors import InputError
from core.model.model import Model

ALPHA = -0.8


def overrelaxed(model: Model, conditionals: Sequence[Conditional]) -> Plan:
    if not any(c.is_plain_normal for c in conditionals):
        raise InputError("it needs a variable whose conditional is an untruncated normal.")
    return Plan(tuple(Overrelaxed((c,)) if c.is_plain_normal else Draw((c,)) for c in conditionals))


@dataclass(frozen=True)
class Overrelaxed(Update):
    """x' ~ N(m + α (x - m), (1 - α²) v), which leaves N(m, v) as it is."""

    conditionals: tuple[Conditional]

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        (c,) = self.conditionals
        assert c.match is not None
        with w.block(f"if not {w.value(c.valid)} > 0.0"):
            w.line(f"return {IMPROPER}")
        mean, variance = map(w.value, c.match.arguments)
        centre = f"{mean} + {ALPHA} * ({kernel.places[c.name]} - {mean})"
        store(w, kernel, c, w.assign(f"draw_normal(rng, {centre}, {1 - ALPHA**2} * {variance})"))
