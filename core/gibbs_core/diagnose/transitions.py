"""The transition matrices of a small finite model, worked out from the conditionals that its sampler draws from."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate_all, normalised, sum_of_logs
from gibbs_core.derive.local import Local
from gibbs_core.diagnose.markov import Chain
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.model.batches import batches, copies
from gibbs_core.model.graph import run_schedule
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.alone.typed import usable
from gibbs_core.target.target import Target
from gibbs_core.updates.schemes import plan_for

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_STATES = 1024
MOST_COMBINATIONS = 65_536  # of the unknowns' values, among which the possible states are looked for
HIDDEN = "The transition matrix would give the conditionals away, so it is hidden for homework."
_MOST_UNKNOWNS = 64
_FEW = f"A transition matrix is for a model with at most {MOST_STATES:,} states"


def values_of(target: Target) -> list[Array]:
    """Those that each unknown may take. It is quick, and refuses a model that is not finite or is far too large."""
    graph, ranges = target.model.graph, target.model.graph.ranges
    if (loose := graph.unknowns[~ranges.integer[graph.unknowns]]).size:
        named = loose[graph.drawn[loose].argmax()]
        raise InputError(f"{_FEW}, and {graph.cells.label(named)} is continuous.")
    if len(graph.unknowns) > _MOST_UNKNOWNS:
        raise InputError(f"{_FEW}, and this one has {len(graph.unknowns):,} unknowns.")
    if graph.count_totals or graph.vectors:
        raise InputError("A transition matrix is for unknowns that are drawn one at a time, and these share a total.")
    found = []
    for at in graph.unknowns.tolist():
        own = graph.declared.get(at)
        low, high = np.ceil(ranges.low[at]), np.floor(ranges.high[at])
        if not (size := own.domain.count(target.values) if own else high - low + 1) <= MOST_COMBINATIONS:
            many = f"alone has {size:,.0f} values" if math.isfinite(size) else "has no bound of its own"
            raise InputError(f"{_FEW}, and {graph.cells.label(at)} {many}.")
        found.append(own.domain.listed(target.values) if own else np.arange(low, high + 1))
    if (count := math.prod(map(len, found))) > MOST_COMBINATIONS:
        many = f"{count:,}" if count < 1e15 else "over 1e15"
        raise InputError(f"{_FEW}, and the values of this one's unknowns make {many} combinations.")
    return found


def is_small_and_finite(target: Target) -> bool:
    try:
        return bool(values_of(target))
    except InputError:
        return False


@dataclass(frozen=True, eq=False)
class Transitions:
    """Row i of `points` has the value of each unknown in state i. `steps` has the matrix of each one's draw.

    `order` lists the unknowns as a systematic sweep draws them. A random scan picks among the first `shuffled`.
    """

    target: Target
    points: Array
    joint: Array | None
    steps: list[csr_array]
    order: list[int]
    shuffled: int

    @classmethod
    def of(cls, target: Target, progress: Progress = unwatched) -> Transitions:
        """`target` is the one whose conditionals are drawn from, which may be a user's guesses."""
        if target.impossible:
            raise target.impossible
        grid, plan, graph = _Grid(target, progress), plan_for("systematic", target), target.model.graph
        turns, addresses = plan.moves
        order = np.searchsorted(graph.unknowns, addresses[np.argsort(turns, kind="stable")]).tolist()
        cells = grid.visited()
        joint = normalised(grid.log_weight[cells]) if grid.has_joint else None
        steps = [grid.step(axis, cells) for axis in range(len(graph.unknowns))]
        shuffled = int((~graph.apart[graph.unknowns]).sum())
        return cls(target, grid.points(cells), joint, steps, order, shuffled)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        graph = self.target.model.graph
        return tuple(graph.cells.label(address) for address in graph.unknowns.tolist())

    @cached_property
    def states(self) -> list[tuple[str, ...]]:
        return [
            tuple(self.label(axis, x) or f"{x:.0f}".replace("-", "−") for axis, x in enumerate(point))
            for point in self.points.tolist()
        ]

    def label(self, axis: int, value: float) -> str:
        """Empty for a value that is only a number."""
        model = self.target.model
        own = model.graph.variable_at(int(model.graph.unknowns[axis]))
        return own.show(value) if own and own.labels else model.categories.values(self.variables[axis]).of(int(value))

    def index(self, state: Array, axis: int | None = None) -> int | None:
        """Of a whole state among the states, or among the values of one unknown."""
        point = state[self.target.model.graph.unknowns]
        same = (self.points == point).all(axis=1) if axis is None else np.unique(self.points[:, axis]) == point[axis]
        return int(same.argmax()) if same.any() else None

    def sweep(self) -> Chain:
        return self._chain([self.steps[axis] for axis in self.order])

    def random_scan(self) -> Chain:
        """A sweep of it: as many steps as there are unknowns, each of one picked at random."""
        steps = [self.steps[axis] for axis in self.order]
        picked = [sum(steps[1 : self.shuffled], steps[0]) / self.shuffled] if self.shuffled else []
        return self._chain(picked * self.shuffled + steps[self.shuffled :])

    def step(self, axis: int) -> Chain:
        return self._chain([self.steps[axis]])

    def marginal(self, axis: int) -> Chain:
        """Of one of two unknowns: the other is drawn given it, and then it again (Casella and George 1992)."""
        _, first, member = np.unique(self.points[:, axis], return_index=True, return_inverse=True)
        merge, both = np.eye(len(first))[member], self.steps[1 - axis] @ self.steps[axis]
        states = [self.states[k][axis : axis + 1] for k in first.tolist()]
        joint = None if self.joint is None else self.joint @ merge
        return Chain((self.variables[axis],), states, (both @ merge)[first], joint)

    def _chain(self, steps: list[csr_array]) -> Chain:
        matrix = reduce(lambda later, step: step @ later, reversed(steps), np.eye(len(self.points)))
        return Chain(self.variables, self.states, matrix, self.joint)


