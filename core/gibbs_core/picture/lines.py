"""The model's mean as a function of one covariate, with the others held still."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.picture.covariates import Covariate, Function, follows
from gibbs_core.picture.observed import Formula, Part
from gibbs_core.picture.reading import Reading, alike
from gibbs_core.picture.scene import evenly, span, stretched
from gibbs_core.picture.structure import Structure

MOST_LINES = 40
MOST_POINTS = 1_200  # along all the lines
_POINTS = 160  # along one

Functions = dict[str, Function | None]  # each column along x. None for one that only the data's own rows have


@dataclass(frozen=True, eq=False)
class Line:
    """The mean along `x`, as these `rows` of a part have it once some columns and the label have other values."""

    part: Part
    rows: Array
    x: Array
    functions: Functions
    labels: dict[str, float]
    data: Array  # the data that it is the mean of
    words: str
    hue: int

    @property
    def values(self) -> dict[str, Array]:
        moved = {name: function(self.x) for name, function in self.functions.items() if function}
        return moved | {name: np.full(len(self.x), value) for name, value in self.labels.items()}


class Lines:
    """One for each group and label. There are none unless every datum's mean lies on a line that can be drawn.

    A two-valued covariate makes groups too, if nothing else does. The rest are `held` at their means.
    """

    def __init__(self, structure: Structure, x: Covariate) -> None:
        self._structure, self._x, label = structure, x, structure.label
        others = [c for c in structure.used if not c.follows(x)]
        self._split = [c for c in others if len(c.distinct) == 2][: 0 if structure.groupings or label else 2]
        self.held = {c: c.typical for c in others if c not in self._split}
        self.groups = 0  # in the data, of which only some may have a line
        self.lines: list[Line] = []
        groups = self._groups()
        cases = list(zip(label.values, label.words, strict=True)) if label else [(np.nan, "")]
        for part, rows, functions in groups:
            count, data = int(np.clip(MOST_POINTS // (len(groups) * len(cases)), 16, _POINTS)), part.rows[rows]
            if all(functions.values()):
                along = np.linspace(*span(x.values if len(groups) == 1 else x.values[data]), count)
                chosen = np.full(count, rows[0])
            else:
                chosen = stretched(rows[np.unique(x.values[data], return_index=True)[1]], count)
                along = x.values[part.rows[chosen]]
            names = _group_names([*structure.groupings, *self._split], data[0])
            symbols = structure.label_symbols(part)
            for k, (value, case) in enumerate(cases if symbols else cases[:1]):
                words, hue = ", ".join(filter(None, [*names, case])), k if label else len(self.lines)
                self.lines.append(Line(part, chosen, along, functions, dict.fromkeys(symbols, value), data, words, hue))

    @property
    def smooth(self) -> bool:
        """Whether the mean is known between the data's own values of x."""
        return all(all(line.functions.values()) for line in self.lines)

    def extended(self) -> list[Line]:
        """Each over the whole of x, if that can be done."""
        if not self.smooth or not all(line.functions and not line.labels for line in self.lines):
            return []
        return [replace(line, x=np.linspace(*span(self._x.values), len(line.x))) for line in self.lines]

    def _groups(self) -> list[tuple[Part, Array, Functions]]:
        structure, x = self._structure, self._x
        parts = [part for part in structure.means if np.isfinite(structure.observed.values[part.rows]).any()]
        groups: list[tuple[Part, Array, Functions]] = []
        for part in parts or list(structure.means)[:1]:
            functions = self._functions(part)
            rows = np.flatnonzero(np.isfinite([c.values[part.rows] for c in (x, *self._split)]).all(axis=0))
            if functions is None or not (len(rows) or groups):
                return []
            if len(rows):
                keys = (*structure.effects[part].values(), *(c.values[part.rows] for c in self._split))
                first, sets = alike((key[rows] for key in keys), len(rows))
                # Groups that mostly have one value of x each would make no lines.
                if not groups and len(alike([sets, x.values[part.rows][rows]], len(rows))[0]) < 2 * len(first):
                    return []
                groups += [(part, rows[sets == k], functions) for k in evenly(len(first), MOST_LINES)]
                self.groups += len(first)
        return groups

    def _functions(self, part: Part) -> Functions | None:
        """None if some column, such as an interaction, can neither be held nor follow x."""
        functions: Functions = {}
        for name, tie in self._structure.ties[part].items():
            first = tie.covariates[0]
            if tie.function and first not in self._split and (inner := self._along(first)):
                functions[name] = _composed(tie.function, inner)
            elif any(c in self.held for c in tie.covariates):
                return None
            elif not all(c in self._split for c in tie.covariates):
                functions[name] = None
        return functions

    def _along(self, covariate: Covariate) -> Function | None:
        if covariate in self.held:
            return lambda x: np.full(len(x), self.held[covariate])
        return np.positive if covariate is self._x else follows(covariate.values, self._x.values)


def _composed(outer: Function, inner: Function) -> Function:
    return lambda x: outer(inner(x))


def read_along(lines: list[Line], formula: Formula) -> Reading:
    """Line after line."""
    places = np.arange(len(lines) * len(lines[0].x)).reshape(len(lines), -1)
    reading = Reading(places.size)
    for part in dict.fromkeys(line.part for line in lines):
        own = [k for k, line in enumerate(lines) if line.part is part]
        values = [lines[k].values for k in own]
        held = {name: np.concatenate([each[name] for each in values]) for name in values[0]}
        if e := formula(part):
            reading.put(places[own].ravel(), e, part.columns, np.concatenate([lines[k].rows for k in own]), held)
    return reading


def _group_names(covariates: list[Covariate], datum: int) -> list[str]:
    """Among several labels, each speaks for itself. A number, or a yes or no, needs its covariate's name."""
    alone = len(covariates) == 1 and len(covariates[0].levels.labels) > 2
    return [c.show(c.values[datum]) if alone else f"{c.name} = {c.show(c.values[datum])}" for c in covariates]
