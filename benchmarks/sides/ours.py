"""Gibbs GUI: one chain, and the whole wait at the command line."""

from __future__ import annotations

import json
import math
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.cases import Case
from benchmarks.measure import Chain, Chains, next_length
from gibbs_core.job import Job
from gibbs_core.run.run import CORES, Run
from gibbs_gui.cli.options import parse
from gibbs_gui.cli.request import read_options

LONGEST_WAIT = 120


def run_of(case: Case, monitor: list[str], *options: str) -> Run:
    arguments = [*case.command, "--chains=1", "--draws=1", *(f"--monitor={name}" for name in monitor), *options]
    return Job.of(*read_options(parse(arguments)), store_burn_in=False).run


def chains(case: Case, *options: str) -> Chains:
    # Compiling is not timed, so a long model need not start on unoptimised code.
    with patch("gibbs_core.compile.build.LONG_SOURCE", math.inf):
        launched = time.process_time()
        compiled = run_of(case, case.top_level, *options)
    for thread in threading.enumerate():
        if thread.name == "stock":  # on a new cache, it compiles for later models
            thread.join()
    began = time.process_time()
    run = Run(compiled.target, compiled.sampler, compiled.settings, store_burn_in=False).finish()
    warming, sampling = time.process_time() - began, 0.0
    while True:
        resumed = time.process_time()
        run.adopt(replace(run.settings, draws=next_length(run.settings.draws, run.sweeps, warming + sampling)))
        run.finish()
        sampling += time.process_time() - resumed
        yield Chain(list(run.target.model.names), run.kept()[:, 0], began - launched, warming, sampling)


@dataclass(frozen=True)
class Wait:
    """`megabytes` is the command's peak memory."""

    seconds: float
    passed: bool
    megabytes: float


def wait(case: Case, primed: str, longest: float = LONGEST_WAIT) -> Wait:
    """Runs the command until it has converged, starting from a copy of the cache `primed`."""
    with tempfile.TemporaryDirectory() as cache:
        shutil.copytree(primed, cache, dirs_exist_ok=True)
        output, seconds, megabytes = _launch([*case.command, "--until-converged"], cache, longest)
    finished = output.endswith("}\n")  # or else it ran out of time
    return Wait(seconds, finished and bool(json.loads(output)["verdict"]["ok"]), megabytes)


def _launch(arguments: list[str], cache: str, longest: float) -> tuple[str, float, float]:
    """The output, seconds and peak megabytes. Processor time bounds the seconds, in case the machine is busy."""
    command, began = [str(Path(sys.executable).with_name("gibbs-gui")), *arguments, "--json"], time.perf_counter()
    environment = os.environ | {"GIBBS_GUI_CACHE": cache, "GIBBS_GUI_STATE": cache}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stdout is not None
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (math.ceil(CORES * longest),) * 2)
        output, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
    return output, min(time.perf_counter() - began, usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024
