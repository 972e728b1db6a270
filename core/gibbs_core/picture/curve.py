"""Points against a covariate or in order, under the model's own mean."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import listing
from gibbs_core.picture.covariates import Covariate, Function, follows
from gibbs_core.picture.observed import Part
from gibbs_core.picture.picture import Moment, Picture, Points, bands, value_scale
from gibbs_core.picture.reading import Reading, alike, varying
from gibbs_core.picture.scene import Mark, Scale, at, evenly, span
from gibbs_core.picture.structure import Structure

_MOST_COLOURED = 6
_MOST_CURVES = 40
_POINTS, _MOST_POINTS = 160, 1_200  # along one curve, and along all of them
_MOST_FITTED = 300


@dataclass(frozen=True, eq=False)
class Line:
    """The mean along `x`, as these `rows` of a part have it once the `held` symbols are given other values."""

    part: Part
    rows: Array
    x: Array
    held: dict[str, Array]
    data: Array  # the data that it is the mean of
    words: str = ""
    hue: int = 0


class Curve(Picture):
    """Where the mean is no function of the covariate, it shows each datum's own mean instead."""

    title = "Points and mean"

    @staticmethod
    def options(structure: Structure) -> list[str]:
        if structure.observed.lattice:
            return []
        measured = [c for c in structure.used if len(c.distinct) > 2 and c.array != structure.observed.name]
        best = [structure.time] if structure.time else measured
        return list(dict.fromkeys([*(covariate.name for covariate in best), *structure.against]))

    def __init__(self, structure: Structure, against: str) -> None:
        super().__init__(structure, against)
        observed, x = self.observed, structure.against[against]
        y, self.centre, self.held = observed.values / structure.sizes, observed.law.centre, ""
        ticks = {float(value): x.show(value) for value in x.distinct} if x.levels.labels else None
        self.x, self.y = Scale(x.name, *span(x.values), x.integer, ticks), value_scale(structure, y)
        self._extended: list[Line] = []  # over the whole of x, where that can be done
        self.lines, hues = self._curves(x), None
        self.joined, self.spread = True, list[Reading]()
        self.average: Reading | None = None
        self.coloured = 1 < len(self.lines) <= _MOST_COLOURED and all(line.words for line in self.lines)
        if self.lines:
            self.along = np.array([line.x for line in self.lines])
            means = [structure.means[line.part] for line in self.lines]
            self.mean = self._along_lines(self.lines, means)
            if len(self.lines) > _MOST_COLOURED and self._extended and not structure.label:
                self.common, self.average = self._extended[0].x, self._along_lines(self._extended, means)
            if len(self.lines) == 1 and (middle := self._steady_middle(self.lines[0].part)):
                self.spread = [self._along_lines(self.lines, [end]) for end in middle]
        else:
            self._fit_each(x)
        if self.coloured and not structure.label:
            hues = np.full(observed.size, -1)
            for k, line in enumerate(self.lines):
                hues[line.data] = k
        across = np.full(observed.size, -1) if x.addresses is None else x.addresses
        sources = at(np.where(structure.graph.drawn[across] & (across >= 0), across, -1), observed.addresses)
        self.points = Points(self, at(x.values, y), sources, 1, structure.sizes, hues)
        self.line_of = np.full(observed.size, -1)
        for k, line in enumerate(self.lines):
            self.line_of[line.data] = k

    def banded(self, states: Array) -> Array:
        if self.average:
            return np.asarray(self.average(states).reshape(*self.along.shape, -1).mean(axis=0))
        return self.mean(states) if len(self.along) <= _MOST_COLOURED else super().banded(states)

    def averaged(self, states: Array) -> Array:
        return self.points.shares(states)

    def marks(self, moment: Moment) -> list[Mark]:
        marks, states, words = [], moment.states, f"this draw's {self.centre}{self.held}"
        if not self.along.size:
            return self.points.marks(moment)
        if not self.joined:
            band = moment.intervals(self.along[0])
            marks.append(Mark("band", f"95% interval for each {self.centre}", "intervals", "kept", band))
        elif len(self.along) <= _MOST_COLOURED:
            hues = np.array([line.hue for line in self.lines]) if self.coloured else None
            marks += bands(moment, self.along, slice(None), f"95% band for the {self.centre}", hues)
            marks = marks[:1] if self.coloured else marks
        elif self.average:
            marks += bands(moment, self.common[None], slice(None), "95% band for the groups' average")[:1]
        if states is None:
            return marks + self.points.marks(moment)
        if self.spread:
            before, after = np.concatenate([self._placed(end, states) for end in self.spread], axis=1)
            spread = Mark("spread", "its 95% range for data", "dotted", "current", after, before)
            # Dashes would be lost among the jags of a line through time.
            marks.append(
                spread if self.lines else replace(spread, form="band", points=after[None], before=before[None])
            )
        before, after = self._placed(self.mean, states)
        if self.coloured:
            marks.append(Mark("mean", words, "lines", "data"))
            marks += [
                Mark("mean", "" if self.structure.label else line.words, "lines", line.hue, after[[k]], before[[k]])
                for k, line in enumerate(self.lines)
            ]
        else:
            marks.append(Mark("mean", words, "lines" if self.joined else "dashes", "current", after, before))
            if len(after) > _MOST_COLOURED and len(
                lit := np.setdiff1d(self.line_of[self.points.lit(moment.moved)], -1)
            ):
                marks.append(Mark("mean", "", "lines", "current", after[lit[:1]], before[lit[:1]]))
        return marks + self.points.marks(moment)

    def _placed(self, reading: Reading, states: Array) -> Array:
        return at(self.along, reading(states).T.reshape(-1, *self.along.shape))

    def _along_lines(self, lines: list[Line], exprs: list[Expr]) -> Reading:
        reading, places = Reading(self.along.size), np.arange(self.along.size).reshape(self.along.shape)
        for part, e in dict.fromkeys(zip((line.part for line in lines), exprs, strict=True)):
            own = [k for k, line in enumerate(lines) if line.part is part]
            held = {name: np.concatenate([lines[k].held[name] for k in own]) for name in lines[own[0]].held}
            reading.put(places[own].ravel(), e, part.columns, np.concatenate([lines[k].rows for k in own]), held)
        return self.use(reading)

    def _steady_middle(self, part: Part) -> tuple[Expr, Expr] | None:
        """Only if the spread differs between data by nothing that the curve leaves unsaid."""
        middle, mean = part.law.middle, self.structure.means[part]
        return middle if middle and varying(part.columns, middle).keys() <= mean.names else None

    def _curves(self, x: Covariate) -> list[Line]:
        """One for each group and label. There are none unless every datum's mean lies on a curve that can be drawn."""
        structure, label = self.structure, self.structure.label
        parts = [part for part in structure.means if np.isfinite(self.observed.values[part.rows]).any()]
        parts = parts or list(structure.means)[:1]
        if not parts or x.axis is not None or (structure.time and self._follows(structure.time, x)):
            return []
        others = [c for c in structure.used if c is not x and not self._follows(c, x)]
        split = [c for c in others if len(c.distinct) == 2][: 0 if structure.groupings or label else 2]
        held = {c: c.typical for c in others if c not in split}
        groups = []
        for part in parts:
            functions = self._functions(part, x, held, split)
            known = np.isfinite([c.values[part.rows] for c in (x, *split)]).all(axis=0)
            if functions is None or not (known.any() or groups):
                return []
            if not known.any():
                continue
            keys = (*structure.effects[part].values(), *(c.values[part.rows] for c in split))
            rows = np.flatnonzero(known)
            first, sets = alike((key[rows] for key in keys), len(rows))
            if len(alike([sets, x.values[part.rows][rows]], len(rows))[0]) < 2 * len(first) and part is parts[0]:
                return []
            groups += [(part, rows[sets == k], functions) for k in evenly(len(first), _MOST_CURVES)]
            if len(first) > _MOST_CURVES:
                self.notes.append(f"Curves are drawn for {_MOST_CURVES} of the {len(first):,} groups, evenly spaced.")
        if held:
            values = [f"{c.name} = {figure(value, 12)}" for c, value in held.items()]
            self.held = f", at {listing(values)}" if len(held) <= 2 else ", the rest held at their means"
            self.notes.append(f"Other covariates are held at their means: {listing(values)}.")
        extensible = all(all(functions.values()) for _, _, functions in groups)
        if not extensible:
            self.notes.append(f"The {self.centre} is worked out at the data's own values of {x.name}, and joined up.")
        extensible &= all(functions for _, _, functions in groups)
        cases = list(zip(label.values, label.words, strict=True)) if label else [(np.nan, "")]
        count, lines = int(np.clip(_MOST_POINTS // (len(groups) * len(cases)), 16, _POINTS)), []
        for part, rows, functions in groups:
            data = part.rows[rows]
            if all(functions.values()):
                along = np.linspace(*span(x.values if len(groups) == 1 else x.values[data]), count)
                chosen = np.full(count, rows[0])
            else:  # a column is known only at the data's own values of x
                ordered = np.unique(x.values[data], return_index=True)[1]
                chosen = rows[ordered[np.linspace(0, len(ordered) - 1, count).round().astype(np.intp)]]
                along = x.values[part.rows[chosen]]
            values_at = {name: function(along) for name, function in functions.items() if function}
            if extensible:
                whole = np.linspace(*span(x.values), count)
                everywhere = {name: function(whole) for name, function in functions.items() if function}
                self._extended.append(Line(part, chosen, whole, everywhere, data))
            names = [f"{c.name} = {c.show(c.values[data[0]])}" for c in (*structure.groupings, *split)]
            for k, (value, case) in enumerate(cases if structure.label_symbols(part) else cases[:1]):
                labels = {name: np.full(count, value) for name in structure.label_symbols(part)}
                words = ", ".join(filter(None, [*names, case]))
                lines.append(Line(part, chosen, along, values_at | labels, data, words, k if label else len(lines)))
        return lines

    def _follows(self, other: Covariate, x: Covariate) -> bool:
        return follows(other.values, x.values) is not None

    def _functions(
        self, part: Part, x: Covariate, held: dict[Covariate, float], split: list[Covariate]
    ) -> dict[str, Function | None] | None:
        """Each column along x. None for a column says that only the data's own rows have it."""
        functions: dict[str, Function | None] = {}
        for name, tie in self.structure.ties[part].items():
            (first, *rest), outer = tie.covariates, tie.function
            if outer and first in held:
                functions[name] = lambda along, f=outer, value=held[first]: f(np.full(len(along), value))  # type: ignore[misc]
            elif outer and first is x:
                functions[name] = outer
            elif outer and first not in split and (inner := follows(first.values, x.values)):
                functions[name] = lambda along, f=outer, g=inner: f(g(along))  # type: ignore[misc]
            elif any(c in held for c in (first, *rest)):
                return None
            elif not all(c in split for c in (first, *rest)):
                functions[name] = None
        return functions

    def _fit_each(self, x: Covariate) -> None:
        """Along time, or where nothing else sets the data apart, the means are joined into a line for each series."""
        structure, observed = self.structure, self.observed
        rows = np.flatnonzero(np.isfinite(x.values))
        order = structure.time or x
        steady = all(c is x or self._follows(c, x) for c in (*structure.used, *structure.groupings))
        timed = order is x or self._follows(order, x)
        self.joined = timed and (bool(structure.time) or x in structure.used or (steady and not structure.groupings))
        first, sets = alike((c.values[rows] for c in structure.indices if c is not order), len(rows))
        self.joined &= order.axis is not None and len(rows) > len(first)
        if self.joined:
            series = [rows[sets == k] for k in evenly(len(first), _MOST_CURVES)]
            count = min(max(map(len, series)), max(_MOST_POINTS // len(series), 16))
            chosen = np.array([each[np.linspace(0, len(each) - 1, count).round().astype(np.intp)] for each in series])
        else:
            chosen = rows[evenly(len(rows), _MOST_FITTED)][None]
        if not structure.means:
            chosen = chosen[:1, :0]
        elif len(np.unique(chosen)) < len(rows):
            self.notes.append(f"The {self.centre} is shown at {len(np.unique(chosen)):,} of the {len(rows):,} data.")
        self.along, self.mean = x.values[chosen], self.use(observed.reading(chosen.ravel(), structure.means.get))
        if self.joined and len(chosen) > _MOST_COLOURED and (self.along == self.along[0]).all():
            self.common, self.average = self.along[0], self.mean
        if self.joined and len(chosen) == 1 and observed.law.middle:
            ends = (observed.reading(chosen[0], lambda p, k=k: p.law.middle and p.law.middle[k]) for k in (0, 1))  # type: ignore[misc]
            self.spread = [self.use(end) for end in ends]
