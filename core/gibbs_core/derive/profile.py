"""An order for a sparse precision matrix in which its Cholesky factor stays small.

Each row is stored from its first non-zero to the diagonal. That holds a band, as in a time series,
and an arrow, as in a hierarchy, with no fill at all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.cells import starts_of

_FEW = 24


@dataclass(frozen=True)
class Profile:
    """Members that no factor links are in separate parts. Part c is members `order[starts[c]:starts[c + 1]]`.

    `part` and `rank` give each member's part and its place in it. `first` and `offset` are by
    position in `order`: entry (i, j) of a part's matrix, for `first[i]` ≤ j ≤ i, is at `offset[i]` + j.
    """

    order: Array
    starts: Array
    part: Array
    rank: Array
    first: Array
    offset: Array
    cost: float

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
        return self.offset[self.starts[self.part[a]] + row] + np.minimum(self.rank[a], self.rank[b])


def profile_of(size: int, a: Array, b: Array) -> Profile:
    """For members linked in the pairs (a, b). Reverse Cuthill–McKee, with the most linked members last."""
    if size <= _FEW:
        return _dense_profile(size, a, b)
    from scipy.sparse import csgraph, csr_array

    links = csr_array((np.ones(2 * len(a), bool), (np.concatenate([a, b]), np.concatenate([b, a]))), (size, size))
    count, part = csgraph.connected_components(links, directed=False)
    degree, (a, b) = np.diff(links.indptr), links.nonzero()
    tried = []
    for most in np.unique([degree.max(), *np.minimum(np.median(degree) * np.array([1, 2, 8, 32, 128]), degree.max())]):
        plain, hubs = np.flatnonzero(degree <= most), np.flatnonzero(degree > most)
        banded = plain[csgraph.reverse_cuthill_mckee(links[plain][:, plain], symmetric_mode=True)]
        order = np.concatenate([banded, hubs[np.argsort(degree[hubs], kind="stable")]])
        tried.append(_laid_out(order[np.argsort(part[order], kind="stable")], starts_of(part, count), part, a, b))
    return min(tried, key=lambda profile: profile.cost)


def _dense_profile(size: int, a: Array, b: Array) -> Profile:
    """Few members need no search for a band, nor the time that SciPy takes to import."""
    links = np.eye(size, dtype=bool)
    links[a, b] = links[b, a] = True
    reach = links.astype(float)
    for _ in range(size.bit_length()):
        reach = np.sign(reach @ reach)
    part, degree = np.unique(reach.argmax(axis=1), return_inverse=True)[1], links.sum(axis=1)
    hubs_last = np.where(degree > np.median(degree), degree, 0)
    return _laid_out(np.lexsort((hubs_last, part)), starts_of(part, part.max() + 1), part, *links.nonzero())


def _laid_out(order: Array, starts: Array, part: Array, a: Array, b: Array) -> Profile:
    place = np.argsort(order)
    first, begins = np.arange(len(order)), starts[part[order]]
    np.minimum.at(first, place[a], place[b])
    stored = np.concatenate([[0], (np.arange(len(order)) - first + 1).cumsum()])
    cost = float((stored[1:] - stored[first]).sum())
    return Profile(
        order, starts, part, place - starts[part], first - begins, stored[:-1] - stored[begins] - (first - begins), cost
    )
