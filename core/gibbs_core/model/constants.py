"""Numbers that are built into a model's graph, and that a user may change by having the model read again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError, listing, suggestion
from gibbs_core.model.variables import Parameter


@dataclass(frozen=True)
class Constant(Parameter):
    """Its `place` is where it is typed in the text, if it is. One that decides the model's shape never `slides`."""

    about: str = ""
    slides: bool = True


def bound(parameters: Sequence[Parameter], settings: Mapping[str, float]) -> dict[str, float]:
    """The value of each. Refuses one outside its range."""
    values = {p.name: p.default for p in parameters}
    for name, value in settings.items():
        if name not in values:
            known = f"The parameters are {listing(values, 30)}." if values else "This model has none."
            raise InputError(f"There is no parameter '{name}'.{suggestion(name, values)} {known}")
        values[name] = value
    for p in parameters:
        as_typed = isinstance(p, Constant) and p.name not in settings  # the model's own checks speak for it
        if not as_typed and not p.domain.holds(values[p.name], values):
            raise InputError(
                f"{p.name} = {figure(values[p.name], 10)} is not allowed: it must be {p.domain.in_words(values)}.",
                None if p.name in settings else p.place,
            )
    return values
