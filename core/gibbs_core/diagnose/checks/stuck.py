"""Draws that never move are not evidence, and nor are draws that move within one piece of the support.

A node that the data do not fix is pushed to a value that it never took, and its neighbours follow as best they can. If
the state that they come to is possible, it matters whether a chain could get there by moving one node at a time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import COMPARISONS, walk
from gibbs_core.derive.directions import directions_of
from gibbs_core.derive.nodes import Nodes
from gibbs_core.derive.vectors import is_whole
from gibbs_core.diagnose.checks.nearby import LOG_ZERO, Nearby, OverBudget, scan
from gibbs_core.diagnose.checks.propagation import Propagation
from gibbs_core.diagnose.checks.zeros import is_vouched_for
from gibbs_core.diagnose.evidence import Evidence, Finding, spaced
from gibbs_core.model.cells import CONSTANT
from gibbs_core.updates.exchange import Exchange
from gibbs_core.updates.schemes import SCHEMES

_MOST_KINDS, _MOST_MOVED, _MOST_NEIGHBOURS = 12, 150, 6
_MANY_FACTORS, _MANY_ALIKE = 1000, 100
_ROOM = 2  # between the least and the most that a count has been
_NEGLIGIBLE = math.log(0.005)


def stuck(e: Evidence) -> Finding | None:
    if e.settings.scheme == "direct" or e.guessed or is_vouched_for(e):
        return None
    graph, trail = e.graph, e.trail
    moved = (trail.least < trail.most) & e.sampled[:, None]
    still = e.sampled & ~e.blankets.whole & ~moved.any(axis=1)
    if (frozen := np.flatnonzero(still & ~graph.ranges.integer)).size:
        remedy = "If a constraint ties it to other nodes, work it out from them. Otherwise try another scheme or start"
        return Finding(f"{e.names(frozen)} never moved from where each chain started.", remedy)
    chain = int(moved.sum(axis=0).argmin())
    search, held = _Search(e, chain), np.zeros(len(still), bool)
    if (at := np.flatnonzero(still)).size:
        bounds = Propagation(e, search.state)
        search.constant[at] = bounds.constants(at)
        still &= ~search.constant
        held[still] = bounds.held(np.flatnonzero(still))
    kinds = _kinds(e, held, search.state)
    for first, *_ in kinds[:_MOST_KINDS]:  # these cannot pass unexamined, so each has a budget of its own
        search.near = Nearby(e, 4)
        try:
            if finding := search.from_still(first):
                return finding
        except OverBudget:
            return search.unexplained(first)
    search.near = Nearby(e)
    with suppress(OverBudget):
        free = _kinds(e, still & ~held, search.state)
        for turn in zip_longest(*(at[1:] for at in kinds), *kinds[_MOST_KINDS:], *free):
            for one in filter(None, turn):
                if finding := search.from_still(one):
                    return finding
    search.near = Nearby(e)
    with suppress(OverBudget):
        for nodes in filter(lambda nodes: _may_be_tied(e, nodes), e.groups):
            for one in spaced(nodes.addresses[~(still | search.constant)[nodes.addresses]], 2).tolist():
                if finding := search.from_moving(one):
                    return finding
    return None


def _kinds(e: Evidence, marked: Array, state: Array) -> list[list[int]]:
    """A few of the marked nodes for each form of conditional and each value, the rarest kinds first."""
    groups = (nodes.addresses[marked[nodes.addresses]] for nodes in e.groups)
    kinds = [at[state[at] == value] for at in groups for value in np.unique(state[at])[:3]]
    return [spaced(at, 8 if len(at) <= 8 else 3).tolist() for at in sorted(kinds, key=len)]


def _may_be_tied(e: Evidence, nodes: Nodes) -> bool:
    """Whether a comparison or a rounding may make its density zero, in a way that depends on other unknowns."""
    c = nodes.conditional
    slots = nodes.columns.slots | {name: at for each in nodes.children for name, at in each.columns.slots.items()}
    steps = [n for log in c.logs for n in walk(log) if n.op in (*COMPARISONS, "floor", "after") and c.name in n.names]
    others = (slots[name] for part in (*steps, c.low, c.high) for name in part.names if name in slots)
    sharp = any(node.op == "log" for log in c.logs for node in walk(log)) or c.low.names or c.high.names
    tied = any((e.graph.kind[at] != CONSTANT).any() for at in others) or (steps and c.variable.domain.integer)
    return bool(sharp and tied) and not is_whole(nodes)


class _Search:
    def __init__(self, e: Evidence, chain: int) -> None:
        self.e, self.chain, self.near, self.integer = e, chain, Nearby(e), e.graph.ranges.integer
        self.state, self.constant = e.state(chain, -1), np.zeros(e.graph.cells.size, bool)

    def from_still(self, at: int) -> Finding | None:
        """It passes if it is free to move, at once or after its neighbours, and nothing likely lies beyond a dip."""
        e, free, apart = self.e, False, None
        for value in self._unseen(at):
            changed, there = self._pushed(self.state, at, value, improving=True)
            if (odds := self._odds(self.state, changed, there)) < LOG_ZERO / 2:
                continue
            dip = self._dip(changed, there)
            if dip < LOG_ZERO / 2:
                if odds > _NEGLIGIBLE:
                    return self._pieces(changed, there)
                apart = changed, there
                continue
            free = True
            if len(changed) == 1:
                changed, odds = self._with_continuous(at, there, odds)
            if odds > _NEGLIGIBLE and dip < -math.log(e.kept[0].size) and self._elsewhere(at, value, changed):
                reason = (
                    f"{e.names([at])} never moved, but would if {e.names(changed[1:])} moved with it. "
                    "One node at a time, the chains cannot get there."
                )
                return Finding(reason, "Sum that node out, or loosen the tie between them")
        if free:
            return None
        return self._pieces(*apart) if apart else self.unexplained(at)

    def unexplained(self, at: int) -> Finding:
        e = self.e
        tied = e.names([at, *self._neighbours(e.blankets.factors_in([at]), [at], counts_only=False)])
        reason = f"{e.names([at])} never moved and cannot move alone, yet nothing shows that the data fix it."
        return Finding(f"{reason} The support may be in pieces, across {tied}.", self._untie(at))

    def from_moving(self, at: int) -> Finding | None:
        for value in self._unseen(at):
            if self.near.along(self.state, at)(np.array([value]))[0] < LOG_ZERO / 2:
                changed, there = self._pushed(self.state, at, value, improving=False)
                likely = self._odds(self.state, changed, there) > _NEGLIGIBLE
                if likely and self._dip(changed, there) < LOG_ZERO / 2 and not self._is_traded(changed, there):
                    return self._pieces(changed, there)
        return None

    def _is_traded(self, changed: list[int], there: Array) -> bool:
        """Whether the scheme's trades add up to this change, among counts that have all had room to move.

        A large table has too many swaps for each to be a trade of its own.
        """
        trail, directions = self.e.trail, self._directions
        if not directions or (trail.most[changed, self.chain] - trail.least[changed, self.chain]).min() < _ROOM:
            return False
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import lsqr

        at, which, steps = np.array([(at, k, n) for k, own in enumerate(directions) for at, n in own.items()]).T
        matrix, gap = csr_array((1.0 * steps, (at, which)), (len(there), len(directions))), np.zeros(len(there))
        gap[changed] = (there - self.state)[changed]
        whole = self.integer[changed].all() and np.abs(steps).max() == 1
        return bool(whole and lsqr(matrix, gap, atol=1e-10, btol=1e-10, iter_lim=2000)[3] < 1e-6)

    def _pieces(self, changed: list[int], there: Array) -> Finding:
        where = self.e.graph.describe(there, np.array(changed), 5)
        reason = (
            f"The support is in pieces: {self.e.names(changed)} cannot move one at a time, so a chain never reaches "
            f"{where}, which is possible."
        )
        return Finding(reason, self._untie(changed[0]))

    def _untie(self, at: int) -> str:
        sign = "`let`" if at in self.e.graph.declared else "`<-`"
        return (
            f"Write the tie out of the model: define one of these nodes from the others with {sign}, or sum it out. "
            "Running longer will not help"
        )

    def _unseen(self, at: int) -> Iterator[float]:
        """A few values that the chain never took, the nearest first."""
        seen, now = self.e.trail.of(at)[self.chain], self.state[at]
        low, high = seen.min(), seen.max()
        if self.integer[at]:
            listed = self.e.listed(at)
            x = np.setdiff1d(listed if listed.size else [*(now + np.arange(-8, 9)), low - 1, high + 1], seen)
            x = x[np.argsort(np.abs(x - now), kind="stable")]
        else:
            steps = (high - low) * np.array([0.5, 1.5, 4])
            x = np.array([-now, *(low - steps), *(high + steps)])
            x = x[(x < low - steps[0] / 2) | (x > high + steps[0] / 2)]
        return iter(x[self.e.blankets.inside(np.array([at]), x[None])[0]][: 4 if self.integer[at] else 7].tolist())

    def _neighbours(self, factors: Array, changed: list[int], counts_only: bool) -> list[int]:
        at = self.e.blankets.members(factors, changed)
        at = at[~self.constant[at] & (self.integer[at] | (not counts_only))]
        counts = at[self.integer[at]]
        # One that is rarely where it is now is the likeliest to give way.
        rare = np.argsort(np.mean(self.e.trail.thinned(counts, 20) == self.state[counts, None, None], axis=(1, 2)))
        return [*counts[rare].tolist(), *at[~self.integer[at]].tolist()][:_MOST_NEIGHBOURS]

    def _pushed(self, state: Array, at: int, value: float, improving: bool) -> tuple[list[int], Array]:
        """The nodes that moved, and the new state. Each neighbour moves once, to mend the factor that lost most."""
        near, changed, there, idle = self.near, [at], self.near.moved(state, [at], [value]), 0
        while len(changed) < _MOST_MOVED and idle < _MOST_NEIGHBOURS:
            factors, losses = self._losses(state, there, changed)
            broken = losses.max() > -LOG_ZERO / 2
            if not broken and not (improving and losses.max() > 3):
                break
            moves: list[tuple[bool, float, int, float]] = []
            for other in self._neighbours(factors[[losses.argmax()]], changed, counts_only=not broken):
                if not self.integer[other] and any(move[0] for move in moves):
                    break
                x = near.points(there, other, there[at] + np.array([0, state[other] - state[at]]))
                logs = near.along(there, other)(x)
                gains = np.where(x == there[other], -np.inf, logs - logs[x == there[other]].max())
                # Of equally good values the nearest, which leaves the most hope of a way there.
                best = np.lexsort((np.abs(x - there[other]), -gains))[0]
                mends = broken and self._mends(there, other, x[best], factors[losses.argmax()])
                if mends or self.integer[other]:
                    moves.append((mends, gains[best], other, x[best]))
            if not moves or not (broken or max(moves)[1] > 0):
                break
            mends, _, other, x_best = max(moves)
            changed, there = [*changed, other], near.moved(there, [other], [x_best])
            idle += broken and not mends
        return changed, there

    def _losses(self, state: Array, there: Array, changed: list[int]) -> tuple[Array, Array]:
        """The factors of the nodes that changed, and by how much the log of each fell."""
        factors = self.e.blankets.factors_in(changed)
        logs = self.near.each_factor(state, changed, np.column_stack([state[changed], there[changed]]), factors)
        return factors, logs[:, 0] - logs[:, 1]

    def _mends(self, there: Array, at: int, value: float, factor: int) -> bool:
        return bool(self.near.each_factor(there, [at], np.array([[value]]), np.array([factor]))[0, 0] > LOG_ZERO / 2)

    def _odds(self, state: Array, changed: list[int], there: Array) -> float:
        return -float(self._losses(state, there, changed)[1].sum())

    def _dip(self, changed: list[int], there: Array) -> float:
        """The lowest log density, against the start's, on the best way that is found from one state to the other."""
        near, state, at = self.near, self.state, np.array(changed)
        start, lowest, smooth = near.logs(state, at, state[at, None])[0], 0.0, ~self.integer[at]
        for _ in range(4 * _MOST_MOVED):
            if not (left := np.flatnonzero(state[at] != there[at])).size:
                return lowest
            # Each node's whole move, each count's step, and the straight line for the continuous ones together.
            now, goal, own = state[at, None], there[at, None], np.arange(len(at))[:, None] == left
            steps = np.where(smooth[:, None], goal, now + np.sign(goal - now))
            tried = np.hstack([np.where(own, goal, now), np.where(own, steps, now)])
            logs = near.logs(state, at, tried) - start
            if logs.max() < LOG_ZERO / 2 and (trades := self._trades(at, (goal - now)[:, 0])).size:
                tried = now + trades
                logs = near.logs(state, at, tried) - start
            if logs.max() < LOG_ZERO / 2 and smooth[left].any():
                tried = now + smooth[:, None] * (goal - now) * np.linspace(1, 0, 40)
                tried[smooth, 0], logs = goal[smooth, 0], near.logs(state, at, tried).min(keepdims=True) - start
            if (lowest := min(lowest, logs.max())) < LOG_ZERO / 2:
                break
            state = near.moved(state, at, tried[:, logs.argmax()])
        return lowest

    def _trades(self, at: Array, gap: Array) -> Array:
        """Columns of steps that the scheme takes in several of these counts at once, and that narrow the gap."""
        own = (steps for steps in self._directions if steps.keys() <= set(at.tolist()))
        table = np.array([[steps.get(each, 0) for each in at.tolist()] for steps in own]).reshape(-1, len(at))
        table = np.vstack([table, -table])
        return table[((gap - table) ** 2).sum(axis=1) < (gap**2).sum()].T

    @cached_property
    def _directions(self) -> list[dict[int, int]]:
        e = self.e
        trading = any(Exchange in stage for stage in SCHEMES[e.settings.scheme].stages) or e.graph.count_totals
        return found.steps if trading and (found := directions_of(e.graph, e.groups, e.graph.forward)) else []

    def _with_continuous(self, at: int, there: Array, odds: float) -> tuple[list[int], float]:
        """The best odds with one continuous neighbour integrated out, as a coefficient is under a spike and slab."""
        near, best = self.near, ([at], odds)
        others = np.array(self._neighbours(self.e.blankets.factors_in([at]), [at], counts_only=False), int)
        others = others[~self.integer[others]]
        counts = self.e.blankets.degrees(others)
        # One node among many alike has little hold on a parameter that they all share.
        alike = len(self.e.graph.cells.array_at(at).addresses)
        rarest = np.argsort(counts, kind="stable")[:2]
        for other in others[rarest[(counts[rarest] < _MANY_FACTORS) | (alike < _MANY_ALIKE)]].tolist():
            both = [at, other]
            x = near.points(self.state, other)
            totals = [
                scan(lambda x, v=v, both=both: near.logs(self.state, both, np.array([0 * x + v, x])), x, peaks=1).total  # type: ignore[misc]
                for v in (self.state[at], there[at])
            ]
            best = max(best, (both, totals[1] - totals[0]), key=lambda pair: pair[1])
        return best

    def _elsewhere(self, at: int, value: float, changed: list[int]) -> bool:
        """Whether the odds hold at other states too, and are no fluke of one."""
        length, here, odds = self.e.trail.length, self.state, []
        for draw in (length // 3, 2 * length // 3):
            self.state = self.e.state(self.chain, draw)
            moved, there = self._pushed(self.state, at, value, improving=True)
            found = self._odds(self.state, moved, there)
            odds.append(self._with_continuous(at, there, found)[1] if len(moved) == 1 else found)
        self.state = here
        return len(changed) > 1 and max(odds) > _NEGLIGIBLE
