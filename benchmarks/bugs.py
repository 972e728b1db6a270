"""Effective draws a second beside JAGS's, one chain on one core, taking the better of JAGS with and without `glm`.

The measure is the least bulk ESS over a model's top-level parameters, divided by the time of burn-in and sampling.
"""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.common import empty_window_seconds, judge
from benchmarks.first_draw import start_run
from benchmarks.startup import new_and_cached
from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.run.settings import Settings
from scripts.jags import run_jags

MODELS = Path(__file__).parent / "models"
BURN_IN, DRAWS, WANTED_ESS = 1000, 10_000, 1000


@dataclass(frozen=True)
class Result:
    draws: dict[str, Array]
    seconds: float
    set_up: float = 0.0

    @property
    def ess(self) -> float:
        return min(figures_of(draws).ess_bulk or 0 for draws in self.draws.values())

    @property
    def rate(self) -> float:
        return self.ess / self.seconds

    def wait(self, set_up: float) -> float:
        """For WANTED_ESS, from the model's text."""
        return set_up + self.seconds * (BURN_IN + DRAWS * WANTED_ESS / self.ess) / (BURN_IN + DRAWS)


def ours(model: Path, monitor: list[str]) -> Result:
    run = start_run(model, Settings(draws=DRAWS, burn_in=BURN_IN, chains=1), monitor).finish()
    return Result(dict(zip(run.target.model.names, run.kept(), strict=True)), run.seconds)


def theirs(model: Path, monitor: list[str]) -> Result:
    runs = (run_jags(model, monitor, chains=1, burn_in=BURN_IN, draws=DRAWS, glm=glm) for glm in (False, True))
    return max((Result(run.draws, run.seconds, run.compile_seconds) for run in runs), key=lambda result: result.rate)


def disagreement(first: Result, second: Result) -> float:
    """The largest gap between posterior means, in Monte Carlo standard errors."""
    pairs = [(figures_of(draws), figures_of(second.draws[name])) for name, draws in first.draws.items()]
    return max(abs((a.mean or 0) - (b.mean or 0)) / float(np.hypot(a.mcse or 0, b.mcse or 0)) for a, b in pairs)


def main() -> None:
    window = empty_window_seconds()
    print(
        "| Model | ESS/s | JAGS | Ratio | Gap in MCSE | First draw, new | Cached | Wait for ESS 1,000 | JAGS |\n|---|"
        + "--:|" * 8
    )
    rows = []
    for name, entry in tomllib.loads((MODELS / "models.toml").read_text()).items():
        model = MODELS / f"{name}.bug"
        mine, jags = ours(model, entry["top_level"]), theirs(model, entry["top_level"])
        new, cached = new_and_cached(model, repeats=1)
        rows.append((mine.rate / jags.rate, disagreement(mine, jags), new, cached))
        print(
            f"| {name.replace('_', ' ')} | {mine.rate:,.0f} | {jags.rate:,.0f} | {rows[-1][0]:.1f} | {rows[-1][1]:.1f} "
            f"| {new:.1f} s | {cached:.2f} s | {mine.wait(new):.1f} s | {jags.wait(jags.set_up):.1f} s |",
            flush=True,
        )
    ratios, gaps, new_times, cached_times = zip(*rows, strict=True)
    print(f"An empty window: {window:.2f} s")
    judge("Geometric mean against JAGS", geometric_mean(ratios), least=5)
    judge("The least against JAGS", min(ratios), least=1.5)
    judge("The slowest first draw, new", max(new_times) / window, most=12)
    judge("The slowest first draw, cached", max(cached_times) / window, most=3)
    if max(gaps) > 5:
        raise SystemExit("The two sides disagree about a posterior.")


if __name__ == "__main__":
    main()
