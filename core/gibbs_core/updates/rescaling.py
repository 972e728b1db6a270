"""Normal effects are scaled about their means by c, and their standard deviation with them.

It is the non-centred parametrisation's update of that deviation (Yu and Meng 2011), by a random walk in log c.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import base_and_exponent, factors_of
from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.compile.runtime.native import Integers, Reals, Words, native
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.emit.columns import cell, each_row
from gibbs_core.emit.derivatives import write_height
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.plates import Plate
from gibbs_core.updates.interweaving import has_normal_prior
from gibbs_core.updates.metropolis import accept, propose
from gibbs_core.updates.one_block import OneBlock
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Moment, StepView, joint_view


@dataclass(frozen=True, eq=False)
class Rescaling(Update):
    """The effects' precision is proportional to the node at `spread`, to the `power`."""

    effects: Plate
    spread: int
    power: float
    forward: Array

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        graph = draft.graph
        covered = [at for u in draft.made if isinstance(u, OneBlock) for at in u.addresses]
        unfit = [
            *(vector.elements for vector in graph.vectors),
            *(n.addresses for n in draft.nodes if any(n.spikes) or n.tied),
        ]
        for whole in dict.fromkeys(nodes.owner for nodes in draft.nodes if has_normal_prior(nodes)):
            assert isinstance(whole, Plate)
            plate = whole.take(
                np.flatnonzero(np.isin(whole.targets, addresses_of(draft.nodes)) & ~graph.tied[whole.targets])
            )
            _, mean, precision, *_ = plate.exprs
            random = [base_and_exponent(f) for f in factors_of(precision) if not f.names <= plate.columns.data.keys()]
            if len(plate.targets) < 5 or len(random) != 1 or random[0][1].op != "num":
                continue
            if (spread := plate.columns.slots.get(random[0][0].value)) is None or np.ptp(spread):
                continue
            at, moved = int(spread[0]), np.append(plate.targets, spread[0])
            moved = np.concatenate([moved, graph.ancestry.below(moved)[1]])
            if (
                graph.kind[at] == UNKNOWN
                and at not in covered
                and graph.ranges.low[at] >= 0
                and not graph.ranges.integer[at]
                and not any(at in addresses for addresses in unfit)
                and not any(np.isin(read, moved).any() for _, read in plate.columns.leaves([mean]))
            ):
                yield cls(plate, at, float(random[0][1].value), draft.forward)

    @property
    def addresses(self) -> Array:
        return np.append(self.spread, self.effects.targets)

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.addresses)

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        ranges, size = kernel.graph.ranges, len(self.effects.targets)
        numbers = np.array([ranges.low[self.spread], ranges.high[self.spread], -2 / self.power])
        saved = kernel.reserve(size)
        height = write_height(kernel, self.addresses, self.forward)
        functions = [height, *(self._setter(kernel, saved, undo) for undo in (False, True))]
        places = map(w.integer, (self.spread, size, kernel.tuning(self)))
        w.line(
            f"rescale({', '.join(functions)}, s, p, a, rng, sweep, {w.array(lambda _: numbers)}, {', '.join(places)})"
        )

    def describe(self, moment: Moment) -> StepView:
        why = (
            f"{moment.graph.cells.label(self.spread)} and its {len(self.effects.targets):,} effects grow or shrink by "
            "one factor, which frees it where they hold it back."
        )
        return joint_view(moment, "Rescaled together: {}", "", why)

    def _setter(self, kernel: KernelWriter, saved: Callable[[], int], undo: bool) -> str:
        w, effects = kernel.writer(), self.effects
        effect, old = cell(w, effects.targets, "j"), f"s[{w.integer(saved)} + j]"
        with each_row(w, effects):
            if undo:
                w.line(f"{effect} = {old}")
            else:
                mean = w.value(effects.exprs[1])
                w.line(f"{old} = {effect}")
                w.line(f"{effect} = {mean} + factor * ({effect} - {mean})")
        kernel.recompute_below(w, *self.moves(), "0")
        return kernel.define("undo" if undo else "scale", "s, p, a" if undo else "s, p, a, factor", w.lines)


@native
def rescale(
    height: Callable[[Reals, Reals, Integers], float],
    scale: Callable[[Reals, Reals, Integers, float], None],
    undo: Callable[[Reals, Reals, Integers], None],
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    sweep: int,
    numbers: int,
    spread: int,
    size: int,
    step: int,
) -> None:
    """Once tuned, it runs only if its steps are longer than those that the deviation's own conditional allows."""
    if sweep > TUNING_SWEEPS and s[step] < 1.2 / math.sqrt(size):
        return
    low, high, power, before = p[numbers], p[numbers + 1], p[numbers + 2], height(s, p, a)
    for _ in range(3):
        jump, old = propose(rng, 0.0, min(s[step], 3.0), False), s[spread]
        s[spread] = old * math.exp(power * jump)
        scale(s, p, a, math.exp(jump))
        after = height(s, p, a) if low < s[spread] < high else -math.inf
        if accept(rng, s, sweep, after - before + (size + power) * jump, step):
            before = after
        else:
            s[spread] = old
            undo(s, p, a)
