"""Choosing nodes by name, to record them or to start them."""

from __future__ import annotations

import re

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.cells import DERIVED, UNDEFINED, UNKNOWN, extents
from gibbs_core.model.graph import Graph
from gibbs_core.model.lattices import is_large, summaries

TOP_LEVEL = 100  # the most elements that an array may have and still be recorded when memory is short
MOST_LABELS = 20_000


def unknown_arrays(graph: Graph) -> dict[str, Array]:
    """The unobserved nodes on the left of a '~', by array. Small arrays come first."""
    found = {}
    for name in dict.fromkeys(statement.name for statement in graph.statements if statement.random):
        addresses = graph.cells.arrays[name].addresses
        if (unknown := addresses[graph.drawn[addresses] & np.isin(graph.kind[addresses], (UNKNOWN, DERIVED))]).size:
            found[name] = unknown
    return dict(sorted(found.items(), key=lambda item: (len(item[1]) > 8, graph.level[item[1]].min())))


def usual_names(graph: Graph) -> list[str]:
    """What a run records unless told otherwise: every unknown, but for a large lattice, after a lattice's summaries."""
    large = {array.name for array in graph.lattices if is_large(array)}
    names = [*(summaries(graph.cells) if graph.lattices else ()), *unknown_arrays(graph)]
    return [name for name in names if name not in large]


def labelled_unknowns(graph: Graph) -> dict[str, int]:
    """The same nodes one by one, with their addresses."""
    found: dict[str, int] = {}
    for name, addresses in unknown_arrays(graph).items():
        found.update(zip(graph.cells.arrays[name].labels(addresses), addresses.tolist(), strict=True))
    return found


def derived_arrays(graph: Graph) -> list[str]:
    """Those that can be recorded, though they are not by default."""
    unknown = unknown_arrays(graph)
    return [
        name
        for name, array in graph.cells.arrays.items()
        if name not in unknown and (graph.kind[array.addresses] == DERIVED).any()
    ]


def top_level(graph: Graph) -> list[str]:
    """The small arrays, or else the first rows of a matrix of shares, or else one node."""
    arrays = unknown_arrays(graph)
    if small := [name for name, addresses in arrays.items() if len(addresses) <= TOP_LEVEL]:
        return small
    for name in (vector.statement.name for vector in graph.vectors if vector.law == "ddirch"):
        if name in arrays and len(shape := graph.cells.arrays[name].shape) == 2 and shape[1] <= TOP_LEVEL:
            return [f"{name}[1:{TOP_LEVEL // shape[1]},]"]
    return [graph.cells.label(next(iter(arrays.values()))[0])]


def many_labels(graph: Graph) -> list[str]:
    """The large arrays of unknown categories, such as the topic of every word."""
    labels = {plate.statement.name for plate in graph.random if plate.law == "dcat"}
    return [name for name, at in unknown_arrays(graph).items() if name in labels and len(at) > MOST_LABELS]


def addresses_named(graph: Graph, text: str) -> Array:
    """`theta`, `theta[2]`, `W[1,]` or `theta[2:4]`.

    Elements that nothing defines are left out, and so are those of `y` that were observed.
    """
    if (array := graph.cells.arrays.get(text)) and graph.variable_at(array.base):  # a table's names are free text
        return array.addresses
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
            raise InputError(f"There is no node '{text}': {array.name} {extents(shape)}.")
        addresses = addresses[tuple(slice(span[0] - 1, span[-1]) for span in spans)]
    elif (unobserved := addresses[~graph.observed[addresses]]).size:
        addresses = unobserved
    if not (defined := addresses[graph.kind[addresses] != UNDEFINED]).size:
        raise InputError(f"The model never defines '{text}'.")
    return defined
