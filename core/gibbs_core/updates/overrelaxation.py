"""Adler's (1981) x' ~ N(m + α (x - m), (1 - α²) v), which leaves N(m, v) as it is."""

from __future__ import annotations

from dataclasses import replace

from gibbs_core.algebra.evaluate import evaluate_all
from gibbs_core.algebra.printing import figure
from gibbs_core.compile.protocol import IMPROPER
from gibbs_core.derive.local import Local
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.site import Site
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.view import Curve, Moment, StepView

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
        """The card has the conditional, and the curve is the normal that is really drawn from."""
        view, match = super().describe(moment), self.nodes.conditional.match
        assert match is not None
        local = Local(moment.graph, self.nodes, moment.instance)
        mean, variance = map(float, evaluate_all(match.arguments, local.values(moment.before)))
        thrown, narrowing = mean + ALPHA * (moment.before[local.address] - mean), (1 - ALPHA**2) ** 0.5
        instead = (
            f"The draw is from N({figure(thrown)}, {figure(narrowing**2 * variance)}) instead: {-ALPHA:g} times as far "
            f"from the mean, on its other side, with {narrowing**2:g} of the variance."
        )
        curve = view.curve
        return replace(
            view,
            method=f"Overrelaxed: thrown past the mean, α = {figure(ALPHA)}",
            numbers=(*view.numbers, instead),
            curve=curve and Curve(thrown + narrowing * (curve.points - mean), curve.heights / narrowing, False),
        )
