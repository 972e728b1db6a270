"""Samples models with known answers through the command line, from an empty cache. For trying another system.

Between them, the models call each kind of outside function that a kernel can need. scripts/bundle gives the same
ones to the application that it builds.
"""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import special, stats

MAIN = Path(__file__).parents[1] / "main.py"
ERRORS, LEAST_ESS = 5, 1000
X = np.random.default_rng(0).normal(size=(40, 12))
Y = np.arange(40) % 5


def mean_of(log_density: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> float:
    x = low + (high - low) * (np.arange(20_000) + 0.5) / 20_000
    return float(x @ special.softmax(log_density(x)))


# A gallery name or a file's name, that file's text, its data, and the posterior means.
CASES: list[tuple[str, str, dict[str, object], dict[str, float]]] = [
    ("gamma-gaussian", "", {}, {"x": 0.6510591, "y": 0.6359707}),
    ("vaccines", "", {}, {"vaccine[AZ]": 0.4, "sex[male]": 0.45}),
    (
        "functions.density",
        "var x in (0.1, 3)\nlog_density = sin(x) + cos(x) + atan(x) + asinh(x) + 2^x - x^2.5 + lgamma(x) + phi(x)",
        {},
        {
            "x": mean_of(
                lambda x: (
                    (np.sin(x) + np.cos(x) + np.arctan(x) + np.arcsinh(x))
                    + (2**x - x**2.5 + special.gammaln(x) + special.ndtr(x))
                ),
                0.1,
                3,
            )
        },
    ),
    (
        "regression.bug",  # its stack frame spans pages, which Windows must be asked for
        """model { for (j in 1:12) { b[j] ~ dnorm(0, 1) }
        for (i in 1:40) { y[i] ~ dnorm(inprod(X[i,], b[]), 1) } }""",
        {"y": Y.tolist(), "X": X.tolist()},
        {"b[1]": np.linalg.solve(X.T @ X + np.eye(12), X.T @ Y)[0]},
    ),
    (
        "counts.bug",
        "model { b ~ dnorm(0, 1); for (i in 1:40) { y[i] ~ dpois(exp(b * i / 40)) } }",
        {"y": Y.tolist()},
        {
            "b": mean_of(
                lambda b: sum(stats.poisson.logpmf(y, np.exp(b * i / 40)) for i, y in enumerate(Y, 1)) - b**2 / 2, -3, 3
            )
        },
    ),
    (
        "truncated.bug",
        "model { r ~ dunif(0.1, 5); y ~ dgamma(3, r) T(1,) }",
        {"y": 2},
        {"r": mean_of(lambda r: stats.gamma.logpdf(2, 3, scale=1 / r) - np.log(special.gammaincc(3, r)), 0.1, 5)},
    ),
    (
        "families.bug",
        "model { p ~ dbeta(2, 2); y ~ dbin(p, 10); z ~ dbin(p, 20); k ~ dpois(4); W[1:2, 1:2] ~ dwish(R[,], 5) }",
        {"y": 8, "R": [[2, 0], [0, 1]]},
        {"p": 10 / 14, "z": 200 / 14, "k": 4, "W[1,1]": 2.5},
    ),
]


def fault(
    program: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    name: str,
    text: str,
    data: dict[str, object],
    means: dict[str, float],
) -> str:
    """Empty if there is none."""
    command = [*program, "sample", name, "--json", "--draws", "5000"]
    if text:
        (folder / name).write_text(text)
    if data:
        (folder / "data.json").write_text(json.dumps(data))
        command += ["--data", "data.json"]
    summaries = []
    for _ in ("compiled", "cached"):
        done = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True, timeout=600)
        if done.returncode:
            return f"exit status {done.returncode}\n{done.stderr!a}"
        summaries.append(json.loads(done.stdout)["summary"])
    if summaries[0] != summaries[1]:
        return "the cached kernel gives other draws"
    for variable, mean in means.items():
        found = summaries[0][variable]
        if not (found["ess_bulk"] or 0) > LEAST_ESS or not abs(found["mean"] - mean) < ERRORS * found["mcse"]:
            return f"the mean of {variable} is {mean}, but it found {found}"
    return ""


def main() -> int:
    print(platform.system(), platform.machine(), platform.python_version())
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"GIBBS_GUI_CACHE": str(Path(folder) / "cache")}
        for case in CASES:
            found = fault([sys.executable, str(MAIN)], environment, Path(folder), *case)
            print(f"FAIL {case[0]}: {found}" if found else f"pass {case[0]}", flush=True)
            failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
