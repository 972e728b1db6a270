"""A sweep as a list of updates, and the source of the kernel that runs it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.protocol import OK, STATUSES
from gibbs_core.emit.columns import first_array
from gibbs_core.emit.constants import Constants
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.shorts import ShortCopies
from gibbs_core.emit.totals import Totals
from gibbs_core.model.cells import ONE_AT
from gibbs_core.model.model import Model
from gibbs_core.updates.update import Update

_WRITTEN_OUT = 8


@dataclass(frozen=True)
class Plan:
    """What a scheme makes of a model. Each of the first `shuffled` steps is picked at random among them.

    `order` has a row for each stage of a sweep: an update's number, its first instance, and the one
    after its last. By default each update runs whole, in turn.
    """

    updates: tuple[Update, ...]
    shuffled: int = 0
    order: Array | None = None

    @cached_property
    def stages(self) -> Array:
        """The rows of `order`, each with the number of its first step."""
        order = np.array([(i, 0, u.count) for i, u in enumerate(self.updates)]) if self.order is None else self.order
        lengths = order[:, 2] - order[:, 1]
        return np.column_stack([order, lengths.cumsum() - lengths])

    @cached_property
    def steps(self) -> int:
        return int((self.stages[:, 2] - self.stages[:, 1]).sum())

    @cached_property
    def moves(self) -> tuple[Array, Array]:
        """Pairs of a step and an address that it moves."""
        steps = [np.zeros(update.count, np.int64) for update in self.updates]
        for number, first, last, begins in self.stages.tolist():
            steps[number][first:last] = begins + np.arange(last - first)
        pairs = [update.moves() for update in self.updates]
        return tuple(np.hstack([(own[k], at) for own, (k, at) in zip(steps, pairs, strict=True)]))

    def moved_by(self, step: int) -> Array:
        addresses = self.moves[1][self.moves[0] == step]
        return addresses[np.sort(np.unique(addresses, return_index=True)[1])]

    def locate(self, step: int) -> tuple[Update, int]:
        number, first, _, begins = self.stages[np.searchsorted(self.stages[:, 3], step, side="right") - 1]
        return self.updates[number], int(first + step - begins)


@dataclass(frozen=True, eq=False)
class Program:
    """`s` holds `cells` numbers of state, the last proposal, `tuning` tuned values, and `scratch` spare numbers.

    If `rows_suffice`, the tuned values stop changing with the tuning. Otherwise some hold an excess or a total.
    `resting` has the updates that another may stand in for, each with the cell that says how often it runs.
    `reports` says where in `s` an update tells what it did.
    """

    plan: Plan
    source: str
    constants: Constants
    cells: int
    tuning: int
    scratch: int
    recorded: Array
    rows_suffice: bool
    resting: dict[Update, int]
    reports: dict[object, int]
    totals: dict[str, int]  # see `Totals.places`

    def rests(self, update: Update, s: Array, sweep: int) -> bool:
        return update in self.resting and bool(sweep % s[self.resting[update]])


def write_program(model: Model, plan: Plan) -> Program:
    kernel, arguments, names = KernelWriter(model.graph, model.recorded), "s, p, a, rng, sweep, first, last", []
    kernel.constants.addresses(np.concatenate([model.recorded, plan.stages.ravel()]))
    for update in plan.updates:
        for nodes in update.exactly_drawn:
            kernel.add_spikes(nodes)
    totals = Totals(kernel)
    periods = np.full(kernel.cells, ONE_AT)
    for update in plan.updates:
        if period := update.period(kernel):
            periods[update.moves()[1]] = period
    resting = {}
    for update in plan.updates:
        own = periods[update.moves()[1]]
        if own[0] == ONE_AT or np.ptp(own):
            kernel.moved_always[update.moves()[1]] = True
        elif not update.period(kernel):
            resting[update] = int(own[0])
    for update in plan.updates:
        kernel.reserved, w = 0, kernel.writer()
        totals.write_move(w)
        if update in resting:
            with w.block(f"if sweep & (int(s[{w.integer(resting[update])}]) - 1)"):
                w.line(f"return {OK}")
        update.write_range(w, kernel)
        w.line(f"return {OK}")
        names.append(kernel.define(re.sub(r"\W", "_", update.title.lower()), arguments, w.lines))
    kernel.reserved, w = 0, kernel.writer()
    kernel.write_check(w, shorts := ShortCopies(w, kernel.private_scratch))
    totals.write_addition(w, shorts)
    kernel.define("check", "s, p, a", [*w.lines, f"    return {OK}"], unique=True)
    kernel.switch("update", arguments, names)
    # A few scalar updates take hardly longer than finding the next one does, so their sweep is written out.
    short = model.graph.unknowns.max() < first_array(model.graph) and len(names) == plan.steps <= _WRITTEN_OUT
    lines = []
    for step, number in enumerate(plan.stages[:, 0] if short else ()):
        lines.append(f"    status = {names[number]}(s, p, a, rng, sweep, 0, 1)")
        lines.append(f"    if status:\n        return status + {STATUSES * step}")
    kernel.define("whole_sweep", "s, p, a, rng, sweep", [*lines, f"    return {OK if short else -1}"], unique=True)
    arguments, sweeps = "s, p, a, rng, words, job, out, log", "sweeps" if short else "shared_sweeps"
    kernel.define("run", arguments, [f"    return {sweeps}(update, whole_sweep, check, {arguments})"], unique=True)
    source, plain = kernel.source, not (totals.places or any(spike.read for spike in kernel.spikes))
    layout, reports = (kernel.cells, kernel.tuned, kernel.scratch), {key: at() for key, at in kernel.reports.items()}
    return Program(plan, source, kernel.constants, *layout, model.recorded, plain, resting, reports, totals.places)
