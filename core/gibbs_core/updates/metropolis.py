"""A random step, accepted or rejected by Metropolis's rule."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Reals, Words, native
from gibbs_core.compile.runtime.standard import standard_exponential, standard_normal
from gibbs_core.emit.site import Site
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.view import Moment, StepView


class Metropolis(ScalarUpdate):
    def draw(self, site: Site) -> None:
        w, c = site.w, site.conditional
        tuning, density, integer = site.tuning(), site.log_density(any(self.nodes.spikes)), c.variable.domain.integer
        if any(self.nodes.spikes):  # no one size of step would serve both inside a spike and outside it
            ends, proposal = site.spike_arguments(w), f"s[{w.integer(site.kernel.cells)}]"
            w.line(f"t = to_log_scale(here, s, {ends})")
            w.line(f"u = propose(rng, t, s[{tuning}], False)")
            w.line(f"accepted = accept(rng, s, sweep, {density}(u, s, p, a) - {density}(t, s, p, a), {tuning})")
            w.line(f"{proposal} = from_log_scale(u, s, {ends})")
            w.line(f"x = from_log_scale(u if accepted else t, s, {ends})")
            w.line("x = x if accepted else here")
            return
        if listed := c.variable.domain.values or range(len(c.variable.labels)):  # neighbours in a list may be far apart
            values = w.array(lambda _: np.array(listed, float))
            w.line(f"x = p[{values} + int(draw_uniform(rng, 0.0, {w.integer(len(listed))}))]")
        else:
            w.line(f"x = propose(rng, here, s[{tuning}], {integer})")
        w.line(f"s[{w.integer(site.kernel.cells)}] = x")
        w.line("ratio = -math.inf")
        below = "<=" if integer else "<"
        with w.block(f"if {w.value(c.low)} {below} x {below} {w.value(c.high)}"):
            w.line(f"ratio = {density}(x, s, p, a) - {density}(here, s, p, a)")
        with w.block(f"if not accept(rng, s, sweep, ratio, {tuning})"):
            w.line("x = here")

    def describe(self, moment: Moment) -> StepView:
        view, address = super().describe(moment), int(moment.moved[0])
        accepted, shown = moment.after[address] == moment.proposal, moment.graph.show(address, moment.proposal)
        return replace(
            view,
            method="Metropolis: a random step, accepted or not",
            outcome=f"{'Accepted' if accepted else 'Rejected'} {view.names[0]} = {shown}",
            rejected=None if accepted else moment.proposal,
        )


@native
def propose(rng: Words, x: float, step: float, integer: bool) -> float:
    """A random-walk proposal. An integer moves by at least 1."""
    jump = step * standard_normal(rng)
    return x + (math.copysign(np.floor(abs(jump)) + 1.0, jump) if integer else jump)


@native
def accept(rng: Words, s: Reals, sweep: int, log_ratio: float, tuning: int) -> bool:
    """Metropolis's rule. The step at s[tuning] is steered towards an acceptance rate of 0.44."""
    accepted = -standard_exponential(rng) <= log_ratio < math.inf
    if sweep <= TUNING_SWEEPS:
        s[tuning] *= math.exp((0.56 if accepted else -0.44) * 3.0 / math.sqrt(sweep))
    return accepted
