"""A model's sampler, with no more imported than the product itself needs. Run alone, it makes one draw and prints."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gibbs_core.compile.build import COMPILER
from gibbs_core.read.attachments import data_from, inits_from
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.opening import open_target
from gibbs_core.updates.schemes import default_scheme


def start_run(model: Path, settings: Settings, monitor: Sequence[str] = ()) -> Run:
    """Data and inits are in JSON files beside the model, if it has them."""
    data, inits = model.with_suffix(".json"), model.with_suffix(".inits.json")
    source = replace(
        open_source(str(model)),
        data=data_from(data) if data.exists() else (),
        inits=inits_from(inits) if inits.exists() else (),
    )
    target = open_target(source, monitor=monitor)
    return Run(target, Sampler.of(target, default_scheme(target)), settings)


if __name__ == "__main__":
    COMPILER.warm_up()  # as `gibbs-gui sample` does
    start_run(Path(sys.argv[1]), Settings(draws=1, burn_in=0, chains=1)).finish()
    print(flush=True)
