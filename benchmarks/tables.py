"""Reading a million numbers from CSV, and writing the draws of 1,500 variables as CSV, beside pandas."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gibbs_gui
from benchmarks.common import heading, judge, row, timed
from gibbs_core.read.attachments import data_from

_EFFECTS = "model { for (i in 1:N) { y[i] ~ dnorm(u[i], 1); u[i] ~ dnorm(0, 1) } }"


def compare(what: str, ours: Callable[[], object], theirs: Callable[[], object], repeats: int) -> tuple[float, float]:
    mine, peer = np.median([(timed(ours)[1], timed(theirs)[1]) for _ in range(repeats)], axis=0)
    row(what, f"{mine:.3f}", f"{peer:.3f}", f"{mine / peer:.1f}")
    return mine, mine / peer


def main() -> None:
    rng, shape = np.random.default_rng(0), (100_000, 10)
    gaps, towns = rng.random(shape) < 0.1, rng.choice(["Bern", "Oslo", "Paris, Texas"], shape[0])
    numbers = {
        "of full precision": pd.DataFrame(rng.normal(size=shape)),
        "with two decimals": pd.DataFrame(rng.normal(50, 10, shape).round(2)),
        "with a tenth missing": pd.DataFrame(rng.normal(size=shape).round(4)).mask(gaps),
        "of one digit": pd.DataFrame(rng.integers(10, size=shape)),
        "that are whole": pd.DataFrame(rng.integers(-(10**6), 10**6, size=shape)),
        "beside a column of text": pd.DataFrame(rng.normal(size=shape).round(4)).mask(gaps).assign(town=towns),
        "in one column": pd.DataFrame(rng.normal(size=(10**6, 1))),
        "in a thousand columns": pd.DataFrame(rng.normal(size=(1000, 1000)).round(4)),
    }
    heading("CSV", "Seconds", "pandas", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path, reads, writes = Path(folder) / "table.csv", [], []
        for kind, frame in numbers.items():
            frame.add_prefix("x").to_csv(path, index=False, na_rep="NA")
            what = f"Read a million numbers {kind}"
            reads.append(compare(what, partial(data_from, path), partial(pd.read_csv, path), 7)[1])
        for count in (150, 1500):
            fit = gibbs_gui.sample(_EFFECTS, {"N": count, "y": rng.normal(size=count)}, draws=500)
            theirs = partial(pd.DataFrame(fit["u"].reshape(-1, count)).to_csv, Path(folder) / "peer.csv")
            writes.append(compare(f"Write 2,000 draws of {count:,} variables", partial(fit.save, path), theirs, 3))
    print()
    judge("The slowest reading against pandas", max(reads), most=3)
    judge("Writing against pandas", writes[1][1], most=1)
    judge("Ten times the variables", writes[1][0] / writes[0][0], most=12)


if __name__ == "__main__":
    main()
