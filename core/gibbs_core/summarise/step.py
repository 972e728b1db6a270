"""One update, replayed: what was drawn from what, with the numbers of the moment."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.run.run import Run
from gibbs_core.updates.view import Moment, StepView


@dataclass(frozen=True)
class Step:
    """`moved` holds addresses. `variables` are the recorded ones among them, as are `before` and `after`."""

    sweep: int
    variables: tuple[int, ...]
    moved: Array
    before: Array
    after: Array
    view: StepView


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
    view = update.describe(Moment(target.model.graph, instance, moved, state, walker.state, float(proposal), watched))
    return Step(done + 1, variables, moved, state[program.recorded], walker.recorded, view)
