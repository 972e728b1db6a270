"""Sweeps a second on `gamma-gaussian`, through `gibbs_gui.sample`, beside the same loop in Rcpp and in C."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path
from statistics import median

import gibbs_gui
from benchmarks.common import heading, judge, row, timed

SWEEPS, REPEATS, MEAN_X = 5_000_000, 5, 0.6510591
PEERS = Path(__file__).parent / "peers"


def ours(chains: int) -> tuple[float, float]:
    """The whole call: reading the model, setting up and sampling. Its kernel is compiled in the first of the five."""
    fit, seconds = timed(gibbs_gui.sample, "gamma-gaussian", draws=SWEEPS, chains=chains)
    return seconds, float(fit["x"].mean())


def timed_by(*command: str) -> list[tuple[float, float]]:
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [(float(seconds), float(mean)) for seconds, mean in map(str.split, lines)]


def rate(name: str, results: list[tuple[float, float]], chains: int = 1) -> float:
    if any(abs(mean - MEAN_X) > 1.5e-3 for _, mean in results):
        raise RuntimeError(f"{name} got the wrong mean: {results}")
    per_second = chains * SWEEPS / median(seconds for seconds, _ in results)
    row(name, f"{per_second / 1e6:.1f}")
    return per_second


def main() -> None:
    heading("Sampler", "Million sweeps a second")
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
    print()
    judge("Against Rcpp", one / rcpp, least=3)
    judge("Against C with GSL", one / gsl, least=1)
    judge("Two chains against one", two / one, least=1.8)


if __name__ == "__main__":
    main()
