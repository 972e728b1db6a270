"""Adler's (1981) x' ~ N(m + α (x - m), (1 - α²) v), which leaves N(m, v) as it is."""

from __future__ import annotations

from dataclasses import replace

from gibbs_core.algebra.printing import figure
from gibbs_core.compile.protocol import IMPROPER
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.site import Site
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.view import Moment, StepView

ALPHA = -0.8


class Overrelaxation(ScalarUpdate):
    @staticmethod
    def applies(nodes: Nodes) -> bool:
        return nodes.conditional.is_plain_normal

    def draw(self, site: Site) -> None:
        w, c = site.w, site.conditional
        assert c.match is not None
        with w.block(f"if not {w.value(c.valid)} > 0.0"):
            site.fail(IMPROPER)
        mean, variance = map(w.value, c.match.arguments)
        w.line(f"x = draw_normal(rng, {mean} + {ALPHA} * (here - {mean}), {1 - ALPHA**2} * {variance})")

    def describe(self, moment: Moment) -> StepView:
        return replace(super().describe(moment), method=f"Overrelaxed: thrown past the mean, α = {figure(ALPHA)}")
