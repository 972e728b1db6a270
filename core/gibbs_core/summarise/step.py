"""One update, replayed: what was drawn from what, with the numbers of the moment."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.categories import Categories
from gibbs_core.run.run import Run
from gibbs_core.updates.schemes import SCHEMES
from gibbs_core.updates.view import Moment, StepView


@dataclass(frozen=True)
class Step:
    """It is step `number` of its sweep. `moved` holds addresses, of the `arrays`.

    `variables` are the recorded ones among them, as are `before` and `after`.
    """

    sweep: int
    variables: tuple[int, ...]
    moved: Array
    before: Array
    after: Array
    view: StepView
    number: int
    arrays: tuple[str, ...]


def replay_step(run: Run, steps: int, pair: tuple[int, int]) -> Step:
    """Update number `steps` of the first chain, counting from 1."""
    done, program, target = (steps - 1) // run.sampler.updates, run.sampler.program, run.target
    walker = run.rewound(0, done)
    walker.skip(steps - 1)
    state = walker.state.copy()
    walker = run.rewound(0, done)
    which, proposal = walker.trace(steps, pair)[-1, :2]
    (update, instance), moved = program.plan.locate(int(which)), program.plan.moved_by(int(which))
    variables = tuple(np.flatnonzero(np.isin(program.recorded, moved)).tolist())
    watched = tuple(program.recorded[list(pair)].tolist())
    graph = target.model.graph
    left_out = graph.forward if SCHEMES[run.settings.scheme].collapsed else graph.apart
    report = walker.s[program.reports.get(update, len(walker.s)) :]
    moment = Moment(graph, instance, moved, state, walker.state, float(proposal), watched, left_out, report)
    view = update.describe(moment)
    if program.rests(update, walker.s, done + 1):
        view = replace(view, outcome="Left alone: the gradient step serves in this sweep")
    view = _labelled(view, target.model.categories)
    own = (
        name
        for name, a in graph.cells.arrays.items()
        if ((moved >= a.base) & (moved < a.base + math.prod(a.shape))).any()
    )
    number = steps - done * run.sampler.updates
    return Step(done + 1, variables, moved, state[program.recorded], walker.recorded, view, number, tuple(own))


def _labelled(view: StepView, categories: Categories) -> StepView:
    """With the labels that the data give to the nodes, and to the values of a lone one."""
    levels = categories.values(view.names[0] if len(view.names) == 1 else "")

    def chance(found: re.Match[str]) -> str:
        return f"P({levels.of(int(found[1])) or found[1]})"

    def drawn(found: re.Match[str]) -> str:
        return f"{found[0]} ({label})" if (label := levels.of(int(found[1]))) else found[0]

    numbers = tuple(re.sub(r"^P\((\d+)\)", chance, line) for line in view.numbers)
    outcome = re.sub(r"= (\d+)$", drawn, view.outcome)
    return replace(view, names=tuple(map(categories.title, view.names)), numbers=numbers, outcome=outcome)
