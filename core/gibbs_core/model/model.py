"""The one form that every reader gives: a graph of nodes and factors, and what goes with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr
from gibbs_core.errors import InputError, Place, listing, suggestion
from gibbs_core.model.categories import Categories, Levels
from gibbs_core.model.constants import Constant, bound
from gibbs_core.model.graph import Graph
from gibbs_core.model.joint import Joint, joint_of
from gibbs_core.model.literal import Audit
from gibbs_core.model.recorded import addresses_named, unknown_arrays, usual_names
from gibbs_core.model.statements import Statement
from gibbs_core.model.variables import Domain, Guess, Parameter, Variable

_REAL, _COUNT = Domain(), Domain(integer=True, closed=(True, True))


@dataclass(frozen=True, eq=False)
class Model:
    """Its `variables` are the nodes that a run records: those in `monitor`, or else the `usual_names`."""

    name: str
    text: str
    graph: Graph
    monitor: tuple[str, ...] = ()
    guesses: tuple[Guess, ...] = ()
    definitions: Mapping[str, Expr] = field(default_factory=dict)  # further names that an estimate may use
    inits: tuple[Mapping[str, Array], ...] = ()  # a set of starting values for each chain, or one for all
    tolerant: bool = False  # of inits that are impossible, as WinBUGS is
    place: Place | None = None  # of the joint, for errors about it as a whole
    notes: tuple[str, ...] = ()  # how the input was taken, where the user might not expect it
    # The graph and the guesses, with these statements' vectors made of free scalars.
    rebuilt: Callable[[Set[Statement]], tuple[Graph, tuple[Guess, ...]]] | None = None
    audit: Audit | None = None
    categories: Categories = field(default_factory=Categories)
    constants: tuple[Constant, ...] = ()
    changed: Mapping[str, float] = field(default_factory=dict)  # the constants that the graph has at other values
    reread: Callable[[Mapping[str, float]], Model] | None = None
    labelled: tuple[Variable, ...] = ()  # the variables that have labels, observed or not
    evidence: Mapping[str, int] = field(default_factory=dict)  # the state of those that are observed
    simulated: tuple[str, dict[str, Array]] | None = None  # by a data block, with a digest of all that they depend on

    @cached_property
    def recorded(self) -> Array:
        """The variables' addresses. By default the top of the graph comes first."""
        names = self.monitor or (usual_names(self.graph) if self.graph.lattices else ())
        wanted = [addresses_named(self.graph, name) for name in names]
        joined = np.concatenate(wanted or list(unknown_arrays(self.graph).values()))
        return joined[np.sort(np.unique(joined, return_index=True)[1])]

    @cached_property
    def arrays_recorded(self) -> dict[str, list[int]]:
        """The variables of each array."""
        arrays = sorted(self.graph.cells.arrays.values(), key=lambda array: (array.base, len(array.addresses)))
        owners = np.searchsorted([array.base for array in arrays], self.recorded, side="right") - 1
        return {arrays[k].name: np.flatnonzero(owners == k).tolist() for k in dict.fromkeys(owners.tolist())}

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        graph, found = self.graph, {}
        for name, own in self.arrays_recorded.items():
            addresses = self.recorded[own]
            labels, integer = graph.cells.arrays[name].labels(addresses), graph.ranges.integer[addresses].tolist()
            v = graph.variable_at(graph.cells.arrays[name].base)
            for i, label, whole in zip(own, labels, integer, strict=True):
                found[i] = (
                    Variable(label, v.domain, v.start, v.labels, v.place)
                    if v
                    else Variable(label, _COUNT if whole else _REAL)
                )
        return tuple(found[i] for i in range(len(found)))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """The names, with their labels where the data gives any: 'a[3] (Bern)'."""
        return tuple(map(self.categories.title, self.names))

    def levels(self, variable: int) -> Levels:
        """The labels of a variable's values. Most have none."""
        own = self.variables[variable]
        return Levels(own.labels, 0) if own.labels else self.categories.values(own.name)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(self.graph.parameters.values())

    @property
    def is_table(self) -> bool:
        return all(variable.labels for variable in self.variables)

    @property
    def observed_labels(self) -> dict[str, str]:
        return {v.name: v.labels[self.evidence[v.name]] for v in self.labelled if v.name in self.evidence}

    def evidence_in_words(self, most: int) -> str:
        return listing((f"{name} = {label}" for name, label in self.observed_labels.items()), most)

    @cached_property
    def joint(self) -> Joint | None:
        return joint_of(self.graph)

    def index(self, name: str) -> int:
        if name not in self._indices:
            raise InputError(
                f"There is no variable '{name}'.{suggestion(name, self.names[:2000])} The variables are "
                f"{listing(self.names)}."
            )
        return self._indices[name]

    def parse(self, name: str, text: str) -> float:
        """A node's value as a user types it, which may be a label."""
        declared = {variable.name: variable for variable in (*self.graph.declarations, *self.labelled)}
        return declared.get(name, Variable(name, _REAL)).parse(text)

    def bind(self, settings: Mapping[str, float] | None = None) -> dict[str, float]:
        """The value of every parameter. Refuses one outside its range."""
        return bound(self.parameters, settings or {})

    def with_constants(self, settings: Mapping[str, float]) -> Model:
        """Those that are not named are as the text and the data give them."""
        if not self.reread or self.defaults | dict(settings) == self.constant_values:
            return self
        return replace(self.reread(settings), monitor=self.monitor)

    @property
    def defaults(self) -> dict[str, float]:
        return {p.name: p.default for p in (*self.parameters, *self.constants)}

    @property
    def constant_values(self) -> dict[str, float]:
        return {c.name: self.changed.get(c.name, c.default) for c in self.constants}
