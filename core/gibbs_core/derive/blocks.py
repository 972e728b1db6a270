"""Unknowns that move together, and the factors that such a move changes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import add, call, substitute, symbol, terms_of
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.predictors import Predictors, predictors_of
from gibbs_core.derive.profile import Profile, profile_of
from gibbs_core.derive.vectors import has_whole_family
from gibbs_core.model.cells import ONE_AT, items_of, starts_of
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate

MOST_TRIED = 24  # groups of nodes, in each search for a block
_MOST_CHOICES = 30
_MOST_SUMS = 60  # in a part. Each is made orthogonal to all those before it


@dataclass(frozen=True)
class Directions:
    """A step δ in each member moves `address` by the sum of `weight` × (the node at `by`) × δ[`member`]."""

    address: Array
    member: Array
    weight: Array
    by: Array

    @classmethod
    def identity(cls, addresses: Array) -> Directions:
        return cls(addresses, np.arange(len(addresses)), np.ones(len(addresses)), np.full(len(addresses), ONE_AT))

    def take(self, items: Array) -> Directions:
        return Directions(self.address[items], self.member[items], self.weight[items], self.by[items])


@dataclass(frozen=True, eq=False)
class BlockPlate:
    """The rows of a plate that a block changes. For each of its `leaves`, `entries` are shaped (row, entry).

    A row with fewer entries than the widest is padded with a weight of 0.
    """

    plate: Plate
    entries: dict[str, Directions]
    member: Array  # one for each row
    predictors: Predictors

    def terms(self, predictor: str, state: Array) -> tuple[Array, Array]:
        """The members that move a predictor, and its slope in each, both shaped (row, entry)."""
        slopes = self.predictors.slopes[predictor]
        entries, rates = [self.entries[leaf] for leaf in slopes], self.plate.columns.evaluate(slopes.values(), state)
        weights = [rate[:, None] * e.weight * state[e.by] for rate, e in zip(rates, entries, strict=True)]
        return np.hstack([e.member for e in entries]), np.hstack(weights)

    def designs(self, state: Array, size: int) -> dict[str, Array]:
        """Each predictor's slopes as a matrix, shaped (row, member)."""
        found = {name: np.zeros((len(self.member), size)) for name in self.predictors.values}
        for name, design in found.items():
            members, weights = self.terms(name, state)
            np.add.at(design, (np.arange(len(design))[:, None], members), weights)
        return found


