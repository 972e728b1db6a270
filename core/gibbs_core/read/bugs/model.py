"""From BUGS text and its files to a model."""

from __future__ import annotations

from collections.abc import Sequence, Set

from gibbs_core.errors import listing
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import GraphModel, unknown_arrays
from gibbs_core.model.statements import Statement
from gibbs_core.read.bugs.assemble import assemble
from gibbs_core.read.bugs.grammar import read_script
from gibbs_core.read.data import DataFile, merge


def read_bugs(text: str, model_name: str, data: Sequence[DataFile], inits: Sequence[DataFile]) -> Model:
    script, arrays = read_script(text), merge(data)

    def build(split: Set[Statement]) -> Graph:
        return Graph(assemble(script, arrays, split))

    graph = build(frozenset())
    notes = [f"{file.name}: {note}" for file in (*data, *inits) for note in file.notes]
    for files, used in ((data, graph.cells.arrays), (inits, unknown_arrays(graph))):
        spare = dict.fromkeys(name for file in files for name in file.arrays if name not in used)
        what = (
            "data holds {}, which the model does not use"
            if files is data
            else "inits hold {}, which the model does not draw"
        )
        notes += [f"The {what.format(listing(spare))}."] * bool(spare)
    alike = [
        (name, own)
        for file in data
        for name in file.arrays
        for own in unknown_arrays(graph)
        if name != own and name.casefold() == own.casefold() and name not in graph.cells.arrays
    ]
    notes += [f"{own} has no data, so it is sampled. Is '{name}' in the data meant for it?" for name, own in alike]
    notes += ["Nothing is observed, so this samples the prior."] * bool(data and not graph.observed.any())
    return GraphModel.of(model_name, text, graph, (), tuple(file.arrays for file in inits), tuple(notes), build)
