"""A run's figures and its verdict, as JSON, as text and for a notebook."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.meanwhile import Meanwhile
from gibbs_core.diagnose.figures import LEVELS
from gibbs_core.diagnose.report import Report
from gibbs_core.diagnose.table import HEADINGS
from gibbs_core.diagnose.verdict import Verdict
from gibbs_core.errors import listing
from gibbs_core.job import Job
from gibbs_core.summarise.acceptance import kept_acceptance
from gibbs_gui.cli.assessment import Assessment, judged
from gibbs_gui.cli.checks import Checked
from gibbs_gui.cli.output import notebook_table, plain, progress_line, table


@dataclass(frozen=True)
class Summary:
    title: str
    report: Report
    figures: dict[str, dict[str, Any]]
    verdict: Verdict
    seconds: float
    exact: dict[str, dict[str, float | None]]
    acceptance: dict[str, dict[str, float | None]]
    evidence: dict[str, str]
    means: dict[str, Array]
    fit: Assessment | None = None

    @classmethod
    def of(cls, job: Job) -> Summary:
        with progress_line("Summarising") as progress:
            found = job.report(progress)
        settings = job.run.settings
        chains = f"{settings.chains} chains" if settings.chains > 1 else "1 chain"
        title = f"{job.work.source.name}: {chains} of {found.draws:,} draws, after a burn-in of {settings.burn_in:,}"
        seen = job.run.target.model.observed_labels
        title += f", given {job.run.target.model.evidence_in_words(12)}" if seen else ""
        figures = {
            quantity.name: {
                **{
                    name: getattr(f, name)
                    for name in ("mean", "sd", "mcse", "ess_bulk", "ess_tail", "rhat", "undefined")
                },
                "quantiles": f.quantiles
                and {f"{100 * level:g}%": q for level, q in zip(LEVELS, f.quantiles, strict=True)},
            }
            for quantity, f in zip(found.quantities, found.figures, strict=True)
        }
        accepted = kept_acceptance(job.run)
        return cls(title, found, figures, found.verdict, job.run.seconds, _exact(job), accepted, seen, job.means)

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return self.report.rows()

    def as_json(self) -> dict[str, object]:
        verdict = {"ok": self.verdict.ok, "reasons": self.verdict.reasons, "text": self.verdict.text}
        found = {"summary": self.figures, "exact": self.exact, "verdict": verdict, "sampling_seconds": self.seconds}
        found |= {"acceptance": self.acceptance} if self.acceptance else {}
        found |= {"evidence": self.evidence} if self.evidence else {}
        found |= {"means": {name: mean.tolist() for name, mean in self.means.items()}} if self.means else {}
        return found | ({"fit": dict(self.fit)} if self.fit else {})

    def as_text(self) -> str:
        verdict = textwrap.fill(f"{self.verdict.heading}. {self.verdict.text}", 100)
        fit = [self.fit.text] if self.fit else []
        rates = listing(f"{name} {own['rate']:.0%}" for name, own in self.acceptance.items())
        accepted = [textwrap.fill(f"Proposals accepted: {rates}.", 100)] if rates else []
        sites = [
            f"Of each site of {name}, only the mean was kept. See --json, or --out mean.png." for name in self.means
        ]
        return plain("\n\n".join([self.title, table([HEADINGS, *self.rows]), *sites, *accepted, verdict, *fit]))

    def as_html(self) -> str:
        return notebook_table([HEADINGS, *self.rows], self.verdict.text, self.title, f"{self.verdict.heading}.")


def assessed(job: Job, fit: bool, statistics: Sequence[str]) -> tuple[Summary, Checked | None]:
    """The summary, the criteria and the checks are worked out side by side, from one replay at the most."""
    if not (fit or statistics):
        return Summary.of(job), None
    draws = job.exported()
    with (
        Meanwhile(partial(judged, draws)) if fit else nullcontext() as criteria,
        Meanwhile(partial(Checked.found, draws, statistics)) as checks,
    ):
        summary = Summary.of(job)
        summary = replace(summary, fit=Assessment.of(draws, summary.verdict, criteria)) if fit else summary
        return summary, Checked.of(draws, statistics, summary.verdict, checks)


def _exact(job: Job) -> dict[str, dict[str, float | None]]:
    """A moment that does not exist is None."""
    found = {}
    for quantity in job.quantities:
        if quantity.variable is not None and (marginal := job.exact.marginal(quantity.variable)):
            mean = quantity.exact_mean(job.exact)
            sd = marginal.sd if quantity.label is None or mean is None else max(mean * (1 - mean), 0) ** 0.5
            found[quantity.name] = {"mean": mean, "sd": sd}
    return found
