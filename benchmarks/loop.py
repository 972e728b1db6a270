"""Sweeps a second on `gamma-gaussian`, through the product's own path, beside the same loop in Rcpp and in C."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common import judge
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target

SWEEPS, REPEATS, MEAN_X = 10_000_000, 5, 0.6510591
PEERS = Path(__file__).parent / "peers"


def ours(chains: int) -> tuple[float, float]:
    target = Target(open_source("gamma-gaussian").read())
    run = Run(target, Sampler.of(target), Settings(draws=SWEEPS, burn_in=0, chains=chains)).finish()
    return run.seconds, float(run.kept()[0].mean())


def timed_by(*command: str) -> list[tuple[float, float]]:
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [(float(seconds), float(mean)) for seconds, mean in map(str.split, lines)]


def rate(name: str, results: list[tuple[float, float]], chains: int = 1) -> float:
    if any(abs(mean - MEAN_X) > 1e-3 for _, mean in results):
        raise RuntimeError(f"{name} got the wrong mean: {results}")
    per_second = chains * SWEEPS / median(seconds for seconds, _ in results)
    print(f"{name}: {per_second / 1e6:.1f} million sweeps a second")
    return per_second


def main() -> None:
    one = rate("Gibbs GUI", [ours(1) for _ in range(REPEATS)])
    two = rate("Gibbs GUI, two chains", [ours(2) for _ in range(REPEATS)], chains=2)
    script = (
        f'Rcpp::sourceCpp("{PEERS / "gamma_gaussian.cpp"}"); for (i in 1:{REPEATS}) '
        f'cat(system.time(draws <- sweeps({SWEEPS}))[["elapsed"]], mean(draws[, 1]), "\\n")'
    )
    rcpp = rate("Rcpp", timed_by("Rscript", "-e", script))
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/gsl"
        flags = ["-O3", "-march=native", "-lgsl", "-lgslcblas", "-lm"]
        subprocess.run(["gcc", PEERS / "gamma_gaussian.c", "-o", program, *flags], check=True)
        gsl = rate("C with GSL", [timed_by(program, str(SWEEPS))[0] for _ in range(REPEATS)])
    judge("Against Rcpp", one / rcpp, least=2.5)
    judge("Against C with GSL", one / gsl, least=1)
    judge("Two chains against one", two / one, least=1.8)


if __name__ == "__main__":
    main()
