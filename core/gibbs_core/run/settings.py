"""How long to run, and what to keep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gibbs_core.errors import InputError

MOST_CHAINS = 10_000
MOST_SWEEPS = 10**15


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

    def __post_init__(self) -> None:
        for name, least in (("draws", 1), ("burn_in", 0), ("thin", 1), ("chains", 1), ("seed", 0)):
            if getattr(self, name) < least:
                raise InputError(f"{name.replace('_', '-')} must be at least {least}, not {getattr(self, name)}.")
        if self.chains > MOST_CHAINS:
            raise InputError(f"chains must be at most {MOST_CHAINS:,}.")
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
