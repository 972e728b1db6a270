"""From a model's source to its target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gibbs_core.errors import InputError
from gibbs_core.model.guesses import Conditionals
from gibbs_core.read.models import Source
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.target import Target


def open_target(source: Source, parameters: Mapping[str, float] | None = None, monitor: Sequence[str] = ()) -> Target:
    """`monitor` names the nodes to record, if not every unknown."""
    try:
        if isinstance(model := source.read(parameters), Conditionals):
            return TypedTarget(model, parameters).recording(tuple(monitor))
        return Target(model, parameters, lenient=source.is_pinned).recording(tuple(monitor))
    except InputError as error:
        raise error.within(source.name if error.place else "") from None
