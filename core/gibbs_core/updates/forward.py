"""A prediction, drawn from its own distribution once its parents are. It never moves the posterior.

Where its arguments are invalid it is undefined: NaN.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, symbol
from gibbs_core.derive import families
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.columns import places_of
from gibbs_core.emit.kernel import undefinable_leaves
from gibbs_core.emit.site import Site
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import conditions_of
from gibbs_core.model.plates import Plate
from gibbs_core.updates.conjugate import draw_from_family
from gibbs_core.updates.enumeration import draw_without_family
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.view import Moment, StepView


class Forward(ScalarUpdate):
    @staticmethod
    def applies(nodes: Nodes) -> bool:
        return nodes.forward

    def draw(self, site: Site) -> None:
        w, c, graph, plate = site.w, site.conditional, site.kernel.graph, self.nodes.owner
        tests = [f"{w.value(c.low)} <= {w.value(c.high)}"]
        if isinstance(plate, Plate):
            order = np.argsort(plate.targets)
            plate = plate.take(order[np.searchsorted(plate.targets, self.nodes.addresses, sorter=order)])
            w.places |= places_of(w, plate.columns, "k")
            tests += [f"{w.value(condition)} > 0.0" for condition in conditions_of(plate)]
            for leaf in undefinable_leaves(graph, plate.columns, plate.exprs[1:]):
                if leaf.names.isdisjoint(plate.exprs[0].names):
                    tests.append(f"{w.value(leaf)} == {w.value(leaf)}")
        with w.block(f"if {' and '.join(tests)}"):
            whole = isinstance(plate, Plate) and plate.law == "dbin" and plate.exprs[-2:] == (-INFINITY, INFINITY)
            if whole and c.match and c.match.family is families.BINOMIAL:
                # Its statement shows that it is not truncated, where a conditional's ranges may not.
                w.line(f"x = draw_binomial(rng, {', '.join(map(w.value, c.match.arguments))})")
            elif c.match:
                draw_from_family(site)
            elif isinstance(plate, Plate) and DISTRIBUTIONS[plate.law].quantile:
                _invert(site, plate)
            else:
                draw_without_family(site)
        with w.block("else"):
            w.line("x = math.nan")

    def describe(self, moment: Moment) -> StepView:
        view = super().describe(moment)
        if np.isnan(moment.after[moment.moved]).all():
            return replace(view, method="Undefined: its arguments are invalid here", curve=None)
        return replace(view, method=f"{view.method}, simulated forward")


def _invert(site: Site, plate: Plate) -> None:
    """The quantile at a uniform share of the mass between the limits, counted from each side."""
    w, law, (_, *args, low, high), u = site.w, DISTRIBUTIONS[plate.law], plate.exprs, symbol(" uniform")
    assert law.tails is not None and law.quantile is not None
    before, after = (ZERO, ONE) if low == -INFINITY else law.tails(low, *args)
    up_to, beyond = (ONE, ZERO) if high == INFINITY else law.tails(high, *args)
    w.places[u.value] = w.assign("draw_uniform(rng, 1e-17, 1.0)")
    w.line(f"x = {w.value(law.quantile(before + u * (up_to - before), beyond + (1 - u) * (after - beyond), *args))}")
    w.line(f"x = inside(x, {w.value(site.conditional.low)}, {w.value(site.conditional.high)})")
