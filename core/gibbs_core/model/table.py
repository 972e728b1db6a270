"""A joint distribution given as a table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array, Lookup
from gibbs_core.algebra.expr import Expr, add, call, number, symbol
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError, listing
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Model
from gibbs_core.model.plates import exactly
from gibbs_core.model.undirected import undirected_graph
from gibbs_core.model.variables import Factor, Variable, labelled_variable, parse_number, states_observed


@dataclass(frozen=True, eq=False)
class Table:
    """`weights` has one axis for each name. They need not add up to 1."""

    names: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    weights: Array

    def model(self, name: str, text: str = "", evidence: Iterable[tuple[str, str]] = ()) -> Model:
        """The cells that agree with the evidence, as a joint over the other variables."""
        labelled = tuple(map(labelled_variable, self.names, self.labels))
        seen = states_observed(labelled, evidence)
        free = [variable for variable in labelled if variable.name not in seen]
        weights = self.weights[tuple(seen.get(name, slice(None)) for name in self.names)]
        if not weights.any():
            where = listing(f"{v.name} = {v.labels[seen[v.name]]}" for v in labelled if v.name in seen)
            raise InputError(f"The evidence is impossible: every cell with {where} is zero.")
        rest = Table(tuple(v.name for v in free), tuple(v.labels for v in free), weights)
        total = float(self.weights.sum())
        doubtful = self.weights.max() < 1 and abs(total - 1) > 0.015
        note = f"The cells add up to {figure(total)}, not 1. They are rescaled, as weights would be."
        notes = [note] if doubtful else []
        if (
            self.names[1:] == ("column",) and self.names[0] != "row"
        ):  # its corner heads a column, as a data sheet's does
            notes.append(
                f"{name} is read as a table of joint weights. If its rows are observations, give it to a model as data."
            )
        return Model(
            name,
            text,
            rest.graph(seen),
            definitions=as_numbers(labelled, seen),
            notes=tuple(notes),
            audit=rest.audit,
            labelled=labelled,
            evidence=seen,
        )

    def graph(self, seen: Mapping[str, int]) -> Graph:
        """It has a single factor, and starts in its first cell that can occur."""
        shape = self.weights.shape
        first = np.unravel_index(np.argmax(self.weights > 0), shape)
        variables = [
            replace(labelled_variable(name, labels), start=number(int(i)))
            for name, labels, i in zip(self.names, self.labels, first, strict=True)
        ]
        position = add(*(symbol(name) * math.prod(shape[k + 1 :]) for k, name in enumerate(self.names)))
        with np.errstate(divide="ignore"):
            log = Expr("cell", (position,), Lookup(np.log(self.weights).ravel()))
        return undirected_graph(variables, [Factor(call("exp", log), log)], seen)

    def audit(self, state: Mapping[str, Array], _: Mapping[str, float]) -> str | None:
        cell = tuple(int(state[name]) for name in self.names)
        where = (f"{name} = {labels[k]}" for name, labels, k in zip(self.names, self.labels, cell, strict=True))
        return None if self.weights[cell] else f"the cell {', '.join(where)} is zero"


def as_numbers(variables: Iterable[Variable], seen: Mapping[str, int]) -> dict[str, Expr]:
    """Labels that are all numbers can be used as numbers in an estimate."""
    definitions = {}
    for v in variables:
        with suppress(InputError):
            numbers = np.array([parse_number(label, "") for label in v.labels])
            varying = Expr("cell", (symbol(v.name),), Lookup(numbers))
            definitions[v.name] = exactly(numbers[seen[v.name]]) if v.name in seen else varying
    return definitions
