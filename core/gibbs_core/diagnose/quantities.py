"""What gets a row in the summary: variables, each label of a labelled one, and the user's own estimates."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr, call, number, symbol
from gibbs_core.errors import InputError
from gibbs_core.exact.answer import Exact
from gibbs_core.model.model import Model
from gibbs_core.read.expression import read_formula
from gibbs_core.target.target import Target


@dataclass(frozen=True)
class Quantity:
    """`variable` is None for an estimate. `label` is the number of the label whose share this is."""

    name: str
    f: Expr
    variable: int | None = None
    label: int | None = None

    def draws(self, target: Target, kept: Array) -> Array:
        """From `kept`, which is shaped (variable, chain, draw)."""
        if self.variable is not None and self.label is None:
            return np.asarray(kept[self.variable])
        values = target.values | {
            name: kept[target.model.index(name)] for name in self.f.names if name not in target.values
        }
        return np.broadcast_to(evaluate(self.f, values), kept.shape[1:])

    def exact_mean(self, exact: Exact) -> float | None:
        if self.variable is None:
            return exact.expectation(self.f)
        marginal = exact.marginal(self.variable)
        if marginal is None or self.label is None:
            return marginal and marginal.mean
        return float(np.diff(marginal.cumulative, prepend=0)[self.label])


def quantities(model: Model, estimates: Iterable[str] = ()) -> list[Quantity]:
    found = []
    for i, variable in enumerate(model.variables):
        v = symbol(variable.name)
        shares = [
            Quantity(f"{variable.name}[{label}]", call("==", v, number(k)), i, k)
            for k, label in enumerate(variable.labels)
        ]
        found += shares or [Quantity(variable.name, v, i)]
    taken = {quantity.name for quantity in found}
    return found + [estimate(model, text) for text in dict.fromkeys(estimates) if text not in taken]


def estimate(model: Model, text: str) -> Quantity:
    try:
        return Quantity(text, read_formula(text, model))
    except InputError as error:
        raise error.within(f"The estimate '{text[:60]}'") from None
