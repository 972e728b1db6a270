"""An order for a sparse precision matrix in which its Cholesky factor stays small.

Each row is stored from its first non-zero to the diagonal. That holds a band, as in a time series,
and an arrow, as in a hierarchy, with no fill at all. On a large map, a row holds only its non-zeros instead.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.fill import filled, minimum_degree
from gibbs_core.model.cells import starts_of
from gibbs_core.model.components import components

_FEW = 24
_COSTLY, _GATHERING = 100_000, 2  # operations; and how much longer each takes if its column is looked up
_CHEAP = 4  # operations for each non-zero
_TIGHT = 1.25  # numbers stored for each non-zero, as with crossed effects, where no order leaves much less to fill in


@dataclass(frozen=True)
class Profile:
    """Members that no factor links are in separate parts. Part c is members `order[starts[c]:starts[c + 1]]`.

    `part` and `rank` give each member's part and its place in it. `first` and `offset` are by
    position in `order`: entry (i, j) of a part's matrix, for `first[i]` ≤ j ≤ i, is at `offset[i]` + j.
    If there are `entries`, each as row × size + column, only those are stored. They fill the same places, in order.
    """

    order: Array
    starts: Array
    part: Array
    rank: Array
    first: Array
    offset: Array
    cost: float
    entries: Array | None = None

    @property
    def largest(self) -> int:
        """The most members in a part."""
        return int(np.diff(self.starts).max())

    @property
    def lengths(self) -> Array:
        """Of each part's matrix, as it is stored."""
        return self.offset[self.starts[1:] - 1] + np.diff(self.starts)

    @property
    def storage(self) -> int:
        return int(self.lengths.max())

    def position(self, a: Array, b: Array) -> Array:
        row = np.maximum(self.rank[a], self.rank[b])
        if self.entries is not None:
            return np.searchsorted(self.entries, row * len(self.order) + np.minimum(self.rank[a], self.rank[b]))
        return self.offset[self.starts[self.part[a]] + row] + np.minimum(self.rank[a], self.rank[b])


def profile_of(size: int, a: Array, b: Array, is_map: bool = False) -> Profile:
    """For members linked in the pairs (a, b). The most linked come last, and the rest group by group as they were
    written or, if that leaves gaps to fill in, in reverse Cuthill–McKee order.
    """
    a, b = np.divmod(np.unique(np.concatenate([a * size + b, b * size + a])), size)
    part, degree = components(size, a, b), np.bincount(a, minlength=size)
    starts = starts_of(part, part.max() + 1)
    bars = np.unique([degree.max(), *np.minimum(np.median(degree) * np.array([1, 2, 8, 32, 128]), degree.max())])

    def cheapest(arranged: Callable[[Array], Array]) -> Profile:
        tried = []
        for most in bars:
            hubs = np.flatnonzero(degree > most)
            plain = arranged(np.flatnonzero(degree <= most))
            order = np.concatenate([plain, hubs[np.argsort(degree[hubs], kind="stable")]])
            tried.append(_laid_out(order[np.argsort(part[order], kind="stable")], starts, part, a, b))
        return min(tried, key=lambda profile: profile.cost)

    def grouped(plain: Array) -> Array:
        among = np.isin(a, plain, kind="table") & np.isin(b, plain, kind="table")
        return plain[np.argsort(components(size, a[among], b[among])[plain], kind="stable")]

    written, cheap = cheapest(grouped), _CHEAP * (size + len(a) / 2)
    if written.cost > cheap:  # in a nested hierarchy, each group's leaves go before their parent
        leaves_first = cheapest(lambda plain: grouped(plain[np.argsort(degree[plain], kind="stable")]))
        written = min(written, leaves_first, key=lambda profile: profile.cost)
    if size <= _FEW or written.cost <= cheap or written.lengths.sum() <= _TIGHT * (size + len(a) / 2):
        return written
    from scipy.sparse import csgraph, csr_array  # which takes longer to import than a small model takes to sample

    links = csr_array((np.ones(len(a), bool), (a, b)), (size, size))
    banded = cheapest(lambda plain: plain[csgraph.reverse_cuthill_mckee(links[plain][:, plain], symmetric_mode=True)])
    best = min(banded, written, key=lambda profile: profile.cost)
    return _scattered(best, a, b) if is_map and best.cost > _COSTLY and not part.any() else best


def _scattered(band: Profile, a: Array, b: Array) -> Profile:
    """In minimum degree order, if that is cheaper."""
    size = len(band.order)
    if np.median(np.bincount(a)) > size / 10:
        return band
    rank = np.argsort(order := minimum_degree(size, a, b))
    if (entries := filled(size, rank[a], rank[b], band.storage)) is None:
        return band
    rows, columns = np.divmod(entries, size)
    lengths, each = np.bincount(rows), np.arange(size)
    cost = _GATHERING * float(lengths[columns].sum())
    found = Profile(order, band.starts, band.part, rank, each + 1 - lengths, lengths.cumsum() - 1 - each, cost, entries)
    return found if cost < band.cost else band


def _laid_out(order: Array, starts: Array, part: Array, a: Array, b: Array) -> Profile:
    place = np.argsort(order)
    first, begins = np.arange(len(order)), starts[part[order]]
    np.minimum.at(first, place[a], place[b])
    stored = np.concatenate([[0], (np.arange(len(order)) - first + 1).cumsum()])
    cost = float((stored[1:] - stored[first]).sum())
    return Profile(
        order, starts, part, place - starts[part], first - begins, stored[:-1] - stored[begins] - (first - begins), cost
    )