class _Grid:
    """Every combination of the unknowns' values. Each is a cell, and the last unknown changes fastest."""

    def __init__(self, target: Target, progress: Progress) -> None:
        self.target, self.graph, self.progress = target, target.model.graph, progress
        self.values = values_of(target)
        self.shape = [len(values) for values in self.values]
        self.log_weight, self.has_joint = np.zeros(0), target.has_joint  # finite at the possible states
        every = self._states(np.arange(math.prod(self.shape)))
        if isinstance(target, TypedTarget) and not target.has_joint:
            self._weigh_typed(target, every)
            return
        for states in every:
            logs = sum_of_logs([self.graph.log_factors(plate, states).sum(axis=0) for plate in self.graph.random])
            self.log_weight = np.append(self.log_weight, np.broadcast_to(logs, states.shape[1]))
            self._check(int((self.log_weight > -np.inf).sum()))

    @np.errstate(divide="ignore")
    def _weigh_typed(self, target: TypedTarget, every: Iterator[Array]) -> None:
        if table := target.compatibility.table:
            self.log_weight, self.has_joint = np.log(table[1]).ravel(), True
        else:
            logs = np.hstack([target.typed.all_logs(states) for states in every])
            self.log_weight = np.where(usable(logs), 0.0, -np.inf)
        self._check(int((self.log_weight > -np.inf).sum()))

    def points(self, cells: Array) -> Array:
        return np.column_stack([values[self._digits(cells, axis)] for axis, values in enumerate(self.values)])

    def visited(self) -> Array:
        """The possible states, and any that they lead to. A wrong guess may leave the joint's support."""
        cells = new = np.flatnonzero(self.log_weight > -np.inf)
        while new.size:
            reached = [self._chances(axis, new)[1] for axis in range(len(self.shape))]
            new = np.setdiff1d(np.concatenate(reached), cells)
            cells = np.union1d(cells, new)
            self._check(len(cells))
        return cells

    def step(self, axis: int, cells: Array) -> csr_array:
        from scipy.sparse import csr_array

        rows, reached, chances = self._chances(axis, cells)
        return csr_array((chances, (rows, np.searchsorted(cells, reached))), shape=(len(cells), len(cells)))

    def _check(self, count: int) -> None:
        if count > MOST_STATES:
            whole = len(self.log_weight) == math.prod(self.shape)
            raise InputError(f"{_FEW}, and this one has {count:,}." if whole else f"{_FEW}, and this one has more.")

    def _stride(self, axis: int) -> int:
        return math.prod(self.shape[axis + 1 :])

    def _digits(self, cells: Array, axis: int) -> Array:
        return cells // self._stride(axis) % self.shape[axis]

    def _states(self, cells: Array) -> Iterator[Array]:
        """Whole states, as the columns of a few matrices."""
        graph = self.graph
        blank, schedule = graph.blank_state(self.target.values), graph.live_schedule()
        for batch in batches(len(cells), len(blank)):
            self.progress(None)
            states = copies(blank, len(cells[batch]))
            states[graph.unknowns] = self.points(cells[batch]).T
            with np.errstate(all="ignore"):
                run_schedule(schedule, states)
                yield states

    def _chances(self, axis: int, cells: Array) -> tuple[Array, Array, Array]:
        """Each move that a draw can make: from which of these cells, to which cell, and its chance."""
        stride, local = self._stride(axis), self.target.local(int(self.graph.unknowns[axis]))
        assert local is not None
        firsts, line = np.unique(cells - stride * self._digits(cells, axis), return_inverse=True)
        lines = firsts[:, None] + stride * np.arange(self.shape[axis])
        logs = np.concatenate([self._log_weights(local, states) for states in self._states(lines.ravel())])
        logs = logs.reshape(lines.shape)
        if (stuck := ~np.isfinite(logs.max(axis=1))).any():
            state = next(self._states(firsts[stuck][:1]))[:, 0]
            given = self.graph.describe(state, self.graph.unknowns[self.graph.unknowns != local.address])
            raise self.target.error(f"There is no transition matrix, since {local.name} cannot be drawn at {given}")
        chances = normalised(logs, 1)[line]
        rows, columns = np.nonzero(chances)
        return rows, lines[line[rows], columns], chances[rows, columns]

    def _log_weights(self, local: Local, states: Array) -> Array:
        conditional = local.nodes.conditional
        if conditional.derived:
            logs = sum_of_logs([self.graph.log_factors(plate, states, rows).sum(axis=0) for plate, rows in local.rows])
            return np.broadcast_to(logs, states.shape[1])
        values, own = local.values(states), self.values[np.searchsorted(self.graph.unknowns, local.address)]
        low, high = evaluate_all((conditional.low, conditional.high), values)
        if np.any(low < own[0]) or np.any(high > own[-1]) or (conditional.match and len(own) <= np.ptp(own)):
            raise self.target.error(
                f"There is no transition matrix, since the guess for {local.name} can leave its values"
            )
        return np.broadcast_to(conditional.log_density(values, states[local.address]), states.shape[1])
