"""What an export writes, taken from a run at one moment, so that the run may go on meanwhile."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.draws import KeptStates
from gibbs_core.diagnose.trail import Ends
from gibbs_core.errors import Progress, unwatched
from gibbs_core.run.run import Run
from gibbs_core.run.saved import Rows, SavedRun
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target


@dataclass(frozen=True)
class Draws:
    """`front` holds the `front_rows` of the burn-in, or nothing. Both arrays are shaped (variable, chain, draw)."""

    target: Target
    sampler: Sampler
    settings: Settings
    sweep: int
    kept: Array
    front: Array
    front_rows: Rows = field(default_factory=lambda: Rows(1, 1))
    beginning: SavedRun | None = None
    ends: Ends | None = None
    states: KeptStates | None = None  # once some draws are kept

    @classmethod
    def of(cls, run: Run, sweep: int | None = None) -> Draws:
        reached = min(run.sweeps, run.settings.sweeps, run.sweeps if sweep is None else sweep)
        kept = run.kept(reached)
        states = KeptStates.of(run, reached) if kept.size and not run.target.impossible else None
        front, ends = kept[:, :, :0], Ends.of(run)
        return cls(run.target, run.sampler, run.settings, reached, kept, front, run.rows, run.beginning, ends, states)

    def with_burn_in(self, progress: Progress = unwatched) -> Draws:
        """Replays the start and every sweep of the burn-in, which a thinned run has not stored.

        Where they cannot be replayed, it gives those that are stored.
        """
        last = min(self.settings.burn_in, self.sweep)
        if self.beginning and self.beginning.sweeps:
            settings = replace(self.settings, draws=1)
        else:
            settings = replace(self.settings, draws=max(last, 1), burn_in=0, thin=1)
        run = Run(self.target, self.sampler, settings, saved=self.beginning).finish(progress, last)
        return replace(self, front=run.values[:, :, : run.rows.upto(last)], front_rows=run.rows)

    def only(self, variables: list[int]) -> Draws:
        target = self.target.recording(tuple(self.target.model.names[i] for i in variables))
        return replace(self, target=target, kept=self.kept[variables], front=self.front[variables])

    @property
    def length(self) -> int:
        return self.front.shape[2] + self.kept.shape[2]

    def chunks(self, chain: int, size: int) -> Iterator[tuple[Array, Array]]:
        """The sweeps' numbers, and their values shaped (variable, draw)."""
        kept_rows = Rows(self.settings.burn_in + self.settings.thin, self.settings.thin)
        for values, rows, first in ((self.front, self.front_rows, 0), (self.kept, kept_rows, 1)):
            for at in range(0, values.shape[2], size):
                part = values[:, chain, at : at + size]
                yield rows.sweeps(first + np.arange(at, at + part.shape[1])), part

    def description(self) -> dict[str, Any]:
        return {
            "model": self.target.model.name,
            "parameters": self.target.parameters,
            **plain_settings(self.settings),
            "draws": self.kept.shape[2],
            "keep_burn_in": bool(self.front.size),
        }


def plain_settings(settings: Settings) -> dict[str, Any]:
    """The settings that a user chooses, fit for JSON."""
    return {
        **{name: getattr(settings, name) for name in ("draws", "burn_in", "thin", "chains", "seed", "scheme")},
        **({"step_size": settings.step_size} if settings.step_size else {}),
        "inits": {name: float(value) for name, value in settings.inits.items()},
        "first_start": {name: float(value) for name, value in settings.first_start.items()},
    }


def is_whole(values: Array) -> Array:
    """Which values of an integer variable a 64-bit integer can hold. An undefined prediction is NaN."""
    return np.abs(values) < 2.0**63


def printable(values: Array, integer: Array | bool) -> Array:
    """Python objects that print with the fewest digits that read back exactly, in R as well as in Python."""
    cells = (values + 0.0).astype(object)
    whole = integer & is_whole(values)
    cells[whole] = values[whole].astype(np.int64)
    cells[np.isnan(values)] = "NaN"
    return cells


def unslashed(name: str) -> str:
    """A table's heading must not become a path, in an archive or when someone unzips it."""
    return name.replace("/", "∕").replace("\\", "∖").replace("\0", "")


def claim(name: str, taken: set[str]) -> str:
    """A variable may have any name, even `chain` or `settings`. The name that is given joins `taken`."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name
