"""How often the verdict is right, over seeds, at the command line's defaults."""

from __future__ import annotations

from benchmarks.common import MODELS, files_of, judge
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.diagnose.report import report
from gibbs_core.exact.solve import solve
from gibbs_core.job import Job
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target
from gibbs_gui.cli.options import parse
from gibbs_gui.cli.request import read_options

SEEDS = 1000
HEALTHY = ("bivariate-normal", "gamma-gaussian", "vaccines")
FAILING = ("narrow-ridge", "two-modes", "two-islands", "no-joint")


def false_alarms(*options: str) -> int:
    """Sound models may need a longer run, but no other fault may be found in them."""
    count = 0
    for model in sorted([*MODELS.glob("*.bug"), *(MODELS.parents[1] / "tests" / "bugs_models").glob("*.bug")]):
        files = [f"--{name}={path}" for name, path in files_of(model).items()]
        job = Job.of(*read_options(parse(["sample", str(model), *files, *options])), store_burn_in=False)
        job.sample()
        if causes := [r for r in job.report().verdict.reasons if "R-hat is" not in r and "worth only" not in r]:
            print(f"{model.stem}: {causes[0]}")
            count += 1
    return count


def main() -> None:
    judge("False alarms among the BUGS models", false_alarms(), most=0)
    for name in (*HEALTHY, *FAILING):
        target = Target(open_source(name).read())
        sampler, exact, wanted, right = Sampler.of(target), solve(target), quantities(target.model), 0
        for seed in range(SEEDS):
            run = Run(target, sampler, Settings(seed=seed)).finish()
            right += report(target, run.settings, exact, run.kept(), wanted).verdict.ok is (name in HEALTHY)
        judge(f"{name}, per cent {'passed' if name in HEALTHY else 'called bad'}", 100 * right / SEEDS, least=99)


if __name__ == "__main__":
    main()
