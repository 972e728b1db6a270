"""A random step, accepted or rejected by Metropolis's rule."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Reals, Words, inline, native
from gibbs_core.compile.runtime.standard import standard_exponential, standard_normal
from gibbs_core.derive.local import Local
from gibbs_core.emit.columns import datum
from gibbs_core.emit.site import Site
from gibbs_core.model.graph import Graph
from gibbs_core.updates.proposal import Proposal, choices
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.view import Moment, StepView

STEP_SIZE = " step size"  # among the values that a kernel's constants are bound to. At 0, each node's own is tuned
# What each node reports: how many proposals it has accepted, and the size, log r and log u of its latest.
ACCEPTED, SIZE, LOG_RATIO, LOG_UNIFORM = range(FIELDS := 4)


class Metropolis(ScalarUpdate):
    def walks(self, graph: Graph) -> bool:
        """Whether its steps have a size. Otherwise it proposes any value of a list."""
        return not choices(graph, int(self.nodes.addresses[0]))

    def draw(self, site: Site) -> None:
        w, c = site.w, site.conditional
        tuning, density, integer = site.tuning(), site.log_density(any(self.nodes.spikes)), c.variable.domain.integer
        chosen = f"p[{w.array(lambda values: np.array([values.get(STEP_SIZE, 0.0)]))}]"
        w.line(f"report = {w.integer(site.kernel.report(self, FIELDS * self.count))} + {FIELDS} * k")
        w.line(f"s[report + {SIZE}] = size = {chosen} if {chosen} > 0.0 else s[{tuning}]")
        if any(self.nodes.spikes):  # no one size of step would serve both inside a spike and outside it
            ends, proposal = site.spike_arguments(w), f"s[{w.integer(site.kernel.cells)}]"
            w.line(f"t = to_log_scale(here, s, {ends})")
            w.line("u = propose(rng, t, size, False)")
            w.line(f"ratio = {density}(u, s, p, a) - {density}(t, s, p, a)")
            w.line(f"accepted = accept_and_report(rng, s, sweep, ratio, {tuning}, report)")
            w.line(f"{proposal} = from_log_scale(u, s, {ends})")
            w.line(f"x = from_log_scale(u if accepted else t, s, {ends})")
            w.line("x = x if accepted else here")
            return
        if self.walks(graph := site.kernel.graph):
            w.line(f"x = propose(rng, here, size, {integer})")
        else:
            distinct = self.nodes.addresses[: None if graph.tables else 1]  # only a network's lists differ
            lists = [choices(graph, address) for address in distinct.tolist()]
            values = w.array(lambda _: np.array(max(lists, key=len), float))
            count = datum(w, np.resize([float(len(own)) for own in lists], self.count), "k")
            w.line(f"x = p[{values} + int(draw_uniform(rng, 0.0, {count}))]")
        w.line(f"s[{w.integer(site.kernel.cells)}] = x")
        w.line("ratio = -math.inf")
        below = "<=" if integer else "<"
        with w.block(f"if {w.value(c.low)} {below} x {below} {w.value(c.high)}"):
            w.line(f"ratio = {density}(x, s, p, a) - {density}(here, s, p, a)")
        with w.block(f"if not accept_and_report(rng, s, sweep, ratio, {tuning}, report)"):
            w.line("x = here")

    def reported(self, report: Array) -> Array:
        """Shaped (node, field)."""
        return report[: FIELDS * self.count].reshape(-1, FIELDS)

    def describe(self, moment: Moment) -> StepView:
        _, size, log_ratio, log_uniform = self.reported(moment.report)[moment.instance].tolist()
        made = Proposal(Local(moment.graph, self.nodes, moment.instance), moment, size, log_ratio, log_uniform)
        return replace(
            super().describe(moment),
            method="Metropolis: propose, then accept or reject",
            formula=made.formula,
            numbers=made.numbers,
            outcome=made.outcome,
            proposal=made.curve,
            proposed=moment.proposal,
            rejected=None if made.accepted else moment.proposal,
        )


@native
def propose(rng: Words, x: float, step: float, integer: bool) -> float:
    """A random-walk proposal. An integer moves by at least 1."""
    jump = step * standard_normal(rng)
    return x + (math.copysign(np.floor(abs(jump)) + 1.0, jump) if integer else jump)


@inline
def _decide(s: Reals, sweep: int, log_ratio: float, log_uniform: float, tuning: int) -> bool:
    """Metropolis's rule. The step at s[tuning] is steered towards an acceptance rate of 0.44."""
    accepted = log_uniform <= log_ratio < math.inf
    if sweep <= TUNING_SWEEPS:
        s[tuning] *= math.exp((0.56 if accepted else -0.44) * 3.0 / math.sqrt(sweep))
    return accepted


@native
def accept(rng: Words, s: Reals, sweep: int, log_ratio: float, tuning: int) -> bool:
    return _decide(s, sweep, log_ratio, -standard_exponential(rng), tuning)


@native
def accept_and_report(rng: Words, s: Reals, sweep: int, log_ratio: float, tuning: int, report: int) -> bool:
    s[report + LOG_RATIO], s[report + LOG_UNIFORM] = log_ratio, -standard_exponential(rng)
    accepted = _decide(s, sweep, log_ratio, s[report + LOG_UNIFORM], tuning)
    s[report + ACCEPTED] += 1.0 if accepted else 0.0
    return accepted
