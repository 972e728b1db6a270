"""A joint distribution given as a table."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ZERO, Expr, add, call, number, symbol
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError
from gibbs_core.model.model import Domain, Factor, Model, Variable, parse_number

# No variable can have this name, because names are stripped of spaces.
LOG_CELLS = "  log cells"


@dataclass(frozen=True, eq=False)
class Table:
    """`weights` has one axis for each name. They need not add up to 1."""

    names: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    weights: Array

    def model(self, name: str, text: str = "") -> Model:
        """The table as a joint with a single factor. It starts in its first cell that can occur."""
        shape = self.weights.shape
        first = np.unravel_index(np.argmax(self.weights > 0), shape)
        variables = tuple(
            Variable(name, Domain(ZERO, number(len(labels) - 1), True, (True, True)), number(int(i)), labels)
            for name, labels, i in zip(self.names, self.labels, first, strict=True)
        )
        position = add(*(symbol(name) * math.prod(shape[k + 1 :]) for k, name in enumerate(self.names)))
        log = Expr("cell", (position,), LOG_CELLS)
        with np.errstate(divide="ignore"):
            cells = np.log(self.weights).ravel()
        arrays, definitions = {LOG_CELLS: cells}, {}
        for variable in variables:  # labels that are all numbers can be used as numbers in an estimate
            with suppress(InputError):
                arrays[f" {variable.name}"] = np.array([parse_number(label, "") for label in variable.labels])
                definitions[variable.name] = Expr("cell", (symbol(variable.name),), f" {variable.name}")
        total = float(self.weights.sum())
        doubtful = self.weights.max() < 1 and abs(total - 1) > 0.015
        notes = (f"The cells add up to {figure(total)}, not 1. They are rescaled, as weights would be.",) * bool(
            doubtful
        )
        return Model(
            name,
            variables,
            (Factor(call("exp", log), log),),
            arrays=arrays,
            definitions=definitions,
            text=text,
            notes=notes,
        )
