"""Starts for a model whose every factor is a node's own distribution, from the top of its graph down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.plated.nodes import Nodes
from gibbs_core.errors import InputError, Place
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import addresses_named
from gibbs_core.starts.descent import Descent
from gibbs_core.starts.repair import Repairer


class Search:
    """Making one finds the first chain's start, so it raises whatever is wrong with the data."""

    def __init__(self, model: Model, nodes: Sequence[Nodes]) -> None:
        self.model = model
        self._descent, self.repairer = Descent(model.graph), Repairer(model.graph, nodes)
        self._first_start = self._search({}, 0, np.random.default_rng(0))

    def error(self, what: str, place: Place | None = None) -> InputError:
        return InputError(f"{what}.", place, self.model.name)

    def start(self, given: Mapping[str, float], seed: int, chain: int) -> Array:
        """The whole state."""
        if chain == 0:
            return self._search(given, 0, np.random.default_rng(0)) if given else self._first_start
        return self._search(given, chain, np.random.default_rng([seed, chain]))

    def _search(self, given: Mapping[str, float], chain: int, rng: np.random.Generator) -> Array:
        """The chains are spread as widely as leaves the density within sight of its value at the middle."""
        inits = self._inits(given, chain)
        noise = rng.normal(size=len(inits))
        middle = self.repairer.logs(self._descent.state(inits, noise, 0))
        for boldness in (1, 0.3, 0.1, 0.01, 1e-4):
            state = self._descent.state(inits, noise, boldness * (1 if chain else 0.3))
            logs, both = self.repairer.logs(state), np.isfinite(middle)
            with np.errstate(all="ignore"):
                if np.where(logs == -np.inf, middle - 30, logs)[both].sum() > -(4 * np.abs(middle[both]) + 30).sum():
                    break
        fixed = ~np.isnan(inits)
        try:
            state = self.repairer.repaired(state, fixed, rng)
        except InputError as error:
            blame = f" The inits of chain {chain + 1} may be at fault." if fixed.any() else ""
            raise InputError(error.cause + blame, error.place, self.model.name) from None
        return self.repairer.labelled(state, fixed, rng) if fixed.any() else state

    def _inits(self, given: Mapping[str, float], chain: int) -> Array:
        """For each address. NaN means not given."""
        graph, sets = self.model.graph, self.model.inits
        inits = np.full(graph.cells.size, np.nan)
        for name, values in sets[chain % len(sets)].items() if sets else ():
            if array := graph.cells.arrays.get(name):
                if [n for n in values.shape if n != 1] != [n for n in array.shape if n != 1]:
                    shapes = [" × ".join(map(str, shape)) or "1" for shape in (values.shape, array.shape)]
                    raise self.error(f"The inits give {name} as {shapes[0]}, but in the model it is {shapes[1]}")
                inits[array.addresses] = values.ravel()
        for name, value in given.items():
            addresses = addresses_named(graph, name)
            if not (graph.kind[addresses] == UNKNOWN).any():
                raise self.error(f"{name} cannot be given a start, because it is not drawn on its own")
            inits[addresses] = value
        inits[graph.kind != UNKNOWN] = np.nan
        ranges = graph.ranges
        inside = np.where(
            ranges.integer,
            (inits >= ranges.low) & (inits <= ranges.high) & (inits == np.round(inits)),
            (inits > ranges.low) & (inits < ranges.high),
        )
        for at in np.flatnonzero(~inside & ~np.isnan(inits))[:1]:
            statement, kind = (
                graph.statement_at(at),
                "a whole number from {} to {}" if ranges.integer[at] else "between {} and {}",
            )
            allowed = kind.format(figure(ranges.low[at]), figure(ranges.high[at]))
            raise self.error(
                f"The start {graph.cells.label(at)} = {figure(inits[at])} is outside the support: it must be {allowed}",
                statement and statement.place,
            )
        return inits