@dataclass(frozen=True, eq=False)
class Block:
    """Each member is known by the address of one unknown. `moves` says what moves with it."""

    addresses: Array
    moves: Directions
    reaches: tuple[BlockPlate, ...]
    joined: Array | None = None  # for each member, one that it is to move with even if no factor links them
    sums: tuple[Array, ...] = ()  # the members of each total that a step must keep

    @property
    def parts(self) -> int:
        return len(self.profile.starts) - 1

    @property
    def linked(self) -> bool:
        return self.parts < len(self.addresses)

    @property
    def quadratic(self) -> bool:
        return all(reach.predictors.quadratic for reach in self.reaches)

    @property
    def linear(self) -> bool:
        return all(reach.predictors.linear for reach in self.reaches)

    @property
    def smooth(self) -> bool:
        return all(reach.predictors.second is not None for reach in self.reaches)

    @property
    def is_affordable(self) -> bool:
        """Whether factorising its precision costs not much more than one pass over the factors."""
        if len(self.sums) > _MOST_SUMS * self.parts:
            return False
        work = sum(len(r.member) * (4 + sum(e.member.shape[1] for e in r.entries.values()) ** 2) for r in self.reaches)
        is_map = self.sums or self.profile.entries is not None  # which any other update is slow to cross
        return self.profile.cost < (100 if is_map else 20) * work + 20_000

    @cached_property
    def profile(self) -> Profile:
        own = np.arange(len(self.addresses))
        pairs = [np.array([own, own if self.joined is None else self.joined])]
        pairs += [np.array([members, np.full(len(members), members[-1])]) for members in self.sums]
        for reach in self.reaches:
            members = _distinct_rows(np.hstack([entries.member for entries in reach.entries.values()]))
            a, b = np.triu_indices(members.shape[1], 1)
            pairs.append(np.array([members[:, a].ravel(), members[:, b].ravel()]))
        joined = np.hstack(pairs)
        is_map = any(reach.plate.law == "term" for reach in self.reaches)
        first, second = joined[:, joined[0] != joined[1]]
        return profile_of(len(self.addresses), first, second, is_map)

    @property
    def is_small(self) -> bool:
        """Whether `moments` is affordable."""
        size = len(self.addresses)
        return size <= 200 and size * sum(len(reach.member) for reach in self.reaches) <= 2_000_000

    def as_one_part(self) -> Block:
        return replace(self, joined=np.full(len(self.addresses), self.profile.order[-1])) if self.parts > 1 else self

    def moments(self, state: Array) -> tuple[Array, Array] | None:
        """The mean and covariance of the normal that has the conditional's gradient and curvature at a state.

        None where the block is large, or its precision is not positive definite.
        """
        if not self.is_small:
            return None
        size = len(self.addresses)
        gradient, precision = np.zeros(size), np.zeros((size, size))
        for reach in self.reaches:
            found, designs = reach.predictors, reach.designs(state, size)
            assert found.first is not None and found.second is not None
            values = {symbol(name): e for name, e in found.values.items()}
            derivatives = [substitute(e, values) for e in (*found.first.values(), *found.second.values())]
            rows = iter(reach.plate.columns.evaluate(derivatives, state))
            gradient += sum(next(rows) @ designs[a] for a in found.first)
            precision -= sum(designs[a].T @ (next(rows)[:, None] * designs[b]) for a, b in found.second)
        across = np.array([np.bincount(members, minlength=size) for members in self.sums]).reshape(-1, size)
        precision += np.diag(precision).mean() * across.T @ across  # this changes nothing along the totals
        try:
            factor = np.linalg.cholesky(precision)
        except np.linalg.LinAlgError:
            return None
        if not (np.diag(factor) ** 2 > 4e-15 * np.diag(precision)).all():  # singular, but for rounding
            return None
        root = np.linalg.inv(factor)
        if self.sums:
            whitened = np.linalg.qr(root @ across.T)[0]
            root -= whitened @ (whitened.T @ root)
        return state[self.addresses] + root.T @ (root @ gradient), root.T @ root


def _distinct_rows(members: Array) -> Array:
    """`np.unique` takes a hundred times as long over the columns that a regression has the same in every row."""
    key = np.zeros(len(members), np.int64)
    first = key[:1]
    for column in members.T[(members != members[0]).any(axis=0)]:
        _, first, key = np.unique(key * (column.max() + 1) + column, return_index=True, return_inverse=True)
    return members[first]


def addresses_of(group: Sequence[Nodes]) -> Array:
    return np.concatenate([nodes.addresses for nodes in group])


def gaussian_block(graph: Graph, group: Sequence[Nodes], forward: Array) -> Block | None:
    """The block of these nodes, if they are jointly normal given the rest."""
    if not group or not all(nodes.conditional.is_plain_normal and not has_whole_family(nodes) for nodes in group):
        return None
    block = block_of(graph, addresses_of(group), forward)
    return block if block and block.quadratic else None


def grow_block(free: list[Nodes], attempt: Callable[[list[Nodes]], Block | None]) -> tuple[list[Nodes], Block | None]:
    """All of the nodes if they make an affordable block, and else as many as do."""
    if (block := attempt(free)) and block.is_affordable:
        return free, block
    group: list[Nodes] = []
    block = None
    for nodes in free[:MOST_TRIED]:
        if (larger := attempt([*group, nodes])) and larger.is_affordable:
            group, block = [*group, nodes], larger
    return group, block


