"""A graphical model as the rest of the engine sees it: its variables are the nodes that are recorded."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.cells import DERIVED, UNDEFINED, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Domain, Model, Variable
from gibbs_core.model.statements import Statement

_REAL, _COUNT = Domain(), Domain(integer=True, closed=(True, True))
TOP_LEVEL = 100  # the most elements that an array may have and still be recorded when memory is short


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphModel(Model):
    """`inits` has a set of starting values for each chain, or one for all."""

    graph: Graph
    recorded: Array
    inits: tuple[Mapping[str, Array], ...] = ()
    rebuilt: Callable[[Set[Statement]], Graph]  # with these multivariate statements built from independent scalars

    is_density = False

    @classmethod
    def of(
        cls,
        name: str,
        text: str,
        graph: Graph,
        monitor: Sequence[str],
        inits: tuple[Mapping[str, Array], ...],
        notes: tuple[str, ...],
        rebuilt: Callable[[Set[Statement]], Graph],
    ) -> GraphModel:
        """By default every unknown is recorded, the top of the graph first."""
        wanted = [addresses_named(graph, name) for name in monitor] or list(unknown_arrays(graph).values())
        joined = np.concatenate(wanted)
        recorded = joined[np.sort(np.unique(joined, return_index=True)[1])]
        labels = [
            label
            for part in np.split(recorded, _array_changes(graph, recorded))
            for label in graph.cells.array_at(part[0]).labels(part)
        ]
        variables = tuple(
            Variable(label, _COUNT if whole else _REAL)
            for label, whole in zip(labels, graph.ranges.integer[recorded].tolist(), strict=True)
        )
        return cls(
            name, variables, (), text=text, graph=graph, recorded=recorded, inits=inits, notes=notes, rebuilt=rebuilt
        )

    @cached_property
    def arrays_recorded(self) -> dict[str, list[int]]:
        """The variables of each array."""
        found: dict[str, list[int]] = {}
        for i, name in enumerate(self.names):
            found.setdefault(name.partition("[")[0], []).append(i)
        return found


def _array_changes(graph: Graph, addresses: Array) -> Array:
    bases = np.sort([array.base for array in graph.cells.arrays.values()])
    return np.flatnonzero(np.diff(np.searchsorted(bases, addresses, side="right"))) + 1


def unknown_arrays(graph: Graph) -> dict[str, Array]:
    """The unobserved nodes on the left of a '~', by array. Small arrays come first."""
    found = {}
    for name in dict.fromkeys(statement.name for statement in graph.statements if statement.random):
        addresses = graph.cells.arrays[name].addresses
        if (unknown := addresses[graph.drawn[addresses] & np.isin(graph.kind[addresses], (UNKNOWN, DERIVED))]).size:
            found[name] = unknown
    return dict(sorted(found.items(), key=lambda item: (len(item[1]) > 8, graph.level[item[1]].min())))


def derived_arrays(graph: Graph) -> list[str]:
    """Those that can be recorded, though they are not by default."""
    unknown = unknown_arrays(graph)
    return [
        name
        for name, array in graph.cells.arrays.items()
        if name not in unknown and (graph.kind[array.addresses] == DERIVED).any()
    ]


def top_level(graph: Graph) -> list[str]:
    arrays = unknown_arrays(graph)
    return [name for name, addresses in arrays.items() if len(addresses) <= TOP_LEVEL] or [
        graph.cells.label(next(iter(arrays.values()))[0])
    ]


def addresses_named(graph: Graph, text: str) -> Array:
    """`theta`, `theta[2]`, `W[1,]` or `theta[2:4]`.

    Elements that nothing defines are left out, and so are those of `y` that were observed.
    """
    found = re.fullmatch(r"([^\[\]]+)(?:\[([\d:,]*)\])?", re.sub(r"\s", "", text))
    array = found and graph.cells.arrays.get(found[1])
    if not found or not array:
        raise InputError(f"There is no node '{text}'.{suggestion(text.partition('[')[0], graph.cells.arrays)}")
    shape = array.shape or (1,)
    addresses = array.addresses.reshape(shape)
    if found[2]:
        spans = [
            [int(end[:18]) for end in index.split(":") if end] or [1, extent]
            for index, extent in zip(found[2].split(","), shape, strict=False)
        ]
        if found[2].count(",") + 1 != len(shape) or any(
            not 1 <= span[0] <= span[-1] <= extent for span, extent in zip(spans, shape, strict=True)
        ):
            raise InputError(f"There is no node '{text}': {array.name} is {' × '.join(map(str, shape))}.")
        addresses = addresses[tuple(slice(span[0] - 1, span[-1]) for span in spans)]
    elif (unobserved := addresses[~graph.observed[addresses]]).size:
        addresses = unobserved
    if not (defined := addresses[graph.kind[addresses] != UNDEFINED]).size:
        raise InputError(f"The model never defines '{text}'.")
    return defined
