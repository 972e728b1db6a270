"""From a model's source to its target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gibbs_core.errors import InputError
from gibbs_core.model.recorded import GraphModel
from gibbs_core.read.models import Source
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target


def open_target(source: Source, parameters: Mapping[str, float] | None = None, monitor: Sequence[str] = ()) -> Target:
    """`monitor` names the nodes of a BUGS model to record. A density's variables are always all recorded."""
    model = source.read()
    if not isinstance(model, GraphModel):
        return Target(model, parameters)
    try:
        return GraphTarget(model, parameters, monitor)
    except InputError as error:
        raise error.within(source.name if error.place else "") from None
