"""What a picture of the data is made of. The window paints these marks, and knows no kind of picture."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gibbs_core.algebra.evaluate import Array

Form = Literal[
    "dots", "rings", "dashes", "lines", "dotted", "faint", "band", "intervals", "bars", "image", "caption", "text",
    "pixels", "magnifier",
]  # fmt: skip
Role = Literal["data", "current", "kept", "burn_in"]
NOTHING = np.zeros((0, 2))


@dataclass(frozen=True)
class Choice:
    """Which array is shown, in which kind of picture, against what. The model's structure decides what is left out."""

    array: str = ""
    kind: str = ""
    against: str = ""


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    integer: bool = False
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True, eq=False)
class Mark:
    """`points` end in an axis of (x, y). Lines are shaped (line, point, 2), and a band (band, edge, point, 2).

    An interval, a bar and an image are each two corners. `before` is where the points were before this step.
    `colour` is a role, or the number of a label. With `labels`, each point has its own.
    `values` run from 0 to 1: the shade of each cell of an image, or how sure each label is. Pixels are opaque, and
    shaped (row, column), from the top down.
    """

    layer: str
    words: str
    form: Form
    colour: Role | int
    points: Array = field(default_factory=lambda: NOTHING)
    before: Array | None = None
    labels: Array | None = None
    labels_before: Array | None = None
    values: Array | None = None
    magnifier: Magnifier | None = None


@dataclass(frozen=True, eq=False)
class Magnifier:
    """The square of sites around one, with its blanket `lit`. A site is a `unit` wide. It is drawn in the `room`."""

    title: str
    values: Array
    shades: Array
    lit: Array
    unit: float
    room: Array


@dataclass(frozen=True, eq=False)
class Handles:
    """The data that can be pointed at. Along `axis`, each stands at its value divided by its size."""

    points: Array
    addresses: Array
    values: Array
    axis: int
    sizes: Array
    low: Array
    high: Array
    integer: bool

    def value_at(self, k: int, position: float, pixel: float) -> float:
        """The nearest value in the support, with no more digits than a `pixel` of movement can tell."""
        value, low, high = position * self.sizes[k], self.low[k], self.high[k]
        if self.integer:
            return float(np.clip(round(value), np.ceil(low), np.floor(high)))
        digits = -math.floor(math.log10(min(pixel * self.sizes[k], (high - low) / 4)))
        unit = 10.0**-digits  # a density may be 0 or infinite at an end
        return round(float(np.clip(value, low + unit, high - unit)), digits)


@dataclass(frozen=True, eq=False)
class Places:
    """Where the data at some `addresses`, which are in order, are drawn. NaN is nowhere."""

    addresses: Array
    points: Array

    def of(self, wanted: Array) -> Array:
        found = np.minimum(np.searchsorted(self.addresses, wanted), len(self.addresses) - 1)
        points = self.points[found[self.addresses[found] == wanted]]
        return np.asarray(points[np.isfinite(points).all(axis=1)])


@dataclass(frozen=True, eq=False)
class Scene:
    """`ground` is the data, and is the same object in every scene of one picture.

    `choice` has nothing left out. The scene is not `complete` while draws are still being replayed for it.
    """

    asked: Choice
    choice: Choice
    options: Mapping[str, Sequence[str]]  # for each field of a choice
    x: Scale
    y: Scale
    square: bool
    ground: Sequence[Mark]
    marks: Sequence[Mark]
    handles: Handles | None
    caption: str
    complete: bool
    places: Places | None

    @property
    def dots(self) -> int:
        """How many points it has."""
        counts = (len(mark.points) for mark in (*self.ground, *self.marks) if mark.form in ("dots", "rings"))
        return max(counts, default=0)


def evenly(count: int, most: int) -> Array:
    """At most `most` of the positions below `count`, with both ends."""
    return stretched(np.arange(count), min(count, most))


def stretched(items: Array, count: int) -> Array:
    """Exactly `count` of them, evenly spaced, with some repeated if there are too few."""
    return np.asarray(items[np.linspace(0, len(items) - 1, count).round().astype(np.intp)])


def span(*parts: Array) -> tuple[float, float]:
    values = np.concatenate([np.ravel(part) for part in parts])
    values = values[np.abs(values) < 1e300]
    return (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)


def at(x: Array, y: Array) -> Array:
    return np.stack(np.broadcast_arrays(x, y), axis=-1)
