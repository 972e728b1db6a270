"""A random walk, one variable at a time, accepted or rejected by that variable's conditional."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from core.compile.program import KernelWriter, Plan, Update
from core.compile.schemes.gibbs import flag, index, store
from core.compile.writer import Writer
from core.derive.conditional import Conditional
from core.model.model import Model


def metropolis(model: Model, conditionals: Sequence[Conditional]) -> Plan:
    return Plan(tuple(Walk((c,)) for c in conditionals))


@dataclass(frozen=True)
class Walk(Update):
    conditionals: tuple[Conditional]

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        (c,) = self.conditionals
        here, tuning, which = kernel.places[c.name], kernel.tuning(c), index(kernel.log_density(c))
        integer = c.variable.domain.integer
        if c.variable.labels:  # labels have no order, so any of them may be proposed
            w.line(f"x = np.floor(draw_uniform(rng, 0.0, {len(c.variable.labels)}.0))")
        else:
            w.line(f"x = propose(rng, {here}, s[{tuning}], {flag(integer)})")
        w.line(f"{kernel.proposal} = x")
        w.line("ratio = -math.inf")
        below = "<=" if integer else "<"
        with w.block(f"if {w.value(c.low)} {below} x {below} {w.value(c.high)}"):
            w.line(f"ratio = log_conditional({which}, x, s, p, a) - log_conditional({which}, {here}, s, p, a)")
        with w.block(f"if accept(rng, s, sweep, ratio, {index(tuning)})"):
            store(w, kernel, c, "x")
