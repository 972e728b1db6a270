"""A prediction, drawn from its own distribution once its parents are. It never moves the posterior.

Where its arguments are invalid it is undefined: NaN.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.derive.plated.nodes import Nodes
from gibbs_core.emit.columns import places_of
from gibbs_core.emit.kernel import undefinable_leaves
from gibbs_core.emit.site import Site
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
            (draw_from_family if c.match else draw_without_family)(site)
        with w.block("else"):
            w.line("x = math.nan")

    def describe(self, moment: Moment) -> StepView:
        view = super().describe(moment)
        return replace(view, method=f"{view.method}, simulated forward")
