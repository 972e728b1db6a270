"""From a model's source to its target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from core.errors import InputError
from core.graph.model import GraphModel
from core.read.models import Source
from core.target.graph import GraphTarget
from core.target.target import Target


def open_target(source: Source, parameters: Mapping[str, float] | None = None, monitor: Sequence[str] = ()) -> Target:
    """`monitor` names the nodes of a BUGS model to record. A density's variables are always all recorded."""
    model = source.read()
    if not isinstance(model, GraphModel):
        return Target(model, parameters)
    try:
        return GraphTarget(model, parameters, monitor)
    except InputError as error:
        raise error.within(source.name if error.place else "") from None
