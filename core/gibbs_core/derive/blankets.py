"""Every factor, numbered plate by plate, and which of them each unknown is in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import is_whole
from gibbs_core.model.batches import batches, computations
from gibbs_core.model.cells import UNKNOWN, items_of, ragged, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import distinct
from gibbs_core.model.plates import Plate

Measure = Callable[[Plate, Array, Array], Array]  # of a plate, the states and some rows; shaped (row, state)
_CACHED = 60_000  # numbers that are worked on at a time, so that they stay in the processor's cache
_THREADS, _WORTH_SHARING = 2, 4  # pieces of that size


class Blankets:
    """`unknown` and `factor` are pairs, sorted by unknown. `owner` is the node on each factor's left.

    Its `subject` is the same, unless it is the named density of a declared variable, which it then is.
    `counted` marks the factors that are not a prediction's. A `whole` unknown cannot move without the rest of its node.
    """

    def __init__(self, graph: Graph, derived: Sequence[Nodes]) -> None:
        self.graph, self.forward, size = graph, graph.forward, graph.cells.size
        self.owner = np.concatenate([plate.targets for plate in graph.random])
        priors = {plate.columns: plate.targets for plate in graph.priors}
        self.subject = np.concatenate([priors.get(plate.columns, plate.targets) for plate in graph.random])
        self.counted = ~self.forward[self.owner]
        self._bounds = np.cumsum([0, *(len(plate.targets) for plate in graph.random)])
        self.first = dict(zip(graph.random, self._bounds.tolist(), strict=False))
        self.whole = np.zeros(size, bool)
        for nodes in derived:
            self.whole[nodes.addresses] = is_whole(nodes)
        pairs = [
            (nodes.addresses[ragged(np.diff(c.starts))[0]], self.first[c.plate] + c.rows)
            for nodes in derived
            for c in nodes.children
        ]
        unknown, factor = np.hstack([np.zeros((2, 0), np.int64), *pairs])
        order = np.argsort(unknown, kind="stable")
        self.unknown, self.factor = unknown[order], factor[order]
        self._starts = starts_of(self.unknown, size)
        schedule = graph.live_schedule()
        self._steps, self._step_of = computations(schedule), np.full(size, -1)
        for k, (unit, rows) in enumerate(schedule):
            self._step_of[unit.targets[rows]] = k

    def locate(self, factor: int) -> tuple[Plate, int]:
        """Its plate and row."""
        k = int(np.searchsorted(self._bounds, factor, side="right")) - 1
        return self.graph.random[k], int(factor - self._bounds[k])

    def factors_of(self, addresses: Array) -> tuple[Array, Array]:
        """For each pair, which of the addresses it belongs to, and its factor."""
        which, items = items_of(self._starts, addresses)
        return which, self.factor[items]

    def factors_in(self, addresses: Array | list[int]) -> Array:
        """The factors that any of them is in, sorted."""
        return distinct(self.factors_of(np.asarray(addresses))[1])

    def degrees(self, addresses: Array) -> Array:
        """How many factors each is in."""
        return self._starts[addresses + 1] - self._starts[addresses]

    def members(self, factors: Array, besides: list[int]) -> Array:
        """The other unknowns in these factors that can move alone."""
        found = np.setdiff1d(self.unknown[np.isin(self.factor, factors, kind="table")], besides)
        return found[~self.whole[found]]

    def behind(self, plate: Plate, exprs: Iterable[Expr], rows: Array | slice = slice(None)) -> Array:
        """The unknowns that these expressions depend on, perhaps more than once."""
        columns = plate.columns.take(rows)
        read = np.concatenate([np.zeros(0, np.int64), *(at.ravel() for _, at in columns.leaves(exprs))])
        return np.concatenate([read[self.graph.kind[read] == UNKNOWN], self.graph.ancestry.above(distinct(read))[1]])

    def inside(self, addresses: Array, values: Array) -> Array:
        """Whether each value, in a row for each address, is in its range. Only a count may be at an end."""
        ranges = self.graph.ranges
        low, high, integer = ranges.low[addresses, None], ranges.high[addresses, None], ranges.integer[addresses, None]
        counts = (low <= values) & (values <= high) & (values == np.round(values)) & np.isfinite(values)
        return np.where(integer, counts, (low < values) & (values < high))

    def logs(self, states: Array, measure: Measure | None = None, factors: Array | None = None) -> Array:
        """Of some sorted factors, or of every one."""
        measure, factors = measure or self.graph.log_factors, np.arange(len(self.owner)) if factors is None else factors
        parts = zip(self.graph.random, np.split(factors, np.searchsorted(factors, self._bounds[1:-1])), strict=True)
        return np.concatenate([states[:0], *(measure(p, states, own - self.first[p]) for p, own in parts if own.size)])

    def density(self, plate: Plate, states: Array, rows: Array) -> Array:
        """The measure that leaves predictions out, and takes any overflow as impossible."""
        logs = self.graph.log_factors(plate, states, rows)
        return np.where(self.forward[plate.targets[rows], None], 0, np.where(np.abs(logs) < 1e290, logs, -np.inf))

    def move(self, states: Array, addresses: Array, values: Array) -> None:
        """Also brings the stored nodes up to date."""
        states[addresses] = values
        matrix = states.reshape(len(states), -1)
        for k in self._steps_below(addresses):
            compute, rows = self._steps[k]
            compute(matrix, rows)

    def cost(self, addresses: Array) -> int:
        """Of trying some dozens of values, in the time that one factor takes."""
        factors = int(self.degrees(addresses).sum())
        return 1 + self.graph.cells.size // 8 + factors + 12 * len(self._steps_below(addresses))

    def together(self, state: Array, addresses: Array, candidates: Array, measure: Measure) -> Array:
        """For each column of candidates, the total over all the factors that it bears on."""
        factors, tried = self.factors_in(addresses), self.tried(state, addresses, candidates)
        totals = (self._pieces(states, measure, factors, lambda logs: logs.sum(axis=0)) for states in tried)
        return np.hstack([sum(parts) for parts in totals])

    def each(self, state: Array, addresses: Array, candidates: Array, measure: Measure) -> Array:
        """The same for each address, of which no two may share a factor."""
        which, factors = self.factors_of(addresses)
        factors, back = np.unique(factors, return_inverse=True)
        firsts = np.searchsorted(which, np.arange(len(addresses)))
        logs = (np.vstack(self._pieces(s, measure, factors)) for s in self.tried(state, addresses, candidates))
        return np.hstack([np.add.reduceat(part[back], firsts) for part in logs])

    def _pieces(
        self, states: Array, measure: Measure, factors: Array, keep: Callable[[Array], Array] = np.asarray
    ) -> list[Array]:
        """What to `keep` of each piece's logs. NumPy works on several at once, under the caller's `errstate`."""
        parts = np.array_split(factors, 1 + len(factors) * states.shape[1] // _CACHED)

        def work(part: Array) -> Array:
            return keep(self.logs(states, measure, part))

        if len(parts) < _WORTH_SHARING:
            return list(map(work, parts))
        with ThreadPoolExecutor(_THREADS, "factors") as pool:
            futures = [pool.submit(copy_context().run, work, part) for part in parts]
            return [future.result() for future in futures]

    def unlinked(self, addresses: Array, urge: Array) -> Array:
        """Marks those that can move together: in each of its factors, each has the strongest urge.

        One that is in no factor has no reason to move.
        """
        which, factors = self.factors_of(addresses)
        strongest = np.full(len(self.owner), -np.inf)
        np.maximum.at(strongest, factors, urge[which])
        lost = np.bincount(which, urge[which] < strongest[factors], len(addresses))
        return (lost == 0) & (self.degrees(addresses) > 0)

    def _steps_below(self, addresses: Array) -> list[int]:
        steps = self._step_of[self.graph.ancestry.below(addresses)[1]] if self._steps else self._step_of[:0]
        return list(distinct(steps[steps >= 0]).tolist())

    def tried(self, state: Array, addresses: Array, candidates: Array) -> Iterator[Array]:
        """Batches of states, with a column for each column of candidates. They hold only what the factors read.

        A stored sum that is linear in the nodes is moved by their changes, as in a kernel, and not added up again.
        """
        which, sums, weights = self.graph.ancestry.below(addresses)
        linear = (weights >= 0).all() and np.bincount(sums).max(initial=0) < 2
        linear = linear and np.isfinite(state[sums]).all() and np.isfinite(candidates).all()
        read = self._read if linear else self._read_or_stored
        for batch in batches(candidates.shape[1], len(read) + len(state) // 8):
            values = candidates[:, batch]
            states = np.zeros((len(state), values.shape[1]))
            states[read] = state[read, None]
            if linear:
                states[addresses] = values
                states[sums] += state[weights, None] * (values - state[addresses, None])[which]
            else:
                self.move(states, addresses, values)
            yield states

    @cached_property
    def _read(self) -> Array:
        """Most cells of a model with much data are never read, since plates keep their own copy of the data."""
        marked = np.zeros(self.graph.cells.size, bool)
        for plate in self.graph.random:
            for _, at in plate.columns.leaves([*plate.exprs, *(factor.log for factor in plate.factors)]):
                marked[at] = True
        return np.flatnonzero(marked)

    @cached_property
    def _read_or_stored(self) -> Array:
        """With the stored nodes, and all that they are worked out from."""
        marked, feeds = self.graph.live.copy(), self.graph.feeds
        marked[self._read] = marked[feeds.parents[self.graph.live[feeds.children]]] = True
        return np.flatnonzero(marked)
