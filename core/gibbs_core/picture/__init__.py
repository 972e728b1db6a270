"""The data, with the chain at work on it. A new kind of picture is one file, and one row in `KINDS`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gibbs_core.picture.curve import Curve
from gibbs_core.picture.documents import Documents
from gibbs_core.picture.fitted import Fitted
from gibbs_core.picture.histogram import Histogram
from gibbs_core.picture.image import Image
from gibbs_core.picture.lattice import Lattice, LatticeSample
from gibbs_core.picture.observed import pictured
from gibbs_core.picture.pair import Pair
from gibbs_core.picture.picture import Moment, Picture
from gibbs_core.picture.sample import Sample
from gibbs_core.picture.scene import Choice, Scene
from gibbs_core.picture.strips import MOST_STRIPS, Strips
from gibbs_core.picture.structure import Structure, known_state
from gibbs_core.run.run import Run
from gibbs_core.summarise.snapshot import Snapshot
from gibbs_core.target.target import Target

# The keys are in users' files.
KINDS: dict[str, type[Picture]] = {
    "curve": Curve,
    "histogram": Histogram,
    "groups": Strips,
    "fitted": Fitted,
    "image": Image,
    "pair": Pair,
    "documents": Documents,
    "lattice": Lattice,
}
_MOST_HELD = 3
_MOST_PAIRED = 3
_NO_SITES = (
    "Another version or computer made sweeps 1 to {:,}, so they cannot be replayed. "
    "The mean and the last draw were stored."
)
_LACKING = "The saved draws lack some nodes that the picture needs."


def best_kind(structure: Structure) -> str:
    if Lattice.options(structure):
        return "lattice"
    observed, groupings = structure.observed, structure.groupings
    measured = [covariate for covariate in structure.used if len(covariate.distinct) > 2]
    if Documents.suits(structure):
        return "documents"
    if Pair.options(structure) and not measured and observed.array.shape[-1] <= _MOST_PAIRED:
        return "pair"
    if Image.options(structure) and not measured:
        crossed = len(groupings) > 1 or any(c.axis is None for c in groupings) or structure.label
        if observed.lattice or crossed or structure.time or len(np.unique(observed.values)) <= 3:
            return "image"
    if structure.time and len(structure.indices) > 2:
        return "groups"
    if structure.time or (measured and len(structure.used) <= 1 + _MOST_HELD):
        return "curve"
    if measured or structure.opaque:
        return "fitted"
    few = any(len(c.distinct) <= MOST_STRIPS or len(c.distinct) < observed.size for c in groupings)
    if few or structure.used:
        return "groups"
    return "fitted" if groupings else "histogram"


class Illustrator:
    """Remembers enough that the next scene of one run costs only what has changed."""

    def __init__(self) -> None:
        self._planned: tuple[Target, Choice] | None = None
        self._plan: tuple[Choice, dict[str, Sequence[str]], Picture] | None = None
        self._sample: Sample | LatticeSample | None = None

    def keep_only(self, run: Run) -> None:
        """Lets go of any other run, whose draws may fill much of the memory."""
        if self._sample and self._sample.run is not run:
            self._planned = self._plan = self._sample = None

    def scene(self, run: Run, snapshot: Snapshot, asked: Choice, seconds: float) -> Scene | None:
        """None for a model with nothing to show. It replays draws for about this many `seconds`."""
        if self._planned != (run.target, asked):
            self._plan, self._sample = planned(run.target, asked), None
            self._planned = run.target, asked
        if self._plan is None:
            return None
        choice, options, picture = self._plan
        if self._sample is None or self._sample.run is not run:
            self._sample = LatticeSample(run, picture) if isinstance(picture, Lattice) else Sample(run, picture)
        with np.errstate(all="ignore"):
            moment = self._sample.moment(snapshot, seconds)
            marks = picture.marks(moment)
            x, y = picture.scales(marks)
        lacking = [_LACKING] if self._sample.lacking else []
        whence = _whence(moment, 0 if snapshot.burning else snapshot.count)
        if isinstance(picture, Lattice):
            whence = "These are of the first chain." if run.settings.chains > 1 else ""
            lacking = [_NO_SITES.format(run.stored_until)] if lacking else []
        caption = " ".join([*picture.notes, *lacking, whence]).strip()
        return Scene(
            asked,
            choice,
            options,
            x,
            y,
            picture.square,
            picture.ground,
            marks,
            picture.handles,
            caption,
            self._sample.complete,
            picture.locate(marks),
        )


def planned(target: Target, asked: Choice) -> tuple[Choice, dict[str, Sequence[str]], Picture] | None:
    """What was asked for, as far as this model has it."""
    arrays = {observed.name: observed for observed in pictured(target.model.graph)}
    if not arrays:
        return None
    array = asked.array if asked.array in arrays else next(iter(arrays))
    asked = asked if asked.array in ("", array) else Choice()
    with np.errstate(all="ignore"):
        structure = Structure(target.model, arrays[array], known_state(target.model, target.parameters))
        offered = {"lattice": Lattice} if Lattice.options(structure) else KINDS
        kinds = {key: options for key, kind in offered.items() if (options := kind.options(structure))}
        kind = next(key for key in (asked.kind, best_kind(structure), "histogram", *kinds) if key in kinds)
        against = asked.against if asked.against in kinds[kind] else kinds[kind][0]
        picture = KINDS[kind](structure, against)
    return Choice(array, kind, against), {"array": list(arrays), "kind": list(kinds), "against": kinds[kind]}, picture


def _whence(moment: Moment, kept: int) -> str:
    summary = moment.summary
    if summary is None or not (moment.enough if summary.band.size else summary.average.size):
        return ""
    if summary.count < kept:
        return f"Based on {summary.count:,} evenly spaced draws, of {kept:,} kept."
    return "Based on the first kept draw." if kept == 1 else f"Based on all {kept:,} kept draws."
