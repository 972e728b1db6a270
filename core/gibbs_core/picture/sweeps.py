"""The picture of the data at each of a chain's first sweeps, to be set beside another chain's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.states import States
from gibbs_core.picture.picture import Moment, Picture
from gibbs_core.picture.scene import Mark
from gibbs_core.run.run import Run
from gibbs_core.summarise.log_joint import log_joint_of

_MOST_NUMBERS = 4_000_000  # in the marks of all the sweeps
_MOST_WORK = 50_000_000  # cells, in all the sweeps
_FEWEST_SWEEPS = 10


@dataclass(frozen=True, eq=False)
class Sweeps:
    """`marks` and `log_joints` have the start's, and then each sweep's. `joint` says which joint that is."""

    title: str
    picture: Picture
    marks: Sequence[Sequence[Mark]]
    joint: str
    log_joints: Array

    @property
    def corners(self) -> Array:
        """The lower left and the upper right. Images take the room that their running mean would have had."""
        x, y = self.picture.x, self.picture.y
        images = [m.points for m in (*self.picture.ground, *self.marks[0]) if m.form in ("image", "pixels")]
        points = np.vstack(images) if images and self.picture.square else np.array([[x.low, y.low], [x.high, y.high]])
        return np.array([points.min(axis=0), points.max(axis=0)])


def sweeps_of(run: Run, title: str, picture: Picture, count: int, progress: Progress) -> Sweeps:
    """There are fewer than `count` where the model or the picture is large."""
    model, graph = run.target.model, run.target.model.graph
    read = np.concatenate([np.zeros(0, np.intp), *picture.needs, *picture.extras])
    recipe = States(model, read, current := np.flatnonzero(graph.live | (graph.kind == UNKNOWN)))
    walker, state, (joint, log_joint) = run.rewound(0, 0), picture.structure.known[:, None].copy(), log_joint_of(graph)
    marks, heights, most = list[list[Mark]](), list[float](), min(count, _MOST_WORK // graph.cells.size)
    while len(marks) <= max(most, _FEWEST_SWEEPS):
        progress(None)
        walker.skip(len(marks) * run.sampler.updates)
        state[current, 0] = walker.state[current]
        with np.errstate(all="ignore"):
            run_schedule(recipe.schedule, state)
            none = picture.banded(state).T[:0]
            drawn = picture.marks(Moment(state.repeat(2, axis=1), None, none, np.zeros(0, bool), None))
            marks.append([mark for mark in drawn if mark.layer != "kept"])
            heights.append(log_joint(walker.state))
        numbers = sum(each.size for mark in drawn for each in (mark.points, mark.values) if each is not None)
        most = min(most, _MOST_NUMBERS // (1 + numbers))
    return Sweeps(title, picture, marks, joint, np.array(heights))
