"""`gibbs-gui sample`."""

from __future__ import annotations

import itertools
import signal
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from gibbs_core.atomic import check_writable
from gibbs_core.compile.build import COMPILER
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.diagnose.report import report
from gibbs_core.errors import Cancelled
from gibbs_core.exact.solve import solve
from gibbs_core.export import check_destination, export
from gibbs_core.export.draws import Draws
from gibbs_core.run.run import Run
from gibbs_core.work import SUFFIX, Work, save_work
from gibbs_gui.cli.output import progress_line
from gibbs_gui.cli.plan import plan_run
from gibbs_gui.cli.summary import print_summary
from gibbs_gui.cli.target import note

INTERRUPTED = 130


def main(options: Namespace) -> int:
    out = options.out and Path(options.out).expanduser()
    if out:
        (check_writable if _is_work(out) else check_destination)(out)
    COMPILER.warm_up()  # while the model is read and derived
    work, run, complete = plan_run(options, store_burn_in=bool(out) and _is_work(out))
    model = run.target.model
    shown = [model.index(name) for name in dict.fromkeys(options.monitor)] if model.is_density else []
    wanted = [q for q in quantities(model, options.estimate) if not shown or q.variable in (None, *shown)]

    interrupted = not complete and not _sample(run)
    if interrupted:
        note(
            f"Stopped after sweep {run.sweeps:,} of {run.settings.sweeps:,}, "
            f"with {run.kept().shape[2]:,} kept draws a chain."
        )
        if not run.kept().size:
            return INTERRUPTED
        out = out and _unused(out)
    if out:
        _write(work, run, out, options.keep_burn_in, shown)
        if interrupted:
            note(f"The draws so far are in {out}.")
    with progress_line("Summarising") as progress:
        found = report(run.target, run.settings, solve(run.target), run.kept(), wanted, progress=progress)
    print_summary(found, run, options.json)
    return INTERRUPTED if interrupted else 0


def _is_work(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def _sample(run: Run) -> bool:
    """Returns whether it finished. Ctrl+C stops it between two sweeps, so that the draws so far are whole."""
    stopping: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: stopping.append(number))
    try:
        with progress_line("Sampling") as show:

            def progress(done: float | None) -> None:
                if stopping and run.sweeps < run.settings.sweeps:
                    raise Cancelled
                show(done)

            run.finish(progress)
    except Cancelled:
        return False
    finally:
        signal.signal(signal.SIGINT, previous)
    return True


def _unused(path: Path) -> Path:
    """Part of a run never takes the place of an existing file."""
    names = (path.with_stem(f"{path.stem}-partial{f'-{n}' * (n > 1)}") if n else path for n in itertools.count())
    return next(name for name in names if not name.exists())


def _write(work: Work, run: Run, path: Path, keep_burn_in: bool, shown: list[int]) -> None:
    with progress_line("Writing") as progress:
        if _is_work(path):
            save_work(replace(work, run=run.saved()), path, progress)
            return
        draws = Draws.of(run).with_burn_in() if keep_burn_in else Draws.of(run)
        export(draws.only(shown) if shown else draws, path, progress)
