"""The share of the draws in each state of every labelled variable, kept up as the rows on show change."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.run.run import Run

_AT_ONCE = 1_000_000  # draws


class Shares:
    def __init__(self, run: Run) -> None:
        self.run, self._rows = run, range(0)
        sizes = np.array([len(variable.labels) for variable in run.target.model.variables])
        self._firsts, self._counts = sizes.cumsum() - sizes, np.zeros(sizes.sum(), np.int64)

    def over(self, rows: range) -> list[Array]:
        old = self._rows
        if abs(rows.start - old.start) + abs(rows.stop - old.stop) > len(rows):
            self._counts[:], old = 0, range(rows.start, rows.start)
        for start, stop in ((rows.start, old.start), (old.stop, rows.stop)):
            self._add(min(start, stop), max(start, stop), 1 if stop > start else -1)
        self._rows = rows
        return np.split(self._counts / max(len(rows) * self.run.settings.chains, 1), self._firsts[1:])

    def _add(self, start: int, stop: int, sign: int) -> None:
        step = max(1, _AT_ONCE // (len(self._firsts) * self.run.settings.chains))
        for first in range(start, stop, step):
            states = self.run.values[:, :, first : min(first + step, stop)].astype(np.intp)
            self._counts += sign * np.bincount((states + self._firsts[:, None, None]).ravel(), None, len(self._counts))
