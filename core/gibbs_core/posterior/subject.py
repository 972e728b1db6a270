"""A quantity whose posterior can be shown: a variable, a derived node, or an estimate."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.expr import symbol
from gibbs_core.diagnose.quantities import Quantity, estimate
from gibbs_core.errors import InputError
from gibbs_core.model.categories import Levels
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import addresses_named
from gibbs_core.posterior.sample import EVERYWHERE, Range
from gibbs_core.read.labels import coded
from gibbs_core.target.target import Target

_MOST_DERIVED = 20_000  # that are listed of one array. The others can still be typed
_OUTCOMES = Levels(("false", "true"), 0)


@dataclass(frozen=True)
class Subject:
    """`address` is None for an estimate. `support` and `integer` are as in Sample."""

    model: Model
    quantity: Quantity
    title: str
    address: int | None = None
    levels: Levels = field(default_factory=Levels)
    support: Range = EVERYWHERE
    integer: bool | None = None

    def takes(self, value: float) -> bool:
        """False in a gap among listed values, as at 0 for {-1, 1}."""
        declared = self.model.graph.declared.get(self.address) if self.address is not None else None
        return not (declared and declared.domain.values) or round(value) in declared.domain.values


def subject_named(target: Target, name: str) -> Subject:
    """Raises InputError if the stored draws cannot give it."""
    model, graph = target.model, target.model.graph
    plain = coded(name, model)
    address = _address(model, plain if plain == name else plain.replace(" ", ""))
    if address is None:
        quantity = estimate(model, name)
        return Subject(model, quantity, name, levels=_OUTCOMES if quantity.is_event else Levels())
    found = np.flatnonzero(model.recorded == address).tolist()
    quantity = Quantity(name, symbol(model.names[found[0]]), found[0]) if found else estimate(model, name)
    levels = model.levels(found[0]) if found else model.categories.values(name)
    support = float(graph.ranges.low[address]), float(graph.ranges.high[address])
    if declared := graph.declared.get(address):
        support = declared.domain.ends(target.values)
    integer = True if graph.ranges.integer[address] else False if graph.kind[address] == UNKNOWN else None
    return Subject(model, quantity, model.categories.title(name), address, levels, support, integer)


def choices(model: Model) -> dict[str, str]:
    """The name of each variable, and then of each derived node that is not one, by its title."""
    graph, names = model.graph, list(model.names)
    offered = graph.kind == DERIVED
    offered[model.recorded] = False
    for array in sorted(graph.cells.arrays.values(), key=lambda array: len(array.addresses) > 1):
        names += array.labels(array.addresses[offered[array.addresses]][:_MOST_DERIVED])
    return dict(zip((*model.titles, *map(model.categories.title, names[len(model.names) :])), names, strict=True))


def _address(model: Model, name: str) -> int | None:
    with suppress(InputError):
        return int(model.recorded[model.index(name)])
    with suppress(InputError):
        if len(found := addresses_named(model.graph, name)) == 1:
            return int(found[0])
    return None
