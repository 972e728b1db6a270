"""Several fits' posteriors, one over another: a density of one quantity, and the intervals of its neighbours."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress, unwatched
from gibbs_core.posterior.sample import Range, Sample
from gibbs_core.run.saved import Rows
from gibbs_core.summarise.intervals import LEVELS, intervals_of
from gibbs_core.work import Work

_SMALL_ARRAY = 6
_MOST_ROWS, _MOST_INTERVALS = 24, 60
_MOST_DRAWS = 200_000
_MOST_BARS = 60


@dataclass(frozen=True, eq=False)
class Posterior:
    """`kept` is shaped (variable, chain, draw)."""

    names: tuple[str, ...]
    kept: Array

    @classmethod
    def of(cls, work: Work) -> Posterior:
        run, settings = work.run, work.settings
        assert run is not None
        rows = Rows(run.first_row, settings.thin)
        return cls(run.variables, run.values[:, :, rows.upto(settings.burn_in) : rows.upto(settings.sweeps)])

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)} if self.kept.size else {}

    @property
    def used(self) -> Array:
        return self.kept[:, :, :: max(-(-self.kept[0].size // _MOST_DRAWS), 1)]


@dataclass(frozen=True, eq=False)
class Overlay:
    """`quantiles` is shaped (row, fit, level), and is NaN where a fit lacks the row. An `array` has one scale.

    A fit's curve is a density or, if `discrete`, the probability of each value. It is None if the fit lacks `chosen`.
    """

    names: list[str]
    chosen: str
    array: str
    rows: list[str]
    among: int  # how many rows there would be, with room for all
    quantiles: Array
    curves: list[Array | None]
    discrete: bool
    window: Range


def overlay_of(fits: Sequence[Posterior], wanted: str, progress: Progress = unwatched) -> Overlay | None:
    """Quantities are matched by name, and those that most fits have come first."""
    counts = Counter(name for fit in fits for name in fit.places)
    if not counts:
        return None
    sizes = Counter(map(_array, counts))
    names = sorted(counts, key=lambda name: (counts[name] == 1, sizes[_array(name)] > _SMALL_ARRAY, -counts[name]))
    chosen = wanted if wanted in counts else names[0]
    array = _array(chosen) if sizes[_array(chosen)] > _SMALL_ARRAY else ""
    if array:
        family = [name for name in counts if _array(name) == array]
    else:
        family = [name for name in names if sizes[_array(name)] <= _SMALL_ARRAY]
    page = max(min(_MOST_INTERVALS // len(fits), _MOST_ROWS if array else _MOST_ROWS // 2), 2)
    first = family.index(chosen) // page * page
    rows = family[first : first + page]
    quantiles = np.full((len(rows), len(fits), len(LEVELS)), np.nan)
    for k, fit in enumerate(fits):
        if own := [i for i, name in enumerate(rows) if name in fit.places]:
            found = intervals_of(fit.used, [fit.places[rows[i]] for i in own], full=True, progress=progress)
            quantiles[own, k] = found.quantiles.T
    samples = [Sample(fit.used[fit.places[chosen]]) if chosen in fit.places else None for fit in fits]
    return Overlay(names, chosen, array, rows, len(family), quantiles, *_curves(samples))


def _array(name: str) -> str:
    return name.partition("[")[0]


def _curves(samples: list[Sample | None]) -> tuple[list[Array | None], bool, Range]:
    """Each is smoothed over its own range, so that a narrow one keeps its shape beside a wide one."""
    present = [sample for sample in samples if sample and sample.count]
    if not present:
        return [None] * len(samples), False, (0.0, 1.0)
    window = min(sample.bulk[0] for sample in present), max(sample.bulk[1] for sample in present)
    discrete = all(sample.integer for sample in present) and window[1] - window[0] <= _MOST_BARS
    curves: list[Array | None] = []
    for sample in samples:
        if sample is None or not sample.count:
            curves.append(None)
        elif discrete:
            values = np.arange(window[0], window[1] + 1)
            curves.append(np.column_stack([values, sample.masses(np.append(values, values[-1] + 1) - 0.5)]))
        else:
            low, high = sample.bulk
            curves.append(
                sample.density((max(1.2 * low - 0.2 * high, window[0]), min(1.2 * high - 0.2 * low, window[1])))
            )
    return curves, discrete, window
