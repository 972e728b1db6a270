"""An exact draw from the family that the conditional belongs to."""

from __future__ import annotations

from gibbs_core.algebra.expr import INFINITY, ONE, ZERO
from gibbs_core.compile.protocol import IMPROPER
from gibbs_core.derive import families
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.site import Site
from gibbs_core.updates.enumeration import draw_without_family
from gibbs_core.updates.scalar import ScalarUpdate


class Conjugate(ScalarUpdate):
    @staticmethod
    def applies(nodes: Nodes) -> bool:
        return nodes.conditional.match is not None

    def draw(self, site: Site) -> None:
        draw_from_family(site)


def draw_from_family(site: Site) -> None:
    """A truncated form can survive arguments that are out of the family's range."""
    w, c = site.w, site.conditional
    assert c.match is not None
    family, shift, scale = c.match.family, c.match.shift, c.match.scale
    with w.block(f"if {w.value(c.valid)} > 0.0"):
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
        if any(site.nodes.spikes):  # a gamma or a beta, whose shapes are the powers at its ends
            shapes = f"{arguments[0]}, {arguments[1 if family is families.BETA else 0]}"
            w.line(f"x = refine_spike(rng, s, x, {shapes}, {site.spike_arguments(w)})")
    with w.block("else"):
        if c.truncated or family is families.BINOMIAL or (c.low, c.high) != c.match.support:
            draw_without_family(site)
        else:
            site.fail(IMPROPER)
