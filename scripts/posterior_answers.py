"""Stores what R's `posterior` package makes of some draws, for tests/core/diagnose/test_figures.py.

Needs Debian's r-cran-posterior. Run it from the project's root.
"""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

_R = """
x <- as.matrix(read.table("stdin"))
cat(format(digits = 15, c(posterior::mcse_mean(x), posterior::ess_bulk(x), posterior::ess_tail(x), posterior::rhat(x))))
"""


def main() -> None:
    noise = np.random.default_rng(0).normal(size=(4, 301))
    sticky = lfilter([1], [1, -0.8], noise)
    cases = {
        "sticky": sticky,
        "antithetic": lfilter([1], [1, 0.4], noise),
        "apart": sticky + np.arange(4)[:, None],
        "heavy": np.sinh(2 * sticky),
        "counts": np.round(2 * sticky),
    }
    lines = []
    for name, unrounded in cases.items():
        draws = [[float(f"{x:.4g}") for x in chain] for chain in unrounded]
        table = "\n".join(" ".join(map(str, row)) for row in zip(*draws, strict=True)) + "\n"
        answer = subprocess.run(["Rscript", "-e", _R], input=table, capture_output=True, text=True, check=True).stdout
        figures = dict(zip(("mcse", "ess_bulk", "ess_tail", "rhat"), map(float, answer.split()), strict=True))
        lines.append(f'"{name}": {json.dumps({"figures": figures, "draws": draws})}')
    Path("tests/core/diagnose/posterior.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
