"""How long to run, and what to keep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gibbs_core.errors import InputError
from gibbs_core.model.variables import parse_number

MOST_CHAINS = 10_000
MOST_SWEEPS = 10**15
STEP_SIZES = 1e-100, 1e100


@dataclass(frozen=True)
class Settings:
    """`inits` is where every chain starts. `first_start` is where the first does, in place of the model's start."""

    draws: int = 1000
    burn_in: int = 1000
    thin: int = 1
    chains: int = 4
    seed: int = 1234
    scheme: str = "systematic"
    monitor: tuple[str, ...] = ()  # the nodes of a BUGS model to record, if not every unknown
    inits: Mapping[str, float] = field(default_factory=dict)
    first_start: Mapping[str, float] = field(default_factory=dict)
    step_size: float | None = None  # of every Metropolis proposal, if each node's own is not to be tuned

    def __post_init__(self) -> None:
        for name, least in (("draws", 1), ("burn_in", 0), ("thin", 1), ("chains", 1), ("seed", 0)):
            if getattr(self, name) < least:
                raise InputError(f"{name.replace('_', '-')} must be at least {least}, not {getattr(self, name)}.")
        if self.chains > MOST_CHAINS:
            raise InputError(f"chains must be at most {MOST_CHAINS:,}.")
        if self.step_size is not None and not STEP_SIZES[0] <= self.step_size <= STEP_SIZES[1]:
            raise InputError(f"The step size must be positive, from 1e-100 to 1e100, not {self.step_size:g}.")
        if self.sweeps > MOST_SWEEPS:
            raise InputError(
                "That run is too long for any machine's memory or time. Lower the draws, thinning or burn-in."
            )

    def start(self, chain: int) -> dict[str, float]:
        """What is given of a chain's start."""
        return {**(self.first_start if chain == 0 else {}), **self.inits}

    def same_path_as(self, other: Settings) -> bool:
        """Whether they differ in no more than the draws and the burn-in."""
        return replace(self, draws=other.draws, burn_in=other.burn_in) == other

    @property
    def sweeps(self) -> int:
        return self.burn_in + self.draws * self.thin


def parse_step_size(text: str) -> float | None:
    return None if text.strip().lower() == "auto" else parse_number(text, "The step size")
