"""The data as a histogram, under the density that the current draw gives them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import add, call
from gibbs_core.model.cells import UNKNOWN
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.picture.laws import DATUM
from gibbs_core.picture.picture import MOST_DOTS, Moment, Picture, Points, bands, jitter, value_scale
from gibbs_core.picture.reading import Reading, alike, varying
from gibbs_core.picture.scene import Mark, Scale, at, evenly, span
from gibbs_core.picture.structure import Structure

_POINTS = 150
_MOST_READ = 60  # data whose densities are averaged
_FEWEST_FOR_BARS = 5
_MOST_BARS = 60
_MOST_APART = 6  # values whose probabilities are not joined by a line


class Histogram(Picture):
    """Each datum is also a point inside its bar, at its own value.

    Where the data have different distributions, the curve is the average of their densities.
    """

    title = "Histogram"

    @staticmethod
    def options(structure: Structure) -> list[str]:
        return [] if structure.observed.lattice else [""]

    def __init__(self, structure: Structure, against: str) -> None:
        super().__init__(structure, against)
        observed, graph = self.observed, structure.graph
        values, self.whole = observed.values, observed.integer
        # Leaving out what is censored would bias the bars, so its current values are counted. A prediction's are not.
        counted = ~graph.forward[observed.addresses]
        self.total, known = int(counted.sum()), np.isfinite(values)
        low, high = self._range(values[known], counted & ~known)
        self.edges = self._edges(low, high)
        low, high, width = self.edges[0], self.edges[-1], self.edges[1] - self.edges[0]
        self.discrete = self.whole and width == 1
        spare = width if self.total >= _FEWEST_FOR_BARS else 0.0  # a few data already have room
        along = np.linspace(low - spare, high + spare, _POINTS)
        self.along = self.edges[1:] - 0.5 if self.discrete else np.unique(along.round()) if self.whole else along
        self.unit = 1 / (self.total * width) if self.total >= _FEWEST_FOR_BARS else 0.0
        bins = np.clip(np.searchsorted(self.edges, np.nan_to_num(values), "right") - 1, 0, len(self.edges) - 2)
        self.heights = np.bincount(bins[known], minlength=len(self.edges) - 1) * self.unit
        own = value_scale(structure, values)
        self.x = Scale(observed.name, *span(self.edges, self.along), self.whole, own.ticks)
        self.y = Scale("probability" if self.whole else "density", 0, float(self.heights.max()))
        self.ground.append(Mark("bars", "", "bars", "data", self._bars(0 * self.heights, self.heights)))
        rank = np.zeros(observed.size)
        order = np.flatnonzero(known)[np.lexsort((jitter(observed.size)[known], bins[known]))]
        rank[order] = np.arange(len(order)) - np.searchsorted(bins[order], bins[order])
        across = values + (
            0.36 * jitter(observed.size)[rank.astype(np.intp)] if self.discrete and self.unit and self.total > 30 else 0
        )
        places = at(across, np.where(known, (rank + 0.5) * self.unit, 0))
        self.points = Points(self, places, at(observed.addresses, np.array(-1)), 0, np.ones(observed.size))
        if not self.unit:  # a point alone on the axis is easily missed
            self.ground.append(Mark("stems", "", "dotted", "data", at(values[known, None], np.array([0, np.inf]))))
        if known.sum() > MOST_DOTS:
            self.ground, self.notes = [replace(self.ground[0], words="data")], self.notes[1:]
        hidden = observed.addresses[counted & ~known]
        self.hidden = hidden[evenly(len(hidden), MOST_DOTS)]
        self.hidden_unit = self.unit * len(hidden) / max(len(self.hidden), 1)
        self.extras.append(self.hidden)
        self._read_density(counted)

    def banded(self, states: Array) -> Array:
        return self._parts(states).sum(axis=0) if self.densities else super().banded(states)

    def averaged(self, states: Array) -> Array:
        return self.points.shares(states)

    def marks(self, moment: Moment) -> list[Mark]:
        marks, states, what = [], moment.states, "probabilities" if self.whole else "density"
        if states is not None and self.hidden.size:
            more = np.histogram(states[self.hidden, 1], self.edges)[0] * self.hidden_unit
            marks.append(Mark("filled", "", "bars", "current", self._bars(self.heights, self.heights + more)))
        if self.densities and self.discrete and len(self.along) <= _MOST_APART:
            return marks + self._apart(moment) + self.points.marks(moment)
        if self.densities:
            marks += bands(moment, self.along[None], f"95% band for the {what}")
        if self.densities and states is not None:
            parts = self._parts(states)
            for k, part in enumerate(parts if len(parts) > 1 else ()):
                before, after = at(self.along, part.T)
                marks.append(Mark("parts", "", "lines", k, after[None], before[None]))
            before, after = at(self.along, parts.sum(axis=0).T)
            marks.append(Mark("mean", f"this draw's {what}", "lines", "current", after[None], before[None]))
            if self.discrete:
                marks.append(Mark("mean", "", "dots", "current", after, before))
        return marks + self.points.marks(moment)

    def scales(self, marks: list[Mark]) -> tuple[Scale, Scale]:
        """A curve that is far too narrow, or has a pole, does not flatten the bars."""
        tops = {m.layer: span(m.points[..., 1])[1] for m in marks if m.points.size and m.form != "dots"}
        bars = max(self.y.high, tops.get("filled", 0))
        curve = max(tops.get("band", 0), tops.get("mean", 0))
        return self.x, replace(self.y, high=max(bars, min(curve, 1.7 * bars or np.inf)) or 1.0)

    def _apart(self, moment: Moment) -> list[Mark]:
        band = moment.intervals(self.along + 0.42)
        marks = [Mark("band", "95% interval for each", "intervals", "kept", band)]
        if moment.states is not None:
            before, after = at(self.along[:, None] + [-0.47, 0.47], self.banded(moment.states).T[..., None])
            marks.append(Mark("mean", "this draw's probabilities", "lines", "current", after, before))
        return marks

    def _bars(self, low: Array, high: Array) -> Array:
        gap = 0.03 * (self.edges[1] - self.edges[0])
        return np.stack([at(self.edges[:-1] + gap, low), at(self.edges[1:] - gap, high)], axis=1)[high > low]

    def _range(self, values: Array, hidden: Array) -> tuple[float, float]:
        """A few data get room for the distribution around them, and censored ones room beyond their limits."""
        observed, graph = self.observed, self.structure.graph
        rows = evenly(observed.size, MOST_DOTS)
        (low, high), (firsts, lasts) = span(values), self.structure.support(rows)
        first, last = firsts.min(), lasts.max()
        if hidden.any():
            cuts = [v.parents[0] for v in graph.vectors if np.isin(v.parents[0], observed.addresses[hidden]).any()]
            limits = self.structure.support(np.flatnonzero(hidden))
            low, high = span(values, *limits, *(self.structure.known[each] for each in cuts))
            low, high = low - 0.3 * (high - low), high + 0.6 * (high - low)
        if self.whole and last - first <= _MOST_BARS / 2 + _MOST_BARS * (len(values) < _FEWEST_FOR_BARS):
            return first, last
        room = 0.0
        if len(values) < _FEWEST_FOR_BARS or low == high:
            width = observed.reading(rows, lambda p: p.law.middle and p.law.middle[1] - p.law.middle[0])
            room = 3 + 3 * math.sqrt(abs(high)) if self.whole else 0.7 * width(self.structure.known[:, None]).max()
            room = room if room > 0 else high - low or abs(high) or 1.0
        return max(low - room, first), min(high + room, last)

    def _edges(self, low: float, high: float) -> Array:
        if self.whole:
            width = math.ceil((high - low + 1) / (_MOST_BARS if self.total >= _FEWEST_FOR_BARS else 2 * _MOST_BARS))
            return np.asarray(math.ceil(low) - 0.5 + width * np.arange((high - math.ceil(low)) // width + 2))
        wanted = (high - low) / min(max(2.8 * self.total ** (1 / 3), 6), _MOST_BARS) or 1.0
        known = self.observed.values[np.isfinite(self.observed.values)]
        if (
            wanted >= 1 and known.size and np.mean(known == known.round()) > 0.8
        ):  # each bar must hold as many whole numbers
            return np.asarray(
                math.floor(low + 0.5) - 0.5 + round(wanted) * np.arange((high - low + 1) // round(wanted) + 2)
            )
        unit = 10.0 ** math.floor(math.log10(wanted))
        step = unit * next(k for k in (1, 2, 2.5, 3, 5, 10) if k * unit >= 0.85 * wanted)
        edges = step * np.arange(math.floor(low / step), math.floor(high / step + 1e-9) + 2)
        return np.asarray(edges.round(1 - math.floor(math.log10(unit))))  # so that 1.7 is in the bar that begins at 1.7

    def _read_density(self, counted: Array) -> None:
        """For a mixture, one density for each label."""
        structure, label = self.structure, self.structure.label
        self.densities: list[Reading] = []
        self.prior = self._label_prior()
        parts = [part for part in self.observed.parts if counted[part.rows].any()]
        if not parts or not all(part.law.density for part in parts):
            return

        def distinct(without_labels: bool) -> list[tuple[Array, Array]]:
            found = []
            for part in parts:
                keys, own = varying(part.columns, filter(None, [part.law.density])), np.flatnonzero(counted[part.rows])
                labels = structure.label_symbols(part) if without_labels else []
                first, sets = alike((key[own] for name, key in keys.items() if name not in labels), len(own))
                found.append((own[first], np.bincount(sets)))
            return found

        sets = distinct(True)
        mixed = bool(label) and all(map(structure.label_symbols, parts))
        mixed &= bool(self.prior) or all(len(rows) == 1 for rows, _ in sets)
        sets = sets if mixed else distinct(False)
        if (count := sum(len(rows) for rows, _ in sets)) > _MOST_READ:
            owns = [np.flatnonzero(counted[part.rows]) for part in parts]
            some = [own[evenly(len(own), math.ceil(_MOST_READ * len(own) / self.total))] for own in owns]
            sets = [(rows, np.full(len(rows), len(own) / len(rows))) for rows, own in zip(some, owns, strict=True)]
            self.notes.append(f"The curve is the average over {sum(map(len, some))} of the data, evenly spaced.")
        elif count > len(parts):
            self.notes.append("The curve is the average over the data, each with its own distribution.")
        if mixed and label and not self.prior:
            self.notes.append(f"Each part weighs as much as the share of the data that has its value of {label.name}.")
        if self.observed.law.unscaled:
            self.notes.append("The curve is a datum's factor as it is written, scaled to an area of 1 over this range.")
        self.weights = np.concatenate([weights for _, weights in sets]) / self.total
        size = len(self.along)
        for value in label.values if mixed and label else [None]:
            reading, start = Reading(len(self.weights) * size), 0
            for part, (rows, _) in zip(parts, sets, strict=True):
                assert part.law.density is not None
                held = {DATUM.value: np.tile(self.along, len(rows))}
                held |= dict.fromkeys(structure.label_symbols(part) if mixed else (), np.array(value))
                reading.put(
                    start + np.arange(len(rows) * size), part.law.density, part.columns, rows.repeat(size), held
                )
                start += len(rows) * size
            self.densities.append(self.use(reading))

    def _label_prior(self) -> Reading | None:
        """The weight of each label, if that is the same for every datum."""
        graph, label = self.structure.graph, self.structure.label
        if label is None:
            return None
        unknown = label.addresses[(label.addresses >= 0) & (graph.kind[label.addresses] == UNKNOWN)]
        plate = next((p for p in graph.random if p.law in DISTRIBUTIONS and np.isin(unknown, p.targets).all()), None)
        if plate is None or not plate.factors:
            return None
        weight, own = call("exp", add(*(factor.log for factor in plate.factors))), plate.exprs[0].value
        if varying(plate.columns, [weight]).keys() - {own}:
            return None
        reading, count = Reading(len(label.values)), len(label.values)
        reading.put(np.arange(count), weight, plate.columns, np.zeros(count, np.intp), {own: label.values})
        return self.use(reading)

    def _parts(self, states: Array) -> Array:
        """Shaped (part, point, state)."""
        shape = len(self.weights), len(self.along), states.shape[1]
        each = np.array([density(states).reshape(shape) for density in self.densities])
        if self.observed.law.unscaled:
            each = np.nan_to_num(np.exp(each - np.fmax.reduce(each, axis=2, keepdims=True)))
            each /= np.tensordot(np.gradient(self.along), each, (0, 2))[:, :, None]
        parts = np.tensordot(self.weights, each, (0, 1))
        if len(parts) == 1:
            return parts
        weights = (
            self.prior(states) if self.prior else self.points.shares(states).reshape(len(parts), -1, shape[2]).sum(1)
        )
        return np.asarray(parts * (weights / weights.sum(axis=0))[:, None])
