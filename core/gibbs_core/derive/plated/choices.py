"""Which unknowns are worth moving together. Every rule here looks at structure alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, Expr, base_and_exponent, factors_of
from gibbs_core.derive import families
from gibbs_core.derive.plated.blocks import Block, Spread, block_of
from gibbs_core.derive.plated.nodes import Nodes
from gibbs_core.derive.plated.vectors import is_whole
from gibbs_core.model.cells import CONSTANT, ONE_AT, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Plate

MOST_COEFFICIENTS = 80  # in one Newton step, whose normal approximation wears thin beyond this
_MOST_TRIED = 24
_MOST_COUNTS_WEIGHED = 20


def addresses_of(group: Sequence[Nodes]) -> Array:
    return np.concatenate([nodes.addresses for nodes in group])


def is_linked(block: Block) -> bool:
    return len(block.profile.starts) - 1 < len(block.addresses)


def quickened(nodes: Nodes) -> Nodes:
    """A binomial count has one narrow hump, which slice sampling finds without weighing every value."""
    if nodes.owner.law != "dbin":
        return nodes
    return replace(nodes, conditional=replace(nodes.conditional, most_enumerated=_MOST_COUNTS_WEIGHED))


def normal_blocks(graph: Graph, derived: Sequence[Nodes], forward: Array) -> Iterator[tuple[list[Nodes], Block]]:
    """Groups that are jointly normal given the rest, each as large as a cheap factorisation allows."""
    free = sorted(
        (n for n in derived if n.conditional.is_plain_normal and not is_whole(n)), key=lambda n: len(n.addresses)
    )
    for _ in range(_MOST_TRIED):
        if not free:
            return
        group, block = _grown(graph, free, forward, exact=True)
        if block and is_linked(block):
            yield group, block
        free = [nodes for nodes in free[1:] if nodes not in group]


def newton_block(graph: Graph, derived: Sequence[Nodes], forward: Array) -> tuple[list[Nodes], Block] | None:
    """Continuous unknowns with no family, or a truncated normal one, that many children inform."""

    def children(nodes: Nodes) -> float:
        return sum(len(c.rows) for c in nodes.children) / len(nodes.addresses)

    def wanted(nodes: Nodes) -> bool:
        match, own = nodes.conditional.match, nodes.owner
        random_effect = (
            isinstance(own, Plate)
            and len(nodes.addresses) > 8
            and any(
                (graph.kind[at] != CONSTANT).any()
                for name, at in own.columns.slots.items()
                if name != own.exprs[0].value
            )
        )
        return not (is_whole(nodes) or nodes.conditional.variable.domain.integer or random_effect) and (
            match is None or match.family is families.NORMAL
        )

    free = sorted((n for n in derived if wanted(n) and children(n) >= 6), key=children, reverse=True)
    if all(nodes.conditional.is_plain_normal for nodes in free):
        return None
    group, block = _grown(graph, free, forward, exact=False)
    return (group, block) if block and is_linked(block) else None


def _grown(graph: Graph, free: list[Nodes], forward: Array, exact: bool) -> tuple[list[Nodes], Block | None]:
    def attempt(group: list[Nodes]) -> Block | None:
        block = block_of(graph, addresses_of(group), forward)
        if block is None or not (block.quadratic if exact else block.smooth):
            return None
        affordable = block.profile.cost < 20 * block.work + 20_000
        return block if affordable and (exact or np.diff(block.profile.starts).max() <= MOST_COEFFICIENTS) else None

    if block := attempt(free):
        return free, block
    group: list[Nodes] = []
    for nodes in free[:_MOST_TRIED]:
        if larger := attempt([*group, nodes]):
            group, block = [*group, nodes], larger
    return group, block


def _is_normal(nodes: Nodes) -> bool:
    own = nodes.owner
    return isinstance(own, Plate) and own.law == "dnorm" and own.exprs[-2:] == (-INFINITY, INFINITY)


def shifts(graph: Graph, derived: Sequence[Nodes], forward: Array) -> Iterator[Block]:
    """Coefficients that can rise while random effects fall, leaving every linear predictor as it was.

    Only normal priors then change, so the step is an exact draw. It is the centred
    parametrisation's update, interwoven with the written one (Yu and Meng 2011).
    """
    awkward = [nodes for nodes in derived if _is_normal(nodes) and not nodes.conditional.is_plain_normal]
    for effects in (nodes for nodes in awkward[:_MOST_TRIED] if len(nodes.addresses) >= 5):
        others = [nodes for nodes in awkward if len(nodes.addresses) < len(effects.addresses)]
        if not others or len(fixed := addresses_of(others)) * len(effects.addresses) > 5_000_000:
            continue
        both = block_of(graph, np.concatenate([fixed, effects.addresses]), forward)
        if both is None or (directions := _null_directions(graph, both, len(fixed))) is None:
            continue
        usable = np.flatnonzero(~np.isnan(directions).any(axis=0) & directions.any(axis=0))
        effect, member = np.nonzero(directions[:, usable])
        moves = Spread(
            np.concatenate([fixed[usable], effects.addresses[effect]]),
            np.concatenate([np.arange(len(usable)), member]),
            np.concatenate([np.ones(len(usable)), directions[:, usable][effect, member]]),
            np.full(len(usable) + len(member), ONE_AT),
        )
        if usable.size and (block := block_of(graph, fixed[usable], forward, moves)):
            constant = {reach.plate.statement for reach in both.reaches if not reach.predictors.quadratic}
            kept = tuple(reach for reach in block.reaches if reach.plate.statement not in constant)
            if all(reach.plate.statement not in constant for reach in both.reaches if reach.predictors.quadratic):
                yield replace(block, reaches=kept)


def _null_directions(graph: Graph, block: Block, fixed: int) -> Array | None:
    """How far each effect must move for each coefficient, shaped (effect, coefficient).

    NaN where no distance serves.
    """
    from scipy.sparse import csr_array, vstack

    designs = []
    for reach in (reach for reach in block.reaches if not reach.predictors.quadratic):
        for slopes in reach.predictors.slopes.values():
            design = csr_array((len(reach.member), len(block.addresses)))
            for leaf, slope in slopes.items():
                entries = reach.entries[leaf]
                if not slope.names <= reach.plate.columns.data.keys() or (graph.kind[entries.by] != CONSTANT).any():
                    return None
                values = (
                    reach.plate.columns.evaluate([slope], np.zeros(0))[0][:, None]
                    * entries.weight
                    * graph.cells.value[entries.by]
                )
                rows = np.repeat(np.arange(len(values)), values.shape[1])
                design += csr_array((values.ravel(), (rows, entries.member.ravel())), design.shape)
            designs.append(design)
    if not designs:
        return None
    design = vstack(designs).tocsc()
    x, z = design[:, :fixed], design[:, fixed:]
    directions = -(z.T @ x).toarray() / np.maximum((z * z).sum(axis=0), 1e-300)[:, None]
    left_over = abs(x + z @ csr_array(directions)).sum(axis=0)
    return np.where(left_over <= 1e-12 * abs(x).sum(axis=0), directions, np.nan)


@dataclass(frozen=True, eq=False)
class Stretch:
    """Normal effects whose precision is proportional to (the node at `spread`) to the `power`, about `mean`."""

    effects: Plate
    mean: Expr
    spread: int
    power: float


def stretches(graph: Graph, derived: Sequence[Nodes]) -> Iterator[Stretch]:
    """Where effects can be scaled together with their standard deviation: the non-centred update."""
    for plate in dict.fromkeys(nodes.owner for nodes in derived if _is_normal(nodes) and not nodes.forward):
        assert isinstance(plate, Plate)
        plate = plate.take(np.flatnonzero(np.isin(plate.targets, addresses_of([n for n in derived if not n.forward]))))
        _, mean, precision, *_ = plate.exprs
        random = [base_and_exponent(f) for f in factors_of(precision) if not f.names <= plate.columns.data.keys()]
        if (
            len(plate.targets) < 5
            or len(random) != 1
            or random[0][0].value not in plate.columns.slots
            or random[0][1].op != "num"
        ):
            continue
        spread = plate.columns.slots[random[0][0].value]
        moved = np.append(plate.targets, spread[0])
        moved = np.concatenate([moved, graph.ancestry.below(moved)[1]])
        scalable = (
            graph.kind[spread[0]] == UNKNOWN
            and graph.ranges.low[spread[0]] >= 0
            and not graph.ranges.integer[spread[0]]
        )
        whole = any(spread[0] in vector.elements for vector in graph.vectors)
        if (
            scalable
            and not whole
            and not np.ptp(spread)
            and not any(np.isin(at, moved).any() for _, at in plate.columns.leaves([mean]))
        ):
            yield Stretch(plate, mean, int(spread[0]), float(random[0][1].value))
