"""Effective draws a second beside JAGS's, one chain on one core, taking the better of JAGS with and without `glm`.

The measure is the least bulk ESS over a model's top-level parameters, divided by the time of burn-in and sampling.
"""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.common import MODELS, files_of, heading, judge, row
from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.job import Job
from gibbs_gui.cli.options import parse
from gibbs_gui.cli.request import read_options
from scripts.jags import run_jags

BURN_IN, DRAWS = 1000, 10_000


@dataclass(frozen=True)
class Result:
    draws: dict[str, Array]
    seconds: float

    @property
    def ess(self) -> float:
        return min(figures_of(draws).ess_bulk or 0 for draws in self.draws.values())

    @property
    def rate(self) -> float:
        return self.ess / self.seconds


def ours(model: Path, monitor: list[str]) -> Result:
    options = ["sample", model, "--draws", DRAWS, "--burn-in", BURN_IN, "--chains", 1]
    options += [part for name, path in files_of(model).items() for part in (f"--{name}", path)]
    options += [part for name in monitor for part in ("--monitor", name)]
    job = Job.of(*read_options(parse(list(map(str, options)))), store_burn_in=False)
    run = job.run.finish()
    return Result(dict(zip(run.target.model.names, run.kept(), strict=True)), run.seconds)


def theirs(model: Path, monitor: list[str]) -> Result:
    runs = (run_jags(model, monitor, chains=1, burn_in=BURN_IN, draws=DRAWS, glm=glm) for glm in (False, True))
    return max((Result(run.draws, run.seconds) for run in runs), key=lambda result: result.rate)


def disagreement(first: Result, second: Result) -> float:
    """The largest gap between posterior means, in Monte Carlo standard errors."""
    pairs = [(figures_of(draws), figures_of(second.draws[name])) for name, draws in first.draws.items()]
    return max(abs((a.mean or 0) - (b.mean or 0)) / float(np.hypot(a.mcse or 0, b.mcse or 0)) for a, b in pairs)


def main() -> None:
    heading("Model", "ESS a second", "JAGS", "Ratio", "Gap in MCSE")
    ratios, gaps = [], []
    for name, entry in tomllib.loads((MODELS / "models.toml").read_text()).items():
        model = MODELS / f"{name}.bug"
        mine, jags = ours(model, entry["top_level"]), theirs(model, entry["top_level"])
        ratios.append(mine.rate / jags.rate)
        gaps.append(disagreement(mine, jags))
        row(name.replace("_", " "), f"{mine.rate:,.0f}", f"{jags.rate:,.0f}", f"{ratios[-1]:.1f}", f"{gaps[-1]:.1f}")
    print()
    judge("Geometric mean against JAGS", geometric_mean(ratios), least=5)
    judge("The least against JAGS", min(ratios), least=1.5)
    if max(gaps) > 5:
        raise SystemExit("The two sides disagree about a posterior.")


if __name__ == "__main__":
    main()
