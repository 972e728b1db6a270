"""Starts from the top of a model's graph down. A variable that has only a range counts as having a flat prior.

The first chain starts gently. The others take turns: out in the prior, near the data, and out on the other side.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate
from gibbs_core.derive.blankets import Blankets
from gibbs_core.derive.nodes import Nodes, derive_nodes
from gibbs_core.errors import InputError, listing
from gibbs_core.model.batches import batches
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.lattices import has_phases
from gibbs_core.model.model import Model
from gibbs_core.starts.blame import culprits, never_valid
from gibbs_core.starts.descent import Descent
from gibbs_core.starts.inits import Given, Inits
from gibbs_core.starts.network import possible_state
from gibbs_core.starts.populations import Thinner
from gibbs_core.starts.repair import ROUNDS, Repairer
from gibbs_core.starts.spread import Spreader

_BOLDNESS = np.array([0, 1, 0.3, 0.1, 0.01, 1e-4])
_FEW_NODES, _FEW_VALUES = 8, 10
_TRIES, _SMALL = 4, 5000
_EXTREME = 20.0  # noise that gives a discrete node its first or last value, if that is possible at all


class Search:
    """Making one finds the first chain's start, so it raises whatever is wrong with the data."""

    def __init__(self, model: Model, nodes: Sequence[Nodes], parameters: Values) -> None:
        self.model, self.graph, self._nodes = model, model.graph, nodes
        self._blankets = Blankets(model.graph, nodes)
        self._descent, self._inits = Descent(model.graph, parameters), Inits(model, self._blankets, parameters)
        self.repairer = Repairer(self._blankets)
        self._declared = {v.name: float(evaluate(v.start, parameters)) for v in model.graph.declarations if v.start}
        self._first: Array | None = None
        self._first = self.start({}, 0, 0)

    @np.errstate(all="ignore")
    def start(self, given: Given, seed: int, chain: int) -> Array:
        """The whole state. It depends on the seed and the chain's number, and the first chain's on neither."""
        if not chain and not given and self._first is not None:
            return self._first.copy()
        try:
            values = self._inits.values(given, chain, {} if chain else self._declared)
            state = self._search(values, seed, chain)
            self._inits.check_totals(values, state)
        except InputError as error:
            raise error.within(self.model.name) from None
        return state

    @cached_property
    def _spreader(self) -> Spreader:
        return Spreader(self._blankets, self._nodes)

    @cached_property
    def _thinner(self) -> Thinner:
        return Thinner(self._blankets, self._nodes)

    @cached_property
    def _conflict(self) -> bool:
        return self._spreader.finds_conflict(self.start({}, 0, 0))

    def _search(self, values: Array, seed: int, chain: int) -> Array:
        inits = self._inits.unknowns(
            values, lambda known: self._descent.states(known, np.zeros(len(known)), _BOLDNESS[:1])[:, 0]
        )
        free = np.isnan(inits) & (self.graph.kind == UNKNOWN)
        rng = np.random.default_rng([seed, chain] if chain else 0)
        if self.graph.tables and (drawn := possible_state(self.graph, inits, rng, chain)) is not None:
            return drawn
        noise = self._noise(seed, chain, rng)
        state, stuck = self._attempt(inits, noise, rng) if chain else self._gentle(inits)
        if stuck is not None and chain:
            state, stuck = self._beside_first(inits, state, rng)
        if stuck is not None:
            raise self._failure(state, stuck, inits, chain)
        if free.any():
            self._thinner.thin(state, free, chain)
            if not np.isnan(inits).all():
                self._spreader.label(state, free, rng)
            if chain % 3 == 2 or (not chain and self.graph.declared):  # a bare range gives no gentle start
                self._spreader.towards_data(state, free)
            elif chain:
                self._spreader.into_prior(state, free, noise, self._conflict)
        return self._predicted(state, inits, noise, rng, chain) if self._blankets.forward.any() else state

    def _noise(self, seed: int, chain: int, rng: np.random.Generator) -> Array:
        """Two chains in each three mirror each other, and take no heed of how likely each discrete value is."""
        ranges, size = self.graph.ranges, self.graph.cells.size
        if not chain or chain % 3 == 2:
            return rng.normal(size=size) * np.where(ranges.integer, 1, 1 if chain else 0.3)
        noise = np.random.default_rng([seed, (chain - 1) // 3, 1]).normal(size=size)
        for at in (nodes.addresses for nodes in self._nodes if ranges.integer[nodes.addresses[0]]):
            values = (ranges.high[at] - ranges.low[at]).max() + 1
            if chain <= 3 and len(at) <= _FEW_NODES and values <= _FEW_VALUES:
                noise[at] = _EXTREME  # all off and then all on, for the two sides of a gate
            elif chain <= 3 and has_phases(self.graph.cells, self.graph.lattices, int(at[0])):
                noise[at] = _EXTREME  # or every chain might fall into the same one
            elif values == 2:
                noise[at] = _EXTREME * np.sign(noise[at])
            elif len(at) <= _FEW_NODES and values == np.inf:
                noise[at] += np.sign(noise[at])
        return noise if chain % 3 == 1 else -noise

    def _attempt(self, inits: Array, noise: Array, rng: np.random.Generator) -> tuple[Array, int | None]:
        """The boldest descent whose density is within sight of the middle one's, repaired."""
        counted, middle = self._blankets.counted, None
        for batch in batches(len(_BOLDNESS), len(inits)):
            states = self._descent.states(inits, noise, _BOLDNESS[batch])
            logs = self._blankets.logs(states)[counted]
            middle = logs[:, :1] if middle is None else middle
            both = np.isfinite(middle[:, 0])
            total = np.where(logs == -np.inf, middle - 30, logs)[both].sum(axis=0)
            seen = (total > -(4 * np.abs(middle[both]) + 30).sum()) & (_BOLDNESS[batch] > 0)
            if seen.any():
                break
        column = seen.argmax() if seen.any() else -1
        state = states[:, column].copy()
        if np.isfinite(logs[:, column]).all():
            return state, None
        free = np.isnan(inits) & ~self._blankets.forward & (self.graph.kind == UNKNOWN)
        return state, self.repairer.repair(state, free, counted, rng, ROUNDS)

    def _gentle(self, inits: Array) -> tuple[Array, int | None]:
        """The first chain's search. A small model gets a few fresh tries, since the other chains rely on it."""
        rng = np.random.default_rng(0)
        for _ in range(_TRIES if len(inits) < _SMALL else 1):
            state, stuck = self._attempt(inits, self._noise(0, 0, rng), rng)
            if stuck is None or culprits(self._blankets, state, stuck, np.isnan(inits)) is not None:
                break
        return state, stuck

    def _beside_first(self, inits: Array, wanted: Array, rng: np.random.Generator) -> tuple[Array, int | None]:
        """Whatever serves the first chain serves any, once it has gone what way it can towards the state wanted."""
        state, stuck = self._gentle(inits)
        blankets, share = self._blankets, rng.uniform(0.5, 1) * np.append(0.5 ** np.arange(12), 0)
        for at in (nodes.addresses for nodes in self._nodes if stuck is None):
            at = at[np.isnan(inits[at]) & ~(self.graph.ranges.integer | blankets.whole | blankets.forward)[at]]
            ray = state[at, None] + np.nan_to_num(wanted - state)[at, None] * share
            valid = np.isfinite(blankets.together(state, at, ray, blankets.density))
            blankets.move(state, at, ray[:, valid.argmax()])
        return state, stuck

    def _predicted(self, state: Array, inits: Array, noise: Array, rng: np.random.Generator, chain: int) -> Array:
        """Predictions follow the other nodes, and are NaN where those make their arguments invalid."""
        graph, blankets, unknown = self.graph, self._blankets, self.graph.kind == UNKNOWN
        state = self._descent.states(np.where(unknown & ~blankets.forward, state, inits), noise, np.array([0.3]))[:, 0]
        wrong = ~np.isfinite(blankets.logs(state))
        if not wrong.any():
            return state
        if (never := never_valid(blankets, state, wrong)) is not None:
            raise self.repairer.fault(state, never)
        free, repairer, left_out = unknown & np.isnan(inits), self.repairer, graph.apart
        self.repairer.repair(state, free & graph.forward, ~blankets.counted, rng, ROUNDS // 16)
        if (left_out & ~free & ~graph.undefinable).any():  # the inits hold a prediction, which its parents must allow
            left_out = graph.forward & graph.undefinable
            repairer = Repairer(Blankets(graph, derive_nodes(graph, left_out)))
        if (stuck := repairer.repair(state, free, ~left_out[blankets.owner], rng, ROUNDS)) is not None:
            raise self._failure(state, stuck, inits, chain)
        undefined = graph.node_of[blankets.owner[~np.isfinite(blankets.logs(state))]]
        at = np.flatnonzero(graph.written.reach(undefined) & graph.forward)
        blankets.move(state, at, np.full(len(at), np.nan))
        return state

    def _failure(self, state: Array, stuck: int, inits: Array, chain: int) -> InputError:
        """The inits are blamed only where they alone make a factor zero, or a start is found without them."""
        given, fault = ~np.isnan(inits), self.repairer.fault(state, stuck)
        fixed = culprits(self._blankets, state, stuck, ~given)
        if fixed is not None and not fixed.size:
            return fault
        if given.any():
            nothing = np.full(len(inits), np.nan)
            other, still = self._gentle(nothing)
            if still is not None:
                return self._failure(other, still, nothing, chain)
            label = self.graph.cells.label
            if fixed is not None:
                named = listing(dict.fromkeys(label(at).removeprefix("part of ") for at in fixed))
                return InputError(
                    f"The inits of chain {chain + 1} for {named} are impossible. {fault.cause}", fault.place
                )
            named = listing(name for name, array in self.graph.cells.arrays.items() if given[array.addresses].any())
            cause = f"The search found no start that fits the inits of chain {chain + 1} for {named}"
            return InputError(f"{cause}, but found one without them. In its last try: {fault.cause}", fault.place)
        advice = "If the model allows these data, give inits that show how."
        return InputError(f"The search for a start failed. In its last try: {fault.cause} {advice}", fault.place)
