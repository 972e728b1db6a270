"""`gibbs-gui sample`."""

from __future__ import annotations

import textwrap
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from core.diagnose.figures import LEVELS
from core.diagnose.quantities import quantities
from core.diagnose.report import Report, report
from core.diagnose.table import HEADINGS, cells
from core.exact.solve import solve
from core.export import check_destination, export
from core.export.draws import Draws
from core.run.run import Run
from core.run.settings import Settings
from core.run.walker import Sampler
from gibbs_gui.cli.output import progress_line, say, say_json, say_table
from gibbs_gui.cli.target import open_target


def main(options: Namespace) -> int:
    target = open_target(options)
    model = target.model
    given = {f.name: value for f in fields(Settings) if (value := getattr(options, f.name, None)) is not None}
    settings = Settings(
        **given, inits={name: model.variables[model.index(name)].parse(text) for name, text in options.init}
    )
    wanted = quantities(model, options.estimate)
    out = options.out and Path(options.out).expanduser()
    if out:
        check_destination(out)
    run = Run(target, Sampler.of(target, settings.scheme), settings, store_burn_in=False)
    with progress_line("Sampling") as progress:
        run.finish(progress)
    if out:
        with progress_line("Writing") as progress:
            draws = Draws.of(run)
            export(draws.with_burn_in() if options.keep_burn_in else draws, out, progress)
    with progress_line("Summarising") as progress:
        found = report(target, settings, solve(target), run.kept(), wanted, progress=progress)
    if options.json:
        say_json(_as_json(found, run))
    else:
        chains = f"{settings.chains} chain{'s' * (settings.chains > 1)}"
        say(f"{model.name}: {chains} of {settings.draws:,} draws, after a burn-in of {settings.burn_in:,}\n")
        say_table([HEADINGS, *map(cells, found.quantities, found.figures)])
        say("\n" + textwrap.fill(f"{found.verdict.heading}. {found.verdict.text}", 100))
    return 0


def _as_json(found: Report, run: Run) -> dict[str, object]:
    summary = {
        quantity.name: {
            **{name: getattr(figures, name) for name in ("mean", "sd", "mcse", "ess_bulk", "ess_tail", "rhat")},
            "quantiles": figures.quantiles
            and {f"{100 * level:g}%": q for level, q in zip(LEVELS, figures.quantiles, strict=True)},
        }
        for quantity, figures in zip(found.quantities, found.figures, strict=True)
    }
    verdict = {"ok": found.verdict.ok, "reasons": found.verdict.reasons, "text": found.verdict.text}
    return {"summary": summary, "verdict": verdict, "sampling_seconds": run.seconds}
