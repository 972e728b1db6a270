"""One of a finite model's chains, followed from the run's start until it has settled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.markov import Chain, distance
from gibbs_core.diagnose.transitions import Transitions
from gibbs_core.errors import InputError, Progress, listing
from gibbs_core.model.graph import Graph
from gibbs_core.run.run import start_of
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target

SWEEP, RANDOM_SCAN = "sweep", "random"
HORIZONS = (20, 100, 500)  # moves to follow: the first in which the distance falls a thousandfold
_FEW = 16  # states. Among more, most chances are tiny beside the largest, and their shades are lifted
_MOST_SHADES = 256  # along a side


def chains_of(graph: Graph) -> dict[str, str]:
    """Their titles, by keys that are saved in users' files."""
    names = [graph.cells.label(address) for address in graph.unknowns.tolist()]
    return {
        SWEEP: "One systematic sweep",
        RANDOM_SCAN: "One sweep of a random scan",
        **{f"step {name}": f"One step: draw {name}" for name in names},
        **{f"marginal {name}": f"The chain of {name} alone" for name in names if len(names) == 2},
    }


@dataclass(frozen=True, eq=False)
class Power:
    """`shades` go from 0 to 1. In a large matrix each stands for a block of cells."""

    exponent: int
    matrix: Array
    shades: Array

    @classmethod
    def of(cls, chain: Chain, exponent: int) -> Power:
        matrix = chain.power(exponent)
        cuts = np.unique(np.arange(_MOST_SHADES) * len(matrix) // _MOST_SHADES)
        blocks = np.maximum.reduceat(np.maximum.reduceat(matrix, cuts, axis=0), cuts, axis=1)
        return cls(exponent, matrix, (blocks / blocks.max()) ** (0.8 if len(matrix) <= _FEW else 0.4))


@dataclass(frozen=True, eq=False)
class Settling:
    """`distances[t]` is how far from `target` the distribution is after t moves from `start`, up to the `horizon`.

    The chain is that of the unknown numbered `alone`, or of them all.
    """

    transitions: Transitions
    chain: Chain
    alone: int | None
    move: str
    about: str
    finding: str
    matrix: Power
    start: int
    horizon: int
    target: Array | None
    distances: Array | None

    def distance_at(self, power: Power) -> float | None:
        return None if self.target is None else float(distance(power.matrix[self.start], self.target))

    def index(self, state: Array | None) -> int | None:
        return None if state is None else self.transitions.index(state, self.alone)


def settling(target: Target, settings: Settings, key: str, progress: Progress) -> Settling:
    """`key` is one of `chains_of`."""
    found, (kind, _, name) = Transitions.of(target, progress), key.partition(" ")
    axis = found.variables.index(name) if name else 0
    if kind == "step":
        chain, about = found.step(axis), f"A step draws {name} and leaves the rest alone, so a second adds nothing."
    elif kind == "marginal":
        other = found.variables[1 - axis]
        chain, about = found.marginal(axis), f"A sweep takes {name} to {other}, and then {other} to a new {name}."
    elif kind == RANDOM_SCAN:
        chain, about = found.random_scan(), "Each step of a sweep draws a variable that is picked at random."
    else:
        chain, drawn = found.sweep(), listing((found.variables[k] for k in found.order), 5)
        about = f"A sweep draws {drawn} in turn." if len(found.order) > 1 else f"A sweep draws only {drawn}."
    alone, move = axis if kind == "marginal" else None, "step" if kind == "step" else "sweep"
    if (start := found.index(start_of(target, settings, 0), alone)) is None:
        raise InputError("The start is not among the possible states. Choose another.")
    progress(None)
    finding = chain.finding(move)
    progress(None)
    horizon = next((t for t in HORIZONS if chain.rate**t < 1e-3 or len(chain.closed_classes) > 1), HORIZONS[-1])
    distances = None if (aim := chain.target) is None else distance(chain.spread(start, horizon), aim)
    return Settling(found, chain, alone, move, about, finding, Power.of(chain, 1), start, horizon, aim, distances)
