"""Format 1 kept its states by address, in an order that is worked out here from the model's text."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.read.bugs.grammar import read_script
from gibbs_core.read.models import Source
from gibbs_core.run.saved import Rows, SavedRun
from gibbs_core.run.settings import Settings

_REBUILT = ("ddirch", "ddirich", "dwish", "dmulti")  # from hidden scalars or not, as its sampler chose


def converted_run(run: dict[str, Any], values: Array, states: Array, source: Source, settings: Settings) -> SavedRun:
    """The run stands at its last stored row."""
    variables, first_row, reached = (
        tuple(map(str, run["variables"])),
        int(run["first_row"]),
        int(run["checkpoints"][-1]),
    )
    sweeps, last = Rows(first_row, settings.thin).latest(reached), dict(zip(variables, values[:, :, -1], strict=True))
    if settings.monitor and sweeps == reached:
        with suppress(InputError):  # it is for the caller to report a model that cannot be read
            found = dict(zip(_first_unknowns(source), states[-1].T, strict=False))
            if all(np.array_equal(found[name], last[name]) for name in found.keys() & last.keys()):
                last |= found
    return SavedRun(
        variables, first_row, sweeps, float(run["seconds"]), values, tuple(last), np.array(list(last.values()))
    )


def converted_view(view: dict[str, Any], run: SavedRun | None, settings: Settings) -> dict[str, Any]:
    """The playhead counted updates, of which a sweep may now have more. One at the end must stay there."""
    steps = view.get("playhead")
    if run and run.sweeps >= settings.sweeps and isinstance(steps, int) and steps and steps % settings.sweeps == 0:
        return view | {"playhead": 10**30}
    return view


def _first_unknowns(source: Source) -> Iterator[str]:
    """As far as their order is certain: arrays in the data, and then the rest as the text defines them.

    An array whose size did not follow from the data alone was put off until later.
    """
    if source.kind != "bugs":
        return
    script, graph = read_script(source.text), source.read().graph
    data, unknown = dict.fromkeys(name for file in source.data for name in file.shapes), unknown_arrays(graph)
    declared = {term.value: term for term in script.declared}
    for name in dict.fromkeys([*data, *declared, *(statement.name for statement in script.statements)]):
        if name not in unknown:
            continue
        for s in (s for s in script.statements if s.name == name):
            sizes = [*s.target.args, *(span for _, span in s.loops), *(declared[name].args if name in declared else ())]
            plain = all(term.op != "all" and term.names <= {*data, *dict(s.loops)} for term in sizes)
            plain = plain and bool(s.target.args or not graph.cells.arrays[name].shape)
            if s.value.value in (*_REBUILT, "dinterval") or not (plain or name in data):
                return
        yield from graph.cells.arrays[name].labels(unknown[name])