def block_of(graph: Graph, addresses: Array, forward: Array, moves: Directions | None = None) -> Block | None:
    """None where a member reaches a factor through several random indices, or through a stored node that is
    not a plain sum. Also None unless each total that it touches is a plain sum of members that are in no other.
    """
    sums = _sums(graph, addresses)
    if sums is None or (moves and graph.tied[moves.address].any()):
        return None
    moves = moves or Directions.identity(addresses)
    moved = np.zeros(graph.cells.size, bool)
    moved[moves.address] = True
    owner, stored, by = graph.ancestry.below(moves.address)
    opaque = np.zeros(graph.cells.size, bool)
    opaque[stored[(by < 0) | moved[by]]] = True
    parts = zip(
        vars(moves).values(), (stored, moves.member[owner], moves.weight[owner], np.maximum(by, 0)), strict=True
    )
    directions = Directions(*map(np.concatenate, parts))
    directions = directions.take(np.argsort(directions.address, kind="stable"))
    starts = starts_of(directions.address, graph.cells.size)
    changes = np.diff(starts) > 0
    reaches = []
    for plate in (_unpicked(plate, changes) for plate in touched(graph, changes, forward)):
        leaves = [(leaf, at) for leaf, at in plate.columns.leaves(f.log for f in plate.factors) if changes[at].any()]
        if any(leaf.op == "pick" or opaque[at].any() for leaf, at in leaves):
            return None
        entries = {leaf.value: _padded(directions, starts, at[:, 0]) for leaf, at in leaves}
        member = np.max([e.member.max(axis=1) for e in entries.values()], axis=0)
        entries = {
            leaf: replace(e, member=np.where(e.member < 0, member[:, None], e.member)) for leaf, e in entries.items()
        }
        reaches.append(BlockPlate(plate, entries, member, predictors_of(plate, list(entries))))
    return Block(addresses, moves, tuple(reaches), sums=sums)


def _sums(graph: Graph, addresses: Array) -> tuple[Array, ...] | None:
    if not (tied := graph.tied[addresses]).any():
        return ()
    member = np.full(graph.cells.size, -1)
    member[addresses] = np.arange(len(addresses))
    totals = [total for total in graph.totals if member[total.addresses].max() >= 0]
    if sum(len(total.addresses) for total in totals) != tied.sum() or any(np.ptp(total.weights) for total in totals):
        return None
    return tuple(member[total.addresses] for total in totals)


def touched(graph: Graph, changes: Array, forward: Array) -> Iterator[Plate]:
    """The rows of each plate that read a node marked in `changes`."""
    for plate in graph.random:
        hit = np.zeros(len(plate.targets), bool)
        for _, addresses in plate.columns.leaves(f.log for f in plate.factors):
            hit |= changes[addresses].any(axis=1)
        if (rows := np.flatnonzero(hit & (~forward[plate.targets] | changes[plate.targets]))).size:
            yield plate.take(rows)


def _unpicked(plate: Plate, changes: Array) -> Plate:
    """Where one random index picks the members, as in a mixture: a row for each choice, which counts if it is made."""
    picks = {
        leaf: at
        for leaf, at in plate.columns.leaves(f.log for f in plate.factors)
        if leaf.op == "pick" and changes[at].any()
    }
    choices = {(pick.args[2:], at.shape[1]) for pick, at in picks.items()}
    if len(choices) != 1 or len((choice := choices.pop())[0]) != 1 or choice[1] > _MOST_CHOICES:
        return plate
    ((index,), count), size = choice, len(plate.targets)
    columns = plate.columns.take(np.repeat(np.arange(size), count))
    chosen = call("==", index, columns.constant(np.tile(np.arange(count) + 1, size), "k"))
    slots = {pick: columns.slot(at.ravel(), pick.value[0]) for pick, at in picks.items()}
    factors = tuple(
        replace(f, log=add(*(chosen * term for term in terms_of(substitute(f.log, slots))))) for f in plate.factors
    )
    rows = np.flatnonzero(np.any([changes[at] for at in columns.slots.values()], axis=0))
    return replace(plate, targets=np.repeat(plate.targets, count)[rows], columns=columns.take(rows), factors=factors)


def _padded(directions: Directions, starts: Array, addresses: Array) -> Directions:
    row, items = items_of(starts, addresses)
    position = items - starts[addresses][row]
    tables = []
    for column, filler in zip(vars(directions).values(), (0, -1, 0.0, ONE_AT), strict=True):
        tables.append(np.full((len(addresses), position.max() + 1), filler))
        tables[-1][row, position] = column[items]
    return Directions(*tables)
