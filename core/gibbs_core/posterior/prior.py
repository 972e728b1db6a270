"""The prior of a quantity: in closed form where its arguments are fixed, and otherwise from draws of the graph."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.local import local_at
from gibbs_core.derive.nodes import derive_nodes
from gibbs_core.errors import InputError, Progress, listing
from gibbs_core.model.priors import directed, improper
from gibbs_core.posterior.conditionals import Conditionals
from gibbs_core.posterior.sample import Range, Sample
from gibbs_core.posterior.subject import Subject
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import forward_plan
from gibbs_core.updates.update import Draft

_MOST_NUMBERS = 8_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 100, 40_000


@dataclass(frozen=True)
class Prior:
    """Either a conditional with its one `row`, or a `sample`, or neither and a `lack`, which says why."""

    closed: Conditionals | None = None
    row: Array | None = None
    sample: Sample | None = None
    lack: str = ""

    def span(self, near: float) -> Range | None:
        """Roughly where the bulk of it is."""
        if self.closed and self.row is not None:
            return self.closed.span(self.row, near)
        return self.sample.bulk if self.sample and self.sample.count else None


class Priors:
    """A model with every factor counted only for the node whose distribution it is. Observed parents stay as given."""

    def __init__(self, target: Target) -> None:
        self.target, graph = target, directed(target.model.graph).without_observed_totals()
        self.graph, self._forward, self._improper = graph, np.ones(graph.cells.size, bool), improper(graph)
        self._lost = graph.written.reach(np.flatnonzero(self._improper), through=~graph.observed)
        self._nodes = [] if self._lost[graph.unknowns].all() else derive_nodes(graph, self._forward)
        self._drawn: Array | None = None

    def of(self, subject: Subject, progress: Progress) -> Prior:
        if lack := self._lack(subject):
            return Prior(lack=lack)
        if subject.address is not None and (local := local_at(self.graph, self._nodes, subject.address)):
            closed = Conditionals(self.target, local)
            if closed.known and closed.fixed:
                return Prior(closed, closed.rows(np.ones((len(closed.unknowns), 1))))
        try:
            draws = subject.quantity.draws(self.target, self._forward_draws(progress))
        except InputError:
            return Prior(lack="The prior could not be drawn: it reaches values that the model does not allow.")
        return Prior(sample=Sample(draws, subject.support, subject.integer))

    def _lack(self, subject: Subject) -> str:
        graph, arrays = self.graph, self.graph.cells.arrays
        is_directed = self.target.model.graph.directed
        if not (is_directed or graph.priors):
            return "This joint names no prior."
        if subject.address is None:
            named = [arrays[word].addresses for word in re.findall(r"[\w.]+", subject.title) if word in arrays]
            read = np.concatenate([np.zeros(0, int), *named])
        else:
            read = np.array([subject.address])
        if not (lost := read[self._lost[read] & ~graph.observed[read]]).size:
            return ""
        above = graph.written.reversed().reach(lost, through=~graph.observed)
        culprits = listing([graph.cells.label(at) for at in np.flatnonzero(above & self._improper)[:4]], 3)
        if is_directed:
            return f"There is no prior to draw: that of {culprits} is improper."
        return f"There is no prior to draw: the density names none for {culprits}."

    def _forward_draws(self, progress: Progress) -> Array:
        """Of the recorded variables, by the updates that make predictions."""
        if self._drawn is None:
            target = self.target
            draft = Draft(target, [n for n in self._nodes if not self._improper[n.addresses].any()], self._forward)
            draft.graph = self.graph
            sampler = Sampler.of(target, forward_plan(draft), progress)
            count = _MOST_NUMBERS // max(len(self.graph.unknowns), len(target.model.recorded))
            settings = Settings(int(np.clip(count, _FEWEST_DRAWS, _MOST_DRAWS)), burn_in=0, chains=1)
            self._drawn = Run(target, sampler, settings).finish(progress).kept()
        return self._drawn
