"""A mode that has two labels swapped, in a model that treats them nearly alike, but not exactly.

A swap keeps volumes. So the mass of its image, against that of the draws, is the mean ratio of densities.
"""

from __future__ import annotations

from functools import cached_property
from itertools import islice

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.allocation import counts_of
from gibbs_core.derive.numbering import Numbering, numberings_in
from gibbs_core.diagnose.evidence import Evidence, Finding, spaced
from gibbs_core.model.graph import run_schedule

_STATES, _MOST_FEATURES, _MOST_DRAWS = 24, 1000, 300
_WORK, _CALL = 3_000_000, 10_000
_LEAST_RATIO, _HOPELESS_LOG_RATIO = 0.05, -50.0


def other_numbering(e: Evidence) -> Finding | None:
    if e.settings.scheme == "direct" or e.guessed or e.relabelled:
        return None
    for numbering in numberings_in(e.graph):
        swaps, size = _Swaps(e, numbering), numbering.size
        pairs = ((a, a + gap) for gap in range(1, size) for a in range(size - gap))
        symmetric = 0
        for a, b in islice(pairs, max(_WORK // (_CALL + e.graph.cells.size), size)):
            e.progress(None)
            logs = {parents: swaps.log_ratio(e.states[0], a, b, parents) for parents in {False, bool(numbering.above)}}
            if any(log == 0 and swaps.alike(a, b, parents) for parents, log in logs.items()):
                if (symmetric := symmetric + (b == a + 1)) == size - 1:  # neighbours' swaps make all the others
                    break
            elif any(log > _HOPELESS_LOG_RATIO and swaps.missed(a, b, parents) for parents, log in logs.items()):
                name, first = e.graph.cells.array_at(int(numbering.labels[0])).name, numbering.first
                return Finding(
                    f"The chains have missed a mode: swapping labels {first + a} and {first + b} of {name} fits about "
                    "as well or better. The model does not treat the two alike, so the figures depend on their order.",
                    "Give the components the same prior, put them in order, or record only what does not depend on "
                    "their labels",
                )
    return None


class _Swaps:
    def __init__(self, e: Evidence, numbering: Numbering) -> None:
        self.e, self.numbering, graph = e, numbering, e.graph
        # Integrating the Dirichlets out steadies the ratio, and is right if they explain nothing but the words.
        self.counts = counts = counts_of(graph)
        if counts:
            found = counts.allocation
            informed = graph.written.reach(np.append(counts.cells, numbering.labels)) & graph.observed
            words = np.append(found.words.targets, found.known.targets)
            alone = np.isin(graph.node_of[informed], words).all()
            self.counts = counts if alone and np.array_equal(found.labels.targets, numbering.labels) else None

    def log_ratio(self, state: Array, a: int, b: int, parents: bool) -> float:
        """Exactly 0 where only rounding tells the two apart."""
        ranges = self.e.graph.ranges
        at, values = self.numbering.swap(state, a, b, parents)
        if ((values < ranges.low[at]) | (values > ranges.high[at])).any():
            return -np.inf
        swapped = state.copy()
        self.e.blankets.move(swapped, at, values)
        before, after = self._log(state), self._log(swapped)
        if not np.isfinite(after - before):
            return -np.inf
        return 0.0 if abs(after - before) < 1e-8 + 1e-12 * abs(before) else after - before

    def alike(self, a: int, b: int, parents: bool) -> bool:
        """With labels at random, since balanced data can make a swap cost nothing by chance."""
        n, state = self.numbering, self.e.states[0].copy()
        self.e.blankets.move(state, n.labels, n.first + np.random.default_rng(0).integers(n.size, size=len(n.labels)))
        return self.log_ratio(state, a, b, parents) in (0, -np.inf)

    def _log(self, state: Array) -> float:
        if self.counts and not self.numbering.above:
            return self.counts.log_joint(state, self.counts.prior(state))
        return float(self.e.blankets.logs(state[:, None], self.e.blankets.density).sum())

    def missed(self, a: int, b: int, parents: bool) -> bool:
        """Whether the swap's image has real mass, far more than its share of the draws, and would change the table."""
        visited = self._share_visited(a, b)
        if visited > 0.05 or not self._shows(a, b, parents):
            return False
        ratio = np.exp([min(self.log_ratio(state, a, b, parents), 50) for state in self._states]).mean()
        return bool(ratio > _LEAST_RATIO and visited < ratio / (1 + ratio) / 10)

    @cached_property
    def _states(self) -> list[Array]:
        trail, count = self.e.trail, max(min(_STATES, _WORK // self.e.graph.cells.size), 3)
        draws = spaced(np.arange(trail.length), count).tolist()
        return [self.e.state(k % trail.chains, draw) for k, draw in enumerate(draws)]

    def _share_visited(self, a: int, b: int) -> float:
        """By contrasts whose signs the swap changes. Half of a chain says which side is home, and the rest vote."""
        trail, n = self.e.trail, self.numbering
        z = trail.thinned(spaced(n.labels, _MOST_FEATURES), _MOST_DRAWS) - n.first
        rows = np.vstack([np.zeros((0, n.size), np.intp), *n.indexed])
        rows = spaced(rows[~self.e.graph.forward[rows[:, a]]], _MOST_FEATURES)
        gaps = trail.thinned(rows[:, a], _MOST_DRAWS) - trail.thinned(rows[:, b], _MOST_DRAWS)
        contrasts = np.concatenate([(z == a) * 1.0 - (z == b), np.sign(np.nan_to_num(gaps))])
        half = contrasts.shape[2] // 2
        home = contrasts[:, 0, :half].mean(axis=1)
        sides = np.tensordot(home / (1.1 - home**2), contrasts, 1)
        return float((sides.ravel()[half:] <= 0).mean())

    def _shows(self, a: int, b: int, parents: bool) -> bool:
        graph, recorded = self.e.graph, self.e.target.model.recorded
        reported = recorded[[q.variable for q, _ in self.e.rows if q.variable is not None]]
        schedule = graph.schedule(graph.kept_for(recorded))
        for state in self.e.states:
            both = np.column_stack([state, state])
            at, values = self.numbering.swap(state, a, b, parents)
            both[at, 1] = values
            run_schedule(schedule, both)
            if not np.allclose(both[reported, 0], both[reported, 1], 1e-9, 0, equal_nan=True):
                return True
        return False
