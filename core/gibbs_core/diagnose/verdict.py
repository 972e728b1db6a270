"""Whether to trust a run, in plain words, and what to do next. One set of checks serves every model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.diagnose.checks.audit import impossible_state, unlike_fresh_draws
from gibbs_core.diagnose.checks.compatibility import no_joint
from gibbs_core.diagnose.checks.conflict import conflict
from gibbs_core.diagnose.checks.divergence import divergent, some_diverged
from gibbs_core.diagnose.checks.exact_answer import in_pieces, misses_exact
from gibbs_core.diagnose.checks.improper import adrift, improper
from gibbs_core.diagnose.checks.label_switching import label_switching
from gibbs_core.diagnose.checks.missed_mass import beyond_a_gap, short_of_prior
from gibbs_core.diagnose.checks.mixing import disagreement, sites_disagree, too_few, too_short, walking_in
from gibbs_core.diagnose.checks.reflection import mirror_image
from gibbs_core.diagnose.checks.renumbering import other_numbering
from gibbs_core.diagnose.checks.stuck import stuck
from gibbs_core.diagnose.checks.zeros import held_by_zeros
from gibbs_core.diagnose.evidence import Evidence, Finding, too_brief
from gibbs_core.diagnose.table import percent
from gibbs_core.errors import InputError, listing
from gibbs_core.target.alone.target import TypedTarget

Check = Callable[[Evidence], Finding | None]
# A cause comes before its symptoms.
_CAUSES: tuple[Check, ...] = (unlike_fresh_draws, improper, conflict, stuck, adrift, divergent)
_SYMPTOMS: tuple[Check, ...] = (too_short, walking_in, misses_exact, disagreement, sites_disagree, too_few)
_LAST: tuple[Check, ...] = (beyond_a_gap, mirror_image, other_numbering, short_of_prior)
_LASTING: tuple[Check, ...] = (impossible_state, unlike_fresh_draws, improper, in_pieces)
_LASTING_ONCE_MIXED: tuple[Check, ...] = (conflict, divergent)
_ONE_CHAIN = "One chain alone cannot reveal a missed mode"
_LARGEST_COUNT = 2.0**53


@dataclass(frozen=True)
class Verdict:
    """`ok` is None for a single chain in which nothing wrong was found, with no exact answer to go by."""

    ok: bool | None
    lead: Finding
    reasons: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def heading(self) -> str:
        return self.lead.title or {True: "Converged", False: "Not converged", None: "No fault found"}[self.ok]

    @property
    def text(self) -> str:
        return " ".join(filter(None, (self.lead.reason, self.lead.remedy and f"{self.lead.remedy}.", *self.cautions)))


@np.errstate(all="ignore")
def judge(e: Evidence) -> Verdict:
    findings, cautions = _findings(e), tuple(_cautions(e))
    if (remark := some_diverged(e)) and not ((led := divergent(e)) and findings and findings[0].reason == led.reason):
        cautions += (remark,)
    if findings:
        return Verdict(False, findings[0], tuple(finding.reason for finding in findings), cautions)
    least = min((f.ess for _, f in e.rows if f.ess), default=None)
    roughly = "at least" if e.stride > 1 else "about"
    worth = f", and the draws are worth {roughly} {least:,.0f} independent ones" if least else ""
    marginals = {q.name: e.exact.marginal(q.variable or 0) for q, _ in e.rows}
    known = all(marginals.values())
    if heavy := [name for name, marginal in marginals.items() if marginal and marginal.sd is None]:
        cautions += (f"The tails of {listing(heavy)} are too heavy for a mean and sd to settle: go by the quantiles.",)
    several = e.settings.chains > 1
    if several and known:
        lead = Finding(f"The chains agree with each other and with the exact answer{worth}.")
    elif several:
        lead = Finding(f"The chains agree with each other{worth}.")
        latent = (e.sampled & e.graph.ranges.integer & ~e.graph.forward).any()  # all chains may share one labelling
        cautions += () if e.graph.directed and not latent else ("A mode that no chain came near would not show.",)
    elif known:
        lead = Finding(f"The chain matches the exact answer{worth}. {_ONE_CHAIN}, but the exact answer shows none.")
    else:
        lead = Finding(f"Nothing looks wrong{worth}. {_ONE_CHAIN}.", "Run 4 chains", {"chains": 4})
    return Verdict(several or known or None, lead, (), cautions)


@np.errstate(all="ignore")
def glance(e: Evidence) -> Verdict:
    """By the draws alone, with none of the searches, whose cost grows with the data. So it never passes a run."""
    if findings := [finding for check in (no_joint, *_SYMPTOMS) if (finding := check(e))]:
        return Verdict(False, findings[0], tuple(finding.reason for finding in findings))
    return Verdict(None, Finding("The draws look well so far. The other checks follow when the run stops."))


def _findings(e: Evidence) -> list[Finding]:
    symptoms = [finding for check in _SYMPTOMS if (finding := check(e))]
    lasting = _LASTING if symptoms else _LASTING + _LASTING_ONCE_MIXED

    def run(*checks: Check) -> list[Finding]:
        found = [(check, finding) for check in checks if (finding := check(e))]
        return [replace(finding, lasting=True) if check in lasting else finding for check, finding in found]

    if not e.target.has_joint:  # the other checks read the graph's factors
        return run(no_joint) + symptoms
    try:
        faults = run(impossible_state)
        # On a grid, pieces that barely overlap look separate, so there the chains must bear it out.
        pieces = run(held_by_zeros, in_pieces) if symptoms or e.exact.discrete else []
        if faults or too_brief(e.kept):
            return faults + pieces + (run(improper) if e.exact.diverges else []) + symptoms
        causes = pieces + run(*(check for check in _CAUSES if not (pieces and check is stuck)))
        if symptoms:
            return causes + run(label_switching) + symptoms + ([] if causes else run(beyond_a_gap))
        return causes or run(*_LAST)
    except InputError as error:
        return [Finding(f"The chains were carried on a little to check them, and failed. {error}"), *symptoms]


def _cautions(e: Evidence) -> Iterator[str]:
    if isinstance(e.target, TypedTarget) and not no_joint(e):
        yield e.target.compatibility.heading
    if undefined := [f"{q.name} in {percent(f.undefined)}" for q, f in e.rows if f.undefined]:
        yield (
            f"Some draws are undefined or infinite: those of {listing(undefined, 4)} of draws. "
            "The figures are of the rest."
        )
    variables = e.target.model.variables
    counts = (
        q for q, f in e.rows if variables[q.variable or 0].domain.integer and abs(f.mean or 0) + (f.sd or 0) > 1e9
    )
    if vast := [q.name for q in counts if (np.abs(e.draws(q)) > _LARGEST_COUNT).any()]:
        yield f"Some counts of {listing(vast)} are above 9e15, which is too large to hold exactly."
