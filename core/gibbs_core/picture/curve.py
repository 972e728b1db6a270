"""Points against a covariate or in order, under the model's own mean."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import listing
from gibbs_core.picture.covariates import Covariate
from gibbs_core.picture.lines import MOST_LINES, MOST_POINTS, Line, Lines, read_along
from gibbs_core.picture.observed import MIDDLE
from gibbs_core.picture.picture import Moment, Picture, Points, bands, value_scale
from gibbs_core.picture.reading import Reading, alike, varying
from gibbs_core.picture.scene import Mark, Scale, at, evenly, span, stretched
from gibbs_core.picture.structure import Structure

_FEW = 6  # lines, each of which can have a colour and a band
_MOST_APART = 300


class Curve(Picture):
    """`along` holds the x of each line. Where the mean is no function of x, each datum's own mean is shown instead."""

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
        if self.y.high - self.y.low <= 1 and not self.y.ticks:  # the mean of zeros and ones is read between them
            self.y = replace(self.y, integer=False)
        self.lines: list[Line] = []
        self.spread: list[Reading] = []
        self.average: tuple[Array, Reading] | None = None  # for many lines: an x that they share, and each along it
        self.joined = True
        in_order = x.axis is not None or (structure.time and structure.time.follows(x))
        if not in_order and (found := Lines(structure, x)).lines:
            self._read_lines(found)
        else:
            self._read_each(x)
        self.coloured = 1 < len(self.lines) <= _FEW and all(line.words for line in self.lines)
        self.line_of = np.full(observed.size, -1)
        for k, line in enumerate(self.lines):
            self.line_of[line.data] = k
        across = np.full(observed.size, -1) if x.addresses is None else x.addresses
        sources = at(np.where(structure.graph.drawn[across] & (across >= 0), across, -1), observed.addresses)
        hues = self.line_of if self.coloured and not structure.label else None
        self.points = Points(self, at(x.values, y), sources, 1, structure.sizes, hues)

    def banded(self, states: Array) -> Array:
        if self.average:
            return np.asarray(self.average[1](states).reshape(*self.along.shape, -1).mean(axis=0))
        return self.mean(states) if len(self.along) <= _FEW else super().banded(states)

    def averaged(self, states: Array) -> Array:
        return self.points.shares(states)

    def marks(self, moment: Moment) -> list[Mark]:
        if not self.along.size:
            return self.points.marks(moment)
        current = [] if moment.states is None else self._current(moment.states, moment.moved)
        return [*self._bands(moment), *current, *self.points.marks(moment)]

    def _bands(self, moment: Moment) -> list[Mark]:
        if not self.joined:
            ends = moment.intervals(self.along[0])
            return [Mark("band", f"95% interval for each {self.centre}", "intervals", "kept", ends)]
        if self.average:
            return bands(moment, self.average[0][None], "95% band for the groups' average")[:1]
        if len(self.along) > _FEW:
            return []
        marks = bands(moment, self.along, f"95% band for the {self.centre}")
        return [replace(marks[0], labels=np.array([line.hue for line in self.lines]))] if self.coloured else marks

    def _current(self, states: Array, moved: Array | None) -> list[Mark]:
        marks, words = [], f"this draw's {self.centre}{self.held}"
        if self.spread:
            before, after = np.concatenate([self._placed(end, states) for end in self.spread], axis=1)
            marks.append(Mark("spread", "its 95% range for data", "dotted", "current", after, before))
            if not self.lines:  # dashes would be lost among the jags of a line through time
                marks[0] = replace(marks[0], form="band", points=after[None], before=before[None])
        before, after = self._placed(self.mean, states)
        if self.coloured:
            marks.append(Mark("mean", words, "lines", "data"))
            for k, line in enumerate(self.lines):
                own = "" if self.structure.label else line.words
                marks.append(Mark("mean", own, "lines", line.hue, after[[k]], before[[k]]))
            return marks
        marks.append(Mark("mean", words, "lines" if self.joined else "dashes", "current", after, before))
        lit = np.setdiff1d(self.line_of[self.points.lit(moved)], -1)
        if len(after) > _FEW and len(lit) == 1:
            marks.append(Mark("mean", "", "lines", "current", after[lit], before[lit]))
        return marks

    def _placed(self, reading: Reading, states: Array) -> Array:
        return at(self.along, reading(states).T.reshape(-1, *self.along.shape))

    def _read_lines(self, found: Lines) -> None:
        lines, means = found.lines, self.structure.means
        self.lines, self.along = lines, np.array([line.x for line in lines])
        self.mean, part = self.use(read_along(lines, means.get)), lines[0].part
        if len(lines) > _FEW and (extended := found.extended()):
            self.average = extended[0].x, self.use(read_along(extended, means.get))
        # The spread is shown only if it differs between data by nothing that the line leaves unsaid.
        if len(lines) == 1 and part.law.middle and varying(part.columns, part.law.middle).keys() <= means[part].names:
            self.spread = [self.use(read_along(lines, end)) for end in MIDDLE]
        if found.groups > MOST_LINES:
            self.notes.append(f"Lines are drawn for {MOST_LINES} of the {found.groups:,} groups, evenly spaced.")
        if values := [f"{c.name} = {figure(value, 12)}" for c, value in found.held.items()]:
            self.held = f", at {listing(values)}" if len(values) <= 2 else ", the rest held at their means"
            self.notes.append(f"Other covariates are held at their means: {listing(values)}.")
        if not found.smooth:
            self.notes.append(
                f"The {self.centre} is worked out at the data's own values of {self.x.title}, and joined."
            )

    def _read_each(self, x: Covariate) -> None:
        """Along time, or where nothing else sets the data apart, the means are joined into a line for each series."""
        structure, observed = self.structure, self.observed
        rows, order = np.flatnonzero(np.isfinite(x.values)), structure.time or x
        steady = not structure.groupings and all(c.follows(x) for c in structure.used)
        first, sets = alike((c.values[rows] for c in structure.indices if c is not order), len(rows))
        self.joined = order.axis is not None and order.follows(x) and len(rows) > len(first)
        self.joined &= bool(structure.time) or x in structure.used or steady
        if self.joined:
            series = [rows[sets == k] for k in evenly(len(first), MOST_LINES)]
            count = min(max(map(len, series)), max(MOST_POINTS // len(series), 16))
            chosen = np.array([stretched(each, count) for each in series])
        else:
            chosen = rows[evenly(len(rows), _MOST_APART)][None]
        if not structure.means:
            chosen = chosen[:1, :0]
        elif len(np.unique(chosen)) < len(rows):
            self.notes.append(f"The {self.centre} is shown at {len(np.unique(chosen)):,} of the {len(rows):,} data.")
        self.along, self.mean = x.values[chosen], self.use(observed.reading(chosen.ravel(), structure.means.get))
        if len(chosen) > _FEW and (self.along == self.along[0]).all():
            self.average = self.along[0], self.mean
        if self.joined and len(chosen) == 1 and observed.law.middle:
            self.spread = [self.use(observed.reading(chosen[0], end)) for end in MIDDLE]
