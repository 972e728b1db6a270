"""Ten times the data, in a normal and in a logistic model with group effects: the time and memory to build,
and a sweep.
"""

from __future__ import annotations

import json
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from benchmarks.common import judge
from benchmarks.first_draw import start_run
from gibbs_core.run.settings import Settings

_MODEL = """model {{
  for (i in 1:N) {{ {} }}
  for (j in 1:J) {{ u[j] ~ dnorm(0, 1 / sd.u^2) }}
  a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); sd.u ~ dunif(0, 10); tau ~ dgamma(1, 1)
}}"""
_LIKELIHOODS = {
    "normal": "y[i] ~ dnorm(a + b * x[i] + u[g[i]], tau)",
    "logistic": "z[i] ~ dbern(p[i]); logit(p[i]) <- a + b * x[i] + u[g[i]]",
}


def measure(model: Path, size: int) -> tuple[float, float, float]:
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=size), rng.integers(size // 100, size=size)
    y = 0.5 * x + rng.normal(size=size // 100)[group] + rng.logistic(size=size)
    data = {
        "N": size,
        "J": size // 100,
        "x": x.tolist(),
        "g": (group + 1).tolist(),
        "y": y.tolist(),
        "z": (y > 0).tolist(),
    }
    model.with_suffix(".json").write_text(json.dumps(data))
    settings = Settings(draws=200, burn_in=600, chains=1)
    tracemalloc.start()
    start_run(model, settings)  # which also compiles
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    began = time.perf_counter()
    run = start_run(model, settings)
    build = time.perf_counter() - began
    sweep = run.finish().seconds / settings.sweeps
    print(f"  {size:,} observations: {build:.2f} s and {memory / 1e6:.0f} MB to build, {1000 * sweep:.2f} ms a sweep")
    return build, memory, sweep


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, likelihood in _LIKELIHOODS.items():
            print(name)
            model = Path(folder) / "groups.bug"
            model.write_text(_MODEL.format(likelihood))
            small, large = measure(model, 10_000), measure(model, 100_000)
            for what, before, after in zip(("time to build", "memory", "time of a sweep"), small, large, strict=True):
                judge(f"  Ten times the data, {what}", after / before, most=12)


if __name__ == "__main__":
    main()
