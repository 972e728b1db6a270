"""A run apart from its sampler: the draws and the last state by name, and what only serves to replay them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.updates.plan import Program


@dataclass(frozen=True)
class Rows:
    """Which sweeps are stored. Row 0 is the start, and the rest are `first`, `first` + `thin`, and so on."""

    first: int
    thin: int

    def upto(self, sweep: int) -> int:
        """How many rows hold sweeps up to this one."""
        return 1 + max(0, (sweep - self.first) // self.thin + 1)

    def sweeps(self, rows: Array) -> Array:
        return np.where(rows > 0, self.first + (rows - 1) * self.thin, 0)

    def latest(self, sweep: int) -> int:
        """The last stored sweep up to this one."""
        return sweep - (sweep - self.first) % self.thin if sweep >= self.first else 0

    def carried_on(self, burn_in: int, thin: int) -> Rows:
        """For a run that is thinned by a whole factor, or whose burn-in is cut short."""
        return Rows(min(self.first + (burn_in - self.first) % thin, burn_in + thin), thin)

    def following(self, sweep: int) -> int:
        return self.first + (self.upto(sweep) - 1) * self.thin


@dataclass(frozen=True, eq=False)
class Replay:
    """`states[k]` holds each chain's unknowns and tuning after sweep `sweeps[k]`, as one sampler lays them out.

    The first is where that sampler took the run over, and the last is where the run stands.
    """

    fingerprint: str
    sweeps: tuple[int, ...]
    states: Array


@dataclass(frozen=True, eq=False)
class Tally:
    """Of a lattice whose draws are not recorded. Any sampler can read it.

    `totals[k]` holds each chain's count of states and then each site's total, up to sweep `sweeps[k]`.
    """

    array: str
    sweeps: tuple[int, ...]
    totals: Array


@dataclass(frozen=True, eq=False)
class SavedRun:
    """`values` is shaped (variable, chain, row). `state` is shaped (node, chain), and is that after the last sweep."""

    variables: tuple[str, ...]
    first_row: int
    sweeps: int
    seconds: float
    values: Array
    nodes: tuple[str, ...]
    state: Array
    replay: Replay | None = None
    divergences: tuple[int, ...] = (0, 0)
    tallies: tuple[Tally, ...] = ()

    def rearranged(self, thin: int, rows: Rows) -> SavedRun:
        """From one sweep in `thin` to these rows, which must be among those that it has or has yet to come to."""
        own = Rows(self.first_row, thin)
        stored = range(own.upto(rows.first) - 1, self.values.shape[2], rows.thin // thin)
        values = self.values.take([0, *stored] if rows.first <= self.sweeps else [0], axis=2)
        return replace(self, first_row=rows.first, values=values)


def fingerprint(program: Program, code: str, *layout: Array) -> str:
    """Of all that a path depends on. Another processor or library may round otherwise, and so go another way."""
    import scipy

    digest = hashlib.sha256(f"{code} {np.__version__} {scipy.__version__} {program.cells} {program.tuning}".encode())
    for array in layout:
        digest.update(array.tobytes())
    return digest.hexdigest()


def arranged(values: Array, names: Sequence[str], wanted: Sequence[str]) -> Array:
    """`values` has these `names` along its first axis. What it lacks is undefined."""
    if names == wanted:
        return values
    index, result = {name: i for i, name in enumerate(names)}, np.full((len(wanted), *values.shape[1:]), np.nan)
    for k, name in enumerate(wanted):
        if name in index:
            result[k] = values[index[name]]
    return result
