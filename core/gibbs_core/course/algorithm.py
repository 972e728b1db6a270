"""A model's joint, and its sampler as a few lines of pseudocode."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import listing
from gibbs_core.model.graph import Graph
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.summarise.blanket import labels_by_array
from gibbs_core.summarise.derivation import pages_of
from gibbs_core.summarise.step import Step
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.target import Target
from gibbs_core.updates.conjugate import Conjugate
from gibbs_core.updates.enumeration import Enumeration
from gibbs_core.updates.plan import Plan

_MOST_GIVEN = 3


@dataclass(frozen=True)
class Line:
    """One update, on the nodes of some arrays."""

    text: str
    arrays: frozenset[str]


@dataclass(frozen=True)
class Algorithm:
    """`joint` is in pieces of LaTeX. `line_of` has the line of each step of a sweep that is not shuffled."""

    joint: tuple[str, ...]
    lines: tuple[Line, ...]
    line_of: Array
    shuffled: bool

    def line_at(self, step: Step) -> int | None:
        if self.shuffled:
            return next((k for k, line in enumerate(self.lines) if line.arrays == set(step.arrays)), None)
        return int(self.line_of[step.number - 1])


def algorithm_of(target: Target, plan: Plan) -> Algorithm:
    graph, joint = target.model.graph, tuple[str, ...]()
    if not isinstance(target, TypedTarget):  # conditionals alone are given no joint
        joint = pages_of(target, next(iter(unknown_arrays(graph).values()))[:1])[0].joint.flowing
    steps, addresses = plan.moves
    # Steps share a line if they have the same update, and begin in the same array.
    bases = np.sort([array.base for array in graph.cells.arrays.values()])
    first = np.full(plan.steps, graph.cells.size)
    np.minimum.at(first, steps, addresses)
    update = np.repeat(plan.stages[:, 0], plan.stages[:, 2] - plan.stages[:, 1])
    kinds = update * (len(bases) + 1) + np.searchsorted(bases, first, side="right")
    _, begins, kind_of, sizes = np.unique(kinds, return_index=True, return_inverse=True, return_counts=True)
    found: dict[str, Line] = {}
    places = np.zeros(len(begins), int)
    for kind in np.argsort(begins):
        line = _line(graph, plan, int(update[begins[kind]]), addresses[kind_of[steps] == kind], sizes[kind] > 1)
        found.setdefault(line.text, line)
        places[kind] = list(found).index(line.text)
    return Algorithm(joint, tuple(found.values()), places[kind_of], bool(plan.shuffled))


def _line(graph: Graph, plan: Plan, number: int, addresses: Array, repeated: bool) -> Line:
    update, own = plan.updates[number], labels_by_array(graph, addresses)
    unknowns = unknown_arrays(graph)
    others = [name for name in unknowns if name not in own]
    few = len(others) <= _MOST_GIVEN and all(len(nodes) == 1 for nodes in unknowns.values())
    names = listing([label for name, label in own.items() if name in unknowns] or own.values(), 4)
    given = f" given {listing(others) if few else 'the rest'}" if others or not few else ""
    if isinstance(update, Conjugate | Enumeration):
        text = f"Draw {'each ' if repeated else ''}{names}{given}"
    else:
        text = f"Update {'each ' if repeated else ''}{names}{given} ({update.title})"
    return Line(text, frozenset(own))
