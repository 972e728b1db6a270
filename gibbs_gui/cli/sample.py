"""`gibbs-gui sample`."""

from __future__ import annotations

import signal
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from gibbs_core.compile.build import COMPILER
from gibbs_core.errors import InputError
from gibbs_core.job import Job
from gibbs_core.output import check_output, check_place, is_report, is_work
from gibbs_core.read.data import DataFile
from gibbs_core.sampling import Sampling
from gibbs_gui.cli.checks import check_statistics
from gibbs_gui.cli.keep import keep
from gibbs_gui.cli.output import note, say, say_json
from gibbs_gui.cli.request import read_options
from gibbs_gui.cli.running import checkpoint_folder, extent_of, sample_aloud
from gibbs_gui.cli.signals import caught, endings
from gibbs_gui.cli.summary import assessed


def main(options: Namespace) -> int:
    outs = sorted(dict.fromkeys(Path(name).expanduser() for name in options.out if name), key=is_report)  # draws first
    for out in outs:
        check_place(out)
    sys.setswitchinterval(0.0001)  # LLVM's and NumPy's threads need the lock often, and only for a moment
    COMPILER.warm_up()  # while the model is read and derived
    job = Job.of(*read_options(options), store_burn_in=any(map(is_work, outs)), note=note)
    check_statistics(job.run.target, options.check)
    new = None
    if options.predict:
        from gibbs_gui.cli.predict import new_rows_for

        new = new_rows_for(job, options.predict, *outs)
    for out in outs:
        check_output(job, out, options.until_converged)
    shelf = None if options.no_checkpoint else checkpoint_folder()
    sampling = Sampling(job, options.until_converged, options.time_limit, shelf, note)

    signals: list[int] = []
    with caught(endings(), signals.append), sampling:
        job = sample_aloud(sampling, signals)
        written = [keep(job, out, options.keep_burn_in, options.check, new) for out in outs]
        if not all(written) and not job.run.failure:
            sampling.set_aside()  # it may be the only copy of a long run
        if job.draws:
            _summarise(job, options, signals, sampling.ending, new)
    if job.run.failure and not isinstance(job.run.failure, InputError):
        raise job.run.failure
    if job.run.failure or not all(written):
        return 2
    return 128 + signals[0] if signals else 0


def _summarise(job: Job, options: Namespace, signals: list[int], ending: str, new: DataFile | None) -> None:
    """Without `--out` the summary is all that is left of a run, so it takes two presses of Ctrl+C to give it up."""
    before = signals.count(signal.SIGINT)

    def interrupt(number: int) -> None:
        signals.append(number)
        if signals.count(number) > before + 1:
            raise KeyboardInterrupt
        with suppress(RuntimeError):  # if the signal came in the middle of another line
            note("Finishing the summary. Press Ctrl+C again to go without it.")

    with caught([signal.SIGINT], interrupt):
        summary, checks = assessed(job, options.fit, options.check)
        predicted = None
        if new:
            from gibbs_gui.cli.predict import Predicted

            predicted = Predicted(job, job.exported().states, new, summary.verdict.ok is not False)
    if options.json:
        more = {"run": extent_of(job, ending), "checks": checks, "predictions": predicted and predicted.as_json()}
        say_json(summary.as_json() | {key: part for key, part in more.items() if part})
    else:
        say("\n\n".join([summary.as_text(), *(repr(part) for part in (checks, predicted) if part)]))
