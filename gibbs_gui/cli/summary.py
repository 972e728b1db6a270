"""Printing a run's figures and its verdict."""

from __future__ import annotations

import textwrap

from gibbs_core.diagnose.figures import LEVELS
from gibbs_core.diagnose.report import Report
from gibbs_core.diagnose.table import HEADINGS, cells
from gibbs_core.run.run import Run
from gibbs_gui.cli.output import say, say_json, say_table


def print_summary(found: Report, run: Run, as_json: bool) -> None:
    if as_json:
        say_json(_as_json(found, run))
        return
    settings = run.settings
    chains = f"{settings.chains} chain{'s' * (settings.chains > 1)}"
    say(f"{run.target.model.name}: {chains} of {found.draws:,} draws, after a burn-in of {settings.burn_in:,}\n")
    say_table([HEADINGS, *map(cells, found.quantities, found.figures)])
    say("\n" + textwrap.fill(f"{found.verdict.heading}. {found.verdict.text}", 100))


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
