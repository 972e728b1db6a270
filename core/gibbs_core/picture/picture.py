"""What every kind of picture provides, and the points that most of them share."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import CONSTANT, ZERO_AT, items_of, starts_of
from gibbs_core.picture.reading import Reading, varying
from gibbs_core.picture.scene import NOTHING, Handles, Mark, Places, Scale, at, evenly, span
from gibbs_core.picture.structure import Structure

MOST_DOTS = 2_000  # more data than this are shaded by their density
_MOST_MOVING = 600
_MOST_LIT = 150
_MOST_NAMED = 8
ENOUGH = 20  # draws for a band, and for the probability of a label
_SHADING = (200, 140)


@dataclass(frozen=True, eq=False)
class Summary:
    """Over `count` of the kept draws: the band and the mean of what is banded, and the mean of what is averaged."""

    count: int
    band: Array
    mean: Array
    average: Array


@dataclass(frozen=True, eq=False)
class Moment:
    """`states` is shaped (cell, 2): before this step and after it. `moved` is None if no one step is being shown.

    `earlier` holds what is banded at the latest draws, shaped (draw, value), and `kept` tells which of those are kept.
    """

    states: Array | None
    moved: Array | None
    earlier: Array
    kept: Array
    summary: Summary | None

    @property
    def enough(self) -> Summary | None:
        return self.summary if self.summary and self.summary.count >= ENOUGH else None

    def intervals(self, places: Array) -> Array:
        """The band of each value, as an upright line at its place."""
        return at(places, self.enough.band).swapaxes(0, 1) if self.enough else NOTHING


class Picture:
    """A new kind is a subclass, listed in `KINDS`. `cost` is about how many numbers it works out for one state."""

    title = ""
    reach = 0.6  # how far an axis may grow beyond the data, against their range
    square = False  # whether a unit must be as long on both axes
    averages = True  # whether it shows anything of the draws before the current one
    x: Scale
    y: Scale

    def __init__(self, structure: Structure, against: str) -> None:
        self.structure, self.observed = structure, structure.observed
        self.ground: list[Mark] = []
        self.handles: Handles | None = None
        self.fixed_places: Places | None = None
        self.notes: list[str] = []
        self.needs: list[Array] = []  # every address that it reads, besides the `extras` that it can do without
        self.extras: list[Array] = []
        self.cost = 1

    @staticmethod
    def options(structure: Structure) -> list[str]:
        """What it can plot these data against, with the best first. There are none if it does not suit them."""
        raise NotImplementedError

    def banded(self, states: Array) -> Array:
        """What it shows a band or earlier draws of, shaped (value, state)."""
        return np.zeros((0, states.shape[1]))

    def averaged(self, states: Array) -> Array:
        """What it needs only the mean of."""
        return np.zeros((0, states.shape[1]))

    def marks(self, moment: Moment) -> list[Mark]:
        raise NotImplementedError

    def scales(self, marks: list[Mark]) -> tuple[Scale, Scale]:
        """They make room for what is filled in and for the bands, but a wild draw does not flatten the data."""
        wanted = np.vstack([NOTHING, *(m.points.reshape(-1, 2) for m in marks if m.layer in ("missing", "band"))])
        return _widened(self.x, wanted[:, 0], self.reach), _widened(self.y, wanted[:, 1], self.reach)

    def locate(self, marks: list[Mark]) -> Places | None:
        return self.fixed_places

    def use(self, reading: Reading) -> Reading:
        self.needs.append(reading.needs)
        self.cost += reading.size
        return reading


def _widened(scale: Scale, values: Array, reach: float) -> Scale:
    room = reach * (scale.high - scale.low) if scale.high > scale.low else np.inf
    low, high = span(np.clip(values, scale.low - room, scale.high + room), np.array([scale.low, scale.high]))
    return replace(scale, low=low, high=high)


def bands(moment: Moment, x: Array, words: str) -> list[Mark]:
    """The band and the earlier draws of some curves. `x` is shaped (curve, point)."""
    band, earlier = NOTHING, at(x, moment.earlier.reshape(-1, *x.shape))
    if moment.enough:
        band = at(x, moment.enough.band.reshape(2, *x.shape)).swapaxes(0, 1)
    faint = [earlier[rows].reshape(-1, x.shape[1], 2) for rows in (~moment.kept, moment.kept)]
    return [
        Mark("band", words, "band", "kept", band),
        Mark("earlier", "", "faint", "burn_in", faint[0]),
        Mark("earlier", "earlier draws", "faint", "kept" if moment.kept.any() else "burn_in", faint[1]),
    ]


class Points:
    """The data as points. A coordinate that is NaN in `places` is read from the state, at its address in `sources`.

    Points are coloured by their latent label if they have one, or else by `hues`.
    """

    def __init__(
        self, picture: Picture, places: Array, sources: Array, axis: int, sizes: Array, hues: Array | None = None
    ) -> None:
        structure, observed = picture.structure, picture.observed
        self.places, self.sources, self.axis, self.sizes, self.label = places, sources, axis, sizes, structure.label
        picture.fixed_places = Places(observed.addresses, places)
        fixed = np.flatnonzero(np.isfinite(places).all(axis=1))
        self.placed = (np.isfinite(places) | (sources >= 0)).all(axis=1) & (sizes > 0)
        loose = np.setdiff1d(np.flatnonzero(self.placed), fixed, assume_unique=True)
        self.loose = loose[evenly(len(loose), _MOST_MOVING)]
        self.coloured = fixed[:0]
        if self.label:
            labelled = fixed[self.label.addresses[fixed] >= 0]
            self.coloured = labelled[evenly(len(labelled), MOST_DOTS if len(fixed) <= MOST_DOTS else _MOST_MOVING)]
            picture.extras.append(self.label.addresses[self.coloured])
            picture.cost += len(self.coloured) * len(self.label.values)
        picture.extras.append(sources[self.loose][np.isnan(places[self.loose])])
        if len(fixed) > MOST_DOTS:
            picture.ground.append(_shading(places[fixed]))
            picture.notes.append(f"The {len(fixed):,} data are shaded by their density.")
            if self.label:
                picture.notes.append(f"{len(self.coloured):,} data, evenly spaced, show their label.")
        else:
            plain = np.setdiff1d(fixed, self.coloured, assume_unique=True)
            own = None if hues is None else hues[plain]
            picture.ground.append(Mark("data", "data" if len(plain) else "", "dots", "data", places[plain], labels=own))
            low, high = (observed.values[fixed],) * 2 if observed.law.tied else structure.support(fixed)
            picture.handles = Handles(
                places[fixed],
                observed.addresses[fixed],
                observed.values[fixed],
                axis,
                sizes[fixed],
                low,
                high,
                observed.integer,
            )
        self._own = _own_nodes(structure)

    def shares(self, states: Array) -> Array:
        """1 where a point has a label, for each label in turn."""
        if not self.label:
            return np.zeros((0, states.shape[1]))
        labels = states[self.label.addresses[self.coloured]]
        return np.where(np.isnan(labels), np.nan, labels == self.label.values[:, None, None]).reshape(
            -1, states.shape[1]
        )

    def lit(self, moved: Array | None) -> Array:
        """The data that this step is about, if it is about only some of them."""
        if moved is None:
            return np.zeros(0, np.intp)
        starts, rows = self._own
        if (starts[moved + 1] - starts[moved]).sum() > 4 * _MOST_LIT:
            return rows[:0]
        lit = np.unique(rows[items_of(starts, moved)[1]])
        return lit[self.placed[lit]] if len(lit) <= min(_MOST_LIT, max(len(self.places) // 2, 1)) else lit[:0]

    def where(self, rows: Array, states: Array) -> Array:
        """Shaped (state, point, 2)."""
        drawn = np.moveaxis(states[np.maximum(self.sources[rows], ZERO_AT)], -1, 0)
        drawn[..., self.axis] /= self.sizes[rows]
        return np.where(np.isnan(self.places[rows]), drawn, self.places[rows])

    def marks(self, moment: Moment) -> list[Mark]:
        states, marks = moment.states, []
        if self.label:
            marks += self._labelled(moment)
        if states is not None and len(self.loose):
            before, after = self.where(self.loose, states)
            marks.append(Mark("missing", "not observed, as drawn", "rings", "current", after, before))
        if states is not None and len(lit := self.lit(moment.moved)):
            before, after = self.where(lit, states)
            marks.append(Mark("lit", "", "rings", "current", after, before))
        return marks

    def _labelled(self, moment: Moment) -> list[Mark]:
        assert self.label is not None
        label, places, summary, count = self.label, self.places[self.coloured], moment.enough, len(self.label.values)
        named = label.words if count <= _MOST_NAMED else [f"coloured by {label.name}"]
        marks = [Mark("data", words, "dots", k) for k, words in enumerate(named)]
        now = None
        if moment.states is not None and not np.isnan(moment.states[label.addresses[self.coloured]]).any():
            before, after = (moment.states[label.addresses[self.coloured]].T - label.values[0]).astype(np.intp)
            now = Mark("data", "", "dots", "data", places, labels=after, labels_before=before)
        if summary is None or np.isnan(summary.average).any():
            return [*marks, now or Mark("data", "", "dots", "data", places)]
        shares = summary.average.reshape(count, -1)
        sure = (shares.max(axis=0) * count - 1) / (count - 1)
        marks.append(Mark("data", "grey: in doubt", "dots", "burn_in", places, None, shares.argmax(0), None, sure))
        if now and moment.moved is not None:
            marks.insert(0, replace(now, form="rings"))
        return marks


def _own_nodes(structure: Structure) -> tuple[Array, Array]:
    """For each address in turn, the data that read it where others do not. An unobserved datum reads itself."""
    observed, kind = structure.observed, structure.graph.kind
    pairs = [(observed.addresses, np.arange(observed.size))]
    for part in observed.parts:
        own = varying(part.columns, filter(None, (part.law.mean, part.law.density)))
        pairs += [(addresses, part.rows) for name, addresses in own.items() if name in part.columns.slots]
    addresses, rows = (np.concatenate(each) for each in zip(*pairs, strict=True))
    addresses, rows = addresses[kind[addresses] != CONSTANT], rows[kind[addresses] != CONSTANT]
    return starts_of(addresses, len(kind)), rows[np.argsort(addresses, kind="stable")]


def _shading(points: Array) -> Mark:
    """A cell with one datum in it still shows."""
    counts, x, y = np.histogram2d(points[:, 0], points[:, 1], _SHADING)
    shade = np.where(counts > 0, 0.15 + 0.6 * np.sqrt(counts / counts.max()), np.nan)
    return Mark("data", "data", "image", "data", at(x[[0, -1]], y[[0, -1]]), values=shade)


def value_scale(structure: Structure, values: Array) -> Scale:
    """Labelled where the data are categories."""
    observed, (low, high) = structure.observed, span(values)
    whole, levels = (
        observed.integer and structure.title == observed.name,
        structure.model.categories.values(observed.name),
    )
    ticks = {float(levels.first + k): label for k, label in enumerate(levels.labels)} if whole else {}
    return Scale(structure.title, low, high, whole, ticks or None)


def jitter(count: int) -> Array:
    """From -1 to 1, evenly spread, and the same for a datum in every frame."""
    return 2 * ((0.5 + np.arange(count) * 0.6180339887) % 1) - 1
