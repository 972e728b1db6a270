"""How often the verdict is right, over seeds, at the command line's defaults."""

from __future__ import annotations

from benchmarks.common import judge
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.diagnose.report import report
from gibbs_core.exact.solve import solve
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target

SEEDS = 1000
HEALTHY = ("bivariate-normal", "gamma-gaussian", "vaccines")
FAILING = ("narrow-ridge", "two-modes", "two-islands", "no-joint")


def main() -> None:
    for name in (*HEALTHY, *FAILING):
        target = Target(open_source(name).read())
        sampler, exact, wanted, right = Sampler.of(target), solve(target), quantities(target.model), 0
        for seed in range(SEEDS):
            run = Run(target, sampler, Settings(seed=seed)).finish()
            right += report(target, run.settings, exact, run.kept(), wanted).verdict.ok is (name in HEALTHY)
        judge(f"{name}, per cent {'passed' if name in HEALTHY else 'called bad'}", 100 * right / SEEDS, least=99)


if __name__ == "__main__":
    main()
