"""The continuous nodes that have no exact draw move as one block, along the gradient of their log density."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.runtime.native import Integers, Reals, native
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.gradient import tuning
from gibbs_core.gradient.choice import block_for, is_movable, own_cost, waits_on_counts
from gibbs_core.gradient.coordinates import Coordinates
from gibbs_core.gradient.effects import TUNED, Effects
from gibbs_core.gradient.objective import Objective
from gibbs_core.gradient.stages import NOTHING, NoGradient, Passes, index
from gibbs_core.model.cells import ONE_AT, UNKNOWN
from gibbs_core.updates.normal_step import NormalStep
from gibbs_core.updates.one_block import OneBlock
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

MOST_DENSE = 80  # coordinates whose correlations the metric learns. Tuning has too few draws for more
_SERIES = 8  # levels of the graph, that the nodes of one plate span
_MOST_INDEPENDENT = 12  # coordinates, past which few independence steps would be accepted


@dataclass(frozen=True, eq=False)
class NoUTurn(Update):
    """`costs` are those of the updates that it would stand in for, and of the rest of a sweep. It is `whole` if
    none of that rest is in its factors.
    """

    coordinates: Coordinates
    costs: tuple[float, float]
    whole: bool

    can_move = staticmethod(is_movable)
    least_taken: ClassVar[float] = 0.3  # the share of independence steps, from which they are the quicker
    has_short_paths: ClassVar[bool] = True  # where it tries those

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        """Not for a latent Gaussian model, whose blocks know its curvature, unless they leave a series' variances."""
        free = [nodes for nodes in draft.nodes if not draft.led[nodes.addresses].any()]
        block = block_for(draft.graph, free, ())
        awkward = [nodes.addresses for nodes in block if nodes.conditional.match is None]
        gaussian = (update for update in draft.made if isinstance(update, NormalStep) and update.block.linear)
        if any(all(np.isin(own, update.moves()[1]).all() for own in awkward) for update in gaussian):
            series = any(np.ptp(draft.graph.level[own]) >= _SERIES for own in awkward)
            if not series or any(isinstance(update, OneBlock) for update in draft.made):
                return
        if block and not waits_on_counts(draft.graph, block, free) and (found := cls.over(draft, block)):
            yield found

    @classmethod
    def over(
        cls,
        draft: Draft,
        block: Sequence[Nodes],
        left_out: Array | None = None,
        extend: Callable[[Objective], None] | None = None,
        unscaled: Array = NOTHING,
    ) -> Self | None:
        """The factors of the nodes marked `left_out` are dropped, and `extend` may add others in their place."""
        graph, block = draft.graph, [nodes for nodes in block if cls.can_move(nodes)]
        if not block:
            return None
        objective, dropped = Objective(graph, addresses_of(block)), np.zeros(graph.cells.size, bool)
        dropped |= False if left_out is None else left_out
        try:
            coordinates = Coordinates(
                objective, block, dropped & (graph.kind == UNKNOWN) & ~objective.changes, unscaled
            )
            objective.add_factors(draft.forward | dropped)
            if extend:
                extend(objective)
            objective.finish()
        except NoGradient:
            return None
        costs, whole = [0.0, 0.0], True
        for nodes in draft.nodes:
            replaced = nodes in block or dropped[nodes.addresses].all()
            costs[not replaced] += own_cost(graph, nodes, nodes in draft.served)
            whole &= bool(replaced or not objective.read[nodes.addresses].any())
        draft.led[objective.free] = True
        return cls(coordinates, (costs[0], costs[1]), whole) if coordinates.size else None

    @property
    def title(self) -> str:
        return "No-U-Turn" if type(self) is NoUTurn else super().title

    @property
    def shape(self) -> tuning.Shape:
        """Whole plates have a full metric, while that costs less than the gradient."""
        coordinates = self.coordinates
        most = min(MOST_DENSE, max(30, (2 * coordinates.objective.cost) ** 0.5))
        return coordinates.size, int(coordinates.ends[coordinates.ends <= most].max(initial=0))

    @property
    def has_dear_slopes(self) -> bool:
        """Whether the density alone costs much less. See `without_slopes`."""
        return False

    @property
    def tries_independence(self) -> bool:
        size, dense = self.shape
        return self.has_dear_slopes and size == dense <= _MOST_INDEPENDENT

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.coordinates.addresses)

    def period(self, kernel: KernelWriter) -> int:
        return kernel.tuning(self, tuning.tuned_for(*self.shape)) + tuning.PERIOD

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        coordinates, objective, (size, dense) = self.coordinates, self.coordinates.objective, self.shape
        passes, room = objective.write(kernel), kernel.reserve(tuning.room_for(size, dense))
        gradient, held, nodes = passes.evaluation(), passes.writer(), passes.writer()
        density = self._density(passes) if self.tries_independence else gradient
        passes.run(held, "held")
        passes.run(nodes, "forward", objective.behind(objective.cells(coordinates.addresses)))
        spiked = any((spike.cells[objective.read] != ONE_AT).any() for spike in kernel.spikes)
        step = objective.cost + 500 + 12 * size + dense**2
        dear, independently = (
            self.tries_independence and self.has_short_paths,
            f"steps_independently(t, sweep, {self.least_taken})",
        )
        facts = tuning.facts_of(step, *self.costs, spiked, self.whole, dear, coordinates.plain)
        own_sweeps = w.integer(int(facts[tuning.OWN_SWEEPS]))
        w.line(f"t, v = shifted(s, {w.integer(self.period(kernel))}), shifted(s, {w.integer(passes.values)})")
        w.line(f"g, s[{w.integer(kernel.cells)}] = shifted(s, {w.integer(passes.adjoints)}), 0.0")
        prepare = f"{kernel.define('prepare', 's, p, a', held.lines)}(s, p, a)"
        table, watched, limits = self._limits(w, kernel)
        take = f"take_values(s, p, a, v, {table}, {w.integer(len(coordinates.addresses))}, {limits})"
        vectors, steps = f"(v, g, shifted(s, {w.integer(room)}))", f"s[{w.integer(kernel.cells)}]"

        @contextmanager
        def move(function: str) -> Iterator[None]:
            """Around a line that goes from the `height` that this function gives, and says whether it has `moved`."""
            w.line(prepare)
            w.line(f"height = {function}(s, p, a) if is_clear(s, p, a, {table}, {watched}, {limits}) else -math.inf")
            yield
            with w.block("if moved"):
                w.line(f"{kernel.define('nodes', 's, p, a', nodes.lines)}(s, p, a)")
                with w.block(f"if {take}"):
                    w.line("pass")
                    kernel.recompute_below(w, *all_at_once(coordinates.addresses), "0")

        with w.block(f"if t[{tuning.IN_USE}] and 3 * sweep > {own_sweeps}"):
            w.line("height = -math.inf")
            with w.block(f"for later in range(int(t[{tuning.TURNS}]) - 1, -1, -1)"), self.turn(w, kernel):
                for effects in coordinates.effects:
                    with w.block(f"for j in range({w.integer(len(effects.settings))})"):
                        w.line(f"v[{index(w, effects.settings)}] = s[{_tuned(w, kernel, effects)} + j]")
                if self.tries_independence:
                    with w.block(f"if {independently} or tries_independence(sweep)"), move(density):
                        arguments = f"s, p, a, rng, sweep, t, {vectors}, {w.integer(size)}, height"
                        w.line(f"moved, {steps} = tuned_independence({density}, {arguments}), {tuning.INDEPENDENT}")
                with w.block(f"if not {independently}"), move(gradient):
                    self._watch_effects(w, passes)
                    shape, known = ", ".join(map(w.integer, self.shape)), w.array(lambda _: facts)
                    arguments = f"(sweep, later, {steps}), t, {vectors}, ({shape}), height, shifted(p, {known})"
                    w.line(f"moved, {steps} = tuned_transition({gradient}, s, p, a, rng, {arguments})")
            with w.block(f"if math.isfinite(height) and sweep >= {own_sweeps}"):
                w.line("pass")
                self.after(w, kernel, f"{prepare}; {density}(s, p, a)")

    def turn(self, w: Writer, kernel: KernelWriter) -> AbstractContextManager[None]:
        """Writes what goes around each of a sweep's turns."""
        return nullcontext()

    def without_slopes(self, w: Writer) -> AbstractContextManager[None]:
        """Writes what goes around a forward pass whose slopes are not wanted."""
        return nullcontext()

    def after(self, w: Writer, kernel: KernelWriter, refresh: str) -> None:
        """What follows each move that is tried. The line `refresh` runs every stage at the state as it now is."""

    def describe(self, moment: Moment) -> StepView:
        steps = abs(int(moment.proposal))
        if moment.proposal == tuning.INDEPENDENT:
            why = (
                "New values are proposed from a t distribution fitted to them. Metropolis and Hastings's rule decides."
            )
            return joint_view(moment, "Independence sampler: {}", "", why)
        if not steps:
            why = "While the sampler is tuned this step is tried against the nodes' own updates. Those move them now."
        elif moment.proposal < 0:
            why = f"The path diverged at step {steps:,}: the density bends too sharply there. A point before is drawn."
        else:
            length = "one step" if steps == 1 else f"{steps:,} steps"
            why = f"They are given a random push, and follow the gradient for {length}. A point of that path is drawn."
        return joint_view(moment, "No-U-Turn sampler: {}", "", why)

    def _density(self, passes: Passes) -> str:
        """Names a function of (s, p, a) that returns the log density."""
        w = passes.writer()
        w.line(f"fill(g, 0, {w.integer(passes.size + 1)}, 0.0)")
        with self.without_slopes(w):
            passes.run(w, "forward")
        w.line(f"return s[{w.integer(passes.total)}]")
        return passes.kernel.define("density", "s, p, a", w.lines)

    def _limits(self, w: Writer, kernel: KernelWriter) -> tuple[str, str, str]:
        """Rows of a node's address, its place in `v` and the cells for its excess; how many; and each node's range.

        The objective knows of no excess. So a move neither starts nor ends where a node that it reads has one.
        """
        coordinates, objective = self.coordinates, self.coordinates.objective
        spiked = np.zeros(kernel.cells, bool)
        for spike in kernel.spikes:
            spiked |= (spike.cells != ONE_AT) & objective.read
        addresses = np.append(coordinates.addresses, np.flatnonzero(spiked & ~objective.changes))
        excess = np.full((len(addresses), 2), ONE_AT)
        for spike in kernel.spikes:
            rows = np.flatnonzero(spike.cells[addresses] != ONE_AT)
            excess[rows, (excess[rows, 0] != ONE_AT).astype(int)] = spike.cells[addresses[rows]]
        places = np.resize(objective.cells(coordinates.addresses), len(addresses))
        ends = np.full((len(addresses), 2), [-np.inf, np.inf])
        ends[: len(coordinates.low)] = np.column_stack([coordinates.low, coordinates.high])
        margins = np.where(np.isfinite(ends) & spiked[addresses, None], 1e-10 * np.abs(ends) + 1e-280, 0)
        # On the log scale of its distance from one spike, a node's own update cannot tell it from the other end.
        margins = np.where((excess[:, 1:] == ONE_AT) & (margins > 0), margins.max(axis=1, keepdims=True), margins)
        ends = np.clip(ends + margins * [1, -1], -1e300, 1e300)
        table = w.addresses(np.column_stack([addresses, places, excess]))
        return table, w.integer(len(addresses)), w.array(lambda _: ends)

    def _watch_effects(self, w: Writer, passes: Passes) -> None:
        """This sweep goes on in the old coordinates, of which `v` has a copy."""
        for effects in self.coordinates.effects:
            plate, own = effects.plate, f"shifted(s, {_tuned(w, passes.kernel, effects)})"
            size, slopes = w.integer(plate.columns.size), self.coordinates.objective.cells(plate.targets)
            with w.block(f"if sweep <= {tuning.LAST_CHANGE} and math.isfinite(height)"):
                with w.block(f"for j in range({size})", passes.places(w, plate.columns)):
                    x, pull, precision = map(w.value, (plate.exprs[0], effects.pull, plate.exprs[2]))
                    w.line(f"watch_effect({own}, {size}, j, {x}, g[{index(w, slopes)}], {pull}, {precision})")
                w.line("refit, afresh = refits_effects(sweep)")
                with w.block("if refit and not later"):
                    w.line(f"fit_effects({own}, {size}, afresh)")


def _tuned(w: Writer, kernel: KernelWriter, effects: Effects) -> str:
    return w.integer(kernel.tuning(effects, TUNED * effects.plate.columns.size))


@native
def is_clear(s: Reals, p: Reals, a: Integers, table: int, count: int, limits: int) -> bool:
    for i in range(count):
        row = table + 4 * i
        excess = abs(s[a[row + 2]] - 1.0) + abs(s[a[row + 3]] - 1.0)
        if not (p[limits + 2 * i] < s[a[row]] < p[limits + 2 * i + 1] and excess < 1e-5):
            return False
    return True


@native
def take_values(s: Reals, p: Reals, a: Integers, v: Reals, table: int, count: int, limits: int) -> bool:
    """All of them, or none if rounding has put one out of range."""
    for i in range(count):
        if not p[limits + 2 * i] < v[a[table + 4 * i + 1]] < p[limits + 2 * i + 1]:
            return False
    for i in range(count):
        row = table + 4 * i
        s[a[row]], s[a[row + 2]], s[a[row + 3]] = v[a[row + 1]], 1.0, 1.0
    return True
