"""How one observed array's distribution differs from datum to datum: by covariates, groups, labels, size or time."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, Expr, add, call, factors_of, mul, terms_of, walk
from gibbs_core.model.cells import CONSTANT, DERIVED, UNKNOWN
from gibbs_core.model.model import Model
from gibbs_core.picture.covariates import Covariate, Function, aligned_with, follows, indices_of, same_groups
from gibbs_core.picture.observed import SUPPORT, Observed, Part
from gibbs_core.picture.reading import varying

_MOST_LABELS, _MOST_PICKED = 12, 40  # values of a latent count, and of one that serves as an index
_MOST_CURVED = 12  # covariates, among which to look for squares and logs of each other


@dataclass(frozen=True, eq=False)
class Tie:
    """The covariates that a column is worked out from, and its `function` of the only one, if that is known."""

    covariates: tuple[Covariate, ...]
    function: Function | None = None


@dataclass(frozen=True, eq=False)
class Label:
    """A latent category for each datum. Its address is -1 for a datum that has none."""

    name: str
    addresses: Array
    values: Array
    words: tuple[str, ...]


class Structure:
    """`known` is a state that holds the data and the parameters, and NaN for the rest.

    Counts with different `sizes` are shown as rates or proportions, and `means` are on that scale.
    """

    def __init__(self, model: Model, observed: Observed, known: Array) -> None:
        self.model, self.graph, self.observed, self.known = model, model.graph, observed, known
        self.indices = list(indices_of(model, observed.array, observed.addresses))
        self.covariates = [] if observed.lattice else list(aligned_with(model, observed.array, observed.addresses))
        self.title, self.sizes = observed.name, np.ones(observed.size)
        self.means = {part: part.law.mean for part in observed.parts if part.law.mean}
        self._rescale()
        self.label = self._label()
        self.ties: dict[Part, dict[str, Tie]] = {part: {} for part in self.means}
        self.effects: dict[Part, dict[str, Array]] = {part: {} for part in self.means}  # the nodes that a row reads
        self.groupings: list[Covariate] = []
        for part in self.means:
            self._sort_columns(part)

    @property
    def against(self) -> dict[str, Covariate]:
        """All that the data can be plotted against. What the mean uses comes first."""
        found: dict[str, Covariate] = {}
        for covariate in (*self.used, *self.groupings, *self.covariates, *self.indices):
            found.setdefault(covariate.name, covariate)
        return found

    @cached_property
    def used(self) -> list[Covariate]:
        ties = next(iter(self.ties.values()), {}).values()
        used = {covariate for tie in ties for covariate in tie.covariates}
        return [covariate for covariate in (*self.covariates, *self.indices) if covariate in used]

    @cached_property
    def time(self) -> Covariate | None:
        """The index along which each datum comes later in the graph than the one before."""
        level = self.graph.level[self.observed.addresses]
        for index in reversed(self.indices):
            latest = np.zeros(int(index.values.max()) + 1)
            np.maximum.at(latest, index.values.astype(np.intp), level)
            rises = np.diff(latest[index.distinct.astype(np.intp)]) > 0
            if rises.sum() >= max(3, 0.7 * len(rises)):
                return index
        return None

    @property
    def pools(self) -> bool:
        """Whether the groups' effects are drawn from a distribution that is itself unknown."""
        graph, effects = self.graph, next(iter(self.effects.values()), {}).values()
        own = np.unique(np.concatenate([np.zeros(0, np.intp), *effects]))
        above = graph.written_up.reach(graph.written_up.children_of(graph.node_of[own[graph.kind[own] == UNKNOWN]]))
        return bool((graph.kind[above] == UNKNOWN).any())

    @property
    def opaque(self) -> bool:
        """Whether each datum's mean is a stored node of its own, whose covariates cannot be seen."""
        effects = next(iter(self.effects.values()), {}).values()
        return any((self.graph.kind[each] == DERIVED).all() and len(np.unique(each)) == len(each) for each in effects)

    def support(self, rows: Array) -> tuple[Array, Array]:
        """The ends of each datum's support, where no unknown moves them. Counts of no known law are not negative."""
        observed = self.observed
        low, high = (observed.reading(rows, end)(self.known[:, None])[:, 0] for end in SUPPORT)
        counts = not observed.parts and observed.integer and not (observed.values < 0).any()
        return np.fmax(low, 0 if counts else -np.inf), np.fmin(high, np.inf)

    def label_symbols(self, part: Part) -> list[str]:
        labels = self.label.addresses[part.rows] if self.label else np.zeros(0)
        return [name for name, addresses in part.columns.slots.items() if np.array_equal(addresses, labels)]

    def _rescale(self) -> None:
        observed, law = self.observed, self.observed.law
        if law.trials:
            sizes = observed.reading(np.arange(observed.size), lambda part: part.law.trials)(self.known[:, None])[:, 0]
        elif law.counted and law.mean and (exposure := _exposure(observed.parts[0], law.mean)) != ONE:
            main = observed.parts[0]
            own, sizes = main.columns.evaluate([exposure], self.known)[0], np.full(observed.size, np.nan)
            # The other parts may hold their exposure only as a number, which cannot be told from the rest.
            fits = ((c, follows(own, c.values[main.rows])) for c in self.covariates)
            sizes = next((function(c.values) for c, function in fits if function), sizes)
            sizes[main.rows] = own
        else:
            return
        if not (np.isfinite(sizes) & (sizes >= 0 if law.trials else sizes > 0)).all() or not np.ptp(sizes):
            return
        name = next((c.name for c in self.covariates if np.allclose(c.values, sizes, 1e-9, 0)), None)
        self.title, self.sizes = f"{observed.name} / {name or ('trials' if law.trials else 'exposure')}", sizes
        for part, mean in self.means.items():
            size = part.law.trials or _exposure(part, mean)
            if np.allclose(part.columns.evaluate([size], self.known)[0], sizes[part.rows], 1e-9, 0):
                self.means[part] = mean / size if part.law.trials else _exposure(part, mean, rest=True)
            else:
                self.means[part] = mean / part.columns.constant(sizes[part.rows], "exposure")

    def _label(self) -> Label | None:
        graph, observed, ranges = self.graph, self.observed, self.graph.ranges
        exprs = [e for e in (observed.law.mean, observed.law.density) if e]
        picks = (node for e in exprs for node in walk(e) if node.op == "pick")
        picking = {name for pick in picks for index in pick.args[2:] for name in index.names}
        for name, own in varying(observed.parts[0].columns, exprs).items() if exprs else ():
            if name not in observed.parts[0].columns.slots or not (graph.kind[own] == UNKNOWN).any():
                continue
            array, low, high = graph.cells.array_at(int(own[0])), ranges.low[own].min(), ranges.high[own].max()
            most = _MOST_PICKED if name in picking else _MOST_LABELS
            if array is observed.array or not ranges.integer[own].all() or not 0 < high - low < most:
                continue
            addresses, values = np.full(observed.size, -1), np.arange(low, high + 1)
            for part in observed.parts:
                slots = (each for each in part.columns.slots.values() if graph.cells.array_at(int(each[0])) is array)
                addresses[part.rows] = own if part is observed.parts[0] else next(slots, -1)
            levels = self.model.categories.values(array.name)
            return Label(
                array.name, addresses, values, tuple(f"{array.name} = {levels.of(k) or int(k)}" for k in values)
            )
        return None

    def _sort_columns(self, part: Part) -> None:
        mean, labels = self.means[part], self.label_symbols(part)
        bases = {name for node in walk(mean) if node.op == "pick" for name in node.args[1].names}
        for name, values in varying(part.columns, [mean]).items():
            if name in labels:
                continue
            if name in part.columns.data and name not in bases:
                self.ties[part][name] = self._tie(part, values, part.columns.names.labels[name])
            elif modelled := [
                c for c in self.covariates if c.addresses is not None and (c.addresses[part.rows] == values).all()
            ]:
                self.ties[part][name] = Tie((modelled[0],), np.positive)
            else:
                self.effects[part][name] = values.astype(np.intp)
                if part is self.observed.parts[0]:
                    self._add_grouping(part, values.astype(np.intp))

    def _tie(self, part: Part, values: Array, label: str) -> Tie:
        candidates = [*self.covariates, *self.indices]
        name = re.split(r"[\[(]", label)[0]
        if name not in self.graph.cells.arrays:  # a loop's counter
            candidates.reverse()
        for covariate in candidates:
            if function := follows(values, covariate.values[part.rows], len(candidates) <= _MOST_CURVED):
                return Tie((covariate,), function)
        sources = self._sources(name)
        if name not in sources and (found := [c for c in self.covariates if c.array in sources]):
            return Tie(tuple(found))
        if (
            name not in sources
            and len(self.indices) == 1
            and not any(self.graph.cells.arrays[s].shape for s in sources)
        ):
            return Tie((self.indices[0],))
        own = next((c for c in self.covariates if c.name == label and np.isnan(c.values[part.rows]).all()), None)
        if own is None:
            self.covariates.append(own := Covariate(label, np.full(self.observed.size, np.nan), name))
        own.values[part.rows] = values
        return Tie((own,), np.positive)

    def _sources(self, name: str) -> set[str]:
        """The arrays of data that this one is worked out from. A loop's counter has none."""
        seen, waiting, sources = set[str](), {name}, set[str]()
        while waiting:
            seen.add(name := waiting.pop())
            defining = [s for s in self.graph.statements if s.name == name and not s.random]
            waiting |= {read for s in defining for read in s.reads} - seen
            if not defining and name in self.graph.cells.arrays:
                sources.add(name)
        return sources

    def _add_grouping(self, part: Part, addresses: Array) -> None:
        """By the index that picks these nodes if the data has it, or else by their places in their own array."""
        each_its_own = len(np.unique(addresses)) == len(addresses)
        candidates = self.indices if each_its_own else [*self.groupings, *self.indices, *self.covariates]
        whole = (c for c in candidates if c.integer and np.isfinite(c.values[part.rows]).all())
        found = next((c for c in whole if same_groups(c.values[part.rows], addresses)), None)
        array = self.graph.cells.array_at(int(addresses.max()))
        if found is None and array.shape and not array.hidden and addresses.min() >= array.base:
            values, flat = np.full(self.observed.size, np.nan), len(array.shape) == 1
            values[part.rows] = 1 + (addresses - array.base if flat else np.unique(addresses, return_inverse=True)[1])
            levels = self.model.categories.along(array.name if flat else "", 0)
            found = Covariate(f"element of {array.name}", values, levels=levels)
        if found and found not in self.groupings:
            self.groupings.append(found)


def _exposure(part: Part, mean: Expr, rest: bool = False) -> Expr:
    """The factor of a mean that is all data, as in `rate * t[i]` or `exp(log(t[i]) + b)`, or else the `rest` of it."""

    def chosen(e: Expr) -> bool:
        return (bool(e.names) and e.names <= part.columns.data.keys()) != rest

    return mul(
        *(
            call("exp", add(*filter(chosen, terms_of(f.args[0])))) if f.op == "exp" else f if chosen(f) else ONE
            for f in factors_of(mean)
        )
    )


def known_state(model: Model, parameters: dict[str, float]) -> Array:
    graph = model.graph
    state = np.where(graph.kind == CONSTANT, graph.cells.value[: graph.cells.size], np.nan)
    state[list(graph.parameters)] = [parameters[parameter.name] for parameter in graph.parameters.values()]
    return state
