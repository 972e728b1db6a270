"""Moving a graphical model's unknowns until no factor is zero, and saying which one is if they cannot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import COMPARISONS, ZERO, Expr, call
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.plated.nodes import Nodes
from gibbs_core.derive.plated.vectors import is_whole
from gibbs_core.errors import InputError, listing
from gibbs_core.model.cells import ragged
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.plates import Plate

_ROUNDS = 400
_WORK = 6e8  # factor evaluations, after which the search gives up
_MOST_LABELS, _LABEL_ROUNDS = 50, 8


class Repairer:
    """Min-conflicts search.

    A factor that stays zero weighs more each round, which pushes the fault on to its neighbours.
    """

    def __init__(self, graph: Graph, derived: Sequence[Nodes]) -> None:
        self.graph = graph
        self._schedule = graph.schedule(np.flatnonzero(graph.live))
        sizes = [len(plate.targets) for plate in graph.random]
        self._first = dict(zip(graph.random, np.cumsum([0, *sizes]).tolist(), strict=False))
        pairs = [
            (nodes.addresses[ragged(np.diff(c.starts))[0]], self._first[c.plate] + c.rows)
            for nodes in derived
            if not is_whole(nodes)
            for c in nodes.children
        ]
        self._unknown, self._factor = np.hstack([np.zeros((2, 0), np.int64), *pairs])

    def logs(self, state: Array) -> Array:
        """Of every plate's every row."""
        return np.concatenate([self.graph.log_factors(plate, state) for plate in self.graph.random])

    def repaired(self, state: Array, fixed: Array, rng: np.random.Generator) -> Array:
        faults = self._faults(state)
        free = ~fixed[self._unknown]
        unknown, factor = self._unknown[free], self._factor[free]
        movable = np.bincount(factor, minlength=len(faults)) > 0
        weights, children = np.ones(len(faults)), np.bincount(unknown, minlength=len(state))
        for _ in range(min(_ROUNDS, 20 + int(_WORK / 12 / len(faults)))):
            if not faults.any() or (faults[~movable] > 0).any():
                break
            weights += faults > 0
            # Those with few factors go first, mostly.
            urge = np.zeros(len(state))
            blamed = np.unique(unknown[faults[factor] > 0])
            urge[blamed] = rng.random(len(blamed)) ** np.sqrt(children[blamed]).clip(max=6) + 1e-12
            moving = self._unlinked(blamed, urge)
            best, least = state[moving], np.bincount(unknown, (weights * faults)[factor], len(state))[moving]
            for candidates in self._candidates(state[moving], moving, rng):
                state[moving] = candidates
                cost = np.bincount(unknown, (weights * self._faults(state))[factor], len(state))[moving]
                best, least = np.where(cost < least, candidates, best), np.minimum(cost, least)
                if not least.any():
                    break
            state[moving] = best
            faults = self._faults(state)
        if faults.any():
            stuck = np.flatnonzero((faults > 0) & ~movable)
            raise self.fault(
                state, int(stuck[0] if stuck.size else np.argmax(weights * (faults > 0))), searched=not stuck.size
            )
        return state

    def labelled(self, state: Array, fixed: Array, rng: np.random.Generator) -> Array:
        """Draws the free unknowns with few values from their conditionals.

        Otherwise a mixture's first sweep would fit its means to arbitrary labels, and undo the inits given for them.
        """
        ranges = self.graph.ranges
        waiting = np.unique(self._unknown)
        waiting = waiting[(ranges.integer & ~fixed & (ranges.high < ranges.low + _MOST_LABELS))[waiting]]
        for _ in range(_LABEL_ROUNDS):
            if not waiting.size:
                break
            urge = np.zeros(len(state))
            urge[waiting] = 1 + rng.random(len(waiting))
            moving = self._unlinked(waiting, urge)
            low, high = ranges.low[moving], ranges.high[moving]
            best, most = state[moving], np.full(len(moving), -np.inf)
            for label in range(int((high - low).max()) + 1):
                state[moving] = np.minimum(low + label, high)
                run_schedule(self._schedule, state)
                logs = np.bincount(self._unknown, self.logs(state)[self._factor], len(state))[moving]
                score = logs + rng.gumbel(size=len(moving))
                better = np.isfinite(score) & (score > most) & (low + label <= high)
                best, most = np.where(better, state[moving], best), np.where(better, score, most)
            state[moving], waiting = best, np.setdiff1d(waiting, moving)
            run_schedule(self._schedule, state)
        return state

    def fault(self, state: Array, number: int, searched: bool = False) -> InputError:
        """Names a factor that is zero, with the values in it."""
        plate = next(plate for plate, first in reversed(self._first.items()) if first <= number)
        row, statement = np.array([number - self._first[plate]]), plate.statement
        label, values = (
            self.graph.cells.label(plate.targets[row[0]]),
            [float(v[0]) for v in plate.columns.evaluate(plate.exprs, state, row)],
        )
        if plate.law == "term":
            read = [(self.graph.cells.label(at[row[0]]), state[at[row[0]]]) for at in plate.columns.slots.values()]
            read += [(plate.columns.names.labels[name], column[row[0]]) for name, column in plate.columns.data.items()]
            what = f"{label} = {figure(state[plate.targets[row[0]]], 10)} is impossible under {statement.text}"
        else:
            written = statement.value.args if plate.law != "dcat" else ()
            read = [(term.text, value) for term, value in zip(written, values[1:], strict=False) if term.op != "number"]
            read += [
                (f"the {end} limit", value)
                for end, value in zip(("lower", "upper"), values[-2:], strict=True)
                if np.isfinite(value)
            ]
            read += [("its weight", values[1]), ("the total weight", values[2])] if plate.law == "dcat" else []
            what = f"{label} = {figure(values[0], 10)} is impossible under {statement.text}"
        given = listing(f"{name} = {figure(value, 10)}" for name, value in read)
        advice = (
            " No values of the unknowns were found that allow it. Check the data, or give inits." if searched else ""
        )
        if plate.law != "term":
            law, (_, *args, _, _) = DISTRIBUTIONS[plate.law], plate.exprs
            if not all(held[0] for held in plate.columns.evaluate(law.valid(*args), state, row)):
                what, advice = f"The arguments for {label} are not allowed in {statement.text}", ""
            elif law.integer and values[0] != round(values[0]):
                advice = " It must be a whole number."
        return InputError(f"{what}{f', where {given}' if given else ''}.{advice}", statement.place)

    def _unlinked(self, addresses: Array, urge: Array) -> Array:
        """Those that can move together: in each of its factors, each has the strongest urge."""
        strongest = np.zeros(self._factor.max(initial=0) + 1)
        np.maximum.at(strongest, self._factor, urge[self._unknown])
        return np.setdiff1d(addresses, self._unknown[urge[self._unknown] < strongest[self._factor]])

    def _faults(self, state: Array) -> Array:
        """0 for a row whose density is positive.

        Otherwise at least 1, and more the further its comparisons are from holding.
        """
        run_schedule(self._schedule, state)
        return np.concatenate([self._plate_faults(plate, state) for plate in self.graph.random])

    def _plate_faults(self, plate: Plate, state: Array) -> Array:
        wrong = ~np.isfinite(self.graph.log_factors(plate, state))
        faults, rows = 1.0 * wrong, np.flatnonzero(wrong)
        if rows.size:
            for gap in plate.columns.evaluate([_gap(factor.shown) for factor in plate.factors], state, rows):
                faults[rows] += 1 - 1 / (1 + np.log1p(np.nan_to_num(gap, nan=1e300, posinf=1e300)))
        return faults

    def _candidates(self, now: Array, addresses: Array, rng: np.random.Generator) -> list[Array]:
        """Near moves first, so that a start stays as ordinary as it can."""
        ranges = self.graph.ranges
        low, high, integer = ranges.low[addresses], ranges.high[addresses], ranges.integer[addresses]
        found = []
        for scale in (1, 0.1, 4, 30, 0.003, 1000):
            step = (
                scale * np.exp(rng.normal(size=len(now))) * np.where(rng.random(len(now)) < 0.7, 1, np.abs(now) + 1e-9)
            )
            for x in (now + np.where(integer, np.ceil(step), step), now - np.where(integer, np.ceil(step), step)):
                with np.errstate(all="ignore"):
                    squeezed = np.where(
                        x <= low,
                        low + (now - low) / (2 + step),
                        np.where(x >= high, high - (high - now) / (2 + step), x),
                    )
                found.append(np.where(integer, np.clip(x, low, high), squeezed))
        return found


def _gap(condition: Expr) -> Expr:
    return (1 - condition) * call("abs", condition.args[0] - condition.args[1]) if condition.op in COMPARISONS else ZERO
