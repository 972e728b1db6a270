"""The log likelihood of each unit that can be left out, with the data's own discrete latent nodes summed out.

Observations that share such nodes, as a site's visits do, are one unit. In one long chain, as of a hidden Markov model,
each is a unit still, whose likelihood is then that given all the others (Bürkner, Gabry and Vehtari, 2021).
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.likelihood import Factors, Likelihood
from gibbs_core.assess.observations import Observations, spanned
from gibbs_core.assess.scores.latents import Latents, connected
from gibbs_core.assess.scores.summing import Gather, Order, Sum, TooTangled
from gibbs_core.derive.likeness import alike, hashed, node_hashes, row_hashes, summed
from gibbs_core.errors import Progress, unwatched
from gibbs_core.model.cells import ragged
from gibbs_core.model.order import distinct, runs

_BLOCK = 512  # units
_CACHED = 1 << 16  # numbers at a time
_LEAST_STEP = 50  # draws at a time, since NumPy is slow along a short axis
_MOST_NUMBERS = 1 << 21  # at a time, where a long chain of steps wants more
_FEW_STATES = 12  # a node with more is summed over the range of its draws, with a margin
_MOST_WORK, _MOST_WORK_EACH = 400_000, 100  # numbers for each draw, or for each observation at each draw
_MOST_STEPS = 20_000  # along a chain


@dataclass(frozen=True, eq=False)
class Block:
    """Some kinds of unit, with this many `copies` of each. `plain` are the factors that read no summed node.

    Each sum has the rows of it that are wanted. Those of a chain are taken `apart`.
    """

    copies: Array
    plain: list[tuple[Factors, Gather]]
    sums: list[tuple[Sum, Array, Gather]]
    apart: bool

    @cached_property
    def reads(self) -> Array:
        return distinct(np.concatenate([*(f.reads() for f, _ in self.plain), *(each.reads for each, *_ in self.sums)]))

    @property
    def width(self) -> int:
        return sum(len(f.owners) for f, _ in self.plain) + sum(each.width for each, *_ in self.sums)

    def logs(self, state: Array) -> tuple[Array, Array]:
        """Shaped (kind, draw), and the log likelihood of them all. In a chain, that is not their sum."""
        found, excess = np.zeros((len(self.copies), state.shape[1])), np.zeros(state.shape[1])
        for factors, gather in self.plain:
            for part in _parts(state.shape[1], len(factors.owners), 0):
                gather.add(factors.logs(state[:, part]), found[:, part])
        for each, rows, gather in self.sums:
            for part in _parts(state.shape[1], each.width, each.depth):
                totals, own = each.logs(state[:, part], self.apart)
                gather.add(own[rows], found[:, part])
                excess[part] += totals.sum(axis=0) - own[rows].sum(axis=0) if self.apart else 0
        return found, self.copies @ found + excess


def _parts(draws: int, width: int, depth: int) -> Iterator[slice]:
    step = max(min(max(_CACHED * (1 + depth // 8), _LEAST_STEP * width), _MOST_NUMBERS) // width, 4)
    count = -(-draws // step)
    return (slice(k * draws // count, (k + 1) * draws // count) for k in range(count))


class Pointwise:
    """`unit` numbers each observation's, and is at least as coarse as any that is given. There -1 marks a covariate.

    Units that must have the same likelihood are of one `kind`, and the `blocks` run through the kinds. Unless they
    are `summed` out, latent nodes are taken as they were drawn.
    """

    def __init__(self, states: KeptStates, unit: Array | None = None, progress: Progress = unwatched) -> None:
        self.likelihood = Likelihood(states.target, Observations(states.target.model.graph).scored(unit))
        self.observations, self.latents = self.likelihood.observations, Latents(self.likelihood)
        unit = None if unit is None else unit[unit >= 0]
        self.graph = self.observations.graph
        self._given = unit if unit is not None and len(distinct(unit)) < len(unit) else None
        self._hashes, self.summed, self.chained = node_hashes(self.graph), False, False
        if self.latents.own.any():
            self._low, self._high, self._cut = self._ranges(states, progress)
            with suppress(TooTangled):
                self._sum_out()
        if not self.summed:
            self._lay_out(np.arange(self.observations.size))
        self.size = len(self.kind)

    @property
    def work(self) -> int:
        """About how many numbers one draw takes."""
        return sum(block.width for block in self.blocks) * (4 if self.chained else 1)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """'y[3]', or 'y[3,1:4]' for a unit of several. One that fills no block of its array goes by its first."""
        observations, graph = self.observations, self.graph
        order = np.argsort(self.unit, kind="stable")
        if self.size == observations.size:
            return tuple(np.array(observations.names(), object)[order])
        labels = []
        for members in (order[run] for run in runs(self.unit[order])):
            arrays = observations.array[members]
            own = members[arrays == np.bincount(arrays).argmax()]
            block, size = spanned(graph, observations.addresses[own])
            if len(own) == 1 or (size < 2 * len(own) and not observations.parts[observations.part[own[0]]].vector):
                labels.append(block if len(own) > 1 else observations.name(own[0]))
            else:
                labels.append(f"{observations.name(own[0])} and {len(own) - 1:,} more")
        return tuple(labels)

    def pieces(self, states: KeptStates, progress: Progress = unwatched) -> Iterator[tuple[slice, Array]]:
        """Some draws, and their logs shaped (unit, draw)."""
        for part, state in states.pieces(reads_of(self.blocks), self.size, progress):
            yield part, np.vstack([block.logs(state)[0] for block in self.blocks])[self.kind]

    def _ranges(self, states: KeptStates, progress: Progress) -> tuple[Array, Array, Array]:
        """What lies beyond the margin is too unlikely, given the data, to add to the sum."""
        ranges = self.graph.ranges
        low, high = ranges.low.copy(), ranges.high.copy()
        cut = self.latents.own & (high >= low + _FEW_STATES)
        if (at := np.flatnonzero(cut)).size:
            least, most = np.full(len(at), np.inf), np.full(len(at), -np.inf)
            for _, state in states.pieces(at, 0, lambda _: progress(None)):
                least, most = np.minimum(least, state[at].min(axis=1)), np.maximum(most, state[at].max(axis=1))
            margin = 2 + (most - least) // (4 if states.count >= 1000 else 1)
            low[at], high[at] = np.maximum(low[at], least - margin), np.minimum(high[at], most + margin)
        return low, high, cut & ((low > ranges.low) | (high < ranges.high))

    def _sum_out(self) -> None:
        latents, size = self.latents, self.observations.size
        order, bound = Order.of(self.graph, latents.own, latents.scoped), latents.units()
        owners, homes = latents.homes(order)
        if chained := bool(order.round.any()) and latents.are_coarse(owners, bound[owners]):
            bound = connected(size + len(order.rank), [(owners, size + homes)])[:size]
            if len(distinct(owners)) < len(owners) or self._given is not None:
                raise TooTangled
        self._lay_out(bound, order, chained)
        if sum(block.width for block in self.blocks) > max(_MOST_WORK, _MOST_WORK_EACH * size):
            raise TooTangled
        self.summed, self.chained = True, chained

    def _lay_out(self, bound: Array, order: Order | None = None, apart: bool = False) -> None:
        """The latent nodes are summed out if there is an `order` for that."""
        if self._given is not None:
            everyone = np.arange(count := len(bound))
            bound = connected(2 * count, [(everyone, bound), (everyone, count + self._given)])[:count]
        unit = self.unit = np.unique(bound, return_inverse=True)[1]
        latents, plain, home = self.latents, self.likelihood.factors, np.full(self.graph.cells.size, -1)
        if order:
            owners, nodes = latents.homes(order)
            home[nodes if apart else latents.component[nodes]] = unit[owners]
            home = home if apart else np.where(latents.own, home[latents.component], -1)
            unread = (np.setdiff1d(np.arange(len(each.factors.owners)), each.rows) for each in latents.observed)
            plain = [factors.take(rows) for factors, rows in zip(plain, unread, strict=True)]
        firsts, self.kind = alike(np.arange(unit.max() + 1) if apart else self._unit_hashes(home))
        number, copies = np.full(len(self.kind) + 1, -1), np.bincount(self.kind).astype(float)
        number[firsts] = np.arange(len(firsts))
        size, home, self.blocks = len(firsts) if apart else _BLOCK, number[home], list[Block]()
        places = [number[unit[factors.owners]] for factors in plain]
        orders = [np.argsort(own, kind="stable") for own in places]
        ranked = [own[ordered] for own, ordered in zip(places, orders, strict=True)]
        for first in range(0, len(firsts), size):
            self.blocks.append(block := Block(copies[first : first + size], [], [], apart))
            for factors, own, ordered, sorted_places in zip(plain, places, orders, ranked, strict=True):
                if (rows := ordered[slice(*np.searchsorted(sorted_places, [first, first + size]))]).size:
                    block.plain.append((factors.unconditional.take(rows), Gather(own[rows] - first)))
            if order:
                inside = latents.own if apart else (home >= first) & (home < first + size)
                for at in self._alike(np.flatnonzero(inside), order):
                    each = Sum(self.graph, at, self._low[at], self._high[at], order, latents.scoped, self._hashes)
                    if each.depth > _MOST_STEPS or (self._cut[at].any() and (apart or not each.normalised)):
                        raise TooTangled
                    rows = np.flatnonzero((homes := home[at if apart else each.roots]) >= 0)
                    block.sums.append((each, rows, Gather(homes[rows] - first)))

    def _unit_hashes(self, home: Array) -> Array:
        """A summed node goes by its place among those of its `home` unit."""
        count, hashes, nodes = int(self.unit.max()) + 1, self._hashes.copy(), np.flatnonzero(home >= 0)
        nodes = nodes[np.argsort(home[nodes], kind="stable")]
        hashes[nodes] = hashed(-1, ragged(np.bincount(home[nodes]))[1])
        parts = [(factors, self.unit[factors.owners]) for factors in self.likelihood.factors]
        for each in (each for each in self.latents.scoped if each.factors.owners[0] < 0):
            own = np.full(len(each.factors.owners), count)
            own[each.rows] = np.where(home[each.nodes] < 0, count, home[each.nodes])
            parts.append((each.factors, own))
        rows = [hashed(k, row_hashes(factors.columns, factors.names, hashes)) for k, (factors, _) in enumerate(parts)]
        return summed(np.concatenate([own for _, own in parts]), np.concatenate(rows), count + 1)[:count]

    def _alike(self, nodes: Array, order: Order) -> list[Array]:
        """Nodes that stand alone are summed with those of about as many states."""
        sizes = self._high[nodes] - self._low[nodes] + 1
        kinds = np.zeros(len(nodes)) if order.round[nodes].any() else np.ceil(2 * np.log2(sizes))
        return [nodes[kinds == kind] for kind in np.unique(kinds)]


def reads_of(blocks: list[Block]) -> Array:
    return distinct(np.concatenate([block.reads for block in blocks]))
