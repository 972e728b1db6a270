"""Arrays of unknowns whose elements share factors with each other, as the sites of a lattice do."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import CONSTANT, DERIVED, Cells, Named
from gibbs_core.model.factors import Ranges
from gibbs_core.model.plates import Plate
from gibbs_core.model.variables import Declared

MOST_RECORDED = 4_096  # sites. A larger lattice keeps a running mean in place of its draws
FEWEST_SITES, _NARROWEST = 64, 3


def lattices_in(declared: Declared, plates: Sequence[Plate]) -> list[Named]:
    """Two-way arrays, and large discrete ones of any shape. The largest comes first."""
    found = []
    for array, variable in declared.arrays.items():
        size = math.prod(array.shape)
        two_way = len(array.shape) == 2 and min(array.shape) >= _NARROWEST and size >= FEWEST_SITES
        if (two_way or (variable.domain.integer and is_large(array))) and any(_links(p, array) for p in plates):
            found.append(array)
    return sorted(found, key=lambda array: -math.prod(array.shape))


def is_large(array: Named) -> bool:
    return math.prod(array.shape) > MOST_RECORDED


def summaries(cells: Cells) -> list[str]:
    """The derived nodes that are single numbers, such as a magnetisation."""
    return [name for name, array in cells.arrays.items() if not array.shape and cells.kind[array.base] == DERIVED]


def has_phases(cells: Cells, lattices: Sequence[Named], address: int) -> bool:
    """Whether this is a site of a lattice that may order either way, since no data of its shape choose for it."""
    if not lattices or (own := cells.array_at(address)) not in lattices:
        return False
    return not any(array.shape == own.shape and cells.kind[array.base] == CONSTANT for array in cells.arrays.values())


def shade_range(ranges: Ranges, array: Named, values: Array) -> tuple[float, float]:
    """What is darkest and palest in its picture: a discrete site's first and last values, or else those of these."""
    low, high = float(ranges.low[array.base]), float(ranges.high[array.base])
    if values.size and not (np.isfinite(high - low) and (ranges.integer[array.base] or high - low <= 1)):
        low, high = float(values.min()), float(values.max())
    return (low, high) if low < high else (low, low + 1)


def _links(plate: Plate, array: Named) -> bool:
    """Whether its factors each read two elements, and between them most of the array."""
    size = math.prod(array.shape)
    own = (at for at in plate.columns.slots.values() if array.base <= at[0] < array.base + size)
    return sum(2 * int(np.count_nonzero(np.bincount(at))) > size for at in own) > 1
