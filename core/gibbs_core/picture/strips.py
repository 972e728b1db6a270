"""A strip of points for each group, with its raw mean and the model's."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.picture.picture import Moment, Picture, Points, jitter, value_scale
from gibbs_core.picture.reading import alike, varying
from gibbs_core.picture.scene import NOTHING, Mark, Scale, at, evenly
from gibbs_core.picture.structure import Structure

MOST_STRIPS = 60
_MOST_READ = 2_000
_WIDTH = 0.36  # of half a strip


class Strips(Picture):
    """A group's means weigh each datum by its size, so the raw rate is all its counts over all its exposure."""

    title, reach = "Groups", 2.0

    @staticmethod
    def options(structure: Structure) -> list[str]:
        if structure.observed.lattice:
            return []
        few = [c for c in structure.against.values() if len(c.distinct) <= (MOST_STRIPS if c.integer else 12)]
        best = sorted(structure.groupings, key=lambda c: (len(c.distinct) > MOST_STRIPS, -len(c.distinct)))
        return list(dict.fromkeys(c.name for c in (*filter(None, [structure.time]), *best, *few)))

    def __init__(self, structure: Structure, against: str) -> None:
        super().__init__(structure, against)
        observed, by, sizes = self.observed, structure.against[against], structure.sizes
        levels = by.distinct[evenly(len(by.distinct), MOST_STRIPS)]
        group = np.where(np.isin(by.values, levels), np.searchsorted(levels, by.values), -1)
        if len(levels) < len(by.distinct):
            self.notes.append(f"These are {len(levels)} of the {len(by.distinct):,} groups, evenly spaced.")
        seen = (group >= 0) & np.isfinite(observed.values)
        counts, self.centre = np.bincount(group[seen], minlength=len(levels)), observed.law.centre
        self.places = np.arange(len(levels), dtype=float)
        across = np.where(group >= 0, group + 0.22 * jitter(observed.size) * (counts[group] > 1), np.nan)
        y = np.where(group >= 0, observed.values / sizes, np.nan)
        self.x = Scale(
            by.name, -0.3, len(levels) - 0.7, True, dict(zip(self.places, map(by.show, levels), strict=True))
        )
        self.y = value_scale(structure, y)
        if seen.any():
            with np.errstate(invalid="ignore"):
                raw = np.divide(*(np.bincount(group[seen], v[seen], len(levels)) for v in (observed.values, sizes)))
            ends, pooled = np.array([-0.5, len(levels) - 0.5]), observed.values[seen].sum() / sizes[seen].sum()
            if structure.pools:
                self.ground.append(Mark("pooled", "all data pooled", "dotted", "data", at(ends, pooled)[None]))
            if counts.max() > 1:
                words = "raw mean" if seen[group >= 0].all() else "raw mean of the observed"
                self.ground.append(Mark("raw", words, "lines", "data", self._across(raw)))
        self.words = f"{'shrunken' if structure.pools else 'posterior'} {self.centre}, with 95% interval"
        self.points = Points(self, at(across, y), at(np.array(-1), observed.addresses), 1, sizes)
        # A group with no data is still shown, by the mean of what is predicted for it.
        self._read_means(group, seen | ((group >= 0) & (counts[group] == 0)))

    def banded(self, states: Array) -> Array:
        sums = np.zeros((len(self.places), states.shape[1]))
        np.add.at(sums, self._groups, self._weights[:, None] * self._mean(states))
        sums[np.bincount(self._groups, minlength=len(sums)) == 0] = np.nan
        return sums

    def averaged(self, states: Array) -> Array:
        return self.points.shares(states)

    def marks(self, moment: Moment) -> list[Mark]:
        marks, summary = [], moment.enough
        if self.structure.means:
            beside = self.places + 0.3
            band = moment.intervals(beside)
            marks.append(Mark("band", self.words, "intervals", "kept", band))
            marks.append(Mark("band", "", "dots", "kept", at(beside, summary.mean) if summary else NOTHING))
            if moment.states is not None:
                before, after = map(self._across, self.banded(moment.states).T)
                marks.append(Mark("mean", f"this draw's {self.centre}", "lines", "current", after, before))
        return marks + self.points.marks(moment)

    def _across(self, means: Array) -> Array:
        return at(self.places[:, None] + [-_WIDTH, _WIDTH], means[:, None])

    def _read_means(self, group: Array, counted: Array) -> None:
        """Data with the same formula and the same inputs are worked out once."""
        structure, rows = self.structure, [np.zeros(0, np.intp)]
        weights: list[Array] = [np.zeros(0)]
        for part, mean in structure.means.items():
            if (own := np.flatnonzero(counted[part.rows])).size:
                keys = (key[own] for key in (group[part.rows], *varying(part.columns, [mean]).values()))
                first, sets = alike(keys, len(own))
                rows.append(part.rows[own[first]])
                weights.append(np.bincount(sets, structure.sizes[part.rows[own]]))
        read, weight = np.concatenate(rows), np.concatenate(weights)
        if len(read) > _MOST_READ:
            most = _MOST_READ // len(self.places)
            members = (np.flatnonzero(group[read] == k) for k in range(len(self.places)))
            some = np.concatenate([own[evenly(len(own), most)] for own in members])
            read, weight = read[some], weight[some]
            self.notes.append(f"The model's mean for a group is over at most {most:,} of its data.")
        self._groups, self._mean = group[read], self.use(self.observed.reading(read, structure.means.get))
        self._weights = weight / np.bincount(self._groups, weight)[self._groups]
