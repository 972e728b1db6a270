"""Testing typed conditionals against each other, and against the joint that they imply, at many states.

The states are typical ones, round ones, ones of every size, and ones beside each number that the formulas compare with.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate, sum_of_logs
from gibbs_core.algebra.expr import COMPARISONS, walk
from gibbs_core.model.batches import batches
from gibbs_core.target.alone.answer import Compatibility, round_trip, ruled_out
from gibbs_core.target.alone.typed import Typed
from gibbs_core.target.alone.wander import drawn, rounded

_TESTS = (*COMPARISONS, "max", "min", "abs")
_TRIALS, _FEWEST, _REFINEMENTS = 3000, 40, 4
_MOST_WORK = 3e6  # of copying states, for one set of trials
_ROUND = np.array([0, 1, 0, 1, 0, 1, 2, -1, 0.5, 0.5, 0.25, 0.75, 3])
_BESIDE = np.array([0, 1e-7, -1e-7, 1e-3, -1e-3, 0.05, -0.05, 0.5, -0.5, 1, -1])


class Trials:
    """`typical` states come from sweeps. `zeros` says whether a conditional was seen to rule out part of the ranges."""

    def __init__(self, typed: Typed, values: Values, typical: Array) -> None:
        self.typed, self.values, self.typical, self.zeros = typed, values, typical, False
        self.graph, self.rng = typed.graph, np.random.default_rng(0)
        self.most = max(_FEWEST, int(_MOST_WORK / typed.work))
        self.pairs = typed.links[:, typed.links[0] != typed.links[1]]
        nodes, early = self.graph.unknowns, typical[:, : max(2, typical.shape[1] // 2)]
        self.spread = np.ones(len(typical))
        self.spread[nodes] = np.maximum(np.ptp(early[nodes], axis=1) / 2.5, 1e-9 + self.graph.ranges.integer[nodes])
        plain, wild = typical.copy(), typical.copy()
        own, _, which = typed.everywhere(typical)
        plain[own, which] = rounded(typical[own, which], self.spread[own] * 10.0 ** -(which % 2))
        wild[own, which] = np.where(
            self.rng.random(len(own)) < 0.5, self._values(own, typical, which), wild[own, which]
        )
        self.states = np.hstack([typed.allowed(typed.refreshed(part)) for part in (plain, wild, typical)])

    @cached_property
    def _marks(self) -> Array:
        """The numbers at which a formula may change."""
        found = [np.zeros(1)]
        for group in self.typed.groups:
            columns = group.stated.columns
            tests = (n for e in group.stated.guess.arguments.values() for n in walk(e) if n.op in _TESTS)
            for node in dict.fromkeys(node for test in tests for node in walk(test)):
                if node.names <= self.values.keys() | columns.data.keys():
                    found.append(np.ravel(evaluate(node, {**columns.data, **self.values}))[:50])
        marks = np.concatenate(found)
        return np.unique(np.outer([-1, 1], marks[np.isfinite(marks)]))

    def _values(self, own: Array, states: Array, which: Array) -> Array:
        """Another value for each node, within its range."""
        rng, count, here = self.rng, len(own), states[own, which]
        draws = self.typed.mapped(lambda group, values: drawn(group, values, rng), own, states, which)
        others = self.typical[own, rng.integers(self.typical.shape[1], size=count)]
        far = rng.normal(size=count) * 10 ** rng.uniform(-3, 4, count)
        marks = rng.choice(self._marks, count) + rng.choice(_BESIDE, count)
        plain = rounded(others, self.spread[own])
        options = [draws, others, plain, plain, *rng.choice(_ROUND, (3, count)), far, here + far, marks, marks]
        x = np.array(options)[rng.integers(len(options), size=count), np.arange(count)]
        for k, group in enumerate(self.typed.groups):
            domain, mine = group.stated.conditional.variable.domain, self.typed.group_of[own] == k
            part = domain.nearest(np.round(x[mine])) if domain.integer else x[mine]
            low, high = domain.ends(self.values)
            spare = low + (high - low + domain.integer) * rng.random(len(part)) if high - low < np.inf else others[mine]
            spare = domain.nearest(np.floor(spare)) if domain.integer else spare
            x[mine] = np.where(domain.holds(part, self.values), part, spare)
        return np.asarray(x + 0.0)

    def _picked(self, states: Array, pairs: Array) -> tuple[Array, Array, Array]:
        """Pairs of nodes, either way round, and a state for each. Every pair comes up, unless they are too many."""
        count = int(np.clip(12 * pairs.shape[1], _TRIALS, max(10 * _TRIALS, min(pairs.shape[1], 300_000))))
        count = min(count, self.most) if self.typed.reads_stored else count
        first, second = pairs[:, np.resize(self.rng.permutation(pairs.shape[1]), count)]
        swap = self.rng.random(count) < 0.5
        return (
            np.where(swap, second, first),
            np.where(swap, first, second),
            self.rng.integers(states.shape[1], size=count),
        )

    def ruled_out(self) -> Compatibility | None:
        """A move to a state that another conditional refuses. Rare ones within its limits may be underflow."""
        typed, states = self.typed, self.states if self.states.size else self.typical
        if not self.pairs.size:
            return None
        first, second, which = (part[: 10 * _TRIALS] for part in self._picked(states, self.pairs))
        draws = typed.mapped(lambda group, values: drawn(group, values, self.rng), first, states, which)
        draws = rounded(draws, np.maximum(self.spread[first] / 10, self.graph.ranges.integer[first]).clip(max=1))
        for x in (self._values(first, states, which), draws):
            mine, theirs = (typed.logs(own, states, which, [(first, x)], False) for own in (first, second))
            possible, refused = np.isfinite(mine.log), ~(theirs.log > -np.inf)
            self.zeros |= bool(mine.beyond.any() or (refused & (np.abs(x) < 10)).any())
            wrong = possible & (refused if x is draws else theirs.beyond)
            if wrong.mean() > 0.02 or (wrong := wrong & theirs.beyond).any():
                k = int(np.where(wrong, _digits(x) + self._length(states)[which], np.inf).argmin())
                state = typed.changed(states, which[[k]], [(first[[k]], x[[k]])])[:, 0]
                return ruled_out(typed, state, int(first[k]), int(second[k]))
        return None

    def _length(self, states: Array) -> Array:
        return np.asarray(_digits(states[self.graph.unknowns[:200]]).mean(axis=0))

    def rectangle(self, pairs: Array) -> Compatibility | None:
        """One round which the ratios do not multiply to 1. Its sides are then moved, to make it plainer."""
        states, rng = self.states, self.rng
        if not (pairs.size and states.size):
            return None
        *pair, which = self._picked(states, pairs)
        own = np.repeat(np.sort(pair, axis=0), 2, axis=0)
        sides = np.array([self._values(at, states, which) for at in own])
        sides[::2] = np.where(rng.random((2, len(which))) < 0.4, states[own[::2], which], sides[::2])
        low, high = self.graph.ranges.low[own[::2]], self.graph.ranges.high[own[::2]]
        flat = (sides[::2] == sides[1::2]) & self.graph.ranges.integer[own[::2]] & np.isfinite(high - low)
        sides[1::2] = np.where(flat, np.where(sides[::2] == low, high, low), sides[1::2])
        found = None
        for _ in range(_REFINEMENTS):
            if not (best := self._plainest(own, np.sort(sides.reshape(2, 2, -1), axis=1).reshape(4, -1), which)):
                break
            k, kept, found = best
            count = min(_TRIALS // 10, self.most)
            own, which, kept = own[:, [k] * count], which[[k] * count], np.tile(kept[:, None], count)
            which[count // 2 :] = rng.integers(states.shape[1], size=count - count // 2)
            fresh = np.array([self._values(at, states, which) for at in own])
            beside = np.round(kept[[1, 0, 3, 2]] + rng.choice([-2, -1, 1, 2], kept.shape))
            sides = np.choose(rng.choice(3, kept.shape, p=[0.55, 0.3, 0.15]), [kept, fresh, beside])
            sides[:, 0] = kept[:, 0]
        return found

    @np.errstate(all="ignore")
    def _plainest(self, own: Array, sides: Array, which: Array) -> tuple[int, Array, Compatibility] | None:
        """`own` and `sides` have two rows for each node of a pair."""
        typed, states, pair = self.typed, self.states, own[::2]
        corners = [[(pair[0], sides[i]), (pair[1], sides[j])] for i, j in ((0, 2), (1, 2), (1, 3), (0, 3))]
        ends = [[typed.logs(pair[k % 2], states, which, corners[(k + step) % 4]) for step in (0, 1)] for k in range(4)]
        ratios = np.array([after.log - before.log for before, after in ends])
        gap, slack = np.abs(ratios.sum(axis=0)), sum(end.slack for both in ends for end in both)
        wrong = np.flatnonzero(np.isfinite(gap) & (gap > 1e-9 + slack))
        awkward = _digits(sides[:, wrong]).sum(axis=0) + 2 * self._length(states)[which[wrong]]
        awkward += 2 * np.log1p(np.abs(ratios[:, wrong]).max(axis=0)) + np.maximum(-np.log(5 * gap[wrong]), 0)
        for k in wrong[np.argsort(awkward, kind="stable")[:20]]:
            loop = np.hstack([typed.changed(states, which[[k]], [(a[[k]], x[[k]]) for a, x in c]) for c in corners])
            if typed.allowed(loop).shape == loop.shape:
                return int(k), sides[:, k], round_trip(typed, loop, pair[:, k].tolist() * 2)
        return None

    @np.errstate(all="ignore")
    def fit_the_graph(self) -> bool:
        """Whether each move changes the graph's density as it changes the node's conditional."""
        typed, states, count = self.typed, self.states, min(_TRIALS // 2, self.most // 4)
        if not states.size:
            return False
        own = np.resize(self.rng.permutation(self.graph.unknowns), count)
        which = self.rng.integers(states.shape[1], size=count)
        move = [(own, self._values(own, states, which))]
        before, after = (typed.logs(own, states, which, changes) for changes in ([], move))
        (old, size), new = log_joint(typed, states), np.zeros((2, count))
        for batch in batches(count, typed.work):
            new[:, batch] = log_joint(typed, typed.changed(states, which[batch], [(own[batch], move[0][1][batch])]))
        gap = np.abs(new[0] - old[which] - after.log + before.log)
        tolerance = 1e-8 + before.slack + after.slack + 1e-12 * (size[which] + new[1])
        ordinary = np.abs(np.vstack([before.log, after.log])).max(axis=0) < 1e4  # elsewhere either may overflow
        counted = np.isfinite(before.log + after.log) & (ordinary | np.isfinite(gap))
        outside = after.beyond & (new[0] != -np.inf)
        fits = np.isfinite(gap) & (gap <= tolerance)
        return bool(np.quantile(size, 0.25) < 1e10 and counted.any() and fits[counted].all() and not outside.any())


def log_joint(typed: Typed, states: Array) -> tuple[Array, Array]:
    """From the graph's factors, with the total size of their logs."""
    logs = [typed.graph.log_factors(plate, states) + np.zeros((1, states.shape[1])) for plate in typed.graph.random]
    with np.errstate(all="ignore"):
        return sum_of_logs(part.sum(axis=0) for part in logs), np.abs(np.vstack(logs)).sum(axis=0)


@np.errstate(all="ignore")
def _digits(x: Array) -> Array:
    """About how long each number is to write."""
    places = sum(np.abs(x * 10**k - np.round(x * 10**k)) > 1e-13 * np.abs(x) * 10**k for k in range(18))
    return np.asarray(places + np.log10(1 + np.abs(x)) + 0.3 * (x < 0))
