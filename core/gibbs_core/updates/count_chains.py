"""Small populations are summed out over all their histories while their rates move, and are then drawn back.

The sum stops at a largest size. That is exact, because the move is made only from a state within that size and leads
to another, while the counts' own updates are free to cross it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import add, terms_of
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Reals, native
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.derive.generations import COUNT, SIZE, Generation, Generations, Tables, generations_of
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.populations import beside, is_small, populations, sightings
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.errors import listing
from gibbs_core.gradient.choice import own_cost
from gibbs_core.gradient.objective import Objective
from gibbs_core.gradient.stages import NOTHING, Passes, Stage
from gibbs_core.gradient.tuning import IN_USE, PERIOD
from gibbs_core.model.cells import ZERO_AT
from gibbs_core.updates import filtering
from gibbs_core.updates.nuts import NoUTurn
from gibbs_core.updates.relaxation import rates_of, with_counts_costs
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view

Table = tuple[int, int]  # its first row, and 1 if it has a row for each size
_MOST_ENTRIES = 400_000
_MOST_SWEEPS = 18  # of the counts' own updates, that one gradient may cost
_OVERRATED = 4  # is the work that tuning counts for this move, since most sweeps work out no slopes
_MOST_CROWDED = 15  # sweeps of tuning, in which a size is near the most that the tables hold
_GATHERED, _SETTLED = 100, 150  # sweeps
_WITH_SLOPES, _FOR_DRAWING, _OUTSIDE = range(3)


@dataclass(eq=False)
class Filter(Stage):
    """The log of the sum over the counts. Tables have room for sizes below `stride`, and tuning may use fewer."""

    generations: Generations
    stride: int
    _tables: list[Table] = field(default_factory=list)
    _convolutions: dict[tuple[Table, Table], Table] = field(default_factory=dict)
    _rows: int = 0

    def __post_init__(self) -> None:
        for tables in self.generations.tables:
            self._tables += [self._new(tables.counted and tables.sized) for _ in range(tables.columns.size)]
        self.entries, self._batches = self._rows * self.stride, list[tuple[Table, list[Generation]]]()
        for step in self.generations.steps:
            alike = defaultdict(list)
            for generation in sorted(step, key=lambda own: max(own.sighted, (own.before or own).sighted)):
                alike[self._sum(generation.members)].append(generation)
            self._batches += alike.items()
        self._slots = sum(len(own) + -len(own) % 4 for _, own in self._batches)
        self.fours = self._slots // 4

    @property
    def cost(self) -> float:
        """Tuning usually leaves about two thirds of the sizes in use."""
        width = 2 * self.stride / 3
        products = sum(
            (len(own) + -len(own) % 4) * width * (12 + 1.5 * width * table[1]) for table, own in self._batches
        )
        return (
            products
            + sum(4 * width**2 * (width if table[1] else 1) for table in self._convolutions.values())
            + 20 * self.entries
        )

    def join(self, objective: Objective) -> None:
        fixed, addresses = np.hstack([_entries(tables, self.stride, objective) for tables in self.generations.tables])
        self._fixed, self.reads = fixed, objective.cells(addresses.astype(np.int64))
        objective.stages.append(self)

    def reserve(self, kernel: KernelWriter) -> None:
        self.plan, self.mode = kernel.constants.addresses(self._laid_out()), kernel.reserve(1)
        self.work = kernel.reserve((2 * self._rows + 4 * self._slots + self.stride) * self.stride)
        self.width, self.in_use = kernel.tuning(self, 1 + self.fours), kernel.reserve(1 + self.fours)

    def arguments(self, w: Writer) -> str:
        return f"shifted(s, {w.integer(self.work)}), shifted(s, {w.integer(self.in_use)})"

    def write(self, passes: Passes) -> None:
        with passes.forward() as w:
            plan, mode, fixed = w.integer(self.plan), f"s[{w.integer(self.mode)}]", w.array(lambda _: self._fixed)
            w.line("total = -math.inf")
            with w.block(f"if {mode} != {_OUTSIDE}"):
                w.line(f"total = filter_forward(v, a, {plan}, shifted(p, {fixed}), {self.arguments(w)})")
            with w.block(f"if {mode} == {_WITH_SLOPES} and total > -math.inf"):
                w.line(f"add_filter_slopes(g, a, {plan}, {self.arguments(w)})")
            passes.add(w, "total")

    def _new(self, sized: int) -> Table:
        first, self._rows = self._rows, self._rows + (self.stride if sized else 1)
        return first, int(sized)

    def _sum(self, members: list[tuple[int, int]]) -> Table:
        """The table for the sum of these counts."""
        table = self._tables[members[-1][0]]
        for own in (self._tables[kind] for kind, _ in members[-2::-1]):
            if (own, table) not in self._convolutions:
                self._convolutions[own, table] = self._new(own[1] or table[1])
            table = self._convolutions[own, table]
        return table

    def _laid_out(self) -> Array:
        """See `filtering`."""
        plan, slots, batches = [0] * filtering.FIELDS, list[Generation | None](), list[int]()

        def put(at: int, numbers: list[int]) -> None:
            plan[at : at + 2] = len(plan), len(plan) + len(numbers)
            plan.extend(numbers)

        plan += self.reads.tolist()
        plain = [not tables.counted for tables in self.generations.tables for _ in range(tables.columns.size)]
        sources = ((*t, filtering.FIELDS + t[0] * self.stride, own) for t, own in zip(self._tables, plain, strict=True))
        put(filtering.SOURCES, [number for source in sources for number in source])
        put(
            filtering.CONVOLUTIONS,
            [n for (left, right), out in self._convolutions.items() for n in (*out, *left, *right)],
        )
        for table, own in self._batches:
            batches += [*table, len(slots), len(slots) + len(own), len(slots) + len(own) + -len(own) % 4]
            slots += [*own, *[None] * (-len(own) % 4)]
        put(filtering.BATCHES, batches)
        slot_of, rows = {generation: k for k, generation in enumerate(slots) if generation}, []
        for generation in (each or Generation() for each in slots):
            rows += [slot_of[generation.after] if generation.after else -1, len(plan), len(plan) + len(generation.seen)]
            plan += [self._tables[kind][0] for kind in generation.seen]
            for k, (kind, at) in enumerate(members := generation.members):
                plan += [at, *self._tables[kind], *self._sum(members[k + 1 :] or members)]
            rows.append(len(plan))
        plan[filtering.GENERATIONS], plan[filtering.SLOTS] = len(plan), len(slots)
        plan[filtering.STRIDE], plan[filtering.ROWS] = self.stride, self._rows
        return np.array(plan + rows)


def _entries(tables: Tables, stride: int, objective: Objective) -> Array:
    """For each entry, the part of its log that only the data decide, and the address of the rest."""
    shape = tables.columns.size, stride if tables.counted and tables.sized else 1, stride
    kind, row, position = np.indices(shape).reshape(3, -1)
    columns = tables.columns.take(kind)
    columns.data |= {SIZE.value: 1.0 * (row if tables.counted else position), COUNT.value: 1.0 * position}
    known = [term for term in terms_of(tables.log) if term.names <= columns.data.keys()]
    fixed, addresses = columns.evaluate([add(*known)], NOTHING)[0], np.full(len(kind), ZERO_AT)
    ranges = tables.limits[:, kind] if tables.counted else (0, stride)
    possible = np.isfinite(fixed) & (ranges[0] <= position) & (position <= ranges[1])
    if (rest := [term for term in terms_of(tables.log) if term not in known]) and possible.any():
        addresses[possible] = objective.values(add(*rest), columns.take(np.flatnonzero(possible)))
    return np.array([np.where(possible, fixed, -np.inf), addresses])


@dataclass(frozen=True, eq=False)
class CountChains(NoUTurn):
    filters: tuple[Filter, ...] = ()
    summed: Array = field(default_factory=lambda: NOTHING)

    has_dear_slopes = True

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        graph, filters, counts = draft.graph, list[Filter](), list[Nodes]()
        for group in populations(graph, draft.free):
            seen, rates = sightings(graph, group), rates_of(draft, group)
            if not (is_small(seen) and rates and beside(rates, group)):
                continue
            if generations := generations_of(graph, addresses_of(group), draft.forward):
                own = Filter(generations, 8 * int(max(2.5 * seen.max() + 24, 48) / 8))
                singly = sum(own_cost(graph, nodes, False) for nodes in group)
                if own.entries <= _MOST_ENTRIES and own.cost <= _MOST_SWEEPS * singly:
                    filters, counts = [*filters, own], counts + group
        if filters:
            left_out = np.zeros(graph.cells.size, bool)
            left_out[np.concatenate([plate.targets for own in filters for plate in own.generations.plates])] = True
            vital = np.concatenate([_vital_rates(own.generations) for own in filters])
            if found := cls.over(draft, rates_of(draft, counts) or [], left_out, partial(_join, filters), vital):
                yield replace(
                    with_counts_costs(found, _OVERRATED), filters=tuple(filters), summed=np.sort(addresses_of(counts))
                )

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(np.append(self.coordinates.addresses, self.summed))

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        sampler = f"shifted(s, {w.integer(self.period(kernel) - PERIOD)})"
        for own in self.filters:
            own.reserve(kernel)
            w.line(f"largest_sizes(s, a, {w.integer(own.plan)}, shifted(s, {w.integer(own.work)}))")
            tuned, sizes = f"shifted(s, {w.integer(own.width)})", f"{w.integer(own.fours)}, {w.integer(own.stride)}"
            fits = f"tuned_widths({sampler}, sweep, {own.arguments(w)}, {tuned}, {sizes})"
            w.line(f"s[{w.integer(own.mode)}] = {_WITH_SLOPES} if {fits} else {_OUTSIDE}")
        super().write(w, kernel)

    @contextmanager
    def without_slopes(self, w: Writer) -> Iterator[None]:
        modes = [f"s[{w.integer(own.mode)}]" for own in self.filters]
        before = [w.assign(mode) for mode in modes]
        for mode in modes:
            w.line(f"{mode} = max({mode}, {_FOR_DRAWING})")
        yield
        for mode, value in zip(modes, before, strict=True):
            w.line(f"{mode} = {value}")

    def after(self, w: Writer, kernel: KernelWriter, refresh: str) -> None:
        for own in self.filters:
            w.line(f"s[{w.integer(own.mode)}] = {_FOR_DRAWING}")
        w.line(refresh)
        for own in self.filters:
            w.line(f"draw_generations(s, a, rng, {w.integer(own.plan)}, {own.arguments(w)})")
        kernel.recompute_below(w, *all_at_once(self.summed), "0")

    def describe(self, moment: Moment) -> StepView:
        own, cells = super().describe(replace(moment, moved=self.coordinates.addresses)), moment.graph.cells
        names = listing(dict.fromkeys(cells.array_at(at).name for at in self.summed.tolist()))
        whole = joint_view(moment, "", "")
        why = (
            f"The counts in {names} are summed out by the forward algorithm while the rates move, and then drawn back."
        )
        method = f"Collapsed: {listing(own.names)} with the counts summed out"
        return replace(whole, method=method, numbers=(why, *own.numbers) if moment.proposal else own.numbers)


def _vital_rates(generations: Generations) -> Array:
    """What the later generations' laws read. The data fix the sum of survival and recruitment best, and on the log
    and logit scales that ridge would bend.
    """
    later = [at for step in generations.steps[1:] for generation in step for _, at in generation.members]
    read = (at[np.isin(plate.targets, later)] for plate in generations.plates for at in plate.columns.slots.values())
    return np.concatenate([NOTHING, *read])


def _join(filters: list[Filter], objective: Objective) -> None:
    for own in filters:
        own.join(objective)


@native
def tuned_widths(
    sampler: Reals, sweep: int, largest: Reals, in_use: Reals, widths: Reals, count: int, stride: int
) -> bool:
    """Whether the largest sizes are within the widths in use. Tuning keeps those well above the sizes that it meets.

    Some later sweeps use more, since the counts' own updates alone would be slow to come back from beyond them.

    If they come near the `stride` too often, which `widths[0]` counts, the counts' own updates take over for good.
    """
    fits, crowded, in_use[0] = True, False, 0.0
    more = 0 if sweep <= TUNING_SWEEPS else stride if sweep & 63 == 15 else 12 if sweep & 15 == 7 else 0
    for i in range(count):
        wanted = 4.0 * np.floor(0.3 * largest[i] + 2.0)
        if sweep <= _GATHERED or widths[i + 1] == 1.0:
            widths[i + 1] = stride
        elif sweep <= TUNING_SWEEPS:
            widths[i + 1] = min(max(wanted, widths[i + 1]) if sweep > _SETTLED else wanted + 4.0, stride)
        in_use[i + 1] = min(widths[i + 1] + more, stride)
        in_use[0] = max(in_use[0], in_use[i + 1])
        fits, crowded = fits and largest[i] < in_use[i + 1], crowded or largest[i] > 0.8 * stride
    if crowded and _SETTLED < sweep <= TUNING_SWEEPS:
        widths[0] += 1.0
        if widths[0] > _MOST_CROWDED:
            sampler[IN_USE], sampler[PERIOD] = 0.0, 1.0
    return fits
